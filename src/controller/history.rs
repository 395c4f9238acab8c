//! Reads and writes a resource's ControllerRevisions, and reserves seat numbers in the newest one.

use std::time::Duration;

use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::{Api, ResourceExt, api::DeleteParams};
use tokio::time::Instant;

use super::kubernetes::{self, Error, call, list_of, write_params};
pub use crate::step::revisions::{content, name_of};
use crate::{
    api::{ConsumerGroup, Revision, Spec},
    clock,
    step::{
        Write,
        revisions::{InUse, first_unused_seat, seats_below, with_seats_below},
    },
};

const RETRY_AFTER: Duration = Duration::from_secs(30);
/// Seat numbers are reserved this many at a time.
const BLOCK: u32 = 1000;

#[derive(Default)]
pub struct History {
    /// The revisions that were in use when the objects were last listed.
    in_use: Option<InUse>,
    /// The newest object is that of the present revision.
    is_recorded: bool,
    /// When to list them again although the same revisions are in use. It is unset once all writes have succeeded.
    retry_at: Option<Instant>,
    /// The stable revision, while it is not the present one.
    fallback: Option<(String, Box<Revision>)>,
    /// No seat has had this number or a higher one. `None` until the revisions have been listed.
    pub first_unused_seat: Option<u32>,
    /// The seat numbers below this are reserved.
    reserved: u32,
}

impl History {
    pub fn fallback(&self, group: &ConsumerGroup, stable: Option<&str>) -> Option<(String, Spec)> {
        let (name, revision) = self.fallback.clone().filter(|(name, _)| Some(name.as_str()) == stable)?;
        let spec = revision.applied_to(group.spec.clone());
        (spec.revision().as_ref() == Some(&name)).then_some((name, spec))
    }

    /// Lists the objects if other revisions are in use than before, or if a write is still to be made.
    pub async fn refresh(
        &mut self,
        api: &Api<ControllerRevision>,
        group: &ConsumerGroup,
        in_use: InUse,
    ) -> Result<Option<Vec<ControllerRevision>>, Error> {
        if self.in_use.as_ref() == Some(&in_use) && self.retry_at.is_none_or(|at| Instant::now() < at) {
            return Ok(None);
        }
        (self.in_use, self.is_recorded, self.retry_at) = (Some(in_use.clone()), false, Some(Instant::now()));
        let listed = self.read(api, group).await.inspect_err(|error| self.back_off(error))?;
        let stable = in_use.stable.filter(|stable| *stable != in_use.present);
        self.fallback = stable.and_then(|stable| {
            let content = content(listed.iter().find(|one| name_of(one) == Some(stable.as_str()))?)?;
            Some((stable, Box::new(content)))
        });
        Ok(Some(listed))
    }

    /// An error that may pass is retried in the very next pass, so that no pod is made without the fallback.
    fn back_off(&mut self, error: &Error) {
        if error.is_lasting() {
            self.retry_at = Some(Instant::now() + RETRY_AFTER);
        }
    }

    /// Lists the revisions, and learns from them which seat numbers may have been used.
    pub async fn read(
        &mut self,
        api: &Api<ControllerRevision>,
        group: &ConsumerGroup,
    ) -> Result<Vec<ControllerRevision>, Error> {
        let listed = list(api, group).await;
        if listed.as_ref().is_err_and(|error| !error.is_lasting()) {
            return listed;
        }
        let readable = listed.as_deref().ok();
        self.first_unused_seat.get_or_insert(first_unused_seat(readable, group.status.as_ref(), clock::now()));
        self.reserved = readable.unwrap_or_default().iter().filter_map(seats_below).max().unwrap_or(0);
        listed
    }

    /// Call this and `prune` in a pass in which `refresh` has returned a list.
    pub async fn record(
        &mut self,
        api: &Api<ControllerRevision>,
        write: Option<&Write<ControllerRevision>>,
    ) -> Result<(), Error> {
        let outcome = kubernetes::write(api, write).await;
        self.is_recorded = outcome.is_ok();
        outcome.inspect_err(|error| self.back_off(error))
    }

    /// Deletes the objects that a step has found to exceed the history limit.
    pub async fn prune(&mut self, api: &Api<ControllerRevision>, names: &[String]) -> Result<(), Error> {
        // The reserved seat numbers are in the old objects until the present revision has one.
        if !self.is_recorded {
            return Ok(());
        }
        for name in names {
            call(api.delete(name, &DeleteParams::default())).await.inspect_err(|error| self.back_off(error))?;
        }
        self.retry_at = None;
        Ok(())
    }

    /// Records that the seat numbers below `next_seat` may be in use.
    pub async fn reserve(
        &mut self,
        api: &Api<ControllerRevision>,
        group: &ConsumerGroup,
        next_seat: u32,
    ) -> Result<(), Error> {
        if next_seat <= self.reserved || !self.is_recorded {
            return Ok(());
        }
        let wanted = next_seat.checked_next_multiple_of(BLOCK).unwrap_or(u32::MAX);
        match list(api, group).await?.pop() {
            Some(newest) => {
                drop(call(api.replace(&newest.name_any(), &write_params(), &with_seats_below(newest, wanted))).await?)
            }
            // Someone has deleted them. The next pass makes the present one again.
            None => (self.in_use, self.is_recorded) = (None, false),
        }
        self.reserved = wanted;
        Ok(())
    }
}

/// Oldest first.
pub async fn list(api: &Api<ControllerRevision>, group: &ConsumerGroup) -> Result<Vec<ControllerRevision>, Error> {
    let mut stored = list_of(api, group).await?;
    stored.retain(|one| one.owner_references().iter().any(|owner| Some(&owner.uid) == group.metadata.uid.as_ref()));
    stored.sort_by_key(|one| one.revision);
    Ok(stored)
}
