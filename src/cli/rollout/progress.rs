//! `evenkeel rollout status`: waits until the pods are updated and every partition is being read.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use anyhow::bail;
use k8s_openapi::{api::apps::v1::Deployment, apimachinery::pkg::apis::meta::v1::Condition};
use kube::ResourceExt;
use serde::Serialize;

use crate::{
    api::{ConsumerGroup, PARTITIONS_READ, Status, View},
    cli::{
        cluster::{Cluster, parse_duration, reworded},
        output::{Format, ReaderGone, plain, print},
    },
    plan::some_of,
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A firewall between the API server and the operator must not hold up a pipeline for long.
const VIEW_TIMEOUT: Duration = Duration::from_secs(6);
/// The operator can take this long to notice a changed ConfigMap, Secret or KafkaConnection.
const CONFIG_DELAY: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Waiting {
    /// Give up after this long, as in 90s or 5m [default: never]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// With false, check only once, and exit with 1 unless the rollout is complete
    #[arg(long, short, default_value_t = true, action = clap::ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    watch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
enum State {
    Progressing,
    Complete,
    Stalled,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Progress {
    state: State,
    revision: Option<String>,
    updated_replicas: u32,
    replicas: u32,
    message: String,
}

/// What is known besides the resource itself.
#[derive(Default)]
struct Context {
    /// The generation of the Deployment that `templateRef` names.
    source_generation: Option<i64>,
    /// The operator's live view of the group, which is fresher than status and lists the partitions with no owner.
    view: Option<View>,
    /// How long this command has seen no work under way.
    idle: Duration,
}

fn progress(group: &ConsumerGroup, context: &Context) -> Progress {
    let (status, revision) = (group.status.clone().unwrap_or_default(), group.revision());
    let (state, message) = judge(group, &status, context);
    let updated = if status.revision == revision { status.updated_replicas.unwrap_or(0) } else { 0 };
    let (replicas, outdated) = (size(status.clone()), status.replicas.unwrap_or(0).saturating_sub(updated));
    // A new pod counts once the one that it replaces is being stopped.
    let updated_replicas = updated.min(replicas.saturating_sub(outdated));
    Progress { state, revision, updated_replicas, replicas, message: plain(&message) }
}

/// Returns the rollout's state, and what it waits for or why it has stalled.
fn judge(group: &ConsumerGroup, status: &Status, context: &Context) -> (State, String) {
    let not_followed = condition_if(status, "TemplateFollowed", "False")
        .filter(|it| !["DeploymentRunning", "ConfigUnreadable"].contains(&&*it.reason));
    if let Some(unreadable) = not_followed.filter(|it| it.reason == "DeploymentUnreadable") {
        return (State::Stalled, unreadable.message.clone());
    }
    let status_is_outdated = status.observed_generation < group.metadata.generation
        || status.template_ref.as_ref().and_then(|it| it.observed_generation) < context.source_generation
        || status.abort() != group.standing_abort(status, group.revision().as_deref());
    if status_is_outdated {
        return (State::Progressing, "Waiting for the operator to see the change".into());
    }
    if let Some(stalled) = condition_if(status, "Stalled", "True").or(not_followed) {
        return (State::Stalled, stalled.message.clone());
    }
    let work = condition_if(status, "Reconciling", "True");
    let awaited = if pods_are_updated(status) {
        match awaited_partitions(status, context.view.as_ref()) {
            Some(awaited) => awaited,
            None => return (State::Complete, "The rollout is complete".into()),
        }
    } else {
        let condition = work.or(condition_if(status, "Ready", "False"));
        condition.map_or("Waiting for the operator to read the group", |it| &it.message).into()
    };
    // The operator applies the progress deadline only to work that is under way. Apply it here to any other wait.
    let is_overdue = work.is_none() && context.idle.as_secs() > group.spec.rollout.progress_deadline_seconds.into();
    (if is_overdue { State::Stalled } else { State::Progressing }, awaited)
}

fn condition_if<'a>(status: &'a Status, kind: &str, value: &str) -> Option<&'a Condition> {
    status.condition(kind).filter(|condition| condition.status == value)
}

/// A pipeline does not wait for the pods of a resize that the operator began by itself. Ready stays true during one.
fn pods_are_updated(status: &Status) -> bool {
    condition_if(status, "Ready", "True").is_some()
        && condition_if(status, "Reconciling", "True").is_none_or(|work| work.reason == "WaitingForPods")
}

/// Says what must still happen before every partition is being read.
fn awaited_partitions(status: &Status, view: Option<&View>) -> Option<String> {
    if let Some(unread) = condition_if(status, PARTITIONS_READ, "False") {
        return Some(format!("Waiting for every partition to be read. {}", unread.message));
    }
    // A group that is asleep or scaled to zero is meant to have no owners.
    if size(status.clone()) == 0 {
        return None;
    }
    match view.and_then(|view| view.state.as_deref()).or(status.state.as_deref()) {
        None | Some("Stable") => {}
        Some("Empty" | "Dead") => return Some("Waiting for the pods to join the group".into()),
        Some(state) => return Some(format!("Waiting for the group to finish rebalancing. Its state is {state}")),
    }
    // The operator has given up on getting these topics assigned, so wait for them only if they have records to read.
    let given_up = status.rollout.as_ref().and_then(|it| it.unassigned_topics.as_deref()).unwrap_or_default();
    let unowned = view?.unassigned.iter().filter(|it| !(given_up.contains(&it.topic) && it.lag == Some(0)));
    let unowned: Vec<_> = unowned.map(|it| format!("{}/{}", it.topic, it.partition)).collect();
    (!unowned.is_empty()).then(|| format!("Waiting for a member to own {}", some_of(unowned)))
}

/// A config change that the operator has not yet noticed may start a rollout, or fix one that has failed.
fn may_be_outdated(state: State, group: &ConsumerGroup, waited: Duration) -> bool {
    let has_config = group.spec.rollout.restart_on_config_change || group.spec.kafka_ref.is_some();
    let has_failed = state == State::Stalled && group.status.as_ref().is_some_and(|it| it.abort().is_some());
    has_config && waited < CONFIG_DELAY && (state == State::Complete || has_failed)
}

/// The replica count. During a handover the number of pods can be higher or lower.
fn size(mut status: Status) -> u32 {
    status.unpack_seats();
    let seats = || status.seats.iter().filter(|seat| !seat.is_retired());
    let replaced: HashSet<_> = seats().filter_map(|seat| seat.replaces).collect();
    seats().filter(|seat| !replaced.contains(&seat.number)).count() as u32
}

/// If the Deployment cannot be read, this warns, and the resource's status alone decides.
async fn source_generation(cluster: &Cluster, group: &ConsumerGroup) -> Option<i64> {
    let name = group.spec.template_ref.as_ref()?.name.trim();
    let outcome = cluster.api::<Deployment>().get_metadata_opt(name).await;
    outcome.map_err(|error| eprintln!("warning: {}", reworded(error))).ok()??.metadata.generation
}

/// Asks the operator only once the pods are updated. If it cannot be asked, the resource's status alone decides.
async fn live_view(cluster: &Cluster, group: &ConsumerGroup) -> Option<View> {
    if !group.status.as_ref().is_some_and(pods_are_updated) {
        return None;
    }
    tokio::time::timeout(VIEW_TIMEOUT, cluster.view(group)).await.ok()?.ok()
}

pub async fn follow(
    cluster: &Cluster,
    mut group: ConsumerGroup,
    waiting: &Waiting,
    format: Format,
) -> anyhow::Result<()> {
    let (name, began, mut shown) = (group.name_any(), Instant::now(), String::new());
    let mut last_work = began;
    loop {
        if group.status.as_ref().is_some_and(|status| condition_if(status, "Reconciling", "True").is_some()) {
            last_work = Instant::now();
        }
        let context = Context {
            source_generation: source_generation(cluster, &group).await,
            view: live_view(cluster, &group).await,
            idle: last_work.elapsed(),
        };
        let mut now = progress(&group, &context);
        let has_time = waiting.watch && waiting.timeout.is_none_or(|most| most.is_zero() || most > CONFIG_DELAY);
        if has_time && may_be_outdated(now.state, &group, began.elapsed()) {
            (now.state, now.message) = (State::Progressing, "Waiting for any change of config to be seen".into());
        }
        let line = match format {
            Format::Table => format!("{} of {} pods updated. {}", now.updated_replicas, now.replicas, now.message),
            Format::Json => serde_json::to_string(&now)?,
        };
        if line != shown {
            // Keep waiting if standard output is closed, because the exit code must still report the result.
            print(&line).or_else(|error| if error.is::<ReaderGone>() { Ok(()) } else { Err(error) })?;
            shown = line;
        }
        match now.state {
            State::Complete => return Ok(()),
            State::Stalled if group.status.as_ref().is_some_and(|it| it.abort().is_some()) => {
                bail!("the rollout of {name} has failed")
            }
            State::Stalled if group.spec.template_ref.is_some() => bail!("the rollout of {name} has stalled"),
            State::Stalled => bail!("the rollout of {name} has stalled. To go back: evenkeel rollout undo {name}"),
            State::Progressing if !waiting.watch => bail!("the rollout of {name} is not complete"),
            State::Progressing if waiting.timeout.is_some_and(|most| !most.is_zero() && began.elapsed() >= most) => {
                bail!("the time is up, and the rollout of {name} goes on")
            }
            State::Progressing => tokio::time::sleep(POLL_INTERVAL).await,
        }
        match cluster.api::<ConsumerGroup>().get_opt(&name).await {
            Ok(Some(latest)) if latest.spec.has_pods() => group = latest,
            Ok(_) => bail!("{name} or its template was deleted"),
            Err(kube::Error::Api(status)) if matches!(status.code, 401 | 403) => bail!("{}", status.message),
            // A pipeline should outlast a restart of the API server.
            Err(error) => eprintln!("warning: {}", reworded(error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn state(observed: i64, conditions: &[(&str, &str, &str)]) -> State {
        let condition = |(kind, status, reason): &(&str, &str, &str)| json!({"type": kind, "status": status, "reason": reason, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
        let group = json!({
            "metadata": {"generation": 2},
            "spec": {"kafka": {"bootstrapServers": "k"}},
            "status": {"observedGeneration": observed, "conditions": conditions.iter().map(condition).collect::<Vec<_>>()},
        });
        progress(&serde_json::from_value(group).unwrap(), &Context::default()).state
    }

    #[test]
    fn an_earlier_generations_verdict_does_not_count() {
        let (ready, stalled) = ([("Ready", "True", "Running")], [("Stalled", "True", "TemplateRefused")]);
        assert_eq!([state(1, &ready), state(1, &stalled)], [State::Progressing; 2]);
        assert_eq!([state(2, &ready), state(2, &stalled)], [State::Complete, State::Stalled]);
    }

    #[test]
    fn a_resize_is_not_waited_for() {
        let during = |reason| state(2, &[("Ready", "True", "Running"), ("Reconciling", "True", reason)]);
        assert_eq!([during("WaitingForPods"), during("RollingOut")], [State::Complete, State::Progressing]);
    }

    /// A Ready group with this many seats, whose status shows this state and value of PartitionsRead.
    fn rolled_out(seats: u32, state: &str, read: &str) -> ConsumerGroup {
        let time = "2026-01-01T00:00:00Z";
        let seats: Vec<_> =
            (0..seats).map(|n| json!({"number": n, "pod": "p", "phase": "Held", "since": time})).collect();
        let conditions = [("Ready", "True", ""), (PARTITIONS_READ, read, "orders/1 is stuck")].map(|(kind, status, message)| {
            json!({"type": kind, "status": status, "reason": "", "message": message, "lastTransitionTime": time})
        });
        let rollout = json!({"revision": "a", "state": "Stable", "unassignedTopics": ["unused"]});
        let status = json!({"state": state, "seats": seats, "conditions": conditions, "rollout": rollout});
        serde_json::from_value(json!({"metadata": {}, "spec": {}, "status": status})).unwrap()
    }

    fn awaited(group: &ConsumerGroup, view: serde_json::Value) -> Option<String> {
        let progress = progress(group, &Context { view: serde_json::from_value(view).unwrap(), ..Context::default() });
        assert_ne!(progress.state, State::Stalled);
        (progress.state == State::Progressing).then_some(progress.message)
    }

    #[test]
    fn it_is_complete_only_when_every_partition_is_being_read() {
        let stored = |state, read| awaited(&rolled_out(2, state, read), json!(null));
        assert_eq!(stored("Stable", "True"), None);
        assert_eq!(stored("Stable", "False").unwrap(), "Waiting for every partition to be read. orders/1 is stuck");
        assert!(stored("PreparingRebalance", "True").unwrap().contains("finish rebalancing"));
        assert!(stored("Empty", "True").unwrap().contains("to join"));

        let live = |view| awaited(&rolled_out(2, "Stable", "True"), view);
        let unowned =
            |topic, lag| json!({"state": "Stable", "unassigned": [{"topic": topic, "partition": 4, "lag": lag}]});
        assert!(live(json!({"state": "Reconciling"})).unwrap().contains("finish rebalancing"));
        assert_eq!(live(unowned("orders", 0)).unwrap(), "Waiting for a member to own orders/4");
        assert!(live(unowned("unused", 0)).is_none() && live(unowned("unused", 1)).is_some());
    }

    #[test]
    fn a_sleeping_group_needs_no_owners() {
        let view = json!({"state": "Empty", "unassigned": [{"topic": "orders", "partition": 0, "lag": 0}]});
        assert_eq!(awaited(&rolled_out(0, "Empty", "True"), view), None);
    }

    #[test]
    fn the_wait_for_partitions_ends_at_the_progress_deadline() {
        let context = Context { idle: Duration::from_secs(601), ..Context::default() };
        assert_eq!(progress(&rolled_out(2, "Stable", "False"), &context).state, State::Stalled);
        assert_eq!(progress(&rolled_out(2, "Stable", "True"), &context).state, State::Complete);
    }

    #[test]
    fn a_change_outside_the_spec_is_waited_for() {
        let time = "2026-01-01T00:00:00Z";
        let state = |annotations, source| {
            let group = json!({
                "metadata": {"annotations": annotations},
                "spec": {"kafka": {"bootstrapServers": "k"}, "templateRef": {"apiVersion": "", "kind": "", "name": "a"}},
                "status": {
                    "revision": "new",
                    "templateRef": {"name": "a", "observedGeneration": 4},
                    "rollout": {"revision": "old", "state": "Aborted", "abort": {"revision": "new", "reason": "Crashing", "message": "", "at": time}},
                    "conditions": [{"type": "Stalled", "status": "True", "reason": "", "message": "", "lastTransitionTime": time}],
                },
            });
            progress(
                &serde_json::from_value(group).unwrap(),
                &Context { source_generation: Some(source), ..Context::default() },
            )
            .state
        };
        assert_eq!([state(json!({}), 4), state(json!({}), 5)], [State::Stalled, State::Progressing]);
        assert_eq!(state(json!({crate::api::RETRY_ANNOTATION: "now"}), 4), State::Progressing);
    }

    #[test]
    fn a_verdict_waits_for_config_that_no_generation_shows() {
        let abort = json!({"revision": "new", "reason": "Crashing", "message": "", "at": "2026-01-01T00:00:00Z"});
        let status = json!({"rollout": {"revision": "new", "state": "Aborted", "abort": abort}});
        for (spec, waits) in [
            (json!({"rollout": {"restartOnConfigChange": true}}), true),
            (json!({"kafkaRef": {"name": "main"}}), true),
            (json!({}), false),
        ] {
            let group = serde_json::from_value(json!({"metadata": {}, "spec": spec, "status": status})).unwrap();
            for state in [State::Complete, State::Stalled] {
                let outdated = [Duration::ZERO, CONFIG_DELAY].map(|waited| may_be_outdated(state, &group, waited));
                assert_eq!(outdated, [waits, false], "{spec}");
            }
        }
    }

    /// The figures, where so many pods exist and so many of them have the new template.
    fn counted(pods: u32, updated: u32, seats: &[(&str, Option<u32>)]) -> (u32, u32) {
        let seat = |(number, (phase, replaces)): (usize, &(&str, Option<u32>))| json!({"number": number, "pod": "p", "phase": phase, "replaces": replaces, "since": "2026-01-01T00:00:00Z"});
        let seats: Vec<_> = seats.iter().enumerate().map(seat).collect();
        let spec = json!({"kafka": {"bootstrapServers": "k"}, "template": {"spec": {}}});
        let mut group: ConsumerGroup = serde_json::from_value(json!({"metadata": {}, "spec": spec})).unwrap();
        let status =
            json!({"revision": group.spec.revision(), "replicas": pods, "updatedReplicas": updated, "seats": seats});
        group.status = Some(serde_json::from_value::<Status>(status).unwrap().with_seats_packed());
        let progress = progress(&group, &Context::default());
        (progress.updated_replicas, progress.replicas)
    }

    #[test]
    fn a_pod_and_its_replacement_count_as_one() {
        let (held, stopping) = (("Held", None), ("Stopping", None));
        // Warm: two successors wait, and then the first one's holder is stopped.
        assert_eq!(counted(4, 2, &[held, held]), (0, 2));
        assert_eq!(counted(3, 2, &[stopping, held]), (1, 2));
        // Cold: the first pod is being stopped, and its replacement is not made yet.
        assert_eq!(counted(1, 0, &[stopping, held]), (0, 2));
        // Surge: a third seat starts, and then the first one retires.
        assert_eq!(counted(3, 1, &[held, held, ("Starting", Some(0))]), (0, 2));
        assert_eq!(counted(2, 1, &[("Leaving", None), held, ("Held", Some(0))]), (1, 2));
        assert_eq!(counted(2, 2, &[held, held]), (2, 2));
        assert_eq!(counted(210, 60, &[held; 200]), (50, 200));
    }
}
