//! The command's flags.

use std::path::PathBuf;

use crate::{cli::cluster::Flags, group::names::Mechanism};

#[derive(clap::Args)]
pub struct Args {
    /// The workload, as in deployment/orders. With no -f it is read from the cluster
    #[arg(value_name = "KIND/NAME", required_unless_present = "filename")]
    pub workload: Option<String>,
    /// Files or directories of manifests; - is standard input
    #[arg(long, short, value_name = "FILE", num_args = 1..)]
    pub filename: Vec<PathBuf>,
    /// Read the directories within those directories too
    #[arg(long, short = 'R')]
    pub recursive: bool,
    /// How much the ConsumerGroup is to do
    #[arg(long, value_name = "STEP", default_value = "template", ignore_case = true)]
    pub to: Step,
    /// Add the relay, so that rolls cost no rebalance, and point the app's variables at it
    #[arg(long)]
    pub relay: bool,
    /// The lag target that stands in for KEDA's lagThreshold [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(5..=604_800))]
    pub target_lag_seconds: Option<u32>,
    /// The brokers, if the manifests do not say
    #[arg(long, value_name = "LIST", visible_alias = "bootstrap-server")]
    pub bootstrap_servers: Option<String>,
    /// The group's id, if the manifests do not say
    #[arg(long, value_name = "ID")]
    pub group: Option<String>,
    /// The SASL mechanism, if only a Secret says
    #[arg(long, value_name = "NAME")]
    pub sasl_mechanism: Option<Mechanism>,
    /// Print the resource even if something that it needs is missing
    #[arg(long)]
    pub draft: bool,
    /// How to print it
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml", ignore_case = true)]
    pub output: Format,
    #[command(flatten)]
    pub cluster: Flags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Step {
    /// Only report on the group
    Observe,
    /// Size the workload, in place of its autoscaler
    #[value(alias = "workloadRef")]
    WorkloadRef,
    /// Run the pods, in place of the workload
    Template,
    /// Run the pods, and keep the Deployment at zero replicas for its template
    #[value(alias = "templateRef")]
    TemplateRef,
}

impl Step {
    pub fn runs_pods(self) -> bool {
        matches!(self, Self::Template | Self::TemplateRef)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Yaml,
    Json,
}
