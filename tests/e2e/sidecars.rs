//! What a gate and a relay have in common: who may call them, and how they fit into a pod.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::harness::command::Run;
use crate::harness::objects::{Pod, items};
use crate::harness::{Scene, eventually};

/// One pod with a gate and one with a relay, each in a namespace that `prepare` has been given.
fn with_each_sidecar(label: &str, prepare: impl Fn(&Scene), check: impl Fn(&Scene, &Pod)) {
    let gate = Scene::new(label);
    let relay = gate.neighbour(label);
    for (scene, consumer) in [(&gate, json!({})), (&relay, json!({"relay": {}}))] {
        prepare(scene);
        let spec = json!({"consumer": consumer, "rollout": {"handover": "Warm"}, "scaling": {"maxReplicas": 1}});
        scene.run_on(&scene.topic("orders", 1), spec);
    }
    for scene in [&gate, &relay] {
        check(scene, &scene.await_working(1, 1)[0]);
    }
}

fn sidecar(pod: &Pod) -> &Value {
    &pod.0["spec"]["initContainers"][0]
}

#[test]
fn whoever_has_read_a_pod_and_reaches_it_cannot_stop_its_sidecar() {
    let check = |scene: &Scene, pod: &Pod| {
        let is_hash = |variable: &&Value| variable["name"].as_str().unwrap().ends_with("_TICKET_HASH");
        let hash = items(&sidecar(pod)["env"]).find(is_hash).unwrap()["value"].as_str().unwrap();
        for word in ["stop", "hold", "release"] {
            let mut stream = TcpStream::connect((pod.0["status"]["podIP"].as_str().unwrap(), 19_742)).unwrap();
            stream.write_all(format!("GET /{word}/{hash} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
            let mut reply = String::new();
            stream.read_to_string(&mut reply).unwrap();
            assert!(reply.contains(" 403 "), "{word}: {reply}");
        }

        let rebalances = scene.group.rebalances();
        scene.roll();
        eventually("it is replaced", || scene.pods().iter().all(|other| other.uid() != pod.uid()));
        scene.await_working(1, 1);
        assert_eq!(scene.group.rebalances(), rebalances);
        assert_eq!(scene.kubectl(&["get", "events", "--field-selector=reason=FailedPreStopHook", "-oname"]).run(), "");
    };
    with_each_sidecar("stranger", |_| {}, check);
}

#[test]
fn a_sidecar_fits_the_limit_range_and_a_guaranteed_pod_stays_so() {
    let amounts = json!({"cpu": "200m", "memory": "256Mi"});
    let range = json!({"limits": [{
        "type": "Container", "min": {"cpu": "150m", "memory": "128Mi"}, "max": amounts,
        "maxLimitRequestRatio": {"cpu": "1", "memory": "1"},
    }]});
    let prepare = |scene: &Scene| scene.apply_object("v1", "LimitRange", "containers", range.clone());
    with_each_sidecar("limit-range", prepare, |_, pod| {
        assert_eq!(sidecar(pod)["resources"]["limits"]["memory"], "128Mi");
        assert_eq!(pod.0["status"]["qosClass"], "Guaranteed");
    });
}
