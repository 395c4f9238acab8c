//! `evenkeel doctor`: checks what a ConsumerGroup needs and whether it is reading, and says what to do if not.

mod check;
mod consumers;
mod kafka;
mod rbac;

use std::{collections::BTreeMap, sync::Arc};

use anyhow::bail;
use jiff::Timestamp;
use kube::{ResourceExt, api::ListParams};

use self::check::{Check, Verdict, check, joined_groups, operator, relay, settings, table_row};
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
    /// Connect to Kafka from this machine, with the resource's Secrets, instead of asking the operator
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
    checks.extend(joined_groups(&group, &status));
    checks.extend(consumers::pods(&cluster, &group).await);
    checks.extend(consumers::partitions(&group, &status));
    checks.extend(relay(&group, &status).into_iter().chain(settings(&status)));
    checks.extend(budgets(&cluster, &group, &status).await);
    print(match args.output {
        Format::Json => serde_json::to_string_pretty(&checks)?,
        Format::Table => checks.iter().map(table_row).collect(),
    })?;
    match checks.iter().filter(|check| check.result == Verdict::Failed).count() {
        0 => Ok(()),
        failed => bail!("{} failed", count(failed, "check")),
    }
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

/// The operator lists disruption budgets only every few minutes, so its condition is used only if we cannot list them.
async fn budgets(cluster: &Cluster, group: &ConsumerGroup, status: &Status) -> Option<Check> {
    if group.spec.disruption_budget.is_none() || !group.spec.has_pods() {
        return None;
    }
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
