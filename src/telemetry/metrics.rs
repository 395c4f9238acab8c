//! The operator's own work, as Prometheus metrics.

use std::time::Duration;

use prometheus::{
    Histogram, HistogramVec, IntCounterVec, IntGauge, Registry, TextEncoder,
    register_histogram_vec_with_registry as histogram_vec, register_histogram_with_registry as histogram,
    register_int_counter_vec_with_registry as counter_vec, register_int_gauge_vec_with_registry as gauge_vec,
    register_int_gauge_with_registry as gauge,
};

use super::groups::Groups;

pub struct Metrics {
    registry: Registry,
    pub groups: Groups,
    leader: IntGauge,
    frozen: IntGauge,
    passes: IntCounterVec,
    pass_seconds: Histogram,
    actions: IntCounterVec,
    kafka_requests: IntCounterVec,
    kafka_seconds: HistogramVec,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        let build = gauge_vec!("evenkeel_build_info", "The operator's version.", &["version"], registry)?;
        build.with_label_values(&[env!("CARGO_PKG_VERSION")]).set(1);
        Ok(Self {
            leader: gauge!("evenkeel_leader", "1 on the replica that holds the lease.", registry)?,
            frozen: gauge!("evenkeel_frozen", "1 while an admin has frozen all changes.", registry)?,
            passes: counter_vec!("evenkeel_reconciles_total", "Reconciles of a resource.", &["result"], registry)?,
            pass_seconds: histogram!("evenkeel_reconcile_duration_seconds", "Time for one reconcile.", registry)?,
            actions: counter_vec!(
                "evenkeel_actions_total",
                "Changes to pods and members.",
                &["action", "result"],
                registry
            )?,
            kafka_requests: counter_vec!(
                "evenkeel_kafka_requests_total",
                "Requests to brokers.",
                &["api", "result"],
                registry
            )?,
            kafka_seconds: histogram_vec!(
                "evenkeel_kafka_request_duration_seconds",
                "Time for one request.",
                &["api"],
                registry
            )?,
            groups: Groups::default(),
            registry,
        })
    }

    /// The most partitions that get series of their own, in all groups together.
    pub fn with_partition_limit(mut self, limit: usize) -> Self {
        self.groups.partition_limit = limit;
        self
    }

    pub fn set_leading(&self, leading: bool) {
        self.leader.set(leading.into());
    }

    pub fn set_frozen(&self, frozen: bool) {
        self.frozen.set(frozen.into());
    }

    pub fn pass(&self, took: Duration, ok: bool) {
        self.passes.with_label_values(&[result(ok)]).inc();
        self.pass_seconds.observe(took.as_secs_f64());
    }

    pub fn action(&self, action: &str, ok: bool) {
        self.actions.with_label_values(&[action, result(ok)]).inc();
    }

    pub fn kafka_request(&self, api: &str, took: Duration, ok: bool) {
        self.kafka_requests.with_label_values(&[api, result(ok)]).inc();
        self.kafka_seconds.with_label_values(&[api]).observe(took.as_secs_f64());
    }

    pub fn chunks(&self) -> prometheus::Result<impl Iterator<Item = String> + Send + use<>> {
        let own = TextEncoder::new().encode_to_string(&self.registry.gather())?;
        Ok(std::iter::once(own).chain(self.groups.text()))
    }

    #[cfg(test)]
    pub fn text(&self) -> prometheus::Result<String> {
        self.chunks().map(Iterator::collect)
    }
}

fn result(ok: bool) -> &'static str {
    if ok { "ok" } else { "error" }
}
