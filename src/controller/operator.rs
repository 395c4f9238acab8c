//! What all of the operator's tasks share.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use k8s_openapi::NamespaceResourceScope;
use kube::{Api, Client, Resource, api::ListParams};
use tokio::sync::watch;

use super::{
    admission::LimitRanges,
    kubernetes::{self, Namespace},
    peers::Peers,
    pods::Pods,
    rate_limits::{PollLimiter, RateLimiter},
    resets::Resets,
    secrets::Secrets,
    watches::{self, Connections, Deployments},
};
use crate::{
    api::{self, ConsumerGroup, Policy, Problem},
    kafka::{Budget, Clusters},
    plan::FROZEN,
    render::SidecarSettings,
    telemetry::{Health, Metrics, Viewers},
};

const READ_INTERVAL: Duration = Duration::from_secs(5);
// These rates are for all groups together.
const FIGURE_WRITES_PER_SECOND: u32 = 10;
const UNREAD_WRITES_PER_SECOND: u32 = 10;
const CONFIG_READS_PER_SECOND: u32 = 10;
const REPLACE_POD_EVERY: Duration = Duration::from_secs(30);

pub struct Options {
    /// `None` watches all.
    pub namespace: Option<String>,
    /// A label selector for the resources. `None` takes all.
    pub selector: Option<String>,
    pub lease_name: String,
    pub identity: String,
    pub sidecars: SidecarSettings,
    pub policy: Policy,
    /// The bytes that all brokers' replies may take together.
    pub reply_budget: usize,
}

pub struct Operator {
    pub(super) client: Client,
    pub(super) options: Options,
    pub(super) pods: Pods,
    pub(super) peers: Peers,
    pub(super) deployments: Deployments,
    pub(super) connections: Connections,
    pub(super) resets: Resets,
    pub(super) limit_ranges: LimitRanges,
    pub(super) secrets: Secrets,
    pub(super) clusters: Clusters,
    /// Limits the status writes that hold no decision and no changed condition.
    pub(super) figure_writes: RateLimiter,
    /// Limits those that only report unread partitions. They must not queue behind a large fleet's figures.
    pub(super) unread_writes: RateLimiter,
    pub(super) polls: PollLimiter,
    /// Limits how often all the ConfigMaps and Secrets of one template are read.
    pub(super) config_reads: RateLimiter,
    /// Limits the replacement of pods that run but are not in their group, since one fault may cause that in every group.
    pub(super) replacements: RateLimiter,
    pub viewers: Viewers,
    pub health: Arc<Health>,
    frozen: AtomicBool,
    pub(super) metrics: Arc<Metrics>,
}

impl Operator {
    pub fn new(client: Client, options: Options, metrics: Arc<Metrics>) -> Arc<Self> {
        let for_kafka = metrics.clone();
        let clusters = Clusters::within(
            Budget::new(options.reply_budget),
            READ_INTERVAL,
            Arc::new(move |api, took, ok| for_kafka.kafka_request(api, took, ok)),
        );
        Arc::new(Self {
            client,
            pods: Pods::default(),
            options,
            peers: Peers::default(),
            deployments: Deployments::default(),
            connections: Connections::default(),
            resets: Resets::default(),
            limit_ranges: LimitRanges::default(),
            config_reads: RateLimiter::per_second(CONFIG_READS_PER_SECOND),
            secrets: Secrets::default(),
            clusters,
            figure_writes: RateLimiter::per_second(FIGURE_WRITES_PER_SECOND),
            unread_writes: RateLimiter::per_second(UNREAD_WRITES_PER_SECOND),
            polls: PollLimiter::default(),
            replacements: RateLimiter::every(REPLACE_POD_EVERY),
            viewers: Viewers::default(),
            frozen: AtomicBool::new(false),
            metrics,
            health: Arc::default(),
        })
    }

    /// True once this replica could lead.
    pub fn readiness(&self) -> watch::Receiver<bool> {
        self.pods.listed.subscribe()
    }

    /// Asks the API server whether the selector's syntax is valid.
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

    /// The chart gives the Service and the ServiceAccount the Lease's name.
    pub(super) fn address(&self) -> String {
        format!("{}/{}", self.client.default_namespace(), self.options.lease_name)
    }

    pub(super) fn set_frozen(&self, frozen: bool) {
        if self.frozen.swap(frozen, Ordering::SeqCst) != frozen {
            tracing::warn!(frozen, "the freeze annotation has changed");
            self.metrics.set_frozen(frozen);
        }
    }

    pub(super) fn freeze(&self) -> Option<Problem> {
        let (lease, switch) = (&self.options.lease_name, api::FREEZE_ANNOTATION);
        let message =
            || format!("An admin has frozen all changes, with the annotation {switch} on the operator's Lease {lease}");
        self.frozen.load(Ordering::SeqCst).then(|| Problem::new(FROZEN, message()))
    }

    pub(super) fn namespace(&self, name: String) -> Namespace {
        Namespace { client: self.client.clone(), name }
    }

    pub(super) fn watched<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        let client = watches::with_deadlines(self.client.clone());
        match &self.options.namespace {
            Some(namespace) => Api::namespaced(client, namespace),
            None => Api::all(client),
        }
    }
}
