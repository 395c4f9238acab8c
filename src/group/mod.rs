//! What a consumer group is: its members, its lag and what its assignor can use. No I/O and no clock.

pub mod assignor;
pub mod flow;
pub mod lag;
pub mod names;
pub mod placement;
pub mod security;
pub mod snapshot;
pub mod source;
pub mod tail;
