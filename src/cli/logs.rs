//! `evenkeel logs`: the logs of all of a ConsumerGroup's pods, also across a rollout.

use std::{collections::HashSet, time::Duration};

use anyhow::{bail, ensure};
use futures::{AsyncBufReadExt, StreamExt, stream::FuturesUnordered};
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::{
    Api, ResourceExt,
    api::{ListParams, LogParams},
};

use super::{
    cluster::{Flags, parse_duration, parse_name, reworded},
    output::{plain, print},
};
use crate::api;

const POLL_INTERVAL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    /// The ConsumerGroup
    #[arg(value_parser = parse_name)]
    name: String,
    /// Keep printing, and pick up new pods
    #[arg(long, short)]
    follow: bool,
    /// The container to read. The default is the consumer; evenkeel-relay and evenkeel-gate work too
    #[arg(long, short, value_name = "NAME")]
    container: Option<String>,
    /// Only the last lines of each pod. -1 means all
    #[arg(long, value_name = "LINES", allow_negative_numbers = true)]
    tail: Option<i64>,
    /// Only lines newer than this, as in 90s or 5m
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    since: Option<Duration>,
    /// Print the logs from before each container's last restart
    #[arg(long, short, conflicts_with = "follow")]
    previous: bool,
    /// Start each line with its timestamp
    #[arg(long)]
    timestamps: bool,
    #[command(flatten)]
    cluster: Flags,
}

pub async fn run(args: Args, earlier: Flags) -> anyhow::Result<()> {
    let (name, cluster) = (&args.name, args.cluster.clone().or(earlier).connect_for_streams().await?);
    ensure!(cluster.group(name).await?.spec.has_pods(), "{name} runs no pods of its own; use kubectl logs");
    let (pods, selector) =
        (cluster.api::<Pod>(), ListParams::default().labels(&format!("{}={name}", api::GROUP_LABEL)));
    let listed = pods.list(&selector).await.map_err(reworded)?.items;
    let chosen = |pod: &Pod| containers(pod).any(|container| is_chosen(&args, pod, container));
    if let Some(container) = &args.container
        && !listed.is_empty()
        && !listed.iter().any(chosen)
    {
        bail!("no pod of {name} has a container {container:?}");
    }
    let mut begun = HashSet::new();
    let mut new_logs = |listed: Vec<Pod>| {
        let started = listed.iter().filter_map(|pod| Some((pod.name_any(), with_log(&args, pod)?)));
        let new = started.filter(|(pod, container)| begun.insert((pod.clone(), container.restart_count)));
        new.map(|(pod, container)| copy(&pods, pod, container.name.clone(), &args)).collect::<Vec<_>>()
    };
    let logs = new_logs(listed);
    if !args.follow {
        ensure!(!logs.is_empty(), "no pod of {name} has {}", if args.previous { "restarted" } else { "started" });
        for log in logs {
            log.await?;
        }
        return Ok(());
    }
    let (mut logs, mut polls) = (FuturesUnordered::from_iter(logs), tokio::time::interval(POLL_INTERVAL));
    loop {
        tokio::select! {
            Some(ended) = logs.next() => ended?,
            _ = polls.tick() => match pods.list(&selector).await {
                Ok(listed) => logs.extend(new_logs(listed.items)),
                Err(error) => eprintln!("warning: {}", reworded(error)),
            },
        }
    }
}

fn containers(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    pod.status.iter().flat_map(|it| it.container_statuses.iter().chain(&it.init_container_statuses)).flatten()
}

fn is_chosen(args: &Args, pod: &Pod, container: &ContainerStatus) -> bool {
    let name = args.container.as_ref().or(pod.annotations().get(api::CONTAINER_ANNOTATION));
    name.is_some_and(|name| name.trim().eq_ignore_ascii_case(&container.name))
}

fn with_log<'a>(args: &Args, pod: &'a Pod) -> Option<&'a ContainerStatus> {
    let has_log = |it: &&ContainerStatus| if args.previous { it.restart_count > 0 } else { it.container_id.is_some() };
    containers(pod).find(|container| is_chosen(args, pod, container)).filter(has_log)
}

/// Prints one container's log. A failure is only a warning, because a pod may be deleted at any time.
async fn copy(pods: &Api<Pod>, pod: String, container: String, args: &Args) -> anyhow::Result<()> {
    let params = LogParams {
        container: Some(container),
        follow: args.follow,
        previous: args.previous,
        timestamps: args.timestamps,
        tail_lines: args.tail.filter(|lines| *lines >= 0),
        since_seconds: args.since.and_then(|since| since.as_secs().try_into().ok()).filter(|seconds| *seconds > 0),
        ..LogParams::default()
    };
    let warn = |error: &dyn std::fmt::Display| eprintln!("warning: {pod}: {}", plain(&error.to_string()));
    let mut log = match pods.log_stream(&pod, &params).await {
        Ok(log) => Box::pin(log),
        Err(kube::Error::Api(status)) if status.code == 403 => bail!("{}", status.message),
        Err(error) => {
            warn(&reworded(error));
            return Ok(());
        }
    };
    let mut line = Vec::new();
    while log.read_until(b'\n', &mut line).await.inspect_err(|error| warn(error)).is_ok_and(|bytes| bytes > 0) {
        print(format!("[{pod}] {}", String::from_utf8_lossy(&std::mem::take(&mut line))))?;
    }
    Ok(())
}
