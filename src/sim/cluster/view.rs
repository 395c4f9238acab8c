//! A simulated pod as a real Pod object, read by the controller's own code.

use k8s_openapi::{
    api::core::v1::{
        self as core, ContainerState, ContainerStateRunning, ContainerStateTerminated, ContainerStateWaiting,
        ContainerStatus, PodCondition, PodIP, PodSpec, PodStatus,
    },
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
};

use super::pod::{Container, Object, PICK_UP, Pod, PodId, Scheduling};
use super::{sidecar::PROMPT_GRACE, state::address};
use crate::{
    api,
    controller::pod_view,
    group::names::KafkaName,
    plan,
    sim::time::{Millis, SECOND, timestamp},
};

const CONSUMER: &str = "app";

pub fn view(id: PodId, pod: &Pod, object: &Object) -> plan::Pod {
    let labels = [(api::SEAT_LABEL, pod.seat.to_string()), (api::REVISION_LABEL, pod.app.revision.clone())];
    let labels = labels.into_iter().chain(pod.volume.map(|volume| (api::VOLUME_LABEL, volume.to_string())));
    let annotations = [
        (api::CONTAINER_ANNOTATION, CONSUMER.into()),
        (api::HANDOVER_ANNOTATION, format!("{:?}", pod.app.handover)),
        (api::ASSIGNOR_ANNOTATION, pod.app.assignor.name().into()),
    ];
    let annotations = annotations.into_iter().chain(object.go.map(|_| (api::GO_ANNOTATION, id.to_string())));
    let grace = pod.has_hook.then(|| (api::PROMPT_GRACE_ANNOTATION, (PROMPT_GRACE / SECOND).to_string()));
    let annotations = annotations.chain(grace);
    let metadata = ObjectMeta {
        name: Some(pod.name.clone()),
        uid: Some(id.to_string()),
        labels: Some(labels.map(|(key, value)| (key.into(), value)).collect()),
        annotations: Some(annotations.map(|(key, value)| (key.into(), value)).collect()),
        creation_timestamp: Some(time(object.created)),
        deletion_timestamp: object.deadline.map(time),
        ..ObjectMeta::default()
    };
    let node_name = (object.scheduling == Scheduling::Bound).then(|| format!("node-{}", pod.node));
    let relay = || vec![core::Container { name: api::RELAY_CONTAINER.into(), ..Default::default() }];
    let init_containers = pod.app.relay.then(relay);
    let spec = Some(PodSpec { node_name, init_containers, ..PodSpec::default() });
    pod_view::view(&core::Pod { metadata, spec, status: Some(status(id, pod, object)) }, object.gone).unwrap()
}

fn status(id: PodId, pod: &Pod, object: &Object) -> PodStatus {
    let report = object.status;
    let condition = |kind: &str, status: &str, reason: &str| PodCondition {
        type_: kind.into(),
        status: status.into(),
        reason: Some(reason.into()),
        ..PodCondition::default()
    };
    let ready =
        |since| PodCondition { last_transition_time: Some(time(since + pod.skew)), ..condition("Ready", "True", "") };
    let marked = |since| PodCondition { last_transition_time: Some(time(since)), ..condition("Ready", "False", "") };
    let unschedulable = || {
        let message = object.clashes.then(|| "1 node(s) didn't have free ports for the requested pod ports".into());
        PodCondition { message, ..condition("PodScheduled", "False", "Unschedulable") }
    };
    let bound =
        || PodCondition { last_transition_time: Some(time(pod.bound)), ..condition("PodScheduled", "True", "") };
    let disruption = if object.collected { "DeletionByPodGC" } else { "EvictionByEvictionAPI" };
    let conditions = [
        object.marked.map(marked).or(report.ready_since.map(ready)),
        report.ready_since.map(|_| condition("ContainersReady", "True", "")),
        (object.scheduling == Scheduling::Bound).then(bound),
        (object.scheduling == Scheduling::Unschedulable).then(unschedulable),
        (object.collected || object.evicted).then(|| condition("DisruptionTarget", "True", disruption)),
    ];
    let phase = match report.consumer {
        _ if report.ended || object.collected => "Failed",
        Container { running_since: None, last_exit: None, .. } => "Pending",
        _ => "Running",
    };
    let sidecar = if pod.app.relay { api::RELAY_CONTAINER } else { api::GATE_CONTAINER };
    let reported = report != Default::default();
    PodStatus {
        phase: Some(phase.into()),
        conditions: Some(conditions.into_iter().flatten().collect()),
        start_time: reported.then(|| time(pod.bound + PICK_UP + pod.skew)),
        pod_ips: reported.then(|| vec![PodIP { ip: address(id) }]),
        container_statuses: reported.then(|| vec![container(CONSUMER, report.consumer, pod.skew)]),
        init_container_statuses: (reported && pod.app.has_sidecar())
            .then(|| vec![container(sidecar, report.gate, pod.skew)]),
        ..PodStatus::default()
    }
}

fn container(name: &str, container: Container, skew: Millis) -> ContainerStatus {
    let terminated = container.last_exit.map(|exit| ContainerState {
        terminated: Some(ContainerStateTerminated { finished_at: Some(time(exit + skew)), ..Default::default() }),
        ..ContainerState::default()
    });
    let (state, last_state) = match (container.running_since, terminated) {
        (Some(since), earlier) => {
            let running = Some(ContainerStateRunning { started_at: Some(time(since + skew)) });
            (ContainerState { running, ..ContainerState::default() }, earlier)
        }
        (None, Some(terminated)) => (terminated, None),
        (None, None) => {
            let reason = if container.cannot_pull { "ErrImagePull" } else { "ContainerCreating" };
            let waiting = Some(ContainerStateWaiting { reason: Some(reason.into()), message: None });
            (ContainerState { waiting, ..ContainerState::default() }, None)
        }
    };
    ContainerStatus {
        name: name.into(),
        ready: container.ready,
        started: Some(container.running_since.is_some()),
        restart_count: container.restarts as i32,
        state: Some(state),
        last_state,
        ..ContainerStatus::default()
    }
}

/// Kubernetes keeps whole seconds.
fn time(at: Millis) -> Time {
    Time(timestamp(at - at.rem_euclid(SECOND)))
}
