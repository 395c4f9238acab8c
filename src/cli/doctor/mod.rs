//! `evenkeel doctor`: goes through what a ConsumerGroup needs, and says what is missing.

mod check;
mod kafka;
mod rbac;

use std::{collections::BTreeMap, sync::Arc};

use anyhow::bail;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{ResourceExt, api::ListParams};

use self::check::{Check, Verdict, check, line};
use super::{
    cluster::{Cluster, Flags, parse_name},
    output::{Format, print},
};
use crate::{
    api::{ConsumerGroup, Policy, Problem, Status, Tenant, View},
    controller::{budget, read_secret},
    kafka::{Endpoint, read_once},
    plan::{self, Memory, count},
};

#[derive(clap::Args)]
pub struct Args {
    /// The ConsumerGroup
    #[arg(value_parser = parse_name)]
    name: String,
    /// Connect to Kafka from this machine, with the resource's Secrets, instead of asking how the operator fares
    #[arg(long)]
    local: bool,
    /// How to print the checks
    #[arg(short, long, value_name = "FORMAT", default_value = "table", ignore_case = true)]
    output: Format,
    #[command(flatten)]
    cluster: Flags,
}

pub async fn run(args: Args, earlier: Flags) -> anyhow::Result<()> {
    let cluster = args.cluster.or(earlier).connect().await?;
    let group = cluster.group(&args.name).await?;
    let (status, live) = (group.status.clone().unwrap_or_default(), cluster.view(&group).await);
    let mut checks = vec![operator(&group, &status, live.as_ref().err()), rbac::check(&cluster, &group).await];
    let view = if args.local {
        Some(read_locally(&cluster, &group).await)
    } else {
        live.ok().or_else(|| stored_view(&status))
    };
    checks.extend(kafka::checks(&group.spec, view.as_ref()));
    checks.extend(relay(&group, &status).into_iter().chain(settings(&status)));
    checks.extend(budgets(&cluster, &group, &status).await);
    print(match args.output {
        Format::Json => serde_json::to_string_pretty(&checks)?,
        Format::Table => checks.iter().map(line).collect(),
    })?;
    match checks.iter().filter(|check| check.result == Verdict::Failed).count() {
        0 => Ok(()),
        failed => bail!("{} failed", count(failed, "check")),
    }
}

fn operator(group: &ConsumerGroup, status: &Status, unreachable: Option<&anyhow::Error>) -> Check {
    let (result, message) = match unreachable {
        Some(_) if status.conditions.is_empty() => (
            Verdict::Failed,
            "None has seen this resource. Check that one runs, and its watchNamespace and selector".into(),
        ),
        Some(error) if status.observed_generation < group.metadata.generation => {
            (Verdict::Failed, format!("It has not answered the latest change, and cannot be asked: {error:#}"))
        }
        Some(error) => (Verdict::Warning, format!("What follows comes from status, and may be old: {error:#}")),
        None => (Verdict::Ok, format!("{} attends to it", status.operator.as_deref().unwrap_or_default())),
    };
    check("Operator", result, message)
}

fn stored_view(status: &Status) -> Option<View> {
    let readable = status.condition("KafkaReadable").filter(|it| it.status != "Unknown")?;
    let error = (readable.status == "False").then(|| readable.message.clone());
    Some(View {
        error,
        error_reason: Some(readable.reason.clone()),
        state: status.state.clone(),
        lag: status.lag,
        ..View::default()
    })
}

async fn read_locally(cluster: &Cluster, group: &ConsumerGroup) -> View {
    let mut secrets = BTreeMap::new();
    for name in group.spec.kafka.secret_names() {
        secrets.insert(name.to_owned(), read_secret(&cluster.api(), name, None).await);
    }
    let tenant = Tenant { namespace: &cluster.namespace, secrets: &secrets, policy: &Policy::default() };
    let source = group.spec.source(&group.name_any());
    let read = async {
        let (servers, query) = source?;
        let security = Arc::new(tenant.security(&group.spec.kafka, &servers)?);
        let outcome = read_once(Endpoint { servers, namespace: None, security }, query).await;
        outcome.map_err(|error| Problem::new(error.reason(), error.to_string()))
    };
    let (outcome, now) = (read.await, Timestamp::now());
    let snapshot = outcome.as_deref().ok();
    Memory::new(now).view(&[], snapshot, outcome.as_ref().err(), snapshot.map_or(now, |snapshot| snapshot.started))
}

/// The operator looks only every few minutes, so its word counts only if the user may not look.
async fn budgets(cluster: &Cluster, group: &ConsumerGroup, status: &Status) -> Option<Check> {
    group.spec.disruption_budget.as_ref().filter(|_| group.spec.has_pods())?;
    let overlap = match cluster.api().list(&ListParams::default()).await {
        // With templateRef, the pods' labels are not in the resource.
        Ok(all) if group.spec.template.is_some() => match plan::evictable(&budget::rivals(group, &all.items)) {
            plan::Condition::Wrong(problem) => Some(problem.message),
            _ => None,
        },
        _ => Some(status.condition("PodsEvictable")?).filter(|it| it.status == "False").map(|it| it.message.clone()),
    };
    Some(match overlap {
        Some(message) => check("Evictions", Verdict::Failed, message),
        None => check("Evictions", Verdict::Ok, "No other disruption budget covers the pods"),
    })
}

fn is_about_relay(condition: &Condition) -> bool {
    condition.type_ == "SettingsMatch" && condition.reason.starts_with("Relay")
}

fn relay(group: &ConsumerGroup, status: &Status) -> Option<Check> {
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
        None => check("Relay", Verdict::Skipped, "The pods have yet to join"),
    })
}

/// The operator has compared the spec with what the broker shows.
fn settings(status: &Status) -> Vec<Check> {
    let judged = [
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
    let found = judged.into_iter().filter_map(|(kind, abnormal, name, result)| {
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
