//! Uneven loads, where Evenkeel places the partitions and where it cannot.

use serde_json::json;

use super::{
    group::Group,
    keyed::ideal_pods,
    work::{App, Work},
};
use crate::group::placement::{Partition, read_partitions};
use crate::plan::Reason::{PartitionsMoved, ScaledDown, ScaledUp};
use crate::sim::kafka::{Flavour, log::Partitions};
use crate::sim::{chance::Chance, time::SECOND};

const CLASSIC: [Flavour; 2] = [Flavour::Eager, Flavour::Cooperative];
/// Of a member's capacity. They fit on 4 pods, and no count below 12 gives the first a pod of its own under Range.
const SHARES: [f64; 12] = [0.8, 0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.15, 0.1, 0.1, 0.1, 0.1];

fn work(flavour: Flavour, stages: &[(usize, &[f64])]) -> Work {
    let app = App { flavour, partitions: stages[0].1.len(), ..App::LAB };
    let stage = |(seconds, shares): &(usize, &[f64])| (*seconds, shares.iter().map(|it| it * app.capacity).collect());
    Work::keyed(app, &Vec::from_iter(stages.iter().map(stage)), &mut Chance::new(1))
}

/// After `SHARES`, two partitions that a packing keeps apart from the hot ones become the hot ones.
fn shifting(flavour: Flavour) -> Work {
    let reversed: Vec<_> = SHARES.iter().rev().copied().collect();
    work(flavour, &[(300, &SHARES), (600, &reversed)])
}

/// It has had 290 seconds to find its size. From then on the sizes are fixed, so that every check can be on.
fn settled(work: &Work) -> Group<'_> {
    let mut group = Group::with_relays(work, 2);
    group.run(290);
    let pods = group.replicas();
    assert_eq!(pods, 4, "{:#?}", story(&group));
    group.edit(json!({"targetLagSeconds": 30, "mode": "Manual"}));
    group.world.checks.are_on = true;
    group
}

fn story(group: &Group) -> Vec<(usize, String)> {
    group.events(&[ScaledUp, ScaledDown, PartitionsMoved])
}

fn is_moving(group: &Group) -> bool {
    group.world.resource.status.placement.as_ref().is_some_and(|placement| placement.moving.is_some())
}

fn assignment(group: &Group) -> Vec<Partitions> {
    group.world.kafka.members.iter().map(|member| member.assigned).collect()
}

#[track_caller]
fn assert_ends_well(group: &Group) {
    assert!(group.world.checks.violation.is_none(), "{:?}", group.world.checks.violation);
    assert_eq!(group.world.kafka.being_read(), group.world.kafka.log.all());
    assert_eq!(group.late[group.late.len() - 120..].iter().sum::<f64>(), 0.0, "{:#?}", story(group));
}

#[test]
fn an_uneven_load_gets_the_pods_that_it_fills_and_far_more_by_its_assignor() {
    for flavour in CLASSIC {
        let work = work(flavour, &[(900, &SHARES)]);
        let placed = Group::with_relays(&work, 2).play();
        assert_eq!(placed.replicas(), ideal_pods(&SHARES), "{:#?}", story(&placed));
        assert_ends_well(&placed);
        let mut assigned = Group::with_relays(&work, 2);
        assigned.edit(json!({"targetLagSeconds": 30, "placement": "ByAssignor"}));
        let assigned = assigned.play();
        assert!(assigned.replicas() >= 2 * placed.replicas(), "{:#?}", story(&assigned));
        let advice = &assigned.world.resource.status.advice;
        assert!(
            advice.iter().any(|it| it.setting == "scaling.placement" && it.message.contains("fit on 4 pods")),
            "{advice:?}"
        );
    }
}

#[test]
fn partitions_move_when_the_hot_keys_do_and_an_event_says_why() {
    for flavour in CLASSIC {
        let work = shifting(flavour);
        let group = settled(&work).play();
        assert_ends_well(&group);
        assert_eq!(group.late[300..].iter().sum::<f64>(), 0.0);
        let moves: Vec<_> = story(&group).into_iter().filter(|(at, _)| *at > 300).collect();
        assert!((1..=2).contains(&moves.len()) && moves[0].1.contains("would miss the lag target"), "{moves:#?}");
    }
}

#[test]
fn a_move_survives_the_death_of_the_operator_a_relay_or_a_member_at_any_moment() {
    for flavour in CLASSIC {
        let work = shifting(flavour);
        for (victim, delay) in (0..3).flat_map(|victim| [0, 1000, 2500, 4000, 5500].map(|delay| (victim, delay))) {
            println!("{flavour:?}, victim {victim}, {delay} ms into the move");
            let mut group = settled(&work);
            while !is_moving(&group) {
                assert!(group.now < 400, "nothing moves");
                group.run(1);
            }
            let world = &mut group.world;
            world.run_until(world.now + delay);
            let leader = world.kafka.members[world.kafka.rebalances as usize % world.kafka.members.len()].client;
            let pod = world.cluster.pod_of(leader).unwrap();
            match victim {
                0 => world.operator.die(world.now),
                1 => world.cluster.kill_gate(pod, &mut world.kafka),
                _ => world.cluster.kill_consumer(pod, &mut world.kafka),
            }
            assert_ends_well(&group.play());
        }
    }
}

#[test]
fn the_check_of_owners_catches_a_relay_that_takes_the_placement_at_its_word() {
    let work = shifting(Flavour::Cooperative);
    let violation = |rewrite| {
        let mut group = settled(&work);
        group.world.kafka.rewrite = rewrite;
        group.play().world.checks.violation.expect("a check fails").to_string()
    };
    let at_once = violation(|placement, generation, _| {
        let of_member = |id: &str| {
            placement.members.iter().find(|member| format!("{id}-").starts_with(&format!("{}-", member.seat)))
        };
        let partitions = |id| Some(read_partitions(&of_member(id)?.partitions).collect::<Vec<Partition>>());
        generation.members.iter().map(|member| partitions(member.instance_id)).collect()
    });
    assert!(at_once.contains("two owners"), "{at_once}");
    let nothing = violation(|_, generation, _| Some(vec![Vec::new(); generation.members.len()]));
    assert!(nothing.contains("no owner"), "{nothing}");
}

#[test]
fn a_rollout_and_a_drain_keep_the_placement_and_take_no_rebalance() {
    for flavour in CLASSIC {
        let work = work(flavour, &[(900, &SHARES)]);
        let mut group = settled(&work);
        let (before, rebalances) = (assignment(&group), group.world.kafka.rebalances);
        group.world.deploy((*group.world.resource.template).clone());
        group.run(300);
        assert!(group.world.cluster.present().all(|(_, pod)| pod.app.revision == "v1"));
        let pod = group.world.cluster.present().next().unwrap().0;
        group.world.cluster.evict(pod);
        let group = group.play();
        assert_eq!((assignment(&group), group.world.kafka.rebalances), (before, rebalances), "{:#?}", story(&group));
        assert_ends_well(&group);
    }
}

#[test]
fn turning_placement_off_hands_the_partitions_back() {
    let work = work(Flavour::Eager, &[(400, &SHARES)]);
    let mut group = settled(&work);
    assert!(assignment(&group).iter().any(|own| own.count() != 3));
    group.edit(json!({"targetLagSeconds": 30, "mode": "Manual", "placement": "ByAssignor"}));
    let group = group.play();
    assert!(assignment(&group).iter().all(|own| own.count() == 3) && group.world.resource.status.placement.is_none());
}

#[test]
fn a_slow_member_gets_less_before_a_pod_is_added() {
    for flavour in CLASSIC {
        let work = work(flavour, &[(900, &[0.13; 24])]);
        let mut group = Group::with_relays(&work, 1);
        group.run(240);
        let (pods, slow) = (group.replicas(), group.world.kafka.members[0].client);
        assert_eq!(pods, 4, "{:#?}", story(&group));
        group.world.kafka.clients[slow].settings.reading.speed *= 0.6;
        let group = group.play();
        assert!(group.sizes[240..].iter().all(|size| *size == pods), "{:#?}", story(&group));
        assert!(group.world.kafka.clients[slow].owned.count() <= 4, "{:#?}", story(&group));
        assert_ends_well(&group);
    }
}

#[test]
fn the_size_does_not_follow_a_speed_that_swings() {
    let mut work = Work::stages(App::LAB, &[0], &[(1800, 420.0)]);
    // For one minute in every two, the node gives the members half their speed.
    for (at, second) in work.seconds.iter_mut().enumerate().skip(300) {
        second.capacity /= if at / 60 % 2 == 1 { 2.0 } else { 1.0 };
    }
    for group in [Group::with_relays(&work, 8).play(), Group::with_target(&work, 8).play()] {
        let shrinks = group.sizes[300..].windows(2).filter(|pair| pair[1] < pair[0]).count();
        assert!(shrinks <= 2, "{:#?}", story(&group));
    }
}

#[test]
fn under_an_assignor_the_size_is_the_one_whose_assignment_works() {
    // With 6 pods, Range puts the hottest partition and one of the next together. With 4 it parts all three.
    let of_the_load = |partition| match partition {
        2 => 0.35,
        3 | 8 => 0.15,
        _ => 0.35 / 9.0,
    };
    let shares: Vec<_> = (0..12).map(|partition| 2.1 * of_the_load(partition)).collect();
    let work = work(Flavour::Eager, &[(900, &shares)]);
    let group = Group::with_target(&work, 1).play();
    assert_eq!(group.replicas(), 4, "{:#?}", story(&group));
    assert_ends_well(&group);
}

#[test]
fn quick_heartbeats_shorten_a_resize_under_kip_848() {
    let work = work(Flavour::Kip848, &[(300, &[0.01; 24])]);
    let unowned = |mut group: Group| {
        let before = group.world.kafka.unowned_time;
        for pods in [6, 3] {
            group.edit(json!({"minReplicas": pods, "maxReplicas": pods}));
            group.run(100);
            assert_eq!(group.world.kafka.members.len(), pods);
        }
        group.world.kafka.unowned_time - before
    };
    let (with_relays, without) = (unowned(Group::with_relays(&work, 3)), unowned(Group::with_target(&work, 3)));
    assert!(without > 10 * SECOND && 4 * with_relays < without, "{with_relays} and {without} ms");
}
