//! Every field of the CRDs that names another object is known to Kustomize, and each Secret to the admission policy.

use std::fs;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::Scene;
use crate::harness::command::{Run, helm, kubectl, program, repository};
use crate::harness::resource::merged;

/// By the end of a field's path, the kind that it names.
const REFERENCES: &[(&str, &[&str])] = &[
    ("ConfigMap", &["/configMapKeyRef/name", "/configMapRef/name", "/configMap/name"]),
    ("Secret", &["ecretRef/name", "/secretKeyRef/name", "/secret/name", "/secretName", "/imagePullSecrets/name"]),
    ("KafkaConnection", &["/kafkaRef/name"]),
    ("ConsumerGroup", &["/podsOf/name", "/consumerGroup/name"]),
    ("Deployment", &["/templateRef/name", "/workloadRef/name"]),
    ("StatefulSet", &["/statefulSetName"]),
    ("ServiceAccount", &["/serviceAccountName"]),
    ("PersistentVolumeClaim", &["/claimName", "/dataSource/name"]),
    ("VolumeSnapshot", &["/dataSourceRef/name"]),
    ("PersistentVolume", &["/spec/volumeName"]),
    ("StorageClass", &["/storageClassName"]),
    ("VolumeAttributesClass", &["/volumeAttributesClassName"]),
    ("PriorityClass", &["/priorityClassName"]),
    ("RuntimeClass", &["/runtimeClassName"]),
    ("ResourceClaim", &["/resourceClaimName"]),
    ("ResourceClaimTemplate", &["/resourceClaimTemplateName"]),
    ("PodGroup", &["/podGroupName"]),
    ("ClusterTrustBundle", &["/clusterTrustBundle/name"]),
    ("GMSACredentialSpec", &["/gmsaCredentialSpecName"]),
];

/// The ends of the paths that name a part of the pod, or something that no manifest makes.
const OTHER_NAMES: &str = "metadata/name generateName ownerReferences/name ontainers/name env/name ports/name \
    httpHeaders/name volumes/name volumeMounts/name volumeDevices/name fileKeyRef/volumeName containerName resourceName \
    claims/name resourceClaims/name options/name sysctls/name os/name schedulingGates/name evictionResponders/name \
    nodeName schedulerName signerName runAsUserName diskName shareName datasetName pdName initiatorName \
    scaleIO/volumeName storageos/volumeName storagePolicyName";

struct Reference {
    path: String,
    kind: &'static str,
}

/// A value with each reference of the schema in it. Each names the object `target-<its kind>`.
fn fill(schema: &Value, path: &str, found: &mut Vec<Reference>) -> Option<Value> {
    if let Some(fields) = schema["properties"].as_object() {
        let filled = fields.iter().filter_map(|(name, it)| Some((name, fill(it, &format!("{path}/{name}"), found)?)));
        return filled.map(|(name, value)| json!({name: value})).reduce(merged);
    }
    if schema["items"].is_object() {
        return fill(&schema["items"], path, found).map(|item| json!([item]));
    }
    let is_name = path.ends_with("/name") || path.ends_with("Name") || path.ends_with("Ref");
    if !is_name || OTHER_NAMES.split_whitespace().any(|end| path.ends_with(end)) {
        return None;
    }
    let known = REFERENCES.iter().find(|(_, ends)| ends.iter().any(|end| path.ends_with(end)));
    let (kind, _) = known.unwrap_or_else(|| panic!("add {path} to REFERENCES and deploy/kustomize, or to OTHER_NAMES"));
    found.push(Reference { path: path.into(), kind });
    Some(format!("target-{}", kind.to_lowercase()).into())
}

/// For each CRD, a resource with all its references, and those.
fn resources() -> Vec<(Value, Vec<Reference>)> {
    let resource = |file: fs::DirEntry| {
        let crd: Value = serde_yaml::from_slice(&fs::read(file.path()).unwrap()).unwrap();
        let (schema, mut found) = (&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"], Vec::new());
        let spec = fill(&schema["properties"]["spec"], "spec", &mut found).expect("it names a Secret at least");
        let resource = json!({
            "apiVersion": "kafka.evenkeel.dev/v1alpha1", "kind": crd["spec"]["names"]["kind"], "metadata": {"name": "subject"},
            "spec": spec,
        });
        (resource, found)
    };
    let all: Vec<_> = fs::read_dir(repository().join("crds")).unwrap().map(|file| resource(file.unwrap())).collect();
    assert!(all.len() >= 2);
    all
}

#[test]
fn kustomize_follows_every_reference() {
    let (scene, resources) = (Scene::new("references"), resources());
    program("cp", &["-r", "deploy/kustomize"]).arg(scene.directory.join("component")).run();
    let target = |(kind, _): &(&str, _)| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": format!("target-{}", kind.to_lowercase())}});
    let objects = REFERENCES.iter().map(target).chain(resources.iter().map(|(resource, _)| resource.clone()));
    let objects: Vec<_> = objects.map(|object| serde_yaml::to_string(&object).unwrap()).collect();
    fs::write(scene.directory.join("objects.yaml"), objects.join("---\n")).unwrap();
    let kustomization = json!({"resources": ["objects.yaml"], "components": ["component"], "namePrefix": "new-"});
    fs::write(scene.directory.join("kustomization.yaml"), kustomization.to_string()).unwrap();

    let output = kubectl(&["kustomize"]).arg(&scene.directory).run();
    let built: Vec<_> = serde_yaml::Deserializer::from_str(&output).map(|it| Value::deserialize(it).unwrap()).collect();
    let mut missed = Vec::new();
    for (resource, references) in &resources {
        let is_subject = |it: &&Value| it["kind"] == resource["kind"] && it["metadata"]["name"] == "new-subject";
        let subject = built.iter().find(is_subject).unwrap();
        for Reference { path, kind } in references {
            let name = path.split('/').fold(subject, |value, field| value[field].get(0).unwrap_or(&value[field]));
            if *name != format!("new-target-{}", kind.to_lowercase()) {
                missed.push(format!("{} {path} names a {kind}", resource["kind"]));
            }
        }
    }
    assert_eq!(missed, [""; 0], "deploy/kustomize lacks these");
}

#[test]
fn the_admission_policy_asks_for_every_secret_that_the_operator_reads() {
    let flags = ["--set=crds.install=false", "--show-only=templates/admission.yaml"];
    let policy = helm(&["template", "trial", "charts/evenkeel"]).args(flags).run();
    let references = resources().into_iter().flat_map(|(_, references)| references);
    // The kubelet reads the Secrets of the pods and their relays, and the policy asks for the right to create pods.
    let is_mounted = |path: &str| path.starts_with("spec/template/") || path.starts_with("spec/consumer/relay/");
    let secrets: Vec<_> = references.filter(|it| it.kind == "Secret" && !is_mounted(&it.path)).collect();
    assert!(!secrets.is_empty());
    for Reference { path, .. } in secrets {
        let field = path.trim_start_matches("spec/").trim_start_matches("kafka/").trim_end_matches("/name");
        assert!(policy.contains(&format!("variables.kafka.?{}.optMap(", field.replace('/', ".?"))), "{path}");
    }
}
