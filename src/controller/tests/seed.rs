//! The Secret with the seed of the operator's key.

use base64::prelude::*;
use serde_json::json;

use super::mock::{BUSY, Cluster, FORBIDDEN, Fault};
use crate::{controller::seed::operator_key, render::OperatorKey};

fn with_empty_secret() -> Cluster {
    let cluster = Cluster::with_group(json!({}));
    cluster.server().objects.create("secrets", json!({"metadata": {"name": "evenkeel"}})).unwrap();
    cluster
}

async fn public_key(cluster: &Cluster) -> Result<String, String> {
    let key = operator_key(cluster.client.clone(), "evenkeel").await;
    key.map(|key| key.public()).map_err(|error| error.to_string())
}

#[tokio::test(start_paused = true)]
async fn later_replicas_get_the_first_ones_key() {
    let cluster = with_empty_secret();
    assert_eq!(public_key(&cluster).await.unwrap(), public_key(&cluster).await.unwrap());
    assert_eq!(cluster.calls("update secrets"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_loses_the_race_takes_the_winners_key() {
    let cluster = with_empty_secret();
    let rival = Fault::Race(|objects| {
        objects.patch("secrets", "evenkeel", json!({"data": {"seed": BASE64_STANDARD.encode([7; 32])}}));
    });
    cluster.fail("update secrets", rival, 1);
    assert_eq!(public_key(&cluster).await.unwrap(), OperatorKey::from_seed(&[7; 32]).unwrap().public());
}

#[tokio::test(start_paused = true)]
async fn only_a_secret_that_is_absent_or_forbidden_is_done_without() {
    public_key(&Cluster::with_group(json!({}))).await.unwrap();
    let cluster = with_empty_secret();
    for call in ["get secrets", "update secrets"] {
        for (fault, starts) in [(FORBIDDEN, true), (BUSY, false), (Fault::Hang, false)] {
            cluster.fail(call, fault, 1);
            assert_eq!(public_key(&cluster).await.is_ok(), starts);
            cluster.heal();
        }
    }
    cluster.server().objects.patch("secrets", "evenkeel", json!({"data": {"seed": "YQ=="}}));
    assert!(public_key(&cluster).await.unwrap_err().contains("fewer than 32 bytes"));
}
