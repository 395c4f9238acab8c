//! Rebalances, as far as two readings show them.

use std::collections::BTreeMap;

use super::reading::{Reading, State};

/// Exact under KIP-848. A classic broker shows no generation, so there it is a lower bound.
pub fn between(before: &Reading, after: &Reading) -> u64 {
    if let Some(epoch) = after.assignment_epoch {
        let earlier = before.assignment_epoch.or(before.members.is_empty().then_some(0));
        return earlier.map_or(1, |earlier| u64::try_from(epoch.saturating_sub(earlier)).unwrap_or(0));
    }
    u64::from(after.state == State::Stable && (before.state != State::Stable || owners(before) != owners(after)))
}

/// A static member that restarts keeps its place, so it goes by its instance id.
fn owners(reading: &Reading) -> impl PartialEq {
    let members = reading.members.iter();
    members
        .map(|member| (member.instance_id.as_ref().unwrap_or(&member.id), &member.assignment))
        .collect::<BTreeMap<_, _>>()
}
