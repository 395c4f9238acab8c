//! A seat's pod: the user's template, with our labels and variables.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Resource, ResourceExt};
use serde_json::{Map, Value, json};

use super::sidecar::{self, PodNames};
use super::{claims, edit_list, hook, inputs::PodInputs, relay, variables::variables};
use crate::api::{self, ConsumerGroup, Handover};
use crate::sidecar::protocol;

/// Without it, the Cluster Autoscaler never drains a node that runs a pod of a controller it does not know.
const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// These annotations list the ports that Linkerd and Istio leave alone.
/// The operator and the kubelet call a sidecar from outside the mesh.
const MESH_SKIPS: [&str; 2] = ["config.linkerd.io/skip-inbound-ports", "traffic.sidecar.istio.io/excludeInboundPorts"];

/// `None` if the spec has no usable template, or if the pod needs claims and `volume` gives them no number.
pub fn pod(inputs: PodInputs, name: &str, seat: u32, volume: Option<u32>) -> Option<Value> {
    let PodInputs { group, spec, identity, sidecars, .. } = inputs;
    let (group_name, instance_id) = (group.name_any(), identity.instance_id(seat));
    let template = &spec.template.as_ref()?.0;
    let mut pod_spec = template.get("spec")?.as_object()?.clone();
    let is_consumer =
        |container: &Value| spec.consumer.container.as_ref().is_none_or(|name| container["name"] == **name);
    let consumer = pod_spec.get("containers")?.as_array()?.iter().position(is_consumer)?;
    let container = &mut pod_spec["containers"][consumer];
    let as_given = container.clone();
    let container = container.as_object_mut()?;
    let names = PodNames {
        group_id: spec.group_id(&group_name),
        pod: name,
        is_ipv6: sidecars.is_ipv6,
        instance_id: &instance_id,
        additional_groups: &spec.additional_group_ids(&group_name),
        ticket_hash: &protocol::hash(sidecars.key.ticket(&group.uid().unwrap_or_default(), name)),
    };
    inject(container, variables(spec, &names));
    if spec.handover() == Handover::Warm {
        sidecar::allow_for_wait(container, spec.rollout.progress_deadline_seconds);
    }
    if spec.has_gate() {
        sidecar::mount_gate_folder(container);
        sidecar::add_gate(&mut pod_spec, &as_given, inputs, &names);
    }
    relay::add(&mut pod_spec, &as_given, inputs, &names);
    let is_warm = spec.handover() == Handover::Warm;
    let longest_hold = spec.rollout.max_hold_seconds;
    let is_held = is_warm && longest_hold > 0;
    let prompt_grace = is_held.then(|| hook::add(&mut pod_spec, consumer, names.ticket_hash, longest_hold)).flatten();

    let from_template = |field: &str| template["metadata"][field].as_object().cloned().unwrap_or_default();
    let mut labels = from_template("labels");
    labels.insert(api::GROUP_LABEL.into(), json!(group_name));
    labels.insert(api::SEAT_LABEL.into(), json!(seat.to_string()));
    labels.insert(api::REVISION_LABEL.into(), json!(spec.revision()));
    labels.insert(api::TEMPLATE_HASH_LABEL.into(), json!(spec.revision()));
    let mut annotations = from_template("annotations");
    annotations.entry(SAFE_TO_EVICT).or_insert(json!("true"));
    annotations.insert(api::HANDOVER_ANNOTATION.into(), json!(spec.handover()));
    annotations.insert(api::CONTAINER_ANNOTATION.into(), as_given["name"].clone());
    annotations.extend(spec.consumer.assignor.map(|assignor| (api::ASSIGNOR_ANNOTATION.into(), json!(assignor))));
    annotations.extend(prompt_grace.map(|seconds| (api::PROMPT_GRACE_ANNOTATION.into(), json!(seconds.to_string()))));
    if is_warm || spec.consumer.relay.is_some() {
        let port = sidecar::port(&pod_spec)?;
        for skips in MESH_SKIPS {
            let own = annotations.get(skips).and_then(Value::as_str).filter(|ports| !ports.trim().is_empty());
            annotations.insert(skips.into(), json!(own.map_or(port.to_string(), |own| format!("{own},{port}"))));
        }
        sidecar::add_pull_secrets(&mut pod_spec, &sidecars.pull_secrets);
    }
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels, "annotations": annotations, "ownerReferences": [owner(group)?]},
        "spec": pod_spec,
    });
    claims::mounted(pod, inputs, volume)
}

/// The reference does not block the resource's deletion, since that would need permission to update its finalizers.
pub fn owner(group: &ConsumerGroup) -> Option<OwnerReference> {
    Some(OwnerReference { block_owner_deletion: None, ..group.controller_owner_ref(&())? })
}

/// Our variables go first, so that the container's own can refer to them as `$(NAME)`.
fn inject(container: &mut Map<String, Value>, mut ours: Vec<(String, String)>) {
    edit_list(container, "env", |env| {
        ours.retain(|(name, _)| !env.iter().any(|variable| variable["name"] == *name));
        env.splice(..0, ours.iter().map(|(name, value)| sidecar::variable(name, value)));
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Identity;
    use crate::render::{inputs::SidecarSettings, key::OperatorKey};

    fn rendered(mut spec: Value) -> Value {
        spec["kafka"] = json!({"bootstrapServers": "a:9092, b:9092"});
        spec["template"] = json!({
            "metadata": {
                "labels": {"app": "shop", api::GROUP_LABEL: "other"},
                "annotations": {SAFE_TO_EVICT: "false", "traffic.sidecar.istio.io/excludeInboundPorts": "9090"},
            },
            "spec": {"futureField": 1, "imagePullSecrets": [{"name": "own"}], "containers": [
                {"name": "proxy", "image": "proxy", "ports": [{"containerPort": 19742}], "livenessProbe": {"grpc": {"port": 1}}},
                {"name": "app", "image": "app", "env": [{"name": "EVENKEEL_CLIENT_ID", "value": "mine"}],
                 "startupProbe": {"grpc": {"port": 1}, "periodSeconds": 5, "failureThreshold": 12},
                 "resources": {"limits": {"cpu": 1, "memory": "1Gi"}}},
            ]},
        });
        let group = json!({"metadata": {"name": "orders", "uid": "3f2a1c00"}, "spec": spec});
        let (group, identity): (ConsumerGroup, _) =
            (serde_json::from_value(group).unwrap(), Identity::new("orders", "3f2a1c00"));
        let (key, pull_secrets) = (OperatorKey::from_seed(&[0; 32]).unwrap().into(), vec!["own".into(), "ours".into()]);
        let sidecars =
            &SidecarSettings { image: "newer".into(), gate_resources: None, pull_secrets, key, is_ipv6: false };
        let (group, spec, identity) = (&group, &group.spec, &identity);
        pod(PodInputs { group, spec, identity, sidecars, sidecar_image: "gate", limit_ranges: &[] }, "the-pod", 4, None)
            .unwrap()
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
    fn a_framework_gets_the_settings_of_its_protocol() {
        let settings = |consumer: Value| {
            let all = env(&rendered(json!({"consumer": consumer})), 0);
            all.into_iter().filter(|variable| !variable.starts_with("EVENKEEL_")).collect::<Vec<_>>().join(" ")
        };
        let spring = settings(json!({"framework": "SpringBoot", "assignor": "Range", "sessionTimeoutSeconds": 60}));
        assert!(spring.contains(
            r"SPRING_KAFKA_CONSUMER_PROPERTIES_GROUP_INSTANCE_ID=$${evenkeel.dollar:$$}{file:/var/run/evenkeel/id.properties:id}"
        ));
        assert!(
            spring.contains("_SESSION_TIMEOUT_MS=60000")
                && spring.contains(".RangeAssignor")
                && !spring.contains("REMOTE")
        );
        let quarkus = settings(json!({"framework": "Quarkus", "protocol": "Consumer", "assignor": "Range"}));
        assert!(quarkus.contains("KAFKA_GROUP_REMOTE_ASSIGNOR=range") && !quarkus.contains("STRATEGY"), "{quarkus}");
    }

    #[test]
    fn a_warm_pod_may_wait_for_the_progress_deadline_without_failing_its_probes() {
        let warm = |container| rendered(json!({"consumer": {"container": container}, "rollout": {"handover": "Warm"}}));
        let (derived, lengthened) = (warm("proxy"), warm("app"));
        let probe = |period, failures| {
            json!({
                "grpc": {"port": 1}, "periodSeconds": period, "failureThreshold": failures,
                "terminationGracePeriodSeconds": 32,
            })
        };
        assert_eq!(derived["spec"]["containers"][0]["startupProbe"], probe(2, (30 + 600) / 2));
        assert_eq!(lengthened["spec"]["containers"][1]["startupProbe"], probe(5, (60 + 600) / 5));
    }

    #[test]
    fn the_gate_takes_a_free_port_and_keeps_a_guaranteed_pod_guaranteed() {
        let pod = rendered(json!({"consumer": {"container": "app"}, "rollout": {"handover": "Warm"}}));
        let gate = &pod["spec"]["initContainers"][0];
        assert_eq!(gate["readinessProbe"]["httpGet"]["port"], 19743);
        assert_eq!(gate["resources"]["requests"], gate["resources"]["limits"]);
    }

    #[test]
    fn an_app_with_a_relay_is_told_of_that_alone_and_never_of_its_id() {
        let relay = json!({"port": 19743, "tls": {}, "sasl": {"mechanism": "SCRAM-SHA-512"}});
        for handover in ["Warm", "Cold", "Surge"] {
            let consumer = json!({"container": "app", "framework": "SpringBoot", "relay": relay});
            let pod = rendered(json!({"consumer": consumer, "rollout": {"handover": handover}}));
            let app = env(&pod, 1).join(" ");
            assert!(app.contains("SPRING_KAFKA_CONSUMER_BOOTSTRAP_SERVERS=127.0.0.1:19743"), "{app}");
            assert!(app.contains("SPRING_KAFKA_CONSUMER_PROPERTIES_SECURITY_PROTOCOL=SASL_PLAINTEXT"), "{app}");
            assert!(!app.contains("INSTANCE") && !app.contains("SERVERS=a:9092"), "{app}");
            let [sidecar] = &pod["spec"]["initContainers"].as_array().unwrap()[..] else { panic!("{pod}") };
            assert_eq!(sidecar["readinessProbe"]["httpGet"]["port"], 19744);
            let has = |name: &str| sidecar["env"].to_string().contains(name);
            assert_eq!((has("RELAY_INSTANCE_ID"), has("RELAY_GO_FILE")), (handover != "Surge", handover == "Warm"));
        }
    }

    #[test]
    fn springs_common_protocol_is_left_to_the_app() {
        let variables = |relay| {
            let consumer = json!({"framework": "SpringCloudStream", "relay": relay});
            env(&rendered(json!({"consumer": consumer})), 0).join(" ")
        };
        let (plain, secured) = (variables(json!({})), variables(json!({"tls": {}})));
        assert!(plain.contains("SPRING_KAFKA_BOOTSTRAP_SERVERS=127.0.0.1:19092") && !plain.contains("a:9092"));
        assert!(secured.contains("EVENKEEL_BROKERS_SASL_SSL=a:9092,b:9092"), "{secured}");
        for common in ["SPRING_KAFKA_SECURITY_PROTOCOL", "SPRING_KAFKA_PROPERTIES_SECURITY_PROTOCOL"] {
            assert!(!plain.contains(common) && !secured.contains(common), "{common}");
        }
    }

    #[test]
    fn a_pod_is_placed_as_its_template_says_and_no_more() {
        let pod = rendered(json!({"rollout": {"handover": "Warm"}}));
        assert_eq!(pod["metadata"]["labels"][api::TEMPLATE_HASH_LABEL], pod["metadata"]["labels"][api::REVISION_LABEL]);
        assert_eq!(["topologySpreadConstraints", "affinity"].map(|field| pod["spec"].get(field)), [None, None]);
    }

    #[test]
    fn a_mesh_leaves_the_sidecars_port_alone() {
        let pod = rendered(json!({"rollout": {"handover": "Warm"}}));
        assert_eq!(MESH_SKIPS.map(|skips| &pod["metadata"]["annotations"][skips]), ["19743", "9090,19743"]);
    }

    #[test]
    fn only_a_pod_with_a_sidecar_gets_the_pull_secrets_of_its_image() {
        let [warm, cold] = ["Warm", "Cold"].map(|handover| rendered(json!({"rollout": {"handover": handover}})));
        assert_eq!(warm["spec"]["initContainers"][0]["image"], "gate");
        assert_eq!(warm["spec"]["imagePullSecrets"], json!([{"name": "own"}, {"name": "ours"}]));
        assert_eq!(cold["spec"]["imagePullSecrets"], json!([{"name": "own"}]));
    }

    #[test]
    fn max_hold_seconds_sets_the_hold_and_the_added_grace_and_zero_adds_nothing() {
        let [short, none] =
            [20, 0].map(|seconds| rendered(json!({"rollout": {"handover": "Warm", "maxHoldSeconds": seconds}})));
        assert_eq!(short["spec"]["terminationGracePeriodSeconds"], 30 + 2 + 20);
        let variables = short["spec"]["initContainers"][0]["env"].as_array().unwrap();
        assert!(variables.contains(&json!({"name": "HOLD_LONGEST_SECONDS", "value": "20"})));
        assert_eq!(none["spec"].get("terminationGracePeriodSeconds"), None);
        assert_eq!(none["spec"]["containers"][0].get("lifecycle"), None);
        assert_eq!(none["metadata"]["annotations"].get(api::PROMPT_GRACE_ANNOTATION), None);
    }

    #[test]
    fn a_sidecar_names_a_seccomp_profile_only_if_the_app_does() {
        let pod = rendered(json!({"rollout": {"handover": "Warm"}}));
        assert_eq!(pod["spec"]["initContainers"][0]["securityContext"].get("seccompProfile"), None);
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
