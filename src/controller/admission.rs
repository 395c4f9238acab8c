//! What the API server will admit: the namespace's LimitRanges, and a dry run of a new revision's pod.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use k8s_openapi::api::core::v1::{self as core, LimitRange, LimitRangeItem};
use kube::api::ListParams;
use tokio::time::Instant;

use super::{
    claims,
    kubernetes::{Namespace, call},
};
use crate::{
    api::{Problem, Spec},
    plan::{Pod, UNCHECKED},
    render::{self, PodInputs},
    sync::lock,
};

/// This is long enough for a batch of pods, and shorter than the wait after a pod was refused.
const KEEP_LIMIT_RANGES: Duration = Duration::from_secs(3);
/// The cause of a refusal may lie outside the template: a missing service account, or a webhook that is down.
const RETRY_AFTER: Duration = Duration::from_secs(10);

/// The LimitRanges that were read a moment ago, by namespace. A sidecar's default resources must fit them.
#[derive(Default)]
pub struct LimitRanges(Mutex<HashMap<String, (Instant, Vec<LimitRangeItem>)>>);

impl LimitRanges {
    /// Empty if the spec's pods have no sidecar. Also empty if they cannot be read: the API server then says what a pod
    /// lacks.
    pub async fn for_pods_of(&self, spec: &Spec, namespace: &Namespace) -> Vec<LimitRangeItem> {
        if !spec.has_gate() && spec.consumer.relay.is_none() {
            return Vec::new();
        }
        lock(&self.0).retain(|_, (read, _)| read.elapsed() < KEEP_LIMIT_RANGES);
        if let Some((_, items)) = lock(&self.0).get(&namespace.name) {
            return items.clone();
        }
        let ranges = call(namespace.api::<LimitRange>().list(&ListParams::default())).await;
        let items: Vec<_> =
            ranges.into_iter().flatten().filter_map(|range| range.spec).flat_map(|spec| spec.limits).collect();
        lock(&self.0).insert(namespace.name.clone(), (Instant::now(), items.clone()));
        items
    }
}

/// Tries a new revision's pod as a dry run, so that no pod is stopped for one that would be refused.
#[derive(Default)]
pub struct DryRun {
    tried: Option<(String, Instant)>,
    pub refusal: Option<Problem>,
}

impl DryRun {
    pub async fn refresh(
        &mut self,
        namespace: &Namespace,
        pod_inputs: PodInputs<'_>,
        revision: Option<&str>,
        pods: &[Pod],
        limit_ranges: &LimitRanges,
    ) {
        let Some(revision) = revision.filter(|revision| !pods.iter().any(|pod| pod.revision == *revision)) else {
            *self = Self::default();
            return;
        };
        let is_known = |(tried, at): &(String, Instant)| {
            tried == revision && (self.refusal.is_none() || at.elapsed() < RETRY_AFTER)
        };
        if self.tried.as_ref().is_some_and(is_known) {
            return;
        }
        let limit_ranges = limit_ranges.for_pods_of(pod_inputs.spec, namespace).await;
        let pod_inputs = PodInputs { limit_ranges: &limit_ranges, ..pod_inputs };
        // A seat's pods are counted from 1, so no real pod has this name.
        let name = pod_inputs.identity.pod_name(0, 0);
        let Some(pod) = render::pod(pod_inputs, &name, 0, Some(0)) else { return };
        let error = namespace.create::<core::Pod>(&pod, true).await.err();
        // A full quota is not the template's fault, and a Cold handover needs no room for a spare pod.
        let refused = match error.filter(|error| !error.is_over_quota()) {
            Some(error) => Some(("a pod made from spec.template", error)),
            None => claims::dry_run(namespace, pod_inputs)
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
