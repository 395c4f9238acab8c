//! The consumer container's variables, and what their names give away.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, bail};
use serde_json::Value;

use super::{
    draft::Draft,
    fields::{items, text},
    inputs::Objects,
};
use crate::api::Framework;

const BROKERS: [&str; 5] =
    ["BOOTSTRAP_SERVERS", "BOOTSTRAP_SERVER", "BOOTSTRAPSERVERS", "KAFKA_BROKERS", "KAFKA_BROKER"];
const GROUP: [&str; 5] = ["KAFKA_GROUP_ID", "CONSUMER_GROUP_ID", "EVENKEEL_GROUP_ID", "CONSUMER_GROUP", "KAFKA_GROUP"];

pub struct Environment {
    /// Unless it is the first.
    pub container: Option<String>,
    /// `None` for a value that is not in the input.
    variables: BTreeMap<String, Option<String>>,
}

impl Environment {
    /// With no name given, the first container that is told of brokers, or else the first.
    pub fn of(workload: &Value, name: Option<&str>, objects: &Objects) -> anyhow::Result<Self> {
        let namespace = workload["metadata"]["namespace"].as_str();
        let containers: Vec<_> = items(&workload["spec"]["template"]["spec"]["containers"]).collect();
        let first = containers.first().context("it has no spec.template.spec.containers")?;
        let read = |container: &Value| Self {
            container: text(&container["name"]).filter(|_| container != *first),
            variables: variables(container, namespace, objects),
        };
        match name {
            Some(name) => (containers.iter().find(|it| it["name"] == name).map(|it| read(it)))
                .with_context(|| format!("envSourceContainerName is {name:?}, but no container has that name")),
            None => Ok((containers.iter().map(|it| read(it)).find(|it| it.names_ending(&BROKERS).next().is_some()))
                .unwrap_or_else(|| read(first))),
        }
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.variables.get(name)?.clone()
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.variables.keys()
    }

    pub fn framework(&self) -> Option<Framework> {
        let has = |prefix: &str| self.names().any(|name| name.starts_with(prefix));
        let is_quarkus = has("QUARKUS_") || has("MP_MESSAGING_");
        has("SPRING_").then_some(Framework::SpringBoot).or(is_quarkus.then_some(Framework::Quarkus))
    }

    /// By their names alone.
    pub fn broker_variables(&self) -> impl Iterator<Item = &String> {
        self.names_ending(&BROKERS)
    }

    pub fn names_ending(&self, endings: &[&str]) -> impl Iterator<Item = &String> {
        self.names()
            .filter(|name| endings.iter().any(|ending| name.to_uppercase().replace(['.', '-'], "_").ends_with(ending)))
    }

    /// Flags win over the trigger, and the trigger over what the variables suggest.
    pub fn fill_in(&self, draft: &mut Draft) -> anyhow::Result<()> {
        let (brokers, group) = (&draft.args.bootstrap_servers, &draft.args.group);
        let group_endings = [&GROUP[..], &["GROUP_ID"]].concat();
        let group_endings = if self.names_ending(&GROUP).next().is_some() { &GROUP[..] } else { &group_endings };
        for (field, given, endings, flag) in [
            ("kafka.bootstrapServers", brokers, &BROKERS[..], "--bootstrap-servers"),
            ("groupId", group, group_endings, "--group"),
        ] {
            draft.set(field, given.as_deref().map(str::trim));
            if !draft.get(field).is_null() {
                continue;
            }
            let names: Vec<_> = self.names_ending(endings).map(String::as_str).collect();
            let values: BTreeSet<_> = names.iter().map(|name| self.get(name)).collect();
            match (values.first(), values.len()) {
                (Some(Some(value)), 1) => {
                    draft.set(field, Some(value.as_str()));
                    draft.note(format!("spec.{field} comes from the variable {}", names.join(" and ")));
                }
                (None, _) => bail!("nothing in the input gives spec.{field}; pass {flag}, or the ScaledObject's file"),
                _ => bail!(
                    "{} gives no one value for spec.{field} that is in the input; pass {flag}",
                    names.join(" or ")
                ),
            }
        }
        let is_about_security = |name: &&String| {
            let name = name.to_uppercase();
            let is_off = self.get(&name).is_some_and(|value| value.eq_ignore_ascii_case("PLAINTEXT"));
            !is_off && ["SECURITY_PROTOCOL", "SASL", "KAFKA_SSL", "KAFKA_TLS"].iter().any(|part| name.contains(part))
        };
        let is_plain = draft.get("kafka.tls").is_null() && draft.get("kafka.sasl").is_null();
        if let Some(name) = self.names().find(is_about_security).filter(|_| is_plain) {
            draft.notes.push(format!(
                "not carried over: the variable {name}: give the operator its own kafka.tls and kafka.sasl"
            ));
        }
        Ok(())
    }
}

fn variables(container: &Value, namespace: Option<&str>, objects: &Objects) -> BTreeMap<String, Option<String>> {
    let mut variables = BTreeMap::new();
    for source in items(&container["envFrom"]) {
        let map = text(&source["configMapRef"]["name"]).and_then(|name| objects.find("ConfigMap", &name, namespace));
        let prefix = text(&source["prefix"]).unwrap_or_default();
        let data = map.and_then(|map| map["data"].as_object()).into_iter().flatten();
        variables.extend(data.map(|(key, value)| (format!("{prefix}{key}"), text(value))));
    }
    for variable in items(&container["env"]) {
        let from = &variable["valueFrom"];
        let value = text(&variable["value"])
            .or_else(|| objects.value("ConfigMap", &from["configMapKeyRef"], namespace))
            .or_else(|| objects.value("Secret", &from["secretKeyRef"], namespace));
        let expand = |value: String| {
            let known =
                variables.iter().filter_map(|(name, known): (&String, &Option<String>)| Some((name, known.as_ref()?)));
            known.fold(value, |value, (name, known)| value.replace(&format!("$({name})"), known))
        };
        let value = value.map(expand).filter(|value| !value.contains("$("));
        variables.extend(text(&variable["name"]).map(|name| (name, value)));
    }
    variables
}
