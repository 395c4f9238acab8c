//! A token for MSK's IAM access control: a signed URL, sent by OAUTHBEARER.
//!
//! This process's own identity comes from its variables alone. The node's metadata service is never asked.

use std::{env, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jiff::Timestamp;
use serde_json::Value;

use super::{
    http::{Server, encode},
    quote::quote,
    signature::{self, Call},
    token::Token,
};
use crate::{
    group::security::{Aws, AwsKeys, AwsRole, Hidden, Region, Url},
    kafka::error::{Error, Kind},
};

const STS_VERSION: (&str, &str) = ("Version", "2011-06-15");

struct Credentials {
    keys: AwsKeys,
    expires: Option<Timestamp>,
}

pub async fn token(Aws { region, keys, role }: &Aws) -> Result<Token, Error> {
    let mut credentials = match keys {
        Some(keys) => Credentials { keys: keys.clone(), expires: None },
        None => own_identity(region).await?,
    };
    if let Some(role) = role {
        credentials = assume(role, region, &credentials.keys).await?;
    }
    let (host, now) = (format!("kafka.{}.amazonaws.com", region.as_str()), Timestamp::now());
    let call =
        Call { host: &host, service: "kafka-cluster", region, parameters: &[("Action", "kafka-cluster:Connect")] };
    let url = format!("https://{host}/?{}&User-Agent=evenkeel", call.signed_query(&credentials.keys, now));
    let left = credentials.expires.map(|at| Duration::try_from(at.duration_since(now)).unwrap_or_default());
    Ok(Token {
        value: Hidden::new(&URL_SAFE_NO_PAD.encode(url)),
        life: left.unwrap_or(Duration::MAX).min(signature::LIFE),
    })
}

fn unavailable(cause: impl std::fmt::Display) -> Error {
    Error::new(Kind::TokenUnavailable, format!("AWS identity: {cause}"))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Read each time, since the kubelet renews it.
async fn token_in_file(name: &str) -> Result<Option<String>, Error> {
    let Some(path) = variable(name) else { return Ok(None) };
    let text = tokio::fs::read_to_string(path).await.map_err(|error| unavailable(format!("{name}: {error}")))?;
    Ok(Some(text.trim().to_owned()))
}

async fn own_identity(region: &Region) -> Result<Credentials, Error> {
    if let (Some(id), Some(secret)) = (variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")) {
        let session_token = variable("AWS_SESSION_TOKEN").as_deref().map(Hidden::new);
        return Ok(Credentials { keys: AwsKeys { id, secret: Hidden::new(&secret), session_token }, expires: None });
    }
    if let (Some(role), Some(token)) = (variable("AWS_ROLE_ARN"), token_in_file("AWS_WEB_IDENTITY_TOKEN_FILE").await?) {
        let action = [("Action", "AssumeRoleWithWebIdentity"), STS_VERSION, ("RoleSessionName", "evenkeel")];
        let form = encode(action.into_iter().chain([("RoleArn", &*role), ("WebIdentityToken", &*token)]));
        return ask_sts(&sts(region, "")?, Some(form)).await;
    }
    let agent = variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")
        .ok_or_else(|| unavailable("there is none; set up IRSA or EKS Pod Identity, or give keys"))?;
    let url = agent.parse().map_err(|fault| unavailable(format!("AWS_CONTAINER_CREDENTIALS_FULL_URI {fault}")))?;
    let server = Server { url: &url, ca: None, namespace: None };
    let (status, body) =
        server.ask(token_in_file("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE").await?.as_deref(), None).await?;
    let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
    credentials(|field| reply[field].as_str(), "Token")
        .ok_or_else(|| server.failure(format!("no keys came ({status})")))
}

async fn assume(role: &AwsRole, region: &Region, keys: &AwsKeys) -> Result<Credentials, Error> {
    let endpoint = sts(region, "")?;
    let host = endpoint.uri.authority().map_or("", |host| host.as_str());
    let parameters =
        &[("Action", "AssumeRole"), STS_VERSION, ("RoleArn", &role.arn), ("RoleSessionName", &role.session_name)];
    let query = Call { host, service: "sts", region, parameters }.signed_query(keys, Timestamp::now());
    ask_sts(&sts(region, &format!("?{query}"))?, None).await
}

fn sts(region: &Region, query: &str) -> Result<Url, Error> {
    let china = if region.as_str().starts_with("cn-") { ".cn" } else { "" };
    let endpoint = variable("AWS_ENDPOINT_URL_STS");
    let endpoint = endpoint.unwrap_or_else(|| format!("https://sts.{}.amazonaws.com{china}", region.as_str()));
    let url = format!("{}/{query}", endpoint.trim_end_matches('/')).parse();
    url.map_err(|fault| unavailable(format!("AWS_ENDPOINT_URL_STS {fault}")))
}

async fn ask_sts(url: &Url, form: Option<String>) -> Result<Credentials, Error> {
    let server = Server { url, ca: None, namespace: None };
    let (status, body) = server.ask(None, form).await?;
    let text = String::from_utf8_lossy(&body);
    let reply = roxmltree::Document::parse(&text).ok();
    let field = |name: &str| reply.as_ref()?.descendants().find(|node| node.tag_name().name() == name)?.text();
    credentials(field, "SessionToken").ok_or_else(|| {
        // The message of a bad signature would quote the session token.
        let words = field("Message").filter(|_| field("Code") == Some("AccessDenied")).or(field("Code"));
        server.failure(format!("the role cannot be assumed ({status}): {}", quote(words.unwrap_or_default())))
    })
}

fn credentials<'a>(field: impl Fn(&str) -> Option<&'a str>, token: &str) -> Option<Credentials> {
    let (id, secret) = (field("AccessKeyId")?.to_owned(), Hidden::new(field("SecretAccessKey")?));
    let keys = AwsKeys { id, secret, session_token: field(token).map(Hidden::new) };
    Some(Credentials { keys, expires: field("Expiration").and_then(|time| time.parse().ok()) })
}
