//! A short hash of a consumer's subscription, the same in every pod. It is part of instance ids, so it must not change.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::kafka::codec::groups::{ClassicSubscription, Topics};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Subscription(u32);

impl Subscription {
    /// The order of the topics does not matter.
    pub fn of_topics(topics: Topics) -> Self {
        topics.fold(Self::default(), Self::and)
    }

    /// Returns `None` if a classic member's metadata is not a consumer's subscription.
    pub fn of_metadata(metadata: &[u8]) -> Option<Self> {
        ClassicSubscription::read(metadata).map(|subscription| Self::of_topics(subscription.topics))
    }

    /// With a further topic or pattern. An empty one is none.
    pub fn and(self, name: &[u8]) -> Self {
        let digest: [u8; 32] = Sha256::digest(name).into();
        let [a, b, c, d, ..] = digest;
        if name.is_empty() { self } else { Self(self.0.wrapping_add(u32::from_be_bytes([a, b, c, d]))) }
    }
}

impl std::fmt::Display for Subscription {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}
