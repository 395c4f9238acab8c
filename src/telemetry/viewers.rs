//! Carries a request for a group's view to its worker. A request names the group by its UID, which only readers of the resource know.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use futures::channel::{mpsc, oneshot};

use crate::{api::View, sync::lock};

/// A worker answers only between two reconcile passes, so a request may have to wait.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const QUEUE_LENGTH: usize = 16;

type Queue = Mutex<mpsc::Sender<oneshot::Sender<View>>>;

#[derive(Clone, Default)]
pub struct Viewers(Arc<Mutex<HashMap<String, Weak<Queue>>>>);

/// The requests for one worker's group. Dropping this unregisters the group.
pub struct Requests {
    pub waiting: mpsc::Receiver<oneshot::Sender<View>>,
    queue: Arc<Queue>,
    viewers: Viewers,
    uid: String,
}

impl Viewers {
    pub fn open(&self, uid: &str) -> Requests {
        let (sender, waiting) = mpsc::channel(QUEUE_LENGTH);
        let queue = Arc::new(Mutex::new(sender));
        lock(&self.0).insert(uid.into(), Arc::downgrade(&queue));
        Requests { waiting, queue, viewers: self.clone(), uid: uid.into() }
    }

    pub async fn ask(&self, uid: &str) -> Option<View> {
        let (sender, answer) = oneshot::channel();
        let queue = lock(&self.0).get(uid)?.upgrade()?;
        lock(&queue).try_send(sender).ok()?;
        tokio::time::timeout(ANSWER_TIMEOUT, answer).await.ok()?.ok()
    }
}

impl Drop for Requests {
    fn drop(&mut self) {
        let mut queues = lock(&self.viewers.0);
        if queues.get(&self.uid).is_some_and(|queue| queue.ptr_eq(&Arc::downgrade(&self.queue))) {
            queues.remove(&self.uid);
        }
    }
}
