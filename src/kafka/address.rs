//! Where a cluster is, and which DNS names a broker's host may stand for.

use std::{fmt, net::IpAddr, sync::Arc};

use crate::group::{
    security::{Sasl, Security},
    source::{BootstrapServers, host_and_port},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    pub servers: BootstrapServers,
    /// Short host names, advertised ones too, are resolved as a pod in this namespace would resolve them.
    pub namespace: Option<String>,
    /// Groups share connections only if they hold the very same credentials.
    pub security: Arc<Security>,
}

impl Endpoint {
    /// Returns a key that is equal for all endpoints that are sure to mean the same cluster.
    pub(super) fn shared(self) -> Self {
        let has_short_token_server =
            matches!(&self.security.sasl, Some(Sasl::OAuth(oauth)) if is_short(&oauth.token_url.host));
        if has_short_token_server || self.servers.iter().any(|(host, _)| is_short(host)) {
            return self;
        }
        // The brokers may still advertise short names, and those belong to the brokers' own namespace.
        let namespace = self.servers.iter().find_map(|(host, _)| service_namespace(host)).map(str::to_owned);
        Self { namespace, ..self }
    }

    /// Equal for all who reach the same servers, whatever their credentials and their order.
    pub fn place(&self) -> String {
        let mut servers: Vec<_> = self.servers.iter().map(|(host, port)| host_and_port(host, port)).collect();
        servers.sort();
        servers.dedup();
        let namespace = Self { security: Arc::default(), ..self.clone() }.shared().namespace;
        format!("{}/{}", namespace.unwrap_or_default(), servers.join(","))
    }
}

/// Whether the host is `service` or `pod.service`, which resolves differently in each namespace.
fn is_short(host: &str) -> bool {
    host.matches('.').count() < 2 && !host.ends_with('.') && host != "localhost" && host.parse::<IpAddr>().is_err()
}

fn service_namespace(host: &str) -> Option<&str> {
    let labels = host.split('.');
    labels.clone().zip(labels.skip(1)).skip(1).find_map(|(label, next)| (next == "svc").then_some(label))
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    host: Arc<str>,
    pub port: u16,
}

impl Address {
    pub fn new(host: &str, port: u16) -> Self {
        Self { host: host.into(), port }
    }

    /// `None` unless it could be an address. That also makes it fit to print.
    pub fn advertised(host: &str, port: i32) -> Option<Self> {
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let plausible = (1..=255).contains(&host.len()) && host.chars().all(|c| c.is_ascii_graphic());
        let port = u16::try_from(port).ok().filter(|port| plausible && *port != 0)?;
        Some(Self::new(&host.to_ascii_lowercase(), port))
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// The names to look up, in order.
    pub fn names(&self, namespace: Option<&str>) -> Vec<String> {
        let host = self.host.to_string();
        let (Some(namespace), true) = (namespace, is_short(&host)) else { return vec![host] };
        let local = format!("{host}.{namespace}.svc");
        // One dot is more often `service.namespace` than `pod.service`.
        if host.contains('.') { vec![host, local] } else { vec![local, host] }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&host_and_port(&self.host, self.port))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_are_tried_in_the_pods_namespace() {
        let names = |host| Address::new(host, 9092).names(Some("shop"));
        assert_eq!(names("kafka"), ["kafka.shop.svc", "kafka"]);
        assert_eq!(names("kafka-0.brokers"), ["kafka-0.brokers", "kafka-0.brokers.shop.svc"]);
        for host in ["kafka.data.svc", "kafka.", "10.0.0.1", "::1", "localhost"] {
            assert_eq!(names(host), [host]);
        }
        assert_eq!(Address::new("kafka", 9092).names(None), ["kafka"]);
    }

    #[test]
    fn namespaces_share_a_cluster_unless_a_name_is_short() {
        let from = |namespace: &str, servers: &str| {
            Endpoint { servers: servers.parse().unwrap(), namespace: Some(namespace.into()), security: Arc::default() }
                .shared()
        };
        for servers in ["10.0.0.1,[::1]", "kafka.example.com", "kafka.data.svc.cluster.local"] {
            assert_eq!(from("a", servers), from("b", servers));
        }
        for servers in ["kafka", "10.0.0.1,kafka-0.brokers"] {
            assert_ne!(from("a", servers), from("b", servers));
        }
        assert_eq!(from("a", "kafka.data.svc").namespace.as_deref(), Some("data"));
    }

    #[test]
    fn nonsense_is_not_taken_for_an_advertised_address() {
        for (host, port) in [("", 9092), ("a\n", 9092), ("a", -1), ("a", 0), ("a", 70_000)] {
            assert_eq!(Address::advertised(host, port), None);
        }
    }
}
