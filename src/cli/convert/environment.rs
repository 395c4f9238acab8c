//! The consumer container's variables, and what can be inferred from their names.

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
    /// The container's name, unless it is the first container.
    pub container: Option<String>,
    /// `None` for a value that is not in the input.
    variables: BTreeMap<String, Option<String>>,
}

impl Environment {
    /// If no name is given, uses the first container whose variables name brokers, or else the first container.
    pub fn of(workload: &Value, name: Option<&str>, objects: &Objects) -> anyhow::Result<Self> {
        let namespace = workload["metadata"]["namespace"].as_str();
        let containers: Vec<_> = items(&workload["spec"]["template"]["spec"]["containers"]).collect();
        let first =
            containers.first().context("it has no spec.template.spec.containers; convert the workload that has")?;
        let read = |container: &Value| Self {
            container: if container == *first { None } else { text(&container["name"]) },
            variables: variables(container, namespace, objects),
        };
        match name {
            Some(name) => (containers.iter().find(|it| it["name"] == name).map(|it| read(it)))
                .with_context(|| format!("envSourceContainerName is {name:?}, but no container has that name")),
            None => Ok((containers.iter().map(|it| read(it)).find(|it| it.names_ending(&BROKERS).next().is_some()))
                .unwrap_or_else(|| read(first))),
        }
    }

    pub fn container_in<'a>(&self, spec: &'a mut Value) -> &'a mut Value {
        let containers = &mut spec["template"]["spec"]["containers"];
        let named = items(containers).position(|it| text(&it["name"]) == self.container);
        &mut containers[named.unwrap_or(0)]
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

    /// The variables whose names suggest that they hold the brokers' addresses.
    pub fn broker_variables(&self) -> impl Iterator<Item = &String> {
        self.names_ending(&BROKERS)
    }

    pub fn names_ending(&self, endings: &[&str]) -> impl Iterator<Item = &String> {
        self.names()
            .filter(|name| endings.iter().any(|ending| name.to_uppercase().replace(['.', '-'], "_").ends_with(ending)))
    }

    /// Flags override the trigger, and the trigger overrides what the variables suggest.
    pub fn fill_in(&self, draft: &mut Draft) -> anyhow::Result<()> {
        let has_trigger = !draft.get("kafka.bootstrapServers").is_null();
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
                    draft.step(format!("Check spec.{field}, which comes from the variable {}.", names.join(" and ")));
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
        if let Some(name) = self.names().find(is_about_security)
            && is_plain
            && (!has_trigger || !self.has_own_listener(draft))
        {
            draft.notes.push(format!(
                "not carried over: the variable {name}: give the operator its own kafka.tls and kafka.sasl"
            ));
        }
        self.compare_group(group_endings, draft);
        Ok(())
    }

    /// Whether the app uses other bootstrap servers than the operator is given.
    pub fn has_own_listener(&self, draft: &Draft) -> bool {
        let ours = text(draft.get("kafka.bootstrapServers")).unwrap_or_default();
        self.broker_variables().filter_map(|name| self.get(name)).any(|own| !own.eq_ignore_ascii_case(&ours))
    }

    fn compare_group(&self, endings: &[&str], draft: &mut Draft) {
        let groups: Vec<_> =
            draft.further_groups.iter().chain([&draft.spec]).filter_map(|spec| text(&spec["groupId"])).collect();
        for name in self.names_ending(endings) {
            if let Some(other) = self.get(name).filter(|own| !groups.contains(own)) {
                let ours = draft.get("groupId").clone();
                draft.note(format!("the app's variable {name} names the group {other:?}, but spec.groupId is {ours}. If the app is right, pass --group"));
            }
        }
    }
}

fn variables(container: &Value, namespace: Option<&str>, objects: &Objects) -> BTreeMap<String, Option<String>> {
    let mut variables = BTreeMap::new();
    for source in items(&container["envFrom"]) {
        let prefix = text(&source["prefix"]).unwrap_or_default();
        for (kind, reference) in [("ConfigMap", &source["configMapRef"]), ("Secret", &source["secretRef"])] {
            let Some(object) = text(&reference["name"]).and_then(|name| objects.find(kind, &name, namespace)) else {
                continue;
            };
            for key in
                ["data", "stringData"].into_iter().filter_map(|it| object[it].as_object()).flat_map(|it| it.keys())
            {
                let value = objects.value(kind, &serde_json::json!({"name": reference["name"], "key": key}), namespace);
                variables.insert(format!("{prefix}{key}"), value);
            }
        }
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
