//! Java's key stores, JKS and PKCS#12, as the PEM that the rest of the program takes.

use anyhow::anyhow;
use p12_keystore::KeyStoreEntry;
use pem::Pem;

const JKS_MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];

#[derive(Clone, Copy)]
pub enum Store<'a> {
    /// The store's trusted certificates.
    Trust,
    /// The store's first private key, with its chain. A JKS key may have a password of its own.
    Key { key_password: Option<&'a str> },
}

pub fn to_pem(bytes: &[u8], store: Store, password: Option<&str>) -> anyhow::Result<String> {
    let sections =
        if bytes.starts_with(&JKS_MAGIC) { jks(bytes, store, password)? } else { pkcs12(bytes, store, password)? };
    Ok(pem::encode_many(&sections))
}

fn certificate(der: &[u8]) -> Pem {
    Pem::new("CERTIFICATE", der)
}

fn jks(bytes: &[u8], store: Store, password: Option<&str>) -> anyhow::Result<Vec<Pem>> {
    let mut entries = jks::KeyStore::new();
    let loaded = entries.load(bytes, password.unwrap_or_default().as_bytes());
    // As in Java, a trust store with no password is read without its integrity check.
    if password.is_some() || entries.is_empty() {
        loaded.map_err(|error| anyhow!("the JKS store does not open ({error}); check its password"))?;
    }
    let mut aliases = entries.aliases();
    aliases.sort();
    let Store::Key { key_password } = store else {
        let trusted = aliases.iter().filter_map(|alias| entries.get_trusted_certificate_entry(alias).ok());
        return Ok(trusted.map(|entry| certificate(&entry.certificate.content)).collect());
    };
    let Some(alias) = aliases.iter().find(|alias| entries.is_private_key_entry(alias)) else { return Ok(Vec::new()) };
    let entry = entries.get_private_key_entry(alias, key_password.or(password).unwrap_or_default().as_bytes());
    let entry = entry.map_err(|_| anyhow!("its key does not open; check ssl.key.password"))?;
    let chain = entry.certificate_chain.iter().map(|link| certificate(&link.content));
    Ok(chain.chain([Pem::new("PRIVATE KEY", &*entry.private_key)]).collect())
}

fn pkcs12(bytes: &[u8], store: Store, password: Option<&str>) -> anyhow::Result<Vec<Pem>> {
    let entries = p12_keystore::KeyStore::from_pkcs12(bytes, password.unwrap_or_default())
        .map_err(|error| anyhow!("it is not PEM or JKS, and does not open as PKCS#12 ({error}); check its password"))?;
    Ok(match (store, entries.private_key_chain()) {
        (Store::Trust, _) => {
            entries
                .entries()
                .filter_map(|(_, entry)| {
                    if let KeyStoreEntry::Certificate(it) = entry { Some(certificate(it.as_der())) } else { None }
                })
                .collect()
        }
        (Store::Key { .. }, Some((_, key))) => key
            .chain()
            .iter()
            .map(|link| certificate(link.as_der()))
            .chain([Pem::new("PRIVATE KEY", key.key())])
            .collect(),
        (Store::Key { .. }, None) => Vec::new(),
    })
}
