//! Opens connections to brokers: the socket, TLS and the SASL login.

mod aws;
mod google;
mod http;
mod keys;
mod oauth;
mod sasl;
mod socket;
mod tls;
mod token;

use std::sync::Arc;

use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;

use self::token::TokenCache;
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

    /// Connects, with TLS if that is on, and sends no request. With no `receive_buffer`, the kernel chooses its size.
    pub async fn socket(&self, address: &Address, receive_buffer: Option<u32>) -> Result<Stream, Error> {
        let peer = format!("broker {address}");
        socket::open(&peer, address, self.namespace.as_deref(), self.connector().await?.as_ref(), receive_buffer).await
    }

    pub(super) async fn open(&self, address: &Address) -> Result<Connection, Error> {
        let connection = Connection::open(address, self.socket(address, None).await?, self.security.protocol()).await?;
        let Some(settings) = &self.security.sasl else { return Ok(connection) };
        let exchange = match settings {
            Sasl::Plain(login) => sasl::Exchange::plain(login),
            Sasl::ScramSha256(login) | Sasl::ScramSha512(login) => sasl::Exchange::scram(settings.mechanism(), login)?,
            Sasl::OAuth(oauth) => {
                let token = self.tokens.get(oauth::token(oauth, self.namespace.as_deref())).await?;
                sasl::Exchange::bearer(&token, &oauth.extensions)
            }
            Sasl::Google(account) => {
                sasl::Exchange::bearer(&self.tokens.get(google::token(account)).await?, &Default::default())
            }
            Sasl::Aws(aws) => sasl::Exchange::bearer(&self.aws_token(aws).await?, &Default::default()),
        };
        let outcome = exchange.run(connection, address).await;
        if outcome.as_ref().is_err_and(|error| !error.is_transient()) {
            self.doubt_token();
        }
        outcome
    }

    pub async fn aws_token(&self, aws: &Aws) -> Result<Hidden, Error> {
        self.tokens.get(aws::token(aws)).await
    }

    /// Call this after a refused login. The token may have been revoked, so another is fetched soon.
    pub fn doubt_token(&self) {
        self.tokens.expire_soon();
    }
}
