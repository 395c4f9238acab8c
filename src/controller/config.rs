//! The content of the ConfigMaps and Secrets that a template uses. They are read by name and never watched.

use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::ResourceExt;
use ring::hmac;
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use super::{
    kubernetes::{Error, Namespace, call},
    rate_limits::{RateLimiter, Reservation},
};
use crate::api::{ConfigKind, ConfigStatus, PodTemplate, Problem};

const READ_EVERY: Duration = Duration::from_secs(4);
/// The interval just after the template has changed.
const READ_AT_FIRST: Duration = Duration::from_secs(2);
/// Changes that come within this time of each other make one rollout.
const DEBOUNCE: Duration = Duration::from_secs(8);

#[derive(Default)]
pub struct Config {
    /// The template, and when it was first seen.
    template: Option<(serde_json::Value, Instant)>,
    last_read: Option<Instant>,
    settled: Option<Hashes>,
    changing: Option<(Hashes, Instant)>,
    /// A Secret was made anew with the same content, which changes its key.
    is_rekeyed: bool,
    pub problem: Option<Problem>,
    reservation: Reservation,
}

#[derive(Clone, PartialEq)]
struct Hashes {
    keyed: String,
    /// This hash would let someone guess a Secret's content, so it never leaves this process.
    plain: Vec<u8>,
}

struct Object {
    /// A Secret's UID: random, and shown only to those who may read the Secret.
    key: String,
    values: Vec<(String, Vec<u8>)>,
}

impl Config {
    pub async fn refresh(&mut self, namespace: &Namespace, template: &PodTemplate, reads: &RateLimiter) {
        let (last_read, now) = (self.last_read, Instant::now());
        let known = self.template.take().filter(|(known, _)| *known == template.0);
        let changed = self.template.insert(known.unwrap_or_else(|| (template.0.clone(), now))).1;
        // Config that comes with a new template, or just after it, is not waited for: no pod has been replaced yet.
        let comes_with_template = now - changed < DEBOUNCE;
        let is_due = |at: Instant| match comes_with_template {
            true => at < changed || now - at >= READ_AT_FIRST,
            false => now - at >= READ_EVERY && (self.changing.is_some() || reads.acquire(&mut self.reservation)),
        };
        if !last_read.is_none_or(is_due) {
            return;
        }
        self.last_read = Some(now);
        let outcome = hash(namespace, template).await;
        self.problem = outcome.as_ref().err().cloned();
        let earlier = self.changing.take();
        let Some(hashes) = outcome.ok().filter(|hashes| Some(hashes) != self.settled.as_ref()) else { return };
        let since = earlier.filter(|(known, _)| *known == hashes).map_or(Instant::now(), |(_, since)| since);
        if !comes_with_template && self.settled.is_some() && since.elapsed() < DEBOUNCE {
            self.changing = Some((hashes, since));
        } else {
            self.is_rekeyed = self.settled.as_ref().is_some_and(|settled| settled.plain == hashes.plain);
            self.settled = Some(hashes);
        }
    }

    pub fn status(&self, stored: ConfigStatus) -> ConfigStatus {
        match &self.settled {
            Some(hashes) if self.is_rekeyed => stored.starting_from(&hashes.keyed),
            Some(hashes) => stored.following(&hashes.keyed),
            None => stored,
        }
    }
}

async fn hash(namespace: &Namespace, template: &PodTemplate) -> Result<Hashes, Problem> {
    let (mut keyed, mut plain) = (Sha256::new(), Sha256::new());
    for ((kind, name), taken) in template.config_uses() {
        let unreadable =
            |why: String| Problem::new("ConfigUnreadable", format!("{kind:?} {name}, which the template uses, {why}"));
        let Object { key, values } = match read(namespace, kind, &name).await {
            Ok(Some(object)) => object,
            Ok(None) if !taken.is_required => continue,
            Ok(None) => return Err(unreadable("does not exist. Create it".into())),
            Err(error) => return Err(unreadable(format!("cannot be read: {error}"))),
        };
        let mut content = Sha256::new_with_prefix(format!("{kind:?} {name}"));
        for (key, value) in values.iter().filter(|(key, _)| taken.takes(key)) {
            content = content.chain_update(Sha256::digest(key)).chain_update(Sha256::digest(value));
        }
        let content = content.finalize();
        keyed.update(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), &content));
        plain.update(content);
    }
    Ok(Hashes { keyed: format!("{:.16x}", keyed.finalize()), plain: plain.finalize().to_vec() })
}

async fn read(namespace: &Namespace, kind: ConfigKind, name: &str) -> Result<Option<Object>, Error> {
    Ok(match kind {
        ConfigKind::Secret => call(namespace.api::<Secret>().get_opt(name)).await?.map(|secret| Object {
            key: secret.uid().unwrap_or_default(),
            values: secret.data.into_iter().flatten().map(|(key, value)| (key, value.0)).collect(),
        }),
        ConfigKind::ConfigMap => call(namespace.api::<ConfigMap>().get_opt(name)).await?.map(|map| {
            let texts = map.data.into_iter().flatten().map(|(key, text)| (key, text.into_bytes()));
            let binaries = map.binary_data.into_iter().flatten().map(|(key, value)| (key, value.0));
            Object { key: String::new(), values: texts.chain(binaries).collect() }
        }),
    })
}
