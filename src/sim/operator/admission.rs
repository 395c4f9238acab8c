//! What the operator makes of a pod that is not admitted, as in `controller::actions` and `controller::dry_run`.

use super::call::failed;
use crate::api::Problem;
use crate::plan::{Outcome, Refusal, UNCHECKED};
use crate::sim::app::{App, Flaw};
use crate::sim::time::{Millis, SECOND};
use crate::sim::{cluster::Obstacle, world::World};

const TRY_AGAIN_AFTER: Millis = 10 * SECOND;

impl World {
    /// `None` if the pod is made.
    pub(super) fn admission(&self, app: &App) -> Option<Outcome> {
        let obstacle = self.cluster.obstacle();
        Some(match obstacle {
            // After one failure, a dry run goes first, and that makes no pod whatever its end.
            Some(Obstacle::WebhookHangs) if !self.operator.memory.creation_is_failing() => failed(),
            None | Some(Obstacle::Quota(_)) if app.flaw == Some(Flaw::Refused) => {
                Outcome::Refused(Refusal::Template, "it is forbidden".into())
            }
            Some(Obstacle::Quota(_)) => Outcome::Refused(Refusal::Quota, "exceeded quota".into()),
            _ => Outcome::Refused(Refusal::NotNow, format!("{:?}", obstacle?)),
        })
    }

    pub(super) fn dry_run(&mut self) {
        let operator = &mut self.operator;
        let app = &operator.resource.app;
        if operator.cache.pods.iter().any(|pod| pod.revision == app.revision) {
            (operator.tried, operator.refusal) = (None, None);
            return;
        }
        let stands = |(revision, at): &(String, Millis)| {
            *revision == app.revision && (operator.refusal.is_none() || self.now - at < TRY_AGAIN_AFTER)
        };
        if !operator.tried.as_ref().is_some_and(stands) {
            let reason = match self.cluster.obstacle() {
                Some(Obstacle::WebhookDown | Obstacle::WebhookHangs) => Some(UNCHECKED),
                _ => (app.flaw == Some(Flaw::Refused)).then_some("TemplateRefused"),
            };
            operator.refusal = reason.map(|reason| Problem::new(reason, "the dry run failed"));
            operator.tried = Some((app.revision.clone(), self.now));
        }
    }
}
