//! Where a group lives and what it reads, as the user gave it.

use super::names::{IsolationLevel, OffsetReset};

/// Parsed with `FromStr` (its error's `Display` says what is wrong and how to write it, without naming a flag or field).
/// `Display` gives the clean form `host:port,host:port` in the user's order. That form enters the pods' revision hash,
/// so it must never change for the same input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BootstrapServers(Vec<(String, u16)>);

/// Parsed with `FromStr`. Matches whole topic names, as Java's client and the broker do. Never matches internal topics.
#[derive(Clone, Debug)]
pub struct TopicPattern(regex::Regex);

#[derive(Clone, Debug)]
pub enum Topics {
    Named(Vec<String>),
    Matching(TopicPattern),
    /// What the members subscribe to. In a classic rebalance, what they last did; with no members, what has commits.
    Subscribed,
}

/// Must also be `PartialEq`.
#[derive(Clone, Debug)]
pub struct Query {
    pub group_id: String,
    pub topics: Topics,
    pub isolation_level: IsolationLevel,
    pub offset_reset: OffsetReset,
}
