//! What a test does to the cluster, and what it sees there.

use std::{
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::Client;
use serde_json::{Value, json};
use tokio::time::sleep;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    objects::{Objects, merge},
    server::{Fault, Server, answer},
};
use crate::{
    api::{self, Policy, Status},
    controller::{
        leader,
        operator::{Operator, Options},
    },
    render::{OperatorKey, SidecarSettings},
    sync::lock,
    telemetry::Metrics,
};

pub const GROUP: &str = "consumergroups";
pub const NAME: &str = "orders";
pub const WRITE_STATUS: &str = "update consumergroups/status";

pub struct Cluster {
    server: Arc<Mutex<Server>>,
    pub client: Client,
}

/// Dropping it is a crash.
pub struct Replica {
    pub operator: Arc<Operator>,
    pub shutdown: CancellationToken,
    _task: AbortOnDropHandle<()>,
}

pub fn manual(handover: &str, replicas: u32) -> Value {
    let template = json!({"spec": {"containers": [{"name": "app", "image": "app:1"}]}});
    json!({"scaling": {"mode": "Manual"}, "replicas": replicas, "rollout": {"handover": handover}, "template": template})
}

/// In paused time, for showing that something does not happen.
pub async fn wait(seconds: u64) {
    sleep(Duration::from_secs(seconds)).await;
}

impl Cluster {
    pub fn with_group(mut spec: Value) -> Self {
        // Calls of one namespace take turns across the whole process.
        static CLUSTERS: AtomicU32 = AtomicU32::new(0);
        let namespace = format!("shop-{}", CLUSTERS.fetch_add(1, Ordering::Relaxed));
        let mut objects = Objects::new(namespace.clone());
        merge(&mut spec, &json!({"kafka": {"bootstrapServers": "kafka.invalid:9092"}}));
        let (version, metadata) = ("kafka.evenkeel.dev/v1alpha1", json!({"name": NAME}));
        let group = json!({"apiVersion": version, "kind": "ConsumerGroup", "metadata": metadata, "spec": spec});
        objects.create(GROUP, group).unwrap();
        let server = Server { objects, calls: Vec::new(), faults: Default::default(), dead_before: 0 };
        let server = Arc::new(Mutex::new(server));
        let shared = server.clone();
        let client = Client::new(tower::service_fn(move |request| answer(shared.clone(), request)), namespace);
        Self { server, client }
    }

    /// With an operator, and pods that run.
    pub async fn running(spec: Value) -> (Self, Replica) {
        let cluster = Self::with_group(spec.clone());
        let replica = cluster.start("first");
        cluster.until("the pods are made", || spec["replicas"] == cluster.pods().len()).await;
        cluster.pods().iter().for_each(|pod| cluster.run_pod(pod, 0));
        wait(1).await;
        (cluster, replica)
    }

    pub fn start(&self, identity: &str) -> Replica {
        let key = Arc::new(OperatorKey::from_seed(&[0; 32]).unwrap());
        let options = Options {
            namespace: Some(self.client.default_namespace().into()),
            selector: None,
            lease_name: "evenkeel".into(),
            identity: identity.into(),
            reply_budget: 1 << 20,
            sidecars: SidecarSettings {
                image: "gate".into(),
                gate_resources: None,
                pull_secrets: Vec::new(),
                key,
                is_ipv6: false,
            },
            // The group's broker is not allowed, so no socket is ever opened.
            policy: Policy { brokers: vec!["other.kafka.invalid".parse().unwrap()], ..Policy::default() },
        };
        let operator = Operator::new(self.client.clone(), options, Arc::new(Metrics::new().unwrap()));
        let shutdown = CancellationToken::new();
        let _task = AbortOnDropHandle::new(tokio::spawn(leader::run(operator.clone(), shutdown.clone())));
        Replica { operator, shutdown, _task }
    }

    pub fn server(&self) -> MutexGuard<'_, Server> {
        lock(&self.server)
    }

    pub fn fail(&self, call: &'static str, fault: Fault, times: usize) {
        self.server().faults.insert(call, (fault, times));
    }

    /// Ends the faults, each of which must have struck.
    #[track_caller]
    pub fn heal(&self) {
        let faults = std::mem::take(&mut self.server().faults);
        for (call, (_, left)) in faults {
            assert!(left == 0 || (usize::MAX / 2..usize::MAX).contains(&left), "too few calls to {call}");
        }
    }

    pub fn kill_watches(&self) {
        let mut server = self.server();
        server.dead_before = server.calls.len();
    }

    pub fn edit(&self, patch: Value) {
        self.server().objects.patch(GROUP, NAME, patch);
    }

    pub fn set_image(&self, image: &str) {
        self.edit(json!({"spec": {"template": {"spec": {"containers": [{"name": "app", "image": image}]}}}}));
    }

    pub async fn until(&self, what: &str, holds: impl Fn() -> bool) {
        self.within(60, what, holds).await;
    }

    pub async fn within(&self, seconds: u32, what: &str, holds: impl Fn() -> bool) {
        for _ in 0..seconds * 10 {
            if holds() {
                return;
            }
            sleep(Duration::from_millis(100)).await;
        }
        panic!("not within {seconds} s: {what}\n{:#?}\n{}", self.events(), json!(self.status()));
    }

    pub fn calls(&self, call: &str) -> usize {
        self.server().calls.iter().filter(|made| *made == call).count()
    }

    pub fn list(&self, resource: &str) -> Vec<Value> {
        self.server().objects.list(resource)
    }

    pub fn pods(&self) -> Vec<String> {
        self.list("pods").iter().map(|pod| pod["metadata"]["name"].as_str().unwrap().into()).collect()
    }

    pub fn pod(&self, name: &str) -> Value {
        self.server().objects.get("pods", name).unwrap()
    }

    /// By the pods' labels.
    pub fn seats_of_pods(&self) -> Vec<u32> {
        let seat = |pod: &Value| pod["metadata"]["labels"][api::SEAT_LABEL].as_str().unwrap().parse().unwrap();
        self.list("pods").iter().map(seat).collect()
    }

    pub fn status(&self) -> Status {
        serde_json::from_value::<Option<_>>(self.list(GROUP)[0]["status"].clone()).unwrap().unwrap_or_default()
    }

    pub fn stall(&self) -> Option<Condition> {
        self.status().condition("Stalled").filter(|stalled| stalled.status == "True").cloned()
    }

    /// Each as "Warning PodLost: its note".
    pub fn events(&self) -> Vec<String> {
        let line = |event: &Value| {
            let [kind, reason, note] = ["type", "reason", "note"].map(|field| event[field].as_str().unwrap());
            format!("{kind} {reason}: {note}")
        };
        self.list("events").iter().map(line).collect()
    }

    pub fn events_of(&self, start: &str) -> Vec<String> {
        self.events().into_iter().filter(|event| event.starts_with(start)).collect()
    }

    #[track_caller]
    pub fn assert_no_seat_was_retired(&self) {
        assert_eq!(self.events_of("Warning PodLost"), [""; 0]);
        let Status { seats, next_seat, .. } = self.status();
        assert!(next_seat == Some(seats.len() as u32) && !seats.iter().any(|it| it.is_retired()), "{seats:#?}");
    }
}
