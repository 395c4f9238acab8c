//! What a plan asks for. Each action carries the precondition under which it is still right.

use std::fmt;

use super::messages::{Reason, count};
use crate::group::snapshot::{Member, StartCommit};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Frees a dead KIP-848 member's instance id for the next process, and leaves its partitions where they are.
    Release {
        /// One of the additional groups, or else the resource's own.
        group: Option<String>,
        member: Member,
        failing_pod: Option<FailingPod>,
    },
    /// One LeaveGroup, conditional on each member id.
    Remove { group: Option<String>, members: Vec<Member>, failing_pods: Vec<FailingPod> },
    Stop {
        pod: String,
        uid: String,
        /// In seconds, if not the pod's own.
        grace: Option<u32>,
    },
    /// Tells a Warm pod's gate to give the app its id.
    Go { pod: String, uid: String, seat: u32 },
    /// Asked for once only: after a crash, nobody knows whether an earlier pod of this name is running somewhere.
    Create {
        pod: String,
        seat: u32,
        /// The present one, or the fallback.
        revision: String,
    },
    /// Gives partitions a commit to resume from, each only if it still has the one that the snapshot showed.
    Commit { group: Option<String>, commits: Vec<StartCommit>, is_share_group: bool },
    /// Has this pod's relay start a rebalance, for the placement with this digest.
    Rebalance { pod: String, uid: String, placement: String },
    /// Deletes the claims of these numbers, if status still says so.
    DeleteClaims { volumes: Vec<u32> },
}

impl Action {
    /// The seat that it gives a pod, or its id.
    pub fn seat(&self) -> Option<u32> {
        if let Self::Go { seat, .. } | Self::Create { seat, .. } = self { Some(*seat) } else { None }
    }

    /// The call is made only if these pods are still down.
    pub fn failing_pods(&self) -> &[FailingPod] {
        match self {
            Self::Release { failing_pod, .. } => failing_pod.as_slice(),
            Self::Remove { failing_pods, .. } => failing_pods,
            _ => &[],
        }
    }

    /// A plan's actions go out stage by stage: a new pod must not find its id still taken, nor its room.
    pub fn stage(&self) -> u8 {
        match self {
            Self::Release { .. } | Self::Commit { .. } => 0,
            Self::Go { .. } | Self::Stop { .. } | Self::Remove { .. } | Self::Rebalance { .. } => 1,
            Self::Create { .. } | Self::DeleteClaims { .. } => 2,
        }
    }
}

/// Why a member is taken for dead: this pod's consumer is down, after so many restarts. It is checked again before the call.
#[derive(Clone, Debug, PartialEq)]
pub struct FailingPod {
    pub pod: String,
    pub restarts: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Size {
    pub pods: u32,
    pub reason: String,
}

/// A change of size, of the group's own pods or of a workload's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub from: u32,
    pub to: u32,
}

impl Step {
    pub fn grows(self) -> bool {
        self.to > self.from
    }

    pub fn reason(self) -> Reason {
        if self.grows() { Reason::ScaledUp } else { Reason::ScaledDown }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} to {}", self.from, count(self.to, "pod"))
    }
}
