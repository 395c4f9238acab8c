//! The Secrets that resources name.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::mock::{BUSY, Cluster, FORBIDDEN, Fault, wait};
use crate::controller::{
    kubernetes::Namespace,
    rate_limits::PollLimiter,
    secrets::{Secrets, SecretsInUse},
};

fn login(password: &str) -> Value {
    json!({"metadata": {"name": "login"}, "data": {"password": BASE64_STANDARD.encode(password)}})
}

/// For a group that cannot log in. Returns whether the Secret has changed.
async fn refresh(cluster: &Cluster, secrets: &Secrets, in_use: &mut SecretsInUse) -> bool {
    let namespace = Namespace { client: cluster.client.clone(), name: cluster.client.default_namespace().into() };
    secrets.refresh(in_use, &namespace, ["login"].into(), true, &PollLimiter::default()).await
}

#[tokio::test(start_paused = true)]
async fn groups_share_a_read_and_each_sees_a_rotation() {
    let (cluster, secrets, mut groups) =
        (Cluster::with_group(json!({})), Secrets::default(), <[SecretsInUse; 2]>::default());
    cluster.server().objects.create("secrets", login("")).unwrap();
    for (password, changed) in [("old", true), ("old", false), ("new", true)] {
        cluster.server().objects.patch("secrets", "login", login(password));
        for in_use in &mut groups {
            assert_eq!(refresh(&cluster, &secrets, in_use).await, changed);
        }
        wait(11).await;
    }
    assert_eq!(cluster.calls("get secrets"), 3);
}

#[tokio::test(start_paused = true)]
async fn it_is_kept_through_the_api_servers_trouble_but_not_through_a_refusal() {
    let (cluster, secrets, mut in_use) = (Cluster::with_group(json!({})), Secrets::default(), SecretsInUse::default());
    cluster.server().objects.create("secrets", login("old")).unwrap();
    refresh(&cluster, &secrets, &mut in_use).await;
    for (fault, kept) in [(BUSY, true), (Fault::Hang, true), (FORBIDDEN, false)] {
        wait(11).await;
        cluster.fail("get secrets", fault, 1);
        refresh(&cluster, &secrets, &mut in_use).await;
        cluster.heal();
        assert_eq!(in_use.data["login"].is_ok(), kept);
    }
}

#[tokio::test(start_paused = true)]
async fn a_service_accounts_token_is_not_handed_out() {
    let (cluster, mut in_use, mut token) = (Cluster::with_group(json!({})), SecretsInUse::default(), login("token"));
    token["type"] = json!("kubernetes.io/service-account-token");
    cluster.server().objects.create("secrets", token).unwrap();
    refresh(&cluster, &Secrets::default(), &mut in_use).await;
    assert!(in_use.data["login"].as_ref().is_err_and(|why| why.contains("service account")));
}
