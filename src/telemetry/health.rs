//! Whether the operator still does its work, for the liveness probe.
//!
//! A restart loses the exits that it has seen, so it is asked for only where it may help: not while the API server is away.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use tokio::time::Instant;

use crate::sync::lock;

/// Several times the longest that a healthy operator is silent or backs off.
const PATIENCE: Duration = Duration::from_secs(180);
/// A watch that has not failed for this long has recovered, as it would have been tried again by then.
const RECOVERED: Duration = Duration::from_secs(75);

#[derive(Default)]
pub struct Health(Mutex<State>);

#[derive(Default)]
struct State {
    /// Since when every call for the Lease has been answered.
    answered_since: Option<Instant>,
    passes: u32,
    /// When a pass last ended, or began with none under way.
    progress: Option<Instant>,
    /// By watch: its first failure in a row, and its last.
    failures: BTreeMap<&'static str, (Instant, Instant)>,
}

/// A pass that is under way.
pub struct Pass<'a>(&'a Health);

impl Health {
    pub fn api_server_answered(&self, answered: bool) {
        let mut state = lock(&self.0);
        state.answered_since = answered.then(|| state.answered_since.unwrap_or_else(Instant::now));
    }

    pub fn pass(&self) -> Pass<'_> {
        let mut state = lock(&self.0);
        state.passes += 1;
        state.progress.get_or_insert_with(Instant::now);
        Pass(self)
    }

    pub fn watch_failed(&self, watch: &'static str) {
        let (mut state, now) = (lock(&self.0), Instant::now());
        let earlier = state.failures.get(watch).filter(|(_, last)| last.elapsed() < RECOVERED);
        let first = earlier.map_or(now, |(first, _)| *first);
        state.failures.insert(watch, (first, now));
    }

    pub fn fault(&self) -> Option<String> {
        let state = lock(&self.0);
        state.answered_since.filter(|since| since.elapsed() > PATIENCE)?;
        let mut failures = state.failures.iter();
        let failing = failures.find(|(_, (first, last))| *last - *first > PATIENCE && last.elapsed() < RECOVERED);
        let stuck = state.progress.filter(|at| at.elapsed() > PATIENCE).map(|_| "no pass has ended for minutes".into());
        failing.map(|(watch, _)| format!("the watch on {watch} has been failing for minutes")).or(stuck)
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.0);
        state.passes -= 1;
        state.progress = (state.passes > 0).then(Instant::now);
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    const HALF_A_MINUTE: Duration = Duration::from_secs(30);

    #[tokio::test(start_paused = true)]
    async fn it_fails_while_no_pass_ends_and_not_while_there_is_nothing_to_do() {
        let health = Health::default();
        health.api_server_answered(true);
        advance(2 * PATIENCE).await;
        assert_eq!(health.fault(), None);
        let pass = health.pass();
        advance(2 * PATIENCE).await;
        assert!(health.fault().unwrap().contains("no pass"));
        drop(pass);
        assert_eq!(health.fault(), None);
    }

    #[tokio::test(start_paused = true)]
    async fn it_fails_while_a_watch_does_unless_the_api_server_is_away() {
        for answers in [true, false] {
            let health = Health::default();
            for _ in 0..10 {
                health.api_server_answered(answers);
                health.watch_failed("pods");
                advance(HALF_A_MINUTE).await;
            }
            assert_eq!(health.fault().is_some(), answers);
            advance(RECOVERED).await;
            assert_eq!(health.fault(), None);
        }
    }
}
