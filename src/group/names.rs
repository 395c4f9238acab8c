//! Settings whose values are Kafka's own names. Letter case and separators do not matter in them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// A closed set of values, each with our spelling and Kafka's.
pub trait KafkaName: Copy + 'static {
    const ALL: &[Self];

    /// As the resource's documentation spells it.
    fn name(self) -> &'static str;

    /// As a client's configuration spells it.
    fn kafka_name(self) -> &'static str;
}

#[derive(Debug, thiserror::Error)]
#[error("{given:?} is not one of {expected}")]
pub struct UnknownName {
    given: String,
    expected: String,
}

/// The values of `T`, for a message.
pub fn list<T: KafkaName>() -> String {
    T::ALL.iter().map(|value| value.name()).collect::<Vec<_>>().join(", ")
}

fn parse<T: KafkaName>(given: &str) -> Result<T, UnknownName> {
    let letters = || given.chars().filter(|c| !matches!(c, '-' | '_') && !c.is_whitespace());
    let lower = |letter: char| letter.to_ascii_lowercase();
    let found = T::ALL.iter().find(|value| value.name().chars().map(lower).eq(letters().map(lower)));
    found.copied().ok_or_else(|| UnknownName { given: given.to_owned(), expected: list::<T>() })
}

macro_rules! kafka_names {
    ($(#[$doc:meta])* $type:ident { $($(#[$attribute:meta])* $variant:ident = $kafka:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub enum $type { $($(#[$attribute])* $variant),+ }

        impl KafkaName for $type {
            const ALL: &[Self] = &[$(Self::$variant),+];

            fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($variant)),+ }
            }

            fn kafka_name(self) -> &'static str {
                match self { $(Self::$variant => $kafka),+ }
            }
        }

        impl FromStr for $type {
            type Err = UnknownName;

            fn from_str(given: &str) -> Result<Self, UnknownName> {
                parse(given)
            }
        }

        impl TryFrom<String> for $type {
            type Error = UnknownName;

            fn try_from(given: String) -> Result<Self, UnknownName> {
                parse(&given)
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

kafka_names! {
    /// `Consumer` is KIP-848, `Share` KIP-932 and `Streams` KIP-1071.
    Protocol { Classic = "classic", Consumer = "consumer", Share = "share", Streams = "streams" }
}

/// The name under which Kafka Streams assigns its tasks.
pub const STREAMS_ASSIGNOR: &str = "stream";

impl Assignor {
    /// The assignor behind a name that a broker shows, unless it is a custom one.
    pub fn shown_as(name: &str) -> Option<Self> {
        // kafkajs calls its own RoundRobinAssigner.
        name.strip_suffix("Assigner").unwrap_or(name).parse().ok()
    }

    /// Whether a new pod can take over its predecessor's assignment. An unknown assignor may have put something of the
    /// old pod in it, as Faust does with its URL. Kafka Streams does so too, but notices.
    pub fn keeps_assignment_across_pods(name: &str) -> bool {
        Self::shown_as(name).is_some() || name == STREAMS_ASSIGNOR
    }
}

impl Protocol {
    /// A streams group gets them only with Kafka 4.4, and even then rebalances for each new process.
    pub fn has_static_members(self) -> bool {
        matches!(self, Self::Classic | Self::Consumer)
    }
}

kafka_names! {
    Assignor {
        CooperativeSticky = "cooperative-sticky",
        Sticky = "sticky",
        Range = "range",
        RoundRobin = "roundrobin",
        Uniform = "uniform",
    }
}

kafka_names! {
    #[derive(Default)]
    IsolationLevel { ReadCommitted = "read_committed", #[default] ReadUncommitted = "read_uncommitted" }
}

kafka_names! {
    #[derive(Default)]
    OffsetReset { Earliest = "earliest", #[default] Latest = "latest" }
}

kafka_names! {
    SecurityProtocol { Plaintext = "PLAINTEXT", Ssl = "SSL", SaslPlaintext = "SASL_PLAINTEXT", SaslSsl = "SASL_SSL" }
}

kafka_names! {
    Mechanism {
        Plain = "PLAIN",
        ScramSha256 = "SCRAM-SHA-256",
        ScramSha512 = "SCRAM-SHA-512",
        OAuthBearer = "OAUTHBEARER",
        AwsMskIam = "AWS_MSK_IAM",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_separators_do_not_matter() {
        for spelling in ["CooperativeSticky", "cooperative-sticky", "COOPERATIVE_STICKY", " cooperative sticky\r\n"] {
            assert_eq!(spelling.parse::<Assignor>().unwrap(), Assignor::CooperativeSticky);
        }
        for spelling in ["SCRAM-SHA-512", "scram-sha-512", "scram_sha512"] {
            assert_eq!(spelling.parse::<Mechanism>().unwrap(), Mechanism::ScramSha512);
        }
        assert_eq!("read_committed".parse::<IsolationLevel>().unwrap(), IsolationLevel::ReadCommitted);
    }

    #[test]
    fn a_refusal_lists_the_values() {
        assert_eq!(
            "oldest".parse::<OffsetReset>().unwrap_err().to_string(),
            r#""oldest" is not one of Earliest, Latest"#
        );
    }
}
