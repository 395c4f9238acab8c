//! Converts a Deployment, a StatefulSet or an Argo Rollout.

use anyhow::bail;
use serde_json::{Value, json};

use super::{
    addresses::{self, Servers},
    args::Step,
    draft::Draft,
    environment::Environment,
    fields::{Fields, label, text, truth},
    floor, relay, stateful,
};

/// Tools set these on objects that they manage, and would take the new resource for one of theirs.
const TOOL_KEYS: [&str; 12] = [
    HELM_HOOK,
    "kubectl.kubernetes.io/",
    "deployment.kubernetes.io/",
    "meta.helm.sh/",
    "helm.sh/chart",
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/instance",
    "argocd.argoproj.io/instance",
    "argocd.argoproj.io/tracking-id",
    "kustomize.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/name",
    "scaledobject.keda.sh/name",
];
const HELM_HOOK: &str = "helm.sh/hook";
const RELOADER: &str = "reloader.stakater.com/";

const REASONS: [(&str, &str); 5] = [
    ("maxUnavailable", "Warm and Surge stop a pod only once the next is there; Cold needs no spare pod"),
    ("serviceName", "pods get new names, and no DNS record each"),
    ("partition", "pause the rollout instead"),
    ("ordinals", "pods get new names"),
    ("strategy", "one pod goes first, and is rolled back if it fails to read; then the rest go in batches"),
];

pub fn metadata(workload: &Value) -> Value {
    let mut metadata = json!({"name": text(&workload["metadata"]["name"])});
    for kind in ["labels", "annotations"] {
        for (key, value) in workload["metadata"][kind].as_object().into_iter().flatten() {
            if !TOOL_KEYS.iter().any(|prefix| key.starts_with(prefix)) && !key.contains(RELOADER) {
                metadata[kind][key] = value.as_str().map(Into::into).or(text(value)).unwrap_or_default().into();
            }
        }
    }
    metadata
}

/// For a workload with no ScaledObject.
pub fn keep_size(workload: &Value, draft: &mut Draft) -> anyhow::Result<()> {
    let replicas = Fields::of(workload).number("spec.replicas")?.unwrap_or(1);
    let target = draft.args.target_lag_seconds;
    if let Some(autoscaler) = draft.objects.autoscaler_of(workload, "HorizontalPodAutoscaler") {
        let mut fields = Fields::of(autoscaler);
        fields.take("spec.scaleTargetRef");
        draft.set("scaling.minReplicas", fields.number("spec.minReplicas")?);
        draft.set("scaling.maxReplicas", fields.number("spec.maxReplicas")?);
        super::scaled_object::carry_behavior(&mut fields, "spec.behavior", 1, draft)?;
        if floor::of_hpa(autoscaler, draft) {
            draft.lost(&fields, "spec.metrics", "the lag target takes the place of all but CPU and memory");
        }
        for path in ["spec.metrics", "spec.targetCPUUtilizationPercentage"] {
            fields.take(path);
        }
        draft.report_rest(&mut fields, "spec", &[]);
        super::scaled_object::set_target(autoscaler, draft);
    } else if target.is_some() {
        draft.set("scaling.targetLagSeconds", target);
    } else if draft.args.to.runs_pods() {
        draft.set("scaling.mode", Some("Manual"));
        draft.set("replicas", Some(replicas));
        draft.note(format!(
            "it has no autoscaler, so it keeps {replicas} replicas. To have it sized, pass --target-lag-seconds"
        ));
    }
    Ok(())
}

pub fn carry(workload: &Value, environment: &Environment, draft: &mut Draft) -> anyhow::Result<()> {
    if workload["metadata"]["annotations"].get(HELM_HOOK).is_some() {
        let why = "Helm deletes a hook's object before each upgrade, and all pods would stop";
        draft.notes.push(format!("not carried over: {}: the annotation {HELM_HOOK}: {why}", label(workload)));
    }
    match draft.args.to {
        Step::Observe => {
            let selectors =
                [&workload["spec"]["selector"]["matchLabels"], &workload["spec"]["template"]["metadata"]["labels"]];
            draft.set("podSelector", selectors.into_iter().find(|labels| labels.is_object()).cloned());
            draft.step(
                "Once this is applied, evenkeel doctor says which groups the pods are in, and what will work for them.",
            );
            Ok(())
        }
        Step::WorkloadRef => {
            let version = if workload["kind"] == "Rollout" { "argoproj.io/v1alpha1" } else { "apps/v1" };
            let reference =
                json!({"apiVersion": version, "kind": workload["kind"], "name": workload["metadata"]["name"]});
            if workload["kind"] == "Rollout" {
                draft.note("an admin must have argoproj.io in the chart's scalableApiGroups");
            }
            draft.set("workloadRef", Some(reference));
            draft.step(format!("Take replicas out of the manifest of {}.", label(workload)));
            Ok(())
        }
        Step::TemplateRef if workload["kind"] != "Deployment" => {
            bail!("templateRef takes only a Deployment; use --to template")
        }
        Step::Template | Step::TemplateRef => {
            carry_pods(Fields::of(workload), draft)?;
            if let Some(name) = &environment.container {
                draft.note(format!(
                    "the container {name} is taken for the consumer. If it is not, change consumer.container"
                ));
            }
            draft.set("consumer.container", environment.container.clone());
            draft.set("scaling.takeOver", (draft.get("scaling.mode") != "Manual").then_some(true));
            stateful::carry_identity(workload, environment, draft);
            if draft.args.relay {
                relay::add(environment, draft);
                floor::measure_only(&environment.container_in(&mut draft.spec)["name"], &mut draft.autoscalers);
            } else {
                advise_on_ids(environment, draft);
            }
            match draft.args.to {
                Step::TemplateRef => refer_to(workload, draft),
                _ if !draft.get("volumeClaimTemplates").is_null() => stateful::hand_claims_over(workload, draft),
                _ => draft.step(format!("Once the new pods are Ready, delete {}.", label(workload))),
            }
            if draft.args.to == Step::Template {
                replace_reloader(workload, draft);
            }
            Ok(())
        }
    }
}

fn refer_to(workload: &Value, draft: &mut Draft) {
    draft.spec.as_object_mut().map(|spec| spec.remove("template"));
    // With templateRef, the operator follows the Deployment's own pause.
    draft.spec.get_mut("rollout").and_then(Value::as_object_mut).map(|rollout| rollout.remove("paused"));
    draft.set(
        "templateRef",
        Some(json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": workload["metadata"]["name"]})),
    );
    draft.set("scaling.takeOver", Some(true));
    draft.step(format!(
        "Once the new pods are Ready, {} is scaled to zero. Then set replicas to 0 in its manifest.",
        label(workload)
    ));
}

fn carry_pods(mut fields: Fields, draft: &mut Draft) -> anyhow::Result<()> {
    let mut template = fields.take("spec.template").unwrap_or_default();
    if let Some(Value::Object(metadata)) = template.get_mut("metadata") {
        metadata.retain(|key, _| key == "labels" || key == "annotations");
    }
    stateful::carry_claims(&mut fields, draft);
    draft.set("template", Some(template));
    for (field, usual) in [("minReadySeconds", 0), ("progressDeadlineSeconds", 600), ("revisionHistoryLimit", 10)] {
        draft
            .set(&format!("rollout.{field}"), fields.number(&format!("spec.{field}"))?.filter(|given| *given != usual));
    }
    let is_on_delete =
        fields.text("spec.updateStrategy.type").is_some_and(|kind| kind.eq_ignore_ascii_case("OnDelete"));
    if is_on_delete {
        draft.lost(&fields, "spec.updateStrategy.type", "rollouts are paused instead");
    }
    draft.set("rollout.paused", (fields.is_on("spec.paused")? || is_on_delete).then_some(true));
    let recreates = fields.text("spec.strategy.type").is_some_and(|kind| kind.eq_ignore_ascii_case("Recreate"));
    draft.set("rollout.strategy", recreates.then_some("Recreate"));
    let [surge, unavailable] = ["maxSurge", "maxUnavailable"].map(|it| format!("spec.strategy.rollingUpdate.{it}"));
    match fields.text(&surge).as_deref() {
        None | Some("25%") => {}
        Some("0" | "0%") => draft.lost(&fields, &surge, "a rollout takes spare pods, unless rollout.handover is Cold"),
        Some(size) => draft.set("rollout.batchSize", Some(size.parse::<u32>().map_or(json!(size), Into::into))),
    }
    // The API server's defaults are not the user's choice.
    for (path, usual) in
        [(&*unavailable, &["25%", "0", "0%"][..]), ("spec.updateStrategy.rollingUpdate.partition", &["0"])]
    {
        if fields.text(path).is_some_and(|given| !usual.contains(&&*given)) {
            draft.lost(&fields, path, REASONS.iter().find(|(key, _)| path.ends_with(key)).map_or("", |(_, why)| why));
        }
    }
    if let Some(deployment) = fields.take("spec.workloadRef") {
        let name = text(&deployment["name"]).unwrap_or_default();
        draft.note(format!("the template comes from Deployment {name}, and later changes to that are not followed"));
    }
    for path in ["spec.selector", "spec.replicas", "spec.podManagementPolicy"] {
        fields.take(path);
    }
    draft.report_rest(&mut fields, "spec", &REASONS);
    Ok(())
}

/// Reloader does not know ConsumerGroups, so its annotations become rollout.restartOnConfigChange.
fn replace_reloader(workload: &Value, draft: &mut Draft) {
    let annotations = [workload, &workload["spec"]["template"]].map(|it| it["metadata"]["annotations"].as_object());
    let is_on = |value: &Value| text(value).is_some_and(|value| truth(&value) != Some(false));
    for (key, _) in
        annotations.into_iter().flatten().flatten().filter(|(key, value)| key.contains(RELOADER) && is_on(value))
    {
        let asks = ["/auto", "/reload", "/search"].iter().any(|ending| key.ends_with(ending));
        draft.set("rollout.restartOnConfigChange", asks.then_some(true));
        if key.strip_prefix(RELOADER) != Some("auto") {
            let why = "rollout.restartOnConfigChange rolls for any ConfigMap or Secret that the template uses, and for no other";
            draft.notes.push(format!("not carried over: {}: the annotation {key}: {why}", label(workload)));
        }
    }
}

/// A wrong guess of the framework would stall the first pod, so it is only suggested.
fn advise_on_ids(environment: &Environment, draft: &mut Draft) {
    let protocol = text(draft.get("consumer.protocol")).unwrap_or_default();
    if draft.get("rollout.handover") == "Cold" || protocol == "Share" || protocol == "Streams" {
        return;
    }
    // A framework would also give the app the operator's brokers.
    let operators = Servers::of(draft);
    let own = addresses::own(environment, &operators, draft.namespace);
    let shares_brokers = own.is_none_or(|own| own.overlap(&operators, draft.namespace));
    let framework = if shares_brokers { environment.framework() } else { None };
    let mut or = framework.map(|framework| format!("; or set consumer.framework to {framework:?}")).unwrap_or_default();
    if !or.is_empty() && !draft.autoscalers.is_empty() {
        or += ", and have the floor measure CPU and memory of the consumer's container alone";
    }
    draft.note(format!(
        "each new pod rebalances the group, as it did before. For rolls with no rebalance, pass --relay{or}"
    ));
}
