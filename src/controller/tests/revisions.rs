//! What the ControllerRevisions keep: the stable revision, and the seat numbers that have been used.

use serde_json::json;

use super::mock::{ALWAYS, BUSY, Cluster, FORBIDDEN, Fault, manual, wait};
use crate::api::FREEZE_ANNOTATION;

const REVISIONS: &str = "controllerrevisions";
const LIST: &str = "list controllerrevisions";

#[tokio::test(start_paused = true)]
async fn one_failed_list_does_not_drop_the_stable_revision() {
    for fault in [BUSY, Fault::Hang, Fault::Refuse((401, "Unauthorized", "Unauthorized"))] {
        let (cluster, _replica) = Cluster::running(manual("Cold", 2)).await;
        // With no broker, no revision can prove itself.
        cluster.edit(json!({"status": {"goodRevision": cluster.status().revision}}));
        wait(1).await;
        cluster.fail(LIST, fault, 1);
        cluster.set_image("app:2");
        cluster.edit(json!({"spec": {"replicas": 4, "rollout": {"paused": true}}}));
        cluster.until("the group grows", || cluster.pods().len() == 4).await;
        cluster.heal();
        let images = cluster.list("pods").into_iter().map(|pod| pod["spec"]["containers"][0]["image"].clone());
        assert_eq!(Vec::from_iter(images), ["app:1"; 4]);
    }
}

/// Call it while no operator runs. Returns the highest seat that was in use.
fn lose_status_and_pods(cluster: &Cluster) -> u32 {
    let highest = cluster.seats_of_pods().into_iter().max().unwrap();
    cluster.pods().iter().for_each(|pod| drop(cluster.server().objects.remove("pods", pod)));
    cluster.edit(json!({"status": null}));
    highest
}

async fn comes_back_above(cluster: &Cluster, highest: u32) {
    cluster.until("the pods are back", || cluster.pods().len() == 2).await;
    assert!(cluster.seats_of_pods().iter().all(|seat| *seat > highest), "{:?}", cluster.seats_of_pods());
}

#[tokio::test(start_paused = true)]
async fn no_seat_number_comes_back_when_status_and_pods_are_lost_again_and_again() {
    let (cluster, mut replica) = Cluster::running(manual("Cold", 2)).await;
    cluster.edit(json!({"spec": {"rollout": {"revisionHistoryLimit": 0}}}));
    for image in ["app:1", "app:2", "app:3", "app:1"] {
        drop(replica);
        let highest = lose_status_and_pods(&cluster);
        cluster.set_image(image);
        cluster.fail(LIST, BUSY, 1);
        replica = cluster.start("first");
        comes_back_above(&cluster, highest).await;
        assert_eq!(cluster.list(REVISIONS).len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn nor_when_the_operator_comes_back_frozen() {
    let (cluster, replica) = Cluster::running(manual("Cold", 2)).await;
    drop(replica);
    let freeze = |on: &str| {
        let switch = json!({"metadata": {"annotations": {FREEZE_ANNOTATION: on}}});
        cluster.server().objects.patch("leases", "evenkeel", switch);
    };
    freeze("true");
    let (highest, revisions) = (lose_status_and_pods(&cluster), cluster.list(REVISIONS));
    let _replica = cluster.start("second");
    cluster.until("status is written", || cluster.status().next_seat.is_some()).await;
    assert_eq!((cluster.pods(), cluster.list(REVISIONS)), (vec![], revisions));
    freeze("false");
    comes_back_above(&cluster, highest).await;
}

#[tokio::test(start_paused = true)]
async fn nor_when_the_template_is_away_for_a_while() {
    let (cluster, replica) = Cluster::running(manual("Cold", 2)).await;
    drop(replica);
    let highest = lose_status_and_pods(&cluster);
    cluster.edit(json!({"spec": {"template": null}}));
    let _replica = cluster.start("second");
    cluster.until("status is written", || cluster.status().next_seat.is_some()).await;
    cluster.set_image("app:1");
    comes_back_above(&cluster, highest).await;
}

#[tokio::test(start_paused = true)]
async fn nor_when_the_revisions_may_not_be_read() {
    let (cluster, replica) = Cluster::running(manual("Cold", 2)).await;
    drop(replica);
    let highest = lose_status_and_pods(&cluster);
    cluster.fail(LIST, FORBIDDEN, ALWAYS);
    let replica = cluster.start("second");
    comes_back_above(&cluster, highest).await;
    assert_eq!(cluster.events_of("Warning ActionFailed: Cannot keep the revision history").len(), 1);
    drop(replica);
    let highest = lose_status_and_pods(&cluster);
    let _replica = cluster.start("third");
    comes_back_above(&cluster, highest).await;
}

#[tokio::test(start_paused = true)]
async fn a_number_is_recorded_before_a_pod_gets_it() {
    let cluster = Cluster::with_group(manual("Cold", 2));
    cluster.fail("update controllerrevisions", BUSY, ALWAYS);
    let _replica = cluster.start("first");
    wait(20).await;
    assert_eq!(cluster.pods(), [""; 0]);
    cluster.heal();
    cluster.until("the pods come", || cluster.seats_of_pods() == [0, 1]).await;
}

#[tokio::test(start_paused = true)]
async fn a_new_leader_finds_the_template_of_a_deleted_deployment_in_the_revisions() {
    let mut spec = manual("Cold", 1);
    let deployment = json!({"metadata": {"name": "app"}, "spec": {"replicas": 0, "template": spec["template"].take()}});
    spec["templateRef"] = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"});
    let cluster = Cluster::with_group(spec);
    cluster.server().objects.create("deployments", deployment).unwrap();
    let replica = cluster.start("first");
    cluster.until("a pod is made", || cluster.pods().len() == 1).await;
    let revision = cluster.status().revision;
    drop(replica);
    cluster.server().objects.remove("deployments", "app");
    cluster.edit(json!({"spec": {"replicas": 2}}));
    let _replica = cluster.start("second");
    cluster.until("another is made", || cluster.pods().len() == 2).await;
    assert_eq!(cluster.status().revision, revision);
    assert_eq!(cluster.status().condition("TemplateFollowed").unwrap().reason, "DeploymentMissing");
}
