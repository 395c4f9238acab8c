//! A check with its result, and the checks that need only the resource's status.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::Serialize;

use crate::{
    api::{ConsumerGroup, Status},
    cli::output::{BAD, DOUBTFUL, GOOD, plain, styled},
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    Skipped,
    Warning,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub check: &'static str,
    pub result: Verdict,
    pub message: String,
}

pub fn check(check: &'static str, result: Verdict, message: impl Into<String>) -> Check {
    Check { check, result, message: message.into() }
}

pub fn table_row(Check { check, result, message }: &Check) -> String {
    let verdict = match result {
        Verdict::Ok => styled(GOOD, "ok     "),
        Verdict::Skipped => "skipped".into(),
        Verdict::Warning => styled(DOUBTFUL, "warning"),
        Verdict::Failed => styled(BAD, "failed "),
    };
    format!("{verdict}  {check:11}  {}\n", plain(message))
}

pub fn operator(group: &ConsumerGroup, status: &Status, unreachable: Option<&anyhow::Error>) -> Check {
    let (result, message) = match unreachable {
        Some(_) if status.conditions.is_empty() => (
            Verdict::Failed,
            "No operator has seen this resource. Check that one runs, and that its watchNamespace and selector match"
                .into(),
        ),
        Some(error) if status.observed_generation < group.metadata.generation => {
            (Verdict::Failed, format!("The operator has not seen the latest change, and cannot be reached: {error:#}"))
        }
        Some(error) => {
            (Verdict::Warning, format!("The checks below use the stored status, which may be old: {error:#}"))
        }
        None => (Verdict::Ok, format!("{} manages this resource", status.operator.as_deref().unwrap_or_default())),
    };
    check("Operator", result, message)
}

/// Which groups the pods are really in, and what will work for each.
pub fn joined_groups(group: &ConsumerGroup, status: &Status) -> Vec<Check> {
    let one = |result, message: String| check("Membership", result, message);
    let Some(found) = &status.joined_groups else {
        let pending = group.spec.pod_selector.as_ref().map(|_| "The pods' groups have not been looked up yet".into());
        return Vec::from_iter(pending.map(|message| one(Verdict::Skipped, message)));
    };
    let name = group.metadata.name.as_deref().unwrap_or_default();
    let own = group.spec.group_id(name);
    let doubt = match (&found.error, found.pods, &found.groups[..]) {
        (Some(error), ..) => Some((Verdict::Warning, format!("Cannot look the pods' groups up: {error}"))),
        (_, 0, _) => Some((Verdict::Warning, "No running pod has the labels of spec.podSelector".into())),
        (_, _, []) => Some((
            Verdict::Warning,
            "No group that the operator may describe has a member in these pods. Behind NAT, only a client.id with the pod's name shows that".into(),
        )),
        (_, _, groups) => groups.iter().all(|it| it.id != own).then(|| {
            (Verdict::Failed, format!("No pod is in the group {own:?}. Correct spec.groupId, or run convert again"))
        }),
    };
    let verdict = |is_quiet| if is_quiet == Some(false) { Verdict::Warning } else { Verdict::Ok };
    let each = found.groups.iter().map(|it| one(verdict(it.rolls_quietly()), it.describe()));
    each.chain(doubt.map(|(result, message)| one(result, message))).collect()
}

fn is_about_relay(condition: &Condition) -> bool {
    condition.type_ == "SettingsMatch" && condition.reason.starts_with("Relay")
}

pub fn relay(group: &ConsumerGroup, status: &Status) -> Option<Check> {
    let address = group.spec.consumer.relay.as_ref()?.address();
    let is_working = status.condition("SettingsMatch").is_some_and(|it| it.status != "Unknown")
        && status.condition("Reconciling").is_some_and(|it| it.status == "False")
        && status.ready_replicas > Some(0);
    Some(match status.conditions.iter().find(|it| is_about_relay(it)) {
        Some(it) if it.reason == "RelayCannotServe" => check("Relay", Verdict::Warning, &it.message),
        Some(it) => check("Relay", Verdict::Failed, &it.message),
        None if is_working => {
            check("Relay", Verdict::Ok, format!("No pod is seen to go around its relay at {address}"))
        }
        None if status.members == Some(0) => check("Relay", Verdict::Skipped, "No pod has joined the group"),
        None => check("Relay", Verdict::Skipped, "Not known until a pod is Ready and no change is under way"),
    })
}

/// Reports the abnormal conditions that no other check covers, and the operator's advice.
pub fn settings(status: &Status) -> Vec<Check> {
    let reported = [
        ("Stalled", "True", "Pods", Verdict::Failed),
        ("PodsJoined", "False", "Pods", Verdict::Failed),
        ("SettingsMatch", "False", "Settings", Verdict::Failed),
        ("SidecarsReachable", "False", "Network", Verdict::Failed),
        ("CommitsKept", "False", "Commits", Verdict::Warning),
        ("MembersBusy", "False", "Members", Verdict::Warning),
        ("AbleToScale", "False", "Scaling", Verdict::Warning),
        ("ReplicasOwned", "False", "Scaling", Verdict::Warning),
        ("LagOnTarget", "False", "Lag", Verdict::Warning),
    ];
    let found = reported.into_iter().filter_map(|(kind, abnormal, name, result)| {
        status
            .condition(kind)
            .filter(|it| it.status == abnormal && !is_about_relay(it))
            .map(|it| check(name, result, &it.message))
    });
    let advice = status.advice.iter().map(|advice| check("Settings", Verdict::Warning, &advice.message));
    let mut checks: Vec<_> = found.chain(advice).collect();
    if checks.iter().all(|check| check.check != "Settings") && !status.conditions.iter().any(is_about_relay) {
        checks.push(match status.condition("SettingsMatch").filter(|it| it.status == "True") {
            Some(_) => {
                check("Settings", Verdict::Ok, "The broker shows what the spec declares, and there is no advice")
            }
            None => check("Settings", Verdict::Skipped, "No member has been seen to compare the spec with"),
        });
    }
    checks
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pods_that_are_in_the_group_are_not_said_to_be_joining() {
        let group = serde_json::from_value(json!({"metadata": {}, "spec": {"consumer": {"relay": {}}}})).unwrap();
        let message = |members| relay(&group, &Status { members, ..Status::default() }).unwrap().message;
        assert_eq!(message(Some(0)), "No pod has joined the group");
        assert!([Some(2), None].into_iter().all(|members| message(members).starts_with("Not known until")));
    }
}
