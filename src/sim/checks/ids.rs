//! Invariant 1: an id is handed on only after its holder has exited. Nothing is allowed.

use super::{Judgement, require};
use crate::sim::world::World;

pub fn check(world: &World) -> Judgement {
    let mut holders = world.cluster.pods.iter().filter(|pod| pod.may_use_id());
    while let Some(pod) = holders.next() {
        let other = holders.clone().find(|other| other.seat == pod.seat);
        require!(
            other.is_none(),
            OneHolder,
            "{} was given the id that {} may still use",
            other.unwrap().name,
            pod.name
        );
    }
    Ok(())
}
