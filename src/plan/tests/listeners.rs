//! Pods whose consumers each read another topic.

use serde_json::{Value, json};

use super::world::*;

fn with_a_retry_topic(changes: Value) -> World {
    let mut world = World::new(4, changes);
    world.topics.insert("orders-retry".into(), 1);
    (world.threads, world.has_listeners) = (2, true);
    world
}

#[test]
fn the_widest_topic_decides_the_size_and_idle_listeners_are_no_fault() {
    for assignor in ["range", "cooperative-sticky"] {
        let mut world = with_a_retry_topic(json!({}));
        world.assignor = assignor;
        world.settle();
        assert_eq!((world.present().len(), &world.status.advice[..]), (4, &[][..]), "{assignor}");
        world.assert_condition("MembersBusy", "True ListenersIdle", "Every pod has work");
        world.restart_operator();
        world.run(60);
        assert_eq!(world.actions, []);
    }
}

#[test]
fn a_canary_whose_listeners_share_its_id_fails_and_the_id_is_named() {
    let mut moved = with_a_retry_topic(with("Surge"));
    moved.settle();
    moved.edit(warm());
    let mut added = World::settled(4, warm());
    (added.threads, added.has_listeners) = (2, true);
    added.topics.insert("refunds".into(), 1);
    added.edit(json!({"topics": ["orders", "refunds"]}));
    for mut world in [moved, added] {
        world.deploy(SHARES_ID);
        world.run(200);
        assert_eq!((world.stable(), world.running(SHARES_ID)), (Some("v1"), 1));
        world.assert_condition("Reconciling", "True RollingOut", "share the id orders-abcde-0 ");
    }
}
