//! The inputs to a revision other than the spec: the Deployment that holds the template, and the config that the pods
//! read.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::template::PodTemplate;

/// The Deployment that templateRef names.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TemplateRefStatus {
    pub name: String,
    /// The Deployment's generation that this status reflects.
    pub observed_generation: Option<i64>,
    /// Whether the Deployment was paused when last seen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// Whether the operator's pods have taken over from the Deployment. If so, it is not scaled to zero again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub taken_over: bool,
}

/// The state of rollout.restartOnConfigChange. The hashes are keyed with each Secret's UID, so they do not reveal its
/// content.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigStatus {
    /// The value that represents the config in the revision's hash. It is unset until the config first changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stamp: Option<String>,
    /// The config's hash when the setting was turned on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_hash: Option<String>,
    /// The stamp to use while the config has that hash. For any other hash, the stamp is the hash itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_stamp: Option<String>,
}

impl ConfigStatus {
    /// Records a hash that must not start a rollout.
    pub fn starting_from(self, hash: &str) -> Self {
        Self { first_hash: Some(hash.into()), first_stamp: self.stamp.clone(), ..self }
    }

    pub fn following(self, hash: &str) -> Self {
        match self.first_hash.as_deref() {
            None => self.starting_from(hash),
            Some(first) if first == hash => Self { stamp: self.first_stamp.clone(), ..self },
            Some(_) => Self { stamp: Some(hash.into()), ..self },
        }
    }

    /// Keeps the stamp, so that turning the setting off starts no rollout either.
    pub fn turned_off(self) -> Option<Self> {
        Some(Self { stamp: Some(self.stamp?), ..Self::default() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ConfigKind {
    ConfigMap,
    Secret,
}

/// What a template takes from one ConfigMap or Secret.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConfigUse {
    pub is_required: bool,
    is_whole: bool,
    keys: BTreeSet<String>,
}

impl ConfigUse {
    pub fn takes(&self, key: &str) -> bool {
        self.is_whole || self.keys.contains(key)
    }
}

pub type ConfigUses = BTreeMap<(ConfigKind, String), ConfigUse>;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl PodTemplate {
    /// Leaves out the rest of the metadata, which differs between releases of the API server.
    pub fn of_deployment(template: &Value) -> Self {
        let Value::Object(mut metadata) = template["metadata"].clone() else {
            return Self(json!({"spec": template["spec"]}));
        };
        metadata.retain(|key, _| key == "labels" || key == "annotations");
        Self(json!({"metadata": metadata, "spec": template["spec"]}))
    }

    pub fn config_uses(&self) -> ConfigUses {
        use ConfigKind::{ConfigMap, Secret};
        let (pod, mut uses) = (&self.0["spec"], ConfigUses::new());
        let containers = || items(&pod["containers"]).chain(items(&pod["initContainers"]));
        let variables = containers().flat_map(|container| items(&container["env"])).map(|it| &it["valueFrom"]);
        let imports = containers().flat_map(|container| items(&container["envFrom"]));
        let volumes = items(&pod["volumes"]).flat_map(|volume| items(&volume["projected"]["sources"]).chain([volume]));
        let references = (variables
            .flat_map(|it| [(ConfigMap, &it["configMapKeyRef"]), (Secret, &it["secretKeyRef"])]))
        .chain(imports.flat_map(|it| [(ConfigMap, &it["configMapRef"]), (Secret, &it["secretRef"])]))
        .chain(volumes.flat_map(|it| [(ConfigMap, &it["configMap"]), (Secret, &it["secret"])]));
        for (kind, reference) in references {
            let Some(name) = reference["name"].as_str().or(reference["secretName"].as_str()) else { continue };
            let keys: Vec<_> =
                items(&reference["items"]).chain([reference]).filter_map(|it| it["key"].as_str()).collect();
            let taken = uses.entry((kind, name.into())).or_default();
            taken.is_required |= reference["optional"] != true;
            taken.is_whole |= keys.is_empty();
            taken.keys.extend(keys.into_iter().map(Into::into));
        }
        uses
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_use_config_is_found_with_its_keys() {
        let template = PodTemplate(json!({"spec": {
            "initContainers": [{"envFrom": [{"configMapRef": {"name": "a", "optional": true}}]}],
            "containers": [{"env": [{"value": "x"}, {"valueFrom": {"secretKeyRef": {"name": "a", "key": "one"}}}]}],
            "volumes": [
                {"name": "v", "secret": {"secretName": "a", "items": [{"key": "two"}]}},
                {"name": "w", "projected": {"sources": [{"configMap": {"name": "b"}}, {"downwardAPI": {}}]}},
            ],
            "imagePullSecrets": [{"name": "registry"}],
        }}));
        let uses = template.config_uses();
        let found = uses.iter().map(|((kind, name), it)| {
            (*kind, name.as_str(), it.is_required, ["one", "two", "three"].map(|key| it.takes(key)))
        });
        let expected = [
            (ConfigKind::ConfigMap, "a", false, [true; 3]),
            (ConfigKind::ConfigMap, "b", true, [true; 3]),
            (ConfigKind::Secret, "a", true, [true, true, false]),
        ];
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn only_a_change_of_config_changes_the_stamp_and_changing_it_back_restores_it() {
        let on = ConfigStatus::default().following("first");
        assert_eq!((&on.stamp, on.clone().turned_off()), (&None, None));
        let changed = on.following("second");
        assert_eq!(changed.stamp.as_deref(), Some("second"));
        assert_eq!(changed.clone().following("first").stamp, None);
        let on_again = changed.turned_off().unwrap().following("third");
        assert_eq!(on_again.stamp.as_deref(), Some("second"));
    }
}
