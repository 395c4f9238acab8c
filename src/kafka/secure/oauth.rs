//! A token by OAuth's client credentials grant.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use super::{
    http::{Server, encode},
    quote::quote,
    token::Token,
};
use crate::{
    group::security::{Hidden, OAuth},
    kafka::error::Error,
};

/// For a server that does not say.
const ASSUMED_LIFE_SECONDS: u64 = 60;

pub async fn token(settings: &OAuth, namespace: Option<&str>) -> Result<Token, Error> {
    let server = Server { url: &settings.token_url, ca: settings.ca.as_ref(), namespace };
    // Not escaped first, as in Kafka's own clients: a secret that works for the consumers works here.
    let client = STANDARD.encode(format!("{}:{}", settings.client.name, settings.client.password.reveal()));
    let fields = [("grant_type", "client_credentials"), ("scope", settings.scopes.as_str())];
    let form = encode(fields.into_iter().filter(|(_, value)| !value.is_empty()));
    let (status, body) = server.ask(Some(&format!("Basic {client}")), Some(form)).await?;
    let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
    let Some(token) = reply["access_token"].as_str().filter(|_| status.is_success()) else {
        // Only OAuth's own fields are shown, or a tenant could read any page that the operator can reach.
        let words: Vec<_> = ["error", "error_description"].iter().filter_map(|field| reply[field].as_str()).collect();
        let words = if words.is_empty() { "check the URL".into() } else { quote(&words.join(": ")) };
        return Err(server.failure(format!("no token came ({status}): {words}")));
    };
    let seconds = reply["expires_in"].as_u64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
    Ok(Token { value: Hidden::new(token), life: Duration::from_secs(seconds.unwrap_or(ASSUMED_LIFE_SECONDS)) })
}
