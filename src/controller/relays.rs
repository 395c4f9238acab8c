//! Listens to one resource's relays: for the moment that a stopping pod has closed, and for what is wrong in a pod.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::{operator::Operator, pods::Owner};
use crate::plan::{Pod, RelayReport};
use crate::{clock, relay_contract as contract};

/// The relay may be restarting.
const CALL_AGAIN: Duration = Duration::from_secs(1);
const ASK_EVERY: Duration = Duration::from_secs(5);
/// Each time. The pods of a revision are alike.
const MOST_ASKED: usize = 4;
const LONGEST_QUOTE: usize = 500;

#[derive(Default)]
pub struct Relays {
    /// By pod UID.
    closing: HashMap<String, AbortOnDropHandle<()>>,
    asked: Option<(Instant, AbortOnDropHandle<()>)>,
    turn: usize,
}

impl Relays {
    pub fn await_closing(&mut self, operator: &Arc<Operator>, owner: &Owner, pods: &[Pod]) {
        let is_closing =
            |pod: &&Pod| pod.relay.is_some() && pod.closed().is_none() && pod.deadline.is_some() && !pod.gone;
        let mut earlier = std::mem::take(&mut self.closing);
        for uid in pods.iter().filter(is_closing).map(|pod| &pod.uid) {
            let call =
                || AbortOnDropHandle::new(tokio::spawn(hear_close(operator.clone(), owner.clone(), uid.clone())));
            self.closing.insert(uid.clone(), earlier.remove(uid).unwrap_or_else(call));
        }
    }

    /// Asks the pods that have reported a fault, those that are not at work, and the others in turn.
    pub fn ask(&mut self, operator: &Arc<Operator>, owner: &Owner, pods: &[Pod]) {
        let mut running: Vec<_> = pods.iter().filter(|pod| pod.relay.is_some() && pod.is_present()).collect();
        if running.is_empty() || self.asked.as_ref().is_some_and(|(at, _)| at.elapsed() < ASK_EVERY) {
            return;
        }
        self.turn = (self.turn + MOST_ASKED) % running.len();
        running.rotate_left(self.turn);
        running.sort_by_key(|pod| (pod.relay_report().is_none_or(RelayReport::is_fine), pod.ready_since.is_some()));
        let uids = running.iter().take(MOST_ASKED).map(|pod| pod.uid.clone()).collect();
        let call = tokio::spawn(hear_reports(operator.clone(), owner.clone(), uids));
        self.asked = Some((Instant::now(), AbortOnDropHandle::new(call)));
    }
}

async fn hear_close(operator: Arc<Operator>, owner: Owner, uid: String) {
    while let Some(relay) = operator.pods.sidecar(&owner, &uid) {
        if relay.await_closed(&uid).await {
            return operator.pods.hear(&owner, &uid, |relay| relay.closed = Some(clock::now()));
        }
        sleep(CALL_AGAIN).await;
    }
}

async fn hear_reports(operator: Arc<Operator>, owner: Owner, uids: Vec<String>) {
    let hear = async |uid: &String| {
        let status = operator.pods.sidecar(&owner, uid)?.relay_status().await?;
        operator.pods.hear(&owner, uid, |relay| relay.report = Some(report(status)));
        Some(())
    };
    futures::future::join_all(uids.iter().map(hear)).await;
}

fn report(status: contract::Status) -> RelayReport {
    let why_dynamic = |reason: String| match reason.as_str() {
        contract::NO_SEAT_ID => None,
        contract::BROKER_TOO_OLD => Some("the brokers are older than Kafka 2.4"),
        contract::PROTOCOL_NOT_STATIC => Some("its group protocol has no static members"),
        _ => Some("the relay cannot serve it"),
    };
    RelayReport {
        has_members: status.consumers.iter().any(|consumer| consumer.state != contract::HELD),
        why_dynamic: status.consumers.into_iter().find_map(|consumer| why_dynamic(consumer.reason?)),
        fault: status.last_error.map(|fault| fault.chars().take(LONGEST_QUOTE).collect()),
    }
}
