//! The trace of a run. It is kept only when the run is replayed.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::time::Millis;

thread_local! {
    static STORY: RefCell<Option<String>> = const { RefCell::new(None) };
    static LAST_STATE: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `run`, and returns what it traced as well.
pub fn recording<T>(run: impl FnOnce() -> T) -> (T, String) {
    STORY.set(Some(String::new()));
    (run(), STORY.take().unwrap_or_default())
}

/// Runs `run`, and prints what it traced if it panics.
pub fn printing_on_panic(run: impl FnOnce()) {
    let (outcome, story) = recording(|| catch_unwind(AssertUnwindSafe(run)));
    if let Err(panic) = outcome {
        println!("{story}");
        resume_unwind(panic);
    }
}

pub fn record(now: Millis, line: impl FnOnce() -> String) {
    STORY.with_borrow_mut(|story| {
        if let Some(story) = story {
            *story += &format!("{:4}.{:03} {}\n", now / 1000, now % 1000, line());
        }
    });
}

/// Records a state, unless it is the same as last time.
pub fn record_change(now: Millis, state: impl Fn() -> String) {
    if STORY.with_borrow(Option::is_some) && LAST_STATE.replace(state()) != state() {
        record(now, state);
    }
}

macro_rules! trace {
    ($now:expr, $($text:tt)+) => { $crate::sim::trace::record($now, || format!($($text)+)) };
}
pub(super) use trace;
