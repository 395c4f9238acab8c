//! What must hold of any assignment that the relay hands out, and the assignments that it leaves alone.

use std::collections::{BTreeMap, BTreeSet};

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use super::assign::rewrite_sync;
use crate::{
    group::placement::{self, Partition, PlacedMember, Placement},
    kafka::codec::{Api, Header, Reader, Writer},
    relay::protocol::assignment::{LeadersReply, read_assignments, write_partitions},
};

const TOPICS: [&str; 3] = ["a", "b", "c"];
const COOPERATIVE: &str = "cooperative-sticky";
const GENERATION: i32 = 7;

type Partitions = BTreeSet<Partition<'static>>;

#[derive(Clone, Debug, Default)]
struct Member {
    topics: Vec<&'static str>,
    owned: Partitions,
}

fn id(at: usize) -> String {
    format!("seat-{at}")
}

fn subscription(member: &Member, rack: Option<&str>) -> Vec<u8> {
    let mut out = Writer::new(false);
    out.i16(3).count(member.topics.len());
    member.topics.iter().for_each(|topic| _ = out.string(topic));
    write_partitions(out.i32(-1), &Vec::from_iter(member.owned.iter().copied()));
    out.i32(GENERATION - 1).nullable_string(rack.map(str::as_bytes)).finish()
}

fn assignment(partitions: &Partitions, user_data: &[u8]) -> Vec<u8> {
    write_partitions(Writer::new(false).i16(1), &Vec::from_iter(partitions.iter().copied())).bytes(user_data).finish()
}

/// The bytes that the members get, unless the leader's own are left alone.
fn rewritten(
    placement: &Placement,
    assignor: &str,
    subscriptions: &[Vec<u8>],
    proposed: &[Vec<u8>],
) -> Option<Vec<u8>> {
    let mut frame = Header { api: Api::JoinGroup, version: 5, correlation_id: 0 }.reply();
    frame.i32(0).i16(0).i32(GENERATION).string(assignor).string(id(0)).string(id(0));
    frame.structs(subscriptions.iter().enumerate(), |out, (at, bytes)| {
        _ = out.string(id(at)).string(id(at)).bytes(bytes)
    });
    let sync = listed(proposed);
    let edit = rewrite_sync(placement, &LeadersReply { version: 5, frame: frame.finish() }, &sync, false)?;
    assert_eq!(edit.replaces, sync.len());
    Some(edit.head)
}

fn listed(assignments: &[Vec<u8>]) -> Vec<u8> {
    let mut out = Writer::new(false);
    out.structs(assignments.iter().enumerate(), |out, (at, bytes)| _ = out.string(id(at)).bytes(bytes));
    out.finish()
}

/// One generation, whose leader deals the partitions out in turn, beginning with member `first`.
fn rebalance(
    placement: &Placement,
    assignor: &str,
    members: &[Member],
    all: &Partitions,
    first: usize,
) -> Vec<Partitions> {
    let mut proposed = vec![Partitions::new(); members.len()];
    for partition in all {
        let readers: Vec<_> = (0..members.len()).filter(|at| members[*at].topics.contains(&partition.0)).collect();
        let to = readers[(first + partition.1 as usize) % readers.len()];
        if members.iter().enumerate().all(|(at, member)| at == to || !member.owned.contains(partition)) {
            proposed[to].insert(*partition);
        }
    }
    let subscriptions: Vec<_> = members.iter().map(|member| subscription(member, None)).collect();
    let own: Vec<_> = proposed.iter().map(|partitions| assignment(partitions, b"")).collect();
    let Some(bytes) = rewritten(placement, assignor, &subscriptions, &own) else { return proposed };
    let assignments = read_assignments(&mut Reader::new(&bytes, false)).unwrap();
    assert!(assignments.iter().map(|(member, _)| member.to_string()).eq((0..members.len()).map(id)));
    let known = |partition: &Partition| *all.iter().find(|known| **known == *partition).expect("it exists");
    assignments.iter().map(|(_, assignment)| assignment.partitions.iter().map(known).collect()).collect()
}

fn placed(lists: &[&str]) -> Placement {
    let member = |(at, list): (usize, &&str)| PlacedMember {
        seat: id(at),
        partitions: list.to_string(),
        gives_up: String::new(),
    };
    Placement { members: lists.iter().enumerate().map(member).collect(), ..Placement::default() }
}

/// It may be for other members, name partitions twice or not at all, and name some that do not exist.
fn any_placement() -> impl Strategy<Value = Placement> {
    let partitions = || {
        vec((0..3_usize, 0..7), 0..8).prop_map(|all| {
            placement::write_partitions(BTreeSet::from_iter(
                all.into_iter().map(|(topic, number)| (TOPICS[topic], number)),
            ))
        })
    };
    (vec((partitions(), partitions()), 1..7), vec(0..6_usize, 0..2)).prop_map(|(lists, empty)| {
        let member = |(at, (partitions, gives_up))| PlacedMember { seat: id(at), partitions, gives_up };
        let members = lists.into_iter().enumerate().map(member).collect();
        Placement { members, empty_seats: empty.into_iter().map(id).collect(), ..Placement::default() }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..ProptestConfig::default() })]

    /// Each round may have another leader, whose relay has another placement. Then one stays for two rounds.
    #[test]
    fn no_partition_has_two_owners_or_is_left_with_none(
        widths in [1..6, 1..6, 1..6],
        subscriptions in vec(1..8_usize, 1..5),
        assignor in prop::sample::select(vec!["range", "roundrobin", COOPERATIVE]),
        mut rounds in vec((any_placement(), 0..4_usize), 1..5),
    ) {
        let topics = |bits: &usize| TOPICS.into_iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1).map(|it| it.1).collect();
        let mut members: Vec<_> = subscriptions.iter().map(|bits| Member { topics: topics(bits), ..Member::default() }).collect();
        let read = TOPICS.into_iter().zip(widths).filter(|(topic, _)| members.iter().any(|it| it.topics.contains(topic)));
        let all: Partitions = read.flat_map(|(topic, width)| (0..width).map(move |number| (topic, number))).collect();
        rounds.push(rounds[rounds.len() - 1].clone());
        let mut owners = BTreeMap::new();
        for (placement, first) in &rounds {
            let assigned = rebalance(placement, assignor, &members, &all, *first);
            owners.clear();
            for (at, partition) in assigned.iter().enumerate().flat_map(|(at, own)| own.iter().map(move |it| (at, *it))) {
                prop_assert!(owners.insert(partition, at).is_none(), "{partition:?} is assigned twice");
                prop_assert!(members[at].topics.contains(&partition.0));
                let still_owns = |(other, member): (usize, &Member)| other != at && member.owned.contains(&partition);
                prop_assert!(!members.iter().enumerate().any(still_owns), "{partition:?} has two owners");
            }
            for partition in all.iter().filter(|partition| !owners.contains_key(*partition)) {
                prop_assert!(members.iter().any(|it| it.owned.contains(partition)), "nobody will ask for {partition:?}");
            }
            if assignor == COOPERATIVE {
                members.iter_mut().zip(assigned).for_each(|(member, assigned)| member.owned = assigned);
            }
        }
        prop_assert_eq!(owners.len(), all.len(), "a third round is needed");
        if assignor == "range" && widths[0] == widths[1] && subscriptions.iter().all(|bits| bits & 3 == 3) {
            prop_assert!((0..widths[0]).all(|number| owners[&("a", number)] == owners[&("b", number)]));
        }
    }
}

#[test]
fn a_cooperative_group_takes_the_placement_in_two_rounds() {
    let of = |numbers: &[i32]| Partitions::from_iter(numbers.iter().map(|number| ("a", *number)));
    let member = |owned: &Partitions| Member { topics: vec!["a"], owned: owned.clone() };
    let (placement, all) = (placed(&["a:0", "a:1,2,3"]), of(&[0, 1, 2, 3]));
    let first = rebalance(&placement, COOPERATIVE, &[member(&of(&[0, 1])), member(&of(&[2, 3]))], &all, 0);
    assert_eq!(first, [of(&[0]), of(&[2, 3])]);
    let second = rebalance(&placement, COOPERATIVE, &[member(&first[0]), member(&first[1])], &all, 0);
    assert_eq!(second, [of(&[0]), of(&[1, 2, 3])]);
}

#[test]
fn an_isolated_partition_goes_to_its_own_member_or_to_none() {
    let of = |numbers: &[i32]| Partitions::from_iter(numbers.iter().map(|number| ("a", *number)));
    let placement = Placement { isolated: "a:2,3".into(), ..placed(&["a:0", "a:1,2"]) };
    let (member, all) = (Member { topics: vec!["a"], ..Member::default() }, of(&[0, 1, 2, 3]));
    for assignor in ["range", COOPERATIVE] {
        assert_eq!(rebalance(&placement, assignor, &vec![member.clone(); 2], &all, 0), [of(&[0]), of(&[1, 2])]);
        assert_eq!(rebalance(&placement, assignor, std::slice::from_ref(&member), &all, 0), [of(&[0, 1])]);
    }
    let owner = Member { owned: all.clone(), ..member.clone() };
    assert_eq!(rebalance(&placement, COOPERATIVE, &[owner, member], &all, 0), [of(&[0]), of(&[])]);
}

#[test]
fn what_the_relay_does_not_understand_keeps_the_leaders_assignment() {
    let (placement, member) = (placed(&["a:0,1", ""]), Member { topics: vec!["a"], ..Member::default() });
    let (usual, proposed) =
        (subscription(&member, None), [0, 1].map(|number| assignment(&[("a", number)].into(), b"")));
    let is_rewritten = |placement, assignor, second: &[u8]| {
        rewritten(placement, assignor, &[usual.clone(), second.into()], &proposed).is_some()
    };
    // kafka-go calls its subscription version 1, and leaves out the partitions that it owns.
    let of_kafka_go = Writer::new(false).i16(1).count(1).string("a").i32(-1).finish();
    assert!(is_rewritten(&placement, "range", &usual) && is_rewritten(&placement, "range", &of_kafka_go));
    assert!(!is_rewritten(&placement, COOPERATIVE, &of_kafka_go));
    assert!(!is_rewritten(&placement, "stream", &usual));
    assert!(!is_rewritten(&placement, "range", &subscription(&member, Some("zone-a"))));
    assert!(!is_rewritten(&placement, "range", &usual[..7]));
    let for_one_member = placed(&["a:0,1"]);
    assert!(!is_rewritten(&for_one_member, "range", &usual));
    assert_eq!(rewritten(&placement, "range", &[usual.clone(), usual], &[]), None);
}

#[test]
fn an_assignors_own_data_stays_and_saramas_history_follows_the_placement() {
    let subscriptions = vec![subscription(&Member { topics: vec!["a"], ..Member::default() }, None); 2];
    let (before, after) =
        ([0, 1].map(|number| Partitions::from([("a", number)])), [[("a", 0), ("a", 1)].into(), Partitions::new()]);
    let history = |partitions: &Partitions| {
        write_partitions(&mut Writer::new(false), &Vec::from_iter(partitions.iter().copied())).i32(GENERATION).finish()
    };
    let opaque = |_: &Partitions| b"the app's own".to_vec();
    for (assignor, data) in [("range", &opaque as &dyn Fn(&Partitions) -> Vec<u8>), ("sticky", &history)] {
        let [before, after] = [&before, &after].map(|all| all.each_ref().map(|own| assignment(own, &data(own))));
        assert_eq!(rewritten(&placed(&["a:0,1", ""]), assignor, &subscriptions, &before), Some(listed(&after)));
    }
}
