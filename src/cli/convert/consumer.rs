//! Reads the client's settings from the app's variables. These override a trigger's, which may not match the app.

use std::{collections::BTreeSet, fmt::Display, str::FromStr};

use serde_json::Value;

use super::{draft::Draft, environment::Environment};
use crate::group::names::{IsolationLevel, OffsetReset, Protocol};

pub fn carry(environment: &Environment, draft: &mut Draft) {
    setting::<OffsetReset>("offsetReset", &["AUTO_OFFSET_RESET", "AUTOOFFSETRESET"], environment, draft);
    setting::<IsolationLevel>("isolationLevel", &["ISOLATION_LEVEL", "ISOLATIONLEVEL"], environment, draft);
    setting::<Protocol>("protocol", &["GROUP_PROTOCOL"], environment, draft);
    setting::<u16>("membersPerPod", &["KAFKA_LISTENER_CONCURRENCY", "NUM_STREAM_THREADS"], environment, draft);
    // Lag assumes Latest anyway. If the field were set, it could reach an app that starts at the earliest offset.
    for spec in draft.further_groups.iter_mut().chain([&mut draft.spec]) {
        if spec["consumer"]["offsetReset"] == "Latest"
            && environment.names_ending(&["AUTO_OFFSET_RESET"]).next().is_none()
        {
            spec["consumer"].as_object_mut().map(|consumer| consumer.remove("offsetReset"));
        }
    }
}

/// Databases have isolation levels too, so such a variable must mention Kafka or the consumer.
fn is_kafkas(name: &str) -> bool {
    let name = name.to_uppercase();
    !name.ends_with("LEVEL") || ["KAFKA", "CONSUMER"].iter().any(|word| name.contains(word))
}

fn setting<T: FromStr + Display>(field: &str, endings: &[&str], environment: &Environment, draft: &mut Draft) {
    let (names, others): (Vec<_>, Vec<_>) = environment.names_ending(endings).partition(|name| is_kafkas(name));
    for name in others.iter().filter(|name| environment.get(name).is_some_and(|it| it.parse::<T>().is_ok())) {
        draft.note(format!("{name} may be a database's setting. If it is Kafka's, set consumer.{field}"));
    }
    let parsed = names.iter().filter_map(|name| environment.get(name)?.parse::<T>().ok());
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
