//! Converts a KEDA ScaledObject.

use serde_json::{Value, json};

use super::{
    args::Step,
    draft::Draft,
    environment::Environment,
    fields::{Fields, label, text},
    floor, trigger,
};

const DEFAULT_TARGET: u32 = 30;
/// KEDA's defaults.
const LEAST_REPLICAS: u32 = 0;
const MOST_REPLICAS: u32 = 100;
const REASONS: [(&str, &str); 6] = [
    ("pollingInterval", "the group is read every 5 s"),
    ("idleReplicaCount", "only 0 has an equal"),
    ("initialCooldownPeriod", "a new group sleeps after scaling.sleep.afterSeconds, as any other"),
    ("cooldownPeriod", "it has no effect unless the least number of replicas is 0"),
    ("scalingModifiers", "the size follows the lag target alone"),
    ("restoreToOriginalReplicaCount", "unset it before you delete the ScaledObject, or KEDA resizes the workload"),
];

pub fn carry(scaled_object: &Value, environment: &Environment, draft: &mut Draft) -> anyhow::Result<()> {
    let mut fields = Fields::of(scaled_object);
    fields.pass_over("spec.scaleTargetRef", &["apiVersion", "kind", "name", "envSourceContainerName"]);
    let least = fields.number("spec.minReplicaCount")?.unwrap_or(LEAST_REPLICAS);
    let most = fields.number("spec.maxReplicaCount")?.unwrap_or(MOST_REPLICAS);
    anyhow::ensure!(least <= most, "{} is above maxReplicaCount; lower it", fields.name("spec.minReplicaCount"));
    let idles_at_zero = text(&scaled_object["spec"]["idleReplicaCount"]).is_some_and(|count| count == "0");
    if idles_at_zero && fields.take("spec.idleReplicaCount").is_some() && least > 1 {
        draft.lost(&fields, "spec.minReplicaCount", "the group sleeps, and once awake it may run as few as one pod");
    }
    draft.set("scaling.minReplicas", Some(if idles_at_zero { 0 } else { least }));
    draft.set("scaling.maxReplicas", Some(most));
    if least == 0 || idles_at_zero {
        draft.set("scaling.sleep.afterSeconds", fields.number("spec.cooldownPeriod")?.map(|seconds| seconds.max(1)));
    }
    carry_pauses(&mut fields, draft)?;
    carry_behavior(&mut fields, "spec.advanced.horizontalPodAutoscalerConfig.behavior", least.max(1), draft)?;
    let most = draft.get("scaling.maxReplicas").as_u64().map_or(most, |most| most as u32);
    carry_fallback(&mut fields, most, draft)?;
    fields.take("spec.advanced.horizontalPodAutoscalerConfig.name");
    let (mut schedules, mut others) = (Vec::new(), Vec::new());
    for mut trigger in fields.list("spec.triggers") {
        let whole = trigger.peek().clone();
        trigger.take("name");
        match trigger.text("type").unwrap_or_default().to_lowercase().as_str() {
            "kafka" | "apache-kafka" => trigger::carry(trigger, environment, draft)?,
            "cron" => schedules.extend(schedule(trigger, most, draft)?),
            "cpu" | "memory" => {
                trigger.pass_over("", &["metricType", "metadata.type", "metadata.value", "metadata.containerName"]);
                draft.report_rest(&mut trigger, "", &[]);
                others.push(whole);
            }
            // KEDA goes on reading it as it is.
            _ => others.push(whole),
        }
    }
    draft.set("scaling.schedules", Some(schedules).filter(|schedules| !schedules.is_empty()));
    draft.report_rest(&mut fields, "spec", &REASONS);
    floor::of_triggers(scaled_object, others, draft);
    set_target(scaled_object, draft);
    Ok(())
}

pub fn set_target(autoscaler: &Value, draft: &mut Draft) {
    let given = draft.args.target_lag_seconds;
    draft.set("scaling.targetLagSeconds", given);
    // A target that nobody chose must not raise an alert on a group that is only watched.
    if draft.args.to == Step::Observe {
        return;
    }
    if given.is_none() {
        draft.set("scaling.targetLagSeconds", Some(DEFAULT_TARGET));
        draft.step(format!("scaling.targetLagSeconds is {DEFAULT_TARGET}. Set it to how long a record may wait."));
    }
    if !draft.autoscalers.iter().any(|kept| label(kept) == label(autoscaler)) {
        draft.step(format!("Delete {} when you apply this.", label(autoscaler)));
    }
}

fn carry_pauses(fields: &mut Fields, draft: &mut Draft) -> anyhow::Result<()> {
    let path = |name: &str| format!("metadata.annotations.autoscaling.keda.sh/{name}");
    draft.set("scaling.pausedReplicas", fields.number(&path("paused-replicas"))?);
    for (name, field) in
        [("paused", "paused"), ("paused-scale-in", "scaleDown.paused"), ("paused-scale-out", "scaleUp.paused")]
    {
        draft.set(&format!("scaling.{field}"), fields.is_on(&path(name))?.then_some(true));
    }
    if fields.is_on(&path("force-activation"))? {
        draft.lost(fields, &path("force-activation"), "set scaling.minReplicas to 1");
    }
    for path in fields.take_rest("metadata.annotations").into_iter().filter(|path| path.contains("keda.sh/")) {
        draft.lost(fields, &path, "Evenkeel has no such setting");
    }
    Ok(())
}

fn carry_fallback(fields: &mut Fields, most: u32, draft: &mut Draft) -> anyhow::Result<()> {
    let (replicas, failures) =
        (fields.number("spec.fallback.replicas")?, fields.number("spec.fallback.failureThreshold")?);
    let behavior = fields.text("spec.fallback.behavior").map(|behavior| behavior.to_lowercase());
    match (replicas, behavior.as_deref()) {
        // The operator keeps the replica count even with no fallback.
        (None, _) | (_, Some("currentreplicas")) => {}
        (Some(replicas @ 1..), None | Some("static" | "currentreplicasifhigher")) => {
            // KEDA asks every 15 s while there are pods.
            let after = failures.map(|failures| failures.saturating_mul(15));
            draft.set("scaling.fallback", Some(json!({"replicas": replicas.min(most), "afterSeconds": after})));
        }
        _ => draft.lost(fields, "spec.fallback", "a group that cannot be read is never made smaller"),
    }
    Ok(())
}

/// Converts an HPA's `behavior`. `awake` is the replica count with which a sleeping workload wakes.
pub fn carry_behavior(fields: &mut Fields, path: &str, awake: u32, draft: &mut Draft) -> anyhow::Result<()> {
    draft
        .set("scaling.scaleDown.delaySeconds", fields.number(&format!("{path}.scaleDown.stabilizationWindowSeconds"))?);
    let window = format!("{path}.scaleUp.stabilizationWindowSeconds");
    if fields.number(&window)?.is_some_and(|seconds| seconds > 0) {
        draft.lost(fields, &window, "the group grows when the lag target calls for it");
    }
    for direction in ["scaleUp", "scaleDown"] {
        let selection = fields.text(&format!("{path}.{direction}.selectPolicy"));
        let is_off = selection.is_some_and(|selection| selection.eq_ignore_ascii_case("Disabled"));
        // KEDA itself wakes the workload, whatever its HPA may do.
        if is_off && direction == "scaleUp" && draft.get("scaling.minReplicas") == 0 {
            draft.set("scaling.maxReplicas", Some(awake));
            draft.note(format!(
                "scaling.maxReplicas is {awake}: with scaleUp disabled, KEDA woke the group and never grew it"
            ));
        } else if is_off && draft.get("scaling.minReplicas") == 0 {
            let why = "KEDA still went to zero, which scaling.scaleDown.paused would prevent. The group sleeps, and also shrinks";
            draft.lost(fields, &format!("{path}.{direction}.selectPolicy"), why);
        } else {
            draft.set(&format!("scaling.{direction}.paused"), is_off.then_some(true));
        }
        let policies = fields.list(&format!("{path}.{direction}.policies"));
        let is_alone = policies.len() == 1;
        for mut policy in policies {
            if policy.text("type").is_some_and(|kind| kind.eq_ignore_ascii_case("Pods")) && is_alone {
                draft.set(&format!("scaling.{direction}.maxStep"), policy.number("value")?);
                draft.set(&format!("scaling.{direction}.periodSeconds"), policy.number("periodSeconds")?);
                draft.report_rest(&mut policy, "", &[]);
            } else {
                draft.lost(&policy, "", &format!("scaling.{direction}.maxStep takes one limit, in pods"));
            }
        }
    }
    Ok(())
}

fn schedule(mut trigger: Fields, most: u32, draft: &mut Draft) -> anyhow::Result<Option<Value>> {
    let [start, end, zone] = ["start", "end", "timezone"].map(|key| trigger.text(&format!("metadata.{key}")));
    let replicas = trigger.number("metadata.desiredReplicas")?.filter(|replicas| *replicas > 0);
    let has_five_fields =
        |cron: &Option<String>| cron.as_ref().is_some_and(|cron| cron.split_whitespace().count() == 5);
    let (Some(replicas), Some(zone), true) = (replicas, zone, has_five_fields(&start) && has_five_fields(&end)) else {
        draft.lost(
            &trigger,
            "",
            "a schedule takes a timezone, desiredReplicas from 1, and start and end in cron's five fields",
        );
        return Ok(None);
    };
    draft.report_rest(&mut trigger, "", &[]);
    Ok(Some(json!({"start": start, "end": end, "timeZone": zone, "minReplicas": replicas.min(most)})))
}
