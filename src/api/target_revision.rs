//! Which revision the pods are to run: the template's or, once that has failed, the stable one.

use std::borrow::Cow;

use kube::ResourceExt;

use super::{Abort, ConsumerGroup, FORCE_ANNOTATION, OnFailure, PodTemplate, RETRY_ANNOTATION, Spec, Status};

pub struct TargetRevision<'a> {
    /// In a rollback, as an undo would leave it. The stored spec is never changed.
    pub group: Cow<'a, ConsumerGroup>,
    pub revision: Option<String>,
    /// The stable revision and its spec, if that is another.
    pub fallback: Option<(String, Spec)>,
    pub abort: Option<&'a Abort>,
    pub forced: bool,
    pub is_rollback: bool,
    /// From the fallback, which is then no way back. The plan that aborts a canary needs it too.
    pub differs_only_in_config: bool,
}

impl<'a> TargetRevision<'a> {
    /// `revision` is the template's.
    pub fn of(
        group: &'a ConsumerGroup,
        revision: Option<String>,
        stored: &'a Status,
        fallback: Option<(String, Spec)>,
    ) -> Self {
        let forced = stored.is_forced(group.annotation(FORCE_ANNOTATION), revision.as_deref());
        let abort = stored.failure().filter(|failure| group.still_stands(failure, stored, revision.as_deref()));
        let differs_only_in_config =
            fallback.as_ref().is_some_and(|(_, stable)| differ_only_in_config(stable, &group.spec));
        let may_go_back =
            abort.is_some() && group.spec.rollout.on_failure == OnFailure::Rollback && !differs_only_in_config;
        let (is_rollback, (group, revision, fallback)) = match fallback {
            Some((stable, spec)) if may_go_back => {
                (true, (Cow::Owned(ConsumerGroup { spec, ..group.clone() }), Some(stable), None))
            }
            _ => (false, (Cow::Borrowed(group), revision, fallback)),
        };
        Self { group, revision, fallback, abort, forced, is_rollback, differs_only_in_config }
    }
}

/// Charts put a checksum of the config in the template's annotations, so those do not count.
fn differ_only_in_config(one: &Spec, other: &Spec) -> bool {
    let rest = |spec: &Spec| {
        let template = spec.template.as_ref().map(|template| PodTemplate(template.0["spec"].clone()));
        Spec { template, config_stamp: None, ..spec.clone() }.revision()
    };
    one.config_stamp != other.config_stamp && rest(one) == rest(other)
}

impl ConsumerGroup {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations().get(key).map(String::as_str)
    }

    /// The stored one, unless the template has changed since or the user wants another try. A tool that removes the
    /// annotation asks for nothing.
    pub fn standing_abort<'a>(&self, stored: &'a Status, revision: Option<&str>) -> Option<&'a Abort> {
        stored.abort().filter(|abort| self.still_stands(abort, stored, revision))
    }

    fn still_stands(&self, failure: &Abort, stored: &Status, revision: Option<&str>) -> bool {
        let is_retried = self.annotation(RETRY_ANNOTATION).is_some_and(|it| Some(it) != failure.spent_retry.as_deref());
        let is_forced = stored.is_forced(self.annotation(FORCE_ANNOTATION), revision);
        revision == Some(&failure.revision) && !is_retried && !is_forced
    }

    /// The template's, for a reader of the stored resource. What lies outside the spec is as the operator last saw it.
    pub fn revision(&self) -> Option<String> {
        let status = self.status.as_ref();
        let config_stamp = status.and_then(|status| status.config.as_ref()?.stamp.clone());
        match self.spec.template_ref.is_some() || self.spec.kafka_ref.is_some() {
            true => status?.revision.clone(),
            false => Spec { config_stamp, ..self.spec.clone() }.revision(),
        }
    }
}
