//! How long an instance id has no process when it is handed on. The session must outlast that.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::api::Phase;
use crate::plan::{membership::Membership, seat::Seats};

/// By seat: since when its id has had no process.
#[derive(Debug, Default)]
pub struct Restarts(BTreeMap<u32, Timestamp>);

impl Restarts {
    /// The longest of those that have just ended, in seconds.
    pub fn follow(&mut self, seats: &Seats, members: &Membership) -> Option<u32> {
        let (earlier, mut longest) = (std::mem::take(&mut self.0), None);
        for seat in seats.iter().filter(|seat| matches!(seat.phase, Phase::Pending | Phase::Starting)) {
            let handed_on = (!seat.dead_members.is_empty()).then_some(seat.since);
            let Some(since) = earlier.get(&seat.number).copied().or(handed_on) else { continue };
            // A crash or an outage says nothing of the usual start.
            if members.fresh.is_none() || seats.pod(seat).is_some_and(|pod| pod.restarts > 0) {
                continue;
            }
            if members.uses_its_id(seats, seat) {
                longest = longest.max(u32::try_from(seats.now.duration_since(since).as_secs()).ok());
            } else {
                self.0.insert(seat.number, since);
            }
        }
        longest
    }
}
