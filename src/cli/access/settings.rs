//! From a client's properties, by librdkafka's names or Java's, to the credentials themselves.

use std::fs;

use anyhow::{Context, anyhow, ensure};

use super::properties::Properties;
use crate::group::{
    names::{Mechanism, SecurityProtocol},
    security::*,
    source::BootstrapServers,
};

pub fn security(
    given: &Properties,
    protocol: SecurityProtocol,
    servers: &BootstrapServers,
) -> anyhow::Result<Security> {
    let tls = protocol.has_tls().then(|| tls(given)).transpose()?;
    let sasl = protocol.has_sasl().then(|| sasl(given, servers)).transpose()?;
    ensure!(tls.is_some() || !matches!(sasl, Some(Sasl::Aws(_))), "AwsMskIam needs TLS; pass --tls");
    Ok(Security { tls, sasl })
}

/// From the first file that is named, or else from the first property that holds the text itself.
fn pem(given: &Properties, files: &[&str], texts: &[&str]) -> anyhow::Result<Option<Pem>> {
    // With that word, librdkafka looks for the system's CAs.
    let Some(path) = given.get(files).map(str::trim).filter(|path| *path != "probe") else {
        // A continued line in Java's files turns the line ends to spaces, which PEM's readers take too.
        return Ok(given.find(texts).map(|(name, text)| Pem { origin: name.into(), text: Hidden::new(text) }));
    };
    let text = String::from_utf8(fs::read(path).with_context(|| format!("cannot read {path}"))?).map_err(|_| {
        anyhow!(
            "{path} is not PEM. Convert PKCS#12 with: openssl pkcs12 -in STORE -nodes -out store.pem; \
             and JKS first with: keytool -importkeystore -srckeystore STORE -destkeystore store.p12"
        )
    })?;
    Ok(Some(Pem { origin: path.into(), text: Hidden::new(&text) }))
}

fn tls(given: &Properties) -> anyhow::Result<Tls> {
    let store = "ssl.keystore.location";
    let chain =
        pem(given, &["ssl.certificate.location", store], &["ssl.certificate.pem", "ssl.keystore.certificate.chain"])?;
    let key = pem(given, &["ssl.key.location", store], &["ssl.key.pem", "ssl.keystore.key"])?;
    ensure!(chain.is_some() || key.is_none(), "a key needs its certificate; pass --tls-certificate");
    let password = given.get(&["ssl.key.password"]).map(Hidden::new);
    let check = given.find(&["ssl.endpoint.identification.algorithm"]).map(|(_, value)| value.trim());
    Ok(Tls {
        ca: pem(
            given,
            &["ssl.ca.location", "ssl.truststore.location"],
            &["ssl.ca.pem", "ssl.truststore.certificates"],
        )?,
        client: chain.map(|chain| ClientCertificate { key: key.unwrap_or_else(|| chain.clone()), chain, password }),
        verify_hostname: !check.is_some_and(|value| value.is_empty() || value.eq_ignore_ascii_case("none")),
    })
}

fn sasl(given: &Properties, servers: &BootstrapServers) -> anyhow::Result<Sasl> {
    let is_msk =
        given.get(&["sasl.client.callback.handler.class"]).is_some_and(|class| class.contains(".msk.auth.iam."));
    Ok(match given.parse(&["sasl.mechanism", "sasl.mechanisms"], "--sasl-mechanism")? {
        Mechanism::Plain => Sasl::Plain(login(given, &["username"], &["password"])?),
        Mechanism::ScramSha256 => Sasl::ScramSha256(login(given, &["username"], &["password"])?),
        Mechanism::ScramSha512 => Sasl::ScramSha512(login(given, &["username"], &["password"])?),
        Mechanism::OAuthBearer if !is_msk => Sasl::OAuth(oauth(given)?),
        Mechanism::OAuthBearer | Mechanism::AwsMskIam => Sasl::Aws(aws(given, servers)?),
    })
}

fn login(given: &Properties, names: &[&str], passwords: &[&str]) -> anyhow::Result<Login> {
    let name = given.require(&[&["sasl.username"], names].concat(), "--sasl-username")?;
    let password = given.require(&[&["sasl.password"], passwords].concat(), "--sasl-password")?;
    Ok(Login { name: name.trim().into(), password: Hidden::new(password) })
}

fn oauth(given: &Properties) -> anyhow::Result<OAuth> {
    let ids = ["sasl.oauthbearer.client.id", "sasl.oauthbearer.client.credentials.client.id", "clientId"];
    let secrets =
        ["sasl.oauthbearer.client.secret", "sasl.oauthbearer.client.credentials.client.secret", "clientSecret"];
    let listed = given.get(&["sasl.oauthbearer.extensions"]).into_iter().flat_map(|list| list.split(','));
    let extensions =
        given.with_prefix("extension_").chain(listed.map(|pair| pair.split_once('=').unwrap_or((pair, ""))));
    Ok(OAuth {
        token_url: given.parse(&["sasl.oauthbearer.token.endpoint.url"], "--oauth-token-url")?,
        client: login(given, &ids, &secrets)?,
        scopes: given.get(&["sasl.oauthbearer.scope", "scope"]).unwrap_or_default().trim().into(),
        extensions: oauth_extensions(extensions).map_err(anyhow::Error::msg)?,
        ca: pem(given, &["https.ca.location"], &["https.ca.pem"])?,
    })
}

fn aws(given: &Properties, servers: &BootstrapServers) -> anyhow::Result<Aws> {
    let region = match Region::of(servers) {
        Some(region) if given.get(&["awsRegion"]).is_none() => region,
        _ => given.parse(&["awsRegion"], "--aws-region")?,
    };
    let role =
        given.get(&["awsRoleArn"]).map(|arn| AwsRole { arn: arn.trim().into(), session_name: "evenkeel".into() });
    Ok(Aws { region, keys: None, role })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(file: &str) -> Security {
        security(&Properties::of(file).unwrap(), SecurityProtocol::SaslSsl, &"a".parse().unwrap()).unwrap()
    }

    #[test]
    fn javas_file_and_librdkafkas_say_the_same() {
        let java = "\u{feff}sasl.mechanism = SCRAM-SHA-512 \r\n# a comment\r\nssl.endpoint.identification.algorithm=\r\n\
            sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\r\n  \
            username=\"ann\" \\\r\n  password=\"p\\\\\\\\w=#\";\r\n";
        let librdkafka = "sasl.mechanisms=scram-sha-512\nsasl.username=ann\nsasl.password=p\\w=#\n\
            ssl.endpoint.identification.algorithm=none";
        let login = Login { name: "ann".into(), password: Hidden::new("p\\w=#") };
        let tls = Some(Tls { ca: None, client: None, verify_hostname: false });
        assert_eq!(read(java), Security { tls, sasl: Some(Sasl::ScramSha512(login)) });
        assert_eq!(read(librdkafka), read(java));
    }

    #[test]
    fn so_do_their_oauth_settings() {
        let both = "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=https://login.example.com/token\n";
        let java = "sasl.jaas.config=M required clientId='id' clientSecret='s' scope='a b' extension_pool='p';";
        let librdkafka = "sasl.oauthbearer.client.id=id\nsasl.oauthbearer.client.secret=s\n\
            sasl.oauthbearer.scope=a b\nsasl.oauthbearer.extensions=pool=p";
        let from_java = read(&format!("{both}{java}"));
        assert!(matches!(&from_java.sasl, Some(Sasl::OAuth(oauth)) if oauth.extensions["pool"] == "p"));
        assert_eq!(read(&format!("{both}{librdkafka}")), from_java);
    }
}
