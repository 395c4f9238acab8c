//! Worked cases of the decisions that turn on time or on a consumer's history, and what must hold after any events.

use std::{collections::BTreeSet, time::Duration};

use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    Call, Flight, Proof, Seat, Step, Time,
    decide::{LEAVE_GRACE, RECOVERY},
    state::LOST_REQUEST,
    testing::Client,
};
use crate::{
    kafka::codec::{Api, Code},
    relay::protocol::{
        group::{Kind, Rewrite},
        reply::{HELD_MEMBER, Outcome, UNASSIGNED_MEMBER},
    },
};

const SESSION: Duration = Duration::from_secs(10);
const SECOND: Duration = Duration::from_secs(1);

/// A classic consumer of one topic.
#[derive(Clone, Copy)]
struct App<'a> {
    connection: u64,
    client: &'a str,
    group: &'a str,
    topic: &'a str,
    own_id: Option<&'a str>,
    member: &'a str,
}

const APP: App = App { connection: 1, client: "a", group: "g", topic: "t", own_id: None, member: "" };

impl App<'_> {
    fn call(self, api: Api, now: Time) -> Call {
        let client = Client {
            group: self.group,
            client_id: self.client,
            topic: self.topic,
            member_id: self.member,
            own_instance_id: self.own_id,
            is_classic: true,
            session_timeout: SESSION,
            rebalance_timeout: 60 * SECOND,
        };
        let request = match api {
            Api::JoinGroup => client.join(),
            Api::Heartbeat => client.heartbeat(),
            Api::LeaveGroup => client.leave(),
            _ => client.as_member(api),
        };
        let (members, is_acknowledged) = (Some(Vec::new()), api == Api::LeaveGroup);
        Call { join_version: Some(9), members, is_acknowledged, ..Call::new(request, self.connection, now, None) }
    }
}

struct Pod {
    seat: Seat,
    now: Time,
}

impl Pod {
    fn waiting() -> Self {
        Self { seat: Seat::new("g", Some("s"), None), now: Time::ZERO }
    }

    fn serving() -> Self {
        let mut pod = Self::waiting();
        pod.seat.go();
        pod
    }

    fn restart(&mut self) {
        let saved = serde_json::to_string(self.seat.record()).unwrap();
        *self = Self { seat: Seat::new("g", Some("s"), serde_json::from_str(&saved).unwrap()), now: Time::ZERO };
    }

    fn decide(&mut self, app: App, api: Api) -> Step {
        self.seat.decide(&app.call(api, self.now), self.now)
    }

    /// The broker answers with this code and member id.
    fn pass(&mut self, app: App, api: Api, code: Code, member: &str) -> Rewrite {
        let Step::Forward { rewrite, flight, .. } = self.decide(app, api) else { panic!("it does not pass") };
        self.seat.land(flight, Some(Outcome { code, member_id: member.into(), leading: None }), self.now);
        rewrite
    }

    fn join(&mut self, app: App, member: &str) -> String {
        self.pass(app, Api::JoinGroup, Code::NONE, member).instance_id.unwrap()
    }
}

#[test]
fn a_held_consumer_is_answered_within_its_timeouts_and_brought_back() {
    let (mut pod, held) = (Pod::waiting(), App { member: HELD_MEMBER, ..APP });
    pod.decide(App { group: "additional", connection: 2, ..APP }, Api::JoinGroup);
    assert!(!pod.seat.is_ready(pod.now));
    let mut call = APP.call(Api::JoinGroup, Time::ZERO);
    assert_eq!(pod.seat.decide(&call, Time::ZERO), Step::Wait(8 * SECOND));
    assert_eq!(pod.seat.decide(&call, 8 * SECOND), Step::Answer(Code::NONE));
    assert!(pod.seat.is_ready(17 * SECOND) && !pod.seat.is_ready(18 * SECOND));
    call.login_ends = Some(3 * SECOND);
    assert_eq!(pod.seat.decide(&call, Time::ZERO), Step::Wait(3 * SECOND));

    let rebalancing = Step::Answer(Code::REBALANCE_IN_PROGRESS);
    assert_eq!(pod.decide(held, Api::SyncGroup), Step::Answer(Code::NONE));
    assert_eq!(pod.decide(App { member: UNASSIGNED_MEMBER, ..APP }, Api::SyncGroup), rebalancing);
    assert_eq!(pod.decide(held, Api::Heartbeat), rebalancing);
    pod.seat.go();
    assert_eq!(pod.decide(held, Api::SyncGroup), rebalancing);
    assert!(pod.pass(held, Api::JoinGroup, Code::NONE, "m").without_member_id);
}

#[test]
fn the_report_has_what_a_consumer_declared_and_then_its_member_id_also_after_a_restart() {
    let seen = |pod: &Pod| {
        let consumer = pod.seat.status(pod.now).consumers.remove(0);
        assert_eq!((consumer.topics, consumer.rebalance_timeout_ms), (Some(vec!["t".into()]), Some(60_000)));
        (consumer.member_id, consumer.assignors, consumer.session_timeout_ms)
    };
    let mut pod = Pod::waiting();
    pod.decide(APP, Api::JoinGroup);
    assert_eq!(seen(&pod), (None, vec!["range".into()], Some(10_000)));
    pod.seat.go();
    pod.join(APP, "m");
    pod.restart();
    assert_eq!(seen(&pod), (Some("m".into()), vec!["range".into()], Some(10_000)));

    let mut pod = Pod::serving();
    let client = Client { is_classic: false, member_id: "n", rebalance_timeout: 60 * SECOND, ..Client::default() };
    let call = Call { members: Some(Vec::new()), ..Call::new(client.join(), 1, pod.now, None) };
    assert!(matches!(pod.seat.decide(&call, pod.now), Step::Forward { .. }));
    assert_eq!(seen(&pod), (Some("n".into()), vec![], None));
}

#[test]
fn consumers_get_the_same_ids_in_whichever_order_they_start() {
    let ids = |topics: [&str; 3]| {
        let mut pod = Pod::serving();
        BTreeSet::from_iter(
            (1..)
                .zip(topics)
                .map(|(connection, topic)| (pod.join(App { connection, topic, ..APP }, "m"), topic.to_owned())),
        )
    };
    assert_eq!(ids(["t", "u", "t"]).len(), 3);
    assert_eq!(ids(["t", "u", "t"]), ids(["u", "t", "t"]));
}

#[test]
fn a_consumer_that_forgets_its_member_id_keeps_its_instance_id() {
    type Setback = fn(&mut Pod);
    let setbacks: [(u64, Setback); 4] = [
        (1, |_| {}),
        (2, |pod| pod.seat.disconnect(1, pod.now)),
        (2, |pod| drop(pod.pass(App { member: "m", ..APP }, Api::Heartbeat, Code::UNKNOWN_MEMBER_ID, ""))),
        (2, |pod| pod.now += 100 * SECOND),
    ];
    for (connection, setback) in setbacks {
        let mut pod = Pod::serving();
        let id = pod.join(APP, "m");
        setback(&mut pod);
        assert_eq!(pod.join(App { connection, ..APP }, "n"), id);
        assert_eq!(pod.pass(App { member: "m", ..APP }, Api::Heartbeat, Code::UNKNOWN_MEMBER_ID, "").instance_id, None);
    }
}

#[test]
fn after_a_restart_a_needless_rejoin_rebalances_nothing_and_a_needed_one_does() {
    let (mut pod, second) = (Pod::serving(), App { connection: 2, client: "b", ..APP });
    let ids = [pod.join(APP, "m"), pod.join(second, "n")];
    pod.restart();
    assert_eq!(pod.join(second, "n2"), ids[1]);
    let rejoin = |pod: &mut Pod, topic| {
        pod.pass(App { member: "m", topic, ..APP }, Api::JoinGroup, Code::NONE, "m").without_member_id
    };
    assert!(rejoin(&mut pod, "t") && !rejoin(&mut pod, "t"));
    pod.restart();
    assert!(!rejoin(&mut pod, "u"));
    pod.restart();
    pod.pass(App { member: "m", ..APP }, Api::Heartbeat, Code::NONE, "");
    assert!(!rejoin(&mut pod, "u"));
}

#[test]
fn an_apps_own_id_is_kept_only_if_it_is_the_seats_and_free() {
    let mut pod = Pod::serving();
    let mut join = |connection, own_id| pod.join(App { connection, own_id: Some(own_id), ..APP }, "m");
    let ids = [join(1, "s-0"), join(2, "s-0"), join(3, "s2")];
    assert!(ids[0] == "s-0" && ids.iter().all(|id| id.starts_with("s-")) && BTreeSet::from(ids).len() == 3);
    pod.seat.stop();
    assert_eq!(pod.decide(App { own_id: Some("s2"), ..APP }, Api::LeaveGroup), Step::Answer(Code::NONE));
}

#[test]
fn a_leave_waits_for_the_hook_and_no_longer() {
    let (mut pod, member) = (Pod::serving(), App { member: "m", ..APP });
    pod.join(APP, "m");
    let call = member.call(Api::LeaveGroup, Time::ZERO);
    assert_eq!(pod.seat.decide(&call, SECOND), Step::Wait(LEAVE_GRACE));
    assert!(matches!(pod.seat.decide(&call, LEAVE_GRACE), Step::Forward { .. }));
}

#[test]
fn a_consumer_that_recovers_from_a_restart_by_leaving_stays_in_the_group() {
    let mut pod = Pod::serving();
    let id = pod.join(APP, "m");
    pod.restart();
    let call = App { member: "m", ..APP }.call(Api::LeaveGroup, Time::ZERO);
    assert_eq!(pod.seat.decide(&call, SECOND), Step::Wait(RECOVERY));
    assert_eq!(pod.join(App { connection: 2, ..APP }, "n"), id);
    assert_eq!(pod.seat.decide(&call, RECOVERY), Step::Answer(Code::NONE));
}

#[test]
fn a_lost_reply_and_a_restart_delay_the_proof() {
    let (mut pod, member) = (Pod::serving(), App { member: "m", ..APP });
    pod.join(APP, "m");
    pod.seat.stop();
    let Step::Forward { flight, .. } = pod.decide(member, Api::Heartbeat) else { panic!() };
    assert!(matches!(pod.decide(App { connection: 2, ..APP }, Api::JoinGroup), Step::Wait(_)));
    pod.decide(member, Api::LeaveGroup);
    assert_eq!(pod.seat.prove_closed(SECOND), Proof::NotYet(Time::MAX));
    pod.seat.land(flight, None, SECOND);
    assert_eq!(pod.seat.prove_closed(SECOND), Proof::NotYet(SECOND + LOST_REQUEST));
    pod.restart();
    assert_eq!(pod.seat.prove_closed(Time::ZERO), Proof::NotYet(LOST_REQUEST));
    assert_eq!(pod.seat.prove_closed(LOST_REQUEST), Proof::Given);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_id_is_out_before_go_after_the_proof_or_twice(events in prop::collection::vec((0..40_usize, 0..4_u64, 0..5_usize, any::<bool>()), 1..120)) {
        let (mut pod, mut flights, mut went, mut is_proven) = (Pod::waiting(), Vec::<(Flight, bool)>::new(), false, false);
        for (event, connection, member, choice) in events {
            let member = ["", "", HELD_MEMBER, "m", "n"][member];
            match event {
                0..3 => went |= pod.seat.go(),
                3 => pod.seat.stop(),
                4 if choice => pod.seat.end(),
                4 | 5 => {
                    flights.clear();
                    pod.restart();
                }
                6..8 => pod.seat.disconnect(connection, pod.now),
                8..11 => pod.now += 4 * SECOND,
                11..15 => {
                    is_proven |= pod.seat.prove_closed(pod.now) == Proof::Given;
                    prop_assert!(!is_proven || flights.is_empty());
                }
                15..24 => if let Some((flight, is_join)) = flights.pop() {
                    let member_id = if is_join { ["m", "n"][connection as usize % 2] } else { "" }.into();
                    pod.seat.land(flight, (event > 15).then_some(Outcome { code: if event > 17 { Code::NONE } else { Code::UNKNOWN_MEMBER_ID }, member_id, leading: None }), pod.now);
                },
                _ => {
                    let api = [Api::JoinGroup, Api::JoinGroup, Api::Heartbeat, Api::LeaveGroup][event % 4];
                    let call = App { connection, member, topic: if choice { "t" } else { "u" }, ..APP }.call(api, pod.now);
                    if let Step::Forward { rewrite, flight, .. } = pod.seat.decide(&call, pod.now) {
                        let is_join = matches!(call.request.kind, Kind::Join(_));
                        prop_assert!(!is_proven && (went || (!is_join && rewrite.instance_id.is_none())));
                        prop_assert!(member != HELD_MEMBER || rewrite.without_member_id);
                        flights.push((flight, is_join));
                    }
                }
            }
            let ids: Vec<_> = pod.seat.status(pod.now).consumers.into_iter().filter_map(|it| it.instance_id).collect();
            prop_assert_eq!(BTreeSet::from_iter(&ids).len(), ids.len());
        }
    }
}
