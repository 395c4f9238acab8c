//! Whether the operator can call the pods' sidecars. If it cannot, no evicted pod is held, and each handover waits until
//! Kubernetes reports the old pod's exit.

use serde_json::json;

use crate::api::GROUP_LABEL;
use crate::plan::model::{Condition, Pod, deadlines::UNREACHABLE_SIDECAR, some_of};
use crate::plan::seat::Seats;

/// `None` for a group with no sidecars.
pub fn sidecars_reachable(seats: &Seats) -> Option<Condition> {
    let (spec, status) = (seats.observation.spec, seats.observation.status);
    if seats.observation.revision.is_none() || (!spec.has_gate() && spec.consumer.relay.is_none()) {
        return None;
    }
    // A Ready pod's sidecar answers the kubelet, so if it does not answer the operator, something is in the way.
    let ready = seats.observation.pods.iter().filter(|pod| pod.is_present() && pod.ready_since.is_some());
    let failing: Vec<(&Pod, _)> = ready.filter_map(|pod| Some((pod, pod.heard.unreachable?))).collect();
    let lasting: Vec<_> = failing.iter().filter(|(_, (since, _))| seats.passed(*since, UNREACHABLE_SIDECAR)).collect();
    let Some((_, (_, port))) = lasting.first() else {
        let is_known = failing.is_empty() || status.condition("SidecarsReachable").is_none();
        return Some(if is_known { Condition::Fine } else { Condition::Unchanged });
    };
    let namespace = status.operator.as_deref().and_then(|it| it.split('/').next()).unwrap_or_default();
    let operator = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "podSelector": {"matchLabels": {"app.kubernetes.io/name": "evenkeel"}},
    });
    // The policy selects only this group's pods, because a selected pod loses all traffic that no policy admits.
    let name = status.selector.as_deref().and_then(|it| it.rsplit('=').next()).unwrap_or_default();
    let policy = json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": format!("{name}-evenkeel")},
        "spec": {
            "podSelector": {"matchLabels": {GROUP_LABEL: name}},
            "ingress": [{"from": [operator], "ports": [{"port": port}]}],
        },
    });
    let message = format!(
        "The operator cannot call the sidecar on port {port} of {}, so an evicted pod stops before its successor has \
         started. If the pods were made by another release of the operator, restart them. If a NetworkPolicy is in the \
         way, apply this in their namespace: {policy}",
        some_of(lasting.iter().map(|(pod, _)| &pod.name))
    );
    Some(Condition::wrong("SidecarUnreachable", message))
}
