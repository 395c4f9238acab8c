use serde_json::json;

use super::world::*;
use crate::{group::snapshot::Snapshot, plan::Reason};

#[test]
fn a_ready_pod_that_never_joins_is_named() {
    let mut world = World::new(1, json!({}));
    world.deploy(NEVER_JOINS);
    world.run(30);
    assert!(
        world
            .condition("PodsJoined")
            .starts_with("False PodOutsideGroup: Running but not in the group: orders-abcde-0-p1.")
    );
    assert!(world.condition("Ready").starts_with("False"));
}

#[test]
fn behind_nat_a_missing_member_is_only_counted() {
    let mut world = World::new(3, json!({}));
    world.behind_nat = true;
    world.settle();
    world.kill("orders-abcde-1-p1");
    world.expire_sessions();
    world.pod("orders-abcde-1-p1").life = crate::plan::Life::Running { since: world.now };
    world.run(200);
    assert!(world.condition("PodsJoined").starts_with("False MembersMissing: Running but not in the group: 1 pod."));
    assert!(world.status.conditions.iter().all(|condition| !condition.message.contains("orders-abcde")));
    assert!(world.actions.is_empty());
}

#[test]
fn behind_nat_a_roll_goes_by_counts_and_threads_are_not_taken_for_strangers() {
    let mut world = World::new(6, json!({}));
    (world.behind_nat, world.threads) = (true, 2);
    world.settle();
    assert_eq!(world.present().len(), 3);
    world.deploy(NEVER_JOINS);
    world.run(200);
    assert_eq!(world.running("v1"), 3);
    world.deploy("v2");
    world.run(300);
    assert_eq!(
        (world.running("v2"), world.noted(Reason::ScaledUp).len() + world.noted(Reason::ScaledDown).len()),
        (3, 0)
    );
}

#[test]
fn a_cold_group_that_joins_without_its_ids_is_told() {
    let mut world = World::settled(2, cold());
    assert!(world.condition("SettingsMatch").starts_with("True"));
    world.distort = |snapshot| snapshot.members.iter_mut().for_each(|member| member.instance_id = None);
    world.run(1);
    assert!(world.condition("SettingsMatch").starts_with("False InstanceIdNotUsed"));
}

fn all_at_one_address(snapshot: &mut Snapshot) {
    snapshot.members.iter_mut().for_each(|member| member.host = "10.0.0.7".into());
}

#[test]
fn a_killed_member_with_a_fixed_client_id_is_removed_but_not_one_that_had_the_address_first() {
    let mut world = World::new(2, json!({}));
    (world.behind_nat, world.distort) = (true, all_at_one_address);
    world.add_stranger();
    world.frozen.insert(pod_name(0, 1));
    world.run(20);
    world.pods[0].addresses = vec!["10.0.0.7".into()];
    world.frozen.clear();
    world.run(10);
    assert_eq!(world.members.len(), 2);
    world.frozen.insert(pod_name(0, 1));
    world.kill(&pod_name(0, 1));
    world.run(3);
    assert!(matches!(&world.members[..], [left] if left.id.starts_with("stranger")), "{:?}", world.members);
}
