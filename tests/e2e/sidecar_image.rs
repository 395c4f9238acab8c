//! An upgrade of the operator to a sidecar image that a group's pods cannot pull.

use serde_json::json;

use crate::harness::objects::Pod;
use crate::harness::operator::Redeployed;
use crate::harness::{Scene, eventually};

fn sidecar_image(pod: &Pod) -> &str {
    pod.0["spec"]["initContainers"][0]["image"].as_str().unwrap()
}

#[test]
fn long_a_group_keeps_its_sidecar_image_through_an_eviction_and_a_rollout() {
    let scene = Scene::alone("unpullable");
    let topic = scene.topic("orders", 2);
    scene.run_on(&topic, json!({"consumer": {"relay": {}}}));
    let (old, rebalances) = (scene.await_working(2, 2), scene.group.rebalances());
    let _upgraded = Redeployed::with(&["--set=gate.image=localhost/no-such-image:1"]);

    scene.try_evict(&old[0]).unwrap();
    eventually("it is gone", || scene.pods().iter().all(|pod| pod.uid() != old[0].uid()));
    scene.await_working(2, 2);
    assert_eq!(scene.events_for("PodFailing"), [""; 0]);

    scene.roll();
    for pod in scene.await_working(2, 2) {
        assert_ne!(pod.revision(), old[0].revision());
        assert_eq!(sidecar_image(&pod), sidecar_image(&old[0]));
    }
    assert!(scene.events_for("PodFailing").iter().any(|it| it.contains("localhost/no-such-image:1")));
    assert_eq!(scene.group.rebalances(), rebalances);
}
