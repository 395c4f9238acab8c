//! One of the app's connections, and the one to a broker that stands behind it.
//!
//! `requests` passes frames up, and carries out the seat's decisions on the way. `replies` passes them down. Kafka
//! answers in order, so a queue from one to the other says what each reply is.

mod carry;
mod frames;
mod login;
mod memory;
mod replies;
mod requests;
mod sockets;
mod splice;
mod uplink;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use tokio_util::task::TaskTracker;

pub use self::{carry::carry, memory::Memory, sockets::prepare_listener};
use crate::relay::{log::Log, ports::Ports, settings::Settings, shared::SharedSeat, upstream::Upstream};

/// What all connections share.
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
