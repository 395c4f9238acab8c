//! Getting into a cluster: a socket, TLS on it, and the SASL exchange.

mod assertion;
mod aws;
mod cache;
mod google;
mod http;
mod keys;
mod oauth;
mod quote;
mod sasl;
mod socket;
mod tls;
mod token;

use std::sync::Arc;

use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;

use self::cache::TokenCache;
pub use self::{
    socket::{OPENING_DEADLINE, Stream},
    tls::explain as explain_tls,
};
use super::{
    address::{Address, Endpoint},
    connection::Connection,
    error::Error,
};
use crate::group::security::{Aws, Hidden, Sasl, Security};

/// Opens connections to one cluster, as one user.
pub struct Dialer {
    namespace: Option<String>,
    security: Arc<Security>,
    connector: OnceCell<Result<TlsConnector, Error>>,
    tokens: TokenCache,
}

impl Dialer {
    pub fn new(Endpoint { namespace, security, .. }: &Endpoint) -> Self {
        let (namespace, security) = (namespace.clone(), security.clone());
        Self { namespace, security, connector: OnceCell::new(), tokens: TokenCache::default() }
    }

    pub async fn connector(&self) -> Result<Option<TlsConnector>, Error> {
        let Some(settings) = &self.security.tls else { return Ok(None) };
        self.connector.get_or_init(|| tls::connector(settings.clone())).await.clone().map(Some)
    }

    /// With TLS, if that is on, and before any request. With no `receive_buffer`, the kernel chooses.
    pub async fn socket(&self, address: &Address, receive_buffer: Option<u32>) -> Result<Stream, Error> {
        let peer = format!("broker {address}");
        socket::open(&peer, address, self.namespace.as_deref(), self.connector().await?.as_ref(), receive_buffer).await
    }

    pub(super) async fn open(&self, address: &Address) -> Result<Connection, Error> {
        let connection =
            Connection::greet(address, self.socket(address, None).await?, self.security.protocol()).await?;
        let Some(settings) = &self.security.sasl else { return Ok(connection) };
        let conversation = match settings {
            Sasl::Plain(login) => sasl::Conversation::plain(login),
            Sasl::ScramSha256(login) | Sasl::ScramSha512(login) => {
                sasl::Conversation::scram(settings.mechanism(), login)?
            }
            Sasl::OAuth(oauth) => {
                let token = self.tokens.get(oauth::token(oauth, self.namespace.as_deref())).await?;
                sasl::Conversation::bearer(&token, &oauth.extensions)
            }
            Sasl::Google(account) => {
                sasl::Conversation::bearer(&self.tokens.get(google::token(account)).await?, &Default::default())
            }
            Sasl::Aws(aws) => sasl::Conversation::bearer(&self.aws_token(aws).await?, &Default::default()),
        };
        let outcome = conversation.hold(connection, address).await;
        if outcome.as_ref().is_err_and(|error| !error.is_transient()) {
            self.doubt_token();
        }
        outcome
    }

    pub async fn aws_token(&self, aws: &Aws) -> Result<Hidden, Error> {
        self.tokens.get(aws::token(aws)).await
    }

    /// After a refusal, as the token may have been revoked.
    pub fn doubt_token(&self) {
        self.tokens.doubt();
    }
}
