//! Carries a request for a group's view to its worker. A group goes by its UID, which only readers of the resource know.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use futures::channel::{mpsc, oneshot};

use crate::{api::View, sync::lock};

/// A worker answers between two passes.
const PATIENCE: Duration = Duration::from_secs(5);
const WAITING: usize = 16;

type Line = Mutex<mpsc::Sender<oneshot::Sender<View>>>;

#[derive(Clone, Default)]
pub struct Viewers(Arc<Mutex<HashMap<String, Weak<Line>>>>);

/// One worker's end. Its group is unknown again once this is dropped.
pub struct Requests {
    pub waiting: mpsc::Receiver<oneshot::Sender<View>>,
    line: Arc<Line>,
    viewers: Viewers,
    uid: String,
}

impl Viewers {
    pub fn open(&self, uid: &str) -> Requests {
        let (sender, waiting) = mpsc::channel(WAITING);
        let line = Arc::new(Mutex::new(sender));
        lock(&self.0).insert(uid.into(), Arc::downgrade(&line));
        Requests { waiting, line, viewers: self.clone(), uid: uid.into() }
    }

    pub async fn ask(&self, uid: &str) -> Option<View> {
        let (sender, answer) = oneshot::channel();
        let line = lock(&self.0).get(uid)?.upgrade()?;
        lock(&line).try_send(sender).ok()?;
        tokio::time::timeout(PATIENCE, answer).await.ok()?.ok()
    }
}

impl Drop for Requests {
    fn drop(&mut self) {
        let mut lines = lock(&self.viewers.0);
        if lines.get(&self.uid).is_some_and(|line| line.ptr_eq(&Arc::downgrade(&self.line))) {
            lines.remove(&self.uid);
        }
    }
}
