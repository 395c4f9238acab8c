//! How long an instance id has no process when it is handed on. The session must outlast that.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{
    api::Phase,
    plan::{census::Census, ledger::Ledger},
};

/// By seat: since when its id has had no process.
#[derive(Debug, Default)]
pub struct Restarts(BTreeMap<u32, Timestamp>);

impl Restarts {
    /// The longest of those that have just ended, in seconds.
    pub fn follow(&mut self, ledger: &Ledger, census: &Census) -> Option<u32> {
        let (earlier, mut longest) = (std::mem::take(&mut self.0), None);
        for seat in ledger.seats.iter().filter(|seat| matches!(seat.phase, Phase::Vacant | Phase::Starting)) {
            let handed_on = (!seat.dead_members.is_empty()).then_some(seat.since);
            let Some(since) = earlier.get(&seat.number).copied().or(handed_on) else { continue };
            // A crash or an outage says nothing of the usual start.
            if census.fresh.is_none() || ledger.pod(seat).is_some_and(|pod| pod.restarts > 0) {
                continue;
            }
            if census.uses_its_id(ledger, seat) {
                longest = longest.max(u32::try_from(ledger.now.duration_since(since).as_secs()).ok());
            } else {
                self.0.insert(seat.number, since);
            }
        }
        longest
    }
}
