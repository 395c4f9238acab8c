//! The relay's part of the spec. Doc comments here become the CRD's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::connection::{Aws, Kafka, LoginRef, Tls};
use super::rules;
use crate::group::names::{Mechanism, SecurityProtocol};
use crate::{group::source::BootstrapServers, sidecar::launch::relay as contract};

/// Adds a sidecar through which the app reaches Kafka, so that any app rolls with no rebalance. Point the app at
/// $(EVENKEEL_BOOTSTRAP_SERVERS), without TLS. It makes Warm the default handover. relay: {} is enough.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules::relay()))]
pub struct Relay {
    /// The port on 127.0.0.1 to which the app connects. Each broker gets the next free port above it. The default is
    /// 19092.
    #[schemars(range(min = 1024, max = 64_000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    /// The bootstrap servers, if the app is to use a different listener than the operator. The relay then inherits
    /// nothing from spec.kafka. Otherwise it inherits the brokers, the CA and the mechanism, but never the login or the
    /// client certificate.
    #[schemars(length(max = 4096), extend("x-kubernetes-validations" = rules::bootstrap_servers()))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bootstrap_servers: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tls: Option<Tls>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sasl: Option<RelaySasl>,
    /// The sidecar's requests and limits. By default they are small, and a Guaranteed pod stays Guaranteed.
    #[schemars(schema_with = "rules::resources")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resources: Option<Value>,
}

/// How the pod logs in. Except under AwsMskIam, the app logs in by itself through the relay.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules::relay_sasl()))]
pub struct RelaySasl {
    /// Plain, ScramSha256, ScramSha512, OAuthBearer or AwsMskIam. Under AwsMskIam the relay logs in, with the pod's
    /// service account or the consumer's AWS_ variables.
    #[schemars(with = "String", transform = rules::kafka_name::<Mechanism>)]
    pub mechanism: Mechanism,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<LoginRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aws: Option<Aws>,
}

impl Relay {
    /// Fills in the brokers and all else that the relay inherits from `kafka`. Doing it twice changes nothing.
    pub(super) fn completed(mut self, kafka: &Kafka) -> Self {
        if self.bootstrap_servers.is_none() {
            let (own, shared) = (self.tls.take(), kafka.tls.clone());
            let shared = shared.map(|tls| Tls { client_certificate_secret_ref: None, ..*tls });
            self.tls = match (own, shared) {
                (Some(own), Some(shared)) => Some(Tls {
                    ca_secret_ref: own.ca_secret_ref.or(shared.ca_secret_ref),
                    verify_hostname: own.verify_hostname.or(shared.verify_hostname),
                    ..own
                }),
                (own, shared) => own.or(shared),
            };
            self.sasl = self.sasl.or(kafka.sasl.as_ref().map(|sasl| RelaySasl {
                mechanism: sasl.mechanism,
                secret_ref: None,
                aws: sasl.aws.as_ref().map(|aws| Aws { region: aws.region.clone(), role_arn: None }),
            }));
        }
        let servers = self.bootstrap_servers.as_ref().unwrap_or(&kafka.bootstrap_servers);
        let clean = servers.parse::<BootstrapServers>().map_or_else(|_| servers.clone(), |servers| servers.to_string());
        Self { bootstrap_servers: Some(clean), ..self }
    }

    pub fn port(&self) -> u16 {
        self.port.unwrap_or(contract::DEFAULT_PORT)
    }

    /// What the app is given as its bootstrap servers.
    pub fn address(&self) -> String {
        format!("{}:{}", contract::HOST, self.port())
    }

    /// The relay's own login.
    pub fn iam(&self) -> Option<&RelaySasl> {
        self.sasl.as_ref().filter(|sasl| sasl.mechanism == Mechanism::AwsMskIam)
    }

    /// The security protocol between the app and the relay.
    pub fn app_protocol(&self) -> SecurityProtocol {
        SecurityProtocol::of(false, self.sasl.is_some() && self.iam().is_none())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::api::{Handover, Revision, Spec};

    fn spec(kafka: serde_json::Value, relay: serde_json::Value) -> Spec {
        let template = json!({"spec": {"containers": [{"name": "app", "image": "app"}]}});
        let mut spec = json!({"kafka": kafka, "consumer": {"relay": relay}, "template": template});
        spec["kafka"]["bootstrapServers"] = "a:9093".into();
        serde_json::from_value(spec).unwrap()
    }

    fn secured() -> serde_json::Value {
        json!({
            "tls": {"caSecretRef": {"name": "ca"}, "clientCertificateSecretRef": {"name": "operators-certificate"}},
            "sasl": {
                "mechanism": "AwsMskIam", "secretRef": {"name": "operators-keys"},
                "aws": {"region": "eu-west-1", "roleArn": "arn:aws:iam::111122223333:role/operators"},
            },
        })
    }

    #[test]
    fn the_relay_takes_the_operators_way_to_the_brokers_and_none_of_its_identity() {
        let spec = spec(secured(), json!({}));
        let relay = json!(spec.relay()).to_string();
        assert!(["a:9093", r#""ca""#, "AwsMskIam", "eu-west-1"].iter().all(|it| relay.contains(it)), "{relay}");
        assert!(!relay.contains("operators"), "{relay}");
        assert_eq!(spec.handover(), Handover::Warm);
    }

    #[test]
    fn a_certificate_of_its_own_keeps_the_ca_and_brokers_of_its_own_keep_nothing() {
        let own = spec(secured(), json!({"tls": {"clientCertificateSecretRef": {"name": "apps"}}}));
        let tls = own.relay().unwrap().tls.unwrap();
        assert_eq!(
            (&*tls.ca_secret_ref.unwrap().name, &*tls.client_certificate_secret_ref.unwrap().name),
            ("ca", "apps")
        );
        let elsewhere = spec(secured(), json!({"bootstrapServers": " b:9092, c:9092\r\n"}));
        assert_eq!(json!(elsewhere.relay()), json!({"bootstrapServers": "b:9092,c:9092"}));
    }

    #[test]
    fn whatever_reaches_the_relay_makes_a_revision_that_can_be_put_back() {
        let plain = spec(json!({}), json!({}));
        let with_group = Spec { additional_groups: Some(vec!["audit".into()]), ..plain.clone() };
        for changed in [spec(secured(), json!({})), with_group] {
            assert_ne!(changed.revision(), plain.revision());
            assert_eq!(Revision::of(&plain).applied_to(changed.clone()).revision(), plain.revision());
            assert_eq!(Revision::of(&changed).applied_to(plain.clone()).revision(), changed.revision());
        }
        assert_eq!(json!(Revision::of(&plain).applied_to(plain.clone()).consumer), json!({"relay": {}}));
    }
}
