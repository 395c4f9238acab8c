//! The client against fake brokers on loopback. They speak through `kafka-protocol`, which checks our codec too.

mod budget;
mod commit;
mod describe;
mod fake;
mod faults;
mod garbage;
mod removal;
mod replies;
mod snapshot;
mod throttle;
mod world;

use std::{sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::{Clusters, GroupWatch, error::Error};
use crate::group::{
    names::{IsolationLevel, OffsetReset},
    snapshot::{Cadence, Snapshot},
    source::{Query, Topics},
};

const RETRY_TIMEOUT: Duration = Duration::from_secs(30);

/// No regular round falls within a test, so each counts only the requests that it causes.
fn clusters() -> Clusters {
    Clusters::new(Duration::from_secs(3600), Arc::new(|_, _, _| ()))
}

fn query(group: &str, topics: Topics) -> Query {
    Query {
        group_id: group.into(),
        topics,
        isolation_level: IsolationLevel::ReadUncommitted,
        offset_reset: OffsetReset::Earliest,
    }
}

fn named(group: &str, topics: &[&str]) -> Query {
    query(group, Topics::Named(topics.iter().map(|topic| topic.to_string()).collect()))
}

async fn next(watch: &mut GroupWatch) -> Result<Arc<Snapshot>, Error> {
    timeout(RETRY_TIMEOUT, watch.changed()).await.expect("no round ended");
    watch.latest().unwrap()
}

/// Causes one more round.
async fn again(watch: &mut GroupWatch) -> Result<Arc<Snapshot>, Error> {
    watch.set_cadence(Cadence::Hurried);
    watch.set_cadence(Cadence::Regular);
    next(watch).await
}

async fn until(condition: impl Fn() -> bool) {
    let polling = async {
        while !condition() {
            sleep(Duration::from_millis(5)).await;
        }
    };
    timeout(RETRY_TIMEOUT, polling).await.expect("the condition never held");
}
