//! The requests that a sidecar answers, and who may make them. Each is an HTTP request on a connection of its own.
//!
//! Anyone who can read a pod knows its ticket's hash, and so every path but go's. A request that has an effect or reveals
//! anything must therefore be signed by the operator, or come from inside the pod. The others get 403.

use std::time::Duration;

use base64::prelude::*;
use ring::signature::{ED25519, Ed25519KeyPair, UnparsedPublicKey};
use sha2::{Digest, Sha256};

/// It goes up when a request is added. The operator names its version in each signature, and a sidecar its own in each
/// report. A sidecar answers a request that it does not know with 404.
pub const VERSION: u32 = 2;
/// From this version on, a relay can be steered.
pub const STEERING_SINCE: u32 = 2;
/// The most bytes of a placement. That is room for about 100,000 partitions.
pub const LONGEST_PLACEMENT: usize = 1 << 20;
/// Its value is `v<version> <Ed25519 signature in base64>`. Sidecars of release 0.1.0 ignore it.
pub const SIGNATURE_HEADER: &str = "evenkeel-signature";

/// How long a `preStop` hook waits for a first [`Request::Hold`]. It is short, because the kubelet also runs the hook
/// before it restarts a container.
pub const FIRST_HOLD_WAIT: Duration = Duration::from_secs(2);
/// How long one [`Request::Hold`] lasts. It outlasts an orderly change of leader.
pub const HOLD_LEASE: Duration = Duration::from_secs(10);

/// How the path of a [`Request::Hook`] begins.
pub const HOOK_PATH: &str = "/hook/";

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    // The kubelet cannot sign, so anyone may make these two. They change nothing.
    /// 200 while the app waits for go, and for good after go. Otherwise 503.
    Readiness,
    /// A container's `preStop` hook. It is answered when the hold has ended, and the container's own hook after it.
    Hook(OwnHook),

    // These are answered with a report.
    Report,
    /// The pod's annotation says go, although the kubelet may not have passed it on yet. The ticket keeps the app from
    /// saying this to its own sidecar. The status is 503 if the pod is already stopping.
    Go {
        ticket: String,
    },
    /// Keep the app running for another [`HOLD_LEASE`], because its successor is on its way.
    Hold,
    /// End the hold now, and for good.
    Release,
    /// The pod is stopping, so it takes no go. The sidecar's own `preStop` hook sends this.
    Stop,
    /// Only the operator may send these, and only a relay answers them.
    Steer(Steer),

    /// A long poll, which is answered with 200 and a [`Closed`]. Any other outcome proves nothing.
    AwaitClosed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Steer {
    /// A PUT of a `Placement` as JSON. The path holds the body's length and hash, so that the signature covers it.
    Place { length: usize, digest: String },
    /// Have the pod's own group rebalance. An id must be higher than the last.
    Rebalance { id: u64 },
    /// For the next seconds, have KIP-848 consumers send heartbeats this often, so that they learn of changes sooner.
    QuickenHeartbeats { interval: Duration },
}

/// A container has only one `preStop` hook, so the sidecar carries out the container's own at the end of the hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OwnHook {
    Sleep {
        seconds: u64,
    },
    /// The kubelet is redirected to the URL in `launch::OWN_HOOK_URL_VARIABLE`.
    HttpGet,
}

impl Request {
    pub fn path(&self, ticket_hash: &str) -> String {
        match self {
            Self::Readiness => "/".into(),
            Self::Hook(OwnHook::Sleep { seconds }) => format!("{HOOK_PATH}{seconds}/{ticket_hash}"),
            Self::Hook(OwnHook::HttpGet) => format!("{HOOK_PATH}get/{ticket_hash}"),
            Self::Report => "/status".into(),
            Self::Go { ticket } => format!("/go/{ticket}"),
            Self::Hold => format!("/hold/{ticket_hash}"),
            Self::Release => format!("/release/{ticket_hash}"),
            Self::Stop => format!("/stop/{ticket_hash}"),
            Self::Steer(Steer::Place { length, digest }) => format!("/place/{length}/{digest}/{ticket_hash}"),
            Self::Steer(Steer::Rebalance { id }) => format!("/rebalance/{id}/{ticket_hash}"),
            Self::Steer(Steer::QuickenHeartbeats { interval }) => {
                format!("/heartbeats/{}/{ticket_hash}", interval.as_millis())
            }
            Self::AwaitClosed => format!("/closed/{ticket_hash}"),
        }
    }

    /// `None` also for a wrong ticket or hash: the caller means another pod, which had this address before.
    pub fn parse(path: &str, ticket_hash: &str) -> Option<Self> {
        let segments: Vec<_> = path.strip_prefix('/')?.split('/').collect();
        Some(match segments[..] {
            [""] => Self::Readiness,
            ["status"] => Self::Report,
            ["go", ticket] if hash(ticket) == ticket_hash => Self::Go { ticket: ticket.into() },
            [.., last] if last != ticket_hash => return None,
            ["hook", "get", _] => Self::Hook(OwnHook::HttpGet),
            ["hook", seconds, _] => Self::Hook(OwnHook::Sleep { seconds: seconds.parse::<u32>().ok()?.into() }),
            ["hold", _] => Self::Hold,
            ["release", _] => Self::Release,
            ["stop", _] => Self::Stop,
            ["place", length, digest, _] => Self::Steer(Steer::Place {
                length: length.parse().ok().filter(|length| *length <= LONGEST_PLACEMENT)?,
                digest: digest.into(),
            }),
            ["rebalance", id, _] => Self::Steer(Steer::Rebalance { id: id.parse().ok()? }),
            ["heartbeats", millis, _] => {
                Self::Steer(Steer::QuickenHeartbeats { interval: Duration::from_millis(millis.parse().ok()?) })
            }
            ["closed", _] => Self::AwaitClosed,
            _ => return None,
        })
    }

    pub fn is_open_to_all(&self) -> bool {
        matches!(self, Self::Readiness | Self::Hook(_))
    }

    /// The operator sends these only to a pod that is being deleted. They often come before [`Self::Stop`], for which
    /// the kubelet has to start a process.
    pub fn is_for_a_deleted_pod(&self) -> bool {
        matches!(self, Self::Hold | Self::Release | Self::AwaitClosed)
    }
}

/// A sidecar's proof that its pod has stopped using the seat's id.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Closed {
    /// From a relay: no request that joins, keeps up or leaves a membership of the pod's groups, or commits for them, is
    /// in flight or will ever pass again. A relay says this once the pod is stopping and all its consumers have left, or
    /// at SIGTERM. With no seat id it says it only at SIGTERM.
    NoMoreRequests,
    /// From a gate, which has had SIGTERM. The kubelet sends that once the app has exited, or else when the grace period
    /// ends, so the operator compares the time with the grace period.
    Terminated { since_stop: Duration },
}

impl Closed {
    pub fn write(self, pod_uid: &str) -> String {
        match self {
            Self::NoMoreRequests => pod_uid.into(),
            Self::Terminated { since_stop } => format!("{pod_uid} {}", since_stop.as_millis()),
        }
    }

    pub fn parse(body: &str, pod_uid: &str) -> Option<Self> {
        match body.strip_prefix(pod_uid)? {
            "" => Some(Self::NoMoreRequests),
            rest => Some(Self::Terminated { since_stop: Duration::from_millis(rest.strip_prefix(' ')?.parse().ok()?) }),
        }
    }
}

pub fn hash(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Returns the value of [`SIGNATURE_HEADER`].
pub fn sign(key: &Ed25519KeyPair, pod_uid: &str, path: &str) -> String {
    let version = format!("v{VERSION}");
    let signature = key.sign(signed_text(&version, pod_uid, path).as_bytes());
    format!("{version} {}", BASE64_STANDARD.encode(signature))
}

/// The header may name any version, since a newer operator must be able to stop an older pod. `public_key` is in base64.
pub fn is_signed(header: &str, public_key: &str, pod_uid: &str, path: &str) -> bool {
    let Some((version, signature)) = header.trim().split_once(' ') else { return false };
    let (Ok(signature), Ok(key)) = (BASE64_STANDARD.decode(signature), BASE64_STANDARD.decode(public_key)) else {
        return false;
    };
    UnparsedPublicKey::new(&ED25519, key).verify(signed_text(version, pod_uid, path).as_bytes(), &signature).is_ok()
}

/// With the UID in it, a signature is good for one pod only.
fn signed_text(version: &str, pod_uid: &str, path: &str) -> String {
    format!("{version} {pod_uid} {path}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_paths_are_those_that_released_sidecars_and_pods_use() {
        let hash = hash("abc");
        for (request, path) in [
            (Request::Readiness, "/"),
            (Request::Hook(OwnHook::Sleep { seconds: 7 }), "/hook/7/HASH"),
            (Request::Hook(OwnHook::HttpGet), "/hook/get/HASH"),
            (Request::Report, "/status"),
            (Request::Go { ticket: "abc".into() }, "/go/abc"),
            (Request::Hold, "/hold/HASH"),
            (Request::Release, "/release/HASH"),
            (Request::Stop, "/stop/HASH"),
            (Request::Steer(Steer::Place { length: 2, digest: "ab".into() }), "/place/2/ab/HASH"),
            (Request::Steer(Steer::Rebalance { id: 7 }), "/rebalance/7/HASH"),
            (Request::Steer(Steer::QuickenHeartbeats { interval: Duration::from_millis(100) }), "/heartbeats/100/HASH"),
            (Request::AwaitClosed, "/closed/HASH"),
        ] {
            assert_eq!(request.path("HASH"), path);
            assert_eq!(Request::parse(&request.path(&hash), &hash), Some(request));
        }
    }

    #[test]
    fn a_proof_is_for_one_pod() {
        let terminated = Closed::Terminated { since_stop: Duration::from_millis(1500) };
        assert_eq!(
            ["uid", "uid 1500"].map(|it| Closed::parse(it, "uid")),
            [Closed::NoMoreRequests, terminated].map(Some)
        );
        assert_eq!(["", "other", "uid7", "uid -1"].map(|it| Closed::parse(it, "uid")), [None; 4]);
    }

    #[test]
    fn a_signature_covers_its_version() {
        use ring::signature::KeyPair;
        let key = Ed25519KeyPair::from_seed_unchecked(&[1; 32]).unwrap();
        let (header, public) = (sign(&key, "uid", "/status"), BASE64_STANDARD.encode(key.public_key()));
        assert!(is_signed(&header, &public, "uid", "/status"));
        assert!(!is_signed(&header.replacen('v', "v9", 1), &public, "uid", "/status"));
    }
}
