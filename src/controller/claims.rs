//! Reads and writes the claims of `volumeClaimTemplates`. `step::claims` decides what is done with each.

use std::time::Duration;

use k8s_openapi::api::{
    apps::v1::StatefulSet,
    core::v1::{PersistentVolumeClaim as Claim, Pod},
};
use kube::{
    ResourceExt,
    api::{DeleteParams, ListParams, Preconditions},
};
use tokio::time::Instant;

use super::kubernetes::{Error, Namespace, call, list_of, write_params};
use crate::{
    api::{self, ConsumerGroup, Status},
    render::{self, PodInputs},
    step::claims::{self, ClaimWrite, name_of},
};

const RETRY_AFTER: Duration = Duration::from_secs(10);

/// Creates or adopts the claims of a pod that is about to be made. The error says why the pod cannot be made yet.
pub async fn prepare(namespace: &Namespace, pod_inputs: PodInputs<'_>, volume: u32) -> anyhow::Result<()> {
    let (api, group, wanted) = (namespace.api::<Claim>(), pod_inputs.group, render::claims::claims(pod_inputs, volume));
    if wanted.is_empty() {
        return Ok(());
    }
    let pod_name = pod_inputs.spec.claims_suffix(&group.name_any(), volume);
    let (set_name, _) = pod_name.rsplit_once('-').unwrap_or_default();
    let set = call(namespace.api::<StatefulSet>().get_opt(set_name)).await?.map(|set| set.spec);
    let pod_exists = namespace.pod(&pod_name).await?.is_some();
    claims::check_stateful_set((set_name, set.as_ref()), (&pod_name, pod_exists), volume)
        .map_err(anyhow::Error::msg)?;
    let numbered = ListParams::default().labels(&format!("{}={volume}", api::VOLUME_LABEL));
    let pods = call(namespace.api::<Pod>().list(&numbered)).await?;
    claims::check_other_pods(group, &wanted, &pods.items).map_err(anyhow::Error::msg)?;
    for claim in &wanted {
        let found = call(api.get_opt(name_of(claim))).await?;
        match claims::prepare(group, claim, found.as_ref()).map_err(anyhow::Error::msg)? {
            Some(ClaimWrite::Create(new)) => drop(call(api.create(&write_params(), &new)).await?),
            Some(ClaimWrite::Adopt(adopted)) => {
                drop(call(api.replace(name_of(claim), &write_params(), &adopted)).await?)
            }
            None => {}
        }
    }
    Ok(())
}

/// Whether the API server would take the claims of a template that has none yet.
pub async fn dry_run(namespace: &Namespace, pod_inputs: PodInputs<'_>) -> Result<(), Error> {
    let api = namespace.api::<Claim>();
    for claim in render::claims::claims(pod_inputs, 0) {
        if call(api.get_opt(name_of(&claim))).await?.is_none() {
            namespace.create::<Claim>(&claim, true).await?;
        }
    }
    Ok(())
}

/// Carries out `Action::DeleteClaims`.
pub async fn delete(namespace: &Namespace, group: &ConsumerGroup, volumes: &[u32]) -> Result<(), Error> {
    // The order of these two reads matters. `may_delete` says why.
    let listed = list_of(&namespace.api::<Claim>(), group).await?;
    let stored = call(namespace.api::<ConsumerGroup>().get(&group.name_any())).await?;
    if stored.metadata.uid != group.metadata.uid {
        return Ok(());
    }
    let status = stored.status.unwrap_or_default();
    for claim in listed {
        if claims::may_delete(&claim, group, &status, volumes) {
            let only_this = Preconditions { uid: claim.uid(), resource_version: claim.resource_version() };
            let params = DeleteParams::default().preconditions(only_this);
            call(namespace.api::<Claim>().delete(&claim.name_any(), &params)).await?;
        }
    }
    Ok(())
}

/// Lists the claims once for each edit of the resource, so that a step can check them against the retention policy.
#[derive(Default)]
pub struct RetentionCheck {
    /// The generation for which they were last listed.
    generation: Option<i64>,
    /// That list, until a step's decision about it has been carried out.
    listed: Option<Vec<Claim>>,
    failed: Option<Instant>,
}

impl RetentionCheck {
    pub async fn refresh(
        &mut self,
        namespace: &Namespace,
        group: &ConsumerGroup,
        stored: &Status,
    ) -> Result<(), Error> {
        // An edit may have removed the templates, and their claims must then be released.
        let had_claims = self.generation.is_some() || stored.seats.iter().any(|seat| seat.volume.is_some());
        let is_due = match self.failed {
            Some(at) => at.elapsed() >= RETRY_AFTER,
            None => self.generation != group.metadata.generation,
        };
        if is_due && (had_claims || !group.spec.claim_templates().is_empty()) {
            let listed = list_of(&namespace.api::<Claim>(), group).await;
            (self.generation, self.failed) = (group.metadata.generation, listed.is_err().then(Instant::now));
            self.listed = Some(listed?);
        }
        Ok(())
    }

    pub fn to_check(&self) -> Option<&[Claim]> {
        self.listed.as_deref()
    }

    /// Carries out what a step has decided about `to_check`.
    pub async fn apply(&mut self, namespace: &Namespace, updates: &[Claim]) -> Result<(), Error> {
        self.listed = None;
        for claim in updates {
            let written = call(namespace.api().replace(&claim.name_any(), &write_params(), claim)).await;
            written.inspect_err(|_| self.failed = Some(Instant::now()))?;
        }
        Ok(())
    }
}
