//! What a Pod object says about its consumer process.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{
    Container, ContainerState, ContainerStateTerminated, ContainerStatus, Pod, PodCondition, PodStatus,
};
use kube::{Resource, ResourceExt};

use crate::{
    api::{self, ConsumerGroup, quantity},
    plan::{self, Crowding, Gate, Life, SidecarImage, SidecarStart, UNCLAIMED_POD},
    sidecar::protocol::HOOK_PATH,
};

/// A container that waits for one of these reasons is starting normally.
pub const STARTING: [&str; 2] = ["ContainerCreating", "PodInitializing"];

/// Words in the scheduler's message when another pod is in the way.
const CLASHES: [&str; 4] = ["free ports", "anti-affinity", "ReadWriteOncePod", "available disk"];

/// Words in the scheduler's message when the cluster is full.
const SHORTAGES: [&str; 2] = ["Insufficient ", "Too many pods"];

const PULL_FAILURES: [&str; 4] = ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"];

/// A kubelet may take this long to pick a pod up, so a smaller lead of its clock cannot be told from that.
const PICK_UP: SignedDuration = SignedDuration::from_secs(5);

/// The UID of the resource that controls the pod.
pub fn owner(pod: &Pod) -> Option<&str> {
    let controller = pod.owner_references().iter().find(|owner| owner.controller == Some(true))?;
    (controller.kind == ConsumerGroup::kind(&())).then_some(&controller.uid)
}

/// `gone` is for the watch's last event of a deleted pod. `None` for a pod that has no seat.
pub fn view(pod: &Pod, gone: bool) -> Option<plan::Pod> {
    let no_status = PodStatus::default();
    let status = pod.status.as_ref().unwrap_or(&no_status);
    let container = pod.annotations().get(api::CONTAINER_ANNOTATION);
    let consumer = status.container_statuses.iter().flatten().find(|status| Some(&status.name) == container);
    let ready = condition(status, "Ready").filter(|ready| ready.status == "True");
    let scheduled = condition(status, "PodScheduled").filter(|scheduled| scheduled.status == "True");
    let disruption = condition(status, "DisruptionTarget").filter(|target| target.status == "True");
    let shares_address = pod.spec.as_ref().is_some_and(|spec| spec.host_network == Some(true));
    let addresses = if shares_address || gone { &[] } else { status.pod_ips.as_deref().unwrap_or_default() };
    let lead = clock_lead(status).unwrap_or_default();
    let is_skewed = lead.is_negative() || lead > PICK_UP;
    // Both times have lost their fractions, so a correction by their difference can fall a second short.
    let clock_doubt = if is_skewed { SignedDuration::from_secs(1) } else { lead };
    let corrected = |time: Timestamp| if is_skewed { time.checked_sub(lead).unwrap_or(time) } else { time };
    let exit = consumer.and_then(|consumer| terminated(&consumer.state).or(terminated(&consumer.last_state)));
    let mut sidecars = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten());
    let containers = pod.spec.as_ref().map_or(&[][..], |spec| &spec.containers);
    Some(plan::Pod {
        name: pod.name_any(),
        uid: pod.uid()?,
        seat: pod.labels().get(api::SEAT_LABEL)?.parse().ok()?,
        revision: pod.labels().get(api::REVISION_LABEL).cloned().unwrap_or_default(),
        created: pod.creation_timestamp().map(|time| time.0).unwrap_or_default(),
        scheduled: scheduled.and_then(|it| Some(it.last_transition_time.as_ref()?.0)),
        volume: pod.labels().get(api::VOLUME_LABEL).and_then(|number| number.parse().ok()),
        has_id: pod.annotations().get(api::HANDOVER_ANNOTATION).is_some_and(|handover| handover != "Surge"),
        assignor: pod.annotations().get(api::ASSIGNOR_ANNOTATION).and_then(|name| name.parse().ok()),
        gate: gate(pod, status),
        has_relay: sidecars.any(|container| container.name == api::RELAY_CONTAINER),
        sidecar: sidecar_image(pod, status),
        sidecar_state: plan::SidecarState::default(),
        prompt_grace: pod.annotations().get(api::PROMPT_GRACE_ANNOTATION).and_then(|seconds| seconds.parse().ok()),
        has_unheld_container: !containers.iter().all(has_hold_hook),
        requests: requests(containers),
        node: pod.spec.as_ref().and_then(|spec| spec.node_name.clone()),
        cut_off: cut_off(status),
        crowding: crowding(pod, status),
        life: match life(pod, status, consumer, gone) {
            Life::Running { since } => Life::Running { since: corrected(since) },
            life => life,
        },
        deadline: pod.metadata.deletion_timestamp.as_ref().map(|time| time.0),
        gone,
        evicted: disruption.is_some(),
        disruption: disruption.and_then(|target| target.message.clone()).or_else(|| status.message.clone()),
        ready_since: ready
            .map(|ready| ready.last_transition_time.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| corrected(time.0))),
        restarts: consumer.and_then(|consumer| consumer.restart_count.try_into().ok()).unwrap_or(0),
        last_exit: exit.and_then(|exit| Some(corrected(exit.finished_at.as_ref()?.0))),
        exit_code: exit.map(|exit| exit.exit_code),
        clock_doubt,
        addresses: addresses.iter().map(|address| address.ip.clone()).collect(),
    })
}

/// Caps each of the pod's times at when the operator first saw it, since the node's clock may have been set meanwhile.
pub fn no_later_than_seen(mut pod: plan::Pod, earlier: Option<&plan::Pod>, now: Timestamp) -> plan::Pod {
    let exits = |pod: &plan::Pod| pod.restarts.saturating_add(pod.running_since().is_none().into());
    let (same_exit, same_run) =
        (earlier.filter(|it| exits(it) == exits(&pod)), earlier.filter(|it| it.restarts == pod.restarts));
    pod.last_exit = pod.last_exit.min(same_exit.and_then(|it| it.last_exit).or(Some(now)));
    pod.ready_since = pod.ready_since.min(same_run.and_then(|it| it.ready_since).or(Some(now)));
    if let Life::Running { since } = &mut pod.life {
        *since = same_run.and_then(plan::Pod::running_since).unwrap_or(now).min(*since);
    }
    pod
}

/// How far the node's clock is ahead, at most: the API server stamps the binding, and the kubelet its first sight of the pod.
fn clock_lead(status: &PodStatus) -> Option<SignedDuration> {
    let bound = condition(status, "PodScheduled")?.last_transition_time.as_ref()?;
    Some(status.start_time.as_ref()?.0.duration_since(bound.0))
}

/// The node controller takes Ready from a silent node's pods, and gives no reason. A kubelet always gives one.
fn cut_off(status: &PodStatus) -> Option<Timestamp> {
    let since = |kind, value| condition(status, kind).filter(|it| it.status == value);
    if status.start_time.is_none() {
        return since("PodScheduled", "True")?.last_transition_time.as_ref()?.0.checked_add(UNCLAIMED_POD).ok();
    }
    let unexplained = since("Ready", "False").filter(|it| it.reason.as_deref().is_none_or(str::is_empty));
    Some(since("ContainersReady", "True").and(unexplained)?.last_transition_time.as_ref()?.0)
}

fn crowding(pod: &Pod, status: &PodStatus) -> Option<Crowding> {
    let scheduled = condition(status, "PodScheduled")?;
    if scheduled.status == "False" {
        let why = scheduled.message.as_deref()?;
        let says = |words: &[&str]| words.iter().any(|word| why.contains(word));
        if says(&CLASHES) {
            return Some(Crowding::Placement);
        }
        // The scheduler nominates a node on which it is making room.
        return (says(&SHORTAGES) && status.nominated_node_name.is_none()).then_some(Crowding::Capacity);
    }
    let has_claim = pod.spec.as_ref()?.volumes.iter().flatten().any(|it| it.persistent_volume_claim.is_some());
    (has_claim && condition(status, "PodReadyToStartContainers")?.status == "False").then_some(Crowding::Volume)
}

fn requests(containers: &[Container]) -> Vec<(String, f64)> {
    let mut sums = BTreeMap::<String, f64>::new();
    for (name, amount) in containers.iter().filter_map(|it| it.resources.as_ref()?.requests.as_ref()).flatten() {
        *sums.entry(name.clone()).or_default() += quantity::parse(&amount.0).unwrap_or_default();
    }
    sums.into_iter().filter(|(_, sum)| *sum > 0.0).collect()
}

fn has_hold_hook(container: &Container) -> bool {
    let Some(hook) = container.lifecycle.as_ref().and_then(|it| it.pre_stop.as_ref()) else { return false };
    let path = hook.http_get.iter().filter_map(|call| call.path.as_ref());
    path.chain(hook.exec.iter().flat_map(|it| it.command.iter().flatten())).any(|it| it.contains(HOOK_PATH))
}

fn sidecar_image(pod: &Pod, status: &PodStatus) -> Option<SidecarImage> {
    let mut containers = pod.spec.as_ref()?.init_containers.iter().flatten();
    let container = containers.find(|it| [api::GATE_CONTAINER, api::RELAY_CONTAINER].contains(&it.name.as_str()))?;
    // The first release's image has no relay and no hold, so no further pod is made with it. Its pods lack this label.
    pod.labels().get(api::TEMPLATE_HASH_LABEL)?;
    let Some(sidecar) = sidecar(status, &container.name) else {
        return Some(SidecarImage { image: container.image.clone()?, start: SidecarStart::Pending });
    };
    let mut apps = status.container_statuses.iter().flatten();
    let waits_for = sidecar.state.as_ref().and_then(|state| state.waiting.as_ref()?.reason.as_deref());
    let start = if apps.any(|app| is_running(app) || app.restart_count > 0 || terminated(&app.state).is_some()) {
        SidecarStart::Started
    } else if waits_for.is_some_and(|reason| PULL_FAILURES.contains(&reason)) {
        SidecarStart::CannotPull
    } else if !is_running(sidecar) && terminated(&sidecar.state).or(terminated(&sidecar.last_state)).is_some() {
        SidecarStart::Crashes
    } else {
        SidecarStart::Pending
    };
    Some(SidecarImage { image: container.image.clone()?, start })
}

/// Whether a sidecar's SIGTERM, so long after its `preStop` hook, came because the app had exited. It also comes when the
/// grace period is over, and a kubelet that began to stop the pod before its deletion may have allowed a shorter one.
pub fn proves_exit(pod: &Pod, since_hook: SignedDuration, now: Timestamp) -> bool {
    let deletion = pod.metadata.deletion_timestamp.as_ref().zip(pod.metadata.deletion_grace_period_seconds);
    deletion.is_some_and(|(deadline, grace)| {
        let grace = SignedDuration::from_secs(grace);
        let since_deletion = now.duration_since(deadline.0).saturating_add(grace);
        // The hook itself may have run late, so the deletion's own age must be within the grace period too.
        since_hook <= since_deletion && since_deletion.saturating_add(SignedDuration::from_secs(2)) < grace
    })
}

fn gate(pod: &Pod, status: &PodStatus) -> Option<Gate> {
    pod.annotations().get(api::HANDOVER_ANNOTATION).filter(|handover| *handover == "Warm")?;
    let (gate, relay) = (sidecar(status, api::GATE_CONTAINER), sidecar(status, api::RELAY_CONTAINER));
    // While a postStart hook runs, the kubelet would not pass go on.
    let all_run = status.container_statuses.as_ref().is_some_and(|containers| containers.iter().all(is_running));
    Some(match (gate, relay) {
        _ if pod.annotations().get(api::GO_ANNOTATION) == pod.metadata.uid.as_ref() => Gate::Open,
        (Some(gate), _) if gate.restart_count > 0 || terminated(&gate.state).is_some() => Gate::Broken,
        (Some(sidecar), _) | (_, Some(sidecar)) if sidecar.ready && all_run => Gate::Waiting,
        _ => Gate::Closed,
    })
}

fn sidecar<'a>(status: &'a PodStatus, name: &str) -> Option<&'a ContainerStatus> {
    status.init_container_statuses.iter().flatten().find(|container| container.name == name)
}

fn is_running(container: &ContainerStatus) -> bool {
    container.state.as_ref().is_some_and(|state| state.running.is_some())
}

fn condition<'a>(status: &'a PodStatus, kind: &str) -> Option<&'a PodCondition> {
    status.conditions.iter().flatten().find(|condition| condition.type_ == kind)
}

fn terminated(state: &Option<ContainerState>) -> Option<&ContainerStateTerminated> {
    state.as_ref()?.terminated.as_ref()
}

fn life(pod: &Pod, status: &PodStatus, consumer: Option<&ContainerStatus>, gone: bool) -> Life {
    let terminal = matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"));
    let never_scheduled = pod.spec.as_ref().is_some_and(|spec| spec.node_name.is_none());
    let all = || status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    let something_runs = all().any(is_running);
    // The pod garbage collector fails the pods of a lost node without knowing whether they still run.
    let collected =
        condition(status, "DisruptionTarget").is_some_and(|c| c.reason.as_deref() == Some("DeletionByPodGC"));
    let deleted = gone && pod.metadata.deletion_timestamp.is_some();
    if (terminal && !collected && !something_runs) || (deleted && never_scheduled) {
        return Life::Exited;
    }
    // The watch also calls a pod deleted when its label is taken off.
    if gone && !deleted && !terminal {
        return Life::Disowned;
    }
    if gone || (terminal && collected) {
        return Life::Lost;
    }
    let state = consumer.and_then(|consumer| consumer.state.as_ref());
    if let Some(running) = state.and_then(|state| state.running.as_ref()) {
        return Life::Running { since: running.started_at.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| time.0) };
    }
    if consumer.is_some_and(|consumer| {
        consumer.restart_count > 0 || terminated(&consumer.state).or(terminated(&consumer.last_state)).is_some()
    }) {
        return Life::Crashed;
    }
    let relay = sidecar(status, api::RELAY_CONTAINER).filter(|relay| !is_running(relay));
    let exit = relay.and_then(|relay| terminated(&relay.state).or(terminated(&relay.last_state)));
    if let Some(last_line) = exit.and_then(|exit| exit.message.as_ref()?.trim().lines().next_back()) {
        return Life::Blocked(format!("its relay has exited with {last_line}"));
    }
    let unscheduled = condition(status, "PodScheduled").filter(|scheduled| scheduled.status == "False");
    let waiting = status.init_container_statuses.iter().flatten().chain(consumer);
    let waiting = waiting.filter_map(|container| container.state.as_ref()?.waiting.as_ref());
    let obstacles =
        unscheduled.map(|it| (&it.reason, &it.message)).into_iter().chain(waiting.map(|it| (&it.reason, &it.message)));
    let mut obstacles = obstacles.filter_map(|(reason, message)| Some((reason.as_ref()?, message)));
    match obstacles.find(|(reason, _)| !STARTING.contains(&reason.as_str())) {
        Some((reason, Some(message))) => Life::Blocked(format!("{reason}: {message}")),
        Some((reason, None)) => Life::Blocked(reason.clone()),
        None => Life::Starting,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const TIME: &str = "2026-01-01T00:00:00Z";

    fn life_of(node: Option<&str>, status: Value, gone: bool) -> Life {
        let metadata = json!({
            "name": "p", "uid": "u", "deletionTimestamp": gone.then_some(TIME),
            "labels": {api::SEAT_LABEL: "0"}, "annotations": {api::CONTAINER_ANNOTATION: "app"},
        });
        let pod = json!({"metadata": metadata, "spec": {"containers": [], "nodeName": node}, "status": status});
        view(&serde_json::from_value(pod).unwrap(), gone).unwrap().life
    }

    fn container(name: &str, state: &str) -> Value {
        let details = json!({"exitCode": 0, "finishedAt": TIME, "startedAt": TIME, "reason": "ImagePullBackOff"});
        json!([{"name": name, "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": {state: details}}])
    }

    #[test]
    fn only_a_terminal_phase_from_the_kubelet_is_proof() {
        let ended = |phase: &str| json!({"phase": phase, "containerStatuses": container("app", "terminated")});
        assert_eq!(life_of(Some("n"), ended("Succeeded"), true), Life::Exited);
        assert_eq!(life_of(Some("n"), ended("Failed"), false), Life::Exited);
        assert_eq!(life_of(Some("n"), ended("Running"), false), Life::Crashed);
        assert_eq!(life_of(Some("n"), ended("Running"), true), Life::Lost);

        let mut collected = ended("Failed");
        collected["conditions"] = json!([{"type": "DisruptionTarget", "status": "True", "reason": "DeletionByPodGC"}]);
        assert_eq!(life_of(Some("n"), collected, false), Life::Lost);

        let mut with_sidecar = ended("Failed");
        with_sidecar["initContainerStatuses"] = container("proxy", "running");
        assert_eq!(life_of(Some("n"), with_sidecar, false), Life::Crashed);
    }

    #[test]
    fn a_pending_pod_that_is_deleted_never_ran_only_if_it_had_no_node() {
        assert_eq!(life_of(None, json!({"phase": "Pending"}), true), Life::Exited);
        assert_eq!(life_of(Some("n"), json!({"phase": "Pending"}), true), Life::Lost);
    }

    #[test]
    fn a_node_whose_clock_is_minutes_off_gives_the_same_times() {
        let bound = json!([{"type": "PodScheduled", "status": "True", "lastTransitionTime": "2026-01-01T00:03:00Z"}]);
        let status = json!({"conditions": bound, "startTime": TIME, "containerStatuses": container("app", "running")});
        assert_eq!(life_of(Some("n"), status, false), Life::Running { since: "2026-01-01T00:03:00Z".parse().unwrap() });
    }

    #[test]
    fn a_clock_that_is_set_forward_puts_no_exit_after_the_next_process_has_joined() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let running = |restarts, since, exit: Option<i64>| {
            let life = Life::Running { since: at(since) };
            plan::Pod { life, restarts, last_exit: exit.map(at), ready_since: Some(at(since)), ..Default::default() }
        };
        let first = no_later_than_seen(running(1, 281, Some(280)), Some(&running(0, 0, None)), at(101));
        assert_eq!(first, running(1, 101, Some(101)));
        assert_eq!(no_later_than_seen(running(1, 281, Some(280)), Some(&first), at(400)), first);
        assert_eq!(no_later_than_seen(running(2, 391, Some(390)), Some(&first), at(400)), running(2, 391, Some(390)));
    }

    #[test]
    fn sigterm_proves_an_exit_only_well_within_the_deletions_own_grace_period() {
        let metadata = json!({"deletionTimestamp": "2026-01-01T00:00:30Z", "deletionGracePeriodSeconds": 30});
        let pod = serde_json::from_value(json!({"metadata": metadata})).unwrap();
        let proves = |hook, now| {
            let [hook, now] = [hook, now].map(SignedDuration::from_secs);
            proves_exit(&pod, now - hook, TIME.parse::<Timestamp>().unwrap() + now)
        };
        assert_eq!([proves(0, 3), proves(1, 27), proves(0, 30), proves(-5, 3)], [true, true, false, false]);
    }

    #[test]
    fn a_readiness_gate_is_not_taken_for_a_silent_node() {
        let is_cut_off = |reason: Option<&str>| {
            let ready = json!({"type": "Ready", "status": "False", "reason": reason, "lastTransitionTime": TIME});
            let status =
                json!({"startTime": TIME, "conditions": [ready, {"type": "ContainersReady", "status": "True"}]});
            cut_off(&serde_json::from_value(status).unwrap()).is_some()
        };
        assert_eq!([is_cut_off(None), is_cut_off(Some("ReadinessGatesNotReady"))], [true, false]);
    }

    #[test]
    fn a_pod_that_cannot_start_says_why() {
        let pulling = json!({"phase": "Pending", "containerStatuses": container("app", "waiting")});
        assert_eq!(life_of(Some("n"), pulling, false), Life::Blocked("ImagePullBackOff".into()));
        let full = json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no CPU"}]});
        assert_eq!(life_of(None, full, false), Life::Blocked("Unschedulable: no CPU".into()));
        assert_eq!(life_of(None, json!({}), false), Life::Starting);
    }
}
