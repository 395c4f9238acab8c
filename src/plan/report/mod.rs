//! What the user is told: the conditions, what the operator waits for, and the live view.

mod conditions;
mod network;
mod partitions;
mod progress;
mod relay;
mod view;

pub use self::progress::{ABORTED, Report, failing_pod, is_pause, report};
pub use self::{
    conditions::{VanishedCommits, evictable},
    view::view,
};
