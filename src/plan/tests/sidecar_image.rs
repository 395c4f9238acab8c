//! An operator whose image the group's pods cannot pull.

use serde_json::json;

use super::world::*;

fn sidecars(world: &World) -> Vec<&str> {
    let present = world.pods.iter().filter(|pod| pod.is_present());
    present.map(|pod| pod.sidecar.as_ref().unwrap().image.as_str()).collect()
}

#[test]
fn a_group_keeps_its_sidecar_image_until_a_new_one_has_started_in_it() {
    for handover in HANDOVERS {
        let mut world = World::loaded(2, json!({"consumer": {"relay": {}}, "rollout": {"handover": handover}}));
        world.sidecar_image = MISSING_IMAGE;
        world.restart_operator();
        world.evict(&pod_name(0, 1));
        world.run(8);
        assert_eq!((sidecars(&world), world.running("v1")), (vec![SIDECAR; 2], 2), "{handover}");

        world.deploy("v2");
        world.run_until(|world| world.running("v2") == 2 && world.is_done());
        assert_eq!(sidecars(&world), [SIDECAR; 2], "{handover}");

        world.sidecar_image = "mended";
        world.deploy("v3");
        world.run_until(|world| world.running("v3") == 2 && world.is_done());
        world.evict(&world.present()[0].clone());
        world.settle();
        assert_eq!(sidecars(&world), ["mended"; 2], "{handover}");
    }
}

#[test]
fn an_earlier_image_that_can_no_longer_be_pulled_gives_way_to_the_operators() {
    let mut world = World::loaded(1, warm());
    world.status.sidecar.as_mut().unwrap().image = MISSING_IMAGE.into();
    world.status.sidecar.as_mut().unwrap().since = world.now;
    world.evict(&pod_name(0, 1));
    world.run(5);
    assert_eq!(sidecars(&world), [MISSING_IMAGE]);
    world.run_until(|world| world.running("v1") == 1 && world.is_done());
    assert_eq!(sidecars(&world), [SIDECAR]);
}

#[test]
fn a_pod_is_left_to_its_kubelet_once_both_images_have_failed() {
    let mut world = World::loaded(1, warm());
    let sidecar = world.status.sidecar.as_mut().unwrap();
    (sidecar.image, sidecar.since, world.sidecar_image) = (MISSING_IMAGE.into(), world.now, "missing-too");
    world.evict(&pod_name(0, 1));
    world.run(600);
    assert_eq!((world.requested().len(), sidecars(&world)), (3, vec![MISSING_IMAGE]));
}
