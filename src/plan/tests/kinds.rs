//! Share groups, Kafka Streams, and brokers that lack something.

use serde_json::{Value, json};

use super::world::*;
use crate::group::{
    names::{Protocol, STREAMS_ASSIGNOR},
    snapshot::Snapshot,
};

/// Every member reads every partition, and the broker allows five.
fn shared(snapshot: &mut Snapshot) {
    (snapshot.protocol, snapshot.share_limit) = (Some(Protocol::Share), Some(5));
    let all = (0..snapshot.topics["orders"].len() as i32).collect();
    let assignment = std::collections::BTreeMap::from([("orders".to_owned(), all)]);
    snapshot.members.iter_mut().for_each(|member| member.assignment.clone_from(&assignment));
}

fn share_group(scaling: Value) -> World {
    let mut world = World::new(2, json!({"consumer": {"protocol": "share"}, "scaling": scaling}));
    (world.distort, world.under_load) = (shared, true);
    world.settle();
    world
}

#[test]
fn a_share_group_is_bounded_by_max_replicas_and_the_broker_and_else_by_its_partitions() {
    for (scaling, pods) in [(json!({}), 2), (json!({"maxReplicas": 3}), 3), (json!({"maxReplicas": 9}), 5)] {
        assert_eq!(share_group(scaling).present().len(), pods);
    }
}

#[test]
fn a_share_group_rolls_without_passing_the_brokers_limit() {
    for pods in [3, 5] {
        let mut world = share_group(json!({"maxReplicas": pods}));
        world.deploy("v2");
        world.run_until(|world| {
            assert!(world.members.len() <= 5);
            world.running("v2") == pods && world.is_done()
        });
    }
}

#[test]
fn a_roll_waits_while_a_streams_pod_restores_one_task_and_does_not_call_that_a_failure() {
    let mut world =
        World::new(4, json!({"consumer": {}, "rollout": {"handover": "Cold"}, "scaling": {"maxReplicas": 2}}));
    (world.assignor, world.under_load) = (STREAMS_ASSIGNOR, true);
    world.settle();
    let restored = *world.members[0].assignment["orders"].first().unwrap();
    world.deploy("v2");
    world.run_until(|world| world.running("v1") == 1);
    world.paused.insert(restored);
    world.run(400);
    assert_eq!((world.running("v1"), world.running("v2")), (1, 1));
    world.assert_condition("Reconciling", "True", "restoring");
    world.paused.clear();
    world.run_until(|world| world.running("v2") == 2 && world.is_done());
}

#[test]
fn what_the_broker_lacks_is_named_and_changes_no_size() {
    let mut world = World::new(2, json!({"consumer": {"protocol": "Share"}, "scaling": {"maxReplicas": 9}}));
    world.distort = |snapshot| (snapshot.protocol, snapshot.lacks.share) = (None, true);
    world.settle();
    assert_eq!(world.present().len(), 2);
    world.assert_condition("SettingsMatch", "False BrokerLacksFeature", "Share");

    let mut world = World::new(2, cold());
    world.distort = |snapshot| snapshot.lacks.static_members = true;
    world.settle();
    world.assert_condition("SettingsMatch", "False BrokerLacksFeature", "Surge");
}
