//! What the relay reports of its app.

use kafka_protocol::messages::*;
use serde_json::json;

use crate::{messages::*, peers::*};

#[test]
fn a_consumer_of_kip_848_is_reported_with_its_topics_unless_the_broker_resolves_a_pattern() {
    for (pattern, topics) in [(None, json!(["audit", "orders"])), (Some("ord.*"), json!(null))] {
        let pod = Pod::serving();
        let join = at_epoch("n", 0)
            .with_subscribed_topic_names(Some(vec![text("orders").into(), text("audit").into()]))
            .with_subscribed_topic_regex(pattern.map(text))
            .with_server_assignor(Some(text("uniform")))
            .with_rebalance_timeout_ms(300_000);
        let link = pod.link();
        link.exchange(&join, 1, &epoch_reply("n", 1));
        let consumer = &pod.relay.status()["consumers"][0];
        let fields = ["memberId", "topics", "assignors", "sessionTimeoutMs", "rebalanceTimeoutMs"];
        assert_eq!(json!(fields.map(|field| &consumer[field])), json!(["n", topics, ["uniform"], null, 300_000]));
    }
}

#[test]
fn the_isolation_level_is_read_from_every_version_of_fetch() {
    for version in [4, 11, 12, 14, 15] {
        let pod = Pod::serving();
        let link = pod.link();
        assert_eq!(pod.relay.status()["readsCommitted"], json!(null));
        for level in [0, 1] {
            let fetch = FetchRequest::default().with_max_bytes(0x0101_0101).with_isolation_level(level);
            link.exchange(&fetch, version, &Default::default());
            assert_eq!(pod.relay.status()["readsCommitted"], level == 1, "version {version}");
        }
    }
}

#[test]
fn an_app_with_another_group_id_is_told_from_one_that_never_came() {
    let pod = Pod::waiting(&[]);
    assert_eq!(pod.relay.status()["hasConnected"], false);
    pod.link().exchange(&join("", &["orders"]).with_group_id(text("odrers").into()), 5, &joined("m"));
    eventually("the connection has ended", || pod.relay.status()["connections"] == 0);
    let report = pod.relay.status();
    assert_eq!(json!([report["hasConnected"], report["otherGroup"], report["consumers"]]), json!([true, "odrers", []]));
}

#[test]
fn a_long_report_comes_whole_and_an_endless_list_of_topics_is_left_out() {
    let pod = Pod::serving();
    let topics: Vec<_> = (0..3000).map(|number| format!("a-topic-{number:04}")).collect();
    let topics: Vec<_> = topics.iter().map(String::as_str).collect();
    let links: Vec<_> = (0..60).map(|_| pod.link()).collect();
    for (at, link) in links.iter().enumerate() {
        link.join_as(&format!("m{at}"), &topics[..if at == 0 { 3000 } else { 150 }]);
    }
    let report = pod.relay.status();
    let counts = report["consumers"].as_array().unwrap().iter().map(|it| it["topics"].as_array().map(Vec::len));
    assert_eq!(Vec::from_iter(counts), [vec![None], vec![Some(150); 59]].concat());
}
