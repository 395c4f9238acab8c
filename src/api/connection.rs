//! How the operator reaches the brokers. Doc comments here become the CRD's descriptions.
//!
//! No field takes a path, another namespace or a free-form client setting: each would let a tenant use what is not theirs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rules;
use crate::group::names::Mechanism;

/// How the operator reaches the brokers. Its login and its client certificate never reach the pods.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules::kafka()))]
pub struct Kafka {
    /// Brokers to start from, as host:port separated by commas.
    #[schemars(length(max = 4096), extend("x-kubernetes-validations" = rules::bootstrap_servers()))]
    pub bootstrap_servers: String,
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
}

/// Turns TLS on. With nothing in it, as in tls: {}, the public root CAs are trusted.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tls {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_secret_ref: Option<CaRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_certificate_secret_ref: Option<CertificateRef>,
    /// False accepts a certificate for any host name, if a trusted CA has signed it. The default is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify_hostname: Option<bool>,
}

/// The CAs to trust in place of the public roots, as PEM in a Secret of this namespace.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CaRef {
    #[schemars(length(max = 253), extend("x-kubernetes-validations" = rules::secret_name()))]
    pub name: String,
    /// The default is ca.crt.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

/// A certificate and its key for mutual TLS, as PEM in a Secret of this namespace.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CertificateRef {
    #[schemars(length(max = 253), extend("x-kubernetes-validations" = rules::secret_name()))]
    pub name: String,
    /// The default is tls.crt, or else user.crt.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certificate_key: Option<String>,
    /// The default is tls.key, or else user.key.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub private_key_key: Option<String>,
    /// For an encrypted key. The default is password.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_key: Option<String>,
}

/// Turns SASL on. Without tls, passwords and tokens cross the network unprotected.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules::sasl()))]
pub struct Sasl {
    /// Plain, ScramSha256, ScramSha512, OAuthBearer or AwsMskIam. Kafka's spelling works too.
    #[schemars(with = "String", transform = rules::kafka_name::<Mechanism>)]
    pub mechanism: Mechanism,
    /// The user name, or OAuth's client id, if the Secret does not hold it.
    #[schemars(length(min = 1, max = 1024))]
    pub username: Option<String>,
    pub secret_ref: Option<LoginRef>,
    pub oauth: Option<OAuth>,
    pub aws: Option<Aws>,
}

/// A Secret of this namespace with a user name and password, an OAuth client's id and secret, or AWS keys.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LoginRef {
    #[schemars(length(max = 253), extend("x-kubernetes-validations" = rules::secret_name()))]
    pub name: String,
    /// The default is username, or else the one in sasl.jaas.config; for OAuth clientId; for AWS, AWS_ACCESS_KEY_ID.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username_key: Option<String>,
    /// The default is password; for OAuth clientSecret; for AWS, AWS_SECRET_ACCESS_KEY.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_key: Option<String>,
}

/// For OAuthBearer, which gets its tokens by the client credentials grant.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OAuth {
    /// The token server's endpoint.
    #[schemars(length(max = 2048), extend("x-kubernetes-validations" = rules::url()))]
    pub token_url: String,
    #[schemars(length(max = 32), inner(length(max = 1024)))]
    pub scopes: Option<Vec<String>>,
    /// SASL extensions for the broker, such as logicalCluster.
    #[schemars(extend("maxProperties" = 32))]
    pub extensions: Option<BTreeMap<String, String>>,
    pub ca_secret_ref: Option<CaRef>,
}

/// For AwsMskIam.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Aws {
    /// The default is the region in the brokers' host names.
    #[schemars(length(max = 63))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// A role to assume, with the keys in secretRef. With no secretRef a relay assumes it as its pod, and the
    /// operator as itself, if an admin has allowed the role for this namespace.
    #[schemars(length(min = 20, max = 2048))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role_arn: Option<String>,
}
