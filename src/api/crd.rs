//! The CustomResourceDefinitions, generated from the types.

use kube::CustomResourceExt;
use schemars::{
    Schema,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Value, json};

use super::{ConsumerGroup, KafkaConnection, OffsetReset, rules};

/// The columns of `kubectl get`, each as a name, a type and a path. Those after Age show with `-o wide`.
const COLUMNS: [(&str, &str, &str); 13] = [
    ("Ready", "integer", ".status.readyReplicas"),
    ("Desired", "integer", ".status.targetReplicas"),
    ("Partitions", "integer", ".status.partitions"),
    ("Lag", "integer", ".status.lag"),
    ("State", "string", ".status.state"),
    ("Status", "string", ".status.conditions[?(@.type==\"Ready\")].reason"),
    ("Age", "date", ".metadata.creationTimestamp"),
    ("Lag-Seconds", "integer", ".status.lagSeconds"),
    ("Members", "integer", ".status.members"),
    ("Idle", "integer", ".status.idleMembers"),
    ("Assignor", "string", ".status.assignor"),
    ("Advised", "integer", ".status.desiredReplicas"),
    ("Reason", "string", ".status.sizeReason"),
];
const NARROW_COLUMNS: usize = 7;

pub fn crd() -> Value {
    let mut crd = json!(ConsumerGroup::crd());
    let version = &mut crd["spec"]["versions"][0];
    let column = |(index, (name, kind, path))| json!({"name": name, "type": kind, "jsonPath": path, "priority": u8::from(index >= NARROW_COLUMNS)});
    version["additionalPrinterColumns"] = COLUMNS.into_iter().enumerate().map(column).collect();
    let root = &mut version["schema"]["openAPIV3Schema"];
    root["x-kubernetes-validations"] = rules::resource();
    // Tools that follow kstatus take a resource with no status for a healthy one.
    root["properties"]["status"]["default"] = json!({"observedGeneration": -1});
    conformed(crd)
}

pub fn connection_crd() -> Value {
    conformed(json!(KafkaConnection::crd()))
}

pub fn reset_crd() -> Value {
    conformed(json!(OffsetReset::crd()))
}

fn conformed(mut crd: Value) -> Value {
    if let Ok(schema) = <&mut Schema>::try_from(&mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]) {
        RecursiveTransform(conform).transform(schema);
    }
    crd
}

/// Brings one field's schema to Kubernetes's conventions.
fn conform(schema: &mut Schema) {
    // A field left empty in YAML is then dropped, as in built-in resources, instead of being stored as null.
    schema.remove("nullable");
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if schema.get("format").is_some_and(|format| format == "uint32") {
        schema.insert("format".into(), "int32".into());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
