//! Watches the cluster, carries out plans and holds the lease. It decides nothing.
//!
//! Each resource has a task of its own (`worker`), so that one that is broken or slow delays no other.

mod actions;
mod allowance;
mod budget;
mod dry_run;
mod groups;
pub mod history;
mod kubernetes;
mod lease;
mod pod_view;
mod pods;
mod rivals;
mod secrets;
mod source;
mod ticket;
mod turns;
mod worker;
mod workload;

use std::{sync::Arc, time::Duration};

use k8s_openapi::NamespaceResourceScope;
use kube::{Api, Client, Resource, api::ListParams};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use self::secrets::read_secret;
use self::{
    allowance::{Allowance, Rereads},
    lease::Leadership,
    pods::Pods,
    rivals::Rivals,
    secrets::Secrets,
};
use crate::{
    api::{self, ConsumerGroup, Policy, Problem},
    kafka::Clusters,
    plan::FROZEN,
    render::GateSettings,
    telemetry::{Metrics, Viewers},
};

const READ_INTERVAL: Duration = Duration::from_secs(5);
/// For all groups together.
const FIGURE_WRITES_PER_SECOND: u32 = 10;
const STRAY_REPLACED_EVERY: Duration = Duration::from_secs(30);

pub struct Options {
    /// `None` watches all.
    pub namespace: Option<String>,
    /// A label selector for the resources. `None` takes all.
    pub selector: Option<String>,
    pub lease_name: String,
    pub identity: String,
    pub gate: GateSettings,
    pub policy: Policy,
}

pub struct Operator {
    client: Client,
    options: Options,
    pods: Pods,
    rivals: Rivals,
    secrets: Secrets,
    clusters: Clusters,
    /// For writes to status that hold no decision and no condition.
    figure_writes: Allowance,
    rereads: Rereads,
    /// For pods that run outside their groups.
    replacements: Allowance,
    pub viewers: Viewers,
    frozen: watch::Sender<bool>,
    metrics: Arc<Metrics>,
}

impl Operator {
    pub fn new(client: Client, options: Options, metrics: Arc<Metrics>) -> Arc<Self> {
        let for_kafka = metrics.clone();
        let clusters =
            Clusters::new(READ_INTERVAL, Arc::new(move |api, took, ok| for_kafka.kafka_request(api, took, ok)));
        Arc::new(Self {
            client,
            options,
            pods: Pods::default(),
            rivals: Rivals::default(),
            secrets: Secrets::default(),
            clusters,
            figure_writes: Allowance::per_second(FIGURE_WRITES_PER_SECOND),
            rereads: Rereads::default(),
            replacements: Allowance::every(STRAY_REPLACED_EVERY),
            viewers: Viewers::default(),
            frozen: watch::Sender::new(false),
            metrics,
        })
    }

    /// True once this replica could lead.
    pub fn readiness(&self) -> watch::Receiver<bool> {
        self.pods.listed()
    }

    /// The API server is the judge of a selector's syntax.
    pub async fn check_selector(&self) -> anyhow::Result<()> {
        let Some(selector) = &self.options.selector else { return Ok(()) };
        let listing = ListParams::default().labels(selector).limit(1);
        match kubernetes::call(self.watched::<ConsumerGroup>().list_metadata(&listing)).await {
            Err(kubernetes::Error::Answered(status)) if status.code == 400 => {
                anyhow::bail!("--selector is not a label selector such as shard=a: {}", status.message)
            }
            _ => Ok(()),
        }
    }

    pub async fn run(self: Arc<Self>, shutdown: CancellationToken) {
        tokio::select! {
            () = self.pods.follow(self.watched()) => {}
            () = self.rivals.follow(self.watched()) => {}
            () = self.announce_freezes() => {}
            () = self.lead_when_elected(&shutdown) => {}
        }
    }

    async fn lead_when_elected(self: &Arc<Self>, shutdown: &CancellationToken) {
        let Options { lease_name, identity, .. } = &self.options;
        let mut leadership = Leadership::new(
            Api::default_namespaced(self.client.clone()),
            lease_name.clone(),
            identity.clone(),
            self.frozen.clone(),
        );
        shutdown.run_until_cancelled(leadership.yield_after_restart()).await;
        loop {
            let election = async {
                let _ = self.readiness().wait_for(|listed| *listed).await;
                self.rivals.await_listing().await;
                leadership.acquire().await;
            };
            if shutdown.run_until_cancelled(election).await.is_none() {
                return;
            }
            tracing::info!("leading");
            self.metrics.set_leading(true);
            tokio::select! {
                () = groups::supervise(self, shutdown) => break,
                () = leadership.hold() => tracing::warn!("lost the lease; standing by"),
            }
            self.metrics.set_leading(false);
        }
        if let Err(error) = leadership.release().await {
            tracing::warn!(%error, "cannot release the lease; it will expire");
        }
    }

    /// Never returns.
    async fn announce_freezes(&self) {
        let mut frozen = self.frozen.subscribe();
        while frozen.changed().await.is_ok() {
            let frozen = *frozen.borrow_and_update();
            tracing::warn!(frozen, "the freeze switch was turned");
            self.metrics.set_frozen(frozen);
        }
    }

    /// The chart gives the Service and the ServiceAccount the Lease's name.
    fn address(&self) -> String {
        format!("{}/{}", self.client.default_namespace(), self.options.lease_name)
    }

    fn freeze(&self) -> Option<Problem> {
        let (lease, switch) = (&self.options.lease_name, api::FREEZE_ANNOTATION);
        let message =
            || format!("An admin has frozen all changes, with the annotation {switch} on the operator's Lease {lease}");
        self.frozen.borrow().then(|| Problem::new(FROZEN, message()))
    }

    fn watched<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        match &self.options.namespace {
            Some(namespace) => Api::namespaced(self.client.clone(), namespace),
            None => Api::all(self.client.clone()),
        }
    }
}
