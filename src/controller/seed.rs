//! The seed of the operator's key. It is kept in a Secret, so that every replica can call every pod's sidecar.

use anyhow::Context;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{Api, Client};
use ring::rand::{SecureRandom, SystemRandom};

use super::kubernetes::{Error, call_at_once as call, write_params};
use crate::render::OperatorKey;

const ENTRY: &str = "seed";
/// A conflict means that another replica has written the Secret, so the next read should find a seed.
const ATTEMPTS: usize = 5;

/// The Secret is in the operator's own namespace. The first replica fills it.
pub async fn operator_key(client: Client, secret: &str) -> anyhow::Result<OperatorKey> {
    let mut fresh = vec![0; OperatorKey::SEED_BYTES];
    SystemRandom::new().fill(&mut fresh).ok().context("the system gives no random numbers")?;
    let seed = match stored_or(&Api::default_namespaced(client), secret, &fresh).await {
        Ok(seed) => seed,
        Err(Error::Answered(status)) if matches!(status.code, 403 | 404) => {
            tracing::warn!(
                secret,
                error = status.message,
                "using a key of this process alone, so pods that another has made cannot be held; \
                 create this Secret, empty, and let the operator get and update it"
            );
            fresh
        }
        Err(error) => return Err(error).context(format!("cannot get the operator's key from the Secret {secret}")),
    };
    OperatorKey::from_seed(&seed).with_context(|| {
        let least = OperatorKey::SEED_BYTES;
        format!("{ENTRY} in the Secret {secret} has fewer than {least} bytes; remove it, and the operator makes one")
    })
}

async fn stored_or(secrets: &Api<Secret>, name: &str, fresh: &[u8]) -> Result<Vec<u8>, Error> {
    let mut attempts = 0;
    loop {
        let mut secret = call(secrets.get(name)).await?;
        let data = secret.data.get_or_insert_default();
        if let Some(stored) = data.insert(ENTRY.into(), ByteString(fresh.into())) {
            return Ok(stored.0);
        }
        attempts += 1;
        match call(secrets.replace(name, &write_params(), &secret)).await {
            Err(error) if error.is_stale() && attempts < ATTEMPTS => {}
            written => return written.map(|_| fresh.into()),
        }
    }
}
