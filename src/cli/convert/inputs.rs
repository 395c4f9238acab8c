//! The objects to convert, from files or the cluster, and how they refer to each other.

use std::{
    collections::BTreeSet,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use base64::{Engine, engine::general_purpose::STANDARD};
use kube::{
    Api,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams},
};
use serde_json::{Value, json};

use super::fields::{items, label, text};
use crate::{
    cli::cluster::{Cluster, is_name, reworded},
    yaml,
};

const WORKLOADS: [(&str, &[&str]); 2] = [
    ("Deployment", &["deployment", "deployments", "deploy"]),
    ("StatefulSet", &["statefulset", "statefulsets", "sts"]),
];

pub struct Objects(Vec<Value>);

/// `kind/name` as kubectl takes it, or a name alone.
fn parse_choice(choice: &str) -> anyhow::Result<(Option<&'static str>, String)> {
    let choice = choice.trim().to_lowercase();
    let Some((kind, name)) = choice.split_once('/') else { return Ok((None, choice)) };
    let known = WORKLOADS.iter().find(|(_, names)| names.contains(&kind.trim_end_matches(".apps")));
    Ok((Some(known.context("name a deployment/NAME or a statefulset/NAME")?.0), name.into()))
}

/// A manifest with no namespace goes wherever the others go.
fn share_namespace(one: Option<&str>, other: &Value) -> bool {
    one.zip(other["metadata"]["namespace"].as_str()).is_none_or(|(one, other)| one == other)
}

impl Objects {
    pub fn read(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut objects = Self(Vec::new());
        for path in paths {
            for file in files_of(path).with_context(|| format!("cannot read {}", path.display()))? {
                let documents = bytes_of(&file).and_then(|bytes| yaml::read_manifests(&bytes));
                let name = if file == Path::new("-") { "standard input".into() } else { file.display().to_string() };
                documents.with_context(|| format!("cannot read {name}"))?.into_iter().for_each(|it| objects.add(it));
            }
        }
        Ok(objects)
    }

    fn add(&mut self, mut object: Value) {
        match object.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => items.into_iter().for_each(|item| self.add(item)),
            // As with kubectl apply, the last of two with one name stands.
            _ if object["kind"].is_string() => {
                let namespace = &object["metadata"]["namespace"];
                self.0.retain(|other| label(other) != label(&object) || other["metadata"]["namespace"] != *namespace);
                self.0.push(object);
            }
            _ => {}
        }
    }

    pub async fn fetch(cluster: &Cluster, choice: &str) -> anyhow::Result<Self> {
        let api = |group: &str, version: &str, kind: &str| {
            let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
            Api::<DynamicObject>::namespaced_with(cluster.client.clone(), &cluster.namespace, &resource)
        };
        let ((kind, name), mut objects) = (parse_choice(choice)?, Self(Vec::new()));
        anyhow::ensure!(is_name(&name), "{name:?} is not a workload's name; to read a file, pass -f");
        for (kind, _) in WORKLOADS.iter().filter(|(known, _)| kind.is_none_or(|kind| kind == *known)) {
            objects.0.extend(api("apps", "v1", kind).get_opt(&name).await.map_err(reworded)?.map(|it| json!(it)));
        }
        let namespace = &cluster.namespace;
        let workload =
            objects.0.first().cloned().with_context(|| format!("there is no {choice} in namespace {namespace}"))?;
        for (group, version, kind) in [
            ("keda.sh", "v1alpha1", "ScaledObject"),
            ("keda.sh", "v1alpha1", "TriggerAuthentication"),
            ("autoscaling", "v2", "HorizontalPodAutoscaler"),
        ] {
            match api(group, version, kind).list(&ListParams::default()).await {
                Err(kube::Error::Api(status)) if status.code == 404 => {}
                listed => {
                    for item in listed.map_err(reworded)? {
                        let mut item = json!(item);
                        item["kind"] = kind.into();
                        objects.0.push(item);
                    }
                }
            }
        }
        // What cannot be read is reported where it is missed.
        for (kind, name) in objects.sources_of(&workload).into_iter().filter(|(_, name)| is_name(name)) {
            objects.0.extend(api("", "v1", kind).get_opt(&name).await.ok().flatten().map(|it| json!(it)));
        }
        Ok(objects)
    }

    /// The ConfigMaps and Secrets that may hold a setting that we need. Of Secrets, only those that KEDA reads.
    fn sources_of(&self, workload: &Value) -> BTreeSet<(&'static str, String)> {
        let mut sources = Vec::new();
        for container in items(&workload["spec"]["template"]["spec"]["containers"]) {
            sources.extend(items(&container["envFrom"]).map(|it| ("ConfigMap", &it["configMapRef"])));
            sources.extend(items(&container["env"]).map(|it| ("ConfigMap", &it["valueFrom"]["configMapKeyRef"])));
        }
        let triggers =
            self.autoscaler_of(workload, "ScaledObject").into_iter().flat_map(|it| items(&it["spec"]["triggers"]));
        for name in triggers.filter_map(|trigger| text(&trigger["authenticationRef"]["name"])) {
            let Some(authentication) = self.find("TriggerAuthentication", &name, None) else { continue };
            sources.extend(items(&authentication["spec"]["secretTargetRef"]).map(|it| ("Secret", it)));
            sources.extend(items(&authentication["spec"]["configMapTargetRef"]).map(|it| ("ConfigMap", it)));
        }
        sources.into_iter().filter_map(|(kind, reference)| Some((kind, text(&reference["name"])?))).collect()
    }

    /// Of several, those that a Kafka trigger scales.
    pub fn workloads(&self, choice: Option<&str>, notes: &mut Vec<String>) -> anyhow::Result<Vec<&Value>> {
        let all: Vec<_> = self.0.iter().filter(|it| WORKLOADS.iter().any(|(kind, _)| it["kind"] == *kind)).collect();
        let names = all.iter().map(|it| label(it).to_lowercase().replace(' ', "/")).collect::<Vec<_>>().join(", ");
        let choice = choice.map(parse_choice).transpose()?;
        let is_chosen = |workload: &&Value| match &choice {
            Some((kind, name)) => {
                workload["metadata"]["name"] == *name && kind.is_none_or(|kind| workload["kind"] == kind)
            }
            None if all.len() == 1 => true,
            None => self
                .autoscaler_of(workload, "ScaledObject")
                .is_some_and(|it| items(&it["spec"]["triggers"]).any(is_kafka)),
        };
        let (chosen, others): (Vec<_>, Vec<_>) = all.iter().copied().partition(is_chosen);
        if all.is_empty() {
            bail!("the input has no Deployment or StatefulSet; pass its file too");
        } else if chosen.is_empty() {
            bail!("name the one to convert, before -f: {names}");
        }
        if choice.is_none() {
            notes.extend(
                others.into_iter().map(|it| format!("note: {} has no Kafka trigger, and is left out", label(it))),
            );
            let is_used =
                |it: &&Value| all.iter().any(|workload| self.autoscaler_of(workload, "ScaledObject") == Some(*it));
            let unused = self.0.iter().filter(|it| it["kind"] == "ScaledObject" && !is_used(it));
            notes.extend(
                unused.map(|it| format!("not carried over: {}: its scaleTargetRef is not in the input", label(it))),
            );
        }
        Ok(chosen)
    }

    pub fn autoscaler_of(&self, workload: &Value, kind: &str) -> Option<&Value> {
        self.0.iter().find(|it| {
            let target = &it["spec"]["scaleTargetRef"];
            let target_kind = text(&target["kind"]).unwrap_or("Deployment".into());
            it["kind"] == kind
                && text(&target["name"]) == text(&workload["metadata"]["name"])
                && workload["kind"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case(&target_kind))
                && share_namespace(workload["metadata"]["namespace"].as_str(), it)
        })
    }

    pub fn find(&self, kind: &str, name: &str, namespace: Option<&str>) -> Option<&Value> {
        self.0.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name && share_namespace(namespace, it))
    }

    /// One key of a ConfigMap or a Secret, by a reference that has `name` and `key`.
    pub fn value(&self, kind: &str, reference: &Value, namespace: Option<&str>) -> Option<String> {
        let (object, key) = (self.find(kind, &text(&reference["name"])?, namespace)?, text(&reference["key"])?);
        match kind {
            "Secret" => text(&object["stringData"][&key])
                .or_else(|| text(&String::from_utf8(STANDARD.decode(text(&object["data"][&key])?).ok()?).ok()?.into())),
            _ => text(&object["data"][&key]),
        }
    }
}

pub fn is_kafka(trigger: &Value) -> bool {
    text(&trigger["type"]).is_some_and(|kind| matches!(&*kind.to_lowercase(), "kafka" | "apache-kafka"))
}

fn files_of(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    files.retain(|file| {
        file.extension().is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it.eq_ignore_ascii_case(known)))
    });
    files.sort();
    Ok(files)
}

fn bytes_of(file: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match file == Path::new("-") {
        true => std::io::stdin().read_to_end(&mut bytes)?,
        false => fs::File::open(file)?.read_to_end(&mut bytes)?,
    };
    Ok(bytes)
}
