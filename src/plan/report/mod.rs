//! What the user is told: the conditions, what the operator waits for, and the live view.

mod conditions;
mod partitions;
mod progress;
mod sidecars;
mod view;

pub use self::progress::{ABORTED, RESETTING, Report, failing_pod, is_pause, report};
pub use self::{
    conditions::evictable, partitions::BAD_RECORD, view::PartitionFigures, view::partition_figures, view::view,
};
