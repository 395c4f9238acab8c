//! Watches a new revision from its first pod until a while after its last, and rolls it back if it fails.
//!
//! `failures` and `throughput` say what speaks against each new pod. `verdict` weighs that for the revision. Where one bad
//! record could explain it, `recheck` lets the stable revision try the same records before the revision is blamed.

mod failures;
mod recheck;
mod throughput;
mod verdict;

pub use self::recheck::{can_make_no_good_pod, must_stop_now, stop_failed_pods};
pub use self::verdict::{Watch, needs_frequent_snapshots};
