//! Keeps each seat's list of dead members, and lets a retired seat go once it has none.

use crate::{
    api::{Phase, Seat},
    plan::{
        membership::Membership,
        model::{
            Calls, Pod,
            deadlines::{FORCED_EXIT, LONGEST_SESSION},
            passed,
        },
        seat::{Event, Proposal, Seats},
    },
};

/// Members that the seats do not list as dead, though they are: status was lost, or the reading came late.
pub fn recall_the_dead(seats: &Seats, members: &Membership, calls: &Calls) -> Vec<Proposal> {
    let recall = |seat: &Seat| {
        let lacks_id = calls.without_go.contains(&seat.pod) && seats.pod(seat).is_some_and(Pod::is_held_back);
        let holders = members.of(seat).iter().filter(|own| own.beside.is_none() && own.removable);
        let dead =
            holders.filter(|own| own.was_listed_dead || (lacks_id && own.doubtful) || seat.phase == Phase::Pending);
        let unlisted = dead.map(|own| &own.member.id).filter(|id| !seat.dead_members.contains(id));
        list(seat, seat.dead_members.iter().chain(unlisted).cloned().collect())
    };
    seats.iter().filter(|seat| !seat.is_retired()).filter_map(recall).collect()
}

fn list(seat: &Seat, dead: Vec<String>) -> Option<Proposal> {
    (dead != seat.dead_members).then_some(Proposal::Seat(seat.number, Event::DeadMembers(dead)))
}

/// Drops dead members that the broker no longer lists, and retired seats that have none left.
pub fn forget_the_departed(seats: &Seats, members: &Membership) -> Vec<Proposal> {
    let follow = |seat: &Seat| {
        let forget = || Some(Proposal::Seat(seat.number, Event::Forget));
        let shown = members.of(seat).iter().filter(|own| own.removable || !seat.is_retired());
        let shown = shown.filter(|own| own.beside.is_none() || own.is_dead(seat)).map(|own| own.member.id.clone());
        let shown: Vec<_> = shown.collect();
        let still_dead = || seat.dead_members.iter().filter(|id| shown.contains(id)).cloned().collect::<Vec<_>>();
        match (seat.phase, members.read_since()) {
            (Phase::Retired | Phase::Lost, _) if seats.passed(seat.since, LONGEST_SESSION) => forget(),
            (Phase::Retired, Some(read)) => forget().filter(|_| read > seat.since && shown.is_empty()),
            // Its members are removed once. If the process lives and joins again, removing it again would never end.
            (Phase::Lost, Some(read)) if passed(seat.since, FORCED_EXIT, read) => {
                let dead = if seat.dead_members.is_empty() { shown.clone() } else { still_dead() };
                if dead.is_empty() { forget() } else { list(seat, dead) }
            }
            // An additional group that cannot be read must not keep a lost pod in the others.
            (Phase::Lost, None) if members.fresh.is_some_and(|it| passed(seat.since, FORCED_EXIT, it.started)) => {
                list(seat, shown).filter(|_| seat.dead_members.is_empty())
            }
            (Phase::Lost, _) | (_, None) => None,
            (_, Some(_)) => list(seat, still_dead()),
        }
    };
    seats.iter().filter_map(follow).collect()
}
