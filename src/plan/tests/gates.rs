//! When a Warm pod gets go, and what a new leader knows of that.

use super::world::*;
use crate::{
    api::IdState,
    group::names::Protocol,
    plan::{Action, Gate, Life, Outcome, Reason},
};

fn go_times_out(action: &Action) -> Option<Outcome> {
    matches!(action, Action::Go { .. }).then(|| Outcome::Failed("timed out".into()))
}

fn under_kip_848() -> World {
    let mut world = World::new(2, manual("Warm", 2));
    world.protocol = Protocol::Consumer;
    world.settle();
    world
}

#[test]
fn a_new_leader_knows_that_the_member_of_a_seat_with_no_go_is_dead() {
    let mut world = under_kip_848();
    world.restart_operator();
    world.kafka_down = true;
    world.kill(&pod_name(0, 1));
    world.delete_pod(&pod_name(0, 1));
    world.step();
    assert_eq!((world.seat(0).id, world.seat(0).dead_members.len()), (IdState::Free, 0));
    world.restart_operator();
    world.kafka_down = false;
    world.run(3);
    assert_eq!(world.actions.iter().filter(|action| matches!(action, Action::Release { .. })).count(), 1);
    assert_eq!((world.shares(&pod_name(0, 2)), world.rebalances), (vec![1], 0));
}

#[test]
fn a_new_leader_leaves_the_member_of_a_pod_that_had_go_alone_though_its_watch_shows_no_go() {
    let mut world = under_kip_848();
    let pod = pod_name(0, 2);
    world.delete_pod(&pod_name(0, 1));
    world.run_until(|world| world.shares(&pod) == [1]);
    world.restart_operator();
    (world.pod(&pod).gate, world.fault) = (Some(Gate::Waiting), go_times_out);
    world.actions.clear();
    world.run(30);
    assert!(world.actions.iter().all(|action| matches!(action, Action::Go { .. })), "{:?}", world.actions);
    assert_eq!((world.seat(0).id, world.shares(&pod), world.rebalances), (IdState::Given, vec![1], 0));
}

#[test]
fn a_new_leader_repeats_a_go_that_did_not_arrive() {
    let mut world = World::settled(2, warm());
    world.fault = go_times_out;
    world.delete_pod(&pod_name(0, 1));
    world.run(3);
    assert_eq!((world.seat(0).id, world.gate(&pod_name(0, 2))), (IdState::Given, Some(Gate::Waiting)));
    world.restart_operator();
    world.fault = |_| None;
    world.run(2);
    assert_eq!((world.shares(&pod_name(0, 2)), world.rebalances), (vec![1], 0));
}

#[test]
fn a_pod_that_vanishes_between_two_leaders_costs_its_seat_only_if_go_was_sent() {
    for (id, seats, lost) in [(IdState::Free, [0, 1], 0), (IdState::Given, [1, 2], 1)] {
        let mut world = World::settled(2, warm());
        world.fault = go_times_out;
        world.delete_pod(&pod_name(0, 1));
        world.run_until(|world| world.seat(0).pod == pod_name(0, 2) && world.seat(0).id == id);
        world.force_delete(&pod_name(0, 2));
        world.restart_operator();
        world.fault = |_| None;
        world.run(60);
        assert_eq!((world.seat_numbers(), world.noted(Reason::PodLost).len()), (seats.into(), lost), "{id:?}");
        assert_eq!((world.running("v1"), world.members.len()), (2, 2));
    }
}

#[test]
fn the_new_pods_of_a_second_resize_have_their_own_wait() {
    let mut world = World::settled(6, manual("Warm", 2));
    let [first, slow, second, slow_too] = [2, 3, 4, 5].map(|seat| pod_name(seat, 1));
    world.frozen.extend([slow, slow_too]);
    world.edit(manual("Warm", 4));
    world.run(10);
    world.edit(manual("Warm", 6));
    world.run(2);
    // It comes to its gate in the second after the first resize's pod has waited long enough.
    world.frozen.insert(second.clone());
    world.run_until(|world| world.gate(&first) == Some(Gate::Open));
    world.frozen.remove(&second);
    world.step();
    assert_eq!(world.gate(&second), Some(Gate::Waiting));
    world.run(10);
    world.frozen.clear();
    world.run_until(World::is_done);
    assert_eq!((world.members.len(), world.rebalances), (6, 2));
}

#[test]
fn new_pods_join_together_though_one_had_to_be_made_again() {
    let mut world = World::settled(4, manual("Warm", 2));
    world.frozen.insert(pod_name(3, 1));
    world.edit(manual("Warm", 4));
    world.run(5);
    world.delete_pod(&pod_name(2, 1));
    world.run(5);
    world.restart_operator();
    world.run(5);
    assert_eq!((world.seat(2).id, world.gate(&pod_name(2, 2))), (IdState::Unused, Some(Gate::Waiting)));
    world.frozen.clear();
    world.run_until(World::is_done);
    assert_eq!((world.members.len(), world.rebalances), (4, 1));
}

#[test]
fn new_pods_that_the_first_release_made_join_together() {
    let mut world = World::settled(4, manual("Warm", 1));
    world.edit(manual("Warm", 3));
    world.run_until(|world| world.present().len() == 3);
    world.status.seats.iter_mut().for_each(|seat| seat.id = IdState::Given);
    world.restart_operator();
    let late = pod_name(2, 1);
    for _ in 0..10 {
        world.pod(&late).life = Life::Starting;
        world.step();
    }
    assert_eq!(world.gate(&pod_name(1, 1)), Some(Gate::Waiting));
    world.settle();
}
