//! What the app's own settings show of TLS and of a login on its connection to the brokers.

use serde_json::{Value, json};

use super::{
    addresses::{self, OTHER_SERVICES, Servers},
    draft::Draft,
    environment::{Environment, Setting},
    fields::truth,
};
use crate::group::names::{Mechanism, SecurityProtocol};

const TLS_WORDS: &str = "ssl|tls|mtls|truststore|keystore|trust store|key store|ca|cacert|cafile|cert|crt|certs|certificate|certificates|user key|client key";
const LOGIN_WORDS: &str = "sasl|jaas|scram|oauth|oauthbearer|auth type|username|user|password|api key|api secret";
const SWITCHES: &str = "ssl|tls|ssl enabled|tls enabled|ssl enable|tls enable";
/// With no other word in its name, a setting may be about any connection.
const GENERAL_WORDS: &str =
    "use|user|enable|enabled|client|file|path|location|key|pem|type|root|skip|verify|insecure|mechanism|app|security";
/// These hosts and ports take nothing but TLS.
const ONLY_TLS: [&str; 4] = [".confluent.cloud", ".servicebus.windows.net", ".aivencloud.com", ".cloud.goog"];
const MSKS_TLS_PORTS: [u16; 6] = [9094, 9096, 9098, 9194, 9196, 9198];

/// The settings that are about the connection to one list of brokers.
pub struct Signs<'a> {
    environment: &'a Environment,
    /// Those that turn TLS on, each with the value that turns it off.
    pub switches: Vec<(&'a Setting, String)>,
    /// Others that speak of TLS, unless a setting turns it off.
    pub tls: Vec<&'a Setting>,
    pub login: Vec<&'a Setting>,
    /// The address itself shows that it needs TLS.
    pub is_tls_address: bool,
}

impl<'a> Signs<'a> {
    pub fn of(environment: &'a Environment, brokers: &Servers, namespace: Option<&str>) -> Self {
        let lists = addresses::candidates(environment);
        let (ours, others): (Vec<_>, Vec<_>) = lists.iter().partition(|list| list.servers.overlap(brokers, namespace));
        let likeness =
            |it: &Setting, lists: &[&addresses::List]| lists.iter().map(|list| list.setting.likeness(it)).max();
        let is_kafkas = |it: &Setting| it.says("kafka|sasl|jaas|security protocol|broker|brokers|redpanda|confluent");
        let is_general = |it: &Setting| {
            let known = format!("|{TLS_WORDS}|{GENERAL_WORDS}|trust|store|password|");
            it.words().split_whitespace().all(|word| known.contains(&format!("|{word}|")))
        };
        let is_ours = |it: &&Setting| {
            let (own, other) = (likeness(it, &ours).unwrap_or(0), likeness(it, &others).unwrap_or(0));
            (is_kafkas(it) || is_general(it) || own > 1) && own >= other && !it.says(OTHER_SERVICES)
        };
        let is_off = |it: &Setting| {
            it.value
                .as_ref()
                .is_some_and(|it| it.is_empty() || truth(it) == Some(false) || it.eq_ignore_ascii_case("none"))
        };
        let has_tls_scheme = |list: &&addresses::List| {
            let mut schemes =
                addresses::lists_in(list.setting.value.as_deref().unwrap_or_default()).map(|it| it.1.to_lowercase());
            schemes.any(|scheme| scheme.contains("ssl") || scheme.contains("tls"))
        };
        let takes_only_tls = |(host, port): &(String, u16)| {
            ONLY_TLS.iter().any(|it| host.ends_with(it))
                || host.ends_with(".amazonaws.com") && MSKS_TLS_PORTS.contains(port)
        };
        let is_tls_address = brokers.iter().any(takes_only_tls) || ours.iter().any(has_tls_scheme);
        let mut signs = Self { environment, switches: Vec::new(), tls: Vec::new(), login: Vec::new(), is_tls_address };
        let (mut tls_is_off, mut login_is_off, mut logs_in) = (false, false, false);
        for setting in environment.settings.iter().filter(is_ours) {
            let protocol =
                if setting.ends_in("protocol") { setting.known().and_then(|it| it.parse().ok()) } else { None };
            // A switch with a general name may be that of the app's own server, so it is never turned off.
            let is_switch = setting.ends_in(SWITCHES) && !is_general(setting);
            match protocol {
                Some(SecurityProtocol::Ssl | SecurityProtocol::SaslSsl) => {
                    signs.switches.push((setting, without_tls(setting.known().unwrap_or_default())));
                }
                Some(_) => tls_is_off = true,
                None if is_off(setting) => {
                    tls_is_off |= is_switch;
                    login_is_off |= setting.ends_in("sasl|sasl enabled|sasl enable|auth type");
                }
                None if is_switch && setting.known().and_then(truth).is_some() => {
                    signs.switches.push((setting, "false".into()))
                }
                None if setting.says(TLS_WORDS) || setting.says("security protocol") => signs.tls.push(setting),
                None if setting.says(LOGIN_WORDS) && !is_general(setting) => signs.login.push(setting),
                None => {}
            }
            match protocol {
                Some(protocol) if protocol.has_sasl() => {
                    signs.login.push(setting);
                    logs_in = true;
                }
                protocol => login_is_off |= protocol.is_some(),
            }
        }
        signs.tls.retain(|_| !tls_is_off || !signs.switches.is_empty());
        signs.login.retain(|_| !login_is_off || logs_in);
        signs
    }

    pub fn has_tls(&self) -> bool {
        !self.switches.is_empty() || !self.tls.is_empty() || self.is_tls_address
    }

    /// For a message.
    pub fn tls_settings(&self) -> String {
        let all = self.switches.iter().map(|(setting, _)| setting).chain(&self.tls);
        let names = Vec::from_iter(all.map(ToString::to_string)).join(", ");
        if names.is_empty() { "the brokers' address".into() } else { names }
    }

    pub fn mechanism(&self) -> Option<Mechanism> {
        let all = || self.login.iter().filter_map(|it| Some((it, it.known()?)));
        let of_module = |(_, line): (_, &str)| {
            let modules = [("IAMLoginModule", Mechanism::AwsMskIam), ("PlainLoginModule", Mechanism::Plain)];
            modules.into_iter().find_map(|(module, mechanism)| line.contains(module).then_some(mechanism))
        };
        let mut named = all().filter(|(it, _)| it.ends_in("mechanism|mechanisms|sasl|sasl type|auth type"));
        named.find_map(|(_, name)| name.parse().ok()).or_else(|| all().find_map(of_module))
    }

    /// The same CA and certificate as a `tls` field. The second part lists the settings that have no equal there.
    pub fn as_tls(&self) -> (Value, Vec<String>) {
        let (mut tls, mut left_out) = (json!({}), Vec::new());
        let is_file = |it: &&&Setting| !it.ends_in("password|type|algorithm|protocol|verify|enabled|version|ssl|tls");
        for setting in self.tls.iter().filter(is_file) {
            let (field, key) = match () {
                () if setting.says("ca|cacert|cafile|truststore|trust store|root") => ("caSecretRef", "key"),
                () if setting.says("cert|crt|certificate|chain") => ("clientCertificateSecretRef", "certificateKey"),
                () if setting.says("key|keystore") => ("clientCertificateSecretRef", "privateKeyKey"),
                () => continue,
            };
            let is_store = |file: &str| [".p12", ".jks", ".pfx"].iter().any(|ending| file.ends_with(ending));
            match self.environment.secret_of(setting) {
                // Strimzi's Secrets have the same as PEM too, under the keys that are the default.
                Some((name, file)) if file == "ca.p12" || file == "user.p12" => tls[field]["name"] = name.into(),
                Some((name, file)) if !is_store(&file) && tls[field].get("name").is_none_or(|it| *it == name) => {
                    (tls[field]["name"], tls[field][key]) = (name.into(), file.into());
                }
                _ => left_out.push(setting.to_string()),
            }
        }
        (tls, left_out)
    }

    /// The same login as a `sasl` field, or what is missing for one.
    fn as_sasl(&self, mechanism: Option<Mechanism>) -> Result<Value, String> {
        let names = Vec::from_iter(self.login.iter().map(ToString::to_string)).join(", ");
        let find = |endings: &str| self.login.iter().find(|it| it.ends_in(endings));
        let (user, password) = (find("username|user|user name|api key"), find("password|api secret"));
        let mechanism = mechanism
            .ok_or(format!("{names} show a login, but no mechanism that the operator has; pass --sasl-mechanism"))?;
        let mut sasl = json!({"mechanism": mechanism.to_string()});
        let of_strimzi =
            find("jaas config").and_then(|it| it.secret.as_ref()).filter(|(_, key)| key == "sasl.jaas.config");
        match (mechanism, password.and_then(|it| it.secret.as_ref()), user, of_strimzi) {
            (Mechanism::AwsMskIam, ..) => {}
            (Mechanism::OAuthBearer, ..) => {
                return Err(format!("{names} show an OAuth login; write kafka.sasl for the operator"));
            }
            (_, Some((name, key)), Some(user), _) if user.secret.is_some() || user.known().is_some() => {
                sasl["secretRef"] = json!({"name": name, "passwordKey": key});
                match &user.secret {
                    Some((own, key)) if own == name => sasl["secretRef"]["usernameKey"] = key.as_str().into(),
                    Some((name, key)) => sasl["usernameSecretRef"] = json!({"name": name, "key": key}),
                    None => sasl["username"] = user.known().into(),
                }
            }
            (.., Some((name, _))) => sasl["secretRef"] = json!({"name": name}),
            _ => {
                return Err(format!(
                    "{names} show a login, but no user with a password in a Secret; write kafka.sasl.secretRef"
                ));
            }
        }
        Ok(sasl)
    }
}

/// A `security.protocol` in the same spelling, since .NET takes only `SaslPlaintext` and not `SASL_PLAINTEXT`.
fn without_tls(protocol: &str) -> String {
    let (start, ssl) = protocol.split_at_checked(protocol.len().saturating_sub(3)).unwrap_or_default();
    let plain = match ssl {
        "ssl" => "plaintext",
        "Ssl" => "Plaintext",
        _ => "PLAINTEXT",
    };
    format!("{start}{plain}")
}

/// For brokers that are taken to need no TLS, on the word of the app's settings alone.
pub fn note_doubts(environment: &Environment, brokers: &Servers, field: &str, draft: &mut Draft) {
    if brokers.iter().any(|(_, port)| *port == 9093) {
        draft.note(format!(
            "port 9093 often takes only TLS, but no setting in the input turns that on. If it does, add {field}"
        ));
    }
    if !environment.unread.is_empty() {
        let unread = environment.unread.join(", ");
        draft.note(format!("{unread} is not in the input, so any TLS or login that it sets is not carried over"));
    }
}

/// With no trigger to say how, the operator connects as the app does.
pub fn carry_to_operator(environment: &Environment, draft: &mut Draft) {
    let brokers = Servers::of(draft);
    let signs = Signs::of(environment, &brokers, draft.namespace);
    if signs.has_tls() {
        let (tls, left_out) = signs.as_tls();
        if !left_out.is_empty() {
            let (names, fix) = (left_out.join(", "), "put the same in a Secret as PEM, and name that in kafka.tls");
            draft.lacks(format!("the operator's TLS: it cannot use the files of {names}; {fix}"));
        } else if signs.switches.is_empty() && !signs.is_tls_address {
            draft.note(format!("the brokers are taken to need TLS, because of {}", signs.tls_settings()));
        }
        draft.set("kafka.tls", Some(tls));
    } else {
        note_doubts(environment, &brokers, "kafka.tls", draft);
    }
    if !signs.login.is_empty() || draft.args.sasl_mechanism.is_some() {
        match signs.as_sasl(draft.args.sasl_mechanism.or(signs.mechanism())) {
            Ok(sasl) => {
                draft.set("kafka.sasl", Some(sasl));
                draft.note("the operator logs in as the app does. docs/connecting.md lists the ACLs that it needs");
            }
            Err(why) => draft.lacks(format!("the operator's login: {why}")),
        }
    } else if signs.is_tls_address && draft.get("kafka.tls.clientCertificateSecretRef").is_null() {
        draft.lacks(format!("the operator's login: {brokers} is likely to need one; write kafka.sasl"));
    }
}
