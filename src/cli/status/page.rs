//! The report that `evenkeel status` prints, and its layout for the terminal.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::Serialize;

use crate::{
    api::{ConsumerGroup, Holder, Mode, PartitionView, Unread, View},
    cli::output::{BAD, DOUBTFUL, GOOD, HEADING, plain, styled, table},
    plan::count,
};

const BAR: usize = 12;
/// A full bar stands for at least this many records or seconds, so that a small lag looks small.
const FEW_RECORDS: i64 = 100;
const FEW_SECONDS: i64 = 10;
/// The conditions that are abnormal while they are true.
const ALARMS: [&str; 2] = ["Reconciling", "Stalled"];

/// What the command shows. This is also its JSON.
#[derive(Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub name: String,
    pub namespace: String,
    pub group: String,
    pub replicas: Option<u32>,
    pub ready_replicas: Option<u32>,
    pub target_lag_seconds: Option<u32>,
    pub conditions: Vec<Condition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread: Option<Box<Unread>>,
    /// The operator does not resize this group, so its replica count is only advice.
    #[serde(skip)]
    pub size_is_advice: bool,
    /// Why the operator could not be asked. The figures then come from the stored status.
    pub not_live: Option<String>,
    /// Topics that members hold and the resource does not name, such as retry topics. Their lag is not measured.
    #[serde(skip)]
    pub other_topics: BTreeSet<String>,
    #[serde(flatten)]
    pub view: View,
}

pub fn size_is_advice(group: &ConsumerGroup) -> bool {
    group.spec.scaling.mode == Mode::Manual || !(group.spec.has_pods() || group.spec.has_workload())
}

pub fn render(report: &Report, now: Timestamp) -> String {
    let view = &report.view;
    let ready = match report.conditions.iter().find(|condition| condition.type_ == "Ready") {
        Some(ready) => styled(if ready.status == "True" { GOOD } else { BAD }, plain(&ready.reason)),
        None => styled(BAD, "no operator has seen it"),
    };
    let (name, state) = (format!("{}/{}", report.namespace, report.name), view.state.as_deref().unwrap_or("unknown"));
    let mut lines = vec![format!("{}  {ready}", styled(HEADING, name))];
    lines.push(plain(&format!("Group   {}: {state}", report.group)));
    let target = report.target_lag_seconds.map(|seconds| format!(" (target {seconds} s)")).unwrap_or_default();
    lines.push(format!("Lag     {} records, {} s{target}", shown(view.lag), shown(view.lag_seconds)));
    let running = report.replicas.map(|pods| format!("{}, ", count(pods, "pod"))).unwrap_or_default();
    let reason = plain(view.size_reason.as_deref().unwrap_or("not decided yet"));
    let kind = if report.size_is_advice { "advised" } else { "desired" };
    lines.push(format!("Size    {running}{} {kind}: {reason}", shown(view.desired_replicas)));
    lines.extend(view.placement.iter().map(|how| plain(&format!("Placed  {how}"))));
    if let Some(why) = &report.not_live {
        lines.push(styled(
            DOUBTFUL,
            plain(&format!("These figures come from the stored status, which has no lag by pod: {why}")),
        ));
    }
    let mut section = |title: &str, body: Vec<String>| {
        if !body.is_empty() {
            lines.extend([String::new(), styled(HEADING, title)].into_iter().chain(body));
        }
    };
    if let Some(unread) = &report.unread {
        section(&format!("NOT BEING READ: {}", count(unread.count, "partition")), unread_partitions(unread, now));
    }
    let (header, rows) = pods(report);
    section(&header, rows);
    let abnormal =
        report.conditions.iter().filter(|it| it.status == if ALARMS.contains(&&*it.type_) { "True" } else { "False" });
    let abnormal = abnormal.filter(|it| it.type_ != "Ready");
    section(
        "CONDITIONS",
        abnormal.map(|it| format!("{}: {}", styled(DOUBTFUL, plain(&it.reason)), plain(&it.message))).collect(),
    );
    let rebalances = view.rebalances.iter().rev();
    section(
        "REBALANCES",
        rebalances
            .map(|it| {
                let times = it.count.map(|count| format!(" (at least {count} times)")).unwrap_or_default();
                format!("{:>4} ago  {:?}: {}{times}", age(it.at, now), it.cause, plain(&it.message))
            })
            .collect(),
    );
    let advice = view.advice.iter();
    let setting = |setting: &str, value: &str| styled(DOUBTFUL, plain(&format!("{setting}={value}")));
    section(
        "ADVICE",
        advice.map(|it| format!("{}  {}", setting(&it.setting, &it.value), plain(&it.message))).collect(),
    );
    lines.join("\n")
}

fn unread_partitions(unread: &Unread, now: Timestamp) -> Vec<String> {
    let rows = unread.partitions.iter().map(|it| {
        let (name, pod) = (format!("{}/{}", it.topic, it.partition), it.pod.as_deref().unwrap_or("-"));
        [name, format!("{:?}", it.reason), age(it.since, now), it.offset.to_string(), pod.into()]
    });
    let mut lines = vec![table(["PARTITION", "REASON", "WAITING", "OFFSET", "POD"], rows)];
    let unlisted = (unread.count as usize).saturating_sub(unread.partitions.len());
    if unlisted > 0 {
        lines.push(format!("and {unlisted} more"));
    }
    lines
}

fn pods(report: &Report) -> (String, Vec<String>) {
    let unassigned =
        Holder { name: "(no owner)".into(), partitions: report.view.unassigned.clone(), ..Holder::default() };
    let holders = report.view.pods.iter().chain(Some(&unassigned).filter(|it| !it.partitions.is_empty()));
    let figures = |holder: &Holder| {
        let partitions = || holder.partitions.iter().filter(|it| !report.other_topics.contains(&it.topic));
        if partitions().next().is_none() && !holder.partitions.is_empty() {
            return (None, None);
        }
        let records = partitions().try_fold(0_i64, |sum, it| Some(sum.saturating_add(it.lag?)));
        (records, partitions().try_fold(0, |most, it| Some(i64::from(it.lag_seconds?).max(most))))
    };
    let rows: Vec<_> = holders.map(|holder| (holder, figures(holder))).collect();
    let width = rows.iter().map(|(holder, _)| holder.name.chars().count()).fold(3, usize::max);
    let target = report.target_lag_seconds.map(i64::from);
    let most_records = rows.iter().filter_map(|(_, (records, _))| *records).max().max(Some(FEW_RECORDS));
    let most_seconds = rows.iter().filter_map(|(_, (_, seconds))| *seconds).max().max(target.or(Some(FEW_SECONDS)));
    let rate =
        |holder: &Holder| holder.partitions.iter().filter_map(|it| it.records_per_second).fold(0.0, |sum, it| sum + it);
    let total_rate: f64 = rows.iter().map(|(holder, _)| rate(holder)).sum();
    let load = |holder: &Holder| {
        if total_rate > 0.0 { format!("{:.0}%", 100.0 * rate(holder) / total_rate) } else { "-".into() }
    };
    let row = |(holder, (records, seconds)): &(&Holder, (Option<i64>, Option<i64>))| {
        let colour = if target.is_some() && *seconds > target { BAD } else { GOOD };
        let [records_bar, seconds_bar] =
            [(records, most_records), (seconds, most_seconds)].map(|(value, most)| styled(colour, bar(*value, most)));
        let (name, state, owned) = (plain(&holder.name), plain(&holder.state), plain(&ranges(&holder.partitions)));
        format!(
            "{name:width$}  {state:8}  {:>9} {records_bar}  {:>7} {seconds_bar}  {:>4}  {owned}",
            shown(*records),
            shown(*seconds),
            load(holder)
        )
    };
    let header = format!(
        "{:width$}  {:8}  {:>9} {:BAR$}  {:>7} {:BAR$}  LOAD  PARTITIONS",
        "POD", "STATE", "RECORDS", "", "SECONDS", ""
    );
    let others = Vec::from_iter(report.other_topics.iter().map(String::as_str)).join(", ");
    let note =
        (!others.is_empty()).then(|| plain(&format!("Not counted, as the resource does not name them: {others}")));
    (header, rows.iter().map(row).chain(note).collect())
}

fn shown(figure: Option<impl ToString>) -> String {
    figure.map_or("?".into(), |figure| figure.to_string())
}

fn bar(value: Option<i64>, most: Option<i64>) -> String {
    let share = value.zip(most).map_or(0.0, |(value, most)| value as f64 / most.max(1) as f64);
    let filled = ((share * BAR as f64).ceil() as usize).min(BAR);
    "█".repeat(filled) + &"·".repeat(BAR - filled)
}

/// As in `orders:0-2,7 refunds:1`.
fn ranges(partitions: &[PartitionView]) -> String {
    let mut topics = BTreeMap::<_, Vec<_>>::new();
    partitions.iter().for_each(|it| topics.entry(&it.topic).or_default().push(it.partition));
    let topic = |(topic, mut numbers): (&String, Vec<i32>)| {
        numbers.sort_unstable();
        let runs = numbers.chunk_by(|one, next| one.checked_add(1) == Some(*next)).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            only => only.iter().map(i32::to_string).collect(),
        });
        format!("{topic}:{}", runs.collect::<Vec<_>>().join(","))
    };
    if topics.is_empty() { "none".into() } else { topics.into_iter().map(topic).collect::<Vec<_>>().join(" ") }
}

fn age(at: Timestamp, now: Timestamp) -> String {
    match now.duration_since(at).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holder(name: &str, partitions: &[(i32, Option<i64>, u32)]) -> Holder {
        let partition = |&(partition, lag, seconds): &(i32, Option<i64>, u32)| PartitionView {
            topic: "orders".into(),
            partition,
            lag,
            lag_seconds: lag.map(|_| seconds),
            records_per_second: lag.map(|_| 10.0),
        };
        Holder {
            name: name.into(),
            state: "Ready".into(),
            partitions: partitions.iter().map(partition).collect(),
            ..Holder::default()
        }
    }

    #[test]
    fn bars_compare_the_pods_and_unknown_is_not_zero() {
        let pods = vec![
            holder("a", &[(0, Some(60), 15), (1, Some(0), 0), (2, Some(40), 3), (7, Some(0), 0)]),
            holder("b", &[(3, Some(50), 5)]),
            holder("c\x1b[2J", &[(4, None, 0)]),
        ];
        let report =
            Report { target_lag_seconds: Some(30), view: View { pods, ..View::default() }, ..Report::default() };
        let page = render(&report, Timestamp::UNIX_EPOCH);
        assert!(!page.contains("\x1b[2J"));
        let page = anstream::adapter::strip_str(&page).to_string();
        for row in [
            "a      Ready           100 ████████████       15 ██████······   80%  orders:0-2,7",
            "b      Ready            50 ██████······        5 ██··········   20%  orders:3",
            "c [2J  Ready             ? ············        ? ············    0%  orders:4",
        ] {
            assert!(page.contains(row), "{page}");
        }
    }

    #[test]
    fn unread_partitions_are_listed() {
        let stuck = serde_json::json!({"topic": "orders", "partition": 3, "reason": "Stuck", "since": Timestamp::UNIX_EPOCH, "offset": 204, "pod": "a"});
        let unread = serde_json::from_value(serde_json::json!({"count": 3, "partitions": [stuck]})).unwrap();
        let page = render(&Report { unread, ..Report::default() }, Timestamp::from_second(90).unwrap());
        for row in ["NOT BEING READ: 3 partitions", "orders/3    Stuck    90s       204      a", "and 2 more"] {
            assert!(page.contains(row), "{page}");
        }
        assert!(!render(&Report::default(), Timestamp::UNIX_EPOCH).contains("NOT BEING READ"));
    }

    #[test]
    fn a_size_that_the_operator_will_not_apply_is_called_advice() {
        for (spec, words) in [
            (serde_json::json!({"template": {"spec": {}}}), "6 desired"),
            (serde_json::json!({"template": {"spec": {}}, "scaling": {"mode": "Manual"}}), "6 advised"),
            (serde_json::json!({}), "6 advised"),
        ] {
            let group = serde_json::from_value(serde_json::json!({"metadata": {}, "spec": spec})).unwrap();
            let view = View { desired_replicas: Some(6), ..View::default() };
            let report = Report { size_is_advice: size_is_advice(&group), view, ..Report::default() };
            let page = render(&report, Timestamp::UNIX_EPOCH);
            assert!(page.contains(words), "{page}");
        }
    }

    #[test]
    fn a_count_of_rebalances_is_a_lower_bound() {
        let rebalance = serde_json::json!({"at": Timestamp::UNIX_EPOCH, "cause": "Resize", "message": "m", "count": 3});
        let view = serde_json::from_value(serde_json::json!({"rebalances": [rebalance]})).unwrap();
        let page = render(&Report { view, ..Report::default() }, Timestamp::UNIX_EPOCH);
        assert!(page.contains("Resize: m (at least 3 times)"), "{page}");
    }

    #[test]
    fn a_topic_that_is_not_measured_hides_no_lag() {
        let retries = PartitionView { topic: "retries".into(), ..PartitionView::default() };
        let mut pods = vec![holder("a", &[(0, Some(100), 10)]), holder("b", &[])];
        pods.iter_mut().for_each(|pod| pod.partitions.push(retries.clone()));
        let view = View { pods, ..View::default() };
        let report = Report { other_topics: [retries.topic].into(), view, ..Report::default() };
        let page = anstream::adapter::strip_str(&render(&report, Timestamp::UNIX_EPOCH)).to_string();
        for row in [
            "a    Ready           100 ████████████       10 ████████████  100%  orders:0 retries:0",
            "b    Ready             ? ············        ? ············    0%  retries:0",
            "Not counted, as the resource does not name them: retries",
        ] {
            assert!(page.contains(row), "{page}");
        }
    }
}
