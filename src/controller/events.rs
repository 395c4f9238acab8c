//! Reads the Kubernetes Events that say why a successor is not running yet.

use std::time::Duration;

use k8s_openapi::api::core::v1::Event;
use kube::api::ListParams;
use tokio::time::Instant;

use super::kubernetes::{Namespace, call};
use crate::plan::{Crowding, Pod, SuccessorEvents};

/// The reasons that the Cluster Autoscaler and Karpenter give when they add a node for a pod.
const NODE_PROMISED: [&str; 2] = ["TriggeredScaleUp", "Nominated"];
const NOT_ATTACHED: [&str; 1] = ["FailedAttachVolume"];
const READ_EVERY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct PodEvents {
    last: Option<(Instant, SuccessorEvents)>,
}

impl PodEvents {
    pub async fn read(&mut self, namespace: &Namespace, pods: &[Pod]) -> SuccessorEvents {
        let waiting = pods.iter().filter(|pod| pod.is_held_back() && pod.is_present() && pod.crowding.is_some());
        let (for_volume, for_node): (Vec<_>, Vec<_>) = waiting.partition(|pod| pod.crowding == Some(Crowding::Volume));
        if for_volume.is_empty() && for_node.is_empty() {
            self.last = None;
        } else if self.last.is_none_or(|(at, _)| at.elapsed() >= READ_EVERY) {
            let events = SuccessorEvents {
                node_is_coming: Box::pin(any_has(namespace, &for_node, &NODE_PROMISED)).await,
                volume_cannot_attach: Box::pin(any_has(namespace, &for_volume, &NOT_ATTACHED)).await,
            };
            self.last = Some((Instant::now(), events));
        }
        self.last.map(|(_, events)| events).unwrap_or_default()
    }
}

async fn any_has(namespace: &Namespace, pods: &[&Pod], reasons: &[&str]) -> bool {
    if pods.is_empty() {
        return false;
    }
    for reason in reasons {
        let events =
            call(namespace.api::<Event>().list(&ListParams::default().fields(&format!("reason={reason}")))).await;
        let mut subjects = events.into_iter().flatten().filter_map(|event| event.involved_object.uid);
        if subjects.any(|uid| pods.iter().any(|pod| pod.uid == uid)) {
            return true;
        }
    }
    false
}
