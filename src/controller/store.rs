//! The resource as it is stored: its newest known version, and the status write.
//!
//! That write is conditional on the version that the step saw, which is what makes the step's effects safe.

use std::{borrow::Cow, sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::FieldsV1;
use kube::ResourceExt;
use tokio::sync::watch;

use super::{
    kubernetes::{Error, MANAGER, Namespace, call, version_of},
    rate_limits::{RateLimiter, Reservation},
};
use crate::{
    api::{ConsumerGroup, Seat, Status},
    step::StatusWrite,
};

/// If figures must wait longer than this for the rate limit, they go with the next snapshot's pass.
const SHORT_WAIT: Duration = Duration::from_millis(500);

/// The newest version of a resource, from the watch or from our own write.
#[derive(Clone)]
pub struct Latest {
    pub group: Arc<ConsumerGroup>,
    /// Who last set `spec.replicas`, unless we did.
    pub replicas_manager: Option<String>,
    pub deleted: bool,
}

impl Latest {
    pub fn new(mut group: ConsumerGroup, deleted: bool) -> Self {
        let owns_replicas = |fields: &FieldsV1| fields.0.pointer("/f:spec/f:replicas").is_some();
        let entries = group.metadata.managed_fields.take().into_iter().flatten();
        let mut managers = entries
            .filter(|entry| entry.fields_v1.as_ref().is_some_and(owns_replicas))
            .filter_map(|entry| entry.manager);
        if let Some(status) = &mut group.status {
            status.unpack_seats();
            // The parser leaves room for half as many again, in each of thousands of groups.
            status.conditions.shrink_to_fit();
        }
        Self { replicas_manager: managers.find(|manager| manager != MANAGER), group: Arc::new(group), deleted }
    }
}

/// With `wake`, a newer version also starts a pass.
pub fn keep_newer(latest: &watch::Sender<Latest>, group: ConsumerGroup, wake: bool) {
    latest.send_if_modified(|latest| {
        let newer = version_of(&group) > version_of(&*latest.group);
        if newer {
            *latest = Latest::new(group, latest.deleted);
        }
        newer && wake
    });
}

#[derive(Default)]
pub struct Store {
    reservation: Reservation,
    unread_reservation: Reservation,
    /// The last step's status differs from the stored one in more than figures.
    is_news: bool,
    /// The status of a deleted resource, which the API server no longer holds.
    own_copy: Option<Box<Status>>,
}

impl Store {
    pub fn status<'a>(&self, group: &'a ConsumerGroup) -> Cow<'a, Status> {
        match &self.own_copy {
            Some(own) => Cow::Owned(Status::clone(own)),
            None => group.status.as_ref().map(Cow::Borrowed).unwrap_or_default(),
        }
    }

    pub fn keep_for_deleted(&mut self, status: Status) {
        self.own_copy = Some(Box::new(status));
    }

    /// Whether the status is to be written in this pass.
    pub fn is_due(&mut self, write: StatusWrite, figures: &RateLimiter, unread: &RateLimiter) -> bool {
        self.is_news = matches!(write, StatusWrite::Required | StatusWrite::Membership | StatusWrite::Unread);
        match write {
            StatusWrite::Unneeded => false,
            StatusWrite::Figures | StatusWrite::Membership => figures.acquire(&mut self.reservation),
            StatusWrite::Unread => unread.acquire(&mut self.unread_reservation),
            StatusWrite::Required => true,
        }
    }

    /// How long until the rate limit allows the write, if that is worth a pass of its own.
    pub fn wait(&self) -> Option<Duration> {
        let waits = [&self.reservation, &self.unread_reservation].into_iter().filter_map(Reservation::wait);
        waits.min().filter(|wait| self.is_news || *wait <= SHORT_WAIT)
    }

    pub async fn write(
        &self,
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
            // If the write went through and its pods were not made, the next step would take them for lost.
            Err(error) if !error.is_refusal() && changes_a_seat_at(&status, planned) => {
                read_back(namespace, group, planned).await.ok_or(error)?
            }
            outcome => outcome?,
        };
        keep_newer(latest, written, self.is_news);
        Ok(())
    }
}

/// A step's time is exact to the nanosecond, so a seat that changed at that time identifies the step's status.
fn changes_a_seat_at(status: &Status, planned: Timestamp) -> bool {
    let changed = |seat: &Seat| seat.since == planned || seat.successor.as_ref().is_some_and(|it| it.since == planned);
    status.seats.iter().any(changed)
}

/// The resource, if it holds this step's status.
async fn read_back(namespace: &Namespace, group: &ConsumerGroup, planned: Timestamp) -> Option<ConsumerGroup> {
    let found: ConsumerGroup = call(namespace.api().get(&group.name_any())).await.ok()?;
    let mut status = found.status.clone()?;
    status.unpack_seats();
    changes_a_seat_at(&status, planned).then_some(found)
}
