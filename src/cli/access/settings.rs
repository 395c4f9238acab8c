//! Resolves a client's properties, by librdkafka's names or Java's, to credentials.

use std::fs;

use anyhow::{Context, bail, ensure};

use super::{
    properties::Properties,
    stores::{self, Store},
};
use crate::group::{
    names::{Mechanism, SecurityProtocol},
    security::*,
    source::BootstrapServers,
};

pub fn security(
    given: &Properties,
    protocol: SecurityProtocol,
    servers: &BootstrapServers,
) -> anyhow::Result<Security> {
    let tls = protocol.has_tls().then(|| tls(given)).transpose()?;
    let sasl = protocol.has_sasl().then(|| sasl(given, servers)).transpose()?;
    ensure!(tls.is_some() || !matches!(sasl, Some(Sasl::Aws(_))), "AwsMskIam needs TLS; pass --tls");
    Ok(Security { tls, sasl })
}

/// From the first file that is named, or else from the first property that holds the text itself.
fn pem(given: &Properties, store: Store, files: &[&str], texts: &[&str]) -> anyhow::Result<Option<Pem>> {
    // With that word, librdkafka looks for the system's CAs.
    let mut named = files.iter().filter_map(|name| Some((name, given.get(&[name])?.trim())));
    let Some((name, path)) = named.next().filter(|(_, path)| *path != "probe") else {
        // A continued line in Java's files turns the line ends to spaces, which PEM's readers take too.
        return Ok(given.find(texts).map(|(name, text)| Pem { origin: name.into(), text: Hidden::new(text) }));
    };
    let text = String::from_utf8(fs::read(path).with_context(|| format!("cannot read {path}"))?).or_else(|binary| {
        let password = given.get(&[&name.replace(".location", ".password")]);
        stores::to_pem(binary.as_bytes(), store, password).with_context(|| format!("cannot read {path}"))
    })?;
    Ok(Some(Pem { origin: path.into(), text: Hidden::new(&text) }))
}

fn tls(given: &Properties) -> anyhow::Result<Tls> {
    let (store, own) = ("ssl.keystore.location", Store::Key { key_password: given.get(&["ssl.key.password"]) });
    let chain = pem(
        given,
        own,
        &["ssl.certificate.location", store],
        &["ssl.certificate.pem", "ssl.keystore.certificate.chain"],
    )?;
    let key = pem(given, own, &["ssl.key.location", store], &["ssl.key.pem", "ssl.keystore.key"])?;
    ensure!(chain.is_some() || key.is_none(), "a key needs its certificate; pass --tls-certificate");
    let password = given.get(&["ssl.key.password"]).map(Hidden::new);
    let check = given.find(&["ssl.endpoint.identification.algorithm"]).map(|(_, value)| value.trim());
    Ok(Tls {
        ca: pem(
            given,
            Store::Trust,
            &["ssl.ca.location", "ssl.truststore.location"],
            &["ssl.ca.pem", "ssl.truststore.certificates"],
        )?,
        client: chain.map(|chain| ClientCertificate { key: key.unwrap_or_else(|| chain.clone()), chain, password }),
        verify_hostname: !check.is_some_and(|value| value.is_empty() || value.eq_ignore_ascii_case("none")),
    })
}

fn sasl(given: &Properties, servers: &BootstrapServers) -> anyhow::Result<Sasl> {
    let is_msk =
        given.get(&["sasl.client.callback.handler.class"]).is_some_and(|class| class.contains(".msk.auth.iam."));
    let mechanism = given.get(&["sasl.mechanism", "sasl.mechanisms"]).map(str::trim);
    // Kerberos is what both clients use when no mechanism is named.
    let has_kerberos = given.get(&["sasl.jaas.config"]).is_some_and(|line| line.contains("Krb5LoginModule"))
        || given.with_prefix("sasl.kerberos.").next().is_some();
    if mechanism.map_or(has_kerberos, |name| name.eq_ignore_ascii_case("GSSAPI")) {
        bail!("Kerberos (GSSAPI) is not supported; log in by SCRAM, PLAIN, OAuth or a client certificate");
    }
    let is_google = given.get(&["sasl.login.callback.handler.class"]).is_some_and(|class| class.contains("GcpLogin"))
        || given.get(&["googleServiceAccount"]).is_some();
    Ok(match given.parse(&["sasl.mechanism", "sasl.mechanisms"], "--sasl-mechanism")? {
        Mechanism::Plain => Sasl::Plain(login(given, &["username"], &["password"])?),
        Mechanism::ScramSha256 => Sasl::ScramSha256(login(given, &["username"], &["password"])?),
        Mechanism::ScramSha512 => Sasl::ScramSha512(login(given, &["username"], &["password"])?),
        Mechanism::OAuthBearer if is_google => {
            Sasl::Google(given.parse(&["googleServiceAccount"], "--google-service-account")?)
        }
        Mechanism::OAuthBearer if !is_msk => Sasl::OAuth(oauth(given)?.into()),
        Mechanism::OAuthBearer | Mechanism::AwsMskIam => Sasl::Aws(aws(given, servers)?),
    })
}

fn login(given: &Properties, names: &[&str], passwords: &[&str]) -> anyhow::Result<Login> {
    let name = given.require(&[&["sasl.username"], names].concat(), "--sasl-username")?;
    let password = given.require(&[&["sasl.password"], passwords].concat(), "--sasl-password")?;
    Ok(Login { name: name.trim().into(), password: Hidden::new(password) })
}

/// The names that begin with `oauth.` are those of Strimzi's login module.
fn oauth(given: &Properties) -> anyhow::Result<OAuth> {
    let ids = [
        "sasl.username",
        "sasl.oauthbearer.client.id",
        "sasl.oauthbearer.client.credentials.client.id",
        "clientId",
        "oauth.client.id",
    ];
    let list = given.get(&["sasl.oauthbearer.extensions"]);
    ensure!(
        !list.is_some_and(|list| list.trim().starts_with(['"', '\''])),
        "sasl.oauthbearer.extensions is in quotes, which a properties file keeps as part of the value; remove them"
    );
    let listed = list.into_iter().flat_map(|list| list.split(','));
    let of_strimzi =
        given.with_prefix("oauth.sasl.extension.").filter_map(|(name, value)| Some((name.rsplit('.').next()?, value)));
    let extensions = given
        .with_prefix("extension_")
        .chain(of_strimzi)
        .chain(listed.map(|pair| pair.split_once('=').unwrap_or((pair, ""))));
    let text = |names: &[&str]| given.get(names).unwrap_or_default().trim().to_owned();
    Ok(OAuth {
        token_url: given
            .parse(&["sasl.oauthbearer.token.endpoint.url", "oauth.token.endpoint.uri"], "--oauth-token-url")?,
        client_id: given.require(&ids, "--sasl-username")?.trim().into(),
        proof: proof(given)?,
        scopes: text(&["sasl.oauthbearer.scope", "scope", "oauth.scope"]),
        audience: text(&["oauth.audience"]),
        extensions: oauth_extensions(extensions).map_err(anyhow::Error::msg)?,
        ca: pem(
            given,
            Store::Trust,
            &["https.ca.location", "oauth.ssl.truststore.location"],
            &["https.ca.pem", "oauth.ssl.truststore.certificates"],
        )?,
    })
}

fn proof(given: &Properties) -> anyhow::Result<Proof> {
    let own = Store::Key { key_password: None };
    if let Some(path) = given.get(&["sasl.oauthbearer.assertion.file", "oauth.client.assertion.location"]) {
        return Ok(Proof::AssertionFile(path.trim().into()));
    } else if let Some(text) = given.get(&["oauth.client.assertion"]) {
        return Ok(Proof::Assertion(Hidden::new(text)));
    } else if let Some(key) = pem(given, own, &["sasl.oauthbearer.assertion.private.key.file"], &[])? {
        let password = given.get(&["sasl.oauthbearer.assertion.private.key.passphrase"]).map(Hidden::new);
        let certificate = key.text.reveal().contains("BEGIN CERTIFICATE").then(|| key.clone());
        return Ok(Proof::Key(SigningKey { key, password, certificate, id: None }));
    }
    let secrets = [
        "sasl.password",
        "sasl.oauthbearer.client.secret",
        "sasl.oauthbearer.client.credentials.client.secret",
        "clientSecret",
        "oauth.client.secret",
    ];
    Ok(Proof::Secret(Hidden::new(given.require(&secrets, "--sasl-password")?)))
}

fn aws(given: &Properties, servers: &BootstrapServers) -> anyhow::Result<Aws> {
    let region = match Region::of(servers) {
        Some(region) if given.get(&["awsRegion"]).is_none() => region,
        _ => given.parse(&["awsRegion"], "--aws-region")?,
    };
    let role =
        given.get(&["awsRoleArn"]).map(|arn| AwsRole { arn: arn.trim().into(), session_name: "evenkeel".into() });
    Ok(Aws { region, keys: None, role })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::text::decode;

    fn read(file: &str) -> Security {
        security(
            &Properties::of(&decode(file.as_bytes()).unwrap()).unwrap(),
            SecurityProtocol::SaslSsl,
            &"a".parse().unwrap(),
        )
        .unwrap()
    }

    #[test]
    fn javas_file_and_librdkafkas_say_the_same() {
        let java = "\u{feff}sasl.mechanism = SCRAM-SHA-512 \r\n# a comment\r\nssl.endpoint.identification.algorithm=\r\n\
            sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\r\n  \
            username=\"ann\" \\\r\n  password=\"p\\\\\\\\w=#\";\r\n";
        let librdkafka = "sasl.mechanisms=scram-sha-512\nsasl.username=ann\nsasl.password=p\\w=#\n\
            ssl.endpoint.identification.algorithm=none";
        let login = Login { name: "ann".into(), password: Hidden::new("p\\w=#") };
        let tls = Some(Tls { ca: None, client: None, verify_hostname: false });
        assert_eq!(read(java), Security { tls, sasl: Some(Sasl::ScramSha512(login)) });
        assert_eq!(read(librdkafka), read(java));
    }

    #[test]
    fn so_do_their_oauth_settings() {
        let both = "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=https://login.example.com/token\n";
        let java = "sasl.jaas.config=M required clientId='id' clientSecret='s' scope='a b' extension_pool='p';";
        let librdkafka = "sasl.oauthbearer.client.id=id\nsasl.oauthbearer.client.secret=s\n\
            sasl.oauthbearer.scope=a b\nsasl.oauthbearer.extensions=pool=p";
        let from_java = read(&format!("{both}{java}"));
        assert!(matches!(&from_java.sasl, Some(Sasl::OAuth(oauth)) if oauth.extensions["pool"] == "p"));
        assert_eq!(read(&format!("{both}{librdkafka}")), from_java);
        let strimzi = "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=M required oauth.client.id='id' oauth.client.secret='s' \
            oauth.scope='a b' oauth.sasl.extension.pool='p' oauth.token.endpoint.uri='https://login.example.com/token';";
        assert_eq!(read(strimzi), from_java);
    }

    const PLAIN: &str = "# Größe\nsasl.mechanism=PLAIN\nsasl.jaas.config=M required username='ann' password='p';\n";

    #[test]
    fn every_form_that_java_reads_keeps_the_login() {
        let spring = PLAIN.replace("sasl.", "spring.kafka.properties.sasl.");
        let saved: [Vec<u8>; 7] = [
            PLAIN.replace('\n', "\r").into(),
            "sasl.mechanism: PLAIN\nsasl.username : ann\nsasl.password p".into(),
            PLAIN.replace("\nsasl.", "\nmp.messaging.incoming.in.sasl.").into(),
            format!("%dev.kafka.sasl.mechanism=OAUTHBEARER\n{}", PLAIN.replace("\nsasl.", "\n%prod.kafka.sasl."))
                .into(),
            format!("\u{feff}{PLAIN}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            format!("{spring}spring.kafka.sasl.mechanism=OAUTHBEARER").into(),
            PLAIN.replace("sasl.", "kafka.sasl.").into(),
        ];
        for bytes in saved {
            let found = security(
                &Properties::of(&decode(&bytes).unwrap()).unwrap(),
                SecurityProtocol::SaslSsl,
                &"a".parse().unwrap(),
            );
            assert_eq!(found.unwrap(), read(PLAIN));
        }
    }

    #[test]
    fn what_cannot_be_used_is_named() {
        let kerberos =
            Properties::of("sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required;").unwrap();
        let refusal = security(&kerberos, SecurityProtocol::SaslSsl, &"a".parse().unwrap()).unwrap_err();
        assert!(refusal.to_string().contains("Kerberos"), "{refusal}");
        let unfilled = Properties::of("spring.kafka.security.protocol=${PROTOCOL}").unwrap();
        assert!(unfilled.refuse_placeholders().unwrap_err().to_string().starts_with("security.protocol"));
        let channels = "mp.messaging.incoming.a.security.protocol=SSL\nmp.messaging.incoming.b.topic=b";
        for (file, named) in [(channels, "incoming.a and b"), ("%eu.kafka.security.protocol=SSL", "%eu.kafka")] {
            assert!(Properties::of(file).is_err_and(|refusal| refusal.to_string().contains(named)), "{file}");
        }
        let quoted = oauth(&Properties::of("sasl.oauthbearer.extensions=\"a=b\"").unwrap()).unwrap_err();
        assert!(quoted.to_string().starts_with("sasl.oauthbearer.extensions is in quotes"));
    }

    #[test]
    fn a_password_that_is_not_ascii_arrives_unchanged() {
        for file in [PLAIN.to_owned(), PLAIN.replace("\nsasl.", "\nkafka.sasl.")] {
            let login = Login { name: "ann".into(), password: Hidden::new("größe€") };
            assert_eq!(read(&file.replace("'p'", "'größe€'")).sasl, Some(Sasl::Plain(login)));
        }
    }
}
