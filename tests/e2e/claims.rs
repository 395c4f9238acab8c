//! State that stays with its seat.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::harness::command::Run;
use crate::harness::objects::Pod;
use crate::harness::resource::processes;
use crate::harness::volumes::mount_state;
use crate::harness::{Client, Scene, ensure, eventually};

fn by_seat(pods: &[Pod]) -> BTreeMap<&str, &str> {
    pods.iter().map(|pod| (pod.seat(), pod.claim())).collect()
}

fn template(scene: &Scene, variables: &[(&str, &str)]) -> Value {
    let mut template = scene.template(Client::Librdkafka, variables);
    mount_state(&mut template);
    template
}

#[test]
fn a_claim_stays_through_a_roll_passes_to_a_new_seat_and_outlives_the_resource() {
    let scene = Scene::new("claims");
    let topic = scene.topic("orders", 2);
    scene.run_on(&topic, json!({"volumeClaimTemplates": scene.offer_volumes(2), "template": template(&scene, &[])}));
    let old = scene.await_working(2, 2);
    let (claims, rebalances) = (scene.claims(), scene.group.rebalances());
    assert_eq!(Vec::from_iter(claims.keys()), [0, 1].map(|at| format!("state-{}-{at}", scene.name)).each_ref());
    let stored = scene.kubectl(&["get", "pvc", "--output=json"]).json();
    let options = &stored["items"][0]["metadata"]["annotations"]["argocd.argoproj.io/sync-options"];
    assert_eq!(options, "Prune=false,Delete=false");

    scene.roll();
    let new = scene.await_working(2, 2);
    assert_ne!(new[0].revision(), old[0].revision());
    assert_eq!((by_seat(&new), scene.group.rebalances()), (by_seat(&old), rebalances));

    scene.patch(json!({"scaling": {"maxReplicas": 1}}));
    scene.await_working(1, 2);
    scene.patch(json!({"scaling": {"maxReplicas": 2}}));
    let grown = scene.await_working(2, 2);
    assert_eq!(BTreeSet::from_iter(grown.iter().map(Pod::claim)), claims.keys().map(String::as_str).collect());

    let mut templates = scene.resource()["spec"]["volumeClaimTemplates"].take();
    templates.as_array_mut().unwrap().push(json!({"metadata": {"name": "more"}, "spec": {}}));
    scene.patch(json!({"volumeClaimTemplates": templates}));
    scene.await_message("Stalled", "True", "TemplateRefused", "spec.volumeClaimTemplates");
    // The schema lets any value pass for a quantity.
    templates[1]["spec"] = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": ["1Gi"]}}});
    scene.patch(json!({"volumeClaimTemplates": templates}));
    scene.await_message("Stalled", "True", "TemplateRefused", "quantities must match");
    assert_eq!(processes(&scene.pods()), processes(&grown));

    templates[1]["metadata"]["name"] = "state".into();
    scene.patch(json!({"volumeClaimTemplates": [templates[1]]}));
    scene.kubectl(&["delete", "pod", grown[0].name()]).run();
    assert_eq!(by_seat(&scene.await_working(2, 2)), by_seat(&grown), "a claim that exists needs no sound template");

    scene.delete();
    eventually("the pods are gone", || scene.pods().is_empty());
    assert_eq!(scene.claims(), claims);
}

#[test]
fn long_a_resource_that_is_made_anew_waits_for_the_orphans_claims_and_deletes_none() {
    let scene = Scene::new("anew");
    let topic = scene.topic("orders", 2);
    let mut spec = json!({
        "volumeClaimTemplates": scene.offer_volumes(2), "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"},
        "template": template(&scene, &[("LAB_STOP_SECONDS", "5")]), "consumer": {"sessionTimeoutSeconds": 10},
    });
    scene.run_on(&topic, spec.clone());
    let (old, claims) = (scene.await_working(2, 2), scene.claims());
    scene.kubectl(&["delete", "kcg", &scene.name, "--cascade=orphan"]).run();
    spec["scaling"] = json!({"maxReplicas": 1});
    scene.run_on(&topic, spec);
    eventually("only a new pod is left", || {
        let pods = scene.pods();
        let running = Vec::from_iter(pods.iter().filter(|pod| pod.0["status"]["phase"] != "Succeeded").map(Pod::claim));
        assert_eq!(BTreeSet::from_iter(&running).len(), running.len(), "{pods:?}");
        pods.len() == 1 && old.iter().all(|it| it.uid() != pods[0].uid())
    });
    scene.await_working(1, 2);
    assert_eq!(scene.claims(), claims);
}

#[test]
fn long_a_stateful_sets_claims_are_taken_over_and_deleted_only_by_the_policy() {
    let scene = Scene::new("takeover");
    let (topic, templates, labels) = (scene.topic("orders", 2), scene.offer_volumes(2), json!({"app": "old"}));
    let mut pod = template(&scene, &[("LAB_NEVER_JOIN", "1")]);
    pod["metadata"] = json!({"labels": labels});
    let spec = json!({
        "replicas": 2, "selector": {"matchLabels": labels}, "template": pod, "volumeClaimTemplates": templates,
        "podManagementPolicy": "Parallel", "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete", "whenScaled": "Delete"},
    });
    scene.apply_object("apps/v1", "StatefulSet", "old", spec);
    scene.kubectl(&["wait", "statefulset/old", "--for=jsonpath={.status.readyReplicas}=2", "--timeout=2m"]).run();
    let claims = scene.claims();

    let ours = json!({"statefulSetName": "old", "volumeClaimTemplates": templates, "template": template(&scene, &[])});
    scene.run_on(&topic, ours);
    eventually("it warns", || scene.events().iter().any(|it| it.message.contains("whenScaled to Retain")));
    assert!(!scene.events().iter().any(|it| it.message.contains("to zero")));
    let retain = json!({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Retain"}}});
    scene.kubectl(&["patch", "statefulset/old", "--patch", &retain.to_string()]).run();
    eventually("it waits", || scene.events().iter().any(|it| it.message.contains("scale that StatefulSet to zero")));
    assert!(scene.pods().is_empty());
    scene.kubectl(&["scale", "statefulset/old", "--replicas=0"]).run();
    scene.await_working(2, 2);
    scene.kubectl(&["delete", "statefulset/old", "--cascade=foreground", "--timeout=1m"]).run();
    let described = scene.kubectl(&["get", "pvc", "--output=yaml"]).run();
    assert!(scene.claims() == claims && !described.contains("deletionTimestamp"), "{described}");

    let policy = json!({"whenScaled": "Delete", "whenDeleted": "Delete"});
    scene.patch(json!({"scaling": {"maxReplicas": 1}, "persistentVolumeClaimRetentionPolicy": policy}));
    let left = scene.await_working(1, 2);
    eventually("the other claim is deleted", || {
        ensure(Vec::from_iter(scene.claims().keys()) == [left[0].claim()], format!("{:?}", scene.claims()))
    });
    scene.delete();
    eventually("the last claim is deleted", || scene.claims().is_empty());
}

mod examples {
    use super::*;
    use crate::harness::stock;
    use crate::harness::stock_pods::{PODS, StockPods};

    /// The records that the new pods of a roll restored, and the rebalances.
    fn cost_of_a_roll(has_claims: bool, protocol: &str) -> (u64, usize) {
        let mut app = StockPods::new(stock::WORD_COUNT);
        app.spec["consumer"] =
            if protocol == "classic" { json!({"relay": {}}) } else { json!({"protocol": "Streams"}) };
        if protocol != "classic" {
            app.set("KAFKA_BROKERS", &app.scene.group.broker.address());
        }
        app.set("KAFKA_SETTINGS", &format!("{}\ngroup.protocol={protocol}", stock::WORD_COUNT.settings));
        mount_state(&mut app.spec["template"]);
        if has_claims {
            app.spec["volumeClaimTemplates"] = app.scene.offer_volumes(PODS);
        } else {
            app.spec["template"]["spec"]["volumes"]
                .as_array_mut()
                .unwrap()
                .push(json!({"name": "state", "emptyDir": {}}));
        }
        let scene = &app.scene;
        scene.apply(app.spec.clone());
        let counted = |records| {
            let ends = app.topic.end_offsets();
            app.topic.produce(records);
            eventually("the words are counted", || {
                let shown = scene.inspect(&[]);
                ensure(shown["lag"] == 0 && shown["tasks"] == 2 * ends.len() && shown["idleMembers"] == 0, shown)
            });
        };
        let old = scene.await_size(PODS);
        counted(5000);
        eventually("a revision has proved itself", || scene.resource()["status"]["goodRevision"].is_string());
        let rebalances = scene.group.rebalances();
        scene.roll();
        let new = scene.await_size(PODS);
        assert_ne!(new[0].revision(), old[0].revision());
        counted(1);
        let logs: String =
            new.iter().map(|pod| scene.kubectl(&["logs", pod.name(), "--container=app"]).run() + "\n").collect();
        let restored = logs.lines().filter_map(|line| line.strip_prefix("restored ")?.parse::<u64>().ok()).sum();
        let cost = (restored, scene.group.rebalances() - rebalances);
        println!("{protocol}, claims {has_claims}: (records restored, rebalances) = {cost:?}");
        cost
    }

    #[test]
    fn a_word_count_with_claims_restores_nothing_in_a_roll() {
        assert_eq!(cost_of_a_roll(true, "classic"), (0, 0));
    }

    #[test]
    fn a_word_count_under_kip_1071_rolls_and_has_no_static_members() {
        assert!(cost_of_a_roll(true, "streams").1 > 0);
    }

    #[test]
    fn a_word_count_without_claims_restores_its_changelog() {
        assert!(cost_of_a_roll(false, "classic").0 >= 20_000);
    }
}
