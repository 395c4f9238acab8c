//! One leader at a time.

use jiff::SignedDuration;
use serde_json::json;

use super::mock::{ALWAYS, CONFLICT, Cluster, Fault, manual, wait};
use crate::clock;

fn is_led_by(cluster: &Cluster, identity: &str) -> bool {
    cluster.list("leases")[0]["spec"]["holderIdentity"] == identity
}

/// A replica lists the groups each time that it starts to lead.
fn terms(cluster: &Cluster) -> usize {
    cluster.calls("list consumergroups")
}

#[tokio::test(start_paused = true)]
async fn a_conflict_or_a_lost_reply_does_not_end_a_term() {
    let (cluster, _first) = Cluster::running(manual("Cold", 1)).await;
    let _second = cluster.start("second");
    for fault in [CONFLICT, Fault::LoseReply] {
        cluster.fail("update leases", fault, 2);
        wait(30).await;
        cluster.heal();
        assert!(is_led_by(&cluster, "first") && terms(&cluster) == 1);
    }
}

#[tokio::test(start_paused = true)]
async fn of_two_that_start_together_one_leads_even_if_its_reply_is_lost() {
    let cluster = Cluster::with_group(manual("Cold", 1));
    cluster.fail("create leases", Fault::LoseReply, 1);
    let _replicas = [cluster.start("first"), cluster.start("second")];
    wait(30).await;
    cluster.heal();
    assert_eq!((terms(&cluster), cluster.pods().len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_cannot_renew_stops_before_the_lease_expires() {
    for fault in [CONFLICT, Fault::Hang, Fault::LoseReply] {
        let (cluster, _first) = Cluster::running(manual("Cold", 1)).await;
        cluster.fail("update leases", fault, ALWAYS);
        wait(11).await;
        cluster.edit(json!({"spec": {"replicas": 2}}));
        wait(30).await;
        assert_eq!(cluster.pods().len(), 1);
        cluster.heal();
        cluster.until("it leads again", || cluster.pods().len() == 2).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_standby_waits_out_a_crashed_leader_and_follows_a_stopped_one_at_once() {
    let (cluster, first) = Cluster::running(manual("Cold", 1)).await;
    let second = cluster.start("second");
    wait(20).await;
    drop(first);
    cluster.end_pod(&cluster.pods()[0]);
    wait(12).await;
    assert!(is_led_by(&cluster, "first"));
    cluster.within(10, "the standby has seen the exit", || cluster.seats_of_pods() == [0]).await;
    let _third = cluster.start("third");
    second.shutdown.cancel();
    cluster.within(3, "the lease is handed over", || is_led_by(&cluster, "third")).await;
}

#[tokio::test(start_paused = true)]
async fn a_leader_goes_by_the_api_servers_clock() {
    for ahead in [5, -5] {
        let cluster = Cluster::with_group(manual("Cold", 1));
        cluster.server().objects.origin.1 += SignedDuration::from_mins(ahead);
        let _first = cluster.start("first");
        cluster.until("a pod is made", || !cluster.pods().is_empty()).await;
        let theirs = cluster.server().objects.now();
        for ours in [clock::now(), cluster.status().seats[0].since] {
            assert!(ours.duration_since(theirs).abs() <= SignedDuration::from_secs(2), "{ours} {theirs}");
        }
    }
}
