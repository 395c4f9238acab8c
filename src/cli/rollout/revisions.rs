//! `evenkeel rollout history` and `evenkeel rollout undo`.

use anyhow::{Context, bail};
use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::{
    Api, ResourceExt,
    api::{Patch, PatchParams},
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    api::{self, ConsumerGroup, Status},
    cli::{cluster::reworded, output},
    controller::history,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    revision: i64,
    name: Option<&'a str>,
    present: bool,
    good: bool,
    failed: bool,
    images: Vec<&'a str>,
    change_cause: Option<&'a str>,
}

fn good_revision(group: &ConsumerGroup) -> Option<&str> {
    group.status.as_ref()?.good_revision.as_deref()
}

pub fn rows<'a>(group: &ConsumerGroup, stored: &'a [ControllerRevision]) -> Vec<Row<'a>> {
    let present = group.revision();
    let row = |one: &'a ControllerRevision| {
        let containers = one.data.0["template"]["spec"]["containers"].as_array().into_iter().flatten();
        let name = history::name_of(one);
        Row {
            revision: one.revision.unwrap_or(0),
            name,
            present: name == present.as_deref(),
            good: name == good_revision(group),
            failed: group.status.as_ref().and_then(Status::abort).is_some_and(|abort| name == Some(&abort.revision)),
            images: containers.filter_map(|container| container["image"].as_str()).collect(),
            change_cause: one.annotations().get(api::CHANGE_CAUSE_ANNOTATION).map(String::as_str),
        }
    };
    stored.iter().map(row).collect()
}

pub fn table(rows: &[Row]) -> String {
    let cells = |row: &Row| {
        let states = [(row.present, "present"), (row.good, "good"), (row.failed, "failed")];
        let states: Vec<_> = states.into_iter().filter_map(|(holds, state)| holds.then_some(state)).collect();
        let (name, cause) = (row.name.unwrap_or(""), row.change_cause.unwrap_or(""));
        [row.revision.to_string(), name.into(), states.join(","), row.images.join(","), cause.into()]
    };
    output::table(["REVISION", "NAME", "STATE", "IMAGES", "CHANGE-CAUSE"], rows.iter().map(cells))
}

pub async fn undo(
    groups: &Api<ConsumerGroup>,
    manager: &str,
    mut group: ConsumerGroup,
    stored: &[ControllerRevision],
    number: Option<i64>,
) -> anyhow::Result<String> {
    let (name, present) = (group.name_any(), group.revision());
    let earlier = || stored.iter().rev().filter(|one| history::name_of(one) != present.as_deref());
    let chosen = match number {
        Some(_) => stored.iter().find(|one| one.revision == number),
        None => earlier().find(|one| history::name_of(one) == good_revision(&group)).or(earlier().next()),
    };
    let chosen =
        chosen.with_context(|| format!("{name} has no such revision; see: evenkeel rollout history {name}"))?;
    // If the revision has a field that this build does not know, applying it would produce a different revision.
    let content = history::content(chosen)
        .filter(|content| {
            content.clone().applied_to(group.spec.clone()).revision().as_deref() == history::name_of(chosen)
        })
        .context("that revision was stored by a newer release; use that release's evenkeel")?;
    let params = PatchParams { field_manager: Some(manager.into()), ..PatchParams::default() };
    // The operator's status writes also cause conflicts, so retry unless someone has changed the revision.
    loop {
        let spec = merge_patch(&json!(group.spec), json!(content.clone().applied_to(group.spec.clone())));
        if spec == json!({}) && history::name_of(chosen) != present.as_deref() {
            bail!("that revision differs only in the content of a ConfigMap or Secret; put that back instead");
        }
        if group.spec.kafka_ref.is_some() && spec.get("kafka").is_some() {
            bail!("that revision had other brokers; change the KafkaConnection first");
        }
        let patch = json!({"metadata": {"resourceVersion": group.resource_version()}, "spec": spec});
        match groups.patch(&name, &params, &Patch::Merge(patch)).await {
            Err(kube::Error::Api(status)) if status.code == 409 => {
                let shared = std::mem::replace(&mut group, groups.get(&name).await?).spec.kafka;
                if group.spec.kafka_ref.is_some() {
                    group.spec.kafka = shared;
                }
            }
            outcome => break outcome.map(drop).map_err(reworded)?,
        }
        if group.revision() != present {
            bail!("{name} was changed meanwhile; look at it and try again");
        }
    }
    Ok(format!("{name} rolled back to revision {}", history::name_of(chosen).unwrap_or_default()))
}

/// Builds a JSON merge patch with only the fields that differ, so the fields that this build does not know stay as they are.
fn merge_patch(from: &Value, to: Value) -> Value {
    match (from.as_object(), to) {
        (Some(old), Value::Object(new)) => {
            let removed: Vec<_> = old.keys().filter(|key| !new.contains_key(*key)).cloned().collect();
            let changed = new.into_iter().filter(|(key, value)| old.get(key) != Some(value));
            let changed = changed.map(|(key, value)| (key.clone(), merge_patch(&from[key], value)));
            changed.chain(removed.into_iter().map(|key| (key, Value::Null))).collect()
        }
        (_, to) => to,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_names_only_what_differs() {
        let from = json!({"same": {"a": 1}, "gone": 1, "deep": {"same": 1, "gone": {"a": 1}, "list": [1, 2]}});
        let to = json!({"same": {"a": 1}, "new": {"a": 1}, "deep": {"same": 1, "list": [1]}});
        assert_eq!(merge_patch(&from, to), json!({"gone": null, "new": {"a": 1}, "deep": {"gone": null, "list": [1]}}));
    }
}
