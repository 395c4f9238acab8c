//! What `kubectl apply` refuses, and what shows in a condition.

use serde_json::json;

use crate::harness::command::{Run, kubectl, repository};
use crate::harness::resource::{merged, processes};
use crate::harness::{Client, Scene};

#[test]
fn a_mistake_is_refused_with_its_field_and_the_fix() {
    let scene = Scene::new("refusals");
    let pod =
        |spec| json!({"template": {"spec": merged(json!({"containers": [{"name": "app", "image": "app"}]}), spec)}});
    let workload = |name| json!({"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}});
    for (spec, field, fix) in [
        (json!({"kafka": {"bootstrapServers": " "}}), "spec.kafka.bootstrapServers", "must name a broker"),
        (json!({"kafka": {"bootstrapServers": "SASL_SSL://a:1"}}), "spec.kafka.bootstrapServers", "contradict"),
        (
            json!({"kafka": {"bootstrapServers": "a:1,ssl://b:1", "tls": {}, "sasl": {"mechanism": "plain", "secretRef": {"name": "a"}}}}),
            "spec.kafka.bootstrapServers",
            "kafka.sasl",
        ),
        (
            json!({"kafka": {"bootstrapServers": "a:1", "sasl": {"mechanism": "plain"}}}),
            "spec.kafka.sasl.secretRef",
            "name the Secret",
        ),
        (
            json!({"kafka": {"bootstrapServers": "a:1", "tls": {"caSecretRef": {"name": "../other/secrets/a"}}}}),
            "spec.kafka.tls.caSecretRef.name",
            "in this namespace",
        ),
        (json!({"consumer": {"relay": {}}}), "spec.consumer.relay", "add a template"),
        (
            merged(pod(json!({"hostNetwork": true})), json!({"consumer": {"relay": {}}})),
            "spec.consumer.relay",
            "same ports",
        ),
        (
            json!({"consumer": {"relay": {"sasl": {"mechanism": "plain", "secretRef": {"name": "a"}}}}}),
            "spec.consumer.relay.sasl.secretRef",
            "logs in by itself",
        ),
        (json!({"groupId": "orders\n"}), "spec.groupId", "white space"),
        (json!({"topics": ["a"], "topicPattern": "a.*"}), "spec.topicPattern", "not both"),
        (json!({"topics": ["a,b"]}), "spec.topics[0]", "list each on its own"),
        (json!({"consumer": {"assignor": "fair"}}), "spec.consumer.assignor", "CooperativeSticky, Sticky, Range"),
        (json!({"consumer": {"isolationLevel": "all"}}), "spec.consumer.isolationLevel", "ReadCommitted"),
        (
            json!({"consumer": {"protocol": "consumer", "assignor": "sticky"}}),
            "spec.consumer.assignor",
            "Uniform and Range",
        ),
        (
            json!({"consumer": {"protocol": "Classic", "assignor": "uniform"}}),
            "spec.consumer.assignor",
            "needs protocol Consumer",
        ),
        (
            json!({"consumer": {"protocol": "Consumer", "sessionTimeoutSeconds": 50}}),
            "sessionTimeoutSeconds",
            "remove it",
        ),
        (
            json!({"consumer": {"sessionTimeoutSeconds": 10, "heartbeatIntervalSeconds": 5}}),
            "heartbeatIntervalSeconds",
            "a third",
        ),
        (json!({"consumer": {"membersPerPod": 0}}), "spec.consumer.membersPerPod", "greater than or equal to 1"),
        (json!({"scaling": {"minReplicas": 3, "maxReplicas": 2}}), "spec.scaling.maxReplicas", "at least minReplicas"),
        (json!({"scaling": {"mode": "auto"}}), "spec.scaling.mode", r#""Auto", "Manual""#),
        (json!({"scaling": {"maxReplica": 2}}), "spec.scaling.maxReplica", "unknown field"),
        (json!({"scaling": {"targetLagSeconds": 0}}), "spec.scaling.targetLagSeconds", "greater than or equal to 5"),
        (json!({"scaling": {"sleep": {"afterSeconds": 9}}}), "spec.scaling.sleep", "minReplicas: 0"),
        (
            json!({"scaling": {"maxReplicas": 2, "fallback": {"replicas": 3}}}),
            "spec.scaling.fallback.replicas",
            "at most",
        ),
        (
            json!({"scaling": {"schedules": [{"start": "08:00", "end": "0 9 * * *", "timeZone": "UTC", "minReplicas": 1}]}}),
            "spec.scaling.schedules[0].start",
            "five fields",
        ),
        (merged(pod(json!({})), workload("app")), "spec.workloadRef", "not both"),
        (workload("deployment/app"), "spec.workloadRef.name", "metadata.name alone"),
        (json!({"replicas": -1}), "spec.replicas", "greater than or equal to 0"),
        (json!({"rollout": {"handover": "cold"}}), "spec.rollout.handover", r#""Cold", "Surge""#),
        (
            json!({"consumer": {"framework": "Spring"}}),
            "spec.consumer.framework",
            r#""SpringBoot", "SpringCloudStream", "Quarkus""#,
        ),
        (json!({"consumer": {"framework": "Quarkus", "membersPerPod": 2}}), "spec.consumer.membersPerPod", "to Surge"),
        (
            merged(pod(json!({"hostNetwork": true})), json!({"rollout": {"handover": "Warm"}})),
            "hostNetwork",
            "Cold or Surge",
        ),
        (
            json!({"disruptionBudget": {"maxUnavailable": "one"}}),
            "spec.disruptionBudget.maxUnavailable",
            "a percentage",
        ),
        (json!({"rollout": {"maxSurge": "0%"}}), "spec.rollout.maxSurge", "from 1"),
        (
            json!({"templateRef": {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "a"}}),
            "spec.templateRef.kind",
            "must be Deployment",
        ),
        (json!({"rollout": {"batchSize": 0}}), "spec.rollout.batchSize", "from 1"),
        (json!({"rollout": {"batchSize": "150%"}}), "spec.rollout.batchSize", "1% to 100%"),
        (
            json!({"rollout": {"minReadySeconds": 600}}),
            "spec.rollout.progressDeadlineSeconds",
            "more than minReadySeconds",
        ),
        (
            merged(pod(json!({})), json!({"consumer": {"container": "ap"}})),
            "spec.consumer.container",
            "template.spec.containers",
        ),
        (pod(json!({"restartPolicy": "Never"})), "spec.template.spec.restartPolicy", "must be Always"),
        (pod(json!({"containers": [{"name": "app"}]})), "spec.template.spec.containers[0].image", "Required"),
        (pod(json!({"nodeSelecter": {"a": "b"}})), "spec.template.spec.nodeSelecter", "unknown field"),
    ] {
        let refusal = scene.try_apply(spec.clone()).expect_err(&format!("{spec} was accepted"));
        assert!(refusal.contains(field) && refusal.contains(fix), "{spec}: {refusal}");
    }
    scene.apply(json!({"consumer": null}));
    assert_eq!(scene.resource()["spec"]["scaling"], json!({"mode": "Auto", "minReplicas": 1}));
    assert!(scene.try_patch(json!({"groupId": "another"})).unwrap_err().contains("create a new ConsumerGroup"));
    scene.patch(json!({"groupId": scene.name}));
}

#[test]
fn a_new_resource_with_a_framework_must_name_its_group_and_a_stored_one_need_not() {
    let scene = Scene::new("group-id");
    let topic = scene.topic("orders", 2);
    let spec = json!({"topics": [topic.name], "consumer": {"framework": "SpringBoot"}});
    let refusal = scene.try_apply(spec.clone()).unwrap_err();
    assert!(refusal.contains("spec.groupId") && refusal.contains("the id that the app uses now"), "{refusal}");

    // Without the id, it is as an earlier release stored it.
    scene.apply(merged(spec, json!({"groupId": scene.name})));
    scene.patch(json!({"groupId": null}));
    scene.patch(json!({"scaling": {"maxReplicas": 1}}));
    scene.await_status(json!({"observedGeneration": 3, "partitions": 2, "desiredReplicas": 1}));
}

#[test]
fn other_mistakes_show_in_a_condition_and_stop_no_pod() {
    let scene = Scene::new("conditions");
    let topic = scene.topic("orders", 1);
    let mut template = scene.template(Client::Librdkafka, &[]);
    template["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": 0.01}});
    template["metadata"] = json!({"creationTimestamp": null, "labels": {"app": "shop"}});
    scene.run_on(&topic, json!({"template": template, "rollout": {"handover": "Cold"}}));
    let pods = scene.await_working(1, 1);
    assert_eq!(pods[0].0["metadata"]["labels"]["app"], "shop");

    scene.patch(json!({"topics": null, "topicPattern": "orders-("}));
    scene.await_message("Stalled", "True", "InvalidSpec", "spec.topicPattern");
    scene.patch(json!({"topics": [topic.name], "topicPattern": null, "kafka": {"bootstrapServers": "kafka:port"}}));
    scene.await_status(json!({"observedGeneration": scene.resource()["metadata"]["generation"]}));
    scene.await_message("Stalled", "True", "InvalidSpec", "spec.kafka.bootstrapServers");

    // As people type it, the same spec is no new revision.
    let servers = format!(" PLAINTEXT://{},\r\n", scene.group.broker.address());
    scene.patch(json!({"kafka": {"bootstrapServers": servers}, "consumer": {"assignor": "COOPERATIVE_STICKY"}}));
    assert_eq!(processes(&scene.await_size(1)), processes(&pods));
}

#[test]
fn a_topic_that_does_not_exist_is_named_and_not_created() {
    let scene = Scene::new("no-topic");
    scene.apply(json!({"topics": [scene.topic_name("orders")]}));
    scene.await_message("Ready", "False", "TopicMissing", &scene.topic_name("orders"));
    assert!(scene.resource()["status"].get("lag").is_none());
    scene.topic("orders", 2);
    scene.await_condition("Ready", "True", "Observing");
}

/// The examples name the broker `kafka:9092`, which only resolves in their own namespace and not in the operator's.
#[test]
fn the_examples_work_as_they_are() {
    let scene = Scene::new("examples");
    scene.kubectl(&["apply", "--filename=lab/kafka-service.yaml"]).run();
    scene.group.broker.client(&["create-topic", "orders", "2"]).run();
    scene.kubectl(&["apply", "--filename=examples"]).run();
    scene.kubectl(&["delete", "kcg", "payments"]).run();
    scene.kubectl(&["wait", "kcg", "--all", "--for=condition=Ready", "--timeout=3m"]).run();
    let status = scene.kubectl(&["get", "kcg", "orders", "--output=json"]).json()["status"].clone();
    scene.kubectl(&["delete", "kcg", "--all"]).run();
    scene.group.broker.client(&["delete-topic", "orders"]).run();
    assert_eq!((&status["readyReplicas"], &status["members"]), (&json!(2), &json!(2)));
}

/// Without server-side apply, the whole CRD must fit in one annotation.
#[test]
fn the_crd_can_be_installed_with_a_plain_apply() {
    let crd = std::fs::read_to_string(repository().join("crds/consumergroups.yaml")).unwrap();
    let another = crd.replace("kafka.evenkeel.dev", "trial.evenkeel.dev");
    kubectl(&["apply", "--dry-run=server", "--warnings-as-errors", "--filename=-"]).try_with_input(&another).unwrap();
}
