//! One loopback port for each broker. The app keeps them for minutes, so a restarted relay listens on the same ones.

use std::{
    cell::RefCell,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    rc::Rc,
    time::Duration,
};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::mpsc,
    time::sleep,
};
use tokio_util::sync::CancellationToken;

use super::{
    connection::prepare_listener, log::Log, protocol::addresses::Advertised, settings::Settings, store::Store,
};
use crate::kafka::Address;
use crate::sidecar::launch::relay as contract;

/// Past this, the broker that no reply has named for the longest time gives up its port.
const MOST_BROKERS: usize = 1000;
const BACKLOG: u32 = 4096;
/// Longer than a client's pause between two tries.
const REFUSAL: Duration = Duration::from_secs(1);

#[derive(Deserialize, Serialize)]
struct Broker {
    node: i32,
    host: String,
    port: u16,
    local_port: u16,
    /// The value of `Table::mentions` when a reply last named it.
    #[serde(skip)]
    named: u64,
    /// Cancelled once its local port leads to another address.
    #[serde(skip)]
    moved: CancellationToken,
}

pub struct Ports {
    table: RefCell<Table>,
    bootstrap_port: u16,
    control_port: u16,
    /// Hands each new port to whoever accepts connections.
    opened: mpsc::UnboundedSender<(u16, Vec<TcpListener>)>,
    log: Rc<Log>,
}

struct Table {
    brokers: Vec<Broker>,
    mentions: u64,
    store: Store,
}

/// On each loopback address that the pod has.
fn listen(port: u16) -> io::Result<Vec<TcpListener>> {
    let mut listeners = vec![listen_at((Ipv4Addr::LOCALHOST, port).into())?];
    match listen_at((Ipv6Addr::LOCALHOST, port).into()) {
        Ok(listener) => listeners.push(listener),
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Err(error),
        // IPv6 is turned off.
        Err(_) => {}
    }
    Ok(listeners)
}

fn listen_at(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    prepare_listener(&socket)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

impl Ports {
    pub fn open(
        settings: &Settings,
        opened: mpsc::UnboundedSender<(u16, Vec<TcpListener>)>,
        log: Rc<Log>,
    ) -> anyhow::Result<Self> {
        let (store, earlier) = Store::open::<Vec<Broker>>(settings, "brokers")?;
        let reopen = |port| {
            let listener = listen(port).with_context(|| format!("cannot listen on {}:{port}", contract::HOST))?;
            opened.send((port, listener)).context("nothing accepts connections")
        };
        reopen(settings.port).with_context(|| format!("choose another {}", contract::PORT_VARIABLE))?;
        let mut brokers = earlier.unwrap_or_default();
        // A broker whose port has been taken meanwhile gets another when it is next named.
        brokers.retain(|broker| reopen(broker.local_port).map_err(|error| log.fault(format!("{error:#}"))).is_ok());
        let table = Table { brokers, mentions: 0, store }.into();
        Ok(Self { table, bootstrap_port: settings.port, control_port: settings.control.port, opened, log })
    }

    /// Refuses connections for a moment, as a broker that is down does. Some clients look for another coordinator only then.
    pub async fn refuse(&self, port: u16, listeners: Vec<TcpListener>) {
        drop(listeners);
        loop {
            sleep(REFUSAL).await;
            match listen(port) {
                Ok(listener) => return drop(self.opened.send((port, listener))),
                Err(error) => self.log.fault(format!("cannot listen on {}:{port}: {error}", contract::HOST)),
            }
        }
    }

    /// With a token that is cancelled when the broker moves. `None` for the bootstrap port.
    pub fn broker_at(&self, local_port: u16) -> Option<(Address, CancellationToken)> {
        let table = self.table.borrow();
        let broker = table.brokers.iter().find(|broker| broker.local_port == local_port)?;
        Some((Address::new(&broker.host, broker.port), broker.moved.clone()))
    }

    /// Takes note of where the brokers now are, and returns each with its port here.
    pub fn localise(&self, named: Vec<Advertised>) -> anyhow::Result<Vec<(Advertised, u16)>> {
        let (table, mut local) = (&mut *self.table.borrow_mut(), Vec::new());
        for broker in named {
            // An error reply has no valid address. It can stay as it is, since no client could connect to it.
            if let Some(address) = Address::advertised(&broker.host, broker.port) {
                let port = self.local_port(table, broker.node, &address)?;
                local.push((broker, port));
            }
        }
        table.store.save(&table.brokers).unwrap_or_else(|error| self.log.fault(format!("{error:#}")));
        Ok(local)
    }

    fn local_port(&self, table: &mut Table, node: i32, address: &Address) -> anyhow::Result<u16> {
        let Table { brokers, mentions, .. } = table;
        *mentions += 1;
        let known = brokers.iter_mut().find(|broker| broker.node == node);
        if let Some(broker) = known.filter(|broker| broker.host == address.host() && broker.port == address.port) {
            broker.named = *mentions;
            return Ok(broker.local_port);
        }
        let is_full = brokers.len() >= MOST_BROKERS;
        let oldest = if is_full { (0..brokers.len()).min_by_key(|at| brokers[*at].named) } else { None };
        let local_port = match brokers.iter().position(|broker| broker.node == node).or(oldest) {
            Some(at) => {
                let former = brokers.swap_remove(at);
                former.moved.cancel();
                former.local_port
            }
            None => self.open_next(brokers)?,
        };
        brokers.push(Broker {
            node,
            host: address.host().into(),
            port: address.port,
            local_port,
            named: *mentions,
            moved: CancellationToken::new(),
        });
        self.log.note(format!("broker {node} at {address} is on port {local_port}"));
        Ok(local_port)
    }

    fn open_next(&self, brokers: &[Broker]) -> anyhow::Result<u16> {
        let last = brokers.iter().map(|broker| broker.local_port).max().unwrap_or(self.bootstrap_port);
        let mut tries =
            (last..=u16::MAX).skip(1).filter(|port| *port != self.control_port).map(|port| (port, listen(port)));
        let found =
            tries.find(|(_, bound)| !bound.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse));
        let (port, bound) =
            found.with_context(|| format!("no port is left for a broker; lower {}", contract::PORT_VARIABLE))?;
        self.opened.send((port, bound.context("cannot listen on a port for a broker")?))?;
        Ok(port)
    }
}
