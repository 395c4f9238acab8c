//! Checks that the consumers work: their pods run, and the records that wait are being read.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::{ResourceExt, api::ListParams};

use super::check::{Check, Verdict, check};
use crate::{
    api::{self, ConsumerGroup, Status, UnreadPartition, UnreadReason},
    cli::cluster::{Cluster, reworded},
    controller::pod_view::STARTING,
    plan::{BAD_RECORD, count, some_of},
};

/// The kubelet resets a container's restart back-off after a run of this length.
const STABLE_RUN: SignedDuration = SignedDuration::from_mins(10);
/// A container that has crashed repeatedly must run for at least this long to count as recovered.
const SHORTEST_RECOVERY: SignedDuration = SignedDuration::from_secs(10);

/// Why a pod does not work. Pods with the same problem are reported together.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum PodProblem {
    CrashLoop { container: String },
    CannotStart { reason: String },
}

/// Reads the pods from the API server, so that this check also works while no operator runs.
pub async fn pods(cluster: &Cluster, group: &ConsumerGroup) -> Vec<Check> {
    if !group.spec.has_pods() {
        return Vec::new();
    }
    let name = group.name_any();
    match cluster.api::<Pod>().list(&ListParams::default().labels(&format!("{}={name}", api::GROUP_LABEL))).await {
        Ok(pods) => check_pods(&name, &pods.items, Timestamp::now()),
        Err(error) => vec![check("Containers", Verdict::Skipped, reworded(error).to_string())],
    }
}

fn check_pods(group: &str, pods: &[Pod], now: Timestamp) -> Vec<Check> {
    let pods: Vec<_> = pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none()).collect();
    if pods.is_empty() {
        return vec![check("Containers", Verdict::Skipped, "The group has no pods")];
    }
    let mut failing = BTreeMap::<_, Vec<_>>::new();
    for pod in &pods {
        if let Some(problem) = pod_problem(pod, now) {
            failing.entry(problem).or_default().push(pod.name_any());
        }
    }
    if failing.is_empty() {
        return vec![check("Containers", Verdict::Ok, "No pod is crash-looping or unable to start")];
    }
    let report = |(problem, names): (PodProblem, Vec<String>)| {
        let which = format!("{} of {} ({})", names.len(), count(pods.len(), "pod"), some_of(&names));
        let message = match problem {
            PodProblem::CrashLoop { container } => format!(
                "Container {container} keeps crashing in {which}. To see why, run: evenkeel logs {group} -c {container} --previous"
            ),
            PodProblem::CannotStart { reason } => {
                format!("{which} cannot start: {reason}. To see why, run: kubectl describe pod {}", names[0])
            }
        };
        check("Containers", Verdict::Failed, message)
    };
    failing.into_iter().map(report).collect()
}

fn pod_problem(pod: &Pod, now: Timestamp) -> Option<PodProblem> {
    let status = pod.status.as_ref()?;
    let mut conditions = status.conditions.iter().flatten();
    if let Some(unscheduled) = conditions.find(|it| it.type_ == "PodScheduled" && it.status == "False") {
        return Some(PodProblem::CannotStart { reason: unscheduled.reason.clone()? });
    }
    let mut containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    containers.find_map(|container| {
        if is_crash_looping(container, now) {
            return Some(PodProblem::CrashLoop { container: container.name.clone() });
        }
        let reason = container.state.as_ref()?.waiting.as_ref()?.reason.as_deref()?;
        (!STARTING.contains(&reason)).then(|| PodProblem::CannotStart { reason: reason.into() })
    })
}

/// The kubelet shows CrashLoopBackOff for only a part of each loop, so the other two states are judged too.
fn is_crash_looping(container: &ContainerStatus, now: Timestamp) -> bool {
    let Some(state) = &container.state else { return false };
    if let Some(waiting) = &state.waiting {
        return waiting.reason.as_deref() == Some("CrashLoopBackOff");
    }
    let last_exit = container.last_state.as_ref().and_then(|state| state.terminated.as_ref());
    let Some(exit) = state.terminated.as_ref().or(last_exit) else { return false };
    let (Some(started), Some(finished)) = (&exit.started_at, &exit.finished_at) else { return false };
    let last_run = finished.0.duration_since(started.0);
    if last_run >= STABLE_RUN {
        return false;
    }
    match state.running.as_ref().and_then(|running| running.started_at.as_ref()) {
        // After two crashes, it has recovered only once it has run for much longer than it did last time.
        Some(since) => {
            container.restart_count >= 2 && now.duration_since(since.0) < (last_run * 2).max(SHORTEST_RECOVERY)
        }
        // An init container that has finished its work is also terminated, but it is ready.
        None => container.restart_count >= 1 && !container.ready,
    }
}

/// Reports the operator's verdict, because only the operator knows how often this app usually commits.
pub fn partitions(group: &ConsumerGroup, status: &Status) -> Vec<Check> {
    let only = |result, message: &str| vec![check("Partitions", result, message)];
    if let Some(bad_record) = status.condition(api::PARTITIONS_READ).filter(|it| it.reason == BAD_RECORD) {
        return bad_record.message.lines().map(|line| check("Partitions", Verdict::Failed, line)).collect();
    }
    let Some(unread) = status.unread.as_ref().filter(|unread| !unread.partitions.is_empty()) else {
        return match status.condition(api::PARTITIONS_READ) {
            Some(it) if it.status == "False" => only(Verdict::Failed, &it.message),
            Some(it) if it.status == "True" => only(Verdict::Ok, "No partition is stuck, or waits for an owner"),
            _ => only(Verdict::Skipped, "The operator does not know whether they are being read"),
        };
    };
    let with_reason = |reason| -> Vec<_> { unread.partitions.iter().filter(|it| it.reason == reason).collect() };
    let (stuck, unowned) = (with_reason(UnreadReason::Stuck), with_reason(UnreadReason::Unowned));
    let name = group.name_any();
    let mut messages = Vec::new();
    if !stuck.is_empty() {
        let next_step = if group.spec.has_pods() {
            format!("To see why, run: evenkeel logs {name}")
        } else {
            format!("Read the log of each owner. To find the owners, run: evenkeel status {name}")
        };
        messages.push(format!("Records wait and the consumer does not commit on {}. {next_step}", named(&stuck)));
    }
    if !unowned.is_empty() {
        let next_step = "Check that the consumers run, and that they subscribe to the topic";
        messages.push(format!("Records wait and no member owns {}. {next_step}", named(&unowned)));
    }
    if unread.count as usize > unread.partitions.len() {
        let (all, listed) = (unread.count, unread.partitions.len());
        messages
            .push(format!("{all} partitions are unread in all. To list {listed} of them, run: evenkeel status {name}"));
    }
    messages.into_iter().map(|message| check("Partitions", Verdict::Failed, message)).collect()
}

/// As in `orders/3 at offset 204 (pod orders-0)`.
fn named(partitions: &[&UnreadPartition]) -> String {
    some_of(partitions.iter().map(|it| {
        let pod = it.pod.as_ref().map(|pod| format!(" (pod {pod})")).unwrap_or_default();
        format!("{}/{} at offset {}{pod}", it.topic, it.partition, it.offset)
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn at(seconds: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + seconds).unwrap()
    }

    fn run(from: i64, to: i64) -> Value {
        json!({"terminated": {"exitCode": 1, "startedAt": at(from), "finishedAt": at(to)}})
    }

    fn pod(name: &str, restarts: i32, state: Value, last_state: Value) -> Pod {
        let app = json!({"name": "app", "image": "", "imageID": "", "ready": false, "restartCount": restarts, "state": state, "lastState": last_state});
        serde_json::from_value(json!({"metadata": {"name": name}, "status": {"containerStatuses": [app]}})).unwrap()
    }

    fn waiting(name: &str, reason: &str) -> Pod {
        pod(name, 0, json!({"waiting": {"reason": reason}}), json!({}))
    }

    fn failures(checks: Vec<Check>) -> Vec<String> {
        checks.into_iter().filter(|check| check.result == Verdict::Failed).map(|check| check.message).collect()
    }

    #[test]
    fn pods_that_crash_or_cannot_start_fail_and_are_named() {
        let unscheduled = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
        let unscheduled = json!({"metadata": {"name": "e"}, "status": {"conditions": [unscheduled]}});
        let mut stopping = waiting("f", "CrashLoopBackOff");
        stopping.metadata.deletion_timestamp = serde_json::from_value(json!(at(0))).unwrap();
        let pods = [
            waiting("a", "CrashLoopBackOff"),
            waiting("b", "CrashLoopBackOff"),
            waiting("c", "ImagePullBackOff"),
            waiting("d", "ContainerCreating"),
            serde_json::from_value(unscheduled).unwrap(),
            stopping,
        ];
        assert_eq!(
            failures(check_pods("orders", &pods, at(0))),
            [
                "Container app keeps crashing in 2 of 5 pods (a, b). To see why, run: evenkeel logs orders -c app --previous",
                "1 of 5 pods (c) cannot start: ImagePullBackOff. To see why, run: kubectl describe pod c",
                "1 of 5 pods (e) cannot start: Unschedulable. To see why, run: kubectl describe pod e",
            ]
        );
        assert_eq!(check_pods("orders", &pods[3..4], at(0))[0].result, Verdict::Ok);
        assert_eq!(check_pods("orders", &[], at(0))[0].result, Verdict::Skipped);
    }

    #[test]
    fn a_crash_loop_is_seen_in_each_of_its_states_until_the_container_recovers() {
        let loops =
            |restarts, state, last_state, now| pod_problem(&pod("a", restarts, state, last_state), at(now)).is_some();
        let running = || json!({"running": {"startedAt": at(100)}});
        assert!(loops(1, run(0, 90), json!({}), 91), "it has just crashed again");
        assert!(loops(2, running(), run(0, 90), 189), "it runs between two crashes");
        assert!(!loops(2, running(), run(0, 90), 281), "it has outlived its last run twice over");
        assert!(!loops(1, running(), run(0, 90), 101), "one crash is not a loop");
        assert!(!loops(9, running(), run(-3600, 90), 101), "its crashes are an hour apart");
    }

    fn partition_checks(value: &str, unread: Value) -> Vec<Check> {
        let condition = json!({"type": api::PARTITIONS_READ, "status": value, "reason": "", "message": "", "lastTransitionTime": at(0)});
        let group = json!({"metadata": {"name": "shop"}, "spec": {"template": {"spec": {}}}});
        let status = json!({"conditions": [condition], "unread": unread});
        partitions(&serde_json::from_value(group).unwrap(), &serde_json::from_value(status).unwrap())
    }

    #[test]
    fn unread_partitions_fail_and_are_named_with_their_pods() {
        let listed = json!([
            {"topic": "orders", "partition": 3, "reason": "Stuck", "since": at(0), "offset": 204, "pod": "shop-0"},
            {"topic": "refunds", "partition": 0, "reason": "Unowned", "since": at(0), "offset": 0},
        ]);
        assert_eq!(
            failures(partition_checks("False", json!({"count": 70, "partitions": listed}))),
            [
                "Records wait and the consumer does not commit on orders/3 at offset 204 (pod shop-0). To see why, run: evenkeel logs shop",
                "Records wait and no member owns refunds/0 at offset 0. Check that the consumers run, and that they subscribe to the topic",
                "70 partitions are unread in all. To list 2 of them, run: evenkeel status shop",
            ]
        );
        let verdicts = ["False", "True", "Unknown"].map(|value| partition_checks(value, Value::Null)[0].result);
        assert_eq!(verdicts, [Verdict::Failed, Verdict::Ok, Verdict::Skipped]);
    }
}
