//! What all connections share.

use std::rc::Rc;

use tokio_util::task::TaskTracker;

use super::memory::Memory;
use crate::relay::{log::Log, ports::Ports, settings::Settings, shared::SharedSeat, upstream::Upstream};

pub struct Context {
    pub settings: Settings,
    pub seat: SharedSeat,
    pub ports: Ports,
    pub upstream: Upstream,
    pub memory: Memory,
    pub log: Rc<Log>,
    /// The app's.
    pub connections: TaskTracker,
    /// What an exit waits for: requests that the app may have sent, and answers that callers are owed.
    pub unfinished: TaskTracker,
}
