//! Carries a change to a group's coordinator, and follows the coordinator if it moves.

use std::sync::Arc;

use backon::Retryable;
use tokio::time::Instant;

use super::{
    backoff::{PATIENCE, PAUSES},
    broker::Broker,
    budget::ALLOWANCE,
    client::Client,
    coordinators::{self, outcome_of},
    error::Error,
    tab,
    watched::Watched,
};

pub async fn at_coordinator<F>(client: &Client, group: &Watched, change: impl Fn(Arc<Broker>) -> F) -> Result<(), Error>
where
    F: Future<Output = Result<(), Error>>,
{
    let started = Instant::now();
    let attempt = || async {
        let coordinator = match group.coordinator() {
            Some(coordinator) => coordinator,
            None => outcome_of(&coordinators::find(client, vec![group.id().to_owned()]).await, group.id())?,
        };
        change(client.broker(&coordinator)).await.inspect_err(|_| group.set_coordinator(None))
    };
    let attempt = || tab::run(client.payer.lease(ALLOWANCE), attempt());
    attempt.retry(PAUSES).when(|error| error.is_transient() && started.elapsed() < PATIENCE).await
}
