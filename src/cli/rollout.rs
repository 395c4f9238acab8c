//! `evenkeel rollout`: the changes to a resource that steer its rollout.

use std::io::Write;

use anyhow::{Context, bail};
use comfy_table::{Table, presets};
use jiff::Timestamp;
use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::{
    Api, Client, Config, ResourceExt,
    api::{Patch, PatchParams, PostParams},
    config::KubeConfigOptions,
};
use serde_json::{Value, json};

use crate::{
    api::{self, ConsumerGroup},
    controller::history,
};

const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
/// Not the operator's, which takes what its own manager wrote for its own doing.
const MANAGER: &str = "evenkeel-rollout";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    /// The default is the context's.
    #[arg(long, short, global = true)]
    namespace: Option<String>,
    /// The kubeconfig's context to use.
    #[arg(long, global = true)]
    context: Option<String>,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the revisions that are kept.
    History { name: String },
    /// Go back to an earlier revision.
    Undo {
        name: String,
        /// Its number in the history. The default is the last good revision, or else the one before the present.
        #[arg(long)]
        to_revision: Option<i64>,
    },
    /// Replace all pods, with no other change.
    Restart { name: String },
    /// Replace no further pod for now.
    Pause { name: String },
    /// Go on with a paused rollout.
    Resume { name: String },
    /// Roll out the present revision without waiting for it to prove itself, or for the group to settle.
    Force { name: String },
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let config = match args.context {
        None => Config::infer().await.context("found no cluster: set KUBECONFIG")?,
        context => Config::from_kubeconfig(&KubeConfigOptions { context, ..KubeConfigOptions::default() }).await?,
    };
    let namespace = args.namespace.unwrap_or_else(|| config.default_namespace.clone());
    let client = Client::try_from(config)?;
    let (groups, revisions) =
        (Api::<ConsumerGroup>::namespaced(client.clone(), &namespace), Api::namespaced(client, &namespace));
    let (Verb::History { name }
    | Verb::Undo { name, .. }
    | Verb::Restart { name }
    | Verb::Pause { name }
    | Verb::Resume { name }
    | Verb::Force { name }) = &args.verb;
    // kubectl's kind/name works too.
    let name = name.rsplit('/').next().unwrap_or(name);
    let group = groups
        .get_opt(name)
        .await?
        .with_context(|| format!("there is no ConsumerGroup {name:?} in namespace {namespace:?}"))?;
    let revision =
        group.spec.revision().with_context(|| format!("{name} has no spec.template, so it has no rollouts"))?;
    let merge = async |patch: Value, done: &str| {
        let params = PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() };
        groups.patch(name, &params, &Patch::Merge(patch)).await.map(|_| format!("{name} {done}"))
    };
    let pause = |paused: bool| json!({"spec": {"rollout": {"paused": paused}}});
    let said = match args.verb {
        Verb::History { .. } => table(&group, &history::list(&revisions, &group).await?),
        Verb::Undo { to_revision, .. } => {
            let stored = history::list(&revisions, &group).await?;
            undo(&groups, group, &stored, to_revision).await?
        }
        Verb::Restart { .. } | Verb::Force { .. } if group.spec.rollout.paused => {
            bail!("{name} is paused; first run: evenkeel rollout resume {name}")
        }
        Verb::Restart { .. } => {
            let metadata = json!({"annotations": {RESTARTED_AT: Timestamp::now()}});
            merge(json!({"spec": {"template": {"metadata": metadata}}}), "restarted").await?
        }
        Verb::Pause { .. } => merge(pause(true), "paused").await?,
        Verb::Resume { .. } => merge(pause(false), "resumed").await?,
        Verb::Force { .. } => {
            let patch = json!({"metadata": {"annotations": {api::FORCE_ANNOTATION: format!("{revision} {}", Timestamp::now())}}});
            merge(patch, &format!("is forced to revision {revision}")).await?
        }
    };
    Ok(writeln!(std::io::stdout(), "{said}")?)
}

fn good_revision(group: &ConsumerGroup) -> Option<&str> {
    group.status.as_ref()?.good_revision.as_deref()
}

fn table(group: &ConsumerGroup, stored: &[ControllerRevision]) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(["REVISION", "NAME", "STATE", "IMAGES", "CHANGE-CAUSE"]);
    let present = group.spec.revision();
    for one in stored {
        let name = history::name_of(one);
        let states = [("present", present.as_deref()), ("good", good_revision(group))];
        let states: Vec<_> = states.into_iter().filter(|(_, which)| *which == name).map(|(state, _)| state).collect();
        let containers = one.data.0["template"]["spec"]["containers"].as_array().into_iter().flatten();
        let images: Vec<_> = containers.filter_map(|container| container["image"].as_str()).collect();
        let cause = one.annotations().get(api::CHANGE_CAUSE_ANNOTATION).map_or("", String::as_str);
        let cells =
            [&one.revision.unwrap_or(0).to_string(), name.unwrap_or(""), &states.join(","), &images.join(","), cause];
        table.add_row(cells.map(|cell| cell.replace(char::is_control, " ")));
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 3)));
    table.trim_fmt()
}

async fn undo(
    groups: &Api<ConsumerGroup>,
    mut group: ConsumerGroup,
    stored: &[ControllerRevision],
    number: Option<i64>,
) -> anyhow::Result<String> {
    let (name, present) = (group.name_any(), group.spec.revision());
    let earlier = || stored.iter().rev().filter(|one| history::name_of(one) != present.as_deref());
    let chosen = match number {
        Some(_) => stored.iter().find(|one| one.revision == number),
        None => earlier().find(|one| history::name_of(one) == good_revision(&group)).or(earlier().next()),
    };
    let chosen =
        chosen.with_context(|| format!("{name} has no such revision; see: evenkeel rollout history {name}"))?;
    let content = history::content(chosen).context("that revision was stored by a newer release")?;
    let params = PostParams { field_manager: Some(MANAGER.into()), ..PostParams::default() };
    // The operator's writes to status come between our read and our write, so only a change of the spec gives up.
    loop {
        let update = ConsumerGroup { spec: content.clone().applied_to(group.spec.clone()), ..group.clone() };
        match groups.replace(&name, &params, &update).await {
            Err(kube::Error::Api(status)) if status.code == 409 => group = groups.get(&name).await?,
            outcome => break outcome.map(drop)?,
        }
        if group.spec.revision() != present {
            bail!("{name} was changed meanwhile; look at it and try again");
        }
    }
    Ok(format!("{name} rolled back to revision {}", history::name_of(chosen).unwrap_or_default()))
}
