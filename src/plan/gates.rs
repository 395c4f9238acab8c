//! The pods that wait at their gates: successors, which get go when their holder has exited, and the pods of new seats,
//! which get it together.

use jiff::SignedDuration;

use super::{
    action::{Action, Reason},
    census::Census,
    ledger::Ledger,
    memory::Memory,
    observation::{Gate, Life, Pod},
    rollout,
};
use crate::api::{Handover, Identity, Phase, Seat, Successor};

/// New pods join together, for one rebalance, unless one is later than this.
const STRAGGLER: SignedDuration = SignedDuration::from_secs(20);
/// A gate that turns Ready keeps the kubelet busy with its pod for up to two of its one-second rounds. Go's annotation
/// would queue behind that.
pub const KUBELET_REST: SignedDuration = SignedDuration::from_millis(2200);

/// A successor has never had the id, so it can be dropped or replaced with no proof of its exit.
pub fn follow_successors(ledger: &mut Ledger) {
    for seat in ledger.seats.iter().filter(|seat| seat.successor.is_some()).cloned().collect::<Vec<_>>() {
        let Some(successor) = &seat.successor else { continue };
        let failure = match ledger.successor_pod(&seat) {
            None => successor.requested.then_some(None),
            Some(pod) if pod.gate == Some(Gate::Broken) => Some(Some("its gate restarted")),
            Some(pod) => (!pod.is_present()).then(|| Some(pod.disruption.as_deref().unwrap_or("it has ended"))),
        };
        if let Some(why) = why_needless(ledger, &seat, successor) {
            ledger.update(seat.number, Seat::withdraw_successor);
            ledger.note(Reason::RollingPod, format!("Stopping pod {} before it took over: {why}", successor.pod));
        } else if let Some(why) = failure {
            ledger.name_successor(&seat, &successor.revision, ledger.retry_due(successor.since));
            if let Some(why) = why {
                ledger.note(Reason::ReplacingPod, format!("Replacing waiting pod {}: {why}", successor.pod));
            }
        }
    }
}

fn why_needless(ledger: &Ledger, seat: &Seat, successor: &Successor) -> Option<&'static str> {
    if seat.phase == Phase::Stopping {
        // The holder is on its way out, and a pod that exists is quicker than the right one.
        let can_be_made =
            ledger.next_revision(seat).revision == successor.revision || successor.revision == ledger.revision();
        let exists = ledger.successor_pod(seat).is_some_and(|pod| pod.is_present() && pod.gate != Some(Gate::Broken));
        (!can_be_made && !exists).then_some("the template changed")
    } else if successor.revision != ledger.revision() {
        Some("the template changed")
    } else if rollout::trial_is_slow(ledger) && rollout::updated(ledger).next().is_some() {
        Some("the revision has yet to prove itself on its first seat")
    } else {
        ledger.observation.spec.rollout.paused.then_some("the rollout is paused")
    }
}

pub fn say_go(ledger: &mut Ledger, census: &Census, memory: &mut Memory, old_pods_clash: bool) {
    let in_use = ledger.seats.iter().filter(|seat| seat.is_in_use()).filter_map(|seat| Some((seat, ledger.pod(seat)?)));
    let held_back = in_use.filter(|(seat, pod)| {
        let must_wait = old_pods_clash && !ledger.is_outdated(seat) && seat.dead_members.is_empty();
        pod.is_present() && pod.is_held_back() && !must_wait && !id_is_taken(ledger, pod)
    });
    let (heirs, newcomers): (Vec<_>, Vec<_>) = held_back.partition(|(seat, _)| !is_new(seat));
    let (arrived, late): (Vec<_>, Vec<_>) =
        newcomers.into_iter().partition(|(seat, pod)| census.has_arrived(ledger, seat, pod));
    let about_to_be_made = |seat: &Seat| {
        is_new(seat) && seat.phase == Phase::Vacant && ledger.next_revision(seat).handover == Handover::Warm
    };
    let more_are_coming = ledger.seats.iter().any(about_to_be_made)
        || late.iter().any(|(_, pod)| matches!(pod.life, Life::Starting | Life::Running { .. }))
        || (arrived.len() > 1 && !arrived.iter().all(|(_, pod)| census.has_waited(pod, KUBELET_REST, ledger.now)));
    let waited = memory.newcomer_waits.after(STRAGGLER, arrived.first().map(|_| ()), ledger.now).is_some();
    let released = heirs.into_iter().chain(arrived.into_iter().filter(|_| waited || !more_are_coming));
    let go: Vec<_> = released.map(|(_, pod)| Action::Go { pod: pod.name.clone(), uid: pod.uid.clone() }).collect();
    ledger.actions.extend(go);
}

pub fn remember_who_lacks_go(ledger: &Ledger, memory: &mut Memory) {
    for action in &ledger.actions {
        match action {
            Action::Create { pod, .. } => memory.without_go.insert(pod.clone()),
            Action::Go { pod, .. } => memory.without_go.remove(pod),
            _ => continue,
        };
    }
    let names = |seat: &Seat, pod: &str| seat.pod == pod || seat.successor.as_ref().is_some_and(|it| it.pod == pod);
    memory.without_go.retain(|pod| ledger.seats.iter().any(|seat| names(seat, pod)));
}

/// No earlier pod has had the seat, so its pod's first join is a rebalance.
pub fn is_new(seat: &Seat) -> bool {
    Identity::turn_of(&seat.pod) == 1
}

/// The seats say that it is not; this guards against seats that were rebuilt from a stale view.
fn id_is_taken(ledger: &Ledger, pod: &Pod) -> bool {
    let mut others = ledger.observation.pods.iter().filter(|other| other.seat == pod.seat && other.name != pod.name);
    others.any(|other| other.has_id && !other.is_held_back() && other.life != Life::Exited)
}
