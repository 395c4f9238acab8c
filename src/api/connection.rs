//! How the operator reaches the brokers. Doc comments here become the CRD's descriptions.
//!
//! No field takes a path, another namespace or a free-form client setting, because each of those would let a tenant use
//! credentials that are not theirs.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rules;
use crate::group::names::Mechanism;

/// How the operator reaches the brokers. Its login and its client certificate never reach the pods.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "kafka.evenkeel.dev",
    version = "v1alpha1",
    kind = "KafkaConnection",
    namespaced,
    doc = "Connection settings that the ConsumerGroups of a namespace share, by naming it in kafkaRef.",
    printcolumn(name = "Brokers", type_ = "string", json_path = ".spec.bootstrapServers")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules::kafka()))]
pub struct Kafka {
    /// The bootstrap servers, as host:port separated by commas.
    #[schemars(length(max = 4096), extend("x-kubernetes-validations" = rules::bootstrap_servers()))]
    pub bootstrap_servers: String,
    pub tls: Option<Box<Tls>>,
    pub sasl: Option<Box<Sasl>>,
}

impl Kafka {
    /// True if the resource has a kafkaRef instead, which has not been resolved yet.
    pub fn is_unset(&self) -> bool {
        self.bootstrap_servers.is_empty()
    }
}

/// The name of a KafkaConnection in this namespace, to use instead of kafka. Its spec has the same fields.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct KafkaRef {
    #[schemars(length(max = 253), extend("x-kubernetes-validations" = rules::name_of("a KafkaConnection")))]
    pub name: String,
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
    #[schemars(length(max = 253), extend("x-kubernetes-validations" = rules::name_of("a Secret")))]
    pub name: String,
    /// The Secret's key that holds the CAs. The default is ca.crt.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

/// A certificate and its key for mutual TLS, as PEM in a Secret of this namespace.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CertificateRef {
    #[schemars(length(max = 253), extend("x-kubernetes-validations" = rules::name_of("a Secret")))]
    pub name: String,
    /// The Secret's key that holds the certificate. The default is tls.crt, or else user.crt.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certificate_key: Option<String>,
    /// The Secret's key that holds the private key. The default is tls.key, or else user.key.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub private_key_key: Option<String>,
    /// The Secret's key that holds the password, if the private key is encrypted. The default is password.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_key: Option<String>,
}

/// Turns SASL on. Without tls, passwords and tokens cross the network unprotected.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username_secret_ref: Option<UsernameRef>,
    pub oauth: Option<OAuth>,
    pub aws: Option<Aws>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub google: Option<Google>,
}

/// The user name, if it is in another Secret than the password.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct UsernameRef {
    #[schemars(length(max = 253), extend("x-kubernetes-validations" = rules::name_of("a Secret")))]
    pub name: String,
    /// The Secret's key that holds the user name. The default is the same as for secretRef.usernameKey.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

/// Logs in to Google's managed Kafka. It needs the mechanism OAuthBearer.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Google {
    /// The operator acts as this service account, if an admin has allowed it for this namespace.
    #[schemars(length(min = 3, max = 254))]
    pub service_account: String,
}

/// A Secret of this namespace with a user name and password, an OAuth client's id and secret, or AWS keys.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LoginRef {
    #[schemars(length(max = 253), extend("x-kubernetes-validations" = rules::name_of("a Secret")))]
    pub name: String,
    /// The Secret's key that holds the user name. The default is username, or else the name in sasl.jaas.config. For
    /// OAuth it is clientId, and for AWS it is AWS_ACCESS_KEY_ID.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username_key: Option<String>,
    /// The Secret's key that holds the password. The default is password. For OAuth it is clientSecret, and for AWS it
    /// is AWS_SECRET_ACCESS_KEY.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_key: Option<String>,
}

/// Settings for the mechanism OAuthBearer, which gets its tokens by the client credentials grant.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OAuth {
    /// The token server's endpoint. It is required unless projectedToken is true.
    #[schemars(length(max = 2048), extend("x-kubernetes-validations" = rules::url()))]
    pub token_url: Option<String>,
    #[schemars(length(max = 32), inner(length(max = 1024)))]
    pub scopes: Option<Vec<String>>,
    /// SASL extensions for the broker, such as logicalCluster.
    #[schemars(extend("maxProperties" = 32))]
    pub extensions: Option<BTreeMap<String, String>>,
    pub ca_secret_ref: Option<CaRef>,
    /// The audience to ask for, as Auth0 and Keycloak take it.
    #[schemars(length(min = 1, max = 1024))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audience: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_assertion: Option<ClientAssertion>,
    /// The operator presents its own service account's token instead of a client secret, as Azure's workload identity
    /// needs. An admin must allow the client for this namespace. If several are allowed, username and tokenUrl choose
    /// one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub projected_token: Option<bool>,
}

/// The operator signs a JWT with an RSA or P-256 key, instead of using a client secret. Put the client's id in
/// username.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClientAssertion {
    /// The key as PEM, in a Secret of this namespace. If a certificate is there too, its thumbprint is sent.
    pub secret_ref: CertificateRef,
    /// The key's id at the token server.
    #[schemars(length(min = 1, max = 1024))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_id: Option<String>,
}

/// Settings for the mechanism AwsMskIam.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Aws {
    /// The AWS region. The default is the region in the brokers' host names.
    #[schemars(length(max = 63))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// A role to assume with the keys in secretRef. Without secretRef, a relay uses its pod's identity, and the
    /// operator uses its own if an admin has allowed the role for this namespace.
    #[schemars(length(min = 20, max = 2048))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role_arn: Option<String>,
}
