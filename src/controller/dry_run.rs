//! Tries a new revision's pod as a dry run, so that no pod is stopped for one that would be refused.

use std::time::Duration;

use k8s_openapi::api::core::v1 as core;
use tokio::time::Instant;

use super::{claims, kubernetes::Namespace, limit_ranges};
use crate::{
    api::Problem,
    plan::{Pod, UNCHECKED},
    render::{self, Mould},
};

/// The cause may lie outside the template: a missing service account, a webhook that is down.
const RETRY_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct DryRun {
    tried: Option<(String, Instant)>,
    pub refusal: Option<Problem>,
}

impl DryRun {
    pub async fn refresh(&mut self, namespace: &Namespace, mould: Mould<'_>, revision: Option<&str>, pods: &[Pod]) {
        let Some(revision) = revision.filter(|revision| !pods.iter().any(|pod| pod.revision == *revision)) else {
            *self = Self::default();
            return;
        };
        let stands = |(tried, at): &(String, Instant)| {
            tried == revision && (self.refusal.is_none() || at.elapsed() < RETRY_AFTER)
        };
        if self.tried.as_ref().is_some_and(stands) {
            return;
        }
        let limit_ranges = limit_ranges::read(namespace).await;
        let mould = Mould { limit_ranges: &limit_ranges, ..mould };
        // Turns count from 1, so no real pod has this name.
        let name = mould.identity.pod_name(0, 0);
        let Some(pod) = render::pod(mould, &name, 0).and_then(|pod| render::claims::mounted(pod, mould, Some(0)))
        else {
            return;
        };
        let error = namespace.create::<core::Pod>(&pod, true).await.err();
        // A Cold handover needs no room for a spare pod.
        let refused = match error.filter(|error| !error.is_over_quota()) {
            Some(error) => Some(("a pod made from spec.template", error)),
            None => claims::dry_run(namespace, mould)
                .await
                .err()
                .map(|error| ("a claim of spec.volumeClaimTemplates", error)),
        };
        self.refusal = refused.map(|(object, error)| {
            let (reason, what) = match error.is_lasting() {
                true => ("TemplateRefused", "The API server does not accept"),
                false => (UNCHECKED, "waiting for the API server to check"),
            };
            Problem::new(reason, format!("{what} {object}: {}", error.without_name(&name)))
        });
        self.tried = Some((revision.into(), Instant::now()));
    }
}
