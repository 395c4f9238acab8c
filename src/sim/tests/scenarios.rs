//! What a coordinator does, as one story for each protocol. The simulated one (`coordinator.rs`) and a real broker
//! (`tests/e2e/coordinator.rs`) must both give these outcomes.

use std::{collections::BTreeMap, ops::RangeInclusive};

use self::{Flavour::*, Step::*};

pub const PARTITIONS: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flavour {
    Eager,
    Cooperative,
    Kip848,
}

/// Processes go by name. Members go by instance id or, if they have none, by their process's name.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Static(&'static str, &'static str),
    Dynamic(&'static str),
    /// A process with two static members, `<name>-0` and `<name>-1`.
    Pair(&'static str),
    /// A dynamic member that is eager in a cooperative group, or the other way round.
    Misfit(&'static str),
    Close(&'static str),
    Kill(&'static str),
    /// One LeaveGroup.
    Remove(&'static [&'static str]),
    /// A LeaveGroup with the first member id that this instance had.
    RemoveEarlier(&'static str),
    Release(&'static str),
    AwaitSession,
}

pub struct Scenario {
    pub name: &'static str,
    pub steps: &'static [Step],
    pub rebalances: RangeInclusive<usize>,
    pub outcome: Outcome,
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub state: String,
    /// Sorted.
    pub members: Vec<String>,
    /// How many partitions each process that still runs is reading.
    pub processes: BTreeMap<String, usize>,
}

type Shares = &'static [(&'static str, usize)];

/// Each scenario begins where the one before it ended.
#[rustfmt::skip]
pub fn scenarios(flavour: Flavour) -> Vec<Scenario> {
    let (classic, kip848) = (flavour != Kip848, flavour == Kip848);
    // A cooperative group needs a second round whenever a member must give something up.
    let taking = if flavour == Cooperative { 2 } else { 1 };
    let together = if kip848 { 1..=2 } else { taking..=taking };
    let with_one_closed = if kip848 { "Reconciling" } else { "Stable" };
    let (all, two) = ("a c-0 c-1 d", "a d");
    let table: [(bool, _, &[Step], _, _, _, Shares); _] = [
        // applies, name, steps, rebalances, state, members, processes
        (true, "the first member", &[Static("a1", "a")], 1..=1, "Stable", "a", &[("a1", 12)]),
        (true, "a dynamic member joins", &[Dynamic("d")], taking..=taking, "Stable", two, &[("a1", 6), ("d", 6)]),
        (true, "two join together", &[Pair("c")], together, "Stable", all, &[("a1", 3), ("c", 6), ("d", 3)]),
        (true, "a static member closes", &[Close("a1")], 0..=0, with_one_closed, all, &[("c", 6), ("d", 3)]),
        (true, "it returns", &[Static("a2", "a")], 0..=0, "Stable", all, &[("a2", 3), ("c", 6), ("d", 3)]),
        (true, "a late LeaveGroup", &[RemoveEarlier("a")], 0..=0, "Stable", all, &[("a2", 3), ("c", 6), ("d", 3)]),
        (true, "one LeaveGroup for two", &[Close("c"), Remove(&["c-0", "c-1"])], 1..=1, "Stable", two, &[("a2", 6), ("d", 6)]),
        (classic, "a kill and a restart", &[Kill("a2"), Static("a3", "a")], 0..=0, "Stable", two, &[("a3", 6), ("d", 6)]),
        (classic, "the newcomer fences", &[Static("a4", "a")], 0..=0, "Stable", two, &[("a4", 6), ("d", 6)]),
        (classic, "another assignor", &[Misfit("m")], 0..=0, "Stable", two, &[("a4", 6), ("d", 6), ("m", 0)]),
        (classic, "it gives up", &[Kill("m")], 0..=0, "Stable", two, &[("a4", 6), ("d", 6)]),
        (kip848, "a kill leaves the id unreleased", &[Kill("a2"), Static("a3", "a")], 0..=0, "Stable", two, &[("d", 6)]),
        (kip848, "a release", &[Release("a"), Static("a4", "a")], 0..=0, "Stable", two, &[("a4", 6), ("d", 6)]),
        (kip848, "the newcomer is refused", &[Static("a5", "a")], 0..=0, "Stable", two, &[("a4", 6), ("d", 6)]),
        (true, "a live member is removed", &[Remove(&["a"])], 1..=3, "Stable", two, &[("a4", 6), ("d", 6)]),
        (true, "a dynamic member closes", &[Close("d")], 1..=1, "Stable", "a", &[("a4", 12)]),
        (true, "a session ends", &[Kill("a4"), AwaitSession], 0..=0, "Empty", "", &[]),
    ];
    let rows = table.into_iter().filter(|row| row.0);
    rows.map(|(_, name, steps, rebalances, state, members, processes)| {
        let members = members.split_whitespace().map(Into::into).collect();
        let processes = processes.iter().map(|(name, count)| (name.to_string(), *count)).collect();
        Scenario { name, steps, rebalances, outcome: Outcome { state: state.into(), members, processes } }
    }).collect()
}
