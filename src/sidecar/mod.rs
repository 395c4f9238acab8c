//! What the gate, the relay and the operator have in common.
//!
//! ```text
//! operator ── a signed directive: go, hold, release ──> server ──> gate or relay
//!          <──────────────── a report ─────────────────
//! kubelet ─── the readiness probe and preStop hooks ──>
//! ```
//!
//! `protocol` lists the requests and says who may make them, `report` is the answer, and `server` serves both sidecars.
//! `launch` has the arguments and variables with which a pod starts a sidecar. The operator's client is
//! `controller::sidecar`.
//!
//! A running pod keeps its sidecar through an upgrade of the operator. So things may be added here, but what a release
//! has shipped may not change.

pub mod launch;
pub mod protocol;
pub mod report;
pub mod server;
