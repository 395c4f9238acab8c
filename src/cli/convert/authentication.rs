//! TLS and SASL, from a trigger and its TriggerAuthentication. Credentials stay in their Secrets and are only referred to.

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use serde_json::{Value, json};

use super::{
    addresses::Servers,
    draft::Draft,
    environment::Environment,
    fields::{Fields, items, text, truth},
    security::Signs,
};
use crate::group::{names::Mechanism, source::BootstrapServers};

#[derive(Default)]
pub struct Parameters {
    /// The TriggerAuthentication's name, for messages.
    source: String,
    by_name: BTreeMap<String, Parameter>,
    /// Its `podIdentity`, which stands for KEDA's own identity in a cloud.
    identity: Value,
    /// The one that the app itself logs in by.
    apps_mechanism: Option<Mechanism>,
}

struct Parameter {
    /// A Secret's name and key.
    secret: Option<(String, String)>,
    /// The value, if it is in the input. It may be blank.
    value: Option<String>,
}

impl Parameter {
    fn of_variable(name: &str, environment: &Environment) -> Self {
        let variable = environment.variable(name);
        Self {
            secret: variable.and_then(|it| it.secret.clone()),
            value: variable.and_then(|it| Some(it.known()?.into())),
        }
    }
}

impl Parameters {
    pub fn of(trigger: &mut Fields, environment: &Environment, draft: &mut Draft) -> Self {
        let apps_mechanism = Signs::of(environment, &Servers::default(), draft.namespace).mechanism();
        let mut parameters = Self { source: trigger.name(""), apps_mechanism, ..Self::default() };
        let kind = trigger.text("authenticationRef.kind").unwrap_or("TriggerAuthentication".into());
        if let Some(name) = trigger.text("authenticationRef.name") {
            parameters.read(&kind, &name, environment, draft);
        }
        let keys = trigger.peek()["metadata"].as_object().into_iter().flat_map(|metadata| metadata.keys());
        for name in Vec::from_iter(keys.filter_map(|key| Some(key.strip_suffix("FromEnv")?.to_owned()))) {
            let variable = trigger.text(&format!("metadata.{name}FromEnv"));
            parameters.by_name.extend(variable.map(|variable| (name, Parameter::of_variable(&variable, environment))));
        }
        parameters
    }

    fn read(&mut self, kind: &str, name: &str, environment: &Environment, draft: &mut Draft) {
        let Some(object) = draft.objects.find(kind, name, draft.namespace) else {
            return draft.lacks(format!("the operator's login: {kind} {name} is not in the input; pass its file too"));
        };
        if kind != "TriggerAuthentication" {
            draft.note(format!("copy the Secrets of {kind} {name} into the ConsumerGroup's own namespace"));
        }
        let (mut fields, by_name) = (Fields::of(object), &mut self.by_name);
        for (kind, path) in
            [("ConfigMap", "spec.configMapTargetRef"), ("", "spec.env"), ("Secret", "spec.secretTargetRef")]
        {
            for mut reference in fields.list(path) {
                let value = draft.objects.value(kind, reference.peek(), draft.namespace);
                let [parameter, name, key, _] =
                    ["parameter", "name", "key", "containerName"].map(|it| reference.text(it));
                let given = match kind {
                    "" => Parameter::of_variable(&name.unwrap_or_default(), environment),
                    "Secret" => Parameter { secret: name.zip(key), value },
                    _ => Parameter { secret: None, value },
                };
                if let (Some(name @ ("tls" | "sasl")), Some("")) = (parameter.as_deref(), given.value.as_deref()) {
                    draft.note(format!("{}: parameter {name} is blank, which means off", fields.name("")));
                }
                by_name.extend(parameter.map(|name| (name, given)));
                draft.report_rest(&mut reference, "", &[]);
            }
        }
        let mut identity = fields.peek()["spec"]["podIdentity"].clone();
        let known = ["provider", "roleArn", "identityId", "identityTenantId", "identityAuthorityHost"];
        fields.pass_over("spec.podIdentity", &known);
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
        (self.source, self.identity) = (fields.name(""), identity);
    }

    /// Returns whether there was such a parameter.
    pub fn forget(&mut self, name: &str) -> bool {
        self.by_name.remove(name).is_some()
    }

    /// A parameter whose value is not in the input is not removed, so that it is reported later.
    fn take_value(&mut self, name: &str) -> Option<String> {
        self.by_name.get(name)?.value.as_ref()?;
        self.by_name.remove(name)?.value.filter(|value| !value.is_empty())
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

pub fn setting(name: &str, trigger: &mut Fields, parameters: &mut Parameters) -> Option<String> {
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
        let (is_needed, why) = match (name.as_str(), parameter.value) {
            ("sasl", None) => (true, "its value is not in the input; pass --sasl-mechanism"),
            ("username" | "password", _) => (false, "no mechanism is named, so KEDA did not log in either"),
            ("ca" | "cert" | "key", _) => (true, "it must be in a Secret, and a certificate's key in the same one"),
            (_, None) => (false, "its value is not in the input; pass its Secret's file too, or set it by hand"),
            _ => (false, "Evenkeel has no such setting"),
        };
        match is_needed {
            true => draft.lacks(format!("{}: parameter {name}: {why}", parameters.source)),
            false => draft.notes.push(format!("not carried over: {}: parameter {name}: {why}", parameters.source)),
        }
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
            .inspect(|_| draft.note("the value of the parameter tls is not in the input, so TLS is taken to be on"))
            .is_some(),
    };
    let is_unsafe = setting("unsafeSsl", trigger, parameters).is_some_and(|given| truth(&given) != Some(false));
    match parameters.by_name.contains_key("ca") {
        _ if !is_unsafe || !is_on => {}
        true => draft.lost(trigger, "metadata.unsafeSsl", "certificates are always checked, against the trigger's CA"),
        false => draft.lacks(format!(
            "the brokers' CA: {} has no equal, as certificates are always checked. Name it in kafka.tls.caSecretRef",
            trigger.name("metadata.unsafeSsl")
        )),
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
    let is_unknown = parameters.by_name.contains_key("sasl");
    let apps = if is_unknown { parameters.apps_mechanism } else { None };
    if let Some(mechanism) = draft.args.sasl_mechanism.or(apps) {
        parameters.by_name.remove("sasl");
        return Ok(Some(mechanism));
    } else if is_unknown {
        parameters.by_name.retain(|name, _| name != "username" && name != "password");
    }
    Ok(match given.map(|given| given.to_lowercase()).as_deref() {
        None | Some("none") => None,
        Some("plaintext") => Some(Mechanism::Plain),
        Some("gssapi") => {
            draft.lacks(format!(
                "the operator's login: {} is gssapi (Kerberos), which it cannot use",
                trigger.name("metadata.sasl")
            ));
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
        true => {
            parameters.by_name.remove(password);
            draft.lacks("the operator's login: no Secret holds the password; put it in one, and name that in kafka.sasl.secretRef");
        }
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
