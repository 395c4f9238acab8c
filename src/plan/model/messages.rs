//! What the user is told: conditions, Events, and the wording that they share.

use crate::api::Problem;

pub const FROZEN: &str = "Frozen";
/// A refusal's reason, when the API server has not said whether it would take the pod.
pub const UNCHECKED: &str = "TemplateUnchecked";
pub const COMMITS_KEPT: &str = "CommitsKept";
const LISTED: usize = 5;

/// What one of the resource's conditions is to say.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Condition {
    Fine,
    /// Nothing is wrong, but this is worth knowing.
    FineBut(Problem),
    Wrong(Problem),
    /// This pass cannot tell, so the stored condition stays.
    Unchanged,
    #[default]
    Unknown,
}

impl Condition {
    pub fn wrong(reason: &'static str, message: String) -> Self {
        Self::Wrong(Problem::new(reason, message))
    }
}

/// A Kubernetes Event for the user.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub reason: Reason,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    ScaledUp,
    ScaledDown,
    ReplicasReset,
    PartitionsMoved,
    RollingPod,
    RevisionProved,
    RevisionSuspected,
    RevisionCleared,
    RolloutAborted,
    RevisionSlower,
    ReplacingPod,
    PodLost,
    PodFailing,
    Stalled,
    PartitionsUnread,
    BadRecord,
    OffsetsReset,
    OffsetResetFailed,
    MembersRemoved,
    SeatsRebuilt,
    ActionFailed,
    InvalidResource,
    Rebalanced,
    /// A rebalance that nobody meant.
    MemberLost,
    Advice,
}

impl Reason {
    pub fn is_diagnosis(self) -> bool {
        matches!(self, Self::Rebalanced | Self::MemberLost | Self::Advice)
    }

    pub fn is_warning(self) -> bool {
        let is_change = matches!(
            self,
            Self::ScaledUp | Self::ScaledDown | Self::PartitionsMoved | Self::RollingPod | Self::ReplacingPod
        );
        !is_change
            && !matches!(
                self,
                Self::RevisionProved
                    | Self::RevisionCleared
                    | Self::MembersRemoved
                    | Self::Rebalanced
                    | Self::OffsetsReset
            )
    }
}

pub fn count(number: impl TryInto<u32> + std::fmt::Display + Copy, noun: &str) -> String {
    let one = number.try_into().is_ok_and(|number| number == 1);
    format!("{number} {noun}{}", if one { "" } else { "s" })
}

/// The first few of `names`, so that a message stays short for any group.
pub fn some_of<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let names: Vec<T> = names.into_iter().collect();
    let listed = names.iter().take(LISTED).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > LISTED { format!("{listed} and {} more", names.len() - LISTED) } else { listed }
}

pub fn capitalised(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}
