//! Replaces a pod that has worked, still runs, and stays outside the group: its listener has died, and no probe notices.

use jiff::SignedDuration;

use super::{action::Reason, census::Census, holders, ledger::Ledger, observation::passed};
use crate::api::Phase;

/// A member that is only slow comes back, so it gets its poll interval once more, and at least this.
const LEAST_PATIENCE_SECONDS: u32 = 60;

/// All groups share a limit, since a fault that they share may look the same in each.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Turn {
    #[default]
    Unneeded,
    Wanted,
    Granted,
}

pub fn replace(ledger: &mut Ledger, census: &Census, turn: &mut Turn, at_size: bool) {
    let was_granted = std::mem::take(turn) == Turn::Granted;
    let declared = ledger.observation.spec.consumer.max_poll_interval_seconds;
    let seconds = declared.unwrap_or(0).max(LEAST_PATIENCE_SECONDS);
    let Some((name, since)) = census.absences.first_key_value() else { return };
    let mut down = ledger.seats.iter().filter(|seat| !census.is_up(ledger, seat));
    let (Some(seat), None) = (down.next().cloned(), down.next()) else { return };
    let Some(pod) = ledger.pod(&seat).filter(|pod| pod.name == *name && seat.phase == Phase::Held) else { return };
    // After a restart, an app that is not yet Ready may still be starting.
    let patience = SignedDuration::from_secs(seconds.into());
    let is_due = pod.ready_since.is_some_and(|ready| passed(ready.max(*since), patience, ledger.now));
    let is_alone = ledger.seats.len() == 1 && census.fresh.is_some_and(|reading| reading.members.is_empty());
    if !(is_due && at_size && (census.settled || is_alone) && ledger.observation.refusal.is_none()) {
        return;
    }
    if was_granted {
        let message = format!("Replacing pod {name}: it runs, but has been outside the group for over {seconds} s");
        ledger.note(Reason::ReplacingPod, message);
        holders::replace(ledger, &seat, pod);
    } else {
        *turn = Turn::Wanted;
    }
}
