//! Reads a batch of one cluster's groups: members and commits from the coordinators, and after that the logs' ends.

use std::{collections::HashMap, sync::Arc, time::Duration};

use backon::BackoffBuilder;
use futures::{
    FutureExt, Stream, StreamExt,
    future::{BoxFuture, ready},
    stream::{self, FuturesUnordered},
};
use jiff::Timestamp;
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    address::Address,
    budget::{self, FREE_BYTES_PER_GROUP},
    client::{Client, RETRY_BACKOFF, RETRY_TIMEOUT},
    coordinators::{self, GroupFacts, outcome_of},
    error::Error,
    footprint,
    layout::{Layout, Selection},
    logs::{Interest, Logs},
    watched::ReadPermit,
};
use crate::{
    group::snapshot::{Receipt, Snapshot, State},
    sync::lock,
};

/// A snapshot with gaps is still of use, so it is held back less than a failure.
const RETRIES_FOR_GAPS: usize = 2;
/// How long groups wait for slower coordinators, in order to share the next requests with those groups.
const STRAGGLER_GRACE: Duration = Duration::from_millis(300);

type Described = (ReadPermit, Result<Arc<GroupFacts>, Error>);

#[derive(Clone, Copy)]
struct Attempt<'a> {
    client: &'a Client,
    started: Timestamp,
    retries: usize,
}

/// Publishes an outcome for each group as soon as it has one.
pub async fn read(client: Arc<Client>, groups: Vec<ReadPermit>) {
    attempt(&client, groups, 0).await;
}

fn attempt(client: &Client, groups: Vec<ReadPermit>, retries: usize) -> BoxFuture<'_, ()> {
    let attempt = Attempt { client, started: crate::clock::now(), retries };
    let reservation = client.budget.open_reservation(FREE_BYTES_PER_GROUP * groups.len());
    budget::charging_to(reservation, async move {
        let by_coordinator = attempt.ask_coordinators(groups).await;
        waves(by_coordinator).for_each_concurrent(None, |wave| attempt.finish(wave)).await;
    })
    .boxed()
}

/// Joins the batches that arrive close together.
fn waves<T>(batches: impl Stream<Item = Vec<T>> + Unpin) -> impl Stream<Item = Vec<T>> {
    stream::unfold(batches.fuse(), |mut batches| async {
        let mut wave = batches.next().await?;
        let deadline = Instant::now() + STRAGGLER_GRACE;
        while let Ok(Some(batch)) = timeout_at(deadline, batches.next()).await {
            wave.extend(batch);
        }
        Some((wave, batches))
    })
}

impl<'a> Attempt<'a> {
    async fn ask_coordinators(self, groups: Vec<ReadPermit>) -> FuturesUnordered<BoxFuture<'a, Vec<Described>>> {
        let known: Vec<_> = groups.into_iter().map(|group| (group.coordinator(), group)).collect();
        let unknown =
            known.iter().filter(|(known, _)| known.is_none()).map(|(_, group)| group.id().to_owned()).collect();
        let found = coordinators::find(self.client, unknown).await;

        let (mut batches, mut failed) = (HashMap::<Address, Vec<ReadPermit>>::new(), Vec::new());
        for (known, group) in known {
            match known.map_or_else(|| outcome_of(&found, group.id()), Ok) {
                Ok(coordinator) => batches.entry(coordinator).or_default().push(group),
                Err(error) => failed.push((group, Err(error))),
            }
        }
        let asked = batches.into_iter().map(|(coordinator, groups)| self.ask_coordinator(coordinator, groups).boxed());
        asked.chain((!failed.is_empty()).then(|| ready(failed).boxed())).collect()
    }

    async fn ask_coordinator(self, coordinator: Address, groups: Vec<ReadPermit>) -> Vec<Described> {
        let ids = groups.iter().map(|group| group.id().to_owned()).collect();
        let outcomes = coordinators::read(&self.client.broker(&coordinator), ids).await;
        let describe = |group: ReadPermit| {
            let facts = outcomes.as_ref().map_err(Error::clone).and_then(|outcomes| outcome_of(outcomes, group.id()));
            group.set_coordinator(facts.is_ok().then(|| coordinator.clone()));
            (group, facts)
        };
        groups.into_iter().map(describe).collect()
    }

    async fn finish(self, wave: Vec<Described>) {
        let (mut described, mut again) = (Vec::new(), Vec::new());
        for (group, facts) in wave {
            match facts {
                Ok(facts) => described.push((group, facts)),
                Err(error) => again.extend(self.publish_or_retry(group, Err(error))),
            }
        }
        tokio::join!(self.retry(again), async { self.retry(self.read_lag(described).await).await });
    }

    fn next_pause(self) -> Option<Duration> {
        RETRY_BACKOFF.build().nth(self.retries)
    }

    async fn retry(self, groups: Vec<ReadPermit>) {
        if !groups.is_empty() {
            sleep(self.next_pause().unwrap_or_default()).await;
            attempt(self.client, groups, self.retries + 1).await;
        }
    }

    /// Returns the groups that deserve another attempt.
    async fn read_lag(self, described: Vec<(ReadPermit, Arc<GroupFacts>)>) -> Vec<ReadPermit> {
        let (mut groups, mut wanted) = (Vec::new(), Vec::new());
        // Any number of resources may name one large group, so each one's copies count against the budget.
        for (group, facts) in described {
            let topics = lock(&group.tracker).topics(&group.query, &facts);
            match budget::charge(footprint::of_wanted(&topics)) {
                Ok(()) => {
                    groups.push((group, facts));
                    wanted.push(topics);
                }
                Err(error) => drop(self.publish_or_retry(group, Err(error))),
            }
        }
        let layout = Layout::read(self.client, &wanted).await;
        let select =
            |wanted| layout.select(&wanted).and_then(|it| budget::charge(footprint::of_selection(&it)).map(|()| it));
        let selections: Vec<_> = wanted.into_iter().map(select).collect();
        let interests = groups.iter().zip(&selections).filter_map(|((group, facts), selection)| {
            let selection = selection.as_ref().ok()?;
            let samples = lock(&group.tracker).tails.wanted(&group.query, &facts.commits, selection, self.started);
            Some(Interest { selection, isolation_level: group.query.isolation_level, samples })
        });
        let logs = Logs::request(self.client, interests);

        let snapshots = FuturesUnordered::new();
        for ((group, facts), selection) in groups.into_iter().zip(selections) {
            snapshots.push(self.build_snapshot(group, facts, selection, &logs));
        }
        snapshots.filter_map(ready).collect().await
    }

    async fn build_snapshot(
        self,
        group: ReadPermit,
        facts: Arc<GroupFacts>,
        selection: Result<Selection<'_>, Error>,
        logs: &Logs,
    ) -> Option<ReadPermit> {
        let selection = match selection {
            Ok(selection) => selection,
            Err(error) => return self.publish_or_retry(group, Err(error)),
        };
        let logs = logs.of(&selection, group.query.isolation_level).await;
        if let Err(error) = self
            .client
            .budget
            .open_reservation(FREE_BYTES_PER_GROUP)
            .grow(footprint::of_coming_snapshot(&facts, &selection))
        {
            return self.publish_or_retry(group, Err(error));
        }
        let snapshot = lock(&group.tracker).snapshot(&group.query, self.started, &facts, logs, selection.missing);
        self.publish_or_retry(group, Ok(Snapshot { cluster_id: selection.cluster_id, ..snapshot }))
    }

    fn reserve_for(self, snapshot: Snapshot) -> Result<Snapshot, Error> {
        let reservation =
            self.client.budget.open_reservation(FREE_BYTES_PER_GROUP).grown(footprint::of_snapshot(&snapshot))?;
        Ok(if reservation.is_charged() { Snapshot { receipt: Receipt::of(reservation), ..snapshot } } else { snapshot })
    }

    /// Publishes the outcome, or hands the group back for another attempt. Only a new fault is retried, so a lasting
    /// one costs no more requests than health does.
    fn publish_or_retry(self, group: ReadPermit, outcome: Result<Snapshot, Error>) -> Option<ReadPermit> {
        let reserved = lock(&group.tracker).reserve(&self.client.budget);
        let outcome = reserved.and(outcome).and_then(|snapshot| self.reserve_for(snapshot));
        let retry = match (&outcome, group.latest()) {
            (_, Some(Err(_))) => false,
            (Err(error), _) => self.next_pause().is_some() && error.is_transient(),
            (Ok(snapshot), None) => self.retries < RETRIES_FOR_GAPS && has_gaps(snapshot),
            (Ok(snapshot), Some(Ok(last))) => {
                // A group that changes its protocol between our two describes is missed by both.
                let vanished = snapshot.state == State::Dead && !last.members.is_empty();
                self.retries < RETRIES_FOR_GAPS && (vanished || has_gaps(snapshot) && !has_gaps(&last))
            }
        };
        if retry && group.elapsed() < RETRY_TIMEOUT {
            return Some(group);
        }
        group.publish(outcome.map(Arc::new));
        None
    }
}

fn has_gaps(snapshot: &Snapshot) -> bool {
    snapshot.topics.values().flatten().any(|partition| partition.lag.is_none())
}
