//! The image of a group's sidecars, as status stores it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The image that new pods take their gate or relay from. The next rollout tries the operator's, if that is another.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct SidecarStatus {
    /// The latest that has started in this group.
    pub image: String,
    pub since: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<FailedImage>,
}

/// An image that could not be pulled or started. The next revision tries it again.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct FailedImage {
    pub image: String,
    pub revision: String,
}
