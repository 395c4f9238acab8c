use serde_json::{Value, json};

use super::world::*;
use crate::plan::Reason;

fn beside(strangers: usize, partitions: usize, scaling: Value) -> World {
    let mut world = World::new(partitions, json!({"scaling": scaling}));
    (0..strangers).for_each(|_| world.add_stranger());
    world.run(5);
    world
}

#[test]
fn a_takeover_keeps_the_size_until_the_earlier_members_have_gone() {
    let mut world = beside(6, 6, json!({"takeOver": true}));
    assert_eq!(world.present().len(), 6);
    world.restart_operator();
    world.run(1000);
    world.drop_members("");
    world.run(200);
    assert_eq!((world.present().len(), world.noted(Reason::ScaledDown).len()), (6, 0));
    assert_eq!(world.status.takeover, None);
}

#[test]
fn with_a_lag_target_a_group_starts_at_its_size_as_far_as_no_member_idles() {
    for (strangers, pods) in [(3, 3), (10, 2), (0, 1)] {
        assert_eq!(beside(strangers, 12, json!({"targetLagSeconds": 30})).present().len(), pods);
    }
    assert_eq!(beside(10, 12, json!({"targetLagSeconds": 30, "takeOver": true, "maxReplicas": 8})).present().len(), 8);
}

#[test]
fn a_takeover_outlasts_a_late_first_snapshot_and_a_member_that_is_briefly_away() {
    let mut world = World::new(4, json!({"scaling": {"takeOver": true}}));
    (0..4).for_each(|_| world.add_stranger());
    world.kafka_down = true;
    world.run(60);
    assert_eq!(world.present().len(), 1);
    world.kafka_down = false;
    world.run(30);
    world.members.remove(0);
    world.run(30);
    world.add_stranger();
    world.run(300);
    assert_eq!(world.present().len(), 4);
}

#[test]
fn threads_are_not_taken_for_pods_for_long() {
    let mut world = World::new(24, json!({"scaling": {"takeOver": true, "targetLagSeconds": 30}}));
    (0..6).for_each(|_| world.add_stranger());
    world.threads = 3;
    world.run(60);
    assert_eq!(world.status.takeover.unwrap().pods, 2);
}

#[test]
fn the_reasons_name_the_takeover_and_the_members_elsewhere() {
    let mut world = beside(3, 6, json!({"takeOver": true, "targetLagSeconds": 30}));
    assert_eq!(world.noted(Reason::ScaledUp), ["From 0 to 3 pods: the group had 3 members when it was taken over"]);
    world.distort = |snapshot| {
        for partition in snapshot.topics.values_mut().flatten() {
            let commit = Some(10 * snapshot.started.as_second());
            (partition.commit, partition.end) = (commit, commit);
        }
    };
    world.run(200);
    let reason = world.status.size_reason.unwrap();
    assert!(reason.contains("with 3 pods and 3 members elsewhere the busiest has 1 partition"), "{reason}");
}
