//! The gate in a pod that is stopping: it holds the app's `preStop` hook, and reports the app's exit.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use crate::hold::{Hold, OwnHook};
use crate::http::Request;

const TICK: Duration = Duration::from_millis(10);
/// Each leader that has died leaves one behind.
const MOST_LISTENERS: usize = 16;

#[derive(Clone, Default)]
pub struct Stopping(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// When the gate's own hook first ran.
    began: Option<Instant>,
    hold: Hold,
    open_hooks: usize,
    listeners: VecDeque<Request>,
}

impl Stopping {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self) {
        self.state().began.get_or_insert_with(Instant::now);
    }

    /// Returns whether it was the operator's word on the hold.
    pub fn hear(&self, path: &str, ticket_hash: &str) -> bool {
        let mut state = self.state();
        state.hold.after(path, ticket_hash, Instant::now()).map(|hold| state.hold = hold).is_some()
    }

    /// An app that does not have its id has no work to be kept at.
    pub fn hold(&self, hook: Request, own: OwnHook, has_id: bool) {
        let (this, began) = (self.clone(), Instant::now());
        self.state().open_hooks += 1;
        thread::spawn(move || {
            while has_id && this.state().hold.keeps(began, Instant::now()) {
                thread::sleep(TICK);
            }
            thread::sleep(own.sleep);
            this.state().open_hooks -= 1;
            match hook.called().and_then(|address| own.location(address)) {
                Some(location) => hook.redirect(&location),
                None => hook.reply(true),
            }
        });
    }

    pub fn listen(&self, listener: Request) {
        let listeners = &mut self.state().listeners;
        listeners.push_back(listener);
        if listeners.len() > MOST_LISTENERS {
            listeners.pop_front();
        }
    }

    /// At SIGTERM. An app that is still in its hook has not even been told to stop.
    pub fn report_exit(&self, uid: &str) {
        let mut state = self.state();
        if let Some(began) = state.began.filter(|_| state.open_hooks == 0) {
            let report = format!("{uid} {}", began.elapsed().as_millis());
            state.listeners.drain(..).for_each(|listener| listener.say(&report));
        }
    }
}
