//! A call took effect, or may have, and the operator never heard.

use serde_json::json;

use super::mock::{Cluster, Fault, WRITE_STATUS, manual, wait};
use crate::api::GO_ANNOTATION;

#[tokio::test(start_paused = true)]
async fn a_lost_reply_to_a_status_write_or_a_create_costs_no_seat_and_makes_no_second_pod() {
    for call in ["create pods", WRITE_STATUS] {
        for handover in ["Warm", "Cold", "Surge"] {
            let (cluster, _replica) = Cluster::running(manual(handover, 1)).await;
            cluster.fail(call, Fault::LoseReply, 1);
            cluster.edit(json!({"spec": {"replicas": 2}}));
            wait(40).await;
            cluster.heal();
            assert_eq!((cluster.seats_of_pods(), cluster.calls("create pods")), (vec![0, 1], 2), "{call}, {handover}");
            cluster.assert_no_seat_was_retired();
            assert_eq!(cluster.stall(), None);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_id_that_an_unanswered_create_may_have_given_out_is_not_given_again() {
    let cluster = Cluster::with_group(manual("Cold", 1));
    cluster.fail("create pods", Fault::Hang, 1);
    let _replica = cluster.start("first");
    cluster.until("a pod is made", || !cluster.pods().is_empty()).await;
    assert_eq!(cluster.seats_of_pods(), [1]);
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_delete_stops_its_pod_and_no_other() {
    for fault in [Fault::LoseReply, Fault::Hang] {
        let (cluster, _replica) = Cluster::running(manual("Cold", 2)).await;
        cluster.fail("delete pods", fault, 1);
        cluster.edit(json!({"spec": {"replicas": 1}}));
        wait(20).await;
        let stopping = cluster.list("pods").into_iter().map(|pod| pod["metadata"]["deletionTimestamp"].is_string());
        assert_eq!(Vec::from_iter(stopping), [false, true]);
        assert!(cluster.calls("delete pods") <= 2);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_go_reaches_its_pod_and_costs_no_seat() {
    for fault in [Fault::LoseReply, Fault::Hang] {
        let (cluster, _replica) = Cluster::running(manual("Warm", 0)).await;
        cluster.fail("patch pods/status", fault, 1);
        cluster.edit(json!({"spec": {"replicas": 1}}));
        cluster.until("a pod is made", || !cluster.pods().is_empty()).await;
        cluster.run_pod(&cluster.pods()[0], 0);
        wait(30).await;
        let metadata = &cluster.list("pods")[0]["metadata"];
        assert_eq!(metadata["annotations"][GO_ANNOTATION], metadata["uid"]);
        assert!(cluster.calls("patch pods/status") <= 2 && cluster.calls("create pods") == 1);
        cluster.assert_no_seat_was_retired();
    }
}

#[tokio::test(start_paused = true)]
async fn another_pod_of_the_same_name_is_neither_told_to_go_nor_deleted() {
    let swap = Fault::Race(|objects| {
        let name = objects.list("pods")[0]["metadata"]["name"].clone();
        objects.remove("pods", name.as_str().unwrap());
        objects.create("pods", json!({"metadata": {"name": name}})).unwrap();
    });
    for call in ["patch pods/status", "delete pods"] {
        let cluster = Cluster::with_group(manual("Warm", 1));
        cluster.fail(call, swap, 1);
        let _replica = cluster.start("first");
        cluster.until("a pod is made", || !cluster.pods().is_empty()).await;
        let name = &cluster.pods()[0];
        match call {
            "delete pods" => cluster.edit(json!({"spec": {"replicas": 0}})),
            _ => cluster.run_pod(name, 0),
        }
        cluster.until(call, || cluster.calls(call) > 0).await;
        let metadata = &cluster.pod(name)["metadata"];
        assert!(metadata["annotations"].is_null() && metadata["deletionTimestamp"].is_null(), "{metadata}");
    }
}
