//! The first release's CRD drops the fields of status that came later.

use serde_json::{Value, json};

use super::mock::{Cluster, WRITE_STATUS, manual, wait};

async fn comes_to_rest(spec: Value, pods: usize) {
    let cluster = Cluster::with_group(spec);
    cluster.server().objects.old_crd = true;
    cluster
        .server()
        .objects
        .create("deployments", json!({"metadata": {"name": "app"}, "spec": {"replicas": 2}}))
        .unwrap();
    let _replica = cluster.start("first");
    for edit in ["one", "two"] {
        wait(5).await;
        cluster.pods().iter().for_each(|pod| cluster.run_pod(pod, 0));
        cluster.edit(json!({"metadata": {"labels": {"edit": edit}}}));
        wait(30).await;
        let writes = cluster.calls(WRITE_STATUS);
        wait(60).await;
        assert_eq!(cluster.calls(WRITE_STATUS), writes);
    }
    assert_eq!((cluster.calls("create pods"), cluster.status().observed_generation), (pods, Some(1)));
}

#[tokio::test(start_paused = true)]
async fn a_group_with_pods_is_not_written_again_and_again() {
    for handover in ["Warm", "Cold", "Surge"] {
        comes_to_rest(manual(handover, 2), 2).await;
    }
}

#[tokio::test(start_paused = true)]
async fn nor_is_one_that_sizes_a_workload_or_only_reports() {
    comes_to_rest(json!({"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"}}), 0).await;
    comes_to_rest(json!({}), 0).await;
}
