//! What pods are made from.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{LimitRangeItem, ResourceRequirements};

use super::key::OperatorKey;
use crate::api::{ConsumerGroup, Identity, Spec};

/// All that a revision's pods are made from.
#[derive(Clone, Copy)]
pub struct PodInputs<'a> {
    pub group: &'a ConsumerGroup,
    /// The resource's own spec, or that of its stable revision.
    pub spec: &'a Spec,
    pub identity: &'a Identity,
    pub sidecars: &'a SidecarSettings,
    /// The operator's own, or an earlier one. A group keeps that until the operator's has started in one of its pods.
    pub sidecar_image: &'a str,
    pub limit_ranges: &'a [LimitRangeItem],
}

pub struct SidecarSettings {
    pub image: String,
    pub gate_resources: Option<ResourceRequirements>,
    /// The names of Secrets in each pod's own namespace.
    pub pull_secrets: Vec<String>,
    pub key: Arc<OperatorKey>,
    /// Whether the cluster's first address family is IPv6, so that its pods may have no other.
    pub is_ipv6: bool,
}
