//! The relay's log. Clients retry many times a second, so a line is not repeated for a while.

use std::{
    cell::RefCell,
    collections::VecDeque,
    time::{Duration, Instant},
};

const QUIET: Duration = Duration::from_secs(30);
const MOST_REMEMBERED: usize = 256;
const FAULT_IS_RECENT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Log {
    recent: RefCell<VecDeque<(Instant, String)>>,
    last_fault: RefCell<Option<(Instant, String)>>,
}

impl Log {
    pub fn note(&self, line: String) {
        if self.is_news(&line) {
            tracing::info!("{line}");
        }
    }

    pub fn fault(&self, line: String) {
        if self.is_news(&line) {
            tracing::warn!("{line}");
        }
        self.last_fault.replace(Some((Instant::now(), line)));
    }

    pub fn last_fault(&self) -> Option<String> {
        self.last_fault.borrow().clone().filter(|(at, _)| at.elapsed() < FAULT_IS_RECENT).map(|(_, line)| line)
    }

    fn is_news(&self, line: &str) -> bool {
        let mut recent = self.recent.borrow_mut();
        while recent.len() >= MOST_REMEMBERED || recent.front().is_some_and(|(at, _)| at.elapsed() > QUIET) {
            recent.pop_front();
        }
        let is_news = recent.iter().all(|(_, said)| said != line);
        if is_news {
            recent.push_back((Instant::now(), line.into()));
        }
        is_news
    }
}
