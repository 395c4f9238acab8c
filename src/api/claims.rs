//! Persistent volume claims that stay with a seat. Doc comments here become the CRD's descriptions.

use std::borrow::Cow;

use k8s_openapi::api::core::v1::PersistentVolumeClaimSpec;
use schemars::{
    JsonSchema, Schema, SchemaGenerator, json_schema,
    transform::{RecursiveTransform, Transform},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::template::slim;

/// A claim's template, kept as raw JSON for the same reason as the pod template.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ClaimTemplate(pub Value);

impl ClaimTemplate {
    pub fn name(&self) -> &str {
        self.0["metadata"]["name"].as_str().unwrap_or_default()
    }
}

impl JsonSchema for ClaimTemplate {
    fn schema_name() -> Cow<'static, str> {
        "ClaimTemplate".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut spec = PersistentVolumeClaimSpec::json_schema(generator);
        RecursiveTransform(slim).transform(&mut spec);
        let texts = json_schema!({"type": "object", "additionalProperties": {"type": "string"}});
        let name = json_schema!({"type": "string", "maxLength": 63, "pattern": "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"});
        let metadata = json_schema!({
            "type": "object", "required": ["name"], "properties": {"name": name, "labels": texts, "annotations": texts},
        });
        json_schema!({
            "type": "object",
            "required": ["metadata", "spec"],
            "properties": {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": metadata, "spec": spec},
        })
    }
}

/// What happens to the claims, as in a StatefulSet. If this is not set, no claim is ever deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RetentionPolicy {
    /// What happens to all claims when the resource is deleted.
    pub when_deleted: Retention,
    /// What happens to the claims that no seat needs after a scale-down, or while the group sleeps.
    pub when_scaled: Retention,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Retention {
    #[default]
    Retain,
    Delete,
}

/// With whenScaled: Delete, the claims that a scale-down has left unused. Each is listed by the number at the end of
/// its name.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct VolumeStatus {
    /// Claims whose seats have retired, and that no other seat has taken.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retired: Vec<u32>,
    /// Claims that are being deleted. No pod gets them meanwhile.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deleting: Vec<u32>,
}
