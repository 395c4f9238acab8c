//! Replaces a pod that has worked, still runs, and stays outside the group: its listener has died, and no probe notices.

use crate::{
    api::{Phase, ReplaceReason},
    plan::{
        membership::Membership,
        model::{
            Reason,
            deadlines::{OUTSIDE_THE_GROUP, seconds},
        },
        seat::{Event, Proposal, Seats},
    },
};

/// All groups share a limit, since a fault that they share may look the same in each.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Turn {
    #[default]
    Unneeded,
    Wanted,
    Granted,
}

pub fn replace(seats: &Seats, members: &Membership, turn: &mut Turn, at_size: bool) -> Vec<Proposal> {
    let was_granted = std::mem::take(turn) == Turn::Granted;
    let Some(proposals) = due(seats, members).filter(|_| at_size) else { return Vec::new() };
    *turn = if was_granted { Turn::Unneeded } else { Turn::Wanted };
    proposals.into_iter().filter(|_| was_granted).collect()
}

fn due(seats: &Seats, members: &Membership) -> Option<[Proposal; 2]> {
    let (name, since) = members.absences.first_key_value()?;
    let mut down = seats.iter().filter(|seat| !members.is_up(seats, seat));
    let seat = down.next().filter(|seat| seat.pod == *name && seat.phase == Phase::Active && down.next().is_none())?;
    // A member that is only slow comes back, so it gets its poll interval once more.
    let patience =
        seconds(seats.observation.spec.consumer.max_poll_interval_seconds.unwrap_or(0)).max(OUTSIDE_THE_GROUP);
    // After a restart, an app that is not yet Ready may still be starting.
    let is_due = seats.passed(seats.pod(seat)?.ready_since?.max(*since), patience);
    let is_alone = seats.iter().len() == 1 && members.fresh.is_some_and(|reading| reading.members.is_empty());
    (is_due && (members.settled || is_alone) && seats.observation.refusal.is_none()).then(|| {
        let message =
            format!("Replacing pod {name}: it runs, but has been outside the group for over {} s", patience.as_secs());
        [
            Proposal::Note(Reason::ReplacingPod, message),
            Proposal::Seat(seat.number, Event::Replace(ReplaceReason::Unhealthy)),
        ]
    })
}
