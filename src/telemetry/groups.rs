//! Each group's metrics. They are built anew for every scrape, so what is unknown or deleted is absent, not zero.
//!
//! They are written directly as text, because the Prometheus library's objects take too much memory for thousands of groups.

use std::{
    collections::BTreeMap,
    fmt::{Display, Write},
    sync::{Arc, Mutex},
};

use super::partitions::{self, PartitionSample, Row, USUAL_PARTITION_LIMIT};
use crate::{
    api::{BadRecord, Cause, Failure, PARTITIONS_READ, Status, Unread, UnreadPartition},
    clock,
    group::snapshot::{Snapshot, total_lag},
    sync::lock,
};

const GROUPS_PER_CHUNK: usize = 100;

/// Reads one gauge's value, which is `None` while it is unknown.
type Reader = fn(&Status, Option<&Snapshot>) -> Option<i64>;

const GAUGES: [(&str, &str, Reader); 11] = [
    ("lag_records", "Records not yet committed.", |status, _| status.lag),
    ("lag_seconds", "The age of the oldest record that is not yet committed.", |status, _| {
        status.lag_seconds.map(Into::into)
    }),
    ("blocked_records", "Records behind an open transaction, which are not lag.", |_, snapshot| {
        Some(snapshot?.topics.values().flatten().fold(0, |sum, partition| partition.blocked.saturating_add(sum)))
    }),
    ("partitions", "Partitions of the group's topics.", |status, _| status.partitions.map(Into::into)),
    ("unread_partitions", "Partitions on which records wait and are not being read.", |status, _| {
        unread_count(status).map(Into::into)
    }),
    ("members", "Members of the group.", |status, _| status.members.map(Into::into)),
    ("idle_members", "Members with no partition.", |status, _| status.idle_members.map(Into::into)),
    ("replicas", "Pods that exist and are not being stopped.", |status, _| status.replicas.map(Into::into)),
    ("ready_replicas", "Pods that are Ready.", |status, _| status.ready_replicas.map(Into::into)),
    ("updated_replicas", "Pods on the current revision.", |status, _| status.updated_replicas.map(Into::into)),
    ("desired_replicas", "Pods that the operator chooses or advises.", |status, _| {
        status.desired_replicas.map(Into::into)
    }),
];

const RATES: [(&str, &str); 2] = [
    ("arrival_records_per_second", "Records that arrived, over the last 30 s."),
    ("capacity_records_per_second", "Records that one member can handle, as learned for a lag target."),
];

/// How many partitions are unread, or `None` while the operator cannot tell.
pub fn unread_count(status: &Status) -> Option<u32> {
    let is_known = status.condition(PARTITIONS_READ).is_some_and(|condition| condition.status != "Unknown");
    is_known.then(|| status.unread.as_ref().map_or(0, |unread| unread.count))
}

/// The latest values of one group's series.
struct Sample {
    gauges: [Option<i64>; GAUGES.len()],
    rates: [Option<f64>; RATES.len()],
    partitions: Option<PartitionSample>,
    bad_records: Vec<BadRecord>,
    /// Each unread partition that status lists, with the seconds for which its records have waited.
    unread: Vec<(UnreadPartition, i64)>,
    /// Each one's labels, already formatted, and whether it is True.
    conditions: Vec<(Box<str>, bool)>,
    rebalances: Vec<(Cause, u64)>,
    advice: Vec<String>,
    abort: Option<Failure>,
}

/// The key is the group's labels, already formatted.
type Samples = BTreeMap<Arc<str>, Arc<Sample>>;

/// One group in one scrape.
struct Scraped {
    labels: Arc<str>,
    sample: Arc<Sample>,
    /// The positions of the partitions that get series of their own.
    shown: Vec<u32>,
}

impl Scraped {
    fn rows(&self) -> impl Iterator<Item = (String, Row<'_>)> {
        let rows = (0..).zip(self.sample.partitions.iter().flat_map(PartitionSample::rows));
        let labels = |row: &Row| format!("{},partition=\"{}\",{}", self.labels, row.number, label("topic", row.topic));
        rows.filter(|(at, _)| self.shown.binary_search(at).is_ok()).map(move |(_, row)| (labels(&row), row))
    }
}

#[derive(Clone)]
pub struct Groups {
    samples: Arc<Mutex<Samples>>,
    pub(super) partition_limit: usize,
}

impl Default for Groups {
    fn default() -> Self {
        Self { samples: Arc::default(), partition_limit: USUAL_PARTITION_LIMIT }
    }
}

impl Groups {
    pub fn series(&self, namespace: &str, name: &str, group: &str) -> GroupSeries {
        let labels = [("group", group), ("name", name), ("namespace", namespace)].map(|(key, value)| label(key, value));
        GroupSeries { groups: self.clone(), labels: labels.join(",").into(), shown: false }
    }

    /// Returns the text in chunks, so that the series of thousands of groups are never all in memory.
    pub fn text(&self) -> impl Iterator<Item = String> + Send + use<> {
        let samples = lock(&self.samples).clone();
        let shown = partitions::choose(samples.values().map(|it| it.partitions.as_ref()), self.partition_limit);
        let samples = samples.into_iter().zip(shown).map(|((labels, sample), shown)| Scraped { labels, sample, shown });
        let samples: Arc<[_]> = samples.collect();
        families().flat_map(move |(name, help, series)| {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            let samples = samples.clone();
            let mut heading = Some(format!("# HELP {name} {help}\n# TYPE {name} {kind}\n"));
            (0..samples.len()).step_by(GROUPS_PER_CHUNK).map(move |first| {
                let mut chunk = String::new();
                for group in samples[first..].iter().take(GROUPS_PER_CHUNK) {
                    series(group, &mut |labels, value| {
                        chunk.extend(heading.take());
                        // Writing to a string cannot fail.
                        writeln!(chunk, "{name}{{{labels}}} {value}").ok();
                    });
                }
                chunk
            })
        })
    }
}

/// Takes a series' labels and its value.
type Show<'a> = &'a mut dyn FnMut(&str, &dyn Display);
/// A metric's name, its help text, and the function that writes one group's series of it.
type Family = (String, &'static str, Box<dyn Fn(&Scraped, Show) + Send>);

fn family(name: &str, help: &'static str, series: impl Fn(&str, &Sample, Show) + Send + 'static) -> Family {
    (format!("evenkeel_{name}"), help, Box::new(move |group, show| series(&group.labels, &group.sample, show)))
}

fn of_partitions(name: &str, help: &'static str, value: fn(&Row) -> Option<i64>) -> Family {
    let series = move |group: &Scraped, show: Show| {
        group.rows().for_each(|(labels, row)| value(&row).iter().for_each(|value| show(&labels, value)));
    };
    (format!("evenkeel_partition_{name}"), help, Box::new(series))
}

/// A client chooses its id, which is repeated for each of its partitions.
const LONGEST_OWNER_LABEL: usize = 128;

fn owners(group: &Scraped, show: Show) {
    for (labels, row) in group.rows() {
        if let Some((member, pod)) = group.sample.partitions.as_ref().and_then(|all| all.owner(&row)) {
            let owner = [("client_id", &*member.client_id), ("host", &member.host), ("pod", pod.unwrap_or_default())];
            show(
                &format!(
                    "{labels},{}",
                    owner
                        .map(|(key, value)| label(key, &value[..value.floor_char_boundary(LONGEST_OWNER_LABEL)]))
                        .join(",")
                ),
                &1,
            );
        }
    }
}

fn not_shown(group: &Scraped, show: Show) {
    group.sample.partitions.iter().for_each(|all| show(&group.labels, &(all.count() - group.shown.len())));
}

fn bad_records(labels: &str, sample: &Sample, show: Show) {
    for BadRecord { suspects, pod, cause, .. } in &sample.bad_records {
        let (pod, count) = (label("pod", pod.as_deref().unwrap_or_default()), suspects.len());
        for suspect in suspects.iter().take(Unread::MOST_LISTED) {
            let (number, topic) = (suspect.partition, label("topic", &suspect.topic));
            let labels =
                format!("cause=\"{cause:?}\",{labels},partition=\"{number}\",{pod},suspects=\"{count}\",{topic}");
            show(&labels, &suspect.offset);
        }
    }
}

fn families() -> impl Iterator<Item = Family> + Send {
    let gauges = GAUGES.into_iter().enumerate().map(|(index, (name, help, _))| {
        family(&format!("group_{name}"), help, move |labels, it, show| {
            it.gauges[index].iter().for_each(|value| show(labels, value))
        })
    });
    let rates = RATES.into_iter().enumerate().map(|(index, (name, help))| {
        family(&format!("group_{name}"), help, move |labels, it, show| {
            it.rates[index].iter().filter(|rate| rate.is_finite()).for_each(|rate| show(labels, rate));
        })
    });
    gauges.chain(rates).chain([
        family("group_topic_lag_records", "One topic's records not yet committed.", |labels, it, show| {
            for (topic, partitions) in it.partitions.iter().flat_map(|all| &all.snapshot.topics) {
                total_lag(partitions).iter().for_each(|lag| show(&format!("{labels},{}", label("topic", topic)), lag));
            }
        }),
        family("group_condition", "1 while the condition is True, 0 while False.", |labels, it, show| {
            it.conditions.iter().for_each(|(own, is)| show(&format!("{own},{labels}"), &u8::from(*is)));
        }),
        family("group_rebalances_total", "Rebalances that the operator saw.", |labels, it, show| {
            show(labels, &it.rebalances.iter().map(|(_, count)| count).sum::<u64>());
        }),
        family(
            "group_rebalance_causes_total",
            "Rebalances that the operator saw, by cause. A series begins with its first rebalance.",
            |labels, it, show| {
                it.rebalances.iter().for_each(|(cause, count)| show(&format!("cause=\"{cause:?}\",{labels}"), count));
            },
        ),
        family("group_advice", "1 while this advice is given.", |labels, it, show| {
            it.advice.iter().for_each(|reason| show(&format!("{labels},{}", label("reason", reason)), &1));
        }),
        family("group_rollout_aborted", "1 while the template's revision counts as failed.", |labels, it, show| {
            it.abort.iter().for_each(|reason| show(&format!("{labels},reason=\"{reason:?}\""), &1));
        }),
        family(
            "partition_unread_seconds",
            "How long records have waited on a partition that is not being read. A group shows 50 at most.",
            |labels, it, show| {
                for (UnreadPartition { topic, partition, reason, .. }, seconds) in &it.unread {
                    let topic = label("topic", topic);
                    show(&format!("{labels},partition=\"{partition}\",reason=\"{reason:?}\",{topic}"), seconds);
                }
            },
        ),
        family(
            "partition_bad_record_offset",
            "The first uncommitted offset of a partition that is suspected of a bad record.",
            bad_records,
        ),
        of_partitions("lag_records", "A partition's records not yet committed.", |row| row.offsets.lag),
        of_partitions("lag_seconds", "The age of the oldest of those.", |row| row.lag_seconds.map(Into::into)),
        of_partitions("committed_offset", "The group's commit on a partition.", |row| row.offsets.commit),
        of_partitions("end_offset", "Where a partition's log ends.", |row| row.offsets.end),
        ("evenkeel_partition_owner".into(), "1 for the member that owns a partition.", Box::new(owners)),
        (
            "evenkeel_group_partitions_not_shown".into(),
            "Partitions with no series of their own, since there are too many. Those whose records have waited longest are kept.",
            Box::new(not_shown),
        ),
    ])
}

fn label(key: &str, value: &str) -> String {
    format!("{key}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

/// One group's series. They end when this is dropped.
pub struct GroupSeries {
    groups: Groups,
    labels: Arc<str>,
    shown: bool,
}

impl GroupSeries {
    pub fn show(
        &mut self,
        status: &Status,
        partitions: Option<PartitionSample>,
        arrival_rate: Option<f64>,
        rebalances: &BTreeMap<Cause, u64>,
    ) {
        let snapshot = partitions.as_ref().map(|all| &*all.snapshot);
        let known = status.conditions.iter().filter(|condition| condition.status != "Unknown");
        let unread = status.unread.iter().flat_map(|unread| &unread.partitions);
        let now = clock::now();
        let sample = Sample {
            gauges: GAUGES.map(|(.., read)| read(status, snapshot)),
            rates: [arrival_rate, status.learned.as_ref().and_then(|learned| learned.capacity)],
            partitions,
            bad_records: status.bad_records.clone(),
            unread: unread.map(|it| (it.clone(), now.duration_since(it.since).as_secs().max(0))).collect(),
            conditions: known
                .map(|it| {
                    (
                        format!("{},{}", label("condition", &it.type_), label("reason", &it.reason)).into(),
                        it.status == "True",
                    )
                })
                .collect(),
            rebalances: rebalances.clone().into_iter().collect(),
            abort: status.abort().map(|abort| abort.reason),
            advice: status.advice.iter().map(|advice| advice.reason.clone()).collect(),
        };
        lock(&self.groups.samples).insert(self.labels.clone(), Arc::new(sample));
        self.shown = true;
    }

    pub fn hide(&mut self) {
        // Remove the series only once, because a new resource with the same name may since have taken over these labels.
        if std::mem::take(&mut self.shown) {
            lock(&self.groups.samples).remove(&self.labels);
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
    use crate::group::{lag::PartitionLag, snapshot::Member};
    use crate::{plan::PartitionFigures, telemetry::Metrics};

    #[test]
    fn unknown_and_deleted_are_absent_and_text_is_escaped() {
        let metrics = Metrics::new().unwrap();
        let mut series = metrics.groups.series("shop", "orders", "a\"} 1\nb");
        series.show(&Status { members: Some(3), ..Status::default() }, None, None, &BTreeMap::new());
        let text = metrics.text().unwrap();
        assert!(
            text.contains(r#"evenkeel_group_members{group="a\"} 1\nb",name="orders",namespace="shop"} 3"#),
            "{text}"
        );
        assert!(!text.contains("evenkeel_group_lag_records"), "{text}");
        drop(series);
        assert!(!metrics.text().unwrap().contains("evenkeel_group"));
    }

    #[test]
    fn past_the_limit_the_latest_partitions_of_all_groups_are_kept_and_the_others_counted() {
        let metrics = Metrics::new().unwrap().with_partition_limit(3);
        let show = |name: &str, waits: [u32; 3]| {
            let log = |wait: u32| PartitionLag { lag: Some(wait.into()), commit: Some(7), ..PartitionLag::default() };
            let member = Member { assignment: [("t".into(), [2].into())].into(), ..Member::default() };
            let topics = [("t".into(), waits.map(log).into())].into();
            let snapshot = Arc::new(Snapshot { topics, members: vec![member], ..Snapshot::default() });
            let figures = PartitionFigures { lag_seconds: waits.map(Some).into(), pods: vec![Some("p".into())] };
            let mut series = metrics.groups.series("n", name, "g");
            series.show(&Status::default(), Some(PartitionSample { snapshot, figures }), None, &BTreeMap::new());
            series
        };
        let _series = [show("a", [0, 50, 9]), show("b", [1, 0, 70])];
        let text =
            metrics.text().unwrap().replace(r#"group="g","#, "").replace(r#"namespace="n","#, "").replace('"', "");
        let of =
            |name: &str| Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix(&format!("evenkeel_{name}"))));
        let late =
            ["{name=a,partition=1,topic=t} 50", "{name=a,partition=2,topic=t} 9", "{name=b,partition=2,topic=t} 70"];
        assert_eq!((of("partition_lag_seconds"), of("partition_lag_records")), (late.into(), late.into()));
        assert_eq!(of("partition_owner")[1], "{name=b,partition=2,topic=t,client_id=,host=,pod=p} 1");
        assert_eq!(of("group_partitions_not_shown"), ["{name=a,namespace=n} 1", "{name=b,namespace=n} 2"]);
    }

    #[tokio::test(start_paused = true)]
    async fn unread_partitions_are_counted_and_named_only_while_that_is_known() {
        let metrics = Metrics::new().unwrap();
        let mut series = metrics.groups.series("shop", "orders", "g");
        let mut text = |value: &str, unread: serde_json::Value| {
            let condition = serde_json::json!({"type": PARTITIONS_READ, "status": value, "reason": "", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
            let status = serde_json::from_value(serde_json::json!({"conditions": [condition], "unread": unread}));
            series.show(&status.unwrap(), None, None, &BTreeMap::new());
            metrics.text().unwrap()
        };
        let labels = r#"group="g",name="orders",namespace="shop""#;
        let since = clock::now() - jiff::SignedDuration::from_secs(90);
        let stuck =
            serde_json::json!({"topic": "orders", "partition": 3, "reason": "Stuck", "since": since, "offset": 7});

        let unread = text("False", serde_json::json!({"count": 60, "partitions": [stuck]}));
        assert!(unread.contains(&format!("evenkeel_group_unread_partitions{{{labels}}} 60\n")), "{unread}");
        let partition = r#"partition="3",reason="Stuck",topic="orders""#;
        assert!(
            unread.contains(&format!("evenkeel_partition_unread_seconds{{{labels},{partition}}} 90\n")),
            "{unread}"
        );

        let read = text("True", serde_json::Value::Null);
        assert!(read.contains(&format!("evenkeel_group_unread_partitions{{{labels}}} 0\n")), "{read}");
        assert!(!read.contains("evenkeel_partition_unread_seconds"), "{read}");
        assert!(!text("Unknown", serde_json::Value::Null).contains("unread"));
    }
}
