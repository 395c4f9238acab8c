//! A token by OAuth's client credentials grant.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use hyper::Request;
use jiff::Timestamp;
use ring::{
    rand::{self, SystemRandom},
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair},
};
use rustls::pki_types::PrivateKeyDer;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    http::Http,
    keys,
    token::{Token, read_token},
};
use crate::{
    group::security::{OAuth, Proof, SigningKey},
    kafka::error::{Error, Kind},
};

const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const ASSERTION_LIFE_SECONDS: i64 = 300;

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
        Proof::Key(key) => {
            let (key, client_id, audience) = (key.clone(), client_id.to_string(), token_url.uri.to_string());
            Some(keys::in_background(move || sign_assertion(&key, &client_id, &audience)).await?)
        }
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

/// A client assertion (RFC 7523): a JWT that the client signs with its own key, in place of a secret.
fn sign_assertion(given: &SigningKey, client_id: &str, audience: &str) -> Result<String, String> {
    let (random, key) = (SystemRandom::new(), keys::private_key(&given.key, given.password.as_ref())?);
    let unfit = || format!("{} is neither an RSA key of 2048 to 4096 bits nor a P-256 key in PKCS#8", given.key.origin);
    let rsa = match &key {
        PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
        key => RsaKeyPair::from_pkcs8(key.secret_der()).ok(),
    };
    let mut header = json!({"typ": "JWT", "alg": if rsa.is_some() { "RS256" } else { "ES256" }});
    if let Some(id) = &given.id {
        header["kid"] = id.as_str().into();
    }
    // Microsoft's servers find the key by its certificate.
    if let Some(leaf) = given.certificate.as_ref().map(keys::certificates).transpose()?.iter().flatten().next() {
        header["x5t#S256"] = URL_SAFE_NO_PAD.encode(Sha256::digest(leaf)).into();
    }
    let (now, id) = (Timestamp::now().as_second(), rand::generate::<[u8; 16]>(&random).map_err(|_| unfit())?);
    let claims = json!({
        "iss": client_id, "sub": client_id, "aud": audience, "jti": URL_SAFE_NO_PAD.encode(id.expose()),
        "iat": now, "nbf": now, "exp": now + ASSERTION_LIFE_SECONDS,
    });
    let text = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let signature = match rsa {
        Some(rsa) => {
            let mut signature = vec![0; rsa.public().modulus_len()];
            rsa.sign(&RSA_PKCS1_SHA256, &random, text.as_bytes(), &mut signature).ok().map(|()| signature)
        }
        None => EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, key.secret_der(), &random)
            .ok()
            .and_then(|key| Some(key.sign(&random, text.as_bytes()).ok()?.as_ref().to_vec())),
    };
    Ok(format!("{text}.{}", URL_SAFE_NO_PAD.encode(signature.ok_or_else(unfit)?)))
}
