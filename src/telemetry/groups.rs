//! Each group's metrics. They are built anew for every scrape, so what is unknown or deleted is absent, not zero.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use prometheus::{
    Registry, proto::MetricFamily, register_gauge_vec_with_registry as real_gauge_vec,
    register_int_counter_vec_with_registry as counter_vec, register_int_gauge_vec_with_registry as gauge_vec,
};

use crate::{
    api::Status,
    group::reading::{Reading, total_lag},
};

const LABELS: [&str; 3] = ["namespace", "name", "group"];

type Figure = fn(&Status, Option<&Reading>) -> Option<i64>;

const GAUGES: [(&str, &str, Figure); 10] = [
    ("lag_records", "Records not yet committed.", |status, _| status.lag),
    ("lag_seconds", "The age of the oldest of those records.", |status, _| status.lag_seconds.map(Into::into)),
    ("blocked_records", "Records behind an open transaction, which are not lag.", |_, reading| {
        Some(reading?.topics.values().flatten().fold(0, |sum, partition| partition.blocked.saturating_add(sum)))
    }),
    ("partitions", "Partitions of the group's topics.", |status, _| status.partitions.map(Into::into)),
    ("members", "Members of the group.", |status, _| status.members.map(Into::into)),
    ("idle_members", "Members with no partition.", |status, _| status.idle_members.map(Into::into)),
    ("replicas", "Pods that exist and are not being stopped.", |status, _| status.replicas.map(Into::into)),
    ("ready_replicas", "Pods that are Ready.", |status, _| status.ready_replicas.map(Into::into)),
    ("updated_replicas", "Pods on the present revision.", |status, _| status.updated_replicas.map(Into::into)),
    ("desired_replicas", "Pods that the operator chooses or advises.", |status, _| {
        status.desired_replicas.map(Into::into)
    }),
];

const RATES: [(&str, &str); 2] = [
    ("arrival_records_per_second", "Records that arrived, over the last 30 s."),
    ("capacity_records_per_second", "Records that one member can handle, as learned for a lag target."),
];

struct Snapshot {
    gauges: [Option<i64>; GAUGES.len()],
    rates: [Option<f64>; RATES.len()],
    topic_lags: Vec<(String, i64)>,
    conditions: Vec<(String, bool)>,
    rebalances: u64,
}

#[derive(Clone, Default)]
pub struct Groups(Arc<Mutex<HashMap<[String; 3], Snapshot>>>);

impl Groups {
    fn snapshots(&self) -> MutexGuard<'_, HashMap<[String; 3], Snapshot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn series(&self, labels: [String; 3]) -> GroupSeries {
        GroupSeries { groups: self.clone(), labels, shown: false }
    }

    pub fn gather(&self) -> prometheus::Result<Vec<MetricFamily>> {
        let registry = Registry::new_custom(Some("evenkeel_group".into()), None)?;
        let with = |label| [LABELS[0], LABELS[1], LABELS[2], label];
        let gauges = GAUGES.iter().map(|(name, help, _)| gauge_vec!(*name, *help, &LABELS, registry));
        let gauges = gauges.collect::<Result<Vec<_>, _>>()?;
        let rates = RATES.iter().map(|(name, help)| real_gauge_vec!(*name, *help, &LABELS, registry));
        let rates = rates.collect::<Result<Vec<_>, _>>()?;
        let topic_lag =
            gauge_vec!("topic_lag_records", "One topic's records not yet committed.", &with("topic"), registry)?;
        let condition =
            gauge_vec!("condition", "1 while the condition is True, 0 while False.", &with("condition"), registry)?;
        let rebalances = counter_vec!("rebalances_total", "Rebalances that the operator saw.", &LABELS, registry)?;
        for (labels, snapshot) in self.snapshots().iter() {
            let [namespace, name, group] = labels;
            for (gauge, value) in gauges.iter().zip(snapshot.gauges) {
                value.inspect(|value| gauge.with_label_values(labels).set(*value));
            }
            for (gauge, value) in rates.iter().zip(snapshot.rates) {
                value.inspect(|value| gauge.with_label_values(labels).set(*value));
            }
            for (topic, lag) in &snapshot.topic_lags {
                topic_lag.with_label_values(&[namespace, name, group, topic]).set(*lag);
            }
            for (kind, holds) in &snapshot.conditions {
                condition.with_label_values(&[namespace, name, group, kind]).set((*holds).into());
            }
            rebalances.with_label_values(labels).inc_by(snapshot.rebalances);
        }
        Ok(registry.gather())
    }
}

/// One group's series. They end when this is dropped.
pub struct GroupSeries {
    groups: Groups,
    labels: [String; 3],
    shown: bool,
}

impl GroupSeries {
    pub fn show(&mut self, status: &Status, reading: Option<&Reading>, arrival_rate: Option<f64>, rebalances: u64) {
        let topics = reading.iter().flat_map(|reading| &reading.topics);
        let known = status.conditions.iter().filter(|condition| condition.status != "Unknown");
        let snapshot = Snapshot {
            gauges: GAUGES.map(|(.., figure)| figure(status, reading)),
            rates: [arrival_rate, status.learned.as_ref().and_then(|learned| learned.capacity)],
            topic_lags: topics
                .filter_map(|(topic, partitions)| Some((topic.clone(), total_lag(partitions)?)))
                .collect(),
            conditions: known.map(|condition| (condition.type_.clone(), condition.status == "True")).collect(),
            rebalances,
        };
        self.groups.snapshots().insert(self.labels.clone(), snapshot);
        self.shown = true;
    }

    pub fn hide(&mut self) {
        // Once only: a new resource of the same name may have taken the labels since.
        if std::mem::take(&mut self.shown) {
            self.groups.snapshots().remove(&self.labels);
        }
    }
}

impl Drop for GroupSeries {
    fn drop(&mut self) {
        self.hide();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::telemetry::Metrics;

    #[test]
    fn unknown_and_deleted_are_absent_and_text_is_escaped() {
        let metrics = Metrics::new().unwrap();
        let mut series = metrics.group("shop", "orders", "a\"} 1\nb");
        series.show(&Status { members: Some(3), ..Status::default() }, None, None, 0);
        let text = metrics.text().unwrap();
        assert!(
            text.contains(r#"evenkeel_group_members{group="a\"} 1\nb",name="orders",namespace="shop"} 3"#),
            "{text}"
        );
        assert!(!text.contains("evenkeel_group_lag_records"), "{text}");
        drop(series);
        assert!(!metrics.text().unwrap().contains("evenkeel_group"));
    }
}
