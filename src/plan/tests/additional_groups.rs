use serde_json::json;

use super::world::*;
use crate::api::Phase;

#[test]
fn a_dead_member_that_stays_there_does_not_keep_an_idle_pod_from_its_seat() {
    let mut world = World::settled(1, json!({"rollout": {"handover": "Cold"}, "scaling": {"minReplicas": 2}}));
    world.join_further_group(1);
    world.run(5);
    world.delete_pod("orders-abcde-1-p1");
    world.run(60);
    let seat = &world.status.seats[1];
    assert_eq!((&*seat.pod, seat.phase), ("orders-abcde-1-p2", Phase::Active));
    assert_eq!(seat.dead_members, ["further-1"]);
}

#[test]
fn a_dead_member_that_stays_there_does_not_part_a_scale_in() {
    let mut world = World::settled(6, cold());
    world.join_further_group(5);
    world.run(5);
    world.frozen.extend((3..6).map(|seat| format!("orders-abcde-{seat}-p1")));
    world.edit(json!({"scaling": {"maxReplicas": 3}}));
    world.run(1);
    world.kill("orders-abcde-5-p1");
    world.run(10);
    for pod in ["orders-abcde-3-p1", "orders-abcde-4-p1"] {
        world.frozen.remove(pod);
        world.run(2);
    }
    world.run(10);
    assert_eq!(world.removals(), [1, 2]);
}
