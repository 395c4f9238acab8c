//! The API server will not make a pod, or will not say whether it would.

use serde_json::json;

use super::mock::{ALWAYS, BUSY, Cluster, Fault, manual, wait};

const WEBHOOK_DOWN: Fault =
    Fault::Refuse((500, "InternalError", "Internal error occurred: failed calling webhook \"mesh\": no endpoints"));
const WEBHOOK_FAILS: Fault = Fault::Refuse((500, "", "admission webhook \"mesh\" denied the request: no config"));
const QUOTA_FULL: Fault = Fault::Refuse((403, "Forbidden", "pods is forbidden: exceeded quota: compute"));
const QUOTA_CONTENDED: Fault =
    Fault::Refuse((409, "Conflict", "Operation cannot be fulfilled on resourcequotas \"compute\""));
const UNAUTHORIZED: Fault = Fault::Refuse((401, "Unauthorized", "Unauthorized"));

async fn keeps_the_seat_through(fault: Fault) {
    for handover in ["Cold", "Warm", "Surge"] {
        let (cluster, _replica) = Cluster::running(manual(handover, 2)).await;
        cluster.fail("create pods", fault, ALWAYS);
        cluster.edit(json!({"spec": {"replicas": 3}}));
        wait(5).await;
        cluster.fail("dry-run pods", fault, ALWAYS);
        wait(125).await;
        cluster.assert_no_seat_was_retired();
        assert_eq!(cluster.stall().unwrap().reason, "PodNotCreated");
        assert_eq!(cluster.events_of("Warning").len(), 2, "one failure and one stall: {:#?}", cluster.events());
        assert!((5..=15).contains(&cluster.calls("dry-run pods")), "it keeps asking, but not in a tight loop");
        cluster.heal();
        cluster.within(15, "the pod comes", || cluster.seats_of_pods() == [0, 1, 2] && cluster.stall().is_none()).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_webhook_that_is_down_costs_no_seat() {
    keeps_the_seat_through(WEBHOOK_DOWN).await;
}

#[tokio::test(start_paused = true)]
async fn a_webhook_that_denies_with_a_500_costs_no_seat() {
    keeps_the_seat_through(WEBHOOK_FAILS).await;
}

#[tokio::test(start_paused = true)]
async fn a_full_quota_costs_no_seat() {
    keeps_the_seat_through(QUOTA_FULL).await;
}

#[tokio::test(start_paused = true)]
async fn a_quota_that_others_update_at_the_same_time_costs_no_seat() {
    keeps_the_seat_through(QUOTA_CONTENDED).await;
}

#[tokio::test(start_paused = true)]
async fn an_error_that_leaves_the_outcome_open_costs_one_seat_however_long_it_lasts() {
    let (cluster, _replica) = Cluster::running(manual("Cold", 1)).await;
    for call in ["create pods", "dry-run pods"] {
        cluster.fail(call, Fault::Refuse((504, "Timeout", "the request may still be processing")), ALWAYS);
    }
    cluster.edit(json!({"spec": {"replicas": 2}}));
    wait(130).await;
    cluster.heal();
    cluster.until("the pod comes", || cluster.seats_of_pods() == [0, 2]).await;
}

#[tokio::test(start_paused = true)]
async fn a_dry_run_with_no_verdict_is_waited_for_and_is_no_stall() {
    for fault in [Fault::Hang, BUSY, WEBHOOK_DOWN, UNAUTHORIZED] {
        let cluster = Cluster::with_group(manual("Cold", 1));
        cluster.fail("dry-run pods", fault, ALWAYS);
        let _replica = cluster.start("first");
        wait(45).await;
        assert_eq!((cluster.stall(), cluster.events_of("Warning"), cluster.pods()), (None, vec![], vec![]));
        let waiting = cluster.status().condition("Reconciling").unwrap().message.clone();
        assert!(waiting.contains("waiting for the API server to check"), "{waiting}");
        cluster.heal();
        cluster.until("the pod comes", || cluster.pods().len() == 1).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_dry_run_is_a_stall_with_one_warning_and_stops_no_pod() {
    let (cluster, _replica) = Cluster::running(manual("Cold", 2)).await;
    cluster.fail("dry-run pods", Fault::Refuse((422, "Invalid", "image: must not have spaces")), ALWAYS);
    cluster.set_image("app 2");
    wait(45).await;
    assert_eq!((cluster.stall().unwrap().reason.as_str(), cluster.calls("delete pods")), ("TemplateRefused", 0));
    let warnings = cluster.events_of("Warning Stalled");
    assert!(matches!(&warnings[..], [only] if only.contains("must not have spaces")), "{warnings:?}");
    cluster.heal();
    cluster.until("the stall ends", || cluster.stall().is_none()).await;
}

#[tokio::test(start_paused = true)]
async fn limit_ranges_are_read_once_for_a_batch_of_pods_and_only_if_they_have_a_sidecar() {
    for (handover, reads) in [("Cold", 0), ("Warm", 1)] {
        let (cluster, _replica) = Cluster::running(manual(handover, 3)).await;
        assert_eq!(cluster.calls("list limitranges"), reads, "{handover}");
    }
}
