//! Lists in a pod's JSON.

use serde_json::{Map, Value};

/// Changes a list that may not be there yet.
pub fn list(object: &mut Map<String, Value>, field: &str, change: impl FnOnce(&mut Vec<Value>)) {
    let mut items = object.get(field).and_then(Value::as_array).cloned().unwrap_or_default();
    change(&mut items);
    object.insert(field.into(), items.into());
}
