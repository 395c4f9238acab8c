//! The gate in a pod that is stopping: it holds the app's `preStop` hook, and reports the app's exit.

use std::{
    collections::VecDeque,
    mem,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use crate::hold::{Hold, MOST_HOOKS, OwnHook};
use crate::http::Request;

const TICK: Duration = Duration::from_millis(10);
/// Each leader that has died leaves one behind.
const MOST_LISTENERS: usize = 16;
/// A kubelet that gives up on a hook sends SIGTERM to the app and to the gate within this time.
const GIVING_UP: Duration = Duration::from_secs(2);

pub struct Stopping {
    longest_hold: Duration,
    state: Mutex<State>,
    hook_came: Condvar,
}

#[derive(Default)]
struct State {
    /// When the gate first heard that the pod is stopping.
    began: Option<Instant>,
    hold: Hold,
    hooks: VecDeque<Hook>,
    last_hang_up: Option<Instant>,
    listeners: VecDeque<Request>,
}

struct Hook {
    request: Request,
    own: OwnHook,
    began: Instant,
    /// The app's own sleep counts from then.
    hold_ended: Option<Instant>,
}

impl Stopping {
    pub fn new(longest_hold: Duration) -> Self {
        Self { longest_hold, state: Mutex::default(), hook_came: Condvar::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self) {
        self.state().began.get_or_insert_with(Instant::now);
    }

    pub fn renew_hold(&self) {
        let hold = &mut self.state().hold;
        *hold = hold.renewed(Instant::now());
    }

    pub fn release(&self) {
        self.state().hold = Hold::Released;
    }

    /// An app that does not have its id has no work to be kept at.
    pub fn hold(&self, request: Request, own: OwnHook, has_id: bool) {
        let (hooks, began) = (&mut self.state().hooks, Instant::now());
        hooks.push_back(Hook { request, own, began, hold_ended: (!has_id).then_some(began) });
        if hooks.len() > MOST_HOOKS {
            hooks.pop_front();
        }
        self.hook_came.notify_one();
    }

    /// Answers each hook when its time has come. It never returns.
    pub fn answer_hooks(&self) -> ! {
        loop {
            let waited = self.hook_came.wait_while(self.state(), |state| state.hooks.is_empty());
            let (mut state, now) = (waited.unwrap_or_else(PoisonError::into_inner), Instant::now());
            for mut hook in mem::take(&mut state.hooks) {
                if !state.hold.keeps(hook.began, self.longest_hold, now) {
                    hook.hold_ended.get_or_insert(now);
                }
                if hook.request.has_hung_up() {
                    state.last_hang_up = Some(now);
                } else if hook.hold_ended.is_none_or(|ended| now < ended + hook.own.sleep) {
                    state.hooks.push_back(hook);
                } else if let Some(location) = hook.own.location(hook.request.called) {
                    hook.request.redirect(&location);
                } else {
                    hook.request.reply(true);
                }
            }
            drop(state);
            thread::sleep(TICK);
        }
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
        let is_in_hook = !state.hooks.is_empty() || state.last_hang_up.is_some_and(|at| at.elapsed() < GIVING_UP);
        if let Some(began) = state.began
            && !is_in_hook
        {
            let report = format!("{uid} {}", began.elapsed().as_millis());
            state.listeners.drain(..).for_each(|listener| listener.say(&report));
        }
    }
}
