//! Replaces the pods that an earlier resource of this name left behind, as after a restore. They are not adopted: their
//! ids may also be in use in the cluster that the backup came from.

use crate::plan::{
    membership::Membership,
    model::{Action, Calls, Life, Pod, Reason},
    seat::{Proposal, Seats},
};

pub fn remaining<'a>(seats: &Seats<'a>) -> impl Iterator<Item = &'a Pod> {
    let managed = seats.observation.revision.is_some() && !seats.observation.deleted;
    seats.observation.orphans.iter().filter(move |pod| managed && !pod.gone)
}

pub fn replace(seats: &Seats, members: &Membership, calls: &Calls, at_size: bool) -> (Vec<Action>, Vec<Proposal>) {
    let (mut actions, mut notes) = (Vec::new(), Vec::new());
    let replaced = at_size && seats.iter().all(|seat| members.is_up(seats, seat));
    for pod in remaining(seats).filter(|pod| pod.deadline.is_none()) {
        if replaced || pod.is_held_back() || pod.life == Life::Exited {
            actions.push(pod.stop());
            let message = format!("Stopping pod {}: an earlier resource of this name left it behind", pod.name);
            notes.push(Proposal::Note(Reason::ReplacingPod, message));
        }
    }
    if seats.observation.revision.is_none() || remaining(seats).next().is_some() {
        return (actions, notes);
    }
    for (group, _) in members.readings().filter(|(_, reading)| reading.is_some_and(|r| calls.may_remove(r, seats.now)))
    {
        let dead = members.orphaned.iter().filter(|own| own.group == group && own.removable);
        let dead = dead.filter(|own| own.beside.is_some_and(|pod| pod.life == Life::Exited));
        let members: Vec<_> = dead.map(|own| own.member.clone()).collect();
        if !members.is_empty() {
            actions.push(Action::Remove { group: group.map(Into::into), members, witnesses: Vec::new() });
        }
    }
    (actions, notes)
}
