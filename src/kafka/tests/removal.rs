//! Removing and releasing members.

use kafka_protocol::messages::{ApiKey, ConsumerGroupHeartbeatRequest};

use super::{again, clusters, fake::Fake, named, next, until, world::*};
use crate::{group::snapshot::Member, kafka::codec::Code};

fn member(id: &str, instance_id: Option<&str>) -> Member {
    Member { id: id.into(), instance_id: instance_id.map(Into::into), ..Member::default() }
}

#[tokio::test]
async fn members_leave_in_one_request_under_both_their_ids() {
    for (old, reason) in [(true, None), (false, Some("scale-in"))] {
        let fake = Fake::start(1).await;
        fake.world().old = old;
        let watch = clusters().watch(fake.endpoint(), named("g", &[]));
        watch.remove_members(&[], "nobody").await.unwrap();
        watch.remove_members(&[member("", Some("seat"))], "unconditional").await.unwrap_err();
        watch.remove_members(&[member("a", Some("seat")), member("b", None)], "scale-in").await.unwrap();

        let world = fake.world();
        let [leave] = &world.leaves[..] else { panic!("{:?}", world.leaves) };
        let sent =
            leave.members.iter().map(|it| (&*it.member_id, it.group_instance_id.as_deref(), it.reason.as_deref()));
        assert_eq!(Vec::from_iter(sent), [("a", Some("seat"), reason), ("b", None, reason)]);
    }
}

#[tokio::test]
async fn a_release_is_the_members_closing_heartbeat() {
    let fake = Fake::start(1).await;
    let watch = clusters().watch(fake.endpoint(), named("g", &[]));
    watch.release_member(&member("dynamic", None)).await.unwrap_err();
    watch.release_member(&member("a", Some("seat"))).await.unwrap();
    let expected = ConsumerGroupHeartbeatRequest::default().with_group_id(text("g")).with_member_id(text("a"));
    assert_eq!(fake.world().heartbeats, [expected.with_instance_id(Some(text("seat"))).with_member_epoch(-2)]);
}

#[tokio::test]
async fn gone_or_replaced_is_success_and_other_refusals_are_not() {
    let fake = Fake::start(1).await;
    let (watch, members) = (clusters().watch(fake.endpoint(), named("g", &[])), [member("a", Some("seat"))]);
    for (code, expected) in [
        (Code::UNKNOWN_MEMBER_ID, Ok(())),
        (Code::FENCED_INSTANCE_ID, Ok(())),
        (Code::GROUP_AUTHORIZATION_FAILED, Err("NotAuthorized")),
    ] {
        fake.world().member_error = code.0;
        assert_eq!(watch.remove_members(&members, "").await.map_err(|error| error.reason()), expected);
        assert_eq!(watch.release_member(&members[0]).await.map_err(|error| error.reason()), expected);
    }
}

#[tokio::test]
async fn a_removal_follows_the_coordinator() {
    let fake = Fake::start(2).await;
    let mut watch = clusters().watch(fake.endpoint(), named("g", &[]));
    next(&mut watch).await.unwrap();
    fake.world().group("g").coordinator = 1;
    watch.remove_members(&[member("a", None)], "").await.unwrap();
    assert_eq!(fake.world().leaves.len(), 2);
}

#[tokio::test]
async fn a_cancelled_call_takes_its_connection_with_it() {
    let fake = Fake::start(1).await;
    fake.world().misbehaviour = Some((0, ApiKey::LeaveGroup, Misbehaviour::Stall));
    let (mut watch, members) = (clusters().watch(fake.endpoint(), named("g", &[])), [member("a", None)]);
    next(&mut watch).await.unwrap();
    tokio::select! {
        outcome = watch.remove_members(&members, "") => panic!("a stalled call ended: {outcome:?}"),
        () = until(|| fake.world().count(ApiKey::LeaveGroup) == 1) => {}
    }
    again(&mut watch).await.unwrap();
    assert_eq!(fake.world().connections_made, 2);
}
