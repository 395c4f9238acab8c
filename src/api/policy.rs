//! The hosts and cloud identities that an admin lets tenants use.

use std::{path::PathBuf, str::FromStr};

use regex::Regex;

use super::Problem;
use crate::group::{
    security::{ServiceAccount, Url},
    source::{BootstrapServers, host_and_port},
};

/// An empty list of hosts allows any. An empty list of grants allows none.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub brokers: Vec<HostPattern>,
    pub token_servers: Vec<HostPattern>,
    pub aws_roles: Vec<Grant<Role>>,
    pub google_service_accounts: Vec<Grant<ServiceAccount>>,
    pub oauth_clients: Vec<Grant<OAuthClient>>,
    /// The file with the operator's token for those clients.
    pub projected_token: PathBuf,
}

impl Policy {
    pub(super) fn admit_brokers(&self, servers: &BootstrapServers) -> Result<(), Problem> {
        servers.iter().try_for_each(|server| admit(&self.brokers, server, "bootstrapServers", "allowedBrokers"))
    }

    pub(super) fn admit_token_server(&self, url: &Url) -> Result<(), Problem> {
        admit(&self.token_servers, (&url.host, url.port), "sasl.oauth.tokenUrl", "allowedTokenServers")
    }

    /// With no role, the operator's own identity would log in.
    pub(super) fn admit_role(&self, namespace: &str, arn: Option<&str>) -> Result<(), Problem> {
        let arn = arn.unwrap_or(NO_ROLE);
        let is_granted = granted(&self.aws_roles, namespace).any(|role| role.0 == arn);
        let what = if arn == NO_ROLE { &format!("the operator's own identity, {NO_ROLE:?},") } else { arn };
        is_granted.then_some(()).ok_or_else(|| refusal("sasl.aws.roleArn", what, &format!("awsRoles.{namespace}")))
    }

    pub(super) fn admit_service_account(&self, namespace: &str, account: &ServiceAccount) -> Result<(), Problem> {
        let is_granted = granted(&self.google_service_accounts, namespace).any(|granted| granted == account);
        let value = format!("googleServiceAccounts.{namespace}");
        is_granted.then_some(()).ok_or_else(|| refusal("sasl.google.serviceAccount", account.as_str(), &value))
    }

    /// Returns the first grant that matches. The admin names the token server too, because whoever receives the token
    /// can act as the operator.
    pub(super) fn oauth_client(
        &self,
        namespace: &str,
        id: Option<&str>,
        url: Option<&Url>,
    ) -> Result<(String, Url), Problem> {
        let fits = |client: &&OAuthClient| {
            id.is_none_or(|id| id == client.id) && url.is_none_or(|url| *url == client.token_url)
        };
        let found = granted(&self.oauth_clients, namespace).find(fits);
        found.map(|client| (client.id.clone(), client.token_url.clone())).ok_or_else(|| {
            let at = url.map(|url| format!(" at {}", url.uri)).unwrap_or_default();
            let what = format!("{}{at}", id.map_or("a client".into(), |id| format!("client {id:?}")));
            refusal("sasl.oauth.projectedToken", &what, &format!("oauthClients.{namespace}"))
        })
    }
}

fn granted<'a, T>(grants: &'a [Grant<T>], namespace: &'a str) -> impl Iterator<Item = &'a T> {
    grants.iter().filter(move |grant| grant.namespace == namespace).map(|grant| &grant.what)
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
        // Otherwise 10.0.0.* would allow the host name 10.0.0.com.
        let part = if text.chars().any(|c| c.is_ascii_alphabetic()) { "[a-z0-9_-]*" } else { "[0-9]*" };
        let pattern = regex::escape(&text).replace(r"\*", part);
        Regex::new(&format!(r"\A{pattern}{any_port}\z")).map(Self).map_err(|_| FORM)
    }
}

/// Permission for one namespace's resources to use the operator's own identity.
#[derive(Clone, Debug)]
pub struct Grant<T> {
    namespace: String,
    what: T,
}

impl<T: FromStr<Err = &'static str>> FromStr for Grant<T> {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let grant = text.split_once('=').filter(|(namespace, _)| !namespace.trim().is_empty());
        let (namespace, what) = grant.ok_or("begin with the namespace and =, as in shop=")?;
        Ok(Self { namespace: namespace.trim().into(), what: what.trim().parse()? })
    }
}

const NO_ROLE: &str = "self";

#[derive(Clone, Debug)]
pub struct Role(String);

impl FromStr for Role {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let fault = "write NAMESPACE=ARN, as in shop=arn:aws:iam::111122223333:role/shop, or NAMESPACE=self";
        (text.starts_with("arn:") || text == NO_ROLE).then(|| Self(text.into())).ok_or(fault)
    }
}

#[derive(Clone, Debug)]
pub struct OAuthClient {
    id: String,
    token_url: Url,
}

impl FromStr for OAuthClient {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (id, url) = text.rsplit_once('@').ok_or("write NAMESPACE=CLIENT_ID@TOKEN_URL")?;
        Ok(Self { id: id.trim().into(), token_url: url.parse()? })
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
