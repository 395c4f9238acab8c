//! Status is lost together with some of the pods that it could be rebuilt from.

use std::collections::BTreeSet;

use super::world::*;
use crate::api::Status;

/// Their processes run on.
fn lose_status_and_pods(world: &mut World, seats: std::ops::Range<u32>) {
    seats.for_each(|seat| world.force_delete(&pod_name(seat, 1)));
    world.status = Status::default();
    world.restart_operator();
}

#[test]
fn no_seat_number_comes_back_though_neither_pods_nor_members_show_it() {
    for (lost, seats) in [(0..3, [3, 4, 5]), (1..3, [0, 3, 4])] {
        let mut world = World::settled(3, manual("Cold", 3));
        lose_status_and_pods(&mut world, lost);
        world.kafka_down = true;
        assert_eq!((world.first_unused_seat, world.running("v1")), (3, 3));
        world.run(30);
        assert_eq!((world.seat_numbers(), world.present().len()), (seats.into(), 3));
    }
}

#[test]
fn no_seat_number_that_the_group_shows_comes_back_though_the_record_of_them_is_lost_too() {
    let mut world = World::settled(3, manual("Cold", 3));
    lose_status_and_pods(&mut world, 0..3);
    world.first_unused_seat = 0;
    world.run(30);
    assert!(world.present().len() == 3 && world.seat_numbers().iter().all(|number| *number >= 3));
}

#[test]
fn the_member_of_a_pod_that_has_ended_is_removed_though_status_is_lost_in_an_outage() {
    for end in [World::delete_pod, World::force_delete] {
        let mut world = World::settled(3, manual("Cold", 3));
        world.restart_operator();
        (world.status, world.kafka_down) = (Status::default(), true);
        end(&mut world, &pod_name(2, 1));
        world.end_zombies();
        world.run(20);
        assert_eq!((world.running("v1"), world.shares(&pod_name(2, 1))), (3, vec![1]));
        world.kafka_down = false;
        world.run(5);
        assert_eq!((world.removals(), world.seat_numbers(), world.members.len()), (vec![1], vec![0, 1, 3], 3));
    }
}

#[test]
fn no_pod_name_comes_back_when_status_is_lost_again_and_again() {
    let mut world = World::settled(1, manual("Warm", 1));
    world.fault = creates_time_out;
    world.deploy("v2");
    for _ in 0..4 {
        let asked_for = world.requested().len();
        world.run_until(|world| world.requested().len() > asked_for);
        world.status = Status::default();
    }
    let names = world.requested();
    assert_eq!(BTreeSet::from_iter(&names).len(), names.len(), "{names:?}");
}

#[test]
fn an_earlier_status_that_is_put_back_restarts_no_pod_and_hands_no_id_on() {
    for handover in ["Cold", "Warm"] {
        let mut world = World::settled(2, manual(handover, 2));
        let earlier = world.status.clone();
        world.delete_pod(&pod_name(0, 1));
        world.run(30);
        world.actions.clear();
        world.status = earlier;
        world.run(60);
        assert_eq!((&world.seat(0).pod, &world.actions[..]), (&pod_name(0, 2), &[][..]), "{handover}");
    }
}
