//! What the command shows, and its JSON.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::Serialize;

use crate::api::View;

#[derive(Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub name: String,
    pub namespace: String,
    pub group: String,
    pub replicas: Option<u32>,
    pub ready_replicas: Option<u32>,
    pub target_lag_seconds: Option<u32>,
    pub conditions: Vec<Condition>,
    /// Why the figures are those of status, and not the operator's own.
    pub not_live: Option<String>,
    /// Topics that members hold and the resource does not name, such as retry topics. Their lag is not measured.
    #[serde(skip)]
    pub other_topics: BTreeSet<String>,
    #[serde(flatten)]
    pub view: View,
}
