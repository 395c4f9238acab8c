//! The observation that tests start from.

use crate::api::{Identity, Spec, Status};
use crate::plan::Observation;

impl<'a> Observation<'a> {
    /// Of a resource with no template, of which nothing has been seen yet.
    #[rustfmt::skip]
    pub fn of(identity: &'a Identity, spec: &'a Spec, status: &'a Status) -> Self {
        Self {
            identity, spec, status, revision: None, fallback: None, force: None, forced: false, deleted: false,
            first_unused_seat: 0, has_turn: false, pods: &[], orphans: &[], snapshot: None, kafka_problem: None,
            additional_groups: &[], replicas_manager: None, workload: None, rival: None, freeze: None, refusal: None,
            abort: None, retry: None, differs_only_in_config: false, template_followed: None,
            earlier_topics: &[], most_nodes_are_lost: false, rival_budgets: &[], guests_need: None,
            successor_events: Default::default(), sidecar_image: "",
        }
    }
}
