//! What the gate, the relay and the operator agree on.

pub mod report;
