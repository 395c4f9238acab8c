//! The pod template. It is kept as the user wrote it, and the CRD checks it against the Pod's schema.

use std::borrow::Cow;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use schemars::{JsonSchema, Schema, SchemaGenerator, transform::RecursiveTransform, transform::Transform};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::rules::{self, rule};

/// Raw JSON, because a typed template would gain and lose fields as our dependencies change, and that would change its
/// revision.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PodTemplate(pub Value);

/// A Deployment in this namespace whose pod template is used instead of template. Keep it at zero replicas. With
/// scaling.takeOver, the operator scales it to zero once, when its own pods are first Ready.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules::template_ref()))]
pub struct TemplateRef {
    /// Must be apps/v1.
    #[schemars(length(max = 320))]
    pub api_version: String,
    /// Must be Deployment.
    #[schemars(length(max = 63))]
    pub kind: String,
    #[schemars(length(max = 253), extend("x-kubernetes-validations" = rules::object_name()))]
    pub name: String,
}

impl JsonSchema for PodTemplate {
    fn schema_name() -> Cow<'static, str> {
        "PodTemplate".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = PodTemplateSpec::json_schema(generator);
        RecursiveTransform(slim).transform(&mut schema);
        let containers = "/properties/spec/properties/containers";
        let additions = [
            (
                String::new(),
                "description",
                json!("The consumer's pod. With neither this nor templateRef, the operator runs none."),
            ),
            (String::new(), "required", json!(["spec"])),
            ("/properties/spec".into(), "x-kubernetes-validations", pod_rules()),
            // The API server admits a CEL rule only if it can bound its cost.
            (containers.into(), "minItems", json!(1)),
            (containers.into(), "maxItems", json!(100)),
            (format!("{containers}/items/properties/name"), "maxLength", json!(63)),
            (format!("{containers}/items"), "required", json!(["image", "name"])),
        ];
        for (pointer, key, value) in additions {
            if let Some(Value::Object(object)) = schema.pointer_mut(&pointer) {
                object.insert(key.into(), value);
            }
        }
        if let Some(Value::Object(fields)) = schema.pointer_mut("/properties/spec/properties") {
            fields.remove("ephemeralContainers");
        }
        schema
    }
}

pub(super) fn slim(schema: &mut Schema) {
    // With the Pod's descriptions the CRD would be too large for a plain `kubectl apply`.
    schema.remove("description");
    // A Deployment takes `cpu: 0.5`, which int-or-string would refuse.
    if let Some(quantity) = schema.get_mut("additionalProperties")
        && quantity.get("x-kubernetes-int-or-string").is_some()
    {
        *quantity = json!({"x-kubernetes-preserve-unknown-fields": true});
    }
}

fn pod_rules() -> Value {
    json!([
        rule(
            ".restartPolicy",
            "!has(self.restartPolicy) || self.restartPolicy == 'Always'",
            "must be Always, as in a Deployment: remove it",
        ),
        rule(
            ".activeDeadlineSeconds",
            "!has(self.activeDeadlineSeconds)",
            "a consumer runs with no deadline: remove it"
        ),
    ])
}
