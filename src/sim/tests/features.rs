//! What the step decides beside the planner: take-overs, claims and `podsOf`.

use std::collections::BTreeSet;

use serde_json::json;

use super::story::{PODS, Story};
use crate::api::{Handover, Phase};
use crate::plan::Workload;
use crate::sim::app::App;
use crate::sim::cluster::Deployment;
use crate::sim::kafka::Flavour;
use crate::sim::time::{Millis, SECOND};
use crate::sim::{trace, world::World};
use crate::step::pods_of::PodsOfLink;

const FLAVOUR: Flavour = Flavour::Cooperative;

fn app() -> App {
    App::new(FLAVOUR.assignor())
}

fn deployment_replicas(world: &World) -> usize {
    world.deployment.as_ref().unwrap().replicas
}

#[test]
fn a_deployment_is_scaled_to_zero_once_the_own_pods_are_ready_and_only_once() {
    let scaling = json!({"mode": "Manual", "takeOver": true});
    let template_ref = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "orders"});
    let mut story =
        Story::new(FLAVOUR, app(), json!({"templateRef": template_ref, "scaling": scaling, "replicas": PODS}));
    // The checks know only of the resource's own pods.
    story.world.checks.are_on = false;
    story.world.deployment = Some(Deployment::new(App { handover: Handover::Surge, ..app() }, 2));
    story.reaches("the Deployment was scaled to zero", |world| deployment_replicas(world) == 0);
    let own = story.world.cluster.present().filter(|(_, pod)| !pod.is_of_deployment);
    assert_eq!(own.filter(|(_, pod)| pod.object.status.ready_since.is_some()).count(), PODS);
    story.settles();

    story.world.operator.restart(story.world.now);
    story.world.deployment.as_mut().unwrap().replicas = 1;
    story.waits(120 * SECOND);
    assert_eq!(deployment_replicas(&story.world), 1);
}

#[test]
fn a_claim_is_deleted_only_after_its_pod_whenever_the_operator_dies() {
    for calls in 1..=6 {
        trace::printing_on_panic(|| {
            let spec = json!({
                "scaling": {"mode": "Manual"},
                "replicas": PODS,
                "volumeClaimTemplates": [{"metadata": {"name": "state"}, "spec": {}}],
                "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"},
            });
            let mut story = Story::new(FLAVOUR, App { handover: Handover::Cold, ..app() }, spec);
            story.settles();
            assert_eq!(story.world.cluster.claims.len(), PODS);
            story.world.operator.troubles.dies_after_calls = Some(calls);
            story.world.resource.edit(|spec| spec.replicas = Some(1));
            let (mut has_died, mut lost) = (false, BTreeSet::new());
            story.reaches("the spare claims were deleted", |world| {
                has_died |= !world.operator.leading;
                for pod in world.cluster.pods.iter().filter(|pod| pod.process.is_some()) {
                    let name = format!("state-orders-{}", pod.volume.unwrap());
                    assert!(
                        world.cluster.claims.iter().any(|claim| claim.metadata.name.as_ref() == Some(&name)),
                        "{name}"
                    );
                }
                // A pod whose exit nobody saw may still run, so its claim is kept.
                lost.extend(
                    world.resource.status.seats.iter().filter(|it| it.phase == Phase::Lost).map(|it| it.number),
                );
                world.resource.status.seats.len() == 1 && world.cluster.claims.len() == 1 + lost.len()
            });
            assert!(has_died, "after {calls} calls");
            story.settles();
        });
    }
}

/// A world has one Kafka group, so each resource gets a world. The second's pods follow the first's.
#[test]
fn shared_pods_follow_the_greatest_need_and_keep_it_while_kafka_is_unreadable() {
    let mut owner =
        Story::new(FLAVOUR, app(), json!({"scaling": {"minReplicas": 1, "maxReplicas": 6, "targetLagSeconds": 30}}));
    let mut sharer = Story::new(
        FLAVOUR,
        app(),
        json!({"podsOf": {"name": "owner"}, "scaling": {"minReplicas": 3, "targetLagSeconds": 30}}),
    );
    sharer.world.checks.are_on = false;
    sharer.world.deployment = Some(Deployment::new(App { handover: Handover::Surge, ..app() }, 0));
    let mut run = |sharer: &mut Story, seconds: usize| {
        for _ in 0..seconds {
            owner.waits(SECOND);
            sharer.waits(SECOND);
            if let Some(PodsOfLink::Needs { pods, .. }) = sharer.world.operator.pods_of.link {
                owner.world.operator.pods_of.needs_of_others = vec![("sharer".into(), pods)];
            }
            if let Some(PodsOfLink::Runs(shared @ Some(Workload { replicas, .. }))) = owner.world.operator.pods_of.link
            {
                sharer.world.operator.pods_of.shared_pods = shared;
                sharer.world.deployment.as_mut().unwrap().replicas = replicas as usize;
            }
        }
        owner.world.cluster.present().count()
    };
    assert_eq!(run(&mut sharer, 120), 3);
    sharer.world.operator.troubles.kafka_is_unreachable = Millis::MAX;
    assert_eq!(run(&mut sharer, 600), 3);
    assert_eq!(sharer.world.resource.status.condition("KafkaReadable").unwrap().status, "False");
}
