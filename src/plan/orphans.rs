//! Replaces the pods that an earlier resource of this name left behind, as after a restore. They are not adopted: their
//! ids may also be in use in the cluster that the backup came from.

use super::{
    action::{Action, Reason},
    census::Census,
    ledger::Ledger,
    memory::Memory,
    observation::{Life, Pod},
};

pub fn remaining<'a>(ledger: &Ledger<'a>) -> impl Iterator<Item = &'a Pod> {
    let managed = ledger.observation.revision.is_some() && !ledger.observation.deleted;
    ledger.observation.orphans.iter().filter(move |pod| managed && !pod.gone)
}

pub fn replace(ledger: &mut Ledger, census: &Census, memory: &Memory, at_size: bool) {
    let replaced = at_size && ledger.seats.iter().all(|seat| census.is_up(ledger, seat));
    for pod in remaining(ledger).filter(|pod| pod.deadline.is_none()).collect::<Vec<_>>() {
        if replaced || pod.is_held_back() || pod.life == Life::Exited {
            ledger.actions.push(Action::Stop { pod: pod.name.clone(), uid: pod.uid.clone() });
            let message = format!("Stopping pod {}: an earlier resource of this name left it behind", pod.name);
            ledger.note(Reason::ReplacingPod, message);
        }
    }
    if ledger.observation.revision.is_none() || remaining(ledger).next().is_some() {
        return;
    }
    for (group, _) in census.readings().filter(|(_, reading)| reading.is_some_and(|r| memory.may_remove(r, ledger.now)))
    {
        let dead = census.orphaned.iter().filter(|own| own.group == group && own.removable);
        let dead = dead.filter(|own| own.beside.is_some_and(|pod| pod.life == Life::Exited));
        let members: Vec<_> = dead.map(|own| own.member.clone()).collect();
        if !members.is_empty() {
            ledger.actions.push(Action::Remove { group: group.map(Into::into), members, witnesses: Vec::new() });
        }
    }
}
