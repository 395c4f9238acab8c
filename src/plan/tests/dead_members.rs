//! Members whose process has ended, where that is hard to tell or the removal is to wait.

use super::world::*;
use crate::{api::Phase, plan::Life};

#[test]
fn a_member_that_a_plan_first_sees_after_its_crash_and_the_restart_is_removed() {
    let mut world = World::settled(3, with("Surge"));
    let pod = pod_name(0, 1);
    for _ in 0..2 {
        world.kill(&pod);
        world.step_without_plan();
    }
    assert_eq!((world.pod(&pod).restarts, world.shares(&pod).len()), (2, 3));
    world.step();
    assert_eq!((world.removals(), world.shares(&pod)), (vec![2], vec![1]));
}

#[test]
fn a_crashed_member_of_a_leaving_pod_is_removed_with_the_rest_of_its_scale_in() {
    let mut world = World::settled(6, manual("Cold", 6));
    world.frozen.extend((3..6).map(|seat| pod_name(seat, 1)));
    world.kill(&pod_name(5, 1));
    world.run(2);
    world.edit(manual("Cold", 3));
    world.run(3);
    assert_eq!((world.seat(5).phase, world.pod(&pod_name(5, 1)).life.clone()), (Phase::Retiring, Life::Crashed));
    world.frozen.clear();
    world.run_until(World::is_done);
    assert_eq!((world.removals(), world.rebalances), (vec![3], 1));
}

#[test]
fn a_leaving_pod_that_outlasts_its_consumer_does_not_keep_its_partitions() {
    let mut world = World::settled(2, manual("Cold", 2));
    world.frozen.insert(pod_name(1, 1));
    world.edit(manual("Cold", 1));
    world.step();
    world.kill(&pod_name(1, 1));
    world.run(7);
    assert_eq!((world.seat(1).phase, world.shares(&pod_name(0, 1))), (Phase::Retiring, vec![2]));
}

#[test]
fn a_stopping_holder_that_outlasts_its_consumer_keeps_only_a_static_member_for_the_next() {
    for (image, removals) in [("v1", &[][..]), (IGNORES_ID, &[1])] {
        let mut world = World::new(2, cold());
        world.deploy(image);
        world.settle();
        world.frozen.insert(pod_name(0, 1));
        world.deploy("v2");
        world.step();
        world.kill(&pod_name(0, 1));
        world.run(10);
        assert_eq!((world.seat(0).phase, &world.removals()[..]), (Phase::Terminating, removals), "{image}");
    }
}

#[test]
fn a_member_that_joins_before_the_watch_shows_its_pod_is_not_taken_for_the_holders() {
    let mut world = World::settled(2, warm());
    let successor = pod_name(0, 2);
    world.unwatched.insert(successor.clone());
    world.deploy(IGNORES_ID);
    world.run_until(|world| world.shares(&successor).len() == 1);
    world.unwatched.clear();
    world.step();
    world.kill(&successor);
    world.run(3);
    assert_eq!((world.removals(), world.shares(&successor)), (vec![1], vec![]));
    assert_eq!(world.shares(&pod_name(0, 1)), [1]);
}
