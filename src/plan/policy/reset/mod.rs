//! Resets a group's offsets. `offsets` works out where to, and `run` takes the group through it.
//!
//! ```text
//! Preparing ─> Stopping ─> Committing ─┬────────────> Succeeded
//!     │           │                    └─> Undoing ─┐
//!     └───────────┴─────────────────────────────────┴> Failed
//! ```
//!
//! The group's status holds the stage, so a new leader goes on from there. Three records keep a reset from running
//! twice: no pod stops before the OffsetReset's own status says Running, the group's status lists the ones that have
//! begun until they expire, and each names its group's UID.

mod offsets;
mod run;

pub use self::run::{ResetDecision, follow};
