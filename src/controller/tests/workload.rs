//! The `/scale` of a workload that keeps its own pods.

use serde_json::{Value, json};

use super::mock::{ALWAYS, BUSY, CONFLICT, Cluster, FORBIDDEN, Fault, WRITE_STATUS, wait};

const READ: &str = "get deployments/scale";
const SCALE: &str = "update deployments/scale";

/// A Deployment of two pods, which is to have `pods`.
fn sized_to(pods: u32) -> Cluster {
    let workload = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"});
    let cluster = Cluster::with_group(json!({"workloadRef": workload, "scaling": {"pausedReplicas": pods}}));
    let deployment = json!({"metadata": {"name": "app"}, "spec": {"replicas": 2}});
    cluster.server().objects.create("deployments", deployment).unwrap();
    cluster
}

fn replicas(cluster: &Cluster) -> Value {
    cluster.list("deployments")[0]["spec"]["replicas"].clone()
}

#[tokio::test(start_paused = true)]
async fn it_is_scaled_only_once_status_is_written() {
    let cluster = sized_to(4);
    cluster.fail(WRITE_STATUS, CONFLICT, ALWAYS);
    let _replica = cluster.start("first");
    wait(30).await;
    assert_eq!(replicas(&cluster), 2);
    cluster.heal();
    cluster.until("it is scaled", || replicas(&cluster) == 4).await;
}

#[tokio::test(start_paused = true)]
async fn one_failed_write_is_made_up_for_and_is_no_stall() {
    for (fault, writes) in [(CONFLICT, 2), (BUSY, 2), (Fault::Hang, 2), (Fault::LoseReply, 1)] {
        let cluster = sized_to(4);
        cluster.fail(SCALE, fault, 1);
        let _replica = cluster.start("first");
        wait(45).await;
        assert_eq!((replicas(&cluster), cluster.calls(SCALE)), (json!(4), writes));
        assert_eq!(cluster.events_of("Warning Stalled"), [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn one_failed_read_is_no_stall_but_many_are() {
    let cluster = sized_to(2);
    let _replica = cluster.start("first");
    wait(5).await;
    cluster.fail(READ, BUSY, 1);
    wait(90).await;
    cluster.heal();
    assert_eq!(cluster.events_of("Warning"), [""; 0]);
    cluster.fail(READ, BUSY, ALWAYS);
    cluster.within(150, "it stalls", || cluster.stall().is_some_and(|it| it.reason == "WorkloadUnreadable")).await;
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_one_stall_until_it_ends() {
    let cluster = sized_to(4);
    cluster.fail(SCALE, FORBIDDEN, ALWAYS);
    let _replica = cluster.start("first");
    wait(120).await;
    assert_eq!(cluster.stall().unwrap().reason, "WorkloadNotScaled");
    assert_eq!(cluster.events_of("Warning Stalled").len(), 1);
    assert!(cluster.calls(SCALE) <= 13);
    cluster.heal();
    cluster.until("it is scaled", || replicas(&cluster) == 4 && cluster.stall().is_none()).await;
}
