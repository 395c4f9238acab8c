//! The pods and the status that a plan calls for. No I/O.

pub mod claims;
mod conditions;
mod hook;
mod inputs;
mod key;
mod pod;
mod relay;
mod resources;
mod sidecar;
mod status;
mod variables;

use serde_json::{Map, Value};

pub use self::{
    inputs::{PodInputs, SidecarSettings},
    key::OperatorKey,
    pod::{owner, pod},
    status::status,
};

/// Changes a list that may not be there yet.
fn edit_list(object: &mut Map<String, Value>, field: &str, change: impl FnOnce(&mut Vec<Value>)) {
    let mut items = object.get(field).and_then(Value::as_array).cloned().unwrap_or_default();
    change(&mut items);
    object.insert(field.into(), items.into());
}
