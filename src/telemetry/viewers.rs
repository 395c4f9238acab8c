//! Carries a request for a group's view to its worker. A request names the group by its UID, which only readers of the resource know.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::channel::{mpsc, oneshot};

use crate::{api::View, sync::lock};

/// A worker answers only between two reconcile passes, so a request may have to wait.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const QUEUE_LENGTH: usize = 16;

/// The requests for one worker's group.
pub type Requests = mpsc::Receiver<oneshot::Sender<View>>;
type Queue = mpsc::Sender<oneshot::Sender<View>>;

#[derive(Clone, Default)]
pub struct Viewers(Arc<Mutex<HashMap<String, Queue>>>);

impl Viewers {
    /// This ends the requests of any earlier worker of the same resource.
    pub fn open(&self, uid: &str) -> Requests {
        let (queue, requests) = mpsc::channel(QUEUE_LENGTH);
        let mut queues = lock(&self.0);
        queues.retain(|_, queue| !queue.is_closed());
        queues.insert(uid.into(), queue);
        requests
    }

    pub async fn ask(&self, uid: &str) -> Option<View> {
        let (sender, answer) = oneshot::channel();
        lock(&self.0).get_mut(uid)?.try_send(sender).ok()?;
        tokio::time::timeout(ANSWER_TIMEOUT, answer).await.ok()?.ok()
    }
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_request_reaches_the_newest_worker_and_an_ended_one_is_forgotten() {
        let viewers = Viewers::default();
        let (earlier, mut requests) = (viewers.open("a"), viewers.open("a"));
        drop(earlier);
        let answer = async { requests.next().await.unwrap().send(View::default()).is_ok() };
        assert!(matches!(tokio::join!(viewers.ask("a"), answer), (Some(_), true)));
        drop(requests);
        assert!(viewers.ask("a").await.is_none());
        let _other = viewers.open("b");
        assert_eq!(Vec::from_iter(lock(&viewers.0).keys()), ["b"]);
    }
}
