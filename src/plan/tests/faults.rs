//! Any mix of edits and faults keeps the world's checks, and the group converges once they end.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::world::*;
use crate::{api::Status, group::names::Protocol};

const IMAGES: [&str; 5] = ["v1", "v2", MISSING_IMAGE, CRASHES, NEVER_JOINS];

fn disturb(world: &mut World, kind: u8, pick: usize) {
    let present = world.present();
    match (kind, present.get(pick % present.len().max(1))) {
        (0, _) => world.deploy(IMAGES[pick % IMAGES.len()]),
        (1, _) => world
            .edit(json!({"rollout": {"handover": (["Cold", "Surge", "Warm"][pick % 3]), "batchSize": 1 + pick % 2}})),
        (2, _) => world.edit(json!({"scaling": {"maxReplicas": 1 + pick % 6}})),
        (3, _) => world.kafka_down = !world.kafka_down,
        (4, _) => world.restart_operator(),
        (5, _) => world.quota = [3, usize::MAX][pick % 2],
        (6, _) => world.add_stranger(),
        (7, Some(pod)) => world.delete_pod(pod),
        (8, Some(pod)) => world.force_delete(pod),
        (9, Some(pod)) => world.kill(pod),
        (10, Some(pod)) => drop(world.frozen.insert(pod.clone())),
        // Only pods can rebuild a lost status, so this needs the newest seat's.
        (11, _) if world.pods.iter().any(|pod| pod.is_present() && Some(pod.seat + 100) > world.status.next_seat) => {
            world.status = Status::default();
        }
        _ => {}
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_group_converges_after_any_faults(
        kip_848: bool,
        faults in prop::collection::vec((0..12_u8, 0..30_usize, 1..12_u32), 1..16),
    ) {
        let mut world = World::new(6, cold());
        world.protocol = if kip_848 { Protocol::Consumer } else { Protocol::Classic };
        world.run(5);
        for (kind, pick, seconds) in faults {
            disturb(&mut world, kind, pick);
            world.run(seconds);
        }
        (world.kafka_down, world.quota) = (false, usize::MAX);
        world.frozen.clear();
        world.end_zombies();
        world.members.retain(|member| !member.id.starts_with("stranger"));
        world.expire_sessions();
        world.edit(json!({"scaling": {}}));
        world.deploy("final");
        world.run_until(|world| world.is_done() && world.running("final") == 6);
        prop_assert_eq!((world.present().len(), world.status.seats.len(), world.members.len()), (6, 6, 6));
    }
}

#[test]
fn a_freeze_stops_every_change_and_all_is_made_up_for_afterwards() {
    let mut world = World::settled(4, cold());
    world.freeze = Some(crate::api::Problem::new(crate::plan::FROZEN, "An admin said so"));
    let (pods, actions) = (world.present(), world.actions.len());
    world.deploy("v2");
    world.topics.insert("orders".into(), 6);
    world.delete_pod(&pods[0]);
    world.run(700);
    assert_eq!((world.actions.len(), &world.present()[..], world.status.partitions), (actions, &pods[1..], Some(6)));
    for (kind, expected) in [("Reconciling", "Frozen"), ("AbleToScale", "Frozen"), ("Stalled", "False")] {
        assert!(world.condition(kind).contains(expected), "{}", world.condition(kind));
    }
    world.freeze = None;
    world.settle();
    assert_eq!(world.running("v2"), 6);
}

#[test]
fn packed_seats_that_cannot_be_read_stop_no_pod() {
    let mut world = World::settled(101, cold());
    let pods = world.present();
    world.status = Status { packed_seats: Some("damaged".into()), ..world.status.clone().with_seats_packed() };
    world.status.unpack_seats();
    world.run(15);
    assert_eq!((world.present(), world.noted(crate::plan::Reason::SeatsRebuilt).len()), (pods, 1));
}
