//! Scaling signals other than lag. An HPA or KEDA keeps them, and sets the ConsumerGroup's minimum in Floor mode.

use serde_json::{Value, json};

use super::{
    args::Step,
    draft::Draft,
    fields::{items, text},
};

/// The CPU target that Kubernetes gives an HPA with no metric.
const DEFAULT_CPU_PERCENT: u32 = 80;

/// CPU and memory need no KEDA.
pub fn of_triggers(scaled_object: &Value, triggers: Vec<Value>, draft: &mut Draft) {
    let metrics: Option<Vec<_>> = triggers.iter().map(resource_metric).collect();
    match metrics {
        _ if triggers.is_empty() || draft.args.to == Step::Observe => {}
        Some(metrics) => hpa(&scaled_object["spec"]["scaleTargetRef"]["name"], metrics, scaled_object, draft),
        None => {
            let kept = [
                "pollingInterval",
                "cooldownPeriod",
                "idleReplicaCount",
                "minReplicaCount",
                "maxReplicaCount",
                "fallback",
            ];
            let mut spec: Value =
                kept.into_iter().filter_map(|key| Some((key, scaled_object["spec"].get(key)?.clone()))).collect();
            if triggers.iter().any(|trigger| trigger["metadata"].to_string().contains("FromEnv\"")) {
                draft.note("KEDA cannot read a ConsumerGroup's variables; move the ScaledObject's FromEnv settings to a TriggerAuthentication");
            }
            spec["triggers"] = triggers.into();
            add("keda.sh/v1alpha1", "ScaledObject", &scaled_object["metadata"]["name"], spec, scaled_object, draft);
        }
    }
}

/// Returns whether the HPA has metrics besides CPU and memory. Those usually measure the lag itself.
pub fn of_hpa(autoscaler: &Value, draft: &mut Draft) -> bool {
    let is_resource = |metric: &Value| metric["type"] == "Resource" || metric["type"] == "ContainerResource";
    let (mut kept, others): (Vec<_>, Vec<_>) = items(&autoscaler["spec"]["metrics"]).cloned().partition(is_resource);
    let of_version_1 = &autoscaler["spec"]["targetCPUUtilizationPercentage"];
    let usual = json!(DEFAULT_CPU_PERCENT);
    let value = if of_version_1.is_null() && kept.is_empty() && others.is_empty() { &usual } else { of_version_1 };
    kept.extend(resource_metric(&json!({"type": "cpu", "metadata": {"value": value}})));
    if !kept.is_empty() && draft.args.to != Step::Observe {
        hpa(&autoscaler["metadata"]["name"], kept, autoscaler, draft);
    }
    !others.is_empty()
}

/// A pod's use is measured against all of its requests, so a sidecar's would keep a small app from ever reaching its target.
pub fn measure_only(container: &Value, autoscalers: &mut [Value]) {
    for spec in autoscalers.iter_mut().map(|autoscaler| &mut autoscaler["spec"]) {
        for metric in spec.get_mut("metrics").and_then(Value::as_array_mut).into_iter().flatten() {
            if metric["type"] == "Resource" && metric["resource"].is_object() {
                metric["resource"]["container"] = container.clone();
                *metric = json!({"type": "ContainerResource", "containerResource": metric["resource"]});
            }
        }
        for trigger in spec.get_mut("triggers").and_then(Value::as_array_mut).into_iter().flatten() {
            if resource_metric(trigger).is_some_and(|metric| metric["type"] == "Resource") {
                trigger["metadata"]["containerName"] = container.clone();
            }
        }
    }
}

fn resource_metric(trigger: &Value) -> Option<Value> {
    let name =
        text(&trigger["type"]).map(|kind| kind.to_lowercase()).filter(|kind| kind == "cpu" || kind == "memory")?;
    let (kind, value) =
        (text(&trigger["metricType"]).or(text(&trigger["metadata"]["type"])), text(&trigger["metadata"]["value"])?);
    let target = match kind {
        Some(kind) if kind.eq_ignore_ascii_case("AverageValue") => {
            json!({"type": "AverageValue", "averageValue": value})
        }
        _ => json!({"type": "Utilization", "averageUtilization": value.parse::<u32>().ok()?}),
    };
    Some(match text(&trigger["metadata"]["containerName"]) {
        Some(container) => {
            json!({"type": "ContainerResource", "containerResource": {"name": name, "container": container, "target": target}})
        }
        None => json!({"type": "Resource", "resource": {"name": name, "target": target}}),
    })
}

fn hpa(name: &Value, metrics: Vec<Value>, source: &Value, draft: &mut Draft) {
    if draft.get("scaling.minReplicas") == 0 {
        draft
            .note("the group no longer sleeps, as an HPA keeps one pod. To sleep, do without the HPA and scaling.mode");
        draft.set("scaling.minReplicas", Some(1));
        draft.spec["scaling"].as_object_mut().map(|scaling| scaling.remove("sleep"));
    }
    let least = draft.get("scaling.minReplicas").as_u64().unwrap_or(1);
    let spec = json!({"minReplicas": least, "maxReplicas": draft.get("scaling.maxReplicas"), "metrics": metrics});
    add("autoscaling/v2", "HorizontalPodAutoscaler", name, spec, source, draft);
}

fn add(version: &str, kind: &str, name: &Value, mut spec: Value, source: &Value, draft: &mut Draft) {
    let target = &source["spec"]["scaleTargetRef"]["name"];
    spec["scaleTargetRef"] =
        json!({"apiVersion": "kafka.evenkeel.dev/v1alpha1", "kind": "ConsumerGroup", "name": target});
    draft.set("scaling.mode", Some("Floor"));
    draft.step(format!("The {kind} below keeps the signals other than lag, as a floor."));
    draft.autoscalers.push(json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}));
}
