//! A seat's claims, and their place in its pod.

use kube::ResourceExt;
use serde_json::{Value, json};

use super::{edit_list, inputs::PodInputs};
use crate::api::{self, ClaimTemplate};

/// An app that was written for a StatefulSet may take its shard from this.
const POD_INDEX: &str = "apps.kubernetes.io/pod-index";

fn name(inputs: PodInputs, template: &ClaimTemplate, volume: u32) -> String {
    format!("{}-{}", template.name(), inputs.spec.claims_suffix(&inputs.group.name_any(), volume))
}

pub fn claims(inputs: PodInputs, volume: u32) -> Vec<Value> {
    let claim = |template: &ClaimTemplate| {
        let mut metadata = template.0["metadata"].clone();
        metadata["name"] = name(inputs, template, volume).into();
        metadata["labels"][api::GROUP_LABEL] = inputs.group.name_any().into();
        metadata["labels"][api::VOLUME_LABEL] = volume.to_string().into();
        json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": template.0["spec"]})
    };
    inputs.spec.claim_templates().iter().map(claim).collect()
}

/// As in a StatefulSet, a claim wins over a volume of its name. `None` if the pod needs claims and is given no number.
pub(super) fn mounted(mut pod: Value, inputs: PodInputs, volume: Option<u32>) -> Option<Value> {
    for template in inputs.spec.claim_templates() {
        let claim =
            json!({"name": template.name(), "persistentVolumeClaim": {"claimName": name(inputs, template, volume?)}});
        edit_list(pod["spec"].as_object_mut()?, "volumes", |volumes| {
            volumes.retain(|volume| volume["name"] != template.name());
            volumes.push(claim);
        });
        for label in [api::VOLUME_LABEL, POD_INDEX] {
            pod["metadata"]["labels"][label] = volume?.to_string().into();
        }
    }
    Some(pod)
}
