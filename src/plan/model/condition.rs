//! The grounds for one of the resource's conditions.

use crate::api::Problem;

pub const FROZEN: &str = "Frozen";
/// A refusal's reason, when the API server has not said whether it would take the pod.
pub const UNCHECKED: &str = "TemplateUnchecked";
pub const COMMITS_KEPT: &str = "CommitsKept";

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Condition {
    Fine,
    /// Nothing is wrong, but this is worth knowing.
    FineBut(Problem),
    Wrong(Problem),
    /// The group is rebalancing, so the stored condition stands.
    Unchanged,
    #[default]
    Unknown,
}

impl Condition {
    pub fn wrong(reason: &'static str, message: String) -> Self {
        Self::Wrong(Problem::new(reason, message))
    }
}
