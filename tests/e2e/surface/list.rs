//! A list of facts, and how it is compared with the release's.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use crate::harness::command::repository;
use crate::harness::ensure;

/// Each begins with its subject. `X is …` says that X exists. `X requires …` is a demand on the user: those may go,
/// and a released subject may gain none. All other facts must stay.
pub type Facts = BTreeSet<String>;

/// What this release breaks on purpose, by list. CHANGELOG.md gives the upgrade step for each.
const BROKEN_ON_PURPOSE: &[(&str, &str)] = &[
    ("chart", "no longer: values.gate.hold takes effect"),
    ("commands", "no longer: evenkeel run --no-hold is a flag"),
    ("pods", "no longer: springboot-warm-relay pod's app has variable SPRING_KAFKA_PROPERTIES_SECURITY_PROTOCOL"),
    ("pods", "no longer: springboot-warm-relay pod's app has variable SPRING_KAFKA_SECURITY_PROTOCOL"),
];

/// The release's directory, while its lists are being written.
pub fn recording() -> Option<PathBuf> {
    std::env::var_os("RECORD_RELEASED").map(Into::into)
}

pub fn binary() -> PathBuf {
    recording().map_or(env!("CARGO_BIN_EXE_evenkeel").into(), |release| release.join("evenkeel"))
}

pub fn chart() -> PathBuf {
    recording().unwrap_or(repository().into()).join("charts/evenkeel")
}

fn breaks(released: &Facts, present: &Facts) -> Vec<String> {
    let was_released = |subject: &str| released.iter().any(|fact| fact.starts_with(&format!("{subject} is ")));
    let gone = released.difference(present).filter(|fact| !fact.contains(" requires "));
    let demands = present.difference(released);
    let demands =
        demands.filter(|fact| fact.split_once(" requires ").is_some_and(|(subject, _)| was_released(subject)));
    gone.map(|fact| format!("no longer: {fact}")).chain(demands.map(|fact| format!("newly: {fact}"))).collect()
}

pub fn keeps(list: &str, present: &Facts) -> Result<(), String> {
    let file = repository().join(format!("tests/released/{list}.txt"));
    if recording().is_some() {
        fs::write(&file, present.iter().map(|fact| format!("{fact}\n")).collect::<String>()).unwrap();
    }
    let released: Facts = fs::read_to_string(file).unwrap().lines().map(Into::into).collect();
    assert!(!released.is_empty(), "the list of {list} is empty");
    let mut breaks = breaks(&released, present);
    if recording().is_none() {
        for (_, intended) in BROKEN_ON_PURPOSE.iter().filter(|(name, _)| *name == list) {
            ensure(breaks.iter().any(|it| it == intended), format!("BROKEN_ON_PURPOSE lists no break: {intended}"))?;
            breaks.retain(|it| it != intended);
        }
    }
    ensure(breaks.is_empty(), format!("the released {list} would break:\n{}", breaks.join("\n")))
}

#[track_caller]
pub fn assert_keeps(list: &str, present: &Facts) {
    if let Err(breaks) = keeps(list, present) {
        panic!("{breaks}");
    }
}

#[test]
fn a_loss_or_a_new_demand_is_a_break_and_an_addition_is_none() {
    let facts = |text: &str| text.split("; ").map(Into::into).collect();
    let after = |present| breaks(&facts("a is object; a requires b; a.b is string"), &facts(present));
    assert_eq!(after("a is object; a.b is string; a.c is object; a.c requires d"), [""; 0]);
    assert_eq!(after("a is object; a.b is integer"), ["no longer: a.b is string"]);
    assert_eq!(after("a is object; a.b is string; a requires c"), ["newly: a requires c"]);
}
