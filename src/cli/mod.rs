//! The commands.

mod inspect;

use std::process::ExitCode;

use clap::Parser;

/// Runs Kafka consumers on Kubernetes: sized to their partitions, rolled without rebalances.
#[derive(Parser)]
#[command(name = "evenkeel", version)]
enum Command {
    /// Show one consumer group's members and lag. Needs no Kubernetes.
    Inspect(inspect::Args),
}

/// Runs the command named on the command line.
#[tokio::main]
pub async fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Inspect(args) => inspect::run(args).await,
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
