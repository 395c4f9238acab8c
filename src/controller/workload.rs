//! The `/scale` of the workload that a resource refers to.

use std::time::Duration;

use k8s_openapi::api::autoscaling::v1::{Scale, ScaleSpec};
use kube::{
    Api,
    api::{ApiResource, DynamicObject},
    core::GroupVersion,
    discovery,
};
use tokio::time::Instant;

use super::{
    kubernetes::{Error, Namespace, call, write_params},
    rate_limits::{PollLimiter, PollReservation},
};
use crate::{
    api::{Problem, WorkloadRef},
    plan::Workload,
};

/// `/scale` cannot be watched, so it is polled. It is also read whenever the group's number of members changes.
const AT_REST: Duration = Duration::from_secs(60);
const CHANGING: Duration = Duration::from_secs(2);
const AFTER_FAILURE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct WorkloadScale {
    found: Option<(WorkloadRef, ApiResource)>,
    scale: Option<Scaled>,
    unreadable: Option<Problem>,
    not_scaled: Option<Problem>,
    /// The last read or write failed. One transient error is not reported as a stall, but a second in a row is.
    read_failed: bool,
    write_failed: bool,
    /// When it was last read, for which reference, and how many members the group had.
    read: Option<(Instant, WorkloadRef, Option<usize>)>,
    written: Option<Instant>,
    reservation: PollReservation,
}

/// What is kept of a `Scale`.
struct Scaled {
    uid: Option<String>,
    workload: Workload,
    selector: Option<String>,
}

impl From<Scale> for Scaled {
    fn from(Scale { metadata, spec, status }: Scale) -> Self {
        let count = |replicas: Option<i32>| replicas.and_then(|replicas| replicas.try_into().ok()).unwrap_or(0);
        let (replicas, pods) = (count(spec.and_then(|it| it.replicas)), count(status.as_ref().map(|it| it.replicas)));
        Self { uid: metadata.uid, workload: Workload { replicas, pods }, selector: status.and_then(|it| it.selector) }
    }
}

impl WorkloadScale {
    pub fn workload(&self) -> Option<Workload> {
        self.scale.as_ref().map(|scale| scale.workload)
    }

    pub fn selector(&self) -> Option<&str> {
        self.scale.as_ref()?.selector.as_deref()
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.unreadable.as_ref().or(self.not_scaled.as_ref())
    }

    /// Forgets a failed write, since none is wanted any more. That is known only if the step has seen the scale.
    pub fn needs_no_write(&mut self) {
        if self.scale.is_some() {
            (self.not_scaled, self.write_failed) = (None, false);
        }
    }

    pub async fn refresh(
        &mut self,
        namespace: &Namespace,
        wanted: Option<&WorkloadRef>,
        members: Option<usize>,
        polls: &PollLimiter,
    ) {
        let Some(wanted) = wanted else { return *self = Self::default() };
        let interval = match () {
            () if self.scale.is_none() || self.read_failed => AFTER_FAILURE,
            () if self.written.is_some_and(|at| at.elapsed() < AT_REST) => CHANGING,
            () => AT_REST,
        };
        let unchanged = self.read.as_ref().filter(|(_, of, then)| (of, *then) == (wanted, members));
        let must_wait = |at: &Instant| {
            at.elapsed() < interval
                || (interval != CHANGING && !polls.acquire(&mut self.reservation, self.scale.is_none()))
        };
        if unchanged.map(|(at, ..)| at).is_some_and(must_wait) {
            return;
        }
        self.read = Some((Instant::now(), wanted.clone(), members));
        let outcome = self.read(namespace, wanted).await;
        (self.unreadable, self.scale) = (outcome.as_ref().err().cloned(), outcome.ok());
    }

    async fn read(&mut self, namespace: &Namespace, wanted: &WorkloadRef) -> Result<Scaled, Problem> {
        let kind = match self.found.take().filter(|(found, _)| found == wanted) {
            Some((_, kind)) => kind,
            None => {
                self.scale = None;
                find_kind(namespace, wanted).await?
            }
        };
        let outcome = call(api(namespace, &kind).get_scale(wanted.name.trim())).await;
        self.found = Some((wanted.clone(), kind));
        let failed_before = std::mem::replace(&mut self.read_failed, outcome.is_err());
        match outcome {
            Ok(scale) => Ok(scale.into()),
            Err(error)
                if !error.is_lasting()
                    && !failed_before
                    && let Some(last) = self.scale.take() =>
            {
                Ok(last)
            }
            Err(Error::Answered(status)) if status.code == 404 => Err(Problem::new(
                "WorkloadMissing",
                format!("spec.workloadRef: there is no {wanted} in this namespace"),
            )),
            Err(error) => {
                Err(Problem::new("WorkloadUnreadable", format!("Cannot read the /scale of {wanted}: {error}")))
            }
        }
    }

    /// Returns false if the workload had changed since it was read.
    pub async fn write(&mut self, namespace: &Namespace, replicas: u32) -> Result<bool, Error> {
        let (Some((wanted, kind)), Some(scale)) = (&self.found, &self.scale) else { return Ok(false) };
        let api = api(namespace, kind);
        let (name, spec) = (wanted.name.trim(), Some(ScaleSpec { replicas: replicas.try_into().ok() }));
        let read = self.read.take().map(|(_, of, members)| (Instant::now(), of, members));
        // The version moves with the workload's status too, so what counts is that the replicas are as they were.
        let latest = call(api.get_scale(name)).await?;
        let now = Scaled::from(latest.clone());
        if (now.workload.replicas, &now.uid) != (scale.workload.replicas, &scale.uid) {
            return Ok(false);
        }
        match call(api.replace_scale(name, &write_params(), &Scale { spec, ..latest })).await {
            Err(error) if error.is_stale() => Ok(false),
            Ok(_) => {
                self.written = Some(Instant::now());
                self.needs_no_write();
                Ok(true)
            }
            Err(error) if !error.is_lasting() && !self.write_failed => {
                self.write_failed = true;
                Err(error)
            }
            // Dropping the scale keeps the next steps from asking again until it has been read anew.
            Err(error) => {
                self.not_scaled = Some(Problem::new("WorkloadNotScaled", format!("Cannot scale {wanted}: {error}")));
                (self.read, self.scale) = (read, None);
                Err(error)
            }
        }
    }
}

fn api(namespace: &Namespace, kind: &ApiResource) -> Api<DynamicObject> {
    Api::namespaced_with(namespace.client.clone(), &namespace.name, kind)
}

async fn find_kind(namespace: &Namespace, wanted: &WorkloadRef) -> Result<ApiResource, Problem> {
    let (version, kind) = (wanted.api_version.trim(), wanted.kind.trim());
    let invalid = |fault: String| Problem::new("WorkloadMissing", format!("spec.workloadRef.{fault}"));
    let parsed: GroupVersion = version.parse().map_err(|error| invalid(format!("apiVersion: {error}")))?;
    let served = call(discovery::pinned_group(&namespace.client, &parsed)).await.map_err(|error| match error {
        error if error.is_stale() => invalid(format!("apiVersion: this cluster does not serve {version}")),
        error => Problem::new("WorkloadUnreadable", format!("Cannot look up {version}: {error}")),
    })?;
    let mut kinds = served.recommended_resources().into_iter();
    let (resource, capabilities) = kinds
        .find(|(resource, _)| resource.kind.eq_ignore_ascii_case(kind))
        .ok_or_else(|| invalid(format!("kind: {version} has no kind {kind:?}")))?;
    if !capabilities.subresources.iter().any(|(subresource, _)| subresource.plural == "scale") {
        return Err(invalid(format!("kind: a {kind} has no /scale subresource; name the workload that has one")));
    }
    Ok(resource)
}
