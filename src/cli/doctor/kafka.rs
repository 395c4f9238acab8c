//! Checks each stage of the connection to Kafka, and then the ACLs and the group.

use super::check::{Check, Verdict, check};
use crate::{
    api::{Spec, View},
    plan::some_of,
};

const STAGES: [&str; 7] = ["Credentials", "DNS", "TCP", "TLS", "SASL", "ACL", "Group"];

const BEFORE_CONNECTING: [&str; 5] =
    ["InvalidSpec", "SecretUnavailable", "NotAllowed", "InvalidCredentials", "TokenUnavailable"];

/// A broker's errors read `broker ADDRESS: STAGE: cause`.
fn stage_of(reason: Option<&str>, error: &str) -> usize {
    if reason.is_some_and(|reason| BEFORE_CONNECTING.contains(&reason)) {
        return 0;
    }
    let named = error.split(": ").find_map(|part| STAGES.iter().position(|stage| *stage == part));
    named.unwrap_or(STAGES.len() - 1)
}

pub fn checks(spec: &Spec, view: Option<&View>) -> Vec<Check> {
    let Some(view) = view.filter(|view| view.error.is_some() || view.state.is_some()) else {
        return vec![check(
            "Kafka",
            Verdict::Skipped,
            "No operator has read the group recently. Pass --local to connect from here",
        )];
    };
    let failed = view.error.as_ref().map(|error| (stage_of(view.error_reason.as_deref(), error), error));
    let (tls, sasl) = (spec.kafka.tls.is_some(), spec.kafka.sasl.as_ref());
    let stage = |(index, name): (usize, &'static str)| match (failed, name) {
        (Some((at, error)), _) if at == index => check(name, Verdict::Failed, error),
        (Some((at, _)), _) if at < index => check(name, Verdict::Skipped, "Not reached"),
        (_, "Credentials") if spec.kafka.secret_names().is_empty() => {
            check(name, Verdict::Skipped, "No Secret is named")
        }
        (_, "Credentials") => check(name, Verdict::Ok, format!("Read {}", some_of(spec.kafka.secret_names()))),
        (_, "DNS") => check(name, Verdict::Ok, format!("Resolved {}", spec.bootstrap_servers())),
        (_, "TCP") => check(name, Verdict::Ok, "Connected"),
        (_, "TLS") if tls => check(name, Verdict::Ok, "The broker's certificate is trusted"),
        (_, "SASL") if let Some(sasl) = sasl => check(name, Verdict::Ok, format!("Logged in by {}", sasl.mechanism)),
        (_, "TLS" | "SASL") => check(name, Verdict::Skipped, "Not configured"),
        (Some(_), _) => check(name, Verdict::Skipped, "Not known"),
        (None, "ACL") => acls(spec, view),
        (None, _) => group(view),
    };
    STAGES.into_iter().enumerate().map(stage).collect()
}

fn acls(spec: &Spec, view: &View) -> Check {
    let refused: Vec<_> =
        view.missing_topics.iter().filter(|(_, why)| why.contains("ACL")).map(|(topic, _)| topic).collect();
    // The operator removes members only from a group whose pods it runs.
    let may_remove_members = if spec.has_pods() { view.may_remove_members } else { None };
    let (result, message) = match may_remove_members {
        _ if !refused.is_empty() => (Verdict::Failed, format!("Grant Describe on the topic {}", some_of(refused))),
        Some(false) => {
            (Verdict::Failed, "Grant Read on the group, or dead members stay until their session timeout".into())
        }
        _ if !view.topics_without_read.is_empty() => {
            let topics = some_of(&view.topics_without_read);
            (Verdict::Warning, format!("Grant Read on the topic {topics}, or a transaction's marker counts as lag"))
        }
        Some(true) => (Verdict::Ok, "Describe on the group and its topics, and Read on the group".into()),
        None => (Verdict::Ok, "Describe on the group and its topics".into()),
    };
    check("ACL", result, message)
}

fn group(view: &View) -> Check {
    let missing: Vec<_> = view.missing_topics.iter().map(|(topic, why)| format!("{topic} ({why})")).collect();
    let (result, message) = match (view.state.as_deref().unwrap_or_default(), view.lag) {
        _ if !missing.is_empty() => (Verdict::Failed, format!("Cannot read {}. Check spec.topics", some_of(missing))),
        ("Dead", _) => {
            (Verdict::Warning, "The brokers know no such group. Unless it is new, check spec.groupId".into())
        }
        (state, None) => {
            (Verdict::Warning, format!("{state}, with no known lag: it has no topics, or a partition is offline"))
        }
        (state, Some(lag)) => (Verdict::Ok, format!("{state}, with a lag of {lag}")),
    };
    check("Group", result, message)
}
