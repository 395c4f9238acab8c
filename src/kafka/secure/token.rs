//! Bearer tokens and their cache. A token is renewed early, and stays in use until it expires if that fails.

use std::{sync::Mutex, time::Duration};

use bytes::Bytes;
use hyper::{Response, Uri};
use serde_json::Value;
use tokio::time::Instant;

use super::http::failure;
use crate::{
    group::security::Hidden,
    kafka::error::{Error, quote},
    sync::lock,
};

/// A token or a session is renewed when this share of its life has passed.
const RENEW_AT: f64 = 0.8;
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 3600);

/// The lifetime of a token whose server names none.
const ASSUMED_LIFE_SECONDS: u64 = 60;

pub struct Token {
    pub value: Hidden,
    pub life: Duration,
}

pub fn renewal(life: Duration) -> Instant {
    Instant::now() + life.min(LONGEST_LIFE).mul_f64(RENEW_AT)
}

/// Reads the token from an OAuth server's reply.
pub fn read_token(server: &Uri, reply: &Response<Bytes>) -> Result<Token, Error> {
    let (status, reply): (_, Value) = (reply.status(), serde_json::from_slice(reply.body()).unwrap_or_default());
    let (Some(token), true) = (reply["access_token"].as_str(), status.is_success()) else {
        // Only OAuth's own fields are shown, or a tenant could read any page that the operator can reach.
        let words: Vec<_> = ["error", "error_description"].iter().filter_map(|field| reply[field].as_str()).collect();
        let words = if words.is_empty() { "check the URL".into() } else { quote(&words.join(": ")) };
        return Err(failure(server, "HTTP", format!("no token came ({status}): {words}")));
    };
    let seconds = reply["expires_in"].as_u64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
    Ok(Token { value: Hidden::new(token), life: Duration::from_secs(seconds.unwrap_or(ASSUMED_LIFE_SECONDS)) })
}

/// A token server that has failed is not asked again for this long.
const FAILURE_BACKOFF: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct TokenCache {
    state: Mutex<State>,
    /// Held by the one caller who asks the token server.
    fetching: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// With when it expires.
    token: Option<(Hidden, Instant)>,
    /// Of the latest fetch.
    failure: Option<Error>,
    next_fetch: Option<Instant>,
}

impl State {
    fn unexpired(&self) -> Option<Hidden> {
        let (token, expires) = self.token.as_ref()?;
        (Instant::now() < *expires).then(|| token.clone())
    }

    /// `None` if it is time to fetch.
    fn answer(&self) -> Option<Result<Hidden, Error>> {
        if self.next_fetch? <= Instant::now() {
            return None;
        }
        self.unexpired().map(Ok).or_else(|| self.failure.clone().map(Err))
    }
}

impl TokenCache {
    pub async fn get(&self, fetch: impl Future<Output = Result<Token, Error>>) -> Result<Hidden, Error> {
        let unexpired = lock(&self.state).unexpired();
        let _fetching = match (self.fetching.try_lock(), unexpired) {
            (Ok(fetching), _) => fetching,
            // A slow token server holds up only the caller who asks it.
            (Err(_), Some(token)) => return Ok(token),
            (Err(_), None) => self.fetching.lock().await,
        };
        if let Some(answer) = lock(&self.state).answer() {
            return answer;
        }
        let asked = Instant::now();
        // This also holds if the caller stops waiting, so that the next one takes the old token and does not wait too.
        lock(&self.state).next_fetch = Some(asked + FAILURE_BACKOFF);
        let fetched = Box::pin(fetch).await;
        let mut state = lock(&self.state);
        match fetched {
            Ok(Token { value, life }) => {
                let token = Some((value.clone(), asked + life.min(LONGEST_LIFE)));
                *state = State { token, failure: None, next_fetch: Some(renewal(life)) };
                Ok(value)
            }
            Err(error) => {
                (state.failure, state.next_fetch) = (Some(error.clone()), Some(Instant::now() + FAILURE_BACKOFF));
                let token = state.unexpired().ok_or_else(|| error.clone())?;
                tracing::warn!("keeping a token until it expires, as no new one came: {error}");
                Ok(token)
            }
        }
    }

    /// Makes the cache fetch another token soon.
    pub fn expire_soon(&self) {
        if let Some(next_fetch) = &mut lock(&self.state).next_fetch {
            *next_fetch = (*next_fetch).min(Instant::now() + FAILURE_BACKOFF);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::{Ready, pending, ready};

    use futures::FutureExt;
    use tokio::time::advance;

    use super::*;
    use crate::kafka::error::Kind;

    fn issued(value: &str) -> Ready<Result<Token, Error>> {
        ready(Ok(Token { value: Hidden::new(value), life: Duration::from_secs(100) }))
    }

    fn refused() -> Ready<Result<Token, Error>> {
        ready(Err(Error::new(Kind::TokenUnavailable, "down")))
    }

    #[tokio::test(start_paused = true)]
    async fn a_token_is_used_until_it_expires_if_no_new_one_comes() {
        let cache = TokenCache::default();
        for (seconds_later, fetch, expected) in [
            (0, issued("first"), Some("first")),
            (79, issued("too early"), Some("first")),
            (2, refused(), Some("first")),
            (1, issued("too soon after a failure"), Some("first")),
            (17, refused(), Some("first")),
            (2, refused(), None),
            (5, issued("second"), Some("second")),
        ] {
            advance(Duration::from_secs(seconds_later)).await;
            assert_eq!(cache.get(fetch).await.ok().as_ref().map(Hidden::reveal), expected);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_stalled_token_server_holds_up_one_caller() {
        let cache = TokenCache::default();
        cache.get(issued("first")).await.unwrap();
        advance(Duration::from_secs(81)).await;
        let next = || cache.get(pending()).now_or_never().unwrap().unwrap();
        let mut stalled = Box::pin(cache.get(pending()));
        assert!((&mut stalled).now_or_never().is_none());
        assert_eq!(next().reveal(), "first");
        drop(stalled);
        assert_eq!(next().reveal(), "first");
    }
}
