//! `evenkeel status`: the resource, with the operator's live view of its group.

mod page;

use std::{
    collections::{BTreeSet, HashMap},
    io::IsTerminal,
    time::Duration,
};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{ResourceExt, api::ListParams};

use self::page::{Report, size_is_advice};
use super::{
    cluster::{Cluster, Flags, parse_name},
    output::{Format, plain, print},
};
use crate::{
    api::{ConsumerGroup, Status, View},
    group::source::Topics,
};

const REFRESH: Duration = Duration::from_secs(2);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
pub struct Args {
    /// The ConsumerGroup
    #[arg(value_parser = parse_name)]
    name: String,
    /// Keep printing as it changes. With -o json, each change is one line
    #[arg(long, short)]
    watch: bool,
    /// How to print it
    #[arg(short, long, value_name = "FORMAT", default_value = "table", ignore_case = true)]
    output: Format,
    #[command(flatten)]
    cluster: Flags,
}

pub async fn run(args: Args, earlier: Flags) -> anyhow::Result<()> {
    let cluster = args.cluster.or(earlier).connect().await?;
    let redraws = args.watch && std::io::stdout().is_terminal();
    let (mut latest, mut shown) = (fetch_report(&cluster, &args.name).await?, None);
    loop {
        if shown.as_ref() != Some(&latest) {
            print(match args.output {
                Format::Json if args.watch => serde_json::to_string(&latest)?,
                Format::Json => serde_json::to_string_pretty(&latest)?,
                Format::Table if redraws => format!("{CLEAR_SCREEN}{}", page::render(&latest, Timestamp::now())),
                Format::Table => page::render(&latest, Timestamp::now()),
            })?;
        }
        if !args.watch {
            return Ok(());
        }
        shown = Some(latest);
        latest = loop {
            tokio::time::sleep(REFRESH).await;
            match fetch_report(&cluster, &args.name).await {
                Ok(report) => break report,
                Err(error) => eprintln!("warning: {}", plain(&format!("{error:#}"))),
            }
        };
    }
}

async fn fetch_report(cluster: &Cluster, name: &str) -> anyhow::Result<Report> {
    let group = cluster.group(name).await?;
    let status = group.status.clone().unwrap_or_default();
    let (mut view, not_live) = match cluster.view(&group).await {
        Ok(view) => (view, None),
        Err(error) => (stored_view(&status), Some(format!("{error:#}"))),
    };
    name_other_pods(cluster, &group, &mut view).await;
    Ok(Report {
        name: name.into(),
        namespace: cluster.namespace.clone(),
        group: group.spec.group_id(name).into(),
        replicas: status.replicas,
        ready_replicas: status.ready_replicas,
        target_lag_seconds: group.spec.scaling.target_lag_seconds,
        conditions: status.conditions,
        unread: status.unread,
        size_is_advice: size_is_advice(&group),
        not_live,
        other_topics: other_topics(&group, &view),
        view,
    })
}

fn other_topics(group: &ConsumerGroup, view: &View) -> BTreeSet<String> {
    let Ok((_, query)) = group.spec.source(&group.name_any()) else { return BTreeSet::new() };
    let is_named = |topic: &String| match &query.topics {
        Topics::Named(names) => names.contains(topic),
        Topics::Matching(pattern) => pattern.matches(topic),
        Topics::Subscribed => true,
    };
    let assigned = view.pods.iter().flat_map(|holder| &holder.partitions).map(|partition| &partition.topic);
    assigned.filter(|topic| !is_named(topic)).cloned().collect()
}

fn stored_view(status: &Status) -> View {
    let Status { state, lag, lag_seconds, desired_replicas, size_reason, rebalances, advice, .. } = status.clone();
    View { state, lag, lag_seconds, desired_replicas, size_reason, rebalances, advice, ..View::default() }
}

/// The operator does not watch a Deployment's pods, so find each member's pod by its address, if the user may list pods.
async fn name_other_pods(cluster: &Cluster, group: &ConsumerGroup, view: &mut View) {
    if group.spec.has_pods() || view.pods.is_empty() {
        return;
    }
    let pods = cluster.api::<Pod>().list(&ListParams::default().fields("status.phase=Running").match_any()).await;
    let pods =
        pods.into_iter().flatten().filter(|pod| pod.spec.as_ref().is_some_and(|spec| spec.host_network != Some(true)));
    let names: HashMap<_, _> =
        pods.filter_map(|pod| Some((pod.status.as_ref()?.pod_ip.clone()?, pod.name_any()))).collect();
    for holder in &mut view.pods {
        if let Some(name) = holder.host.as_ref().and_then(|host| names.get(host)) {
            holder.name.clone_from(name);
        }
    }
}
