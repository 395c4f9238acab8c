//! Reads the client's settings from the app's own. These override a trigger's, which may not match the app.

use std::{collections::BTreeSet, fmt::Display, str::FromStr};

use serde_json::Value;

use super::{
    addresses::{OTHER_SERVICES, PRODUCERS_WORDS},
    draft::Draft,
    environment::{Environment, Setting},
    fields::{items, text},
};
use crate::group::names::{IsolationLevel, OffsetReset, Protocol};

const OFFSET_RESET: &str = "auto offset reset";

pub fn carry(environment: &Environment, draft: &mut Draft) {
    compare_topics(environment, draft);
    setting::<OffsetReset>("offsetReset", OFFSET_RESET, environment, draft);
    setting::<IsolationLevel>("isolationLevel", "isolation level", environment, draft);
    setting::<Protocol>("protocol", "group protocol", environment, draft);
    setting::<u16>("membersPerPod", "kafka listener concurrency|num stream threads", environment, draft);
    // Lag assumes Latest anyway. If the field were set, it could reach an app that starts at the earliest offset.
    for spec in draft.further_groups.iter_mut().chain([&mut draft.spec]) {
        if spec["consumer"]["offsetReset"] == "Latest"
            && !environment.settings.iter().any(|it| it.ends_in(OFFSET_RESET))
        {
            spec["consumer"].as_object_mut().map(|consumer| consumer.remove("offsetReset"));
        }
    }
}

/// A trigger that names the wrong topic counts no lag. But the app's topic may be one that it writes, so nothing is changed.
fn compare_topics(environment: &Environment, draft: &mut Draft) {
    let specs = draft.further_groups.iter().chain([&draft.spec]);
    let counted: Vec<_> = specs.flat_map(|spec| items(&spec["topics"])).filter_map(text).collect();
    let may_be_read = |it: &&Setting| {
        it.ends_in("topic|topics|topic name|topic names") && !it.says(PRODUCERS_WORDS) && !it.says(OTHER_SERVICES)
    };
    let is_counted = |it: &&Setting| {
        it.known().is_none_or(|list| list.split([',', ';', ' ', '"']).any(|one| counted.iter().any(|it| it == one)))
    };
    let settings: Vec<_> = environment.settings.iter().filter(may_be_read).collect();
    if let (Some(setting), false) = (settings.first(), counted.is_empty() || settings.iter().any(is_counted)) {
        let counted = counted.join(", ");
        draft.left_to_do(format!(
            "{setting} names another topic than the trigger's {counted}. If the app reads that one, correct spec.topics"
        ));
    }
}

/// Databases have isolation levels too, so such a variable must mention Kafka or the consumer.
fn is_kafkas(setting: &Setting) -> bool {
    !setting.ends_in("level") || setting.says("kafka|consumer")
}

fn setting<T: FromStr + Display>(field: &str, endings: &str, environment: &Environment, draft: &mut Draft) {
    let (names, others): (Vec<_>, Vec<_>) =
        environment.settings.iter().filter(|it| it.ends_in(endings)).partition(|it| is_kafkas(it));
    for name in others.iter().filter(|it| it.known().is_some_and(|it| it.parse::<T>().is_ok())) {
        draft.note(format!("{name} may be a database's setting. If it is Kafka's, set consumer.{field}"));
    }
    let parsed = names.iter().filter_map(|it| it.known()?.parse::<T>().ok());
    let values: BTreeSet<_> = parsed.map(|value| value.to_string()).collect();
    let (Some(value), Some(name)) = (values.first(), names.first()) else { return };
    if values.len() > 1 {
        return draft
            .note(format!("{name} and its like disagree; set consumer.{field} to what this group's consumers use"));
    }
    if let Some(other) = draft.get("consumer").get(field).and_then(Value::as_str).filter(|other| other != value) {
        draft.note(format!("consumer.{field} is {value}, as the app's {name} says. The trigger says {other}"));
    }
    for spec in draft.further_groups.iter_mut().chain([&mut draft.spec]) {
        spec["consumer"][field] = value.parse::<u16>().map_or(value.as_str().into(), Into::into);
    }
}
