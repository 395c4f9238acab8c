//! One HTTP request for a token. It follows no redirect, so it reaches only the host that was allowed.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::{Method, Request, StatusCode, client::conn::http1};
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio_util::task::AbortOnDropHandle;

use super::{socket, tls};
use crate::{
    group::security::{Pem, Tls, Url},
    kafka::{
        address::Address,
        error::{Error, Kind},
    },
};

const DEADLINE: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 1 << 20;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub struct Server<'a> {
    pub url: &'a Url,
    pub ca: Option<&'a Pem>,
    pub namespace: Option<&'a str>,
}

/// For a form and a query alike, escaped as AWS's signatures need it.
pub fn encode<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let pairs = fields.into_iter().map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, ESCAPED)));
    pairs.collect::<Vec<_>>().join("&")
}

impl Server<'_> {
    fn address(&self) -> Address {
        Address::new(&self.url.host, self.url.port)
    }

    fn peer(&self) -> String {
        format!("token server {}", self.address())
    }

    pub fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::of(Kind::TokenUnavailable, &self.peer(), "HTTP", cause)
    }

    /// A POST if there is a form, and else a GET.
    pub async fn ask(&self, authorization: Option<&str>, form: Option<String>) -> Result<(StatusCode, Bytes), Error> {
        let settings = Tls { ca: self.ca.cloned(), client: None, verify_hostname: true };
        let connector = if self.url.is_https { Some(tls::connector(settings).await?) } else { None };
        let stream = socket::open(&self.peer(), &self.address(), self.namespace, connector.as_ref()).await;
        let stream = stream.map_err(|error| Error::new(Kind::TokenUnavailable, error.to_string()))?;
        let mut request = Request::builder()
            .uri(self.url.uri.path_and_query().map_or("/", |path| path.as_str()))
            .header("host", self.url.uri.authority().map_or("", |host| host.as_str()))
            .header("user-agent", "evenkeel");
        if let Some(authorization) = authorization {
            request = request.header("authorization", authorization);
        }
        if form.is_some() {
            request = request.method(Method::POST).header("content-type", "application/x-www-form-urlencoded");
        }
        let exchange = async {
            let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
            let _driver = AbortOnDropHandle::new(tokio::spawn(connection));
            let reply = sender.send_request(request.body(Full::<Bytes>::from(form.unwrap_or_default()))?).await?;
            let status = reply.status();
            let body = Limited::new(reply.into_body(), MAX_REPLY_BYTES).collect().await?;
            Ok::<_, Box<dyn std::error::Error + Send + Sync>>((status, body.to_bytes()))
        };
        let outcome = tokio::time::timeout(DEADLINE, exchange).await.map_err(|_| self.failure("no reply in time"))?;
        outcome.map_err(|error| {
            self.failure(format!("no reply of at most 1 MiB ({error}); check the URL's scheme and port"))
        })
    }
}
