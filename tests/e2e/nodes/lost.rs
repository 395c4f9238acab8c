//! Nodes that stop answering.

use std::time::Duration;

use serde_json::json;

use super::app::{App, PARTITIONS, gate, relay, with};
use crate::harness::command::{Run, kubectl};
use crate::harness::node::Node;
use crate::harness::objects::Pod;
use crate::harness::resource::processes;
use crate::harness::wait::throughout;
use crate::harness::{Scene, eventually};

#[test]
fn a_lost_nodes_pods_get_new_seats_and_go_when_it_returns() {
    let (scene, node) = (Scene::new("lost-gate"), Node::add(3));
    let relayed = App::start(scene.neighbour("lost-relay"), 2, relay(), with(node.preferred()));
    let apps = [App::start(scene, 2, gate(), with(node.preferred())), relayed];
    let before = apps.each_ref().map(|app| app.await_working().0);
    node.cut("all");
    for (app, old) in apps.iter().zip(&before) {
        // Kubernetes would take longer than this waits.
        let new = eventually("two new pods are Ready", || {
            Some(Vec::from_iter(app.scene.pods().into_iter().filter(|pod| pod.is_ready() && pod.node() == "lab")))
                .filter(|pods| pods.len() == 2)
        });
        app.scene.await_busy(&new, PARTITIONS);
        assert!(new.iter().all(|new| old.iter().all(|old| old.seat() != new.seat())), "{new:?}");
    }
    node.mend();
    for app in apps {
        app.await_working();
        app.scene.await_status(json!({"members": 2}));
        app.assert_nothing_lost();
    }
}

#[test]
fn a_node_that_loses_only_the_api_server_keeps_its_pods() {
    let (scene, node) = (Scene::new("silent"), Node::add(4));
    let app = App::start(scene, 2, gate(), with(node.preferred()));
    let (pods, rebalances) = app.await_working();
    node.cut("api");
    eventually("its pods are not Ready", || !app.scene.pods().iter().any(Pod::is_ready));
    throughout(Duration::from_secs(35), "they are left alone", || processes(&app.scene.pods()) == processes(&pods));
    assert!(app.scene.resource()["status"]["conditions"].to_string().contains("lab-4, does not answer"));
    node.mend();
    assert_eq!(processes(&app.await_working().0), processes(&pods));
    app.assert_undisturbed(rebalances);
}

#[test]
fn no_holder_is_stopped_for_a_successor_on_a_lost_node() {
    let (scene, node) = (Scene::new("lost-successor"), Node::add(5));
    kubectl(&["cordon", &node.name]).run();
    let app = App::start(scene, 2, gate(), with(node.preferred()));
    let (old, rebalances) = app.await_working();
    // The canary's holder is slow to stop, so the second seat's successor has to wait.
    old[0].signal("STOP");
    app.delay_starts(true);
    app.scene.roll();
    eventually("the canary has a node", || app.scene.pods().iter().filter(|pod| pod.node() == "lab").count() == 3);
    kubectl(&["uncordon", &node.name]).run();
    app.delay_starts(false);
    let waiting = eventually("a successor waits on the node", || {
        app.scene.pods().into_iter().find(|pod| pod.is_waiting() && pod.node() == node.name)
    });
    kubectl(&["cordon", &node.name]).run();
    throughout(Duration::from_secs(2), "it waits", || app.scene.pod(waiting.name()).is_waiting());
    node.cut("all");
    old[0].signal("CONT");
    eventually("it is given up", || app.scene.pod(waiting.name()).is_terminating());
    assert!(!app.scene.pod(waiting.name()).has_go());
    node.mend();
    app.await_working();
    app.assert_undisturbed(rebalances);
}
