//! Listens to one resource's relays for what is wrong in a pod.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{operator::Operator, pods::Owner};
use crate::plan::{Pod, RelayReport};

const ASK_EVERY: Duration = Duration::from_secs(5);
/// Each time. The pods of a revision are alike.
const MOST_ASKED: usize = 4;

#[derive(Default)]
pub struct Relays {
    asked: Option<(Instant, AbortOnDropHandle<()>)>,
    turn: usize,
}

impl Relays {
    /// Asks the pods that have reported a fault, those that are not at work, and the others in turn.
    pub fn ask(&mut self, operator: &Arc<Operator>, owner: &Owner, pods: &[Pod]) {
        let mut running: Vec<_> = pods.iter().filter(|pod| pod.has_relay && pod.is_present()).collect();
        if running.is_empty() || self.asked.as_ref().is_some_and(|(at, _)| at.elapsed() < ASK_EVERY) {
            return;
        }
        self.turn = (self.turn + MOST_ASKED) % running.len();
        running.rotate_left(self.turn);
        running.sort_by_key(|pod| {
            (pod.heard.report.as_ref().is_some_and(RelayReport::has_members), pod.ready_since.is_some())
        });
        let uids = running.iter().take(MOST_ASKED).map(|pod| pod.uid.clone()).collect();
        let call = tokio::spawn(hear_reports(operator.clone(), owner.clone(), uids));
        self.asked = Some((Instant::now(), AbortOnDropHandle::new(call)));
    }
}

async fn hear_reports(operator: Arc<Operator>, owner: Owner, uids: Vec<String>) {
    let hear = async |uid: &String| {
        let status = operator.pods.sidecar(&owner, uid)?.ask().await?.report?;
        operator.pods.hear(&owner, uid, |heard| heard.report = Some(status));
        Some(())
    };
    futures::future::join_all(uids.iter().map(hear)).await;
}
