//! The Events that do not come from the planner, and which Events are repeats.

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::Status,
    plan::{ABORTED, Note, Reason, passed},
};

/// A Warning whose cause lasts is published again this often, since Kubernetes deletes Events after an hour.
const REPEAT_EVERY: SignedDuration = SignedDuration::from_mins(10);

/// The Warnings that have been published, and when.
#[derive(Debug, Default)]
pub struct RecentWarnings(Vec<(Note, Timestamp)>);

impl RecentWarnings {
    /// Takes all the Events of one pass, and returns those that are worth publishing.
    ///
    /// A Warning that comes in every pass is published once. If it stays away for a pass and comes back, it has
    /// happened again. Failures are the exception: they are retried with a backoff, so they skip passes while they last.
    pub fn without_repeats(&mut self, mut events: Vec<Note>, now: Timestamp) -> Vec<Note> {
        self.0.retain(|(warning, published)| {
            let is_failure = matches!(warning.reason, Reason::ActionFailed | Reason::PodFailing);
            !passed(*published, REPEAT_EVERY, now) && (is_failure || events.contains(warning))
        });
        events.retain(|event| {
            let is_repeat = self.0.iter().any(|(warning, _)| warning == event);
            if event.reason.is_warning() && !is_repeat {
                self.0.push((event.clone(), now));
            }
            !is_repeat
        });
        events
    }
}

pub fn failure(message: String) -> Note {
    Note { reason: Reason::ActionFailed, message }
}

pub fn newly_stalled(stored: &Status, status: &Status) -> Option<Note> {
    let stalled = |status: &Status| status.condition("Stalled").filter(|it| it.status == "True").cloned();
    let stall = stalled(status)?;
    let is_new = stalled(stored).is_none_or(|before| before.reason != stall.reason);
    // An abort has an Event of its own.
    (is_new && stall.reason != ABORTED).then_some(Note { reason: Reason::Stalled, message: stall.message })
}
