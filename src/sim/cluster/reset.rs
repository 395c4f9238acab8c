//! What the API server and Kafka do for an OffsetReset.

use super::resource::Reset;
use crate::api::{ResetGroup, ResetSpec};
use crate::plan::{Lookup, Outcome, ResetAnswer, ResetRequest};
use crate::sim::time::{SECOND, timestamp};
use crate::sim::world::World;

impl World {
    /// Fills in the group and, unless the spec has one, the expiry. It takes the place of any reset of that name.
    pub fn create_reset(&mut self, name: &str, mut spec: ResetSpec) {
        let (now, uid) = (timestamp(self.now), self.resource.group.metadata.uid.clone().unwrap_or_default());
        if spec.consumer_group.uid.is_empty() {
            spec.consumer_group = ResetGroup { name: self.identity.name().into(), uid };
        }
        if spec.expires_at == Default::default() {
            spec.expires_at = timestamp(self.now + 1800 * SECOND);
        }
        let (name, version) = (name.to_owned(), self.now.to_string());
        self.resets.retain(|reset| reset.request.name != name);
        let (uid, lookup) = (format!("{name}-{version}"), Some(Ok(Lookup::default())));
        let request = ResetRequest { name, uid, version, created: now, seen: now, spec, is_running: false, lookup };
        self.resets.push(Reset { request, status: None });
    }

    pub(in crate::sim) fn answer_reset(&mut self, answer: &ResetAnswer) -> Outcome {
        let is_meant = |it: &&mut Reset| (&it.request.name, &it.request.version) == (&answer.name, &answer.version);
        let Some(reset) = self.resets.iter_mut().find(is_meant) else { return Outcome::Failed("conflict".into()) };
        reset.status = Some(answer.status.clone());
        reset.request.version.push('+');
        Outcome::Done
    }
}
