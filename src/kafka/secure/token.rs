//! A bearer token, and when to renew one.

use std::time::Duration;

use bytes::Bytes;
use hyper::{Response, Uri};
use serde_json::Value;
use tokio::time::Instant;

use super::{http::failure, quote::quote};
use crate::{group::security::Hidden, kafka::error::Error};

/// A token or a session is renewed when this share of its life has passed.
const RENEW_AT: f64 = 0.8;
pub const LONGEST_LIFE: Duration = Duration::from_secs(24 * 3600);

/// For a server that does not say.
const ASSUMED_LIFE_SECONDS: u64 = 60;

pub struct Token {
    pub value: Hidden,
    pub life: Duration,
}

pub fn renewal(life: Duration) -> Instant {
    Instant::now() + life.min(LONGEST_LIFE).mul_f64(RENEW_AT)
}

/// From an OAuth server's reply.
pub fn read_token(server: &Uri, reply: &Response<Bytes>) -> Result<Token, Error> {
    let (status, reply): (_, Value) = (reply.status(), serde_json::from_slice(reply.body()).unwrap_or_default());
    let Some(token) = reply["access_token"].as_str().filter(|_| status.is_success()) else {
        // Only OAuth's own fields are shown, or a tenant could read any page that the operator can reach.
        let words: Vec<_> = ["error", "error_description"].iter().filter_map(|field| reply[field].as_str()).collect();
        let words = if words.is_empty() { "check the URL".into() } else { quote(&words.join(": ")) };
        return Err(failure(server, "HTTP", format!("no token came ({status}): {words}")));
    };
    let seconds = reply["expires_in"].as_u64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
    Ok(Token { value: Hidden::new(token), life: Duration::from_secs(seconds.unwrap_or(ASSUMED_LIFE_SECONDS)) })
}
