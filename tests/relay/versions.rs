//! Every version of every message that the relay changes or answers.

use bytes::Bytes;
use kafka_protocol::{messages::*, protocol::Decodable};

use crate::{messages::*, peers::*};

#[test]
fn a_join_of_any_version_reaches_the_broker_in_its_newest_with_the_id() {
    for (newest, version) in
        [5, 7, 9, 12].into_iter().flat_map(|newest| (0..=newest.min(9)).map(move |it| (newest, it)))
    {
        let pod = Pod::serving();
        pod.broker.facts.lock().unwrap().newest_join = newest;
        let (link, sent) = (pod.link(), newest.min(9));
        let asked = join("", &["orders"]).with_reason((version >= 8).then(|| text("starting")));
        // The leader's list is larger than any buffer that a connection keeps.
        let member = join_group_response::JoinGroupResponseMember::default()
            .with_member_id(text("m"))
            .with_metadata(vec![7; 999].into());
        let list = |has_ids: bool| vec![member.clone().with_group_instance_id(has_ids.then(|| text(ID))); 300];
        let answer = |version| {
            let answer =
                joined("m").with_leader(text("m")).with_skip_assignment(version >= 9).with_members(list(version >= 5));
            answer
                .with_protocol_type((version >= 7).then(|| text("consumer")))
                .with_throttle_time_ms((version >= 2).into())
        };
        let (seen, got) = link.exchange(&asked, version, &answer(sent));
        assert_eq!((seen.version, seen.header.client_id), (sent, Some(text("app"))));
        assert_eq!(seen.request, asked.with_group_instance_id(Some(text(ID))), "version {version}");
        let mut expected = answer(version);
        // A returning leader is not to find itself in the list.
        for member in expected.members.iter_mut().filter(|_| version >= 9 && sent >= 9) {
            member.member_id = text("evenkeel-returning-leader");
        }
        assert!(got == expected, "version {version} by way of {sent}");
    }
}

#[test]
fn the_id_is_in_every_request_that_can_hold_it() {
    let (pod, id) = (Pod::serving(), Some(text(ID)));
    let link = pod.link();
    link.join_as("m", &["orders"]);
    for version in 0..=5 {
        let share = sync_group_request::SyncGroupRequestAssignment::default().with_assignment(vec![1; 9 << 20].into());
        let asked = sync("m").with_assignments(vec![share]).with_protocol_name((version >= 5).then(|| text("range")));
        let answer = SyncGroupResponse::default().with_assignment(vec![2; 99_999].into());
        let (seen, got) = link.exchange(&asked, version, &answer);
        assert!(seen.request == asked.with_group_instance_id(id.clone()) && got == answer, "version {version}");
    }
    for version in 0..=4 {
        let (seen, got) = link.exchange(&heartbeat("m"), version, &HeartbeatResponse::default().with_error_code(27));
        assert_eq!((seen.request, got.error_code), (heartbeat("m").with_group_instance_id(id.clone()), 27));
    }
    for version in 2..=9 {
        let (seen, _) = link.exchange(&commit("m"), version, &Default::default());
        assert_eq!(
            (seen.version, seen.request),
            (version, commit("m").with_group_instance_id(id.clone().filter(|_| version >= 7)))
        );
    }
    for version in 3..=5 {
        let (seen, _) = link.exchange(&commit_in_transaction("m"), version, &Default::default());
        assert_eq!(seen.request, commit_in_transaction("m").with_group_instance_id(id.clone()));
    }
}

#[test]
fn a_pod_that_has_closed_answers_in_every_version() {
    let pod = Pod::serving();
    pod.relay.stop();
    pod.relay.poll_closed().answer().unwrap();
    let joins: Vec<_> = (0..=9).map(|version| (pod.link(), version)).collect();
    joins.iter().for_each(|(link, version)| link.send(&join("", &["orders"]), *version));
    let epoch_join = pod.link();
    epoch_join.send(&at_epoch("m", 0), 1);
    for (link, version) in &joins {
        let got: JoinGroupResponse = link.at_app(*version);
        assert_eq!((got.error_code, got.protocol_name, got.members.len()), (0, Some(text("range")), 0));
        assert_ne!(got.leader, got.member_id);
        let (member, version) = (got.member_id.as_str(), *version.min(&5));
        let protocol = (version >= 5).then(|| text("range"));
        let mut synced = link.ask(&sync(member).with_protocol_name(protocol.clone()), version);
        assert_eq!(
            (synced.error_code, synced.protocol_name, synced.assignment.split_to(2)),
            (0, protocol, Bytes::from([0, 0].as_slice()))
        );
        assert_eq!(ConsumerProtocolAssignment::decode(&mut synced.assignment, 0).unwrap(), Default::default());
        assert_eq!(link.ask(&sync("m"), version).error_code, 25);
        assert_eq!(link.ask(&heartbeat("m"), version.min(4)).error_code, 25);
        assert_eq!(link.ask(&leave("m", version), version).error_code, 0);
    }
    assert_eq!(epoch_join.at_app::<ConsumerGroupHeartbeatResponse>(1).error_code, 14);
    let (link, refused) = (pod.link(), [(3, 25), (5, 25)].repeat(2));
    for version in 2..=9 {
        let partitions = link.ask(&commit("m"), version).topics.into_iter().flat_map(|topic| topic.partitions);
        assert_eq!(partitions.map(|it| (it.partition_index, it.error_code)).collect::<Vec<_>>(), refused);
    }
    for version in 0..=5 {
        let topics = link.ask(&commit_in_transaction(if version >= 3 { "m" } else { "" }), version).topics;
        let partitions = topics.into_iter().flat_map(|topic| topic.partitions);
        assert_eq!(partitions.map(|it| (it.partition_index, it.error_code)).collect::<Vec<_>>(), refused);
    }
    for version in 0..=1 {
        assert_eq!(link.ask(&at_epoch("m", 3), version).error_code, 25);
        assert_eq!(link.ask(&at_epoch("m", -1), version), epoch_reply("m", -1));
    }
    assert_eq!(
        link.ask(&ShareGroupHeartbeatRequest::default().with_group_id(group()).with_member_epoch(3), 1).error_code,
        25
    );
    let removal = LeaveGroupRequest::default().with_group_id(group()).with_members(vec![Default::default(); 2]);
    assert_eq!(link.ask(&removal, 5).error_code, 25);
}

#[test]
fn every_address_becomes_a_local_one() {
    let pod = Pod::serving();
    let (link, far) = (pod.link(), |node| (BrokerId(node), text("kafka-0.brokers.example"), 9092));
    let near = |node| (BrokerId(node), text("127.0.0.1"), i32::from(pod.relay.port) + node);
    for version in 0..=13 {
        let metadata = |at: &dyn Fn(i32) -> _| {
            let broker = |(node, host, port)| {
                metadata_response::MetadataResponseBroker::default().with_node_id(node).with_host(host).with_port(port)
            };
            let topic = metadata_response::MetadataResponseTopic::default().with_name(Some(text("orders").into()));
            let brokers = [1, 2].map(|node| broker(at(node)).with_rack((version >= 1).then(|| text("a"))));
            MetadataResponse::default().with_brokers(brokers.into()).with_topics(vec![topic; 2000])
        };
        assert!(
            link.exchange(&MetadataRequest::default(), version, &metadata(&far)).1 == metadata(&near),
            "version {version}"
        );
    }
    for version in 0..=6 {
        let found = |(node, host, port)| {
            let (answer, coordinator) =
                (FindCoordinatorResponse::default(), find_coordinator_response::Coordinator::default());
            let missing = coordinator.clone().with_node_id(BrokerId(-1)).with_port(-1).with_error_code(15);
            match version {
                ..4 => answer.with_node_id(node).with_host(host).with_port(port),
                _ => answer
                    .with_coordinators(vec![missing, coordinator.with_node_id(node).with_host(host).with_port(port)]),
            }
        };
        assert_eq!(link.exchange(&FindCoordinatorRequest::default(), version, &found(far(2))).1, found(near(2)));
    }
    for version in 0..=2 {
        let cluster = |at: &dyn Fn(i32) -> _| {
            let broker = |(node, host, port)| {
                describe_cluster_response::DescribeClusterBroker::default()
                    .with_broker_id(node)
                    .with_host(host)
                    .with_port(port)
            };
            DescribeClusterResponse::default().with_brokers([1, 3].map(|node| broker(at(node))).into())
        };
        assert_eq!(link.exchange(&DescribeClusterRequest::default(), version, &cluster(&far)).1, cluster(&near));
    }
}

#[test]
fn a_new_leaders_address_is_taken_out_of_a_reply_whatever_its_length() {
    let pod = Pod::serving();
    let link = pod.link();
    // Past 127 bytes, the length of what replaces it takes a byte more.
    for (version, host) in
        (10..=13).flat_map(|version| (1..140).map(move |length| (version, text(&"h".repeat(length)))))
    {
        use produce_response::*;
        let partition = PartitionProduceResponse::default().with_record_errors(vec![Default::default(); 2]);
        let partition = partition.with_current_leader(LeaderIdAndEpoch::default().with_leader_id(BrokerId(2)));
        let answer = ProduceResponse::default().with_responses(vec![
            TopicProduceResponse::default()
                .with_partition_responses(vec![partition; 2]);
            2
        ]);
        let hinted = answer.clone().with_node_endpoints(vec![NodeEndpoint::default().with_host(host)]);
        let (_, got) = link.exchange(&ProduceRequest::default().with_acks(1), version, &hinted);
        assert_eq!(got.with_unknown_tagged_fields(Default::default()), answer);
        assert_eq!(link.exchange(&ProduceRequest::default().with_acks(-1), version, &answer).1, answer);
    }
    {
        use share_fetch_response::*;
        let partition = PartitionData::default()
            .with_records(Some(vec![0x81; 3 << 20].into()))
            .with_acquired_records(vec![Default::default()]);
        let answer = ShareFetchResponse::default()
            .with_responses(vec![ShareFetchableTopicResponse::default().with_partitions(vec![partition; 3])]);
        let hinted = answer.clone().with_node_endpoints(vec![NodeEndpoint::default().with_host(text("far"))]);
        assert!(
            link.exchange(&ShareFetchRequest::default(), 1, &hinted).1.with_unknown_tagged_fields(Default::default())
                == answer
        );
    }
    use share_acknowledge_response::*;
    let answer = ShareAcknowledgeResponse::default()
        .with_responses(vec![ShareAcknowledgeTopicResponse::default().with_partitions(vec![Default::default()])]);
    let hinted = answer.clone().with_node_endpoints(vec![NodeEndpoint::default().with_host(text("far"))]);
    assert_eq!(
        link.exchange(&ShareAcknowledgeRequest::default(), 1, &hinted).1.with_unknown_tagged_fields(Default::default()),
        answer
    );
}

#[test]
fn only_versions_that_the_relay_can_read_are_on_offer() {
    let pod = Pod::serving();
    let link = pod.link();
    let offer = |versions: [(i16, i16); 4]| {
        let offer =
            |(key, newest)| api_versions_response::ApiVersion::default().with_api_key(key).with_max_version(newest);
        ApiVersionsResponse::default().with_api_keys(versions.map(offer).into())
    };
    for version in 0..=4 {
        let (_, got) =
            link.exchange(&ApiVersionsRequest::default(), version, &offer([(1, 18), (3, 9), (11, 30), (19, 30)]));
        assert_eq!(got, offer([(1, 15), (3, 9), (11, 9), (19, 30)]));
    }
    let mut too_new = request(&ApiVersionsRequest::default(), 4);
    too_new[3] = 5;
    link.send_frame(&too_new);
    let refusal: ApiVersionsResponse = link.at_app(0);
    assert_eq!((refusal.error_code, refusal.api_keys[0].max_version), (35, 4));
    // A broker's own refusal is of version 0 too.
    link.send(&ApiVersionsRequest::default(), 4);
    link.at_broker::<ApiVersionsRequest>();
    link.reply_frame(&reply(&refusal, 0, CORRELATION_ID));
    assert_eq!(link.at_app::<ApiVersionsResponse>(0), refusal);
}
