//! NetworkPolicies, which the lab's bridge ignores unless a test asks.

use super::Scene;
use super::command::{Process, lab};

impl Scene {
    /// Filters packets by this namespace's ingress policies, present and future, until the result is dropped.
    /// Those that exist now are in force when this returns. Nodes, and so the test itself, still reach every pod.
    pub fn enforce_policies(&self) -> Process {
        Process::announcing(&mut lab(&["enforce-policies", &self.name]), "enforcing")
    }
}
