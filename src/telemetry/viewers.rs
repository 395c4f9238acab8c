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
