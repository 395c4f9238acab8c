//! A token for Google's managed Kafka. This process's own identity, from the metadata server, acts as the service account.

use std::{env, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use bytes::Bytes;
use hyper::{Request, Uri};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    http::{Http, failure},
    token::{Token, read_token},
};
use crate::{
    group::security::{Hidden, ServiceAccount},
    kafka::error::{Error, Kind, quote},
};

const LIFE_SECONDS: u32 = 3600;
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

pub async fn token(account: &ServiceAccount) -> Result<Token, Error> {
    let access_token = act_as(account, &own_token().await?.value).await?;
    let now = Timestamp::now().as_second();
    let claims = json!({
        "iss": "Google", "scope": "kafka", "sub": account.as_str(), "iat": now, "exp": now + i64::from(LIFE_SECONDS),
    });
    // The brokers want the shape of a JWT, with the access token for its signature.
    let parts = [json!({"typ": "JWT", "alg": "GOOG_OAUTH2_TOKEN"}).to_string(), claims.to_string(), access_token];
    let value = Hidden::new(&parts.map(|part| URL_SAFE_NO_PAD.encode(part)).join("."));
    Ok(Token { value, life: Duration::from_secs(LIFE_SECONDS.into()) })
}

/// The variables are those of Google's own tools.
fn address(variable: &str, usual: &str, url: impl Fn(&str) -> String) -> Result<Uri, Error> {
    let url = url(env::var(variable).as_deref().unwrap_or(usual).trim_end_matches('/'));
    url.parse().map_err(|error| Error::new(Kind::TokenUnavailable, format!("{variable}: {error}")))
}

async fn own_token() -> Result<Token, Error> {
    let server = address("GCE_METADATA_HOST", "metadata.google.internal", |host| {
        format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/token")
    })?;
    let request = Request::get(&server).header("metadata-flavor", "Google").body(Bytes::new());
    read_token(&server, &Http::direct().await?.send(request).await?)
}

async fn act_as(account: &ServiceAccount, own: &Hidden) -> Result<String, Error> {
    let server =
        address("CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS", "https://iamcredentials.googleapis.com", |base| {
            format!("{base}/v1/projects/-/serviceAccounts/{}:generateAccessToken", account.as_str())
        })?;
    let request = Request::post(&server)
        .header("authorization", format!("Bearer {}", own.reveal()))
        .header("content-type", "application/json")
        .body(json!({"scope": [SCOPE], "lifetime": format!("{LIFE_SECONDS}s")}).to_string().into());
    let reply = Http::new(None, None).await?.send(request).await?;
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    body["accessToken"].as_str().map(Into::into).ok_or_else(|| {
        let (status, words) = (reply.status(), quote(body["error"]["message"].as_str().unwrap_or_default()));
        let fix = "our identity needs roles/iam.serviceAccountTokenCreator on it";
        failure(&server, "HTTP", format!("cannot act as {} ({status}): {words}; {fix}", account.as_str()))
    })
}
