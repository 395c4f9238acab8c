//! A seat and its states.

use jiff::Timestamp;

use crate::api::{IdState, Phase, StopReason, Successor};

#[derive(Clone, Debug, PartialEq)]
pub struct Seat {
    /// The end of its instance id. It is never used again once the seat is retired.
    pub number: u32,
    /// The pod that holds it or, if it is Pending, the next one.
    pub pod: String,
    pub state: SeatState,
    /// When the state began or, if it is Pending, when its next pod is due.
    pub since: Timestamp,
    /// The revision of its pod or, if it is Terminating or Pending, the one meant for the next.
    pub revision: Option<String>,
    /// Whether its pod may have the instance id.
    pub id: IdState,
    /// No earlier pod has had it, so its pod's first join is a rebalance.
    pub is_new: bool,
    /// It gets the template's revision, although that has yet to prove itself.
    pub canary: bool,
    /// The number that the names of its claims end in.
    pub volume: Option<u32>,
    /// The last successor that was withdrawn, so that its name is not used again.
    pub withdrawn: Option<String>,
    /// Member ids of its earlier pod that the broker still lists.
    pub dead_members: Vec<String>,
}

/// A `successor` is a Warm pod that waits for the seat's id. `replaces` is the seat that retires once this one's pod has
/// joined, in a Surge handover or a Recreate.
#[derive(Clone, Debug, PartialEq)]
pub enum SeatState {
    /// No process can hold the id: the seat is new, its pod has provably exited, or its pod was refused.
    Pending { replaces: Option<u32> },
    /// Its pod was asked for, and has not yet been seen to work.
    Starting { successor: Option<Successor>, replaces: Option<u32> },
    /// Its pod has joined, been Ready, and committed if it had records to read.
    Active { successor: Option<Successor> },
    /// Its pod is being stopped, and the next will get the id.
    Terminating { reason: StopReason, successor: Option<Successor>, replaces: Option<u32> },
    /// Its pod is being stopped, and the id will not be used again.
    Retiring { reason: StopReason },
    /// Its pod has exited. Its members are still to be removed.
    Retired,
    /// Its pod is given up with no proof that it has exited.
    Lost { reason: StopReason },
}

impl Seat {
    pub(super) fn new(number: u32, pod: String, since: Timestamp) -> Self {
        Self {
            number,
            pod,
            state: SeatState::Pending { replaces: None },
            since,
            revision: None,
            id: IdState::Unused,
            is_new: true,
            canary: false,
            volume: None,
            withdrawn: None,
            dead_members: Vec::new(),
        }
    }

    /// The state without its data.
    pub fn phase(&self) -> Phase {
        match self.state {
            SeatState::Pending { .. } => Phase::Pending,
            SeatState::Starting { .. } => Phase::Starting,
            SeatState::Active { .. } => Phase::Active,
            SeatState::Terminating { .. } => Phase::Terminating,
            SeatState::Retiring { .. } => Phase::Retiring,
            SeatState::Retired => Phase::Retired,
            SeatState::Lost { .. } => Phase::Lost,
        }
    }

    pub fn successor(&self) -> Option<&Successor> {
        match &self.state {
            SeatState::Starting { successor, .. }
            | SeatState::Active { successor }
            | SeatState::Terminating { successor, .. } => successor.as_ref(),
            _ => None,
        }
    }

    pub fn replaces(&self) -> Option<u32> {
        match self.state {
            SeatState::Pending { replaces }
            | SeatState::Starting { replaces, .. }
            | SeatState::Terminating { replaces, .. } => replaces,
            _ => None,
        }
    }

    pub fn is_retired(&self) -> bool {
        matches!(self.phase(), Phase::Retiring | Phase::Retired | Phase::Lost)
    }

    /// Its pod is wanted.
    pub fn is_in_use(&self) -> bool {
        matches!(self.phase(), Phase::Starting | Phase::Active)
    }
}
