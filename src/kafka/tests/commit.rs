//! Commits from outside a group.

use kafka_protocol::messages::ApiKey;

use super::{again, clusters, fake::Fake, named, next, query, world::*};
use crate::{
    group::{snapshot::StartCommit, source::Topics},
    kafka::{admin::CommitOutcome, codec::Code},
};

fn start(partition: i32, offset: i64, replaces: Option<i64>) -> StartCommit {
    StartCommit { topic: "orders".into(), partition, offset, replaces }
}

#[tokio::test]
async fn a_commit_that_has_changed_meanwhile_is_left_alone() {
    for (old, is_share) in [(true, false), (false, false), (false, true)] {
        let fake = Fake::start(1).await;
        (fake.world().old, fake.world().has_share_groups) = (old, is_share);
        fake.world().group("g").commits.insert("orders".into(), vec![-1, 7, 3, 4]);
        let watch = clusters().watch(fake.endpoint(), named("g", &[]));
        let wanted = [start(0, 5, None), start(1, 0, None), start(2, 50, Some(3)), start(3, 50, Some(3))];
        assert_eq!(watch.commit(&wanted, is_share).await, Ok(CommitOutcome::Done));
        assert_eq!(watch.commit(&wanted, is_share).await, Ok(CommitOutcome::Done));
        assert_eq!(fake.world().group("g").commits["orders"], [5, 7, 50, 4]);
        let sent = [ApiKey::OffsetCommit, ApiKey::AlterShareGroupOffsets].map(|key| fake.world().count(key));
        assert_eq!(sent, if is_share { [0, 1] } else { [1, 0] });
    }
}

#[tokio::test]
async fn a_refusal_for_having_members_is_told_apart_from_a_missing_acl() {
    let fake = Fake::start(1).await;
    fake.world().has_share_groups = true;
    let watch = clusters().watch(fake.endpoint(), named("g", &[]));
    for (code, is_share, expected) in [
        (Code::UNKNOWN_MEMBER_ID, false, None),
        (Code::REBALANCE_IN_PROGRESS, false, None),
        (Code::NON_EMPTY_GROUP, true, None),
        (Code::GROUP_AUTHORIZATION_FAILED, true, Some("the Read ACL on the group")),
        (Code::GROUP_AUTHORIZATION_FAILED, false, Some("the Read ACL on the group")),
        (Code::TOPIC_AUTHORIZATION_FAILED, false, Some("the Read ACL on topic orders")),
    ] {
        fake.world().member_error = code.0;
        match (watch.commit(&[start(0, 0, None)], is_share).await, expected) {
            (Ok(CommitOutcome::GroupHasMembers), None) => {}
            (Err(error), Some(text)) if error.to_string().contains(text) && !error.is_transient() => {}
            (outcome, _) => panic!("{code}: {outcome:?}"),
        }
    }
    fake.world().member_error = Code::NON_EMPTY_GROUP.0;
    fake.world().unreadable.push("orders".into());
    let error = watch.commit(&[start(0, 0, None)], true).await.unwrap_err();
    assert!(error.to_string().contains("the Read ACL on topic orders"), "{error}");
}

#[tokio::test]
async fn a_topic_that_never_had_a_commit_outlasts_its_subscribers() {
    let fake = Fake::start(1).await;
    fake.world().topic("orders", &[0]);
    fake.world().topic("quiet", &[0]);
    fake.world().group("g").commits.insert("orders".into(), vec![100]);
    let members = vec![classic_member("a", "orders", &[0]), classic_member("b", "quiet", &[0])];
    fake.world().group("g").classic = classic_group("Stable", members);
    let mut watch = clusters().watch(fake.endpoint(), query("g", Topics::Subscribed));
    next(&mut watch).await.unwrap();

    fake.world().group("g").classic = classic_group("Empty", Vec::new());
    assert_eq!(Vec::from_iter(again(&mut watch).await.unwrap().topics.keys()), ["orders", "quiet"]);
    fake.world().group("g").commits.clear();
    assert_eq!(Vec::from_iter(again(&mut watch).await.unwrap().topics.keys()), ["quiet"]);
}
