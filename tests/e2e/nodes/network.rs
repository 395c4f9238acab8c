//! A namespace that denies all traffic to its pods by default.

use super::app::{App, gate, relay};
use crate::harness::Scene;
use crate::harness::command::Run;

#[test]
fn a_default_deny_policy_is_reported_with_one_that_brings_the_hold_back() {
    let scene = Scene::new("denied");
    let relayed = scene.neighbour("denied-relay");
    let apps = [(scene, gate()), (relayed, relay())].map(|(scene, spec)| {
        let deny = serde_json::json!({"podSelector": {}, "policyTypes": ["Ingress"]});
        scene.apply_object("networking.k8s.io/v1", "NetworkPolicy", "deny", deny);
        (scene.enforce_policies(), App::start(scene, 1, spec, |_| ()))
    });
    for (_, app) in &apps {
        let message = app.scene.await_condition("SidecarsReachable", "False", "SidecarUnreachable");
        let policy = &message[message.find('{').expect("a policy")..];
        let doctor = app.scene.evenkeel(&["doctor", &app.scene.name]).output().unwrap();
        let printed = String::from_utf8_lossy(&doctor.stdout);
        assert!(!doctor.status.success() && printed.contains(policy), "{printed}");
        app.scene.kubectl(&["apply", "--filename=-"]).try_with_input(policy).unwrap();
    }
    for (_enforcer, app) in apps {
        app.scene.await_condition("SidecarsReachable", "True", "AsExpected");
        let (old, rebalances) = app.await_working();
        app.delay_starts(true);
        app.scene.try_evict(&old[0]).unwrap();
        app.await_long_hold(&old[0]);
        app.delay_starts(false);
        app.await_working();
        app.assert_undisturbed(rebalances);
    }
}
