//! Rebalances, as far as two readings show them.

use std::collections::BTreeMap;

use super::reading::{Reading, State};

/// A classic broker shows no generation, and a KIP-848 epoch can rise by several in one assignment, so two readings
/// cannot tell how many there were.
pub fn rebalanced(before: &Reading, after: &Reading) -> bool {
    match after.assignment_epoch {
        Some(_) => after.assignment_epoch != before.assignment_epoch,
        None => after.state == State::Stable && (before.state != State::Stable || owners(before) != owners(after)),
    }
}

/// A static member that restarts keeps its place, so it goes by its instance id.
fn owners(reading: &Reading) -> impl PartialEq {
    let members = reading.members.iter();
    members
        .map(|member| (member.instance_id.as_ref().unwrap_or(&member.id), &member.assignment))
        .collect::<BTreeMap<_, _>>()
}
