//! A token by OAuth's client credentials grant.

use base64::{Engine, engine::general_purpose::STANDARD};
use hyper::Request;

use super::{
    assertion,
    http::Http,
    token::{Token, read_token},
};
use crate::{
    group::security::{OAuth, Proof},
    kafka::error::{Error, Kind},
};

const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

pub async fn token(settings: &OAuth, namespace: Option<&str>) -> Result<Token, Error> {
    let OAuth { token_url, client_id, scopes, audience, .. } = settings;
    let mut request = Request::post(&token_url.uri).header("content-type", "application/x-www-form-urlencoded");
    let assertion = match &settings.proof {
        Proof::Secret(secret) => {
            // Not escaped first, as in Kafka's own clients: a secret that works for the consumers works here.
            let client = STANDARD.encode(format!("{client_id}:{}", secret.reveal()));
            request = request.header("authorization", format!("Basic {client}"));
            None
        }
        Proof::Key(key) => Some(assertion::signed(key, client_id, token_url).await?),
        Proof::Assertion(text) => Some(text.reveal().to_owned()),
        // Read each time, since the kubelet renews it.
        Proof::AssertionFile(path) => Some(tokio::fs::read_to_string(path).await.map_err(|error| {
            Error::new(Kind::TokenUnavailable, format!("cannot read the client assertion {}: {error}", path.display()))
        })?),
    };
    let mut fields = vec![("grant_type", "client_credentials"), ("scope", scopes), ("audience", audience)];
    if let Some(assertion) = &assertion {
        fields.extend([
            ("client_id", &**client_id),
            ("client_assertion_type", JWT_BEARER),
            ("client_assertion", assertion.trim()),
        ]);
    }
    fields.retain(|(_, value)| !value.is_empty());
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    // A tenant's Service must not stand in for the server that an admin has named for the operator's own token.
    let namespace = if matches!(settings.proof, Proof::AssertionFile(_)) { None } else { namespace };
    let reply = Http::new(settings.ca.as_ref(), namespace).await?.send(request.body(form.into())).await?;
    read_token(&token_url.uri, &reply)
}
