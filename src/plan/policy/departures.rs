//! Keeps each seat's list of dead members for the next leader, and lets a retired seat go once nothing is left of it.

use crate::api::{Phase, Seat};
use crate::plan::membership::{Death, Membership, Own};
use crate::plan::model::deadlines::{FORCED_EXIT, LONGEST_SESSION, passed};
use crate::plan::model::{Life, Pod};
use crate::plan::seat::{Event, Proposal, Seats};

pub fn follow(seats: &Seats, members: &Membership) -> Vec<Proposal> {
    let follow = |seat: &Seat| {
        // A call that timed out may make a pod after its seat was given up. Then its exit can be awaited after all.
        let is_late = |pod: &&Pod| pod.seat == seat.number && pod.is_present() && !pod.is_held_back();
        if let (Phase::Retired | Phase::Lost, Some(pod)) = (seat.phase, seats.observation.pods.iter().find(is_late)) {
            return Some(Event::Found(pod.name.clone()).to(seat));
        }
        let shown = || members.of(seat).iter().filter(|own| own.removable || !seat.is_retired());
        let is_read_after =
            |wait| members.read_since().is_some_and(|read| read > seat.since && passed(seat.since, wait, read));
        let is_dead = |own: &&Own| match seat.phase {
            // Its members are listed once. If the process lives and joins again, removing it again would never end.
            Phase::Lost if seat.dead_members.is_empty() => {
                // A pod that has outlasted its own grace period is not about to die, so there is nothing to wait for.
                let has_overstayed = seats.pod(seat).is_some_and(|pod| {
                    let is_stopping = !pod.gone && pod.deadline.is_some_and(|deadline| deadline > seats.now);
                    is_stopping && pod.prompt_grace.is_some() && pod.cut_off.is_none()
                });
                members.fresh.is_some_and(|it| has_overstayed || passed(seat.since, FORCED_EXIT, it.started))
            }
            Phase::Lost => false,
            _ => own.death == Some(Death::Ended),
        };
        let mut dead = seat.dead_members.clone();
        dead.retain(|id| members.read_since().is_none() || shown().any(|own| own.member.id == *id));
        let shares_fate = |own: &Own| own.beside.is_none_or(|pod| pod.life == Life::Lost && seat.phase == Phase::Lost);
        let news = shown().filter(|own| shares_fate(own) && !seat.dead_members.contains(&own.member.id));
        dead.extend(news.filter(is_dead).map(|own| own.member.id.clone()));
        let is_over = match seat.phase {
            Phase::Retired | Phase::Lost if seats.passed(seat.since, LONGEST_SESSION) => true,
            _ if shown().any(|own| own.is_dead(seat)) => false,
            Phase::Retired => is_read_after(Default::default()),
            Phase::Lost => is_read_after(FORCED_EXIT) && dead.is_empty(),
            _ => false,
        };
        let event =
            if is_over { Some(Event::Forget) } else { (dead != seat.dead_members).then_some(Event::DeadMembers(dead)) };
        event.map(|event| event.to(seat))
    };
    seats.iter().filter_map(follow).collect()
}
