//! The objects to convert, from files or the cluster, and how they refer to each other.

use std::collections::BTreeSet;

use anyhow::{Context, bail};
use base64::{Engine, engine::general_purpose::STANDARD};
use kube::{
    Api,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams},
};
use serde_json::{Value, json};

use super::fields::{items, label, text};
use crate::cli::cluster::{Cluster, is_name, reworded};

/// Each kind with its API version, and its names on kubectl's command line.
const WORKLOADS: [(&str, &str, &[&str]); 3] = [
    ("Deployment", "apps/v1", &["deployment", "deployments", "deploy"]),
    ("StatefulSet", "apps/v1", &["statefulset", "statefulsets", "sts"]),
    ("Rollout", "argoproj.io/v1alpha1", &["rollout", "rollouts", "ro"]),
];
const BUILD_FIRST: &str = "build first, as in: kubectl kustomize DIRECTORY | evenkeel convert -f -";

pub struct Objects(Vec<Value>);

/// `kind/name` as kubectl takes it, or a name alone.
fn parse_choice(choice: &str) -> anyhow::Result<(Option<&'static str>, String)> {
    let choice = choice.trim().to_lowercase();
    let Some((kind, name)) = choice.split_once('/') else { return Ok((None, choice)) };
    let known = WORKLOADS.iter().find(|(.., names)| kind.split('.').next().is_some_and(|kind| names.contains(&kind)));
    Ok((Some(known.context("name a deployment/NAME, a statefulset/NAME or a rollout/NAME")?.0), name.into()))
}

/// A manifest with no namespace matches any namespace.
fn share_namespace(one: Option<&str>, other: &Value) -> bool {
    one.zip(other["metadata"]["namespace"].as_str()).is_none_or(|(one, other)| one == other)
}

impl Objects {
    pub fn of(documents: Vec<Value>, notes: &mut Vec<String>) -> anyhow::Result<Self> {
        let mut objects = Self(Vec::new());
        documents.into_iter().try_for_each(|document| objects.add(document, notes))?;
        objects.fill_in_rollouts();
        Ok(objects)
    }

    /// An Argo Rollout may take its pods' template from a Deployment.
    fn fill_in_rollouts(&mut self) {
        for at in 0..self.0.len() {
            if let Some(deployment) = self.template_source(&self.0[at]).map(|it| it["spec"].clone()) {
                let spec = &mut self.0[at]["spec"];
                (spec["template"], spec["selector"]) = (deployment["template"].clone(), deployment["selector"].clone());
            }
        }
    }

    fn template_source(&self, rollout: &Value) -> Option<&Value> {
        if rollout["kind"] != "Rollout" {
            return None;
        }
        let name = text(&rollout["spec"]["workloadRef"]["name"])?;
        self.find("Deployment", &name, rollout["metadata"]["namespace"].as_str())
    }

    fn add(&mut self, mut object: Value, notes: &mut Vec<String>) -> anyhow::Result<()> {
        if let Some(Value::Array(items)) = object.get_mut("items").map(Value::take) {
            return items.into_iter().try_for_each(|item| self.add(item, notes));
        } else if object[0]["op"].is_string() {
            bail!("the input holds a JSON patch; {BUILD_FIRST}");
        } else if object["apiVersion"].as_str().is_some_and(|version| version.starts_with("keda.k8s.io/")) {
            bail!(
                "{} is of KEDA 1; rewrite it for keda.sh/v1alpha1, or leave it out and pass --target-lag-seconds",
                label(&object)
            );
        } else if object["kind"] == "Kustomization" && object["resources"].is_array() {
            notes.push(format!("not carried over: what the Kustomization changes; {BUILD_FIRST}"));
        } else if object["kind"].is_string() {
            let namespace = object["metadata"]["namespace"].as_str();
            let is_namesake = |other: &Value| label(other) == label(&object) && share_namespace(namespace, other);
            if self
                .0
                .iter()
                .any(|other| is_namesake(other) && *other != object && (is_patch(other) || is_patch(&object)))
            {
                bail!("{} is in the input twice, and one is a patch; {BUILD_FIRST}", label(&object));
            }
            // As with kubectl apply, the last of two objects with one name wins.
            for earlier in
                self.0.extract_if(.., |it| is_namesake(it) && it["metadata"]["namespace"].as_str() == namespace)
            {
                notes.extend(
                    (earlier != object)
                        .then(|| format!("note: {} is in the input twice, and the last stands", label(&object))),
                );
            }
            self.0.push(object);
        }
        Ok(())
    }

    pub async fn fetch(cluster: &Cluster, choice: &str) -> anyhow::Result<Self> {
        let api = |group: &str, version: &str, kind: &str| {
            let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
            Api::<DynamicObject>::namespaced_with(cluster.client.clone(), &cluster.namespace, &resource)
        };
        let ((kind, name), mut objects) = (parse_choice(choice)?, Self(Vec::new()));
        anyhow::ensure!(is_name(&name), "{name:?} is not a workload's name; to read a file, pass -f");
        // Few clusters have Rollouts, and few users the right to ask for them.
        for (kind, version, _) in
            WORKLOADS.iter().filter(|(known, ..)| kind.map_or(*known != "Rollout", |it| it == *known))
        {
            let (group, version) = version.split_once('/').unwrap_or_default();
            objects.0.extend(api(group, version, kind).get_opt(&name).await.map_err(reworded)?.map(|it| json!(it)));
        }
        let namespace = &cluster.namespace;
        let workload = objects.0.first().with_context(|| format!("there is no {choice} in namespace {namespace}"))?;
        if let Some(source) = text(&workload["spec"]["workloadRef"]["name"]).filter(|name| is_name(name)) {
            objects
                .0
                .extend(api("apps", "v1", "Deployment").get_opt(&source).await.map_err(reworded)?.map(|it| json!(it)));
            objects.fill_in_rollouts();
        }
        let workload = objects.0[0].clone();
        // These only add to what is known, so it does no harm if they cannot be read.
        let observer = api("kafka.evenkeel.dev", "v1alpha1", "ConsumerGroup").get(&name).await;
        objects.0.extend(observer.map(|it| json!(it)));
        if !workload["spec"]["template"]["metadata"]["annotations"]["dapr.io/enabled"].is_null() {
            let components = api("dapr.io", "v1alpha1", "Component").list(&ListParams::default()).await;
            objects.0.extend(components.into_iter().flatten().map(|it| json!(it)));
        }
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
        // An object that cannot be read is reported later, where it is needed.
        for (kind, name) in objects.sources_of(&workload).into_iter().filter(|(_, name)| is_name(name)) {
            objects.0.extend(api("", "v1", kind).get_opt(&name).await.ok().flatten().map(|it| json!(it)));
        }
        Ok(objects)
    }

    /// The ConfigMaps and Secrets that may hold a setting that we need. Of Secrets, only those that KEDA reads.
    fn sources_of(&self, workload: &Value) -> BTreeSet<(&'static str, String)> {
        let mut sources = Vec::new();
        let triggers =
            self.autoscaler_of(workload, "ScaledObject").into_iter().flat_map(|it| items(&it["spec"]["triggers"]));
        let mut settings = triggers.clone().filter_map(|trigger| trigger["metadata"].as_object()).flatten();
        let names = triggers.filter_map(|trigger| text(&trigger["authenticationRef"]["name"]));
        let authentications: Vec<_> =
            names.filter_map(|name| self.find("TriggerAuthentication", &name, None)).collect();
        let reads_variables = settings.any(|(key, _)| key.ends_with("FromEnv"))
            || authentications.iter().any(|it| it["spec"]["env"].is_array());
        sources
            .extend(items(&workload["spec"]["template"]["spec"]["volumes"]).map(|it| ("ConfigMap", &it["configMap"])));
        let kinds = [("ConfigMap", "configMapRef", "configMapKeyRef"), ("Secret", "secretRef", "secretKeyRef")];
        for container in items(&workload["spec"]["template"]["spec"]["containers"]) {
            for (kind, whole, one) in kinds.into_iter().filter(|(kind, ..)| *kind != "Secret" || reads_variables) {
                sources.extend(items(&container["envFrom"]).map(|it| (kind, &it[whole])));
                sources.extend(items(&container["env"]).map(|it| (kind, &it["valueFrom"][one])));
            }
        }
        for authentication in authentications {
            sources.extend(items(&authentication["spec"]["secretTargetRef"]).map(|it| ("Secret", it)));
            sources.extend(items(&authentication["spec"]["configMapTargetRef"]).map(|it| ("ConfigMap", it)));
        }
        sources.into_iter().filter_map(|(kind, reference)| Some((kind, text(&reference["name"])?))).collect()
    }

    /// If the input has several workloads, returns those that a Kafka trigger scales.
    pub fn workloads(&self, choice: Option<&str>, notes: &mut Vec<String>) -> anyhow::Result<Vec<&Value>> {
        let is_workload = |it: &&Value| WORKLOADS.iter().any(|(kind, ..)| it["kind"] == *kind);
        let mut all: Vec<_> = self.0.iter().filter(is_workload).collect();
        let sources: Vec<_> = all.iter().filter_map(|it| self.template_source(it)).collect();
        all.retain(|it| !sources.contains(it));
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
        let jobs: Vec<_> = self.0.iter().filter(|it| it["kind"] == "ScaledJob").map(label).collect();
        let why_not = "runs Jobs, and is not a long-running group. Evenkeel needs consumers that keep running, as in a Deployment";
        notes.extend(jobs.iter().map(|job| format!("not carried over: {job}: it {why_not}")));
        if let (Some(job), true) = (jobs.first(), all.is_empty()) {
            bail!("{job} {why_not}");
        }
        let to_convert = if chosen.is_empty() { &all } else { &chosen };
        to_convert.iter().try_for_each(|workload| self.refuse_other_namespace(workload, &all))?;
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

    /// Fails if the workload's ScaledObject is in another namespace. It would scale nothing, so one namespace is wrong.
    fn refuse_other_namespace(&self, workload: &Value, all: &[&Value]) -> anyhow::Result<()> {
        let is_used = |it: &Value| all.iter().any(|other| self.autoscaler_of(other, "ScaledObject") == Some(it));
        let stray =
            self.0.iter().find(|it| it["kind"] == "ScaledObject" && names_as_target(it, workload) && !is_used(it));
        let (Some(stray), None) = (stray, self.autoscaler_of(workload, "ScaledObject")) else {
            return Ok(());
        };
        let [own, its] = [workload, stray].map(|it| text(&it["metadata"]["namespace"]).unwrap_or_default());
        bail!("{} is in namespace {own}, but {} is in {its}; put both in one", label(workload), label(stray))
    }

    pub fn autoscaler_of(&self, workload: &Value, kind: &str) -> Option<&Value> {
        let namespace = workload["metadata"]["namespace"].as_str();
        self.0.iter().find(|it| it["kind"] == kind && names_as_target(it, workload) && share_namespace(namespace, it))
    }

    pub fn autoscalers_of(&self, workload: &Value) -> impl Iterator<Item = &Value> {
        ["ScaledObject", "HorizontalPodAutoscaler"].into_iter().filter_map(|kind| self.autoscaler_of(workload, kind))
    }

    /// An autoscaler is in its workload's namespace, so either manifest may name that.
    pub fn namespace_of<'a>(&'a self, workload: &'a Value) -> Option<&'a str> {
        [workload].into_iter().chain(self.autoscalers_of(workload)).find_map(|it| it["metadata"]["namespace"].as_str())
    }

    pub fn find(&self, kind: &str, name: &str, namespace: Option<&str>) -> Option<&Value> {
        self.0.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name && share_namespace(namespace, it))
    }

    pub fn of_kind(&self, kind: &str, namespace: Option<&str>) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |it| it["kind"] == kind && share_namespace(namespace, it))
    }

    /// One key of a ConfigMap or a Secret, by a reference that has `name` and `key`. It may be blank.
    pub fn value(&self, kind: &str, reference: &Value, namespace: Option<&str>) -> Option<String> {
        let (object, key) = (self.find(kind, &text(&reference["name"])?, namespace)?, text(&reference["key"])?);
        let given = |field: &str| object[field].get(&key).map(|value| text(value).unwrap_or_default());
        let decoded = || Some(String::from_utf8(STANDARD.decode(given("data")?).ok()?).ok()?.trim().to_owned());
        match kind {
            "Secret" => given("stringData").or_else(decoded),
            _ => given("data"),
        }
    }
}

pub fn is_kafka(trigger: &Value) -> bool {
    text(&trigger["type"]).is_some_and(|kind| matches!(&*kind.to_lowercase(), "kafka" | "apache-kafka"))
}

fn names_as_target(autoscaler: &Value, workload: &Value) -> bool {
    let target = &autoscaler["spec"]["scaleTargetRef"];
    let target_kind = text(&target["kind"]).unwrap_or("Deployment".into());
    text(&target["name"]) == text(&workload["metadata"]["name"])
        && workload["kind"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case(&target_kind))
}

/// Whether the object lacks fields that the API server requires.
fn is_patch(object: &Value) -> bool {
    let spec = &object["spec"];
    let lacks_image = items(&spec["template"]["spec"]["containers"]).any(|container| container["image"].is_null());
    match object["kind"].as_str() {
        Some("ScaledObject") => spec["scaleTargetRef"].is_null() || spec["triggers"].is_null(),
        kind if WORKLOADS.iter().any(|(known, ..)| kind == Some(known)) => spec["selector"].is_null() || lacks_image,
        _ => false,
    }
}
