//! Every way in, at a broker whose sessions last 10 s.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use kafka_protocol::messages::{MetadataRequest, RequestHeader};
use kafka_protocol::protocol::Encodable;

use super::trial::{Pod, Trial, now};
use crate::harness::command::Run;
use crate::harness::secured::{self, Port, file};
use crate::harness::stock::{self, Stock};
use crate::harness::wait::throughout;
use crate::harness::{ensure, eventually};

const PAST_A_SESSION: Duration = Duration::from_secs(12);

/// Its user has the least that a consumer needs.
fn trial(app: Stock, port: Port, user: &str) -> Trial {
    let mut trial = Trial::new(app, &[secured::broker()]);
    trial.servers = port.address();
    trial.relay_variables = vec![("RELAY_TLS", "true".into()), ("RELAY_TLS_CA_FILE", file("ca.crt"))];
    for (kind, name) in [("group", &trial.group), ("topic", &trial.topic.name)] {
        trial.brokers[0].client(&["allow", user, "read", kind, name]).run();
    }
    trial
}

fn await_fault(pod: &Pod, words: &str) {
    eventually("the relay names the fault", || {
        let status = pod.relay.status();
        ensure(status["lastError"].as_str().is_some_and(|fault| fault.contains(words)), status)
    });
}

/// A join waits past the end of a session, and the consumer then reads past another, with no connection lost.
fn assert_logins_are_renewed(trial: &Trial, secret: &str) {
    let _producer = trial.topic.produce_steadily(5);
    let pod = trial.start_pod(1);
    trial.await_held(&pod);
    throughout(PAST_A_SESSION, "it waits", || pod.relay.is_ready());
    pod.relay.go();
    trial.await_reading(&pod, 0);
    trial.await_reading(&pod, now() + PAST_A_SESSION.as_millis() as i64);
    let log = pod.relay.log();
    assert!(log.contains("joins as seat-1-") && !log.contains("WARN") && !log.contains(secret), "{log}");
}

#[test]
fn plain_passes_through() {
    let mut trial = trial(stock::JAVA, Port::Login, "plain");
    let module = "org.apache.kafka.common.security.plain.PlainLoginModule";
    let login = format!(r#"sasl.jaas.config={module} required username="plain" password="plain-password";"#);
    trial
        .app_variables
        .push(("KAFKA_SETTINGS", format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n{login}")));
    assert_logins_are_renewed(&trial, "plain-password");
}

#[test]
fn scram_passes_through() {
    let mut trial = trial(stock::LIBRDKAFKA_KIP_848, Port::Login, "relayed");
    trial.brokers[0].client(&["set-password", "relayed", "its-password"]).run();
    let login = "sasl.mechanism=SCRAM-SHA-512\nsasl.username=relayed\nsasl.password=its-password";
    trial
        .app_variables
        .push(("KAFKA_SETTINGS", format!("group.protocol=consumer\nsecurity.protocol=SASL_PLAINTEXT\n{login}")));
    assert_logins_are_renewed(&trial, "its-password");
}

#[test]
fn oauth_passes_through() {
    let mut trial = trial(stock::LIBRDKAFKA, Port::Login, "app");
    let url = format!("token.endpoint.url=http://{}/token", Port::TokensByHttp.address());
    let oauth = [
        "method=oidc",
        "client.id=app",
        "client.secret=app-secret",
        "scope=kafka read",
        "extensions=logicalCluster=lab",
        &url,
    ];
    let oauth = oauth.map(|setting| format!("\nsasl.oauthbearer.{setting}")).concat();
    trial
        .app_variables
        .push(("KAFKA_SETTINGS", format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER{oauth}")));
    // Every JSON web token starts so.
    assert_logins_are_renewed(&trial, "eyJ");
}

fn msk_trial(identity: &str) -> Trial {
    let mut trial = trial(stock::LIBRDKAFKA, Port::Msk, "relay-role");
    let token = trial.directory.join("token");
    fs::write(&token, identity).unwrap();
    trial.relay_variables.extend([
        ("RELAY_SASL_MECHANISM", "AWS_MSK_IAM".into()),
        ("RELAY_AWS_REGION", "eu-west-1".into()),
        ("AWS_ENDPOINT_URL_STS", format!("http://{}", Port::TokensByHttp.address())),
        ("AWS_ROLE_ARN", "arn:aws:iam::111122223333:role/relay-role".into()),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", token.display().to_string()),
    ]);
    trial
}

#[test]
fn for_msk_the_relay_logs_in_as_the_pod() {
    assert_logins_are_renewed(&msk_trial("lab-web-identity"), "lab-web-identity");
    let refused = msk_trial("a-stranger");
    await_fault(&refused.start_pod(1), "SignatureDoesNotMatch");
}

/// Asks for the brokers, over a connection that no client would reopen in silence.
fn ask(mut app: &TcpStream) -> Result<(), ErrorKind> {
    let mut request = Vec::new();
    RequestHeader::default().with_request_api_key(3).with_request_api_version(1).encode(&mut request, 1).unwrap();
    MetadataRequest::default().encode(&mut request, 1).unwrap();
    let mut exchange = || {
        app.set_read_timeout(Some(Duration::from_secs(60)))?;
        app.write_all(&[&(request.len() as u32).to_be_bytes(), &request[..]].concat())?;
        let mut length = [0; 4];
        app.read_exact(&mut length)?;
        app.read_exact(&mut vec![0; u32::from_be_bytes(length) as usize])
    };
    exchange().map_err(|error| error.kind())
}

/// The lab's keys last 15 s, and each set has another session name.
#[test]
fn for_msk_a_connection_outlasts_changes_of_principal() {
    let (irsa, mut agent) = (msk_trial("lab-web-identity"), msk_trial("lab-web-identity"));
    agent.relay_variables.retain(|(name, _)| !["AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"].contains(name));
    agent.relay_variables.extend([
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("http://127.0.0.1:{}/pod-identity", Port::TokensByHttp as u16)),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", agent.directory.join("token").display().to_string()),
    ]);
    let relays = [irsa.relay(1), agent.relay(1)];
    let connect = || relays.each_ref().map(|relay| TcpStream::connect(relay.address()).unwrap());
    let (busy, idle) = (connect(), connect());
    assert_eq!(idle.each_ref().map(ask), [Ok(()); 2]);
    throughout(2 * PAST_A_SESSION, "no connection is cut", || busy.iter().all(|app| ask(app).is_ok()));
    assert_eq!(idle.each_ref().map(ask), [Ok(()); 2]);
    relays.iter().for_each(|relay| assert!(!relay.log().contains("WARN"), "{}", relay.log()));
}

#[test]
fn for_msk_a_token_serves_until_it_expires_and_then_the_app_is_reset() {
    let trial = msk_trial("lab-web-identity");
    let relay = trial.relay(1);
    let connect = || TcpStream::connect(relay.address()).unwrap();
    let first = connect();
    assert_eq!(ask(&first), Ok(()));
    fs::write(trial.directory.join("token"), "a-stranger").unwrap();
    eventually("a login outlasts a failed renewal", || {
        assert_eq!(ask(&connect()), Ok(()), "{}", relay.log());
        relay.log().contains("keeping a token until it expires")
    });
    let cut = |ask: &dyn Fn() -> Result<(), ErrorKind>| eventually("it is cut", || ask().err());
    assert_eq!(cut(&|| ask(&first)), ErrorKind::ConnectionReset);
    assert_eq!(cut(&|| ask(&connect())), ErrorKind::ConnectionReset);
}

#[test]
fn mutual_tls_follows_its_files() {
    let mut trial = trial(stock::LIBRDKAFKA, Port::Mutual, "CN=ec");
    let folder = trial.directory.clone();
    let mount = |name: &str, source: &str| fs::copy(file(source), folder.join(name)).unwrap();
    let path = |name: &str| folder.join(name).display().to_string();
    for (name, source) in [("ca.crt", "other-ca.crt"), ("user.crt", "rsa.crt"), ("user.key", "rsa-encrypted.key")] {
        mount(name, source);
    }
    fs::write(path("password"), "key-password\n").unwrap();
    trial.relay_variables.extend([
        ("RELAY_TLS_CA_FILE", path("ca.crt")),
        ("RELAY_TLS_CERTIFICATE_FILE", format!("{}:{}", path("tls.crt"), path("user.crt"))),
        ("RELAY_TLS_KEY_FILE", path("user.key")),
        ("RELAY_TLS_KEY_PASSWORD_FILE", path("password")),
    ]);
    trial.topic.produce(1);
    let mut pod = trial.start_pod(1);
    pod.relay.go();
    await_fault(&pod, "not signed by a trusted CA");

    // The broker now takes the certificate, though it allows its user nothing.
    mount("ca.crt", "ca.crt");
    let is_refused = |pod: &Pod| {
        fs::read_to_string(folder.join(format!("{}.log", pod.name))).unwrap().contains("AUTHORIZATION_FAILED")
    };
    eventually("the first user is refused", || is_refused(&pod));
    mount("user.crt", "ec.crt");
    trial.start_app(&mut pod);
    await_fault(&pod, "keeping the earlier TLS files");
    mount("user.key", "ec.key");
    pod.app = None;
    trial.start_app(&mut pod);
    trial.assert_nothing_lost(&trial.topic);
}

#[test]
fn the_host_name_is_checked_unless_that_is_off() {
    let mut trial = trial(stock::LIBRDKAFKA, Port::Tls, "nobody");
    trial.servers = format!("localhost:{}", Port::Tls as u16);
    await_fault(&trial.start_pod(1), "for other host names");
    trial.relay_variables.push(("RELAY_TLS_VERIFY_HOSTNAME", "false".into()));
    trial.await_held(&trial.start_pod(1));
    trial.relay_variables.clear();
    await_fault(&trial.start_pod(1), "TLS");
}
