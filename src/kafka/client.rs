//! One cluster's brokers, and the choice of one for a request that any can answer.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::Instant;

use super::{
    address::{Address, Endpoint},
    broker::{Broker, OnRequest},
    budget::Payer,
    error::{Error, Kind},
    race::first_success,
    secure::Dialer,
};
use crate::sync::lock;

const MAX_IDLE: Duration = Duration::from_secs(120);
/// How many discovered brokers stand in for bootstrap servers that are down.
const STAND_INS: usize = 3;
/// A cluster may name new brokers in every reply, so those beyond a usual cluster's are paid for.
const FREE_BROKERS: usize = 16;
/// A connection's buffers, with TLS.
const BROKER_BYTES: usize = 64 << 10;

pub struct Client {
    pub payer: Payer,
    bootstrap: Vec<Address>,
    dialer: Arc<Dialer>,
    on_request: OnRequest,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// With when each was last wanted.
    brokers: HashMap<Address, (Arc<Broker>, Instant)>,
    last_to_answer: Option<Address>,
    stand_ins: Vec<Address>,
}

impl Client {
    pub fn new(endpoint: &Endpoint, payer: Payer, on_request: OnRequest) -> Self {
        let bootstrap = endpoint.servers.iter().map(|(host, port)| Address::new(host, port)).collect();
        Self { payer, bootstrap, dialer: Arc::new(Dialer::new(endpoint)), on_request, state: Mutex::default() }
    }

    pub fn broker(&self, address: &Address) -> Arc<Broker> {
        let mut state = lock(&self.state);
        if let Some((broker, wanted)) = state.brokers.get_mut(address) {
            *wanted = Instant::now();
            return broker.clone();
        }
        let lease = self.payer.lease(0).grown(if state.brokers.len() < FREE_BROKERS { 0 } else { BROKER_BYTES });
        let is_paid = lease.is_ok();
        let broker = Arc::new(Broker::new(address.clone(), self.dialer.clone(), self.on_request.clone(), lease));
        if is_paid {
            state.brokers.insert(address.clone(), (broker.clone(), Instant::now()));
        }
        broker
    }

    /// Runs `ask` on the first broker that answers it.
    pub async fn any_broker<T, F>(&self, ask: impl Fn(Arc<Broker>) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let ask = &ask;
        let attempt = |address: Address| async move {
            match ask(self.broker(&address)).await {
                Ok(answer) => Ok((address, answer)),
                Err(error) => Err((address, error)),
            }
        };
        let attempts = self.candidates().into_iter().map(attempt).collect();
        match first_success(attempts).await {
            Ok((address, answer)) => {
                lock(&self.state).last_to_answer = Some(address);
                Ok(answer)
            }
            Err(failures) => Err(self.most_telling(failures)),
        }
    }

    fn candidates(&self) -> Vec<Address> {
        let state = lock(&self.state);
        let preferred = state.last_to_answer.as_ref();
        let stand_ins = state.stand_ins.iter().filter(|address| !self.bootstrap.contains(address));
        let others = self.bootstrap.iter().chain(stand_ins).filter(|address| Some(*address) != preferred);
        preferred.into_iter().chain(others).cloned().collect()
    }

    /// A broker that answered wrongly says more than one that is down. Among equals the user's order decides, so that
    /// the same outage always gives the same text.
    fn most_telling(&self, failures: Vec<(Address, Error)>) -> Error {
        let rank = |(address, error): &(Address, Error)| {
            (error.is_transient(), self.bootstrap.iter().position(|server| server == address).unwrap_or(usize::MAX))
        };
        let chosen = failures.into_iter().min_by_key(rank);
        chosen.map_or_else(|| Error::new(Kind::BrokerUnreachable, "no broker is named"), |(_, error)| error)
    }

    pub fn discovered<'a>(&self, brokers: impl Iterator<Item = &'a Address>) {
        let mut brokers: Vec<_> = brokers.collect();
        brokers.sort();
        lock(&self.state).stand_ins = brokers.into_iter().take(STAND_INS).cloned().collect();
    }

    /// Lets go of brokers that have left the cluster or hold nothing of ours any more.
    pub fn close_idle(&self) {
        lock(&self.state).brokers.retain(|_, (_, wanted)| wanted.elapsed() < MAX_IDLE);
    }
}
