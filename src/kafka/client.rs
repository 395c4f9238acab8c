//! One cluster's brokers, and the choice of one for a request that any can answer.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use backon::ExponentialBuilder;
use tokio::time::Instant;

use super::{
    address::{Address, Endpoint},
    broker::{Broker, OnRequest},
    budget::ClusterBudget,
    error::{Error, Kind},
    race::first_success,
    secure::Dialer,
};
use crate::sync::lock;

/// After a fault that may pass, no retry begins later than this after the first attempt.
pub const RETRY_TIMEOUT: Duration = Duration::from_secs(3);
pub const RETRY_BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(Duration::from_millis(1500))
    .with_max_times(5);

const MAX_IDLE: Duration = Duration::from_secs(120);
/// How many discovered brokers are tried when the bootstrap servers are down.
const FALLBACK_BROKERS: usize = 3;
/// A cluster may name new brokers in every reply, so those beyond this many count against the budget.
const FREE_BROKERS: usize = 16;
/// A connection's buffers, with TLS.
const BROKER_BYTES: usize = 64 << 10;

pub struct Client {
    pub budget: ClusterBudget,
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
    fallbacks: Vec<Address>,
}

impl Client {
    pub fn new(endpoint: &Endpoint, budget: ClusterBudget, on_request: OnRequest) -> Self {
        let bootstrap = endpoint.servers.iter().map(|(host, port)| Address::new(host, port)).collect();
        Self { budget, bootstrap, dialer: Arc::new(Dialer::new(endpoint)), on_request, state: Mutex::default() }
    }

    pub fn broker(&self, address: &Address) -> Arc<Broker> {
        let mut state = lock(&self.state);
        if let Some((broker, wanted)) = state.brokers.get_mut(address) {
            *wanted = Instant::now();
            return broker.clone();
        }
        let reservation =
            self.budget.open_reservation(0).grown(if state.brokers.len() < FREE_BROKERS { 0 } else { BROKER_BYTES });
        let is_reserved = reservation.is_ok();
        let is_advertised = !self.bootstrap.contains(address);
        let broker = Arc::new(Broker::new(
            address.clone(),
            is_advertised,
            self.dialer.clone(),
            self.on_request.clone(),
            reservation,
        ));
        if is_reserved {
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
            Err(failures) => Err(self.most_informative(failures)),
        }
    }

    fn candidates(&self) -> Vec<Address> {
        let state = lock(&self.state);
        let preferred = state.last_to_answer.as_ref();
        let fallbacks = state.fallbacks.iter().filter(|address| !self.bootstrap.contains(address));
        let others = self.bootstrap.iter().chain(fallbacks).filter(|address| Some(*address) != preferred);
        preferred.into_iter().chain(others).cloned().collect()
    }

    /// A broker that answered wrongly says more than one that is down. Among equals the user's order decides, so that
    /// the same outage always gives the same text.
    fn most_informative(&self, failures: Vec<(Address, Error)>) -> Error {
        let rank = |(address, error): &(Address, Error)| {
            (error.is_transient(), self.bootstrap.iter().position(|server| server == address).unwrap_or(usize::MAX))
        };
        let chosen = failures.into_iter().min_by_key(rank);
        chosen.map_or_else(|| Error::new(Kind::BrokerUnreachable, "no broker is named"), |(_, error)| error)
    }

    pub fn discovered<'a>(&self, brokers: impl Iterator<Item = &'a Address>) {
        let mut brokers: Vec<_> = brokers.collect();
        brokers.sort();
        lock(&self.state).fallbacks = brokers.into_iter().take(FALLBACK_BROKERS).cloned().collect();
    }

    /// Closes the connections to brokers that have left the cluster, or that no watched group needs any more.
    pub fn close_idle(&self) {
        lock(&self.state).brokers.retain(|_, (_, wanted)| wanted.elapsed() < MAX_IDLE);
    }
}
