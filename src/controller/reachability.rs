//! Calls a resource's sidecars now and then, so that a blocked port shows before the eviction that needs it.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{operator::Operator, pods::Owner};
use crate::{clock, plan::Pod};

/// A group's pods are under the same policies, so one at a time will do.
const PROBE_EVERY: Duration = Duration::from_secs(20);
const PROBE_AGAIN: Duration = Duration::from_secs(3);
const MOST_PROBED_AGAIN: usize = 4;

#[derive(Default)]
pub struct Reachability {
    last: Option<(Instant, AbortOnDropHandle<()>)>,
    rounds: usize,
}

impl Reachability {
    pub fn probe(&mut self, operator: &Arc<Operator>, owner: &Owner, pods: &[Pod]) {
        let has_sidecar = |pod: &&Pod| pod.gate.is_some() || pod.has_relay;
        let mut ready: Vec<_> =
            pods.iter().filter(has_sidecar).filter(|pod| pod.is_present() && pod.ready_since.is_some()).collect();
        let has_failed = ready.iter().any(|pod| pod.heard.unreachable.is_some());
        let (pause, most) = if has_failed { (PROBE_AGAIN, MOST_PROBED_AGAIN) } else { (PROBE_EVERY, 1) };
        if ready.is_empty() || self.last.as_ref().is_some_and(|(at, _)| at.elapsed() < pause) {
            return;
        }
        self.rounds = (self.rounds + 1) % ready.len();
        ready.rotate_left(self.rounds);
        ready.sort_by_key(|pod| pod.heard.unreachable.is_none());
        let uids = ready.iter().take(most).map(|pod| pod.uid.clone()).collect();
        self.last =
            Some((Instant::now(), AbortOnDropHandle::new(tokio::spawn(call(operator.clone(), owner.clone(), uids)))));
    }
}

async fn call(operator: Arc<Operator>, owner: Owner, uids: Vec<String>) {
    let call_one = async |uid: &String| {
        let Some(sidecar) = operator.pods.sidecar(&owner, uid) else { return };
        let answers = sidecar.ask().await.is_some();
        operator.pods.hear(&owner, uid, |heard| {
            heard.unreachable = if answers { None } else { heard.unreachable.or(Some((clock::now(), sidecar.port()))) };
        });
    };
    futures::future::join_all(uids.iter().map(call_one)).await;
}
