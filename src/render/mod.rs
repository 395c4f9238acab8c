//! The pods and the status that a plan calls for. No I/O.

pub mod claims;
mod conditions;
mod frameworks;
mod gate;
mod hook;
mod key;
mod list;
mod pod;
mod relay;
mod resources;
mod settings;
mod sidecar;
mod status;
mod variables;

pub use self::{
    key::OperatorKey,
    pod::{Mould, owner, pod},
    sidecar::SidecarSettings,
    status::status,
};
