//! What a snapshot holds, and how many requests it takes.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use kafka_protocol::messages::ApiKey::{self, *};

use super::{again, clusters, fake::Fake, named, next, query, until, world::*};
use crate::group::snapshot::Cadence;
use crate::{
    group::{
        names::{IsolationLevel, OffsetReset, Protocol},
        snapshot::{Member, State},
        source::{Query, Topics},
    },
    kafka::Clusters,
};

fn member(id: &str, partitions: &[i32]) -> Member {
    Member {
        may_lack_cooperative: false,
        id: id.into(),
        instance_id: Some(format!("seat-{id}")),
        client_id: "app".into(),
        host: "10.0.0.7".into(),
        released: false,
        first_seen: None,
        subscription: ["orders".into()].into(),
        assignment: [("orders".into(), partitions.iter().copied().collect())].into(),
    }
}

#[tokio::test]
async fn a_classic_group_reads_alike_on_old_and_new_brokers() {
    for old in [true, false] {
        let fake = Fake::start(2).await;
        fake.world().old = old;
        fake.world().topic("orders", &[0, 1, 1])[2].start = 90;
        fake.world().group("g").commits.insert("orders".into(), vec![40, 100, -1]);
        let members = vec![classic_member("b", "orders", &[2]), classic_member("a", "orders", &[0, 1])];
        fake.world().group("g").classic = classic_group("Stable", members);

        let snapshot = next(&mut clusters().watch(fake.endpoint(), query("g", Topics::Subscribed))).await.unwrap();
        assert_eq!((snapshot.state, snapshot.protocol), (State::Stable, Some(Protocol::Classic)));
        assert_eq!(snapshot.assignor.as_deref(), Some("range"));
        let first_seen = snapshot.members[0].first_seen;
        assert!(first_seen >= Some(snapshot.started));
        assert_eq!(snapshot.members, [member("a", &[0, 1]), member("b", &[2])].map(|it| Member { first_seen, ..it }));
        let lags: Vec<_> =
            snapshot.topics["orders"].iter().map(|partition| (partition.commit, partition.lag)).collect();
        assert_eq!(lags, [(Some(40), Some(60)), (Some(100), Some(0)), (None, Some(10))]);
    }
}

#[tokio::test]
async fn a_group_is_followed_when_it_changes_to_kip_848() {
    let fake = Fake::start(1).await;
    fake.world().topic("orders", &[0, 0]);
    fake.world().topic("orders-eu", &[0]);
    fake.world().group("g").classic = classic_group("Stable", vec![classic_member("a", "orders", &[0, 1])]);
    let mut watch = clusters().watch(fake.endpoint(), named("g", &["orders", "orders-eu"]));
    assert_eq!(next(&mut watch).await.unwrap().protocol, Some(Protocol::Classic));

    let by_regex = modern_member("b", "orders", &[1]).with_subscribed_topic_names(vec![]);
    let by_regex = by_regex.with_subscribed_topic_regex(Some(text("ord.*")));
    fake.world().group("g").classic = None;
    fake.world().group("g").modern =
        modern_group(vec![by_regex, modern_member("a", "orders", &[0]).with_member_epoch(-2)]);
    let snapshot = again(&mut watch).await.unwrap();
    assert_eq!((snapshot.protocol, snapshot.assignment_epoch), (Some(Protocol::Consumer), Some(8)));
    let subscription = ["orders".into(), "orders-eu".into()].into();
    let expected = [Member { released: true, ..member("a", &[0]) }, Member { subscription, ..member("b", &[1]) }];
    let untimed = snapshot.members.iter().map(|member| Member { first_seen: None, ..member.clone() });
    assert_eq!(Vec::from_iter(untimed), expected);
}

#[tokio::test]
async fn topics_outlast_a_rebalance_and_then_come_from_the_commits() {
    let fake = Fake::start(1).await;
    fake.world().topic("orders", &[0]);
    fake.world().topic("older", &[0]);
    fake.world().group("g").commits.insert("older".into(), vec![70]);
    let members = vec![classic_member("a", "orders", &[0])];
    fake.world().group("g").classic = classic_group("Stable", members.clone());
    let mut watch = clusters().watch(fake.endpoint(), query("g", Topics::Subscribed));
    assert_eq!(Vec::from_iter(next(&mut watch).await.unwrap().topics.keys()), ["orders"]);

    fake.world().group("g").classic = classic_group("PreparingRebalance", members);
    let snapshot = again(&mut watch).await.unwrap();
    assert_eq!(Vec::from_iter(snapshot.topics.keys()), ["orders"]);
    assert_eq!((snapshot.members[0].partition_count(), snapshot.members[0].subscription.len()), (0, 0));
    assert_eq!((snapshot.idle_members(), &snapshot.assignor), (0, &None));

    fake.world().group("g").classic = None;
    let snapshot = again(&mut watch).await.unwrap();
    assert_eq!((snapshot.state, snapshot.protocol, snapshot.lag()), (State::Dead, None, Some(30 + 100)));
}

#[tokio::test]
async fn commits_are_read_before_end_offsets() {
    let fake = Fake::start(1).await;
    fake.world().topic("orders", &[0]);
    fake.world().group("g").commits.insert("orders".into(), vec![100]);
    fake.world().traffic = 30;
    let snapshot = next(&mut clusters().watch(fake.endpoint(), named("g", &["orders"]))).await.unwrap();
    let partition = &snapshot.topics["orders"][0];
    assert!(partition.commit.unwrap() > 100 && partition.commit < partition.end, "{partition:?}");
}

#[tokio::test]
async fn groups_on_one_topic_each_get_their_own_isolation_and_reset_policy() {
    let fake = Fake::start(1).await;
    fake.world().topic("orders", &[0])[0].in_transaction = 25;
    let (clusters, plain) = (clusters(), named("g", &["orders"]));
    let watch = |query| clusters.watch(fake.endpoint(), query);
    let mut committed = watch(Query { isolation_level: IsolationLevel::ReadCommitted, ..plain.clone() });
    let mut latest = watch(Query { offset_reset: OffsetReset::Latest, ..plain.clone() });
    assert_eq!(next(&mut watch(plain)).await.unwrap().lag(), Some(100));
    let snapshot = next(&mut committed).await.unwrap();
    assert_eq!((snapshot.lag(), snapshot.topics["orders"][0].blocked), (Some(75), 25));
    assert_eq!(next(&mut latest).await.unwrap().lag(), Some(0));

    fake.world().topic("orders", &[0])[0].end = 103;
    assert_eq!(again(&mut latest).await.unwrap().lag(), Some(3));
}

#[tokio::test]
async fn all_topics_are_listed_only_for_a_pattern() {
    let (fake, clusters) = (Fake::start(1).await, clusters());
    for topic in ["pay-eu", "orders", "__internal-eu"] {
        fake.world().topic(topic, &[0]);
    }
    let snapshot = next(&mut clusters.watch(fake.endpoint(), query("g", Topics::Subscribed))).await.unwrap();
    assert_eq!((snapshot.lag(), fake.world().count(Metadata)), (None, 0));
    next(&mut clusters.watch(fake.endpoint(), named("g", &["orders"]))).await.unwrap();
    assert_eq!(fake.world().listings_of_all_topics, 0);

    let mut by_name = clusters.watch(fake.endpoint(), named("h", &["orders", "gone-eu", "not a name"]));
    let mut by_pattern = clusters.watch(fake.endpoint(), query("g", Topics::Matching(".*-eu".parse().unwrap())));
    let snapshot = next(&mut by_pattern).await.unwrap();
    assert_eq!((Vec::from_iter(snapshot.topics.keys()), snapshot.lag()), (vec![&"pay-eu".into()], Some(100)));
    let snapshot = next(&mut by_name).await.unwrap();
    assert_eq!(Vec::from_iter(snapshot.topics.keys()), ["orders"]);
    assert_eq!(Vec::from_iter(snapshot.missing_topics.keys()), ["gone-eu", "not a name"]);
}

#[tokio::test]
async fn many_groups_share_each_request_and_connection() {
    let fake = Fake::start(2).await;
    let reported = Arc::new(Mutex::new(Vec::new()));
    let report = reported.clone();
    let clusters =
        Clusters::new(Duration::from_secs(3600), Arc::new(move |api, _, ok| report.lock().unwrap().push((api, ok))));
    let mut watches = Vec::new();
    for number in 0..100 {
        let name = format!("g{number}");
        fake.world().topic(&name, &[0, 1]);
        fake.world().group(&name).coordinator = number % 2;
        fake.world().group(&name).commits.insert(name.clone(), vec![100, 100 - i64::from(number)]);
        watches.push(clusters.watch(fake.endpoint(), named(&name, &[&name])));
    }
    for (number, watch) in (0..).zip(&mut watches) {
        assert_eq!(next(watch).await.unwrap().lag(), Some(number));
    }
    let counts = |keys: &[ApiKey]| keys.iter().map(|key| fake.world().count(*key)).collect::<Vec<_>>();
    assert_eq!(counts(&[FindCoordinator, Metadata]), [1, 1]);
    assert_eq!(counts(&[ConsumerGroupDescribe, DescribeGroups, OffsetFetch, ListOffsets]), [2, 2, 2, 4]);
    assert_eq!(reported.lock().unwrap().len(), fake.world().requests.len());
    assert!(reported.lock().unwrap().contains(&("OffsetFetch", true)));

    again(&mut watches[0]).await.unwrap();
    assert_eq!(counts(&[FindCoordinator]), [1]);
    assert_eq!(fake.world().connections_made, 2);
    drop(watches);
    until(|| fake.world().connections_open == 0).await;
}

#[tokio::test]
async fn only_a_hurried_group_is_read_between_rounds() {
    let (fake, clusters) = (Fake::start(1).await, clusters());
    let [mut hurried, mut calm] = ["a", "b"].map(|id| clusters.watch(fake.endpoint(), query(id, Topics::Subscribed)));
    assert!(calm.latest().is_none());
    let first = next(&mut calm).await.unwrap();
    hurried.set_cadence(Cadence::Hurried);
    let mut starts = BTreeSet::new();
    while starts.len() < 4 {
        starts.insert(next(&mut hurried).await.unwrap().started);
    }
    assert_eq!(calm.latest().unwrap().unwrap().started, first.started);
}

#[tokio::test]
async fn a_group_is_read_again_each_interval() {
    let fake = Fake::start(1).await;
    let clusters = Clusters::new(Duration::from_millis(50), Arc::new(|_, _, _| ()));
    let mut watch = clusters.watch(fake.endpoint(), named("g", &["orders"]));
    assert_eq!(next(&mut watch).await.unwrap().missing_topics["orders"], "the topic does not exist");
    fake.world().topic("orders", &[0]);
    until(|| watch.latest().unwrap().unwrap().lag() == Some(100)).await;
}
