//! Waiting for conditions.

use std::fmt::Display;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Long enough for two busy cores. Only a failing test waits for all of it.
const DEADLINE: Duration = Duration::from_secs(180);
const PAUSE: Duration = Duration::from_millis(500);

/// What a check may return: `bool`, `Option`, or a `Result` whose error describes the present state.
pub trait Outcome {
    type Value;
    fn into_result(self) -> Result<Self::Value, String>;
}

impl Outcome for bool {
    type Value = ();
    fn into_result(self) -> Result<(), String> {
        ensure(self, "false")
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;
    fn into_result(self) -> Result<T, String> {
        self.ok_or_else(|| "none".to_owned())
    }
}

impl<T> Outcome for Result<T, String> {
    type Value = T;
    fn into_result(self) -> Self {
        self
    }
}

/// For use with `?` in a check: `state` is what a timeout reports.
pub fn ensure(holds: bool, state: impl Display) -> Result<(), String> {
    if holds { Ok(()) } else { Err(state.to_string()) }
}

#[track_caller]
pub fn eventually<O: Outcome>(what: &str, check: impl FnMut() -> O) -> O::Value {
    within(DEADLINE, what, check)
}

#[track_caller]
pub fn within<O: Outcome>(deadline: Duration, what: &str, mut check: impl FnMut() -> O) -> O::Value {
    let began = Instant::now();
    loop {
        match check().into_result() {
            Ok(value) => {
                println!("{:6.1} s until {what}", began.elapsed().as_secs_f64());
                return value;
            }
            Err(state) if began.elapsed() > deadline => panic!("waited {deadline:?} until {what}; last state: {state}"),
            Err(_) => sleep(PAUSE),
        }
    }
}

/// For showing that something does not happen.
#[track_caller]
pub fn throughout<O: Outcome>(period: Duration, what: &str, mut check: impl FnMut() -> O) {
    let began = Instant::now();
    while began.elapsed() < period {
        if let Err(state) = check().into_result() {
            panic!("after {:?} it no longer holds that {what}: {state}", began.elapsed());
        }
        sleep(PAUSE);
    }
}
