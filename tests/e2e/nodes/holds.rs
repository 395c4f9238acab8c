//! A holder that someone else stops works until its successor waits, and never keeps them waiting in vain.

use std::time::Duration;

use serde_json::{Value, json};

use super::app::{App, beside, gate, relay, with};
use crate::harness::command::{Run, kubectl};
use crate::harness::journal::Happening;
use crate::harness::node::Node;
use crate::harness::objects::Pod;
use crate::harness::resource::merged;
use crate::harness::wait::within;
use crate::harness::{Scene, eventually, operator};

/// Shorter than the longest hold.
const PROMPTLY: Duration = Duration::from_secs(40);

#[test]
fn a_drain_is_a_warm_handover_with_the_gate_and_with_the_relay() {
    let (scene, node) = (Scene::new("drain-gate"), Node::add(2));
    let budget = json!({"disruptionBudget": {"maxUnavailable": 1}});
    let relayed = App::start(scene.neighbour("drain-relay"), 1, relay(), with(node.preferred()));
    let apps = [App::start(scene, 2, merged(gate(), budget), with(node.preferred())), relayed];
    let before = apps.each_ref().map(App::await_working);
    assert!(before.iter().flat_map(|(pods, _)| pods).all(|pod| pod.node() == node.name), "{before:?}");

    apps.iter().for_each(|app| app.delay_starts(true));
    std::thread::scope(|threads| {
        threads.spawn(|| node.drain());
        for app in &apps {
            app.await_long_hold(&eventually("a pod is evicted", || {
                app.scene.pods().into_iter().find(Pod::is_terminating)
            }));
            app.delay_starts(false);
        }
    });
    for (app, (old, rebalances)) in apps.into_iter().zip(before) {
        for (old, new) in old.iter().zip(&app.await_working().0) {
            assert_eq!((new.node(), new.seat()), ("lab", old.seat()));
            assert!(app.last(Happening::Started, new) < app.last(Happening::Revoked, old), "{old:?}, {new:?}");
        }
        app.assert_undisturbed(rebalances);
    }
}

fn delete(app: &App, pod: &Pod, flags: &[&str]) {
    app.scene.kubectl(&["delete", "pod", pod.name(), "--wait=false"]).args(flags).run();
}

/// `hook` makes the file `hooked`.
fn own_hook_follows_the_hold(spec: Value, hook: Value, container: Option<Value>) {
    let app = App::start(Scene::new("own-hook"), 1, spec, |template| {
        template["spec"]["containers"][0]["lifecycle"] = json!({"preStop": hook});
        template["spec"]["containers"].as_array_mut().unwrap().extend(container);
    });
    let ((old, rebalances), mark) = (app.await_working(), app.scene.directory.join("hooked"));
    app.delay_starts(true);
    delete(&app, &old[0], &[]);
    app.await_long_hold(&old[0]);
    assert!(!mark.exists());
    app.delay_starts(false);
    app.await_working();
    assert!(mark.exists());
    app.assert_undisturbed(rebalances);
}

#[test]
fn an_apps_own_command_follows_the_hold() {
    let hook = json!({"exec": {"command": ["/bin/busybox", "touch", "/journal/hooked"]}});
    own_hook_follows_the_hold(relay(), hook, None);
}

#[test]
fn a_container_beside_the_app_is_held_with_it() {
    let proxy = beside("proxy", "trap ': >/journal/hooked; exit' TERM; /bin/busybox sleep 3600 & wait");
    own_hook_follows_the_hold(gate(), json!({"sleep": {"seconds": 1}}), Some(proxy));
}

#[test]
fn an_apps_own_call_follows_the_hold() {
    let note = "'read -r line; case $line in GET?/drain*) : >/journal/hooked;; esac'";
    let server = beside("server", &format!("/bin/busybox nc -l -p 9000 -e /bin/busybox sh -c {note}"));
    for spec in [gate(), relay()] {
        own_hook_follows_the_hold(spec, json!({"httpGet": {"port": 9000, "path": "/drain"}}), Some(server.clone()));
    }
}

fn stops_promptly(scene: Scene, stop: impl FnOnce(&App, &Pod)) {
    let app = App::start(scene, 1, gate(), |_| ());
    let holder = app.await_working().0.remove(0);
    app.delay_starts(true);
    stop(&app, &holder);
    within(PROMPTLY, "it has closed, with no successor there", || app.last(Happening::Exited, &holder));
}

#[test]
fn a_short_grace_period_is_left_to_the_app() {
    stops_promptly(Scene::new("short-grace"), |app, holder| delete(app, holder, &["--grace-period=30"]));
}

#[test]
fn a_holder_is_not_held_for_a_successor_that_is_refused() {
    stops_promptly(Scene::new("no-successor"), |app, holder| {
        app.scene.kubectl(&["create", "quota", "pods", "--hard=pods=1"]).run();
        delete(app, holder, &[]);
    });
}

#[test]
fn a_namespace_that_is_deleted_waits_for_no_hold() {
    stops_promptly(Scene::new("going"), |app, _| {
        drop(kubectl(&["delete", "namespace", &app.scene.name, "--wait=false"]).run())
    });
}

#[test]
fn a_hold_ends_when_the_operator_dies() {
    stops_promptly(Scene::alone("no-operator"), |app, holder| {
        delete(app, holder, &[]);
        app.await_long_hold(holder);
        let operators = operator::pods();
        operators.iter().for_each(|operator| operator.signal("STOP"));
        let stopped = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            within(PROMPTLY - Duration::from_secs(13), "it has closed", || app.last(Happening::Exited, holder))
        }));
        operators.iter().for_each(|operator| operator.signal("KILL"));
        operator::restart();
        stopped.unwrap();
    });
}

#[test]
fn a_proxy_that_drains_delays_neither_a_handover_nor_a_scale_in() {
    let wait = "until [ -e /journal/drained ]; do /bin/busybox sleep 0.5; done";
    let proxy = merged(beside("proxy", wait), json!({"restartPolicy": "Always"}));
    let template = json!({"spec": {"initContainers": [proxy], "terminationGracePeriodSeconds": 400}});
    let long_session = json!({"consumer": {"sessionTimeoutSeconds": 300}});
    let app = App::start(Scene::new("proxy"), 2, merged(gate(), long_session), with(template));
    let (old, rebalances) = app.await_working();
    let working = |count| {
        let pods = eventually("the new pods are Ready", || {
            let pods: Vec<_> = app.scene.pods().into_iter().filter(Pod::is_ready).collect();
            (pods.len() == count && pods.iter().all(|pod| pod.revision() != old[0].revision())).then_some(pods)
        });
        app.scene.await_busy(&pods, super::app::PARTITIONS);
    };
    app.scene.roll();
    working(2);
    assert_eq!(app.scene.group.rebalances(), rebalances);
    app.scene.patch(json!({"scaling": {"maxReplicas": 1}}));
    working(1);
    assert_eq!(app.scene.pods().len(), 4, "the old pods are still draining");
    std::fs::write(app.scene.directory.join("drained"), "").unwrap();
}

/// Waits until records are read from every partition by other pods than this one.
fn await_taken_over(app: &App, old: &Pod) {
    let since = app.last(Happening::Record, old);
    eventually("other pods read every partition", || {
        let journal = app.scene.journal();
        let read = journal.of(Happening::Record).filter(|it| Some(it.at) > since && it.pod != old.name());
        read.map(|it| it.partition).collect::<std::collections::BTreeSet<_>>().len() == super::app::PARTITIONS
    });
}

#[test]
fn long_an_app_that_hangs_on_sigterm_keeps_its_partitions_only_for_its_own_grace_period() {
    let scene = Scene::new("hangs");
    let apps = [(scene.neighbour("hangs-relay"), relay()), (scene, gate())].map(|(scene, spec)| {
        App::start(scene, 2, merged(spec, json!({"rollout": {"maxHoldSeconds": 600}})), |template| {
            template["spec"]["terminationGracePeriodSeconds"] = 15.into();
            let env = template["spec"]["containers"][0]["env"].as_array_mut().unwrap();
            env.push(json!({"name": "LAB_STOP_AFTER_FILE", "value": "/journal/exit"}));
        })
    });
    let old = apps.each_ref().map(|app| app.await_working().0.remove(0));
    apps.iter().zip(&old).for_each(|(app, old)| app.scene.try_evict(old).unwrap());
    for (app, old) in apps.into_iter().zip(old) {
        eventually("it is given up", || !app.scene.events_for("PodLost").is_empty());
        await_taken_over(&app, &old);
        assert!(app.last(Happening::Exited, &old).is_none() && app.scene.pod(old.name()).is_terminating());
        std::fs::write(app.scene.directory.join("exit"), "").unwrap();
        app.await_working();
        app.assert_nothing_lost();
    }
}

#[test]
fn long_the_partitions_do_not_wait_for_a_successor_that_outlasts_the_hold() {
    let spec = json!({"consumer": {"sessionTimeoutSeconds": 250}, "rollout": {"maxHoldSeconds": 30}});
    let app = App::start(Scene::new("outlasted"), 2, merged(gate(), spec), |_| ());
    let old = app.await_working().0.remove(0);
    app.delay_starts(true);
    app.scene.try_evict(&old).unwrap();
    eventually("the hold is over", || app.last(Happening::Exited, &old));
    within(PROMPTLY, "its member is removed", || !app.scene.events_for("MembersRemoved").is_empty());
    await_taken_over(&app, &old);
    app.delay_starts(false);
    app.await_working();
    app.assert_nothing_lost();
}

#[test]
fn a_hold_can_be_turned_off() {
    let app = App::start(Scene::new("no-hold"), 1, merged(gate(), json!({"rollout": {"maxHoldSeconds": 0}})), |_| ());
    let holder = app.await_working().0.remove(0);
    assert_eq!(holder.0["spec"]["terminationGracePeriodSeconds"], 30);
    app.delay_starts(true);
    delete(&app, &holder, &[]);
    within(PROMPTLY, "it has closed, with no successor there", || app.last(Happening::Exited, &holder));
}
