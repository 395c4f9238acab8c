//! TLS settings for rustls, and its failures in plain words.

use std::{io, sync::Arc};

use rustls::{
    AlertDescription as Alert, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use tokio_rustls::TlsConnector;

use super::keys;
use crate::{group::security::Tls, kafka::error::Error};

pub async fn connector(settings: Tls) -> Result<TlsConnector, Error> {
    keys::in_background(move || config(&settings)).await.map(|config| Arc::new(config).into())
}

fn config(settings: &Tls) -> Result<ClientConfig, String> {
    let mut roots = RootCertStore::empty();
    match &settings.ca {
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        Some(ca) => {
            if let (0, _) = roots.add_parsable_certificates(keys::certificates(ca)?) {
                return Err(format!("{} holds no valid certificate", ca.origin));
            }
        }
    }
    #[expect(deprecated, reason = "the Kubernetes client brings this provider, and one is enough")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let strict = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
    let strict = strict.map_err(|error| error.to_string())?;
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?;
    let builder = if settings.verify_hostname {
        builder.with_webpki_verifier(strict)
    } else {
        builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyName(strict)))
    };
    let Some(client) = &settings.client else { return Ok(builder.with_no_client_auth()) };
    let (chain, key) = (keys::certificates(&client.chain)?, keys::private_key(&client.key, client.password.as_ref())?);
    builder.with_client_auth_cert(chain, key).map_err(|error| match error {
        rustls::Error::InconsistentKeys(_) => {
            format!("{} is not the key of {}", client.key.origin, client.chain.origin)
        }
        rustls::Error::InvalidCertificate(_) => {
            format!("{} is not an X.509 version 3 certificate", client.chain.origin)
        }
        _ => format!("{} is not an RSA key of 2048 to 4096 bits, nor P-256, P-384 or Ed25519", client.key.origin),
    })
}

/// Checks all but the host name, which is still sent for SNI.
#[derive(Debug)]
struct AnyName(Arc<WebPkiServerVerifier>);

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        // The name is the last thing that is checked.
        match self.0.verify_server_cert(leaf, chain, name, ocsp, now) {
            Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => Ok(ServerCertVerified::assertion()),
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0.verify_tls12_signature(message, leaf, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0.verify_tls13_signature(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}

/// `None` if TLS itself found no fault. Unlike rustls's own text, this holds no time that changes at each attempt.
pub fn explain(error: &io::Error) -> Option<String> {
    use CertificateError::*;
    Some(match error.get_ref()?.downcast_ref::<rustls::Error>()? {
        rustls::Error::InvalidCertificate(fault) => match fault {
            UnknownIssuer | BadSignature => {
                "its certificate is not signed by a trusted CA; give the CA that signed it".into()
            }
            Expired | ExpiredContext { .. } => "its certificate has expired".into(),
            NotValidYet | NotValidYetContext { .. } => "its certificate is not valid yet; check the clocks".into(),
            NotValidForName | NotValidForNameContext { .. } => {
                "its certificate is for other host names; use one of them, or turn the host name check off".into()
            }
            other => format!("its certificate must be X.509 version 3, for a server and not itself a CA ({other})"),
        },
        rustls::Error::AlertReceived(
            Alert::BadCertificate
            | Alert::CertificateRequired
            | Alert::CertificateUnknown
            | Alert::CertificateExpired
            | Alert::UnknownCA,
        ) => "it wants a client certificate that it trusts, and got none or another".into(),
        rustls::Error::InvalidMessage(_) => "the port does not speak TLS; turn TLS off, or check the port".into(),
        other => format!("the handshake failed; TLS 1.2 and 1.3 are supported ({other})"),
    })
}
