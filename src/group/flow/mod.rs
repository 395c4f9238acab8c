//! What a run of snapshots shows: whether each partition is being read, how fast records arrive, and how fast members
//! process them.

mod commit_pattern;
mod ends;
mod load;
mod reader;
#[cfg(test)]
mod tests;
mod timeline;
mod timelines;

use jiff::Timestamp;

pub use self::{
    commit_pattern::CommitPattern,
    load::{Flow, MemberFlow, Work},
    reader::Throughput,
    timeline::{Progress, Timeline},
    timelines::{BEHIND, Timelines},
};

/// A span, or a time since the Unix epoch, as a plain number for arithmetic on rates.
pub type Seconds = f64;

pub fn seconds(time: Timestamp) -> Seconds {
    time.as_duration().as_secs_f64()
}

/// The reverse of [`seconds`], to a whole second.
pub fn timestamp(time: Seconds) -> Timestamp {
    Timestamp::from_second(time as i64).unwrap_or_default()
}
