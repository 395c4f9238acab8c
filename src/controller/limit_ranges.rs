//! The namespace's LimitRanges, which a sidecar's default resources must fit.

use k8s_openapi::api::core::v1::{LimitRange, LimitRangeItem};
use kube::api::ListParams;

use super::kubernetes::{Namespace, call};

/// Empty if they cannot be read. The API server then says what a pod lacks.
pub async fn read(namespace: &Namespace) -> Vec<LimitRangeItem> {
    let ranges = call(namespace.api::<LimitRange>().list(&ListParams::default())).await;
    ranges.into_iter().flatten().filter_map(|range| range.spec).flat_map(|spec| spec.limits).collect()
}
