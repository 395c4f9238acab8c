//! Brokers that move, stall and hang up, and groups that must not suffer for each other.

use kafka_protocol::messages::ApiKey;
use tokio::time;

use super::{again, clusters, fake::Fake, named, next, until, world::*};
use crate::{
    group::snapshot::Cadence,
    kafka::{codec::Code, connection::REQUEST_DEADLINE},
};

#[tokio::test]
async fn a_partition_with_no_leader_leaves_the_others_reported() {
    let fake = Fake::start(1).await;
    fake.world().topic("orders", &[0, -1]);
    fake.world().group("g").commits.insert("orders".into(), vec![60, 70]);
    let mut watch = clusters().watch(fake.endpoint(), named("g", &["orders"]));
    let snapshot = next(&mut watch).await.unwrap();
    let [led, leaderless] = &snapshot.topics["orders"][..] else { panic!("{snapshot:?}") };
    assert_eq!((led.lag, leaderless.lag, leaderless.commit, snapshot.lag()), (Some(40), None, Some(70), None));
    assert_eq!(leaderless.error.as_deref(), Some("the partition has no leader"));

    fake.world().requests.clear();
    again(&mut watch).await.unwrap();
    assert_eq!(fake.world().count(ApiKey::Metadata), 1, "a lasting fault is not retried");
}

#[tokio::test]
async fn a_coordinator_that_is_late_or_moves_is_found_within_the_round() {
    let fake = Fake::start(2).await;
    fake.world().topic("orders", &[0]);
    fake.world().lookup_errors = vec![Code::COORDINATOR_NOT_AVAILABLE; 2];
    let mut watch = clusters().watch(fake.endpoint(), named("g", &["orders"]));
    assert_eq!(next(&mut watch).await.unwrap().lag(), Some(100));

    fake.world().group("g").coordinator = 1;
    fake.world().topic("orders", &[1, 1]);
    assert_eq!(again(&mut watch).await.unwrap().lag(), Some(200));
}

#[tokio::test]
async fn an_unreachable_address_that_the_user_never_gave_is_called_advertised() {
    let fake = Fake::start(1).await;
    let forwarded = fake.endpoint();
    // The port stays ours, and refuses connections because nothing listens on it.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let port = closed.local_addr().unwrap().port();
    fake.world().ports[0] = port;

    for (endpoint, is_advertised) in [(forwarded, true), (fake.endpoint(), false)] {
        let error = next(&mut clusters().watch(endpoint, named("g", &["orders"]))).await.unwrap_err().to_string();
        assert!(error.starts_with(&format!("broker 127.0.0.1:{port}: TCP: connection refused")), "{error}");
        assert_eq!(error.contains("A broker advertised this address"), is_advertised, "{error}");
    }
}

#[tokio::test]
async fn one_bad_group_fails_alone() {
    let (fake, clusters) = (Fake::start(1).await, clusters());
    fake.world().topic("orders", &[0]);
    fake.world().group("secret").error = Code::GROUP_AUTHORIZATION_FAILED.0;
    fake.world().group("huge").huge = true;
    fake.world().group("workers").classic =
        classic_group("Stable", vec![]).map(|group| group.with_protocol_type(text("connect")));
    let [mut good, mut secret, mut huge, mut workers, mut long] =
        ["good", "secret", "huge", "workers", &"x".repeat(40_000)]
            .map(|id| clusters.watch(fake.endpoint(), named(id, &["orders"])));

    assert_eq!(next(&mut good).await.unwrap().lag(), Some(100));
    assert_eq!(next(&mut secret).await.unwrap_err().reason(), "NotAuthorized");
    assert_eq!(next(&mut huge).await.unwrap_err().reason(), "TooLarge");
    assert_eq!(next(&mut long).await.unwrap_err().reason(), "InvalidGroup");
    let error = next(&mut workers).await.unwrap_err();
    assert_eq!(error.reason(), "UnsupportedGroup");
    assert!(error.to_string().contains("\"connect\""), "{error}");
}

#[tokio::test]
async fn a_stalled_broker_delays_only_its_own_groups_and_meets_the_deadline() {
    let (fake, other, clusters) = (Fake::start(2).await, Fake::start(1).await, clusters());
    fake.world().topic("orders", &[0]);
    fake.world().group("stalled").coordinator = 1;
    fake.world().misbehaviour = Some((1, ApiKey::OffsetFetch, Misbehaviour::Stall));
    let mut stalled = clusters.watch(fake.endpoint(), named("stalled", &["orders"]));
    let mut neighbour = clusters.watch(fake.endpoint(), named("neighbour", &["orders"]));
    let mut elsewhere = clusters.watch(other.endpoint(), named("elsewhere", &["orders"]));

    until(|| fake.world().count(ApiKey::OffsetFetch) == 2).await;
    for watch in [&mut neighbour, &mut elsewhere] {
        next(watch).await.unwrap();
        again(watch).await.unwrap();
    }
    assert!(stalled.latest().is_none());

    time::pause();
    time::advance(REQUEST_DEADLINE).await;
    time::resume();
    let error = next(&mut stalled).await.unwrap_err();
    let port = fake.world().ports[1];
    assert!(
        error.to_string().starts_with(&format!("broker 127.0.0.1:{port}: OffsetFetch: no reply in time")),
        "{error}"
    );

    fake.world().misbehaviour = None;
    stalled.set_cadence(Cadence::Hurried);
    until(|| stalled.latest().unwrap().is_ok()).await;
}

#[tokio::test]
async fn a_stalled_leader_delays_only_the_groups_that_read_from_it() {
    let (fake, clusters) = (Fake::start(2).await, clusters());
    fake.world().topic("near", &[0]);
    fake.world().topic("far", &[1]);
    fake.world().misbehaviour = Some((1, ApiKey::ListOffsets, Misbehaviour::Stall));
    let [far, mut near] = ["far", "near"].map(|name| clusters.watch(fake.endpoint(), named(name, &[name])));
    assert_eq!(next(&mut near).await.unwrap().lag(), Some(100));
    assert!(far.latest().is_none());
}

#[tokio::test]
async fn a_silent_first_bootstrap_server_is_passed_over_and_not_asked_again() {
    let fake = Fake::start(2).await;
    fake.world().topic("orders", &[1]);
    fake.world().group("g").coordinator = 1;
    fake.world().misbehaviour = Some((0, ApiKey::ApiVersions, Misbehaviour::Stall));
    let started = time::Instant::now();
    let mut watch = clusters().watch(fake.endpoint(), named("g", &["orders"]));
    assert_eq!(next(&mut watch).await.unwrap().lag(), Some(100));
    assert!(started.elapsed() < REQUEST_DEADLINE / 4, "it waited for the silent server");
    again(&mut watch).await.unwrap();
    assert_eq!(fake.world().connections_made, 2);
}

#[tokio::test]
async fn an_outage_keeps_one_text_and_few_connections_and_ends_by_itself() {
    let (fake, clusters) = (Fake::start(1).await, clusters());
    fake.world().misbehaviour = Some((0, ApiKey::ApiVersions, Misbehaviour::Send(vec![])));
    let mut watches: Vec<_> = (0..50).map(|n| clusters.watch(fake.endpoint(), named(&n.to_string(), &[]))).collect();
    let first = next(&mut watches[0]).await.unwrap_err();
    assert_eq!(first.reason(), "BrokerUnreachable");
    assert_eq!(again(&mut watches[0]).await.unwrap_err(), first);
    assert!(fake.world().connections_made <= 7, "at most one for each attempt");

    fake.world().misbehaviour = None;
    watches.iter().for_each(|watch| watch.set_cadence(Cadence::Hurried));
    until(|| watches.iter().all(|watch| watch.latest().unwrap().is_ok())).await;
    assert_eq!(fake.world().connections_open, 1);
}
