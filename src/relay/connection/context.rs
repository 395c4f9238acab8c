//! What all connections share.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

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
    pub seen: Seen,
    /// The app's open connections.
    pub connections: TaskTracker,
    /// What an exit waits for: requests that the app may have sent, and answers that callers are owed.
    pub unfinished: TaskTracker,
}

/// What the app's connections have shown, for the report. The seat knows the rest.
#[derive(Default)]
pub struct Seen {
    pub has_connected: Cell<bool>,
    pub other_group: RefCell<Option<String>>,
    pub reads_committed: Cell<Option<bool>>,
}
