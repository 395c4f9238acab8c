//! What the relays are to be told. None of it needs a status write, since the placement is the one that is stored.

use std::{sync::Arc, time::Duration};

use super::pod::Pod;
use crate::{group::placement::Placement, sidecar::protocol};

#[derive(Clone, Debug)]
pub struct Steering {
    pub placement: Arc<EncodedPlacement>,
    /// Set while a KIP-848 group is being resized.
    pub heartbeat_interval: Option<Duration>,
    /// The names of the pods whose sidecars are to be asked every second, to tell whether a node is lost.
    pub probes: Vec<String>,
}

/// A placement as the relays get it.
#[derive(Debug)]
pub struct EncodedPlacement {
    pub json: Vec<u8>,
    pub digest: String,
    /// A relay that is sent a placement with no members reports that it has none.
    has_members: bool,
}

impl EncodedPlacement {
    pub fn of(placement: Option<&Placement>) -> Self {
        let json = serde_json::to_vec(placement.unwrap_or(&Placement::default())).unwrap_or_default();
        let has_members = placement.is_some_and(|it| !it.members.is_empty());
        Self { digest: protocol::hash(&json), json, has_members }
    }

    pub fn has_reached(&self, pod: &Pod) -> bool {
        let wanted = self.has_members.then_some(&self.digest);
        pod.sidecar_state.report.as_ref().is_some_and(|report| report.placement.as_ref() == wanted)
    }

    pub fn is_due_at(&self, pod: &Pod) -> bool {
        pod.can_be_steered() && !self.has_reached(pod)
    }
}
