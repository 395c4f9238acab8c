//! What a call to a sidecar's port asks for, and whether its caller may ask that. The gate and the relay share this.
//!
//! Whoever can read a pod knows every path but go's. So a call with a lasting effect must come from the operator, which
//! signs it, or from inside the pod.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use base64::prelude::*;
use ring::signature::{ED25519, UnparsedPublicKey};

use crate::gate_contract::{self as contract, SIGNATURE_PREFIX};
use crate::hold::{HOLD_PATH, OwnHook, RELEASE_PATH};

pub enum Call {
    /// The kubelet cannot sign it, so anyone may make it. It changes nothing.
    Hook(OwnHook),
    Go,
    Stop,
    Hold,
    Release,
    Closed,
    Status,
    Ping,
    /// Its caller may not make it.
    Refused,
    Other,
}

pub struct Heard {
    pub call: Call,
    /// The operator holds, releases and awaits only a pod that is being deleted. Its word may come before the sidecar's
    /// own `preStop` hook, which has a process to start.
    pub pod_is_stopping: bool,
}

pub struct Guard {
    pub pod_uid: String,
    pub ticket_hash: String,
    /// In base64. Without it, no signature is good.
    pub public_key: Option<String>,
}

impl Guard {
    /// `ends` are the two addresses of the call's connection.
    pub fn hear(&self, path: &str, signature: Option<&str>, ends: [IpAddr; 2]) -> Heard {
        let call = self.named_by(path);
        if matches!(call, Call::Hook(_) | Call::Go | Call::Other) {
            return Heard { call, pod_is_stopping: false };
        }
        let is_signed = self.verify(path, signature).is_some();
        if !is_signed && !ends.into_iter().all(is_localhost) {
            return Heard { call: Call::Refused, pod_is_stopping: false };
        }
        let is_for_a_deleted_pod = is_signed && matches!(call, Call::Hold | Call::Release | Call::Closed);
        Heard { pod_is_stopping: is_for_a_deleted_pod || matches!(call, Call::Stop), call }
    }

    fn named_by(&self, path: &str) -> Call {
        if let Some(own) = OwnHook::named_by(path, &self.ticket_hash) {
            return Call::Hook(own);
        }
        if path.strip_prefix(contract::GO_PATH).is_some_and(|ticket| contract::hash(ticket) == self.ticket_hash) {
            return Call::Go;
        }
        match (path, path.strip_suffix(&self.ticket_hash)) {
            (contract::STATUS_PATH, _) => Call::Status,
            (contract::PING_PATH, _) => Call::Ping,
            (_, Some(contract::STOP_PATH)) => Call::Stop,
            (_, Some(contract::CLOSED_PATH)) => Call::Closed,
            (_, Some(HOLD_PATH)) => Call::Hold,
            (_, Some(RELEASE_PATH)) => Call::Release,
            _ => Call::Other,
        }
    }

    fn verify(&self, path: &str, header: Option<&str>) -> Option<()> {
        let signature = BASE64_STANDARD.decode(header?.trim().strip_prefix(SIGNATURE_PREFIX)?).ok()?;
        let key = UnparsedPublicKey::new(&ED25519, BASE64_STANDARD.decode(self.public_key.as_ref()?).ok()?);
        key.verify(contract::signed_text(&self.pod_uid, path).as_bytes(), &signature).ok()
    }
}

/// Not any loopback address: Istio's proxy passes other pods' calls on from 127.0.0.6.
fn is_localhost(address: IpAddr) -> bool {
    [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()].contains(&address.to_canonical())
}
