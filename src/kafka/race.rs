//! Tries alternatives in order without waiting out one that hangs.

use std::time::Duration;

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::time::{Instant, sleep};

/// How long an attempt runs alone before the next one joins it.
const HEAD_START: Duration = Duration::from_millis(400);
/// No attempt starts later than this, which bounds both the time and the sockets that a long list can take.
const LAST_START: Duration = Duration::from_secs(5);

/// The first success, or else every failure in the order they came. Each attempt must have its own deadline.
pub async fn first_success<T, E>(attempts: Vec<impl Future<Output = Result<T, E>>>) -> Result<T, Vec<E>> {
    let started = Instant::now();
    let (mut waiting, mut running, mut failures) = (attempts.into_iter(), FuturesUnordered::new(), Vec::new());
    loop {
        if started.elapsed() < LAST_START {
            running.extend(waiting.next());
        }
        tokio::select! {
            outcome = running.next() => match outcome {
                Some(Ok(value)) => return Ok(value),
                Some(Err(failure)) => failures.push(failure),
                None => return Err(failures),
            },
            () = sleep(HEAD_START) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn after(seconds: u64, outcome: Result<u8, u8>) -> Result<u8, u8> {
        sleep(Duration::from_secs(seconds)).await;
        outcome
    }

    #[tokio::test(start_paused = true)]
    async fn a_hanging_attempt_costs_only_its_head_start() {
        let started = Instant::now();
        assert_eq!(first_success(vec![after(60, Ok(1)), after(0, Err(2)), after(0, Ok(3))]).await, Ok(3));
        assert_eq!(started.elapsed(), HEAD_START);
    }

    #[tokio::test(start_paused = true)]
    async fn a_long_list_of_hanging_attempts_is_cut_short() {
        let failures = first_success((0..200).map(|number| after(10, Err(number))).collect()).await.unwrap_err();
        assert_eq!(failures, (0..13).collect::<Vec<_>>());
    }
}
