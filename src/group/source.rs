//! Where a group lives and what it reads, as the user gave it.

use std::{fmt, net::Ipv6Addr, str::FromStr};

use regex::bytes::{Regex, RegexBuilder};

use super::names::{IsolationLevel, KafkaName, OffsetReset, SecurityProtocol};

const DEFAULT_PORT: u16 = 9092;
const MAX_HOST_LENGTH: usize = 254;
const MAX_PATTERN_LENGTH: usize = 4096;
const MAX_COMPILED_PATTERN_BYTES: usize = 1 << 20;
const INTERNAL_TOPICS: [&str; 3] = ["__consumer_offsets", "__transaction_state", "__share_group_state"];

/// The bootstrap servers.
///
/// `Display` gives `host:port,host:port` in the user's order. That form enters the pods' revision hash, so changing it
/// would restart every consumer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BootstrapServers {
    servers: Vec<(String, u16)>,
    /// The security protocol that the entries name as their scheme, if any do.
    scheme: Option<SecurityProtocol>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InvalidServers {
    #[error("no broker is named; write host:port, with commas between several")]
    Empty,
    #[error("{0:?} has another scheme than an earlier entry; name listeners of one kind")]
    Mixed(String),
    #[error("the scheme is {}://, but the TLS and SASL settings make it {}; change one to match", .0.kafka_name(), .1.kafka_name())]
    Contradiction(SecurityProtocol, SecurityProtocol),
    #[error("{0:?} has an unknown scheme; write host:port")]
    Scheme(String),
    #[error("{0:?} has no valid port; write host:port with a port from 1 to 65535")]
    Port(String),
    #[error("{0:?} has no valid host; write host:port, with an IPv6 address in brackets as in [::1]:9092")]
    Host(String),
}

impl BootstrapServers {
    /// Each host and port. An IPv6 address comes without its brackets.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u16)> {
        self.servers.iter().map(|(host, port)| (host.as_str(), *port))
    }

    /// A scheme turns nothing on or off. It only has to agree.
    pub fn agree_with(&self, settings: SecurityProtocol) -> Result<(), InvalidServers> {
        match self.scheme {
            Some(scheme) if scheme != settings => Err(InvalidServers::Contradiction(scheme, settings)),
            _ => Ok(()),
        }
    }
}

impl FromStr for BootstrapServers {
    type Err = InvalidServers;

    fn from_str(list: &str) -> Result<Self, InvalidServers> {
        let entries = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty());
        let (mut servers, mut scheme) = (Vec::new(), None);
        for entry in entries {
            let mut address = entry;
            if let Some((given, rest)) = entry.split_once("://") {
                let given: SecurityProtocol = given.parse().map_err(|_| InvalidServers::Scheme(entry.to_owned()))?;
                if *scheme.get_or_insert(given) != given {
                    return Err(InvalidServers::Mixed(entry.to_owned()));
                }
                address = rest;
            }
            servers.push(parse_server(entry, &address.to_ascii_lowercase())?);
        }
        if servers.is_empty() { Err(InvalidServers::Empty) } else { Ok(Self { servers, scheme }) }
    }
}

fn parse_server(entry: &str, address: &str) -> Result<(String, u16), InvalidServers> {
    let address = address.trim_end_matches('/');
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => (host, Some(port)),
        _ => (address, None),
    };
    let host = parse_host(host).ok_or_else(|| InvalidServers::Host(entry.to_owned()))?;
    let port = port.map_or(Some(DEFAULT_PORT), |port| port.parse().ok().filter(|port| *port != 0));
    Ok((host, port.ok_or_else(|| InvalidServers::Port(entry.to_owned()))?))
}

fn parse_host(host: &str) -> Option<String> {
    if let Some(bracketed) = host.strip_prefix('[') {
        return bracketed.strip_suffix(']').filter(|address| address.parse::<Ipv6Addr>().is_ok()).map(str::to_owned);
    }
    let is_label =
        |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    let is_name = host.len() <= MAX_HOST_LENGTH && host.strip_suffix('.').unwrap_or(host).split('.').all(is_label);
    // Digits alone are a port that lost its host, as in `kafka 9092`.
    (is_name && !host.chars().all(|c| c.is_ascii_digit())).then(|| host.to_owned())
}

impl fmt::Display for BootstrapServers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(|(host, port)| host_and_port(host, port)).collect::<Vec<_>>().join(","))
    }
}

/// `host:port`, with an IPv6 address in brackets.
pub fn host_and_port(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// A regular expression that matches whole topic names, as in Java's client and on the broker. It never matches
/// Kafka's internal topics.
#[derive(Clone, Debug)]
pub struct TopicPattern {
    text: String,
    whole_name: Regex,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InvalidPattern {
    #[error("the pattern is empty; write a regular expression such as orders-.*")]
    Empty,
    #[error("the pattern is too large; keep it within {MAX_PATTERN_LENGTH} bytes, with small repetition counts")]
    TooLarge,
    #[error("the pattern is not a regular expression in RE2 syntax, such as orders-.* ({0})")]
    Syntax(String),
}

impl TopicPattern {
    /// The pattern as it was given.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn matches(&self, topic: &str) -> bool {
        !INTERNAL_TOPICS.contains(&topic) && self.whole_name.is_match(topic.as_bytes())
    }
}

impl FromStr for TopicPattern {
    type Err = InvalidPattern;

    fn from_str(text: &str) -> Result<Self, InvalidPattern> {
        if text.is_empty() {
            return Err(InvalidPattern::Empty);
        }
        if text.len() > MAX_PATTERN_LENGTH {
            return Err(InvalidPattern::TooLarge);
        }
        // The pattern is first compiled alone, because `a)|(b` would be valid inside the anchors and escape them.
        compile(text)?;
        Ok(Self { text: text.to_owned(), whole_name: compile(&format!(r"\A(?:{text})\z"))? })
    }
}

fn compile(pattern: &str) -> Result<Regex, InvalidPattern> {
    // Topic names are ASCII, and Unicode classes would make `\w{1,249}` too large.
    RegexBuilder::new(pattern).unicode(false).size_limit(MAX_COMPILED_PATTERN_BYTES).build().map_err(|error| {
        let regex::Error::Syntax(report) = error else { return InvalidPattern::TooLarge };
        let summary = report.lines().last().unwrap_or_default();
        InvalidPattern::Syntax(summary.trim_start_matches("error: ").to_owned())
    })
}

impl PartialEq for TopicPattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Topics {
    Named(Vec<String>),
    Matching(TopicPattern),
    /// The topics that the members subscribe to. In a classic rebalance these are the last known ones, and with no
    /// members they are the topics that have commits.
    Subscribed,
}

/// What to read of one group.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub group_id: String,
    pub topics: Topics,
    pub isolation_level: IsolationLevel,
    pub offset_reset: OffsetReset,
}

/// The endings of the internal topics that a Kafka Streams app reads as input. The last two carry a foreign-key join.
const STREAMS_INPUT_SUFFIXES: [&str; 3] =
    ["-repartition", "-subscription-registration-topic", "-subscription-response-topic"];

pub fn is_streams_repartition(group: &str, topic: &str) -> bool {
    STREAMS_INPUT_SUFFIXES.iter().any(|suffix| is_streams_topic(group, topic, suffix))
}

pub fn is_streams_changelog(group: &str, topic: &str) -> bool {
    is_streams_topic(group, topic, "-changelog")
}

/// The names of a Kafka Streams app's internal topics begin with its application id, which is also its group's id.
fn is_streams_topic(group: &str, topic: &str, suffix: &str) -> bool {
    topic.strip_prefix(group).and_then(|rest| rest.strip_suffix(suffix)).is_some_and(|name| name.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clean(list: &str) -> Result<String, InvalidServers> {
        list.parse::<BootstrapServers>().map(|servers| servers.to_string())
    }

    #[test]
    fn servers_are_taken_as_people_type_them() {
        for (typed, expected) in [
            ("b:9092,a:9093", "b:9092,a:9093"),
            (" a:9092 ,\r\n b:9092,\n", "a:9092,b:9092"),
            ("a:1 b:2", "a:1,b:2"),
            ("PLAINTEXT://Kafka.Example.com:9094,plaintext://b/", "kafka.example.com:9094,b:9092"),
            ("[FD00::1]:9093,[::1]", "[fd00::1]:9093,[::1]:9092"),
            ("10.0.0.1,kafka.data.svc.", "10.0.0.1:9092,kafka.data.svc.:9092"),
        ] {
            assert_eq!(clean(typed).as_deref(), Ok(expected));
            assert_eq!(clean(expected).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn a_secured_scheme_is_never_downgraded() {
        use SecurityProtocol::*;
        for (entry, scheme) in [("SSL://a:9093", Ssl), ("sasl_ssl://a", SaslSsl), ("PLAINTEXT://a", Plaintext)] {
            let servers: BootstrapServers = format!("b:9092,{entry}").parse().unwrap();
            assert_eq!(servers.agree_with(scheme), Ok(()));
            assert_eq!(servers.agree_with(SaslPlaintext), Err(InvalidServers::Contradiction(scheme, SaslPlaintext)));
        }
        assert_eq!(clean("SSL://a,PLAINTEXT://b"), Err(InvalidServers::Mixed("PLAINTEXT://b".into())));
    }

    #[test]
    fn a_refusal_names_the_entry_and_its_fault() {
        assert_eq!(clean(" ,\n"), Err(InvalidServers::Empty));
        assert_eq!(clean("http://a:80"), Err(InvalidServers::Scheme("http://a:80".into())));
        for entry in ["a:", "a:0", "a:65536", "a:kafka", "[::1]:x"] {
            assert_eq!(clean(entry), Err(InvalidServers::Port(entry.into())));
        }
        for entry in [":9092", "9092", "::1", "fd00::1:9092", "[a]:9092", "a..b", "a:1;b:2", "$(HOST):9092"] {
            assert_eq!(clean(entry), Err(InvalidServers::Host(entry.into())));
        }
    }

    #[test]
    fn a_pattern_matches_whole_names_and_no_internal_topic() {
        let pattern: TopicPattern = "orders|^pay-.*".parse().unwrap();
        assert_eq!(pattern.as_str(), "orders|^pay-.*");
        assert!(pattern.matches("orders") && pattern.matches("pay-eu"));
        assert!(!pattern.matches("orders-dlq") && !pattern.matches("old-orders"));
        assert!(!".*".parse::<TopicPattern>().unwrap().matches("__consumer_offsets"));
        assert!(r"\w{1,249}".parse::<TopicPattern>().unwrap().matches("orders"));
    }

    #[test]
    fn a_bad_or_huge_pattern_is_refused() {
        let refusal = |text: &str| text.parse::<TopicPattern>().unwrap_err();
        assert_eq!(refusal(""), InvalidPattern::Empty);
        assert_eq!(refusal("a)|(b"), InvalidPattern::Syntax("unopened group".into()));
        assert_eq!(refusal(&"a".repeat(5000)), InvalidPattern::TooLarge);
        assert_eq!(refusal("((a{100}){100}){100}"), InvalidPattern::TooLarge);
    }
}
