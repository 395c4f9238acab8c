//! Writes a plan's status, conditional on the version that was planned on. That is what makes its actions safe.

use std::time::Duration;

use tokio::{sync::watch, time::Instant};

use super::{
    allowance::{Allowance, Place},
    kubernetes::{Error, Namespace, version_of},
    latest::{Latest, offer},
};
use crate::{
    api::{Change, ConsumerGroup, Status},
    plan::Plan,
};

const LAG_IN_STATUS_EVERY: Duration = Duration::from_secs(15);

pub struct Store {
    written: Instant,
    /// In the queue for writing figures.
    pub place: Place,
    /// A status that the API server does not hold whole, with the version that it stands for: the resource is deleted, or
    /// the CRD of an earlier release has dropped our newer fields.
    own_copy: Option<(Option<u64>, Status)>,
}

impl Store {
    pub fn new() -> Self {
        Self { written: Instant::now(), place: Place::default(), own_copy: None }
    }

    pub fn status(&self, group: &ConsumerGroup) -> Status {
        let own = self.own_copy.as_ref().filter(|(version, _)| version.is_none_or(|it| it == version_of(group)));
        own.map(|(_, status)| status).or(group.status.as_ref()).cloned().unwrap_or_default()
    }

    pub fn keep_for_deleted(&mut self, status: Status) {
        self.own_copy = Some((None, status));
    }

    /// A write that holds no decision and no condition waits for its turn among all groups.
    pub fn is_due(&mut self, stored: &Status, status: &Status, plan: &Plan, figure_writes: &Allowance) -> bool {
        let patience = match status.change_from(stored) {
            _ if !plan.actions.is_empty() || plan.set_replicas.is_some() || plan.rescale.is_some() => return true,
            Change::News => return true,
            Change::None => return false,
            Change::Membership => Duration::ZERO,
            Change::Figures => LAG_IN_STATUS_EVERY,
        };
        self.written.elapsed() >= patience && figure_writes.grants(&mut self.place)
    }

    pub async fn write(
        &mut self,
        namespace: &Namespace,
        latest: &watch::Sender<Latest>,
        group: &ConsumerGroup,
        status: Status,
        replicas: Option<u32>,
    ) -> Result<(), Error> {
        let mut update = ConsumerGroup { status: Some(status.clone().with_seats_packed()), ..group.clone() };
        if let Some(replicas) = replicas {
            update.metadata.resource_version = namespace.write_replicas(group, replicas).await?;
        }
        let mut written = namespace.write_status(&update).await?;
        let is_packed = |group: &ConsumerGroup| group.status.as_ref().is_some_and(|it| it.packed_seats.is_some());
        // A CRD of an earlier release drops the field.
        if is_packed(&update) && !is_packed(&written) {
            written = namespace.write_status(&ConsumerGroup { status: Some(status.clone()), ..written }).await?;
        }
        let is_pruned = status.rollout.is_some() && written.status.as_ref().is_none_or(|it| it.rollout.is_none());
        if is_pruned && self.own_copy.is_none() {
            tracing::warn!("the CRD is of an earlier release, so a new leader will know less; upgrade it");
        }
        self.own_copy = is_pruned.then(|| (Some(version_of(&written)), status));
        self.written = Instant::now();
        offer(latest, written);
        Ok(())
    }
}
