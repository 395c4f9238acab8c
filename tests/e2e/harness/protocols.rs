//! `spec.consumer` for each of the three protocols.

use serde_json::{Value, json};

pub fn eager() -> Value {
    json!({"protocol": "Classic", "assignor": "Range"})
}

pub fn cooperative() -> Value {
    json!({"protocol": "Classic", "assignor": "CooperativeSticky"})
}

pub fn kip_848() -> Value {
    json!({"protocol": "Consumer", "assignor": "Uniform"})
}
