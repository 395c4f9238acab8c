//! How far a run has come.

use crate::sim::time::{Agenda, Millis, SECOND};
use crate::sim::{chance::Chance, kafka::ClientId};

/// Time for the kubelet's longest back-off, and then for a whole roll.
pub const CONVERGES_WITHIN: Millis = 900 * SECOND;

pub struct Script {
    pub(super) stage: Stage,
    pub(super) disturbances_left: i64,
    /// Out of a hundred disturbances, how many are edits.
    pub(super) edit_share: u64,
    pub(super) repairs: Agenda<Repair>,
    /// When the last fault ends.
    pub(super) troubled_until: Millis,
    pub(super) chance: Chance,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// The group starts undisturbed, and must have done so by then.
    Starting(Millis),
    /// The next disturbance is then.
    Faults(Millis),
    Recovery {
        deadline: Millis,
        converged: Option<Millis>,
    },
    Ended,
}

/// The later steps of a fault.
#[derive(Debug)]
pub enum Repair {
    MarkNotReady(usize),
    EvictFrom(usize),
    CollectFrom(usize),
    NodeUp(usize),
    KafkaUp,
    StrangerLeaves(ClientId),
}

impl Script {
    pub fn new(mut chance: Chance) -> Self {
        Self {
            stage: if chance.percent(85) { Stage::Starting(CONVERGES_WITHIN) } else { Stage::Faults(0) },
            disturbances_left: chance.within(1..=10),
            edit_share: chance.pick(&[10, 35, 70]),
            repairs: Agenda::default(),
            troubled_until: 0,
            chance,
        }
    }

    /// One in which nothing happens.
    pub fn empty() -> Self {
        Self { stage: Stage::Ended, ..Self::new(Chance::new(0)) }
    }

    pub fn has_ended(&self) -> bool {
        self.stage == Stage::Ended
    }

    pub fn next_due(&self) -> Option<Millis> {
        let next = if let Stage::Faults(at) = self.stage { Some(at) } else { None };
        next.into_iter().chain(self.repairs.next_due()).min()
    }
}
