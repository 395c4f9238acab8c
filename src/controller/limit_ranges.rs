//! The namespace's LimitRanges, which a sidecar's default resources must fit.

use std::{
    collections::BTreeMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use k8s_openapi::api::core::v1::{LimitRange, LimitRangeItem};
use kube::api::ListParams;

use super::kubernetes::{Namespace, call};
use crate::sync::lock;

/// Long enough for a batch of pods, and shorter than the wait after a pod was refused.
const KEEP: Duration = Duration::from_secs(3);

/// By namespace.
static RECENT: Mutex<BTreeMap<String, (Instant, Vec<LimitRangeItem>)>> = Mutex::new(BTreeMap::new());

/// Empty if they cannot be read. The API server then says what a pod lacks.
pub async fn read(namespace: &Namespace) -> Vec<LimitRangeItem> {
    lock(&RECENT).retain(|_, (read, _)| read.elapsed() < KEEP);
    if let Some((_, items)) = lock(&RECENT).get(&namespace.name) {
        return items.clone();
    }
    let ranges = call(namespace.api::<LimitRange>().list(&ListParams::default())).await;
    let items: Vec<_> =
        ranges.into_iter().flatten().filter_map(|range| range.spec).flat_map(|spec| spec.limits).collect();
    lock(&RECENT).insert(namespace.name.clone(), (Instant::now(), items.clone()));
    items
}
