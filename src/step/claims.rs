//! The claims of `volumeClaimTemplates`: who owns them, when a pod may have them, and when they may be deleted.
//!
//! The planner decides which number each pod gets. These functions decide about the objects. Those that guard a pod's
//! creation or a claim's deletion are called as that action is carried out, on objects that were read just before.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::{
        apps::v1::StatefulSetSpec,
        core::v1::{PersistentVolumeClaim as Claim, Pod},
    },
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference},
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    api::{self, ConsumerGroup, Retention, Status},
    render,
};

const ARGO_CD_OPTIONS: &str = "argocd.argoproj.io/sync-options";

#[derive(Clone, Debug, PartialEq)]
pub enum ClaimWrite {
    Create(Claim),
    Adopt(Claim),
}

/// The claims that do not follow `whenDeleted`, changed so that they do.
pub(super) fn retention_updates(group: &ConsumerGroup, claims: &[Claim]) -> Vec<Claim> {
    let update = |found: &Claim| {
        let changed = with_retention(found.clone(), group, is_of_a_template(found, group, number(found)?));
        (changed != *found).then_some(changed)
    };
    claims.iter().filter_map(update).collect()
}

/// The write that a pod needs before it can mount the claim `wanted`, or why the pod cannot be made yet.
pub fn prepare(group: &ConsumerGroup, wanted: &Value, found: Option<&Claim>) -> Result<Option<ClaimWrite>, String> {
    let invalid = |error: serde_json::Error| format!("spec.volumeClaimTemplates: {error}");
    // The template is parsed only for a new claim, so that a mistake in it keeps no pod from the claim that it has.
    let Some(found) = found else {
        return Ok(Some(ClaimWrite::Create(with_retention(Claim::deserialize(wanted).map_err(invalid)?, group, true))));
    };
    let (name, key) = (name_of(wanted), api::GROUP_LABEL);
    if found.metadata.deletion_timestamp.is_some() {
        return Err(format!("claim {name} is being deleted"));
    }
    if let Some(other) = label(&found.metadata, key)
        && Some(other) != group.metadata.name.as_deref()
    {
        return Err(format!("claim {name} is that of ConsumerGroup {other}; to take it, remove its label {key}"));
    }
    let mut adopted = found.clone();
    let labels = BTreeMap::<String, String>::deserialize(&wanted["metadata"]["labels"]).map_err(invalid)?;
    adopted.metadata.labels.get_or_insert_default().extend(labels);
    // Deleting the StatefulSet that the claim came from must not delete the data.
    adopted.metadata.owner_references.iter_mut().for_each(|owners| owners.retain(|it| it.kind != "StatefulSet"));
    let adopted = with_retention(adopted, group, true);
    Ok((adopted != *found).then_some(ClaimWrite::Adopt(adopted)))
}

/// Fails while the StatefulSet that the claims are named after has their pod, or would make it again.
pub fn check_stateful_set(
    (name, set): (&str, Option<&StatefulSetSpec>),
    (pod, pod_exists): (&str, bool),
    volume: u32,
) -> Result<(), String> {
    let wants_pod = set.is_some_and(|set| {
        let first = set.ordinals.as_ref().and_then(|it| it.start).unwrap_or(0);
        set.volume_claim_templates.is_some()
            && (0..set.replicas.unwrap_or(1).into()).contains(&(i64::from(volume) - i64::from(first)))
    });
    if !wants_pod && !pod_exists {
        return Ok(());
    }
    let when_scaled = set.and_then(|set| set.persistent_volume_claim_retention_policy.as_ref()?.when_scaled.as_deref());
    if when_scaled == Some("Delete") {
        return Err(format!(
            "pod {pod} still has its claims, and StatefulSet {name} deletes them when it is scaled down; \
             first set its persistentVolumeClaimRetentionPolicy.whenScaled to Retain"
        ));
    }
    Err(format!("pod {pod} still has its claims; scale that StatefulSet to zero"))
}

/// Fails if a pod that the planner does not know, such as one that an earlier resource left, uses one of the claims.
pub fn check_other_pods(group: &ConsumerGroup, wanted: &[Value], pods: &[Pod]) -> Result<(), String> {
    for pod in pods {
        let is_controller =
            |owner: &OwnerReference| owner.controller == Some(true) && Some(&owner.uid) == group.metadata.uid.as_ref();
        let is_own = pod.metadata.owner_references.iter().flatten().any(is_controller)
            && label(&pod.metadata, api::GROUP_LABEL).is_some();
        let has_ended = matches!(pod.status.as_ref().and_then(|it| it.phase.as_deref()), Some("Succeeded" | "Failed"));
        if is_own || has_ended {
            continue;
        }
        let volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
        let mut mounted = volumes.filter_map(|it| Some(&it.persistent_volume_claim.as_ref()?.claim_name));
        if let Some(claim) = mounted.find(|name| wanted.iter().any(|claim| name_of(claim) == *name)) {
            return Err(format!("pod {} still has the claim {claim}", pod.metadata.name.as_deref().unwrap_or("")));
        }
    }
    Ok(())
}

/// Whether `Action::DeleteClaims` of these numbers covers the claim. `status` must have been read after the claim.
///
/// No pod gets a claim while status says that it is being deleted. So a former leader, however late, never deletes a
/// claim that a pod has since been given.
pub fn may_delete(claim: &Claim, group: &ConsumerGroup, status: &Status, volumes: &[u32]) -> bool {
    number(claim).is_some_and(|volume| {
        volumes.contains(&volume) && status.is_deleting_volume(volume) && is_of_a_template(claim, group, volume)
    })
}

pub fn name_of(wanted: &Value) -> &str {
    wanted["metadata"]["name"].as_str().unwrap_or_default()
}

/// Makes sure that only the retention policy deletes the claim. The resource owns it if the garbage collector is to
/// delete it with the resource, which is never the case once its template has been removed from the spec.
fn with_retention(mut claim: Claim, group: &ConsumerGroup, is_of_a_template: bool) -> Claim {
    // Argo CD prunes a claim that has its tracking label and no owner, as if it had been removed from Git.
    let options = claim.metadata.annotations.get_or_insert_default().entry(ARGO_CD_OPTIONS.into()).or_default();
    let is_kept = |option: &&str| !option.is_empty() && !option.starts_with("Prune=") && !option.starts_with("Delete=");
    let kept = options.split(',').map(str::trim).filter(is_kept);
    *options = kept.chain(["Prune=false", "Delete=false"]).collect::<Vec<_>>().join(",");

    let policy = group.spec.persistent_volume_claim_retention_policy.unwrap_or_default();
    let mut owners = claim.metadata.owner_references.take().unwrap_or_default();
    owners.retain(|owner| owner.kind != "ConsumerGroup");
    if is_of_a_template && policy.when_deleted == Retention::Delete {
        owners.extend(render::owner(group).map(|owner| OwnerReference { controller: None, ..owner }));
    }
    claim.metadata.owner_references = (!owners.is_empty()).then_some(owners);
    claim
}

fn is_of_a_template(claim: &Claim, group: &ConsumerGroup, volume: u32) -> bool {
    let suffix = group.spec.claims_suffix(group.metadata.name.as_deref().unwrap_or_default(), volume);
    let mut names = group.spec.claim_templates().iter().map(|template| format!("{}-{suffix}", template.name()));
    names.any(|name| Some(name) == claim.metadata.name)
}

fn number(claim: &Claim) -> Option<u32> {
    label(&claim.metadata, api::VOLUME_LABEL)?.parse().ok()
}

fn label<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    metadata.labels.as_ref()?.get(key).map(String::as_str)
}
