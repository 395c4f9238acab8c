//! The Warm handover when things die in the middle of it.

use serde_json::{Value, json};

use crate::harness::command::Run;
use crate::harness::journal::Happening;
use crate::harness::objects::{Pod, items};
use crate::harness::protocols::{cooperative, kip_848};
use crate::harness::resource::{merged, processes};
use crate::harness::{Scene, eventually, operator};
use crate::warm::warm;

/// A spec whose pods, once told to stop, linger until `let_them_stop`.
fn lingering(scene: &Scene) -> Value {
    let spec = warm(scene.with_variables(&[("LAB_STOP_AFTER_FILE", "/journal/stop")]));
    merged(spec, json!({"template": {"spec": {"terminationGracePeriodSeconds": 300}}}))
}

fn let_them_stop(scene: &Scene) {
    std::fs::write(scene.directory.join("stop"), "").unwrap();
}

fn await_another_successor(scene: &Scene, earlier: &Pod) {
    let is_new = |pod: &Pod| pod.uid() != earlier.uid() || pod.restarts() > earlier.restarts();
    let follows = |pod: &Pod| pod.seat() == earlier.seat() && is_new(pod) && pod.is_waiting();
    eventually("a new process waits for the seat", || scene.pods().iter().any(follows));
}

/// Rolls two pods under load. `disturb` gets the first holder, which is stopping, and its waiting successor.
fn roll_through(scene: &Scene, consumer: Value, disturb: impl FnOnce(&Pod, &Pod)) -> usize {
    let topic = scene.topic("orders", 2);
    scene.run_on(&topic, merged(lingering(scene), json!({"consumer": consumer})));
    let producer = topic.produce_steadily(5);
    let old = scene.await_working(2, 2);
    let rebalances = scene.group.rebalances();

    scene.patch(scene.with_variables(&[]));
    let holder = eventually("a holder is being stopped", || scene.pods().into_iter().find(Pod::is_terminating));
    let follows = |pod: &Pod| pod.seat() == holder.seat() && pod.is_waiting();
    disturb(&holder, &eventually("its successor waits", || scene.pods().into_iter().find(follows)));
    let_them_stop(scene);
    let new = scene.await_working(2, 2);
    assert!(new.iter().all(|pod| pod.revision() != old[0].revision()), "{new:?}");
    producer.finish();
    scene.assert_nothing_lost(&topic);
    assert!(
        scene.journal().of(Happening::Assigned).all(|entry| entry.instance.is_some()),
        "a pod joined without an id"
    );
    scene.group.rebalances() - rebalances
}

#[test]
fn the_leading_operator_is_killed() {
    let scene = Scene::alone("kill-operator");
    assert_eq!(roll_through(&scene, cooperative(), |_, _| operator::leader().signal("KILL")), 0);
    operator::await_rollout();
}

#[test]
fn a_kip_848_holder_is_killed() {
    assert_eq!(roll_through(&Scene::new("kill-holder"), kip_848(), |holder, _| holder.signal("KILL")), 0);
}

#[test]
fn a_successor_is_killed() {
    let scene = Scene::new("kill-successor");
    let rebalances = roll_through(&scene, cooperative(), |_, successor| {
        successor.signal("KILL");
        await_another_successor(&scene, successor);
    });
    assert_eq!(rebalances, 0);
}

#[test]
fn a_gate_is_killed() {
    let scene = Scene::new("kill-gate");
    let rebalances = roll_through(&scene, cooperative(), |_, successor| {
        successor.signal_container("evenkeel-gate", "KILL");
        await_another_successor(&scene, successor);
    });
    assert!(scene.events_for("ReplacingPod").iter().any(|message| message.contains("its gate restarted")));
    assert_eq!(rebalances, 0);
}

#[test]
fn a_successor_that_is_deleted_while_it_waits_never_joins() {
    let (scene, mut deleted) = (Scene::new("delete-successor"), String::new());
    let rebalances = roll_through(&scene, cooperative(), |_, successor| {
        deleted = successor.name().into();
        scene.kubectl(&["delete", "pod", &deleted]).run();
        await_another_successor(&scene, successor);
    });
    let journal = scene.journal();
    let events: Vec<_> = journal.0.iter().filter(|entry| entry.pod == deleted).map(|entry| entry.event).collect();
    assert_eq!((events, rebalances), (vec![Happening::Started, Happening::Exited], 0));
}

#[test]
fn a_budget_lets_one_eviction_through_and_the_seat_is_kept() {
    let scene = Scene::new("budget");
    let topic = scene.topic("orders", 2);
    scene.run_on(&topic, merged(lingering(&scene), json!({"disruptionBudget": {"maxUnavailable": 1}})));
    let old = scene.await_working(2, 2);
    let (rebalances, seats) = (scene.group.rebalances(), scene.journal().seats());
    let budgets = || scene.kubectl(&["get", "poddisruptionbudgets", "-ojson"]).json()["items"].clone();
    eventually("the budget has room", || budgets()[0]["status"]["disruptionsAllowed"] == 1);

    scene.try_evict(&old[0]).unwrap();
    scene.await_waiting_successor();
    assert!(scene.try_evict(&old[1]).unwrap_err().contains("disruption budget"));
    let_them_stop(&scene);
    eventually("the evicted pod is gone", || scene.pods().iter().all(|pod| pod.uid() != old[0].uid()));
    assert_eq!(processes(&scene.await_working(2, 2)[1..]), processes(&old[1..]));
    assert_eq!((scene.group.rebalances(), scene.journal().seats()), (rebalances, seats));

    scene.patch(json!({"disruptionBudget": null}));
    eventually("the budget is gone", || items(&budgets()).count() == 0);
}

#[test]
fn a_restore_replaces_the_earlier_pods_and_removes_their_ids() {
    let scene = Scene::new("restore");
    let topic = scene.topic("orders", 2);
    let spec = warm(json!({"consumer": {"sessionTimeoutSeconds": 300}}));
    scene.run_on(&topic, spec.clone());
    let producer = topic.produce_steadily(5);
    let old = scene.await_working(2, 2);
    scene.kubectl(&["delete", "kcg", &scene.name, "--cascade=orphan"]).run();

    // One pod comes back as a backup tool would make it: the same but for its UID, owner and status.
    let (original, name) = (&old[0].0["metadata"], old[0].name().replace("-p1", "-p7"));
    let metadata = json!({"name": name, "labels": original["labels"], "annotations": original["annotations"]});
    let copy = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": old[0].0["spec"]});
    scene.kubectl(&["create", "--filename=-"]).try_with_input(&copy.to_string()).unwrap();
    assert_eq!(scene.await_waiting_successor().name(), name);

    scene.run_on(&topic, spec);
    let new = scene.await_working(2, 2);
    assert!(new.iter().all(|pod| old.iter().all(|earlier| earlier.uid() != pod.uid())));
    scene.await_status(json!({"members": 2, "otherMembers": 0}));
    producer.finish();
    scene.assert_nothing_lost(&topic);
}
