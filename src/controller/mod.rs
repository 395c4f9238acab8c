//! Watches the cluster, carries out plans and holds the lease. It decides nothing.
//!
//! Each resource has a task of its own (`worker`), so that one that is broken or slow delays no other.

mod actions;
mod allowance;
mod budget;
mod groups;
pub mod history;
mod kubernetes;
mod lease;
mod pod_view;
mod pods;
mod rivals;
mod secrets;
mod source;
mod trial;
mod worker;
mod workload;

use std::{sync::Arc, time::Duration};

use k8s_openapi::NamespaceResourceScope;
use kube::{Api, Client, Resource};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::{lease::Leadership, pods::Pods, rivals::Rivals, secrets::Secrets};
use crate::{api::Policy, kafka::Clusters, render::GateSettings, telemetry::Metrics};

const READ_INTERVAL: Duration = Duration::from_secs(5);

pub struct Options {
    /// `None` watches all.
    pub namespace: Option<String>,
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
            metrics,
        })
    }

    /// True once this replica could lead.
    pub fn readiness(&self) -> watch::Receiver<bool> {
        self.pods.listed()
    }

    pub async fn run(self: Arc<Self>, shutdown: CancellationToken) {
        tokio::select! {
            () = self.pods.follow(self.watched()) => {}
            () = self.rivals.follow(self.watched()) => {}
            () = self.lead_when_elected(&shutdown) => {}
        }
    }

    async fn lead_when_elected(self: &Arc<Self>, shutdown: &CancellationToken) {
        let Options { lease_name, identity, .. } = &self.options;
        let mut leadership =
            Leadership::new(Api::default_namespaced(self.client.clone()), lease_name.clone(), identity.clone());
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

    fn watched<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        match &self.options.namespace {
            Some(namespace) => Api::namespaced(self.client.clone(), namespace),
            None => Api::all(self.client.clone()),
        }
    }
}
