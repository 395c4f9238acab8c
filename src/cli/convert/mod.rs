//! `evenkeel convert`: a ConsumerGroup for a workload and its autoscaler.
//!
//! Each setting is taken out of its object as it is carried over, so whatever is left at the end is what to report.

mod authentication;
mod environment;
mod fields;
mod fitting;
mod inputs;
mod scaled_object;
mod trigger;
mod workload;

use std::path::PathBuf;

use anyhow::{Context, bail};
use serde_json::{Value, json};

use self::{environment::Environment, fields::Fields, inputs::Objects};
use super::{
    cluster::Flags,
    output::{plain, print},
};
use crate::{
    api::{self, ConsumerGroup},
    group::names::Mechanism,
    yaml,
};

#[derive(clap::Args)]
pub struct Args {
    /// The workload, as in deployment/orders. With no -f it is read from the cluster
    #[arg(value_name = "KIND/NAME", required_unless_present = "filename")]
    workload: Option<String>,
    /// Files or directories of manifests; - is standard input
    #[arg(long, short, value_name = "FILE", num_args = 1..)]
    filename: Vec<PathBuf>,
    /// How much the ConsumerGroup is to do
    #[arg(long, value_name = "STEP", default_value = "template", ignore_case = true)]
    to: Step,
    /// The lag target that stands in for KEDA's lagThreshold [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(5..=604_800))]
    target_lag_seconds: Option<u32>,
    /// The brokers, if the manifests do not say
    #[arg(long, value_name = "LIST", visible_alias = "bootstrap-server")]
    bootstrap_servers: Option<String>,
    /// The group's id, if the manifests do not say
    #[arg(long, value_name = "ID")]
    group: Option<String>,
    /// The SASL mechanism, if only a Secret says
    #[arg(long, value_name = "NAME")]
    sasl_mechanism: Option<Mechanism>,
    /// How to print it
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml", ignore_case = true)]
    output: Format,
    #[command(flatten)]
    cluster: Flags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Step {
    /// Only report on the group
    Observe,
    /// Size the workload, in place of its autoscaler
    #[value(alias = "workloadRef")]
    WorkloadRef,
    /// Run the pods, in place of the workload
    Template,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

/// One ConsumerGroup in the making.
struct Draft<'a> {
    args: &'a Args,
    objects: &'a Objects,
    /// The workload's, if its manifest names one.
    namespace: Option<&'a str>,
    spec: Value,
    /// For the user: what is lost or changed.
    notes: Vec<String>,
}

pub async fn run(args: Args, earlier: Flags) -> anyhow::Result<()> {
    let flags = args.cluster.clone().or(earlier);
    let namespace = flags.namespace.clone();
    let objects = match &args.workload {
        Some(workload) if args.filename.is_empty() => Objects::fetch(&flags.connect().await?, workload).await?,
        _ => Objects::read(&args.filename)?,
    };
    let (mut groups, mut notes) = (Vec::new(), Vec::new());
    for workload in objects.workloads(args.workload.as_deref(), &mut notes)? {
        let label = fields::label(workload);
        let group = convert(workload, &objects, &args, namespace.as_deref(), &mut notes);
        groups.push(group.with_context(|| format!("cannot convert {label}"))?);
    }
    notes.iter().for_each(|note| eprintln!("{}", plain(note)));
    print(match (args.output, &groups[..]) {
        (Format::Yaml, _) => groups.iter().map(yaml::write_manifest).collect::<Result<Vec<_>, _>>()?.join("---\n"),
        (Format::Json, [only]) => serde_json::to_string_pretty(only)?,
        (Format::Json, _) => {
            serde_json::to_string_pretty(&json!({"apiVersion": "v1", "kind": "List", "items": groups}))?
        }
    })
}

fn convert(
    object: &Value,
    objects: &Objects,
    args: &Args,
    default_namespace: Option<&str>,
    notes: &mut Vec<String>,
) -> anyhow::Result<Value> {
    let namespace = object["metadata"]["namespace"].as_str();
    let mut draft = Draft { args, objects, namespace, spec: json!({}), notes: Vec::new() };
    let scaled_object = objects.autoscaler_of(object, "ScaledObject");
    let container = scaled_object.and_then(|it| it["spec"]["scaleTargetRef"]["envSourceContainerName"].as_str());
    let environment = Environment::of(object, container, objects)?;
    match scaled_object {
        Some(scaled_object) => scaled_object::carry(Fields::of(scaled_object), &environment, &mut draft)?,
        None => workload::keep_size(object, &mut draft)?,
    }
    environment.fill_in(&mut draft)?;
    let mut metadata = workload::metadata(object);
    if let Some(namespace) = namespace.or(default_namespace) {
        metadata["namespace"] = namespace.into();
    }
    workload::carry(object, &environment, &mut draft)?;
    let mut group = json!({
        "apiVersion": "kafka.evenkeel.dev/v1alpha1", "kind": "ConsumerGroup", "metadata": metadata, "spec": draft.spec,
    });
    fitting::fit(&mut group["spec"], &api::crd(), &mut draft.notes)?;
    let typed: ConsumerGroup = serde_json::from_value(group.clone())?;
    let name = typed.metadata.name.as_deref().context("it has no metadata.name")?;
    if name.len() > 63 {
        bail!("its name is longer than the 63 characters that a ConsumerGroup may have; rename it");
    }
    typed.spec.source(name).map_err(|problem| anyhow::anyhow!(problem.message))?;
    notes.append(&mut draft.notes);
    Ok(group)
}

impl Draft<'_> {
    /// `path` has dots between its keys. `None` sets nothing.
    fn set(&mut self, path: &str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            *path.split('.').fold(&mut self.spec, |object, key| &mut object[key]) = value.into();
        }
    }

    fn get(&self, path: &str) -> &Value {
        path.split('.').fold(&self.spec, |object, key| &object[key])
    }

    fn lost(&mut self, fields: &Fields, path: &str, why: &str) {
        self.notes.push(format!("not carried over: {}: {why}", fields.name(path)));
    }

    fn note(&mut self, text: impl std::fmt::Display) {
        self.notes.push(format!("note: {text}"));
    }

    /// Names whatever has not been taken from `path`. `reasons` are by a field's last key.
    fn report_rest(&mut self, fields: &mut Fields, path: &str, reasons: &[(&str, &str)]) {
        for path in fields.take_rest(path) {
            let reason = reasons.iter().find(|(key, _)| path.split('.').any(|part| part == *key));
            self.lost(fields, &path, reason.map_or("Evenkeel has no such setting", |(_, why)| why));
        }
    }
}
