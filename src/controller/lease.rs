//! Leadership. A leader that cannot renew stops acting before anyone else may start.

use std::time::Duration;

use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Api, ResourceExt, api::ObjectMeta};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    kubernetes::{Error, MANAGER, call_at_once as call, write_params},
    operator::{Operator, Options},
};
use crate::{api::FREEZE_ANNOTATION, clock};

const DURATION: Duration = Duration::from_secs(15);
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(2);

pub struct Leadership<'a> {
    operator: &'a Operator,
    api: Api<Lease>,
    name: &'a String,
    identity: &'a String,
    /// The last version that another replica held, and when we first saw it. Only our own clock is used, so skew does not matter.
    observed: Option<(Option<String>, Instant)>,
    renewed: Instant,
}

impl<'a> Leadership<'a> {
    pub fn new(operator: &'a Operator) -> Self {
        let Options { lease_name: name, identity, .. } = &operator.options;
        let api = Api::default_namespaced(operator.client.clone());
        Self { operator, api, name, identity, observed: None, renewed: Instant::now() }
    }

    pub async fn acquire(&mut self) {
        loop {
            match self.take_or_renew().await {
                Ok(true) => return,
                Err(error) if !error.is_stale() => tracing::warn!(%error, lease = self.name, "cannot take the lease"),
                _ => {}
            }
            sleep(RETRY).await;
        }
    }

    /// Returns when the lease can no longer be trusted.
    pub async fn hold(&mut self) {
        loop {
            let deadline = self.renewed + RENEW_DEADLINE;
            let renewal = async {
                sleep(RETRY).await;
                self.take_or_renew().await
            };
            match timeout_at(deadline, renewal).await {
                Ok(Ok(true)) => {}
                Ok(Err(error)) => tracing::warn!(%error, "cannot renew the lease"),
                Ok(Ok(false)) | Err(_) => return,
            }
        }
    }

    /// A leader whose container was restarted has missed exits that a standby saw, so the standby goes first.
    pub async fn yield_after_restart(&self) {
        if self.release().await.is_ok_and(|was_ours| was_ours) {
            sleep(2 * RETRY).await;
        }
    }

    /// Lets a standby take over at once. Returns whether the lease was ours.
    pub async fn release(&self) -> Result<bool, Error> {
        let mut lease = call(self.api.get(self.name)).await?;
        let was_ours = lease.spec.get_or_insert_default().holder_identity.take().as_ref() == Some(self.identity);
        if was_ours {
            call(self.api.replace(self.name, &write_params(), &lease)).await?;
        }
        Ok(was_ours)
    }

    async fn take_or_renew(&mut self) -> Result<bool, Error> {
        let started = Instant::now();
        let stored = call(self.api.get_opt(self.name)).await;
        self.operator.health.api_server_answered(stored.is_ok());
        let stored = stored?;
        let metadata = ObjectMeta { name: Some(self.name.clone()), ..ObjectMeta::default() };
        let mut lease = stored.clone().unwrap_or(Lease { metadata, spec: None });
        // The annotation is on the Lease, because every replica reads it before it leads, and no upgrade rewrites it.
        let frozen =
            lease.annotations().get(FREEZE_ANNOTATION).is_some_and(|it| !it.trim().eq_ignore_ascii_case("false"));
        self.operator.set_frozen(frozen);
        let (spec, now) = (lease.spec.get_or_insert_default(), MicroTime(clock::now()));
        if spec.holder_identity.as_ref() != Some(self.identity) {
            let held = spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty());
            if held && !self.has_expired(&lease.metadata.resource_version) {
                return Ok(false);
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        let sent = spec.renew_time.insert(now).0;
        spec.lease_duration_seconds = DURATION.as_secs().try_into().ok();
        let written = match stored {
            Some(_) => call(self.api.replace(self.name, &write_params(), &lease)).await?,
            None => call(self.api.create(&write_params(), &lease)).await?,
        };
        let ours = written.managed_fields().iter().find(|fields| fields.manager.as_deref() == Some(MANAGER));
        ours.and_then(|fields| fields.time.as_ref()).inspect(|time| clock::follow(time.0, sent));
        self.renewed = started;
        Ok(true)
    }

    fn has_expired(&mut self, version: &Option<String>) -> bool {
        self.observed.take_if(|(seen, _)| seen != version);
        self.observed.get_or_insert_with(|| (version.clone(), Instant::now())).1.elapsed() >= DURATION
    }
}
