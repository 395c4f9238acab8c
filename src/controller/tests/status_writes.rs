//! Nothing is done that status does not hold.

use serde_json::json;

use super::mock::{ALWAYS, BUSY, CONFLICT, Cluster, FORBIDDEN, Fault, GROUP, NAME, WRITE_STATUS, manual, wait};
use crate::api::{GROUP_LABEL, VOLUME_LABEL};

#[tokio::test(start_paused = true)]
async fn no_pod_is_made_stopped_or_told_to_go_until_status_is_written() {
    for fault in [CONFLICT, FORBIDDEN, BUSY, Fault::Hang] {
        let cluster = Cluster::with_group(manual("Warm", 1));
        let _replica = cluster.start("first");
        let held_back = async |call: &str| {
            cluster.fail(WRITE_STATUS, fault, ALWAYS);
            let events = cluster.events();
            wait(25).await;
            assert_eq!((cluster.calls(call), cluster.events()), (0, events), "{call}");
            cluster.heal();
            cluster.until(call, || cluster.calls(call) == 1).await;
            wait(1).await;
        };
        held_back("create pods").await;
        cluster.run_pod(&cluster.pods()[0], 0);
        held_back("patch pods/status").await;
        cluster.edit(json!({"spec": {"replicas": 0}}));
        held_back("delete pods").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_for_a_version_that_has_passed_is_not_carried_out() {
    let (cluster, _replica) = Cluster::running(manual("Cold", 2)).await;
    let undo = Fault::Race(|objects| objects.patch(GROUP, NAME, json!({"spec": {"replicas": 2}})));
    cluster.fail(WRITE_STATUS, undo, 1);
    cluster.edit(json!({"spec": {"replicas": 0}}));
    cluster.until("the undoing is answered", || cluster.status().observed_generation == Some(3)).await;
    assert_eq!(cluster.calls("delete pods"), 0);
    cluster.assert_no_seat_was_retired();
}

/// If it were, the value that it failed to overwrite would seem to have been put back.
#[tokio::test(start_paused = true)]
async fn what_a_plan_decided_is_forgotten_if_its_write_fails() {
    let (cluster, _replica) = Cluster::running(manual("Cold", 2)).await;
    cluster.fail("update consumergroups/scale", CONFLICT, 2);
    let fields = json!([{"manager": "kubectl", "fieldsV1": {"f:spec": {"f:replicas": {}}}}]);
    let scaling = json!({"mode": "Auto", "pausedReplicas": 2});
    cluster.edit(json!({"metadata": {"managedFields": fields}, "spec": {"replicas": 5, "scaling": scaling}}));
    cluster.until("replicas is set back", || cluster.list(GROUP)[0]["spec"]["replicas"] == 2).await;
    cluster.heal();
    assert_eq!(cluster.status().condition("ReplicasOwned").unwrap().status, "True");
}

#[tokio::test(start_paused = true)]
async fn no_budget_claim_or_old_revision_is_changed_until_status_is_written() {
    let (cluster, _replica) = Cluster::running(manual("Cold", 0)).await;
    cluster.until("the revision is recorded", || cluster.list("controllerrevisions").len() == 1).await;
    let claim = json!({"metadata": {"name": "data-orders-0", "labels": {GROUP_LABEL: NAME, VOLUME_LABEL: "0"}}});
    cluster.server().objects.create("persistentvolumeclaims", claim).unwrap();
    cluster.fail(WRITE_STATUS, CONFLICT, ALWAYS);
    cluster.set_image("app:2");
    cluster.edit(json!({"spec": {
        "disruptionBudget": {"maxUnavailable": 1},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": {}}],
        "rollout": {"revisionHistoryLimit": 0},
    }}));
    let writes = || {
        ["create poddisruptionbudgets", "update persistentvolumeclaims", "delete controllerrevisions"]
            .map(|call| cluster.calls(call))
    };
    wait(25).await;
    assert_eq!((writes(), cluster.list("controllerrevisions").len()), ([0; 3], 2));
    cluster.heal();
    cluster.until("all three are written", || writes() == [1; 3]).await;
}
