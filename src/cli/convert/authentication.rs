//! TLS and SASL, from a trigger and its TriggerAuthentication. Credentials stay in their Secrets and are only referred to.

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use serde_json::{Value, json};

use super::{
    draft::Draft,
    fields::{Fields, items, text, truth},
};
use crate::group::{names::Mechanism, source::BootstrapServers};

#[derive(Default)]
pub struct Parameters {
    /// The TriggerAuthentication's name, for messages.
    source: String,
    by_name: BTreeMap<String, Parameter>,
    /// Its `podIdentity`, which stands for KEDA's own identity in a cloud.
    identity: Value,
}

struct Parameter {
    /// A Secret's name and key.
    secret: Option<(String, String)>,
    /// The value, if it is in the input.
    value: Option<String>,
}

impl Parameters {
    pub fn of(trigger: &mut Fields, draft: &mut Draft) -> Self {
        let kind = trigger.text("authenticationRef.kind").unwrap_or("TriggerAuthentication".into());
        let Some(name) = trigger.text("authenticationRef.name") else { return Self::default() };
        let Some(object) = draft.objects.find(&kind, &name, draft.namespace) else {
            draft.lost(trigger, "authenticationRef", &format!("{kind} {name} is not in the input; pass its file too"));
            return Self::default();
        };
        if kind != "TriggerAuthentication" {
            draft.note(format!("copy the Secrets of {kind} {name} into the ConsumerGroup's own namespace"));
        }
        let (mut fields, mut by_name) = (Fields::of(object), BTreeMap::new());
        for (kind, path) in [("ConfigMap", "spec.configMapTargetRef"), ("Secret", "spec.secretTargetRef")] {
            for reference in items(&fields.take(path).unwrap_or_default()) {
                let secret =
                    if kind == "Secret" { text(&reference["name"]).zip(text(&reference["key"])) } else { None };
                let value = draft.objects.value(kind, reference, draft.namespace);
                by_name.extend(text(&reference["parameter"]).map(|name| (name, Parameter { secret, value })));
            }
        }
        let mut identity = fields.take("spec.podIdentity").unwrap_or_default();
        if let Some(value) = text(&identity["roleArn"]) {
            by_name.insert("awsRoleArn".into(), Parameter { secret: None, value: Some(value) });
        }
        match text(&identity["provider"]).as_deref() {
            Some("aws" | "aws-eks" | "azure-workload") => {}
            None | Some("none") => identity = Value::Null,
            Some(_) => {
                draft.lost(&fields, "spec.podIdentity", "see kafka.sasl for the identities that the operator can use")
            }
        }
        let reason =
            "credentials come from Secrets in the ConsumerGroup's namespace, or from the operator's own identity";
        draft.report_rest(&mut fields, "spec", &[("spec", reason)]);
        Self { source: fields.name(""), by_name, identity }
    }

    /// A parameter whose value is not in the input is not removed, so that it is reported later.
    pub fn take_value(&mut self, name: &str) -> Option<String> {
        self.by_name.get(name)?.value.as_ref()?;
        self.by_name.remove(name)?.value
    }

    /// Takes the parameter only if it is in a Secret, and only from the given Secret if there is one.
    fn take_secret(&mut self, name: &str, within: Option<&str>) -> Option<(String, String)> {
        self.by_name.get(name)?.secret.as_ref().filter(|(secret, _)| within.is_none_or(|within| within == secret))?;
        self.by_name.remove(name)?.secret
    }

    fn take_key(&mut self, name: &str, within: &str) -> Option<String> {
        self.take_secret(name, Some(within)).map(|(_, key)| key)
    }
}

fn setting(name: &str, trigger: &mut Fields, parameters: &mut Parameters) -> Option<String> {
    let own = trigger.text(&format!("metadata.{name}"));
    if own.is_some() {
        parameters.by_name.remove(name);
    }
    own.or_else(|| parameters.take_value(name))
}

pub fn carry(trigger: &mut Fields, mut parameters: Parameters, draft: &mut Draft) -> anyhow::Result<()> {
    tls(trigger, &mut parameters, draft)?;
    if let Some(mechanism) = mechanism(trigger, &mut parameters, draft)? {
        sasl(mechanism, trigger, &mut parameters, draft);
    }
    for (name, parameter) in parameters.by_name {
        let why = match (name.as_str(), parameter.value) {
            ("sasl", None) => "its value is not in the input, so kafka.sasl is missing; pass --sasl-mechanism",
            ("username" | "password" | "ca" | "cert" | "key", _) => {
                "a login needs a mechanism, and a certificate its key in the same Secret"
            }
            (_, None) => "its value is not in the input; pass its Secret's file too, or set it by hand",
            _ => "Evenkeel has no such setting",
        };
        draft.notes.push(format!("not carried over: {}: parameter {name}: {why}", parameters.source));
    }
    Ok(())
}

fn tls(trigger: &mut Fields, parameters: &mut Parameters, draft: &mut Draft) -> anyhow::Result<()> {
    let is_on = match setting("tls", trigger, parameters) {
        Some(given) => {
            truth(&given).with_context(|| format!("{}; write enable or disable", trigger.name("metadata.tls")))?
        }
        // Guessing that TLS is off could send a password in the clear.
        None => parameters
            .by_name
            .remove("tls")
            .inspect(|_| draft.note("a Secret says whether TLS is on, and it is taken to be"))
            .is_some(),
    };
    if trigger.is_on("metadata.unsafeSsl")? {
        draft.lost(
            trigger,
            "metadata.unsafeSsl",
            "certificates are always checked: name their CA in kafka.tls.caSecretRef",
        );
    }
    let (ca, certificate) = (parameters.take_secret("ca", None), parameters.take_secret("cert", None));
    let client = certificate.map(|(name, key)| {
        let [private_key, password] = ["key", "keyPassword"].map(|it| parameters.take_key(it, &name));
        json!({"name": name, "certificateKey": key, "privateKeyKey": private_key, "passwordKey": password})
    });
    let ca = ca.map(|(name, key)| json!({"name": name, "key": key}));
    draft.set("kafka.tls", is_on.then(|| json!({"caSecretRef": ca, "clientCertificateSecretRef": client})));
    Ok(())
}

fn mechanism(
    trigger: &mut Fields,
    parameters: &mut Parameters,
    draft: &mut Draft,
) -> anyhow::Result<Option<Mechanism>> {
    let (given, provider) = (setting("sasl", trigger, parameters), setting("saslTokenProvider", trigger, parameters));
    if draft.args.sasl_mechanism.is_some() {
        parameters.by_name.remove("sasl");
        return Ok(draft.args.sasl_mechanism);
    }
    Ok(match given.map(|given| given.to_lowercase()).as_deref() {
        None | Some("none") => None,
        Some("plaintext") => Some(Mechanism::Plain),
        Some("gssapi") => {
            draft.lost(trigger, "metadata.sasl", "gssapi (Kerberos) is not supported; give the operator another login");
            None
        }
        Some(_) if provider.is_some_and(|it| it.eq_ignore_ascii_case("aws_msk_iam")) => Some(Mechanism::AwsMskIam),
        Some(other) if let Ok(known) = other.parse() => Some(known),
        // The value may have come from a Secret.
        Some(_) => bail!("{} names no mechanism that KEDA has; pass --sasl-mechanism", trigger.name("metadata.sasl")),
    })
}

fn sasl(mechanism: Mechanism, trigger: &mut Fields, parameters: &mut Parameters, draft: &mut Draft) {
    let is_aws = mechanism == Mechanism::AwsMskIam;
    let (user, password) = if is_aws { ("awsAccessKeyID", "awsSecretAccessKey") } else { ("username", "password") };
    let mut sasl = json!({"mechanism": mechanism.to_string()});
    if let Some((name, key)) = parameters.take_secret(password, None) {
        sasl["secretRef"] = json!({"name": name, "usernameKey": parameters.take_key(user, &name), "passwordKey": key});
        sasl["usernameSecretRef"] =
            parameters.take_secret(user, None).map(|(name, key)| json!({"name": name, "key": key})).into();
    }
    let is_public = parameters.by_name.get(user).is_none_or(|it| it.secret.is_none());
    let identity = parameters.identity.take();
    let mut setting = |name| setting(name, trigger, parameters);
    sasl["username"] = is_public.then(|| setting(user)).flatten().into();
    let listed = |text: Option<String>| {
        text.iter().flat_map(|it| it.split(',')).map(|it| it.trim().to_owned()).collect::<Vec<_>>()
    };
    if is_aws {
        sasl["aws"] = json!({"region": setting("awsRegion"), "roleArn": setting("awsRoleArn")});
    } else if mechanism == Mechanism::OAuthBearer {
        let (scopes, extensions) = (listed(setting("scopes")), listed(setting("oauthExtensions")));
        let extensions: Value = extensions
            .iter()
            .filter_map(|it| it.split_once('='))
            .map(|(name, value)| (name.trim(), value.trim()))
            .collect();
        sasl["oauth"] =
            json!({"tokenUrl": setting("oauthTokenEndpointUri"), "scopes": scopes, "extensions": extensions});
    }
    match sasl["secretRef"].is_null() {
        true if is_aws && sasl["aws"]["roleArn"].is_null() => draft.note(
            "the operator logs in to MSK as itself, as KEDA did. An admin must give it an AWS identity, and allow that with \"self\" in the chart's awsRoles for this namespace",
        ),
        true if is_aws => draft.note("an admin must allow kafka.sasl.aws.roleArn in the chart's awsRoles"),
        true if mechanism == Mechanism::OAuthBearer && identity["provider"] == "azure-workload" => federate(&identity, &mut sasl, draft),
        true => draft.note("add kafka.sasl.secretRef: no Secret holds the login"),
        false => {}
    }
    draft.set("kafka.sasl", Some(sasl));
}

/// Whatever the input does not name is taken from the admin's grant.
fn federate(identity: &Value, sasl: &mut Value, draft: &mut Draft) {
    let authority = text(&identity["identityAuthorityHost"]).unwrap_or("https://login.microsoftonline.com".into());
    let url = text(&identity["identityTenantId"])
        .map(|tenant| format!("{}/{tenant}/oauth2/v2.0/token", authority.trim_end_matches('/')));
    let brokers = text(draft.get("kafka.bootstrapServers")).and_then(|list| list.parse::<BootstrapServers>().ok());
    if items(&sasl["oauth"]["scopes"]).next().is_none() {
        let first = brokers.iter().flat_map(BootstrapServers::iter).take(1);
        sasl["oauth"]["scopes"] = first.map(|(host, _)| format!("https://{host}/.default")).collect();
    }
    sasl["username"] = text(&identity["identityId"]).into();
    sasl["oauth"]["tokenUrl"] = text(&sasl["oauth"]["tokenUrl"]).or(url).into();
    sasl["oauth"]["projectedToken"] = true.into();
    draft.note(
        "the operator logs in with its own federated token, as KEDA did. An admin must have the Azure identity trust the \
         operator's service account, and add it to the chart's oauthClients for this namespace",
    );
}
