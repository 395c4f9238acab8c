//! `evenkeel list`: one line for each ConsumerGroup.

use kube::{Api, ResourceExt, api::ListParams};
use serde::Serialize;

use super::{
    cluster::{Flags, reworded},
    output::{Format, print, table},
};
use crate::{
    api::{ConsumerGroup, RolloutState},
    telemetry::unread_count,
};

#[derive(clap::Args)]
pub struct Args {
    /// List the ConsumerGroups of every namespace
    #[arg(long, short = 'A')]
    all_namespaces: bool,
    /// List only those with these labels, as in team=shop
    #[arg(long, short = 'l', value_name = "LABELS")]
    selector: Option<String>,
    /// How to print them
    #[arg(short, long, value_name = "FORMAT", default_value = "table", ignore_case = true)]
    output: Format,
    #[command(flatten)]
    cluster: Flags,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    namespace: String,
    name: String,
    group: String,
    ready_replicas: Option<u32>,
    replicas: Option<u32>,
    lag: Option<i64>,
    lag_seconds: Option<u32>,
    unread_partitions: Option<u32>,
    rollout: Option<RolloutState>,
    /// The reason of the Ready condition.
    status: Option<String>,
}

impl Row {
    fn of(group: ConsumerGroup) -> Self {
        let (namespace, name) = (group.namespace().unwrap_or_default(), group.name_any());
        let status = group.status.unwrap_or_default();
        Self {
            namespace,
            group: group.spec.group_id(&name).into(),
            name,
            ready_replicas: status.ready_replicas,
            replicas: status.replicas,
            lag: status.lag,
            lag_seconds: status.lag_seconds,
            unread_partitions: unread_count(&status),
            rollout: status.rollout.as_ref().map(|rollout| rollout.state),
            status: status.condition("Ready").map(|ready| ready.reason.clone()),
        }
    }

    fn cells(self) -> [String; 9] {
        let pods =
            self.replicas.map(|all| self.ready_replicas.map_or(all.to_string(), |ready| format!("{ready}/{all}")));
        [
            Some(self.namespace),
            Some(self.name),
            Some(self.group),
            pods,
            self.lag.map(|records| records.to_string()),
            self.lag_seconds.map(|seconds| format!("{seconds} s")),
            self.unread_partitions.map(|partitions| partitions.to_string()),
            self.rollout.map(|state| format!("{state:?}")),
            self.status,
        ]
        .map(|cell| cell.unwrap_or_else(|| "-".into()))
    }
}

pub async fn run(args: Args, earlier: Flags) -> anyhow::Result<()> {
    let cluster = args.cluster.or(earlier).connect().await?;
    let api: Api<ConsumerGroup> = if args.all_namespaces { Api::all(cluster.client.clone()) } else { cluster.api() };
    let listed = api.list(&ListParams { label_selector: args.selector, ..ListParams::default() }).await;
    let rows: Vec<_> = listed.map_err(reworded)?.into_iter().map(Row::of).collect();
    match args.output {
        Format::Json => print(serde_json::to_string_pretty(&rows)?),
        Format::Table if rows.is_empty() => {
            let place =
                if args.all_namespaces { String::new() } else { format!(" in namespace {}", cluster.namespace) };
            eprintln!("No ConsumerGroup found{place}");
            Ok(())
        }
        Format::Table => {
            let header = ["NAMESPACE", "NAME", "GROUP", "PODS", "LAG", "WAIT", "UNREAD", "ROLLOUT", "STATUS"];
            print(table(header, rows.into_iter().map(Row::cells)))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn unread_partitions_are_counted_and_unknown_is_not_zero() {
        let cell = |value: &str, unread| {
            let condition = json!({"type": "PartitionsRead", "status": value, "reason": "", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
            let group =
                json!({"metadata": {"name": "a"}, "spec": {}, "status": {"conditions": [condition], "unread": unread}});
            Row::of(serde_json::from_value(group).unwrap()).cells()[6].clone()
        };
        assert_eq!(cell("False", json!({"count": 4, "partitions": []})), "4");
        assert_eq!([cell("True", json!(null)), cell("Unknown", json!(null))], ["0", "-"]);
    }
}
