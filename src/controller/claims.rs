//! The claims of `volumeClaimTemplates`: made or taken over before their pod, and deleted only by the user's policy.

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::{
    api::{
        apps::v1::StatefulSet,
        core::v1::{self as core, PersistentVolumeClaim as Claim},
    },
    apimachinery::pkg::apis::meta::v1::OwnerReference,
};
use kube::{
    ResourceExt,
    api::{DeleteParams, ListParams, Preconditions},
};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use super::{
    kubernetes::{Error, Namespace, call, write_params},
    pod_view,
};
use crate::{
    api::{self, ConsumerGroup, Retention, Status},
    render::{self, Mould},
};

const RETRY_AFTER: Duration = Duration::from_secs(10);
const ARGO_CD_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// The error says why the pod cannot be made yet.
pub async fn prepare(namespace: &Namespace, mould: Mould<'_>, volume: u32) -> anyhow::Result<()> {
    let (api, group, wanted) = (namespace.api::<Claim>(), mould.group, render::claims::claims(mould, volume));
    if !wanted.is_empty() {
        require_free(namespace, mould, volume, &wanted).await?;
    }
    for claim in &wanted {
        let name = name_of(claim);
        // A mistake in the template must not keep a pod from the claim that it has.
        let Some(found) = call(api.get_opt(name)).await? else {
            let mut claim =
                Claim::deserialize(claim).map_err(|error| anyhow::anyhow!("spec.volumeClaimTemplates: {error}"))?;
            set_retention(&mut claim, group, true);
            call(api.create(&write_params(), &claim)).await?;
            continue;
        };
        anyhow::ensure!(found.metadata.deletion_timestamp.is_none(), "claim {name} is being deleted");
        if let Some(other) = found.labels().get(api::GROUP_LABEL).filter(|other| **other != group.name_any()) {
            anyhow::bail!(
                "claim {name} is that of ConsumerGroup {other}; to take it, remove its label {}",
                api::GROUP_LABEL
            );
        }
        let mut adopted = found.clone();
        adopted.labels_mut().extend(BTreeMap::<String, String>::deserialize(&claim["metadata"]["labels"])?);
        // The StatefulSet's own policy must not take the data along when that is deleted.
        adopted.metadata.owner_references.iter_mut().for_each(|all| all.retain(|it| it.kind != "StatefulSet"));
        set_retention(&mut adopted, group, true);
        if adopted != found {
            call(api.replace(name, &write_params(), &adopted)).await?;
        }
    }
    Ok(())
}

fn name_of(claim: &Value) -> &str {
    claim["metadata"]["name"].as_str().unwrap_or_default()
}

/// The planner knows the resource's own pods. Others may be a StatefulSet's, or were left by an earlier resource.
async fn require_free(namespace: &Namespace, mould: Mould<'_>, volume: u32, claims: &[Value]) -> anyhow::Result<()> {
    let predecessor = mould.spec.claims_suffix(&mould.group.name_any(), volume);
    let (name, _) = predecessor.rsplit_once('-').unwrap_or_default();
    let set = call(namespace.api::<StatefulSet>().get_opt(name)).await?.map(|set| set.spec);
    let is_wanted = set.as_ref().is_some_and(|set| {
        let first = set.ordinals.as_ref().and_then(|it| it.start).unwrap_or(0);
        set.volume_claim_templates.is_some()
            && (0..set.replicas.unwrap_or(1).into()).contains(&(i64::from(volume) - i64::from(first)))
    });
    if is_wanted || namespace.pod(&predecessor).await?.is_some() {
        let when_scaled = set.and_then(|set| set.persistent_volume_claim_retention_policy?.when_scaled);
        anyhow::ensure!(
            when_scaled.as_deref() != Some("Delete"),
            "pod {predecessor} still has its claims, and StatefulSet {name} deletes them when it is scaled down; \
             first set its persistentVolumeClaimRetentionPolicy.whenScaled to Retain"
        );
        anyhow::bail!("pod {predecessor} still has its claims; scale that StatefulSet to zero");
    }
    let numbered = ListParams::default().labels(&format!("{}={volume}", api::VOLUME_LABEL));
    for pod in call(namespace.api::<core::Pod>().list(&numbered)).await? {
        let is_own =
            pod_view::owner(&pod) == mould.group.metadata.uid.as_deref() && pod.labels().contains_key(api::GROUP_LABEL);
        let has_ended = matches!(pod.status.as_ref().and_then(|it| it.phase.as_deref()), Some("Succeeded" | "Failed"));
        let volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
        let mut mounted = volumes.filter_map(|it| Some(&it.persistent_volume_claim.as_ref()?.claim_name));
        if let Some(claim) = mounted.find(|name| claims.iter().any(|claim| name_of(claim) == *name)) {
            anyhow::ensure!(is_own || has_ended, "pod {} still has the claim {claim}", pod.name_any());
        }
    }
    Ok(())
}

/// Whether the API server would take the claims of a template that has none yet.
pub async fn dry_run(namespace: &Namespace, mould: Mould<'_>) -> Result<(), Error> {
    let api = namespace.api::<Claim>();
    for claim in render::claims::claims(mould, 0) {
        if call(api.get_opt(name_of(&claim))).await?.is_none() {
            namespace.create::<Claim>(&claim, true).await?;
        }
    }
    Ok(())
}

/// Leaves a claim's deletion to the resource's retention policy alone. The garbage collector deletes the claims that the
/// resource owns, and the resource lets go of those whose template was taken out.
fn set_retention(claim: &mut Claim, group: &ConsumerGroup, is_of_a_template: bool) {
    // Argo CD takes a claim that has its tracking label and no owner for one that was removed from Git.
    let options = claim.annotations_mut().entry(ARGO_CD_OPTIONS.into()).or_default();
    let is_kept = |option: &&str| !option.is_empty() && !option.starts_with("Prune=") && !option.starts_with("Delete=");
    let kept = options.split(',').map(str::trim).filter(is_kept);
    *options = kept.chain(["Prune=false", "Delete=false"]).collect::<Vec<_>>().join(",");

    let policy = group.spec.persistent_volume_claim_retention_policy.unwrap_or_default();
    let mut owners = claim.metadata.owner_references.take().unwrap_or_default();
    owners.retain(|owner| owner.kind != "ConsumerGroup");
    let owner = render::owner(group).filter(|_| is_of_a_template && policy.when_deleted == Retention::Delete);
    owners.extend(owner.map(|owner| OwnerReference { controller: None, ..owner }));
    claim.metadata.owner_references = Some(owners).filter(|owners| !owners.is_empty());
}

/// Brings the claims that exist in line with `whenDeleted`, once for each edit of the resource.
#[derive(Default)]
pub struct Retainer {
    applied: Option<i64>,
    failed: Option<Instant>,
}

impl Retainer {
    pub async fn refresh(
        &mut self,
        namespace: &Namespace,
        group: &ConsumerGroup,
        stored: &Status,
    ) -> Result<(), Error> {
        // An edit may have taken the templates out.
        let had_claims = self.applied.is_some() || stored.seats.iter().any(|seat| seat.volume.is_some());
        let is_due =
            self.applied != group.metadata.generation && self.failed.is_none_or(|at| at.elapsed() >= RETRY_AFTER);
        if !(is_due && (had_claims || !group.spec.claim_templates().is_empty())) {
            return Ok(());
        }
        let outcome = Box::pin(protect_all(namespace, group)).await;
        self.failed = outcome.is_err().then(Instant::now);
        outcome.map(|()| self.applied = group.metadata.generation)
    }
}

async fn protect_all(namespace: &Namespace, group: &ConsumerGroup) -> Result<(), Error> {
    for (found, volume) in numbered_claims(namespace, group).await? {
        let mut changed = found.clone();
        set_retention(&mut changed, group, is_of_a_template(&found, group, volume));
        if changed != found {
            call(namespace.api().replace(&found.name_any(), &write_params(), &changed)).await?;
        }
    }
    Ok(())
}

/// No pod gets a claim while status says that it is being deleted. So the claims are listed first and status is read
/// after that: a former leader, however late, then never names a claim that a pod has since been given.
pub async fn delete(namespace: &Namespace, group: &ConsumerGroup, volumes: &[u32]) -> Result<(), Error> {
    let claims = numbered_claims(namespace, group).await?;
    let stored = call(namespace.api::<ConsumerGroup>().get(&group.name_any())).await?;
    let status = stored.status.filter(|_| stored.metadata.uid == group.metadata.uid).unwrap_or_default();
    for (claim, volume) in claims {
        if volumes.contains(&volume) && status.is_deleting_volume(volume) && is_of_a_template(&claim, group, volume) {
            let only_this = Preconditions { uid: claim.uid(), resource_version: claim.resource_version() };
            let params = DeleteParams::default().preconditions(only_this);
            call(namespace.api::<Claim>().delete(&claim.name_any(), &params)).await?;
        }
    }
    Ok(())
}

async fn numbered_claims(namespace: &Namespace, group: &ConsumerGroup) -> Result<Vec<(Claim, u32)>, Error> {
    let labelled = ListParams::default().labels(&format!("{}={}", api::GROUP_LABEL, group.name_any()));
    let numbered = |claim: Claim| {
        let volume = claim.labels().get(api::VOLUME_LABEL)?.parse().ok()?;
        Some((claim, volume))
    };
    Ok(call(namespace.api::<Claim>().list(&labelled)).await?.into_iter().filter_map(numbered).collect())
}

fn is_of_a_template(claim: &Claim, group: &ConsumerGroup, volume: u32) -> bool {
    let suffix = group.spec.claims_suffix(&group.name_any(), volume);
    group.spec.claim_templates().iter().any(|template| claim.name_any() == format!("{}-{suffix}", template.name()))
}
