//! The image of a group's sidecars, as status stores it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The image from which new pods take their gate or relay. If the operator has a different one, the next rollout tries
/// that.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SidecarStatus {
    /// The most recent sidecar image that has started in this group.
    pub image: String,
    pub since: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<FailedImage>,
}

/// An image that could not be pulled or started. The next revision tries it again.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct FailedImage {
    pub image: String,
    pub revision: String,
}
