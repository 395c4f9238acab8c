//! Members that are not plain consumers.

use jiff::Timestamp;

use super::Timelines;
use crate::group::{
    lag::PartitionLag,
    snapshot::{Member, Snapshot, State},
};

/// Of one partition, which all these members read.
fn snapshot(at: i64, members: &[&str], commit: i64, end: i64) -> Snapshot {
    let member =
        |id: &&str| Member { id: id.to_string(), assignment: [("a".into(), [0].into())].into(), ..Member::default() };
    let partition =
        PartitionLag { end: Some(end), commit: Some(commit), lag: Some(end - commit), ..PartitionLag::default() };
    Snapshot {
        started: Timestamp::from_second(at).unwrap(),
        state: State::Stable,
        members: members.iter().map(member).collect(),
        topics: [("a".into(), vec![partition])].into(),
        ..Snapshot::default()
    }
}

#[test]
fn a_share_groups_speed_and_load_are_split_among_its_members() {
    let mut timelines = Timelines::default();
    for at in 0..60 {
        timelines.follow(
            &Snapshot { share_limit: Some(200), ..snapshot(at, &["x", "y", "z"], 30 * at, 90 * at) },
            10.0,
            1.0,
        );
    }
    let shown: Vec<_> =
        timelines.flow().unwrap().members.iter().map(|it| (it.work.rate, it.limit.unwrap().speed)).collect();
    assert_eq!(shown, [(30.0, 10.0); 3]);
    assert!(timelines.reached <= 10.0);
}

#[test]
fn a_restore_is_no_backlog_and_not_stuck_until_its_time_is_over() {
    let mut timelines = Timelines::default();
    timelines.restore_time = 600.0;
    let mut follow = |times: std::ops::Range<i64>, member| {
        times.for_each(|at| _ = timelines.follow(&snapshot(at, &[member], 10 * at.min(20), 10 * at + 5), 100.0, 1.0));
        (timelines.flow().unwrap().members[0].work.backlog, timelines.stuck().len())
    };
    follow(0..21, "old");
    assert_eq!(follow(21..600, "new"), (0.0, 0));
    assert_eq!(follow(600..700, "new").1, 1);
}
