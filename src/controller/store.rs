//! Writes a plan's status, conditional on the version that was planned on. That is what makes its actions safe.

use std::{borrow::Cow, time::Duration};

use jiff::Timestamp;
use kube::ResourceExt;
use tokio::{sync::watch, time::Instant};

use super::{
    allowance::{Allowance, Place},
    kubernetes::{Error, Namespace, call},
    latest::{Latest, keep_newer},
};
use crate::{
    api::{Change, ConsumerGroup, Seat, Status},
    plan::Plan,
};

const LAG_IN_STATUS_EVERY: Duration = Duration::from_secs(15);
const SHORT_QUEUE: Duration = Duration::from_millis(500);

pub struct Store {
    written: Instant,
    /// In the queue for writing figures.
    place: Place,
    /// The write that is due holds more than figures, so another pass is to follow it.
    is_news: bool,
    /// The status of a deleted resource, which the API server no longer holds.
    own_copy: Option<Box<Status>>,
}

impl Store {
    pub fn new() -> Self {
        Self { written: Instant::now(), place: Place::default(), is_news: true, own_copy: None }
    }

    pub fn status<'a>(&self, group: &'a ConsumerGroup) -> Cow<'a, Status> {
        match &self.own_copy {
            Some(own) => Cow::Owned(Status::clone(own)),
            None => group.status.as_ref().map(Cow::Borrowed).unwrap_or_default(),
        }
    }

    pub fn keep_for_deleted(&mut self, status: Status) {
        self.own_copy = Some(Box::new(status));
    }

    /// A write that holds no decision and no condition waits for its turn among all groups.
    pub fn is_due(&mut self, stored: &Status, status: &Status, plan: &Plan, figure_writes: &Allowance) -> bool {
        let acts = !plan.actions.is_empty() || plan.set_replicas.is_some() || plan.rescale.is_some();
        let change = if acts { Change::News } else { status.change_from(stored) };
        self.is_news = change != Change::Figures;
        let patience = match change {
            Change::News => return true,
            Change::None => return false,
            Change::Membership => Duration::ZERO,
            Change::Figures => LAG_IN_STATUS_EVERY,
        };
        self.written.elapsed() >= patience && figure_writes.grants(&mut self.place)
    }

    /// How long until its turn to write, if that is worth a pass of its own. Figures can go with the next snapshot.
    pub fn wait(&self) -> Option<Duration> {
        self.place.wait().filter(|wait| self.is_news || *wait <= SHORT_QUEUE)
    }

    pub async fn write(
        &mut self,
        namespace: &Namespace,
        latest: &watch::Sender<Latest>,
        group: &ConsumerGroup,
        status: Status,
        replicas: Option<u32>,
        planned: Timestamp,
    ) -> Result<(), Error> {
        let mut update = ConsumerGroup { status: Some(status.clone().with_seats_packed()), ..group.clone() };
        if let Some(replicas) = replicas {
            update.metadata.resource_version = namespace.write_replicas(group, replicas).await?;
        }
        let written = match namespace.write_status(&update).await {
            // If it went through and its pods were not made, they would be taken for lost.
            Err(error) if !error.is_refusal() && bears(&status, planned) => {
                read_back(namespace, group, planned).await.ok_or(error)?
            }
            outcome => outcome?,
        };
        self.written = Instant::now();
        keep_newer(latest, written, self.is_news);
        Ok(())
    }
}

/// A plan's time is to the nanosecond, so no other plan can have put it there.
fn bears(status: &Status, planned: Timestamp) -> bool {
    let changed = |seat: &Seat| seat.since == planned || seat.successor.as_ref().is_some_and(|it| it.since == planned);
    status.seats.iter().any(changed)
}

/// The resource, if it holds this plan's status.
async fn read_back(namespace: &Namespace, group: &ConsumerGroup, planned: Timestamp) -> Option<ConsumerGroup> {
    let found: ConsumerGroup = call(namespace.api().get(&group.name_any())).await.ok()?;
    let mut status = found.status.clone()?;
    status.unpack_seats();
    bears(&status, planned).then_some(found)
}
