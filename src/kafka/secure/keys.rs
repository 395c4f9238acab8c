//! Certificates and private keys, from PEM.

use pkcs8::{EncryptedPrivateKeyInfo, pkcs5::pbes2::Kdf};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::{
    group::security::{Hidden, Pem},
    kafka::error::{Error, Kind},
};

/// A key names its own number of iterations, and the operator pays for them in CPU time.
const MAX_ITERATIONS: u32 = 1_000_000;
const CONVERT: &str = "convert it with: openssl pkcs8 -topk8 -v2 aes-256-cbc -in KEY -out NEW";

/// Runs work with a private key on another thread, since decrypting a key is slow by design.
pub async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, Error> {
    let outcome = tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(error.to_string()));
    outcome.map_err(|cause| Error::new(Kind::InvalidCredentials, cause))
}

fn sections(source: &Pem) -> Result<Vec<pem::Pem>, String> {
    // The parser's own error can quote the text.
    pem::parse_many(source.text.reveal()).map_err(|_| format!("{} is damaged: it is not valid PEM", source.origin))
}

pub fn certificates(source: &Pem) -> Result<Vec<CertificateDer<'static>>, String> {
    let found = sections(source)?.into_iter().filter(|section| section.tag() == "CERTIFICATE");
    let found: Vec<_> = found.map(|section| section.into_contents().into()).collect();
    if found.is_empty() {
        return Err(format!("{} holds no certificate; it must be PEM, with BEGIN CERTIFICATE", source.origin));
    }
    Ok(found)
}

pub fn private_key(source: &Pem, password: Option<&Hidden>) -> Result<PrivateKeyDer<'static>, String> {
    let fault = |what: &str| format!("{} {what}", source.origin);
    let key = sections(source)?.into_iter().find(|section| section.tag().ends_with("PRIVATE KEY"));
    let key = key.ok_or_else(|| fault("holds no private key; it must be PEM, with BEGIN PRIVATE KEY"))?;
    if key.headers().get("DEK-Info").is_some() {
        return Err(fault(&format!("is a key with OpenSSL's legacy encryption; {CONVERT}")));
    }
    let bytes = key.contents().to_vec();
    Ok(match key.tag() {
        "RSA PRIVATE KEY" => PrivateKeyDer::Pkcs1(bytes.into()),
        "EC PRIVATE KEY" => PrivateKeyDer::Sec1(bytes.into()),
        "ENCRYPTED PRIVATE KEY" => PrivateKeyDer::Pkcs8(decrypt(&bytes, password).map_err(|what| fault(&what))?.into()),
        _ => PrivateKeyDer::Pkcs8(bytes.into()),
    })
}

fn decrypt(bytes: &[u8], password: Option<&Hidden>) -> Result<Vec<u8>, String> {
    let is_bounded = |key: &EncryptedPrivateKeyInfo| {
        let kdf = key.encryption_algorithm.pbes2().map(|scheme| &scheme.kdf).and_then(Kdf::pbkdf2);
        kdf.is_some_and(|kdf| kdf.iteration_count <= MAX_ITERATIONS)
    };
    let key = EncryptedPrivateKeyInfo::try_from(bytes)
        .ok()
        .filter(is_bounded)
        .ok_or_else(|| format!("is not encrypted by PBKDF2 with at most {MAX_ITERATIONS} iterations; {CONVERT}"))?;
    let password = password.ok_or("is encrypted, and no password is given for it")?;
    let plain = key.decrypt(password.reveal()).map_err(|_| "cannot be decrypted; check its password")?;
    Ok(plain.as_bytes().to_vec())
}
