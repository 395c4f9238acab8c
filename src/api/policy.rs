//! What an admin lets tenants name.

use std::str::FromStr;

use regex::Regex;

use super::Problem;
use crate::group::{
    security::Url,
    source::{BootstrapServers, host_and_port},
};

/// An empty list of hosts allows any. An empty list of roles allows none.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub brokers: Vec<HostPattern>,
    pub token_servers: Vec<HostPattern>,
    pub aws_roles: Vec<RoleGrant>,
}

impl Policy {
    pub(super) fn admit_brokers(&self, servers: &BootstrapServers) -> Result<(), Problem> {
        servers.iter().try_for_each(|server| admit(&self.brokers, server, "bootstrapServers", "allowedBrokers"))
    }

    pub(super) fn admit_token_server(&self, url: &Url) -> Result<(), Problem> {
        admit(&self.token_servers, (&url.host, url.port), "sasl.oauth.tokenUrl", "allowedTokenServers")
    }

    pub(super) fn admit_role(&self, namespace: &str, arn: &str) -> Result<(), Problem> {
        let is_granted = self.aws_roles.iter().any(|grant| grant.namespace == namespace && grant.arn == arn);
        is_granted.then_some(()).ok_or_else(|| refusal("sasl.aws.roleArn", arn, &format!("awsRoles.{namespace}")))
    }
}

fn admit(patterns: &[HostPattern], (host, port): (&str, u16), field: &str, value: &str) -> Result<(), Problem> {
    let address = host_and_port(host, port);
    let is_allowed = patterns.is_empty() || patterns.iter().any(|pattern| pattern.0.is_match(&address));
    is_allowed.then_some(()).ok_or_else(|| refusal(field, &address, value))
}

fn refusal(field: &str, what: &str, value: &str) -> Problem {
    Problem::new(
        "NotAllowed",
        format!("spec.kafka.{field}: {what} is not allowed; an admin can add it to the chart's {value}"),
    )
}

/// `host` or `host:port`, where `*` stands for any part of one label.
#[derive(Clone, Debug)]
pub struct HostPattern(Regex);

impl FromStr for HostPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "write host or host:port, with * for any part of one label, as in *.kafka.example.com:9093";
        let text = text.trim().to_ascii_lowercase();
        if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || "*.-_:[]".contains(c)) {
            return Err(FORM);
        }
        let any_port = if text.contains(':') && !text.ends_with(']') { "" } else { ":[0-9]+" };
        if text.matches('.').count() < 2 && !text.starts_with('[') {
            return Err(
                "each namespace resolves a short name its own way; write it with two dots or more, as in kafka.data.svc",
            );
        }
        // Or 10.0.0.* would allow the name 10.0.0.com.
        let part = if text.chars().any(|c| c.is_ascii_alphabetic()) { "[a-z0-9_-]*" } else { "[0-9]*" };
        let pattern = regex::escape(&text).replace(r"\*", part);
        Regex::new(&format!(r"\A{pattern}{any_port}\z")).map(Self).map_err(|_| FORM)
    }
}

#[derive(Clone, Debug)]
pub struct RoleGrant {
    namespace: String,
    arn: String,
}

impl FromStr for RoleGrant {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let grant = text.split_once('=').map(|(namespace, arn)| (namespace.trim(), arn.trim()));
        let (namespace, arn) = grant
            .filter(|(namespace, arn)| !namespace.is_empty() && arn.starts_with("arn:"))
            .ok_or("write NAMESPACE=ARN, as in shop=arn:aws:iam::111122223333:role/shop")?;
        Ok(Self { namespace: namespace.into(), arn: arn.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_named_broker_must_match_a_whole_pattern() {
        let brokers = [" *.Kafka.example.com:9093", "10.0.0.*", "[fd00::1]"].map(|text| text.parse().unwrap()).into();
        let policy = Policy { brokers, ..Policy::default() };
        let admits = |servers: &str| policy.admit_brokers(&servers.parse().unwrap()).is_ok();
        assert!(admits("B-1.kafka.example.com:9093,10.0.0.7:1,[FD00::1]"));
        for servers in [
            "b.kafka.example.com:9094",
            "b.kafka.example.com.other.example:9093",
            "b.kafka-example.com:9093",
            "10.0.0.7.other.example",
            "10.0.0.7,10.0.1.7",
            "10.0.0.com",
        ] {
            assert!(!admits(servers), "{servers}");
        }
        assert!(["https://a.b.c", "kafka:9092", "*.kafka"].iter().all(|text| text.parse::<HostPattern>().is_err()));
    }
}
