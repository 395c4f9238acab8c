//! The PodDisruptionBudget.

use serde_json::json;

use super::mock::{ALWAYS, Cluster, FORBIDDEN, Fault, GROUP, NAME, manual, wait};

const BUDGETS: &str = "poddisruptionbudgets";

fn ask_for(cluster: &Cluster, most: u32) {
    cluster.edit(json!({"spec": {"disruptionBudget": {"maxUnavailable": most}}}));
}

fn allows(cluster: &Cluster, most: u32) -> bool {
    cluster.list(BUDGETS).first().is_some_and(|budget| budget["spec"]["maxUnavailable"] == most)
}

#[tokio::test(start_paused = true)]
async fn it_follows_the_spec_through_lost_replies_and_comes_back_if_deleted() {
    let (cluster, _replica) = Cluster::running(manual("Cold", 1)).await;
    for (most, call) in [(1, "create poddisruptionbudgets"), (2, "update poddisruptionbudgets")] {
        cluster.fail(call, Fault::LoseReply, 1);
        ask_for(&cluster, most);
        wait(30).await;
        assert!(allows(&cluster, most) && cluster.calls(call) == 1);
    }
    cluster.server().objects.remove(BUDGETS, NAME);
    cluster.within(320, "it is back", || allows(&cluster, 2)).await;
    cluster.fail("delete poddisruptionbudgets", Fault::Hang, 1);
    cluster.edit(json!({"spec": {"disruptionBudget": null}}));
    cluster.until("it is gone", || cluster.list(BUDGETS).is_empty()).await;
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_one_warning_and_holds_up_no_pod() {
    let cluster = Cluster::with_group(manual("Cold", 1));
    ask_for(&cluster, 1);
    cluster.fail("create poddisruptionbudgets", FORBIDDEN, ALWAYS);
    let _replica = cluster.start("first");
    wait(45).await;
    assert_eq!((cluster.pods().len(), cluster.events_of("Warning ActionFailed").len()), (1, 1));
    cluster.heal();
    cluster.until("it is made", || allows(&cluster, 1)).await;
}

#[tokio::test(start_paused = true)]
async fn a_new_leader_deletes_one_that_the_last_leader_left_and_then_asks_no_more() {
    let (cluster, first) = Cluster::running(manual("Cold", 1)).await;
    ask_for(&cluster, 1);
    cluster.until("it is made", || allows(&cluster, 1)).await;
    cluster.fail("delete poddisruptionbudgets", Fault::Hang, 1);
    cluster.edit(json!({"spec": {"disruptionBudget": null}}));
    cluster.until("its deletion begins", || cluster.calls("delete poddisruptionbudgets") == 1).await;
    drop(first);
    assert_eq!(json!(cluster.status().observed_generation), cluster.list(GROUP)[0]["metadata"]["generation"]);
    assert!(allows(&cluster, 1));

    let reads = cluster.calls("get poddisruptionbudgets");
    let _second = cluster.start("second");
    cluster.until("it is gone", || cluster.list(BUDGETS).is_empty()).await;
    wait(400).await;
    assert_eq!(cluster.calls("get poddisruptionbudgets"), reads + 1);
}
