//! The nine invariants, held against what is really so in the simulated world.
//!
//! A plan is judged when it is made, an action when it takes effect, and the world after every step. No check asks the
//! planner what it thinks. Where the operator cannot know the truth, a check looks at what has reached it: the pod
//! objects that its watch delivered, and the snapshots that it took. Each such allowance is marked "Allowed".

mod batches;
mod canary;
mod convergence;
mod dead_members;
mod decision;
mod ids;
mod judge;
mod nodes;
mod ownership;
mod rebalances;
mod record;
mod sizes;
mod stops;

pub use self::record::{Checks, Invariant, Verdict, Violation};
