//! The ten guarantees of `docs/architecture.md`, checked against what is true in the simulated world.
//!
//! A plan is checked when it is made, an action when it takes effect, and the world after every step. Where the
//! operator cannot know the truth, a check goes by what has reached it: the pod objects that its watch delivered, and
//! the snapshots that it took. A comment that begins with the word Allowed marks each such exemption.

mod batches;
mod canary;
mod dead_members;
mod decision;
mod judge;
mod nodes;
mod ownership;
mod rebalances;
mod record;
mod sizes;
mod stops;

pub use self::record::{Checks, Guarantee, Verdict, Violation};
