//! `evenkeel rollout`: follows a resource's rollout, and makes the changes that steer it.

mod progress;
mod revisions;

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use super::{
    cluster::{Flags, parse_name, reworded},
    output::{Format, print},
};
use crate::{
    api::{self, ConsumerGroup, Status},
    controller::history,
};

const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
/// This field manager differs from the operator's, so that the operator sees these writes as a user's edits.
const MANAGER: &str = "evenkeel-rollout";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    cluster: Flags,
}

#[derive(clap::Args)]
struct Target {
    /// The ConsumerGroup
    #[arg(value_parser = parse_name)]
    name: String,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "table", ignore_case = true)]
    output: Format,
    #[command(flatten)]
    cluster: Flags,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Wait until the pods are updated and every partition is being read. Exits with 1 if the rollout fails, stalls or times out.
    Status {
        #[command(flatten)]
        waiting: progress::Waiting,
        #[command(flatten)]
        target: Target,
    },
    /// List the revisions that are kept.
    History(Target),
    /// Go back to an earlier revision.
    Undo {
        /// Its number in the history. The default is the last good revision, or else the previous one.
        #[arg(long)]
        to_revision: Option<i64>,
        #[command(flatten)]
        target: Target,
    },
    /// Replace all pods, with no other change.
    Restart(Target),
    /// Pause the rollout, so that no more pods are replaced.
    Pause(Target),
    /// Resume a paused rollout.
    Resume(Target),
    /// Try a failed revision again.
    Retry(Target),
    /// Roll out the current revision without waiting for it to prove itself, or for the group to settle.
    Force(Target),
}

pub async fn run(args: Args, earlier: Flags) -> anyhow::Result<()> {
    let (Verb::Status { target, .. }
    | Verb::History(target)
    | Verb::Undo { target, .. }
    | Verb::Restart(target)
    | Verb::Pause(target)
    | Verb::Resume(target)
    | Verb::Retry(target)
    | Verb::Force(target)) = &args.verb;
    let (name, cluster) = (&target.name, target.cluster.clone().or(args.cluster).or(earlier).connect().await?);
    let (group, groups) = (cluster.group(name).await?, cluster.api::<ConsumerGroup>());
    ensure!(group.spec.has_pods(), "{name} has no spec.template, so it has no rollouts");
    let merge = async |patch: Value, done: &str| {
        let params = PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() };
        groups.patch(name, &params, &Patch::Merge(patch)).await.map(|_| format!("{name} {done}")).map_err(reworded)
    };
    let pause = |paused: bool| json!({"spec": {"rollout": {"paused": paused}}});
    let message = match &args.verb {
        Verb::Status { waiting, .. } => return progress::follow(&cluster, group, waiting, target.output).await,
        Verb::History(_) => {
            let stored = history::list(&cluster.api(), &group).await?;
            let rows = revisions::rows(&group, &stored);
            return print(match target.output {
                Format::Table => revisions::table(&rows),
                Format::Json => serde_json::to_string_pretty(&rows)?,
            });
        }
        Verb::Undo { .. } | Verb::Restart(_) if let Some(source) = &group.spec.template_ref => {
            let verb = if matches!(args.verb, Verb::Undo { .. }) { "undo" } else { "restart" };
            bail!("{name} follows a Deployment; run: kubectl rollout {verb} deployment/{}", source.name.trim())
        }
        Verb::Undo { to_revision, .. } => {
            let stored = history::list(&cluster.api(), &group).await?;
            revisions::undo(&groups, MANAGER, group, &stored, *to_revision).await?
        }
        Verb::Restart(_) | Verb::Retry(_) | Verb::Force(_) if group.spec.rollout.paused => {
            bail!("{name} is paused; first run: evenkeel rollout resume {name}")
        }
        Verb::Restart(_) => {
            let metadata = json!({"annotations": {RESTARTED_AT: Timestamp::now()}});
            merge(json!({"spec": {"template": {"metadata": metadata}}}), "restarted").await?
        }
        Verb::Pause(_) => merge(pause(true), "paused").await?,
        Verb::Resume(_) => merge(pause(false), "resumed").await?,
        Verb::Retry(_) => {
            let abort = group.status.as_ref().and_then(Status::abort);
            let revision = &abort.with_context(|| format!("{name} has no revision that has failed"))?.revision;
            let patch = json!({"metadata": {"annotations": {api::RETRY_ANNOTATION: Timestamp::now()}}});
            merge(patch, &format!("tries revision {revision} again")).await?
        }
        Verb::Force(_) => {
            let revision = group.revision().with_context(|| format!("{name} has no revision yet"))?;
            let patch = json!({"metadata": {"annotations": {api::FORCE_ANNOTATION: format!("{revision} {}", Timestamp::now())}}});
            merge(patch, &format!("is forced to revision {revision}")).await?
        }
    };
    match target.output {
        Format::Table => print(message),
        Format::Json => print(json!({"name": name, "message": message})),
    }
}
