//! A seat's pod: the user's template, with our labels and variables.

use kube::{Resource, ResourceExt};
use serde_json::{Map, Value, json};

use super::variables::variables;
use crate::api::{self, ConsumerGroup, Handover, Identity};

/// Without it, the Cluster Autoscaler never drains a node that runs a pod of a controller it does not know.
const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// `None` with no template.
pub fn pod(group: &ConsumerGroup, identity: &Identity, name: &str, seat: u32) -> Option<Value> {
    let (spec, group_name) = (&group.spec, group.name_any());
    let template = &spec.template.as_ref()?.0;
    let mut pod_spec = template.get("spec")?.clone();
    let is_consumer =
        |container: &&mut Value| spec.consumer.container.as_ref().is_none_or(|name| container["name"] == **name);
    let container = pod_spec.get_mut("containers")?.as_array_mut()?.iter_mut().find(is_consumer)?.as_object_mut()?;
    let instance_id = (spec.handover() == Handover::Cold).then(|| identity.instance_id(seat));
    inject(container, variables(spec, spec.group_id(&group_name), name, instance_id));

    let from_template = |field: &str| template["metadata"][field].as_object().cloned().unwrap_or_default();
    let mut labels = from_template("labels");
    labels.insert(api::GROUP_LABEL.into(), json!(group_name));
    labels.insert(api::SEAT_LABEL.into(), json!(seat.to_string()));
    labels.insert(api::REVISION_LABEL.into(), json!(spec.revision()));
    let mut annotations = from_template("annotations");
    annotations.entry(SAFE_TO_EVICT).or_insert(json!("true"));
    annotations.insert(api::HANDOVER_ANNOTATION.into(), json!(spec.handover()));
    annotations.insert(api::CONTAINER_ANNOTATION.into(), json!(container.get("name")));
    let mut owner = group.controller_owner_ref(&())?;
    owner.block_owner_deletion = None;
    Some(json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels, "annotations": annotations, "ownerReferences": [owner]},
        "spec": pod_spec,
    }))
}

/// Ours go first, so that the container's own can refer to them as `$(NAME)`.
fn inject(container: &mut Map<String, Value>, ours: Vec<(&str, String)>) {
    let own = container.get("env").and_then(Value::as_array).cloned().unwrap_or_default();
    let unset = ours.into_iter().filter(|(name, _)| !own.iter().any(|variable| variable["name"] == *name));
    // The kubelet would expand `$(…)` and `$$` in a group id or a pattern.
    let mut env: Vec<_> = unset.map(|(name, value)| json!({"name": name, "value": value.replace('$', "$$")})).collect();
    env.extend(own);
    container.insert("env".into(), env.into());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(mut spec: Value) -> Value {
        spec["kafka"] = json!({"bootstrapServers": "a:9092, b:9092"});
        spec["template"] = json!({
            "metadata": {"labels": {"app": "shop", api::GROUP_LABEL: "other"}, "annotations": {SAFE_TO_EVICT: "false"}},
            "spec": {"futureField": 1, "containers": [
                {"name": "proxy", "image": "proxy"},
                {"name": "app", "image": "app", "env": [{"name": "EVENKEEL_CLIENT_ID", "value": "mine"}]},
            ]},
        });
        let group = json!({"metadata": {"name": "orders", "uid": "3f2a1c00"}, "spec": spec});
        pod(&serde_json::from_value(group).unwrap(), &Identity::new("orders", "3f2a1c00"), "the-pod", 4).unwrap()
    }

    fn env(pod: &Value, container: usize) -> Vec<String> {
        let variables = pod["spec"]["containers"][container]["env"].as_array().into_iter().flatten();
        variables.map(|variable| format!("{}={}", variable["name"], variable["value"]).replace('"', "")).collect()
    }

    #[test]
    fn the_consumer_gets_what_is_declared_ahead_of_its_own_variables() {
        let pod = rendered(json!({
            "groupId": "a$(HOME)",
            "topics": ["b", "a"],
            "consumer": {"container": "app", "assignor": "cooperative_sticky", "sessionTimeoutSeconds": 300},
            "rollout": {"handover": "Cold"},
        }));
        let expected = [
            "EVENKEEL_BOOTSTRAP_SERVERS=a:9092,b:9092",
            "EVENKEEL_GROUP_ID=a$$(HOME)",
            "EVENKEEL_INSTANCE_ID=orders-3f2a1-4",
            "EVENKEEL_TOPICS=a,b",
            "EVENKEEL_ASSIGNOR=cooperative-sticky",
            "EVENKEEL_ASSIGNOR_CLASS=org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
            "EVENKEEL_SESSION_TIMEOUT_MS=300000",
            "EVENKEEL_CLIENT_ID=mine",
        ];
        assert_eq!(env(&pod, 1), expected);
        assert!(env(&pod, 0).is_empty());
    }

    #[test]
    fn surge_gives_no_id_and_kip_848_no_class() {
        let pod = rendered(json!({"consumer": {"protocol": "consumer", "assignor": "Range"}}));
        let expected = ["EVENKEEL_CLIENT_ID=the-pod", "EVENKEEL_GROUP_PROTOCOL=consumer", "EVENKEEL_ASSIGNOR=range"];
        assert_eq!(env(&pod, 0)[2..], expected);
    }

    #[test]
    fn the_template_is_kept_but_for_our_own_labels() {
        let pod = rendered(json!({}));
        assert_eq!(pod["spec"]["futureField"], 1);
        assert_eq!(pod["metadata"]["labels"]["app"], "shop");
        assert_eq!(pod["metadata"]["labels"][api::GROUP_LABEL], "orders");
        assert_eq!(pod["metadata"]["annotations"][SAFE_TO_EVICT], "false");
        assert_eq!(pod["metadata"]["ownerReferences"][0].get("blockOwnerDeletion"), None);
    }
}
