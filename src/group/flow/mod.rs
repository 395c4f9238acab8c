//! What a run of snapshots shows: whether each partition is being read, how fast records arrive, and how fast members
//! process them.

mod commit_pattern;
mod ends;
mod load;
mod reader;
#[cfg(test)]
mod tests;
mod time;
mod timeline;
mod timelines;

pub use self::{
    commit_pattern::CommitPattern,
    load::{Flow, MemberFlow, Work},
    reader::Throughput,
    time::{Seconds, seconds, timestamp},
    timeline::{Progress, Timeline},
    timelines::{BEHIND, Timelines},
};
