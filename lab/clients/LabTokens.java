import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.auth.AuthenticationContext;
import org.apache.kafka.common.security.auth.KafkaPrincipal;
import org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerExtensionsValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler;

/** How the secured broker judges bearer tokens. */
public final class LabTokens {
    private LabTokens() {}

    /** Kafka's own check of a signed token, and of the extensions only logicalCluster=lab. */
    public static final class Signed extends OAuthBearerValidatorCallbackHandler {
        @Override
        public void handle(Callback[] callbacks) throws IOException, UnsupportedCallbackException {
            if (!(callbacks[0] instanceof OAuthBearerExtensionsValidatorCallback extensions)) {
                super.handle(callbacks);
            } else if ("lab".equals(extensions.inputExtensions().map().get("logicalCluster"))) {
                extensions.valid("logicalCluster");
            } else {
                extensions.error("logicalCluster", "there is no such cluster");
            }
        }
    }

    /** Stands in for MSK and for Google's brokers: the token server checks the signature, and names the user. */
    public static final class Msk implements AuthenticateCallbackHandler {
        @Override
        public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> entries) {}

        @Override
        public void close() {}

        @Override
        public void handle(Callback[] callbacks) throws IOException {
            if (callbacks[0] instanceof OAuthBearerValidatorCallback check) {
                var url = URI.create(System.getProperty("lab.tokens") + "/msk/" + check.tokenValue()).toURL();
                var answer = (HttpURLConnection) url.openConnection();
                if (answer.getResponseCode() != HttpURLConnection.HTTP_OK) {
                    check.error("invalid_token", null, null);
                    return;
                }
                var user = new String(answer.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
                check.token(new Token(check.tokenValue(), Set.of(), System.currentTimeMillis() + 900_000, user, null));
            }
        }
    }

    /** As on MSK, rights go to a role, but each of its sessions is another principal. Kafka refuses a change of that. */
    public static final class MskPrincipals extends DefaultKafkaPrincipalBuilder {
        public MskPrincipals() {
            super(null, null);
        }

        @Override
        public KafkaPrincipal build(AuthenticationContext context) {
            return new RoleSession(super.build(context).getName());
        }
    }

    private static final class RoleSession extends KafkaPrincipal {
        private final String roleAndSession;

        RoleSession(String roleAndSession) {
            super(USER_TYPE, roleAndSession.split("/")[0]);
            this.roleAndSession = roleAndSession;
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof RoleSession session && roleAndSession.equals(session.roleAndSession);
        }

        @Override
        public int hashCode() {
            return roleAndSession.hashCode();
        }
    }

    private record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
            implements OAuthBearerToken {}
}
