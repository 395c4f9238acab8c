//! `evenkeel convert`: a ConsumerGroup for a workload and its autoscaler.
//!
//! Each setting is taken out of its object as it is carried over, so whatever is left at the end is what to report.
//! If the result would not work, everything that it lacks is listed in its place.

/// A regular expression that is compiled at its first use.
macro_rules! pattern {
    ($text:expr) => {
        LazyLock::new(|| Regex::new($text).expect("the pattern is valid"))
    };
}

mod addresses;
mod args;
mod authentication;
mod consumer;
mod draft;
mod environment;
mod fields;
mod files;
mod fitting;
mod floor;
mod inputs;
mod joined;
mod relay;
mod scaled_object;
mod security;
mod stateful;
mod trigger;
mod workload;

use std::collections::BTreeSet;

use anyhow::{Context, anyhow, bail};
use serde_json::{Value, json};

pub use self::args::Args;
use self::args::{Format, Step};
use self::{draft::Draft, fields::text, inputs::Objects};
use super::{
    cluster::Flags,
    output::{plain, print},
};
use crate::{
    api::{self, ConsumerGroup},
    yaml,
};

pub async fn run(args: Args, earlier: Flags) -> anyhow::Result<()> {
    if args.relay && !args.to.runs_pods() {
        bail!("--relay adds a sidecar to the operator's own pods, so it needs --to template or template-ref");
    }
    let flags = args.cluster.clone().or(earlier);
    let namespace = flags.namespace.clone();
    let (mut notes, mut passed_over) = (Vec::new(), None);
    let objects = match &args.workload {
        Some(workload) if args.filename.is_empty() => Objects::fetch(&flags.connect().await?, workload).await?,
        _ => {
            let files = files::read(&args.filename, args.recursive)?;
            passed_over =
                files.passed_over.map(|folder| format!("{} was not read; pass -R to read it", folder.display()));
            Objects::of(files.documents, &mut notes)?
        }
    };
    let with_hint = |error: anyhow::Error| passed_over.iter().fold(error, |error, hint| anyhow!("{error:#}. {hint}"));
    let (mut resources, mut steps, mut missing) = (Vec::new(), Vec::new(), Vec::new());
    for workload in objects.workloads(args.workload.as_deref(), &mut notes).map_err(with_hint)? {
        let label = fields::label(workload);
        let mut draft = Draft::new(&args, &objects, objects.namespace_of(workload));
        let converted = convert(workload, &mut draft, namespace.as_deref());
        resources.extend(converted.with_context(|| format!("cannot convert {label}")).map_err(with_hint)?);
        if passed_over.is_some() && objects.autoscalers_of(workload).next().is_none() {
            return Err(with_hint(anyhow!("no autoscaler was found for {label}")));
        }
        notes.append(&mut draft.notes);
        steps.append(&mut draft.steps);
        missing.extend(draft.missing.iter().map(|what| what.replacen("missing", &format!("missing for {label}"), 1)));
    }
    let mut printed = BTreeSet::new();
    notes.iter().chain(&missing).filter(|note| printed.insert(*note)).for_each(|note| eprintln!("{}", plain(note)));
    if !missing.is_empty() && !args.draft {
        return Err(with_hint(anyhow!("the result would not work. Add what is missing, or pass --draft and edit it")));
    }
    print(match (args.output, &resources[..]) {
        (Format::Yaml, _) => {
            let comments: String = steps
                .iter()
                .map(|step| format!("# {}\n", step.replace(|c: char| !c.is_ascii_graphic(), " ")))
                .collect();
            comments + &resources.iter().map(yaml::write_manifest).collect::<Result<Vec<_>, _>>()?.join("---\n")
        }
        (Format::Json, [only]) => serde_json::to_string_pretty(only)?,
        (Format::Json, _) => {
            serde_json::to_string_pretty(&json!({"apiVersion": "v1", "kind": "List", "items": resources}))?
        }
    })
}

/// The workload's ConsumerGroup comes first.
fn convert(object: &Value, draft: &mut Draft, default_namespace: Option<&str>) -> anyhow::Result<Vec<Value>> {
    let scaled_object = draft.objects.autoscaler_of(object, "ScaledObject");
    let container = scaled_object.and_then(|it| it["spec"]["scaleTargetRef"]["envSourceContainerName"].as_str());
    let environment = addresses::consumers_settings(object, container, draft.objects)?;
    match scaled_object {
        Some(scaled_object) => scaled_object::carry(scaled_object, &environment, draft)?,
        None => workload::keep_size(object, draft)?,
    }
    addresses::fill_in_brokers(&environment, draft);
    joined::carry(object, draft);
    if !draft.knows_groups {
        addresses::fill_in_group(&environment, draft);
    }
    if !draft.has_trigger {
        security::carry_to_operator(&environment, draft);
    }
    consumer::carry(&environment, draft);
    workload::carry(object, &environment, draft)?;
    let metadata = workload::metadata(object);
    let further_groups = further_groups(&text(&metadata["name"]).context("it has no metadata.name")?, draft);
    let groups = [(metadata, draft.spec.take())].into_iter().chain(further_groups);
    let mut resources =
        groups.map(|(metadata, spec)| resource(metadata, spec, draft)).collect::<Result<Vec<_>, _>>()?;
    resources.append(&mut draft.autoscalers);
    if let Some(namespace) = draft.namespace.or(default_namespace) {
        resources.iter_mut().for_each(|resource| resource["metadata"]["namespace"] = namespace.into());
    }
    Ok(resources)
}

/// The metadata and the spec for each further group, which is to size the pods within the same bounds.
fn further_groups(host: &str, draft: &mut Draft) -> Vec<(Value, Value)> {
    let mut further_groups = Vec::new();
    for (number, mut spec) in (2..).zip(std::mem::take(&mut draft.further_groups)) {
        let scaling = draft.get("scaling");
        for field in ["maxReplicas", "targetLagSeconds"] {
            spec["scaling"][field] = scaling[field].clone();
        }
        spec["scaling"]["minReplicas"] = scaling["minReplicas"].as_u64().map(|least| least.min(1)).into();
        match (&scaling["sleep"]["afterSeconds"], scaling["minReplicas"] == 0) {
            (_, false) => spec["scaling"]["sleep"] = Value::Null,
            (Value::Null, true) => {}
            (seconds, true) => spec["scaling"]["sleep"]["afterSeconds"] = seconds.clone(),
        }
        spec["podsOf"] = (draft.args.to != Step::Observe).then(|| json!({"name": host})).into();
        if spec["kafka"]["bootstrapServers"] == *draft.get("kafka.bootstrapServers") {
            draft.add_group(spec["groupId"].as_str().unwrap_or_default());
        }
        further_groups.push((json!({"name": format!("{host}-group-{number}")}), spec));
    }
    further_groups
}

fn resource(metadata: Value, spec: Value, draft: &mut Draft) -> anyhow::Result<Value> {
    let mut group = json!({"apiVersion": "kafka.evenkeel.dev/v1alpha1", "kind": "ConsumerGroup", "metadata": metadata, "spec": spec});
    fitting::fit(&mut group["spec"], &api::crd(), &mut draft.notes)?;
    let name = text(&metadata["name"]).unwrap_or_default();
    if name.len() > 63 {
        draft.lacks(format!("a name of at most 63 characters; rename {name}"));
    }
    // Brokers that are not known are listed already.
    if !group["spec"]["kafka"]["bootstrapServers"].is_null() {
        let typed: ConsumerGroup = serde_json::from_value(group.clone())?;
        typed
            .spec
            .source(&name)
            .err()
            .into_iter()
            .for_each(|problem| draft.lacks(format!("a valid spec: {}", problem.message)));
    }
    Ok(group)
}
