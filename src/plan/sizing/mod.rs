//! How many pods a group should have: what its partitions can use, what its load needs, and what the user allows.

mod bounds;
mod capacity;
mod case;
mod counts;
mod demand;
mod explain;
mod law;
mod newcomers;
mod size;
mod sleep;
mod takeover;
mod turnover;
mod uncommitted;

pub use self::size::{Advice, Sizing, target};
pub use self::{capacity::rounded, counts::assignor};
