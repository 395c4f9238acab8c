//! Converts what a StatefulSet's pod keeps across restarts: its claims, its name and its index.

use serde_json::{Value, json};

use super::{
    draft::Draft,
    environment::Environment,
    fields::{Fields, items, label, text},
};

pub fn carry_claims(fields: &mut Fields, draft: &mut Draft) {
    let policy = fields.take("spec.persistentVolumeClaimRetentionPolicy");
    let template = |claim: &Value| {
        let metadata = ["name", "labels", "annotations"].into_iter().map(|key| (key, claim["metadata"][key].clone()));
        json!({"metadata": metadata.collect::<Value>(), "spec": claim["spec"]})
    };
    let templates: Vec<_> =
        items(&fields.take("spec.volumeClaimTemplates").unwrap_or_default()).map(template).collect();
    if !templates.is_empty() {
        draft.set("volumeClaimTemplates", Some(templates));
        draft.set(
            "persistentVolumeClaimRetentionPolicy",
            policy.filter(|policy| policy.to_string().contains("Delete\"")),
        );
    }
}

pub fn hand_claims_over(workload: &Value, draft: &mut Draft) {
    let name = label(workload);
    if let Some(start) = workload["spec"]["ordinals"]["start"].as_u64().filter(|start| *start > 0) {
        draft.note(format!(
            "the claims of {name} are numbered from {start}, and the new pods' from 0, so {start} of them start empty and as many claims stay unused"
        ));
    }
    let policy = &workload["spec"]["persistentVolumeClaimRetentionPolicy"];
    let deletes = |when: &&str| text(&policy[*when]).is_some_and(|it| it.eq_ignore_ascii_case("Delete"));
    let deleting: Vec<_> = ["whenScaled", "whenDeleted"].into_iter().filter(deletes).collect();
    let what_to_do = if deleting.is_empty() {
        "Scale that to zero".to_owned()
    } else {
        format!(
            "It would delete them: first set {} in its persistentVolumeClaimRetentionPolicy to Retain, and only then scale it to zero",
            deleting.join(" and ")
        )
    };
    draft.note(format!(
        "the new pods take over the claims of {name}, so each starts only once its old pod has gone. {what_to_do}"
    ));
}

/// Evenkeel never reuses a pod's name, and only a pod with claims has an index.
pub fn carry_identity(workload: &Value, environment: &Environment, draft: &mut Draft) {
    let is_stateful = workload["kind"] == "StatefulSet";
    let (has_claims, has_relay) = (!draft.get("volumeClaimTemplates").is_null(), draft.args.relay);
    let (mut notes, mut has_id) = (Vec::new(), false);
    for variable in
        environment.container_in(&mut draft.spec).get_mut("env").and_then(Value::as_array_mut).into_iter().flatten()
    {
        let name = text(&variable["name"]).unwrap_or_default();
        let path = text(&variable["valueFrom"]["fieldRef"]["fieldPath"]).unwrap_or_default();
        let is_pods_name = path == "metadata.name" || path.contains("statefulset.kubernetes.io/pod-name");
        let is_id = name.to_uppercase().replace(['.', '-'], "_").ends_with("GROUP_INSTANCE_ID");
        if is_id && is_stateful && !has_relay {
            (*variable, has_id) = (json!({"name": name, "value": "$(EVENKEEL_INSTANCE_ID)"}), true);
            notes.push(format!(
                "pod names do not repeat, so {name} is now the seat's instance id, which a Cold handover keeps"
            ));
        } else if name.to_uppercase().ends_with("INSTANCE_ID") && !has_relay {
            notes.push(format!(
                "if {name} is the group.instance.id, set it to $(EVENKEEL_INSTANCE_ID) and rollout.handover to Cold"
            ));
        } else if is_stateful && is_pods_name && !is_id {
            notes.push(format!("{name} holds the pod's name, which now differs for each pod and ends in no index"));
        } else if is_stateful && path.contains("apps.kubernetes.io/pod-index") {
            let now = if has_claims { "the number of the pod's claims, and these may have gaps" } else { "empty" };
            notes.push(format!("{name} holds the pod's index, which is now {now}"));
        }
    }
    if is_stateful && !has_id && !has_relay {
        notes.push("pod names do not repeat. If the app takes its group.instance.id from one, give it $(EVENKEEL_INSTANCE_ID) and set rollout.handover to Cold".into());
    }
    draft.set("rollout.handover", has_id.then_some("Cold"));
    notes.into_iter().for_each(|note| draft.note(note));
}
