//! Which claims a seat's next pod gets, and which are deleted once the group has shrunk.

use std::collections::BTreeSet;

use crate::api::{Phase, Retention, VolumeStatus};
use crate::group::names::Protocol;
use crate::plan::facts::Facts;
use crate::plan::model::{Action, Pod, deadlines::RETRY_CLAIM_DELETION};
use crate::plan::state::{Proposal, Seat, SeatEvent, Seats};

/// A seat keeps its own claims, and a new one takes the first that no seat has.
pub fn assign(facts: &Facts) -> Vec<Proposal> {
    let Facts { seats, members, .. } = facts;
    let spec = seats.resource.spec;
    // Until a revision without claims has proved itself, new pods are made from the one that has them.
    let stable_has_claims = seats.needs_canary() && seats.iter().any(|seat| seat.volume.is_some());
    if spec.claim_templates().is_empty() && !stable_has_claims {
        return Vec::new();
    }
    // Kafka Streams restores its state from Kafka. Any other app's volume may hold the only copy, so its pod waits.
    let can_restore = members.is_kafka_streams(seats) || spec.consumer.protocol == Some(Protocol::Streams);
    let stranded = if can_restore { stranded(seats) } else { BTreeSet::new() };
    let taken: BTreeSet<_> = seats.iter().filter(|seat| !seat.is_retired()).filter_map(|seat| seat.volume).collect();
    let free = (0..).filter(|volume| !taken.contains(volume) && !stranded.contains(volume));
    let needs_one =
        |seat: &&Seat| seat.phase() == Phase::Pending && seat.volume.is_none_or(|it| stranded.contains(&it));
    seats.iter().filter(needs_one).zip(free).map(|(seat, volume)| SeatEvent::Mount(volume).to(seat)).collect()
}

/// The volumes of pods that were given up, and that may keep them for as long as their node is away.
fn stranded(seats: &Seats) -> BTreeSet<u32> {
    let is_awaited =
        |pod: &Pod| seats.get(pod.seat).is_some_and(|seat| seat.phase() != Phase::Lost && seat.pod == pod.name);
    let given_up = seats.all_pods().filter(|pod| !is_awaited(pod));
    given_up.filter_map(|pod| pod.volume.filter(|it| pod.uses_volume(*it))).collect()
}

/// Applies `whenScaled`. Only the volume of a seat that was seen to retire is ever deleted: a resource that was restored
/// from a backup starts small, and may yet need them all.
pub fn retain(seats: &Seats, at_size: bool) -> (Option<VolumeStatus>, Vec<Action>) {
    let resource = seats.resource;
    let VolumeStatus { retired, deleting } = resource.status.volumes.as_deref().cloned().unwrap_or_default();
    let (mut retired, mut deleting) = (BTreeSet::from_iter(retired), BTreeSet::from_iter(deleting));
    deleting.retain(|volume| !seats.calls.deleted_volumes.contains(volume));
    let policy = resource.spec.persistent_volume_claim_retention_policy.unwrap_or_default();
    // As in a StatefulSet, a later change to Delete leaves alone what was retained.
    if policy.when_scaled != Retention::Delete {
        return (None, Vec::new());
    }
    retired.extend(seats.iter().filter(|seat| seat.phase() == Phase::Retiring).filter_map(|seat| seat.volume));
    let remaining = seats.iter().filter(|seat| !matches!(seat.phase(), Phase::Retiring | Phase::Retired));
    for volume in remaining.filter_map(|seat| seat.volume) {
        retired.remove(&volume);
    }
    let may_act = resource.freeze.is_none() && !resource.deleted && resource.revision.is_some();
    if may_act && at_size && seats.iter().all(Seat::is_in_use) {
        let is_mounted = |volume: &u32| seats.all_pods().any(|pod| !pod.gone && pod.volume == Some(*volume));
        deleting.extend(retired.extract_if(.., |volume| !is_mounted(volume)));
    }
    let is_due = may_act && seats.calls.failed_claim_deletion.is_none_or(|at| seats.passed(at, RETRY_CLAIM_DELETION));
    let (retired, deleting) = (Vec::from_iter(retired), Vec::from_iter(deleting));
    let action = (is_due && !deleting.is_empty()).then(|| Action::DeleteClaims { volumes: deleting.clone() });
    let status = Some(VolumeStatus { retired, deleting }).filter(|status| *status != VolumeStatus::default());
    (status, Vec::from_iter(action))
}
