//! The operator's key. Pods carry its public half, so reading a pod gives no power over its sidecar.

use base64::prelude::*;
use ring::{
    hmac,
    signature::{Ed25519KeyPair, KeyPair},
};

use crate::sidecar::protocol;

/// Running pods trust it, so the way that it is derived from its seed may not change.
#[derive(Debug)]
pub struct OperatorKey {
    signatures: Ed25519KeyPair,
    tickets: hmac::Key,
}

impl OperatorKey {
    pub const SEED_BYTES: usize = 32;

    /// `None` if the seed is too short.
    pub fn from_seed(seed: &[u8]) -> Option<Self> {
        if seed.len() < Self::SEED_BYTES {
            return None;
        }
        let derive = |purpose: &str| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, seed), purpose.as_bytes());
        Some(Self {
            signatures: Ed25519KeyPair::from_seed_unchecked(derive("signatures").as_ref()).ok()?,
            tickets: hmac::Key::new(hmac::HMAC_SHA256, derive("tickets").as_ref()),
        })
    }

    pub fn public(&self) -> String {
        BASE64_STANDARD.encode(self.signatures.public_key())
    }

    /// The value of the signature's header.
    pub fn sign(&self, pod_uid: &str, path: &str) -> String {
        protocol::sign(&self.signatures, pod_uid, path)
    }

    /// What lets the operator say go to a pod's sidecar directly.
    pub fn ticket(&self, owner_uid: &str, pod: &str) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(&self.tickets, format!("{owner_uid}/{pod}").as_bytes()))
    }
}
