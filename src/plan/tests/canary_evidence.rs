//! What proves a revision, and what only seems to.

use serde_json::json;

use super::world::*;
use crate::api::Phase;

#[test]
fn the_first_revision_is_the_one_to_go_back_to_as_soon_as_the_group_is_ready() {
    // Only a Cold canary takes a pod's place before it has started.
    for (handover, back) in [("Warm", 3), ("Cold", 2), ("Surge", 3)] {
        let mut world = World::new(3, with(handover));
        (world.under_load, world.paused) = (true, [0, 1, 2].into());
        world.run_until(|world| world.condition("Ready").starts_with("True"));
        assert!(world.status.seats.iter().all(|seat| seat.phase == Phase::Starting), "no pod has committed yet");
        world.deploy(CRASHES);
        world.present().iter().for_each(|pod| world.delete_pod(pod));
        world.paused.clear();
        world.run(60);
        assert_eq!((world.stable(), world.running("v1")), (Some("v1"), back), "{handover}");
    }
}

/// Seat 0's canary runs but does not join. No leader saw its predecessor's member die, and the broker still lists that.
fn with_a_doubtful_member() -> World {
    let mut world = World::settled(2, cold());
    world.silent.insert(pod_name(0, 2));
    world.deploy("v2");
    world.step();
    world.restart_operator();
    world.kafka_down = true;
    world.run_until(|world| world.running("v2") == 1);
    world.kafka_down = false;
    world.run(2);
    assert_eq!((world.shares(&pod_name(0, 1)), world.seat(0).dead_members.len()), (vec![1], 0));
    world
}

#[test]
fn an_outage_is_no_sign_that_a_doubtful_member_has_outlived_its_session() {
    let mut world = with_a_doubtful_member();
    world.kafka_down = true;
    world.run(60);
    world.kafka_down = false;
    world.run(40);
    assert_eq!((world.stable(), world.running("v1")), (Some("v1"), 1));
    world.silent.clear();
    world.run(10);
    assert_eq!(world.stable(), Some("v2"));
}

#[test]
fn a_member_that_no_leader_saw_join_vouches_once_it_commits() {
    let mut world = with_a_doubtful_member();
    world.silent.clear();
    world.restart_operator();
    world.run(20);
    assert_eq!((world.shares(&pod_name(0, 2)), world.stable()), (vec![1], Some("v1")));
    world.under_load = true;
    world.run(3);
    assert_eq!(world.stable(), Some("v2"));
}

#[test]
fn a_commit_of_the_seats_earlier_pod_does_not_vouch_when_a_slow_snapshot_shows_it() {
    let mut world = World::loaded(2, cold());
    world.frozen.insert(pod_name(0, 1));
    world.silent.insert(pod_name(0, 2));
    world.deploy("v2");
    world.step();
    world.restart_operator();
    world.snapshot_delay = 10;
    world.run(4);
    world.frozen.clear();
    world.run_until(|world| world.running("v2") == 1);
    assert!(world.snapshot.is_none(), "the old pod's last commits are still to be seen");
    world.run(30);
    assert_eq!((world.shares(&pod_name(0, 1)), world.stable()), (vec![1], Some("v1")));
    world.silent.clear();
    world.run(30);
    assert_eq!(world.stable(), Some("v2"));
}

#[test]
fn a_dead_member_does_not_vouch_for_the_pod_that_has_its_seat_now() {
    let mut world = World::settled(2, cold());
    world.silent.insert(pod_name(0, 2));
    world.deploy("v2");
    world.run(10);
    world.restart_operator();
    world.run(100);
    assert_eq!((world.shares(&pod_name(0, 1)), world.seat(0).dead_members.len()), (vec![1], 1));
    assert_eq!((world.stable(), world.status.ready_replicas), (Some("v1"), Some(2)));
    world.silent.clear();
    world.run(10);
    assert_eq!(world.stable(), Some("v2"));
}

#[test]
fn a_canary_is_not_idle_while_a_dead_member_has_its_partitions() {
    let mut world = World::new(1, cold());
    world.under_load = true;
    world.deploy(IGNORES_ID);
    world.settle();
    world.fault = removals_time_out;
    world.deploy(NEVER_COMMITS);
    world.step();
    world.kill(&pod_name(0, 1));
    world.run(60);
    assert_eq!((world.shares(&pod_name(0, 1)), world.shares(&pod_name(0, 2))), (vec![1], vec![0]));
    assert_eq!(world.stable(), Some(IGNORES_ID));
    world.fault = |_| None;
    world.run(60);
    assert_eq!((world.shares(&pod_name(0, 2)), world.stable()), (vec![1], Some(IGNORES_ID)));
}

#[test]
fn a_pod_that_had_nothing_to_read_does_not_vouch_once_it_has_work() {
    let mut world = World::new(3, cold());
    world.deploy(NEVER_COMMITS);
    world.settle();
    world.deploy("v2");
    world.run_until(|world| world.running("v2") == 1);
    world.edit(json!({"rollout": {"handover": "Cold", "paused": true}}));
    world.under_load = true;
    world.run(20);
    assert_eq!((world.stable(), world.seat(2).phase), (Some("v2"), Phase::Active));
    world.edit(cold());
    world.deploy(NEVER_COMMITS);
    world.run(100);
    assert_eq!((world.stable(), world.running("v2")), (Some("v2"), 3));
    world.assert_condition("Stalled", "True RolloutAborted", "has committed nothing");
}

#[test]
fn a_partition_that_a_dead_old_pod_left_unread_excuses_no_canary() {
    type Ending = fn(&mut World, &str);
    let endings: [(&str, Ending); 4] = [
        ("it never stops", |_, _| {}),
        ("it has crashed", |world, pod| {
            world.kill(pod);
            world.run(10);
            world.edit(cold());
            world.step();
            world.frozen.clear();
        }),
        ("it is deleted by force", World::force_delete),
        ("it is evicted", |world, pod| {
            world.evict(pod);
            world.frozen.clear();
        }),
    ];
    for (ending, end) in endings {
        let mut world = World::tolerant(1, json!({"rollout": {"handover": "Cold", "paused": true}}));
        world.deploy(NEVER_COMMITS);
        world.power_off(&pod_name(0, 1));
        world.run(20);
        assert!(world.status.lag > Some(20) && world.status.ready_replicas == Some(1), "it looks like a pause");
        end(&mut world, &pod_name(0, 1));
        world.edit(cold());
        // A stable pod that came between the two would read the partition.
        while world.running(NEVER_COMMITS) == 0 && world.requested().len() < 5 {
            world.run_until(|world| world.present().iter().any(|pod| !world.silent.contains(pod)));
            let stable: Vec<_> = world.present().into_iter().filter(|pod| world.image(pod) == "v1").collect();
            world.silent.extend(stable);
        }
        world.run(100);
        assert_eq!((world.shares(&world.present()[0]), world.stable()), (vec![1], Some("v1")), "{ending}");
        world.assert_condition("Reconciling", "True RollingOut", "has committed nothing");
    }
}

#[test]
fn a_revision_that_is_put_back_is_not_excused_by_what_it_left_unread_itself() {
    let mut world = World::new(3, cold());
    world.under_load = true;
    world.deploy(NEVER_COMMITS);
    world.run(30);
    world.deploy("v2");
    world.run_until(|world| world.stable() == Some("v2"));
    world.deploy(NEVER_COMMITS);
    world.run(60);
    assert_eq!(world.stable(), Some("v2"));
}

#[test]
fn a_canary_that_hangs_on_after_the_template_has_changed_blames_no_record() {
    let mut world = World::loaded(3, cold());
    world.deploy(NEVER_COMMITS);
    world.run(30);
    world.edit(json!({"rollout": {"paused": true}}));
    world.deploy("v2");
    world.run(120);
    assert_eq!(world.status.bad_records, []);
    world.deploy(NEVER_COMMITS);
    world.run(60);
    assert_eq!(world.stable(), Some("v1"));
}
