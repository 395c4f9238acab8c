//! What a consumer reads, as a short mark that is the same in every pod. Instance ids hold it, so it may not change.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::wire::{Decoded, Reader};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Subscription(u32);

impl Subscription {
    /// Reads a list of topics, whose order does not matter.
    pub fn of_topics(reader: &mut Reader) -> Decoded<Self> {
        (0..reader.count()?).try_fold(Self::default(), |sum, _| Ok(sum.and(reader.string()?)))
    }

    /// From a classic member's metadata, which only the members themselves need understand.
    pub fn of_metadata(metadata: &[u8]) -> Option<Self> {
        let mut reader = Reader::new(metadata, false);
        reader.i16().and_then(|_version| Self::of_topics(&mut reader)).ok()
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
