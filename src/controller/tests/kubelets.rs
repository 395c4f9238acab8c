//! What nodes and the scheduler report reaches the planner and the user, whatever their clocks say.

use serde_json::json;

use super::mock::{Cluster, manual, wait};
use crate::{controller::pod_view::view, plan::Pod};

#[tokio::test(start_paused = true)]
async fn a_clock_that_is_minutes_off_is_corrected_to_within_a_second() {
    let (cluster, replica) = Cluster::running(manual("Cold", 1)).await;
    drop(replica);
    let name = &cluster.pods()[0];
    let views = |ahead| {
        let seen = || {
            let pod = view(&serde_json::from_value(cluster.pod(name)).unwrap(), false).unwrap();
            assert_eq!(pod.clock_doubt.as_secs(), i64::from(ahead != 0));
            Pod { clock_doubt: Default::default(), ..pod }
        };
        cluster.run_pod(name, ahead);
        let running = seen();
        cluster.crash_pod(name, 1, ahead);
        (running, seen())
    };
    let ((running, crashed), now) = (views(0), Some(cluster.server().objects.now()));
    assert_eq!([running.running_since(), running.ready_since, crashed.last_exit], [now; 3]);
    assert_eq!(crashed.exit_code, Some(1));
    for ahead in [-600, -60, 60, 600] {
        assert_eq!(views(ahead), (running.clone(), crashed.clone()), "{ahead}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_pod_with_no_node_stalls_in_the_schedulers_words() {
    let cluster = Cluster::with_group(manual("Cold", 1));
    cluster.edit(json!({"spec": {"rollout": {"progressDeadlineSeconds": 30}}}));
    let _replica = cluster.start("first");
    cluster.until("a pod is made", || !cluster.pods().is_empty()).await;
    let (name, message) = (&cluster.pods()[0], "0/3 nodes are available: 3 Insufficient cpu");
    let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
    cluster.server().objects.patch("pods", name, json!({"status": {"conditions": [condition]}}));
    wait(60).await;
    for start in ["Warning PodFailing", "Warning Stalled"] {
        let warnings = cluster.events_of(start);
        assert!(matches!(&warnings[..], [only] if only.contains(message)), "{warnings:?}");
    }
}
