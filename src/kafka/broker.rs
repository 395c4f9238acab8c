//! One broker: a single connection that carries one call at a time, and is opened again when it is lost.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{
    sync::{Mutex, MutexGuard},
    time::{Instant, sleep_until, timeout},
};

use super::{
    address::Address,
    budget::Reservation,
    codec::{Api, Code},
    connection::{Connection, REQUEST_DEADLINE},
    error::{Error, Kind},
    messages::{About, GroupRequest, Request},
    secure::Dialer,
};

/// After a failure, calls fail at once for this long. So a queue drains quickly, and an outage costs few connections.
const RECONNECT_BACKOFF: Duration = Duration::from_millis(250);
/// Longer for a refused login, since too many of those get an account locked.
const LOGIN_BACKOFF: Duration = Duration::from_secs(5);

/// A longer throttle is not waited out, but fails the calls meanwhile, so that status tells of it.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_THROTTLE: Duration = Duration::from_secs(300);

/// Once this many groups were over the budget, the whole batch fails, because each further try costs a connection.
const MAX_OVER_BUDGET: usize = 8;

/// Told of each request: its API's name, how long it took and whether a reply was read.
pub type OnRequest = Arc<dyn Fn(&'static str, Duration, bool) + Send + Sync>;

pub struct Broker {
    pub address: Address,
    /// Whether the address came from a broker, and not from the user.
    is_advertised: bool,
    dialer: Arc<Dialer>,
    on_request: OnRequest,
    link: Mutex<Link>,
    /// The memory for its connection. If that was refused, every call fails.
    reservation: Result<Reservation, Error>,
    /// Its `group.share.max.size`, and when that was asked for.
    pub share_limit: Mutex<Option<(u32, Instant)>>,
}

#[derive(Default)]
struct Link {
    idle: Option<Connection>,
    /// With when to try again.
    failure: Option<(Instant, Error)>,
    throttled_until: Option<Instant>,
}

/// What one broker said of many groups.
pub struct Answers<T> {
    broker: Address,
    api: Api,
    groups: HashMap<String, Result<Result<T, Code>, Error>>,
}

impl<T> Answers<T> {
    pub fn code(&self, group: &str) -> Option<Code> {
        self.groups.get(group)?.as_ref().ok()?.as_ref().err().copied()
    }

    pub fn take(&mut self, group: &str) -> Result<T, Error> {
        let answer = self.groups.remove(group).ok_or_else(|| Error::left_out(&self.broker, self.api))??;
        answer.map_err(|code| Error::refused(&self.broker, self.api, code))
    }
}

impl Broker {
    pub fn new(
        address: Address,
        is_advertised: bool,
        dialer: Arc<Dialer>,
        on_request: OnRequest,
        reservation: Result<Reservation, Error>,
    ) -> Self {
        Self {
            address,
            is_advertised,
            dialer,
            on_request,
            reservation,
            link: Mutex::default(),
            share_limit: Mutex::default(),
        }
    }

    pub async fn call<R: Request>(&self, request: &R) -> Result<R::Reply, Error> {
        let mut link = self.lock_link(R::API).await?;
        let reused = link.idle.is_some();
        let mut outcome = self.send(&mut link, request).await;
        // The broker may have closed an idle connection long ago. All of our requests are safe to repeat.
        if reused && outcome.as_ref().is_err_and(|error| error.kind == Kind::BrokerUnreachable) {
            outcome = self.send(&mut link, request).await;
        }
        outcome.inspect_err(|error| link.remember(error))
    }

    /// Asks about all the groups in one request if the broker's version allows, and else one by one.
    pub async fn ask<R: GroupRequest>(&self, groups: &[String]) -> Result<Answers<R::Answer>, Error> {
        let mut answers = Answers { broker: self.address.clone(), api: R::API, groups: HashMap::new() };
        if groups.is_empty() {
            return Ok(answers);
        }
        let batch_size = if self.version::<About<R>>().await? >= R::BATCHED_SINCE { groups.len() } else { 1 };
        let mut batches: Vec<_> = groups.chunks(batch_size).collect();
        let mut refusals = 0;
        while let Some(batch) = batches.pop() {
            match (self.call(&R::about(batch.to_vec())).await, batch) {
                (Ok(reply), _) => answers.groups.extend(reply.into_iter().map(|(group, answer)| (group, Ok(answer)))),
                (Err(error), _) if refusals == MAX_OVER_BUDGET => return Err(error),
                (Err(error), _) if !matches!(error.kind, Kind::TooLarge | Kind::OverBudget) => return Err(error),
                (Err(error), [group]) => {
                    refusals += usize::from(error.kind == Kind::OverBudget);
                    answers.groups.insert(group.clone(), Err(error));
                }
                // Halving finds the one huge group, and spares the others.
                (Err(_), _) => batches.extend(batch.chunks(batch.len().div_ceil(2))),
            }
        }
        Ok(answers)
    }

    async fn version<R: Request>(&self) -> Result<i16, Error> {
        let mut link = self.lock_link(R::API).await?;
        let connection = self.connection(&mut link).await.inspect_err(|error| link.remember(error))?;
        link.idle.insert(connection).version::<R>()
    }

    async fn lock_link(&self, api: Api) -> Result<MutexGuard<'_, Link>, Error> {
        self.reservation.as_ref().map_err(Error::clone)?;
        let link = timeout(REQUEST_DEADLINE, self.link.lock()).await.map_err(|_| {
            Error::at(Kind::BrokerTimedOut, &self.address, api.name(), "earlier requests are still unanswered")
        })?;
        match &link.failure {
            Some((until, error)) if Instant::now() < *until => Err(error.clone()),
            _ => Ok(link),
        }
    }

    async fn connection(&self, link: &mut Link) -> Result<Connection, Error> {
        match link.idle.take().filter(|connection| connection.renew_at.is_none_or(|at| Instant::now() < at)) {
            Some(connection) => Ok(connection),
            None => {
                let opened = self.timed(Api::ApiVersions, Box::pin(self.dialer.open(&self.address))).await;
                opened.map_err(|error| if self.is_advertised { error.at_advertised_address() } else { error })
            }
        }
    }

    async fn send<R: Request>(&self, link: &mut Link, request: &R) -> Result<R::Reply, Error> {
        if let Some(until) = link.throttled_until {
            if until.duration_since(Instant::now()) > LONGEST_WAIT {
                let cause = "the broker throttles this user, or the client id evenkeel; raise that quota";
                return Err(Error::at(Kind::Throttled, &self.address, "quota", cause));
            }
            sleep_until(until).await;
        }
        let connection = self.connection(link).await?;
        let version = match connection.version::<R>() {
            Ok(version) => version,
            Err(unsupported) => {
                link.idle = Some(connection);
                return Err(unsupported);
            }
        };
        let (connection, reply) = self.timed(R::API, connection.exchange(request, version, REQUEST_DEADLINE)).await?;
        let throttle = Some(connection.throttle.min(LONGEST_THROTTLE)).filter(|throttle| !throttle.is_zero());
        (link.idle, link.throttled_until) = (Some(connection), throttle.map(|throttle| Instant::now() + throttle));
        Ok(reply)
    }

    async fn timed<T>(&self, api: Api, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let started = Instant::now();
        let outcome = work.await;
        (self.on_request)(api.name(), started.elapsed(), outcome.is_ok());
        outcome
    }
}

impl Link {
    fn remember(&mut self, error: &Error) {
        // Other faults belong to one request, and say nothing about the next.
        if error.is_transient() || error.is_about_access() {
            let backoff = if error.is_transient() { RECONNECT_BACKOFF } else { LOGIN_BACKOFF };
            self.failure = Some((Instant::now() + backoff, error.clone()));
        }
    }
}
