//! Watches that stop, and what the liveness probe makes of it.

use serde_json::json;

use super::mock::{ALWAYS, Cluster, FORBIDDEN, Fault, manual, wait};
use crate::controller::rate_limits::{on_behalf_of, with_call_slot};

#[tokio::test(start_paused = true)]
async fn a_watch_that_died_silently_is_replaced_within_seconds_and_misses_nothing() {
    let (cluster, _replica) = Cluster::running(manual("Cold", 1)).await;
    cluster.kill_watches();
    cluster.edit(json!({"spec": {"replicas": 2}}));
    cluster.within(12, "the edit is seen", || cluster.pods().len() == 2).await;
    cluster.kill_watches();
    let ended = cluster.pods().remove(0);
    cluster.end_pod(&ended);
    cluster.within(12, "the exit is seen", || cluster.status().seats[0].pod != ended).await;
    cluster.assert_no_seat_was_retired();
}

#[tokio::test(start_paused = true)]
async fn a_list_that_is_never_answered_is_asked_for_again() {
    for call in ["list pods", "list consumergroups", "list horizontalpodautoscalers"] {
        let cluster = Cluster::with_group(manual("Cold", 1));
        cluster.fail(call, Fault::Hang, 1);
        let _replica = cluster.start("first");
        cluster.within(70, call, || cluster.pods().len() == 1).await;
        cluster.heal();
    }
}

#[tokio::test(start_paused = true)]
async fn health_fails_while_a_watch_is_refused_or_never_answered() {
    for fault in [FORBIDDEN, Fault::Hang] {
        for call in ["watch pods", "watch consumergroups"] {
            let (cluster, replica) = Cluster::running(manual("Cold", 1)).await;
            let health = &replica.operator.health;
            cluster.fail(call, fault, ALWAYS);
            cluster.within(300, call, || health.fault().is_some_and(|fault| fault.contains("the watch on"))).await;
            cluster.heal();
            cluster.within(150, "it recovers", || health.fault().is_none()).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn health_holds_while_the_api_server_is_away_and_when_it_is_back() {
    let (cluster, replica) = Cluster::running(manual("Cold", 1)).await;
    let stays_healthy = async || {
        for _ in 0..300 {
            wait(1).await;
            assert_eq!(replica.operator.health.fault(), None);
        }
    };
    for call in ["watch pods", "watch consumergroups", "list consumergroups", "get leases"] {
        cluster.fail(call, Fault::Hang, ALWAYS);
    }
    stays_healthy().await;
    cluster.server().faults.clear();
    stays_healthy().await;
}

#[tokio::test(start_paused = true)]
async fn health_fails_while_passes_hang() {
    let (cluster, replica) = Cluster::running(manual("Cold", 1)).await;
    // Every call has a deadline, so only the wait for a turn can last.
    let hog = || with_call_slot(std::future::pending::<()>());
    let hogs = futures::future::join_all((0..20).map(|_| hog()));
    let hogs = tokio::spawn(on_behalf_of(cluster.client.default_namespace().into(), hogs));
    cluster.edit(json!({"spec": {"replicas": 2}}));
    let health = &replica.operator.health;
    cluster.within(200, "it fails", || health.fault().is_some_and(|fault| fault.contains("no pass"))).await;
    hogs.abort();
    cluster.until("it recovers", || health.fault().is_none() && cluster.pods().len() == 2).await;
}
