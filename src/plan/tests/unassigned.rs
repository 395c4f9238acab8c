//! The one pod that is replaced to get partitions assigned, and that a new leader does not replace another.

use super::world::*;
use crate::{api::Status, group::snapshot::Snapshot, plan::Reason};

fn partition_0_has_no_owner(snapshot: &mut Snapshot) {
    let shares = snapshot.members.iter_mut().filter_map(|member| member.assignment.get_mut("orders"));
    shares.for_each(|share| _ = share.remove(&0));
}

fn all_ask_for_a_topic_that_does_not_exist(snapshot: &mut Snapshot) {
    snapshot.members.iter_mut().for_each(|member| _ = member.subscription.insert("ghost".into()));
}

/// A member gave a partition up just before its container restarted, and the broker did not rebalance for its return.
fn stranded() -> World {
    let mut world = World::loaded(6, manual("Cold", 3));
    world.kill(&pod_name(0, 1));
    world.distort = partition_0_has_no_owner;
    world.run(50);
    assert_eq!((world.rebalances, &world.actions[..]), (0, &[][..]));
    world
}

#[test]
fn a_partition_that_a_restarted_container_stranded_gets_a_rebalance() {
    let mut world = stranded();
    world.run(20);
    assert!(world.rebalances > 0 && world.seat_numbers() == [0, 1, 3]);
    assert!(matches!(world.noted(Reason::ReplacingPod)[..], [note] if note.contains("only a rebalance")));
}

#[test]
fn a_new_leader_does_not_force_a_rebalance_that_was_in_vain_before() {
    let mut world = stranded();
    world.run(100);
    assert_eq!(world.requested(), [pod_name(3, 1)]);
    world.restart_operator();
    world.run(300);
    assert_eq!((world.requested(), world.running("v1")), (vec![pod_name(3, 1)], 3));
}

#[test]
fn a_partition_that_is_stranded_anew_gets_another_rebalance() {
    let mut world = stranded();
    world.run(100);
    world.distort = |_| {};
    world.run(5);
    world.distort = partition_0_has_no_owner;
    world.run(100);
    assert_eq!(world.requested(), [pod_name(3, 1), pod_name(4, 1)]);
}

#[test]
fn a_new_leader_at_the_end_of_a_roll_forces_no_rebalance_for_a_topic_that_was_never_assigned() {
    let losses: [fn(&mut Status); 3] = [|_| {}, |status| status.rollout = None, |status| *status = Status::default()];
    for lose in losses {
        let mut world = World::new(3, cold());
        world.distort = all_ask_for_a_topic_that_does_not_exist;
        world.settle();
        world.deploy("v2");
        world.run_until(|world| world.running("v2") == 3);
        assert!(world.status.progressed_at.is_some(), "the last pod has yet to be Ready");
        lose(&mut world.status);
        world.restart_operator();
        world.run(200);
        assert_eq!((world.seat_numbers(), world.rebalances, world.is_done()), (vec![0, 1, 2], 0, true));
    }
}

#[test]
fn added_partitions_that_a_rolled_group_does_not_notice_get_one_rebalance_after_six_minutes() {
    let mut world = World::loaded(3, manual("Warm", 3));
    world.deploy("v2");
    world.settle();
    world.topics.insert("orders".into(), 4);
    world.run(350);
    assert_eq!(world.actions, []);
    world.run(600);
    assert_eq!((world.requested(), world.snapshot.unwrap().unowned("orders")), (vec![pod_name(3, 1)], 0));
}
