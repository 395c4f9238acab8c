//! The SASL exchange on a new connection.

use std::collections::BTreeMap;

use rsasl::prelude::{Mechname, SASLClient, SASLConfig, Session};

use super::{socket::OPENING_DEADLINE, token::renewal};
use crate::{
    group::{
        names::{KafkaName, Mechanism},
        security::{Hidden, Login},
    },
    kafka::{
        address::Address,
        codec::{Code, brokers::bearer_message},
        connection::Connection,
        error::{Error, Kind, quote},
        messages::{
            Request,
            cluster::{SaslAuthenticate, SaslHandshake},
        },
    },
};

/// Kafka's own limit. The broker picks the number of iterations, and the operator pays for them in CPU time.
const MAX_SCRAM_ITERATIONS: u32 = 16_384;

pub struct Exchange {
    mechanism: Mechanism,
    first_message: Vec<u8>,
    scram: Option<Session>,
}

impl Exchange {
    pub fn plain(Login { name, password }: &Login) -> Self {
        Self {
            mechanism: Mechanism::Plain,
            first_message: format!("\0{name}\0{}", password.reveal()).into(),
            scram: None,
        }
    }

    pub fn bearer(token: &Hidden, extensions: &BTreeMap<String, String>) -> Self {
        let first_message = bearer_message(token.reveal(), extensions);
        Self { mechanism: Mechanism::OAuthBearer, first_message, scram: None }
    }

    pub fn scram(mechanism: Mechanism, Login { name, password }: &Login) -> Result<Self, Error> {
        let begin = || {
            let config = SASLConfig::with_credentials(None, name.clone(), password.reveal().into())?;
            let offered = Mechname::parse(mechanism.kafka_name().as_bytes())?;
            let (mut session, mut first_message) = (SASLClient::new(config).start_suggested(&[offered])?, Vec::new());
            session.step(None, &mut first_message)?;
            anyhow::Ok(Self { mechanism, first_message, scram: Some(session) })
        };
        begin().map_err(|error| Error::new(Kind::InvalidCredentials, format!("SCRAM cannot use this login: {error}")))
    }

    pub async fn run(mut self, connection: Connection, broker: &Address) -> Result<Connection, Error> {
        let refusal = |cause: String| Error::at(Kind::NotAuthenticated, broker, "SASL", cause);
        let mechanism = self.mechanism.kafka_name();
        let (mut connection, (code, offered)) = ask(connection, &SaslHandshake(mechanism)).await?;
        code.or(()).map_err(|code| match code {
            Code::ILLEGAL_SASL_STATE => refusal("the port does not use SASL; turn it off, or check the port".into()),
            _ => refusal(format!("the port does not offer {mechanism}; it has {}", quote(&offered.join(", ")))),
        })?;
        let mut message = std::mem::take(&mut self.first_message);
        while !message.is_empty() {
            let reply;
            (connection, reply) = ask(connection, &SaslAuthenticate(message)).await?;
            let refused = |words: &str| refusal(format!("the broker refused the login: {}", quote(words)));
            reply.code.or(()).map_err(|code| refused(&format!("{} ({code})", reply.error_message)))?;
            connection.renew_at = reply.session.map(renewal);
            message = match &mut self.scram {
                Some(session) => scram_step(session, &reply.message).map_err(refusal)?,
                None if reply.message.is_empty() => Vec::new(),
                // OAUTHBEARER refuses a login with a challenge that is not empty.
                None => return Err(refused(&String::from_utf8_lossy(&reply.message))),
            };
        }
        Ok(connection)
    }
}

async fn ask<R: Request>(connection: Connection, request: &R) -> Result<(Connection, R::Reply), Error> {
    let version = connection.version::<R>()?;
    connection.exchange(request, version, OPENING_DEADLINE).await
}

/// Our next message. There is none once the broker has proved that it knows the password too.
fn scram_step(session: &mut Session, challenge: &[u8]) -> Result<Vec<u8>, String> {
    let text = String::from_utf8_lossy(challenge);
    // The library panics on a field that is shorter than this.
    if !text.split(',').all(|field| matches!(field.as_bytes(), [_, b'=', ..])) {
        return Err("the broker's SCRAM answer is not valid: it is not a list of name=value".into());
    }
    let mut iterations = text.split(',').filter_map(|field| field.strip_prefix("i="));
    if iterations.any(|count| !count.parse().is_ok_and(|count: u32| (1..=MAX_SCRAM_ITERATIONS).contains(&count))) {
        return Err(format!("the broker must ask for 1 to {MAX_SCRAM_ITERATIONS} SCRAM iterations"));
    }
    let mut message = Vec::new();
    let state = session.step(Some(challenge), &mut message);
    state.map_err(|error| format!("the broker's SCRAM answer is not valid: {}", quote(&error.to_string())))?;
    Ok(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A session, and the start of a challenge for it.
    fn scram() -> (Session, String) {
        let login = Login { name: "ann".into(), password: Hidden::new("pw") };
        let exchange = Exchange::scram(Mechanism::ScramSha256, &login).unwrap();
        let first_message = String::from_utf8(exchange.first_message).unwrap();
        (exchange.scram.unwrap(), format!("r={}x,s=c2FsdA==", first_message.split_once(",r=").unwrap().1))
    }

    #[test]
    fn a_broker_cannot_make_us_hash_for_hours() {
        let (mut session, challenge) = scram();
        let refusal = scram_step(&mut session, format!("{challenge},i=4000000000").as_bytes()).unwrap_err();
        assert!(refusal.contains("16384"), "{refusal}");
    }

    #[test]
    fn a_broker_that_does_not_know_the_password_is_found_out() {
        for last in ["v=AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=", "e=invalid-proof", ""] {
            let (mut session, challenge) = scram();
            assert!(!scram_step(&mut session, format!("{challenge},i=1").as_bytes()).unwrap().is_empty());
            assert!(scram_step(&mut session, last.as_bytes()).is_err(), "{last}");
        }
    }
}
