//! The commands. Linked as `kubectl-evenkeel`, the same program is a kubectl plugin.

mod access;
mod cluster;
mod convert;
mod doctor;
mod inspect;
mod list;
mod logs;
mod offsets;
mod output;
mod reference;
#[cfg(test)]
mod released_data;
mod rollout;
mod run;
mod set;
mod status;
mod text;

use std::{
    env,
    os::unix::process::CommandExt,
    process::{self, ExitCode},
};

use clap::{CommandFactory, Parser};

use self::{cluster::Flags, output::print};
use crate::sidecar::launch::relay;

/// Runs Kafka consumers on Kubernetes: sized to their partitions, rolled without rebalances.
#[derive(Parser)]
#[command(name = "evenkeel", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    // kubectl takes these before its command too.
    #[command(flatten)]
    cluster: Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show a ConsumerGroup's pods, partitions and lag, the reason for its size, its rebalances and advice.
    Status(status::Args),
    /// List the ConsumerGroups, with their pods, lag and rollouts.
    #[command(alias = "ls", alias = "get")]
    List(list::Args),
    /// Print the logs of a ConsumerGroup's pods.
    Logs(logs::Args),
    /// Change a ConsumerGroup's images.
    Set(set::Args),
    /// Follow or steer a ConsumerGroup's rollout.
    Rollout(rollout::Args),
    /// Reset or export a ConsumerGroup's offsets, to skip or replay records.
    Offsets(offsets::Args),
    /// Check a ConsumerGroup's connection, ACLs, RBAC and settings.
    Doctor(doctor::Args),
    /// Write a ConsumerGroup for a Deployment or StatefulSet, and its KEDA ScaledObject.
    Convert(convert::Args),
    /// Show one consumer group's members and lag. Needs no Kubernetes.
    Inspect(Box<inspect::Args>),
    /// Run the operator.
    Run(Box<run::Args>),
    /// Print the CustomResourceDefinition.
    Crd {
        /// Print its fields as a page of Markdown instead.
        #[arg(long)]
        reference: bool,
        /// Print that of KafkaConnection, which only kafkaRef needs.
        #[arg(long, conflicts_with = "reference")]
        connection: bool,
        /// Print that of OffsetReset.
        #[arg(long, conflicts_with_all = ["reference", "connection"])]
        reset: bool,
    },
    /// Print a shell's completions, as in: source <(evenkeel completion bash)
    #[command(alias = "completions")]
    Completion {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// The sidecar that the operator adds to pods. Its settings are variables.
    #[command(hide = true, name = relay::COMMAND)]
    Relay {
        #[arg(value_parser = [relay::AWAIT_PORTS])]
        hook: Option<String>,
    },
}

/// Runs the command named on the command line.
pub fn main() -> ExitCode {
    let Cli { command, cluster } = Cli::parse();
    let outcome = match command {
        Command::Status(args) => on_all_cores(status::run(args, cluster)),
        Command::List(args) => on_all_cores(list::run(args, cluster)),
        Command::Logs(args) => on_all_cores(logs::run(args, cluster)),
        Command::Set(args) => on_all_cores(set::run(args, cluster)),
        Command::Rollout(args) => on_all_cores(rollout::run(args, cluster)),
        Command::Offsets(args) => on_all_cores(offsets::run(args, cluster)),
        Command::Doctor(args) => on_all_cores(doctor::run(args, cluster)),
        Command::Convert(args) => on_all_cores(convert::run(args, cluster)),
        Command::Inspect(args) => on_all_cores(inspect::run(*args)),
        Command::Run(_) if cluster != Flags::default() => Err(anyhow::anyhow!("write the operator's flags after run")),
        Command::Run(args) => on_all_cores(run::run(*args)),
        Command::Crd { reference: true, .. } => print(reference::page()),
        Command::Crd { connection: true, .. } => print_crd(&crate::api::connection_crd()),
        Command::Crd { reset: true, .. } => print_crd(&crate::api::reset_crd()),
        Command::Crd { .. } => print_crd(&crate::api::crd()),
        Command::Completion { shell } => print_completions(shell),
        Command::Relay { hook } => exec_relay(hook),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as `head` does.
        Err(error) if error.is::<output::ReaderGone>() => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

#[tokio::main]
async fn on_all_cores(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    command.await
}

/// Replaces this process with the relay, so that none of this larger program stays in memory.
fn exec_relay(argument: Option<String>) -> anyhow::Result<()> {
    let program = env::current_exe()?.with_file_name(relay::PROGRAM);
    let error = process::Command::new(&program).args(argument).exec();
    anyhow::bail!("cannot run {}: {error}", program.display())
}

fn print_crd(crd: &serde_json::Value) -> anyhow::Result<()> {
    print(format!("# Generated by `evenkeel crd`. Do not edit.\n{}", crate::yaml::to_string(crd)?))
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "evenkeel", &mut script);
    print(String::from_utf8(script)?)
}
