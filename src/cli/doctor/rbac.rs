//! Asks the API server whether the operator may do what this resource needs.

use futures::future::try_join_all;
use k8s_openapi::api::authorization::v1::LocalSubjectAccessReview;
use kube::{
    api::PostParams,
    core::{GroupVersion, gvk::ParseGroupVersionError},
};
use serde_json::json;

use super::check::{self, Check, Verdict};
use crate::{
    api::{ConsumerGroup, Spec},
    cli::cluster::{Cluster, operator_of, reworded},
};

/// A permission: the API group, the resource with its subresource, an optional object name, and the verbs.
type Need = (String, String, Option<String>, &'static [&'static str]);

pub async fn check(cluster: &Cluster, group: &ConsumerGroup) -> Check {
    let (result, message) = match operator_of(group) {
        None => (Verdict::Skipped, "The operator's ServiceAccount is not known".into()),
        Some((namespace, name)) => match missing(cluster, &group.spec, namespace, name).await {
            Ok(missing) if missing.is_empty() => {
                (Verdict::Ok, format!("{namespace}/{name} has the rights that it needs"))
            }
            Ok(missing) => (Verdict::Failed, format!("Let ServiceAccount {namespace}/{name} {}", missing.join(", "))),
            Err(error) => (Verdict::Skipped, format!("{error:#}")),
        },
    };
    check::check("RBAC", result, message)
}

async fn needs(cluster: &Cluster, spec: &Spec) -> Vec<Need> {
    let need = |group: &str, resource: &str, verbs: &'static [&'static str]| {
        (group.to_owned(), resource.to_owned(), None, verbs)
    };
    let mut needs: Vec<Need> = vec![
        need("kafka.evenkeel.dev", "consumergroups", &["list", "watch"]),
        need("kafka.evenkeel.dev", "consumergroups/status", &["update"]),
        need("kafka.evenkeel.dev", "offsetresets", &["list", "watch"]),
        need("kafka.evenkeel.dev", "offsetresets/status", &["update"]),
        need("events.k8s.io", "events", &["create"]),
        need("autoscaling", "horizontalpodautoscalers", &["list", "watch"]),
    ];
    needs.extend(
        spec.kafka
            .secret_names()
            .into_iter()
            .map(|name| (String::new(), "secrets".into(), Some(name.into()), &["get"][..])),
    );
    if spec.template_ref.is_some() {
        needs.push(need("apps", "deployments", &["get", "list", "watch"]));
        if spec.scaling.take_over == Some(true) {
            needs.push(need("apps", "deployments/scale", &["get", "update"]));
        }
    }
    if spec.kafka_ref.is_some() {
        needs.push(need("kafka.evenkeel.dev", "kafkaconnections", &["list", "watch"]));
    }
    if !spec.claim_templates().is_empty() {
        needs.push(need("", "persistentvolumeclaims", &["get", "list", "create", "update", "delete"]));
        needs.push(need("apps", "statefulsets", &["get"]));
    }
    if spec.rollout.restart_on_config_change {
        needs.extend([need("", "configmaps", &["get"]), need("", "secrets", &["get"])]);
    }
    if spec.has_pods() {
        needs.extend([
            need("kafka.evenkeel.dev", "consumergroups/scale", &["update"]),
            need("", "pods", &["get", "list", "watch", "create", "delete"]),
            need("", "pods/status", &["patch"]),
            need("", "limitranges", &["list"]),
            need("", "events", &["list"]),
            need("apps", "controllerrevisions", &["list", "create", "update", "delete"]),
            need("policy", "poddisruptionbudgets", &["get", "list", "create", "update", "delete"]),
        ]);
    }
    // If the cluster does not know the kind, the Stalled condition reports that.
    if let Some(workload) = &spec.workload_ref
        && let Ok::<GroupVersion, ParseGroupVersionError>(version) = workload.api_version.trim().parse()
        && let Ok((kind, _)) =
            kube::discovery::pinned_kind(&cluster.client, &version.with_kind(workload.kind.trim())).await
    {
        needs.push(need(&kind.group, &format!("{}/scale", kind.plural), &["get", "update"]));
    }
    needs
}

async fn missing(cluster: &Cluster, spec: &Spec, namespace: &str, account: &str) -> anyhow::Result<Vec<String>> {
    let ask = async |(group, path, name, _): &Need, verb: &str| {
        let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
        let review = serde_json::from_value(json!({"metadata": {"namespace": cluster.namespace}, "spec": {
            "user": format!("system:serviceaccount:{namespace}:{account}"),
            "groups": ["system:authenticated", "system:serviceaccounts", format!("system:serviceaccounts:{namespace}")],
            "resourceAttributes": {
                "namespace": cluster.namespace, "group": group, "resource": resource, "subresource": subresource,
                "name": name, "verb": verb,
            },
        }}))?;
        let answer = cluster
            .api::<LocalSubjectAccessReview>()
            .create(&PostParams::default(), &review)
            .await
            .map_err(reworded)?;
        anyhow::Ok((!answer.status.is_some_and(|status| status.allowed)).then(|| format!("{verb} {path}")))
    };
    let needs = needs(cluster, spec).await;
    let questions = needs.iter().flat_map(|need| need.3.iter().map(|verb| ask(need, verb)));
    Ok(try_join_all(questions).await?.into_iter().flatten().collect())
}
