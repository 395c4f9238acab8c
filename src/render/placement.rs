//! Spreads a group's pods. The scheduler does that by default only for the workloads that it knows.

use serde_json::{Map, Value, json};

/// A template that says anything on spreading is left alone. Both rules are wishes, and keep no pod from running.
pub fn spread(pod: &mut Map<String, Value>, siblings: &Value) {
    let has_constraints = pod.get("topologySpreadConstraints").is_some_and(|list| list.get(0).is_some());
    if has_constraints || pod.get("affinity").is_some_and(|affinity| !affinity["podAntiAffinity"].is_null()) {
        return;
    }
    let selector = json!({"matchLabels": siblings});
    // The skew is the scheduler's own for a Deployment.
    let nodes = json!({
        "topologyKey": "kubernetes.io/hostname",
        "maxSkew": 3,
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": selector,
    });
    pod.insert("topologySpreadConstraints".into(), json!([nodes]));
    // As a second constraint, this would turn the first off for nodes that have no zone.
    let zones = json!({"topologyKey": "topology.kubernetes.io/zone", "labelSelector": selector});
    let apart = json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": zones}]});
    pod.entry("affinity").or_insert(Value::Null)["podAntiAffinity"] = apart;
}
