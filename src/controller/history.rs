//! A resource's revisions, kept as ControllerRevisions.

use std::time::{Duration, Instant};

use k8s_openapi::{api::apps::v1::ControllerRevision, apimachinery::pkg::runtime::RawExtension};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, ObjectMeta},
};
use serde_json::json;

use super::kubernetes::{Error, call, write_params};
use crate::{
    api::{self, ConsumerGroup, Identity, Revision, Spec},
    render,
};

const RETRY_AFTER: Duration = Duration::from_secs(30);

/// The present revision and the good one.
type Pair = (String, Option<String>);

#[derive(Default)]
pub struct History {
    /// What the objects were last brought into line with.
    recorded: Option<Pair>,
    failed: Option<(Pair, Instant)>,
    /// The good revision, while it is not the present one.
    fallback: Option<(String, Revision)>,
}

impl History {
    pub fn fallback(&self, group: &ConsumerGroup, good: Option<&str>) -> Option<(String, Spec)> {
        let (name, revision) = self.fallback.clone().filter(|(name, _)| Some(name.as_str()) == good)?;
        let spec = revision.applied_to(group.spec.clone());
        (spec.revision().as_ref() == Some(&name)).then_some((name, spec))
    }

    pub async fn refresh(
        &mut self,
        api: &Api<ControllerRevision>,
        group: &ConsumerGroup,
        identity: &Identity,
        present: &str,
        good: Option<&str>,
    ) -> Result<(), Error> {
        let wanted = (present.to_owned(), good.map(Into::into));
        if self.recorded.as_ref() == Some(&wanted) {
            return Ok(());
        }
        if self.failed.as_ref().is_some_and(|(tried, at)| *tried == wanted && at.elapsed() < RETRY_AFTER) {
            return Ok(());
        }
        let stored = list(api, group).await;
        // With no answer the pass fails, and is tried again before any pod is made without the fallback.
        if !stored.as_ref().is_err_and(|error| !error.is_refusal()) {
            self.failed = Some((wanted.clone(), Instant::now()));
        }
        let stored = stored?;
        let last_good = stored.iter().find(|one| name_of(one) == good && good != Some(present));
        self.fallback = last_good.and_then(|one| Some((name_of(one)?.to_owned(), content(one)?)));
        record(api, group, identity, present, &stored).await?;
        let earlier = stored.iter().rev().filter(|one| name_of(one) != Some(present) && name_of(one) != good);
        for one in earlier.skip(group.spec.rollout.revision_history_limit as usize) {
            call(api.delete(&one.name_any(), &DeleteParams::default())).await?;
        }
        (self.recorded, self.failed) = (Some(wanted), None);
        Ok(())
    }
}

/// Oldest first.
pub async fn list(api: &Api<ControllerRevision>, group: &ConsumerGroup) -> Result<Vec<ControllerRevision>, Error> {
    let selector = format!("{}={}", api::GROUP_LABEL, group.name_any());
    let mut stored = call(api.list(&ListParams::default().labels(&selector))).await?.items;
    stored.retain(|one| one.owner_references().iter().any(|owner| Some(&owner.uid) == group.metadata.uid.as_ref()));
    stored.sort_by_key(|one| one.revision);
    Ok(stored)
}

pub fn name_of(stored: &ControllerRevision) -> Option<&str> {
    stored.labels().get(api::REVISION_LABEL).map(String::as_str)
}

pub fn content(stored: &ControllerRevision) -> Option<Revision> {
    serde_json::from_value(stored.data.0.clone()).ok()
}

/// A revision that comes back gets the next number, as a Deployment's does.
async fn record(
    api: &Api<ControllerRevision>,
    group: &ConsumerGroup,
    identity: &Identity,
    present: &str,
    stored: &[ControllerRevision],
) -> Result<(), Error> {
    if stored.last().and_then(name_of) == Some(present) {
        return Ok(());
    }
    let (name, revision) = (
        identity.revision_name(present),
        Some(stored.last().and_then(|last| last.revision).unwrap_or(0).saturating_add(1)),
    );
    if let Some(earlier) = stored.iter().find(|one| name_of(one) == Some(present)) {
        return call(api.replace(&name, &write_params(), &ControllerRevision { revision, ..earlier.clone() }))
            .await
            .map(drop);
    }
    let cause = group.annotations().get_key_value(api::CHANGE_CAUSE_ANNOTATION);
    let metadata = ObjectMeta {
        name: Some(name),
        labels: Some(
            [(api::GROUP_LABEL.into(), group.name_any()), (api::REVISION_LABEL.into(), present.into())].into(),
        ),
        annotations: cause.map(|(key, value)| [(key.clone(), value.clone())].into()),
        owner_references: render::owner(group).map(|owner| vec![owner]),
        ..ObjectMeta::default()
    };
    let data = RawExtension(json!(Revision::of(&group.spec)));
    call(api.create(&write_params(), &ControllerRevision { metadata, revision, data })).await.map(drop)
}
