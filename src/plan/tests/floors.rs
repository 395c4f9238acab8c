//! Sizes that others ask for: an autoscaler through `replicas`, and another group in the same pods.

use serde_json::json;

use super::world::*;

#[test]
fn an_autoscaler_sets_a_floor_and_is_never_written_over() {
    let mut world = World::settled(4, json!({"scaling": {"mode": "Floor"}}));
    assert_eq!((world.present().len(), &world.spec["replicas"]), (4, &json!(1)));
    for (asked, pods) in [(6, 6), (2, 4), (0, 4)] {
        world.edit(json!({"replicas": asked}));
        world.settle();
        assert_eq!((world.present().len(), &world.spec["replicas"]), (pods, &json!(asked)));
        world.assert_condition("ReplicasOwned", "True", "");
    }
}

#[test]
fn another_groups_need_wakes_the_pods_within_max_replicas_and_lets_them_sleep_again() {
    let scaling = json!({"minReplicas": 0, "maxReplicas": 3, "sleep": {"afterSeconds": 20}});
    let mut world = World::new(2, json!({"scaling": scaling}));
    world.logs = vec![Log::default(); 2];
    world.settle();
    assert_eq!(world.present().len(), 0);
    world.needs_of_others = vec![("refunds".into(), 5)];
    world.settle();
    assert_eq!(
        (world.present().len(), world.status.size_reason.as_deref()),
        (3, Some("ConsumerGroup refunds needs 5 pods"))
    );
    world.needs_of_others.clear();
    world.settle();
    assert!(world.present().is_empty() && world.status.asleep.is_some());
}
