//! A resource's revisions, kept as ControllerRevisions. The newest also records which seat numbers may have been used.

use jiff::Timestamp;
use k8s_openapi::{
    api::apps::v1::ControllerRevision,
    apimachinery::pkg::{apis::meta::v1::ObjectMeta, runtime::RawExtension},
};
use serde_json::json;

use super::{Write, inputs::Inputs};
use crate::{
    api::{self, Revision, Status},
    plan, render,
};

/// The first day of 2026, in seconds.
const CLOCK_BASED_SEATS_SINCE: i64 = 1_767_225_600;

/// The revisions that are kept whatever the history limit is.
#[derive(Clone, Debug, PartialEq)]
pub struct InUse {
    pub present: String,
    pub stable: Option<String>,
    /// The revision before the stable one, while that is still being watched.
    pub previous: Option<String>,
}

impl InUse {
    pub fn new(present: &str, stable: Option<String>, stored: &Status) -> Self {
        let previous = stored.analysis().map(|analysis| analysis.previous_revision.clone());
        Self { present: present.into(), stable, previous }
    }

    fn contains(&self, name: Option<&str>) -> bool {
        [Some(self.present.as_str()), self.stable.as_deref(), self.previous.as_deref()].contains(&name)
    }
}

/// The write that records the present revision, and the names of the objects that exceed the history limit.
pub(super) fn changes(inputs: &Inputs) -> (Option<Write<ControllerRevision>>, Vec<String>) {
    let (Some(stored), Some(present)) = (inputs.revisions, inputs.revision) else { return (None, Vec::new()) };
    let in_use = InUse::new(present, plan::stable_revision(inputs.stored, inputs.pods), inputs.stored);
    let unused = stored.iter().rev().filter(|one| !in_use.contains(name_of(one)));
    let too_old = unused.skip(inputs.group.spec.rollout.revision_history_limit as usize);
    (record(inputs, present, stored), too_old.filter_map(|one| one.metadata.name.clone()).collect())
}

fn record(inputs: &Inputs, present: &str, stored: &[ControllerRevision]) -> Option<Write<ControllerRevision>> {
    if stored.last().and_then(name_of) == Some(present) {
        return None;
    }
    let revision = Some(stored.last().and_then(|last| last.revision).unwrap_or(0).saturating_add(1));
    let reserved = stored.iter().filter_map(seats_below).fold(inputs.first_unused_seat, u32::max);
    // An earlier revision that has come back gets the next number, as a Deployment's does.
    if let Some(earlier) = stored.iter().find(|one| name_of(one) == Some(present)) {
        let renumbered = ControllerRevision { revision, ..earlier.clone() };
        return Some(Write::Replace(Box::new(with_seats_below(renumbered, reserved))));
    }
    let group = inputs.group;
    let labels =
        [(api::GROUP_LABEL.into(), group.metadata.name.clone()?), (api::REVISION_LABEL.into(), present.into())];
    let cause = group.annotation(api::CHANGE_CAUSE_ANNOTATION);
    let metadata = ObjectMeta {
        name: Some(inputs.identity.revision_name(present)),
        labels: Some(labels.into()),
        annotations: cause.map(|cause| [(api::CHANGE_CAUSE_ANNOTATION.into(), cause.into())].into()),
        owner_references: render::owner(group).map(|owner| vec![owner]),
        ..ObjectMeta::default()
    };
    let new = ControllerRevision { metadata, revision, data: RawExtension(json!(Revision::of(&group.spec))) };
    Some(Write::Create(Box::new(with_seats_below(new, reserved))))
}

pub fn name_of(stored: &ControllerRevision) -> Option<&str> {
    stored.metadata.labels.as_ref()?.get(api::REVISION_LABEL).map(String::as_str)
}

pub fn content(stored: &ControllerRevision) -> Option<Revision> {
    serde_json::from_value(stored.data.0.clone()).ok()
}

/// A number that no seat has had, nor any higher one. `revisions` is `None` if they may not be read.
pub fn first_unused_seat(revisions: Option<&[ControllerRevision]>, stored: Option<&Status>, now: Timestamp) -> u32 {
    let recorded = revisions.unwrap_or_default().iter().filter_map(seats_below).max();
    match recorded.max(stored.and_then(|status| status.next_seat)) {
        Some(known) => known,
        None if revisions.is_some_and(<[_]>::is_empty) => 0,
        // The first release recorded no numbers. Seconds pass faster than a group uses numbers, so the clock will do.
        None => (now.as_second() - CLOCK_BASED_SEATS_SINCE).clamp(1_000_000, (u32::MAX / 2).into()) as u32,
    }
}

/// Every seat number that has been used is below this one.
pub fn seats_below(stored: &ControllerRevision) -> Option<u32> {
    stored.metadata.annotations.as_ref()?.get(api::SEATS_BELOW_ANNOTATION)?.parse().ok()
}

/// It never lowers the number that is recorded.
pub fn with_seats_below(mut stored: ControllerRevision, number: u32) -> ControllerRevision {
    let number = seats_below(&stored).unwrap_or(0).max(number);
    stored.metadata.annotations.get_or_insert_default().insert(api::SEATS_BELOW_ANNOTATION.into(), number.to_string());
    stored
}
