//! Brokers that send a great deal, beside namespaces that have done nothing.

use std::{sync::Arc, time::Duration};

use kafka_protocol::messages::ApiKey;

use super::{again, fake::Fake, named, next, query, until, world::*};
use crate::{
    group::source::Topics,
    kafka::{Clusters, Endpoint, budget::Budget},
};

const MIB: usize = 1 << 20;

fn clusters(budget: usize) -> Clusters {
    Clusters::within(Budget::new(budget), Duration::from_secs(3600), Arc::new(|_, _, _| ()))
}

fn from(namespace: &str, fake: &Fake) -> Endpoint {
    Endpoint { namespace: Some(namespace.into()), ..fake.endpoint() }
}

async fn with_topic(partitions: usize) -> Fake {
    let fake = Fake::start(1).await;
    fake.world().topic("orders", &vec![0; partitions]);
    fake
}

#[tokio::test]
async fn unfinished_replies_fail_their_own_namespace_at_once_and_no_other() {
    let (clusters, mut hoarders) = (super::clusters(), Vec::new());
    for number in 0..8 {
        let fake = Fake::start(1).await;
        fake.world().misbehaviour = Some((0, ApiKey::Metadata, Misbehaviour::Promise(60 * MIB as u32)));
        let mut watch = clusters.watch(from("greedy", &fake), named("g", &["orders"]));
        until(|| fake.world().count(ApiKey::Metadata) == 1).await;
        if number >= 2 {
            let error = next(&mut watch).await.unwrap_err();
            assert!(error.reason() == "OverBudget" && error.to_string().contains("namespace's share"), "{error}");
        }
        hoarders.push((fake, watch));
    }
    // It is too wide for a group's allowance.
    let healthy = with_topic(5000).await;
    let snapshot = next(&mut clusters.watch(from("shop", &healthy), named("g", &["orders"]))).await.unwrap();
    assert_eq!(snapshot.lag(), Some(500_000));
    assert!(hoarders[..2].iter().all(|(_, watch)| watch.latest().is_none()));
}

#[tokio::test]
async fn a_small_reply_pays_for_what_it_decodes_to() {
    let fake = with_topic(1).await;
    fake.world().group("g").classic = classic_group("PreparingRebalance", vec![Default::default(); 20_000]);
    let outcome = next(&mut clusters(4 * MIB).watch(from("shop", &fake), named("g", &["orders"]))).await;
    assert_eq!(outcome.unwrap_err().reason(), "OverBudget");
    assert!(fake.world().replies.iter().all(|(.., reply)| reply.len() < MIB / 4));
    assert_eq!(fake.world().count(ApiKey::OffsetFetch), 0);
}

#[tokio::test]
async fn patterns_cannot_multiply_members_by_topics() {
    let fake = Fake::start(1).await;
    (0..1000).for_each(|number| _ = fake.world().topic(&format!("t{number}"), &[0]));
    let member = |id: i32| modern_member(&id.to_string(), "t0", &[]).with_subscribed_topic_regex(Some(text(".*")));
    fake.world().group("g").modern = modern_group((0..1000).map(member).collect());
    let mut watch = clusters(32 * MIB).watch(from("shop", &fake), query("g", Topics::Matching(".*".parse().unwrap())));
    assert_eq!(next(&mut watch).await.unwrap_err().reason(), "OverBudget");
    fake.world().group("g").modern = modern_group((0..10).map(member).collect());
    assert_eq!(again(&mut watch).await.unwrap().members[9].subscription.len(), 1000);
}

#[tokio::test]
async fn a_snapshot_is_paid_for_until_its_last_holder_lets_go() {
    let (fake, clusters, mut held) = (with_topic(2000).await, clusters(8 * MIB), Vec::new());
    let read = async |namespace| next(&mut clusters.watch(from(namespace, &fake), named("g", &["orders"]))).await;
    while let Ok(snapshot) = read("greedy").await {
        held.push(snapshot);
        assert!(held.len() < 30, "snapshots cost nothing");
    }
    assert!(held.len() > 2, "{}", held.len());
    read("shop").await.unwrap();
    held.clear();
    read("greedy").await.unwrap();
}

#[tokio::test]
async fn ten_thousand_ordinary_groups_need_none_of_the_budget() {
    let (fake, clusters) = (Fake::start(3).await, clusters(0));
    let watch = |number: i32| {
        let (id, topic) = (format!("group-{number}"), format!("topic-{}", number % 250));
        let member = |seat| classic_member(&format!("member-{seat}"), &topic, &[seat, seat + 4, seat + 8]);
        let mut world = fake.world();
        world.topic(&topic, &[0, 1, 2].repeat(4));
        world.group(&id).coordinator = number % 3;
        world.group(&id).commits.insert(topic.clone(), vec![100; 12]);
        world.group(&id).classic = classic_group("Stable", (0..4).map(member).collect());
        drop(world);
        clusters.watch(from("shop", &fake), named(&id, &[&topic]))
    };
    for watch in &mut Vec::from_iter((0..10_000).map(watch)) {
        assert_eq!(next(watch).await.unwrap().lag(), Some(0));
    }
}

#[tokio::test]
async fn brokers_beyond_a_usual_clusters_are_paid_for() {
    let fake = Fake::start(40).await;
    fake.world().topic("orders", &Vec::from_iter(0..40));
    let snapshot = next(&mut clusters(MIB).watch(from("shop", &fake), named("g", &["orders"]))).await.unwrap();
    let refused = snapshot.topics["orders"].iter().filter_map(|partition| partition.error.as_ref());
    assert!(refused.filter(|error| error.contains("namespace's share")).count() >= 10);
    assert!(fake.world().connections_open <= 30);
}
