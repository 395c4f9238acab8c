//! The Secrets that resources name. They are read by name and never watched, so the operator needs no right to list them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use tokio::time::Instant;

use super::{
    kubernetes::{Namespace, call},
    rate_limits::{PollLimiter, PollReservation},
};
use crate::{api::SecretData, group::security::Hidden, sync::lock};

/// Open connections outlive a rotation, so there is no hurry until something fails.
const READ_EVERY: Duration = Duration::from_secs(300);
const READ_IN_TROUBLE_EVERY: Duration = Duration::from_secs(10);

type Entry = tokio::sync::Mutex<(Option<(Instant, SecretData)>, PollReservation)>;

/// Resources that name the same Secret share its reads.
#[derive(Default)]
pub struct Secrets {
    by_name: Mutex<HashMap<(String, String), Weak<Entry>>>,
}

/// The Secrets that one resource names.
#[derive(Default)]
pub struct SecretsInUse {
    pub data: BTreeMap<String, SecretData>,
    entries: Vec<Arc<Entry>>,
}

impl Secrets {
    /// Returns whether any has changed.
    pub async fn refresh(
        &self,
        in_use: &mut SecretsInUse,
        namespace: &Namespace,
        names: BTreeSet<&str>,
        failing: bool,
        polls: &PollLimiter,
    ) -> bool {
        let age = if failing { READ_IN_TROUBLE_EVERY } else { READ_EVERY };
        let mut next = SecretsInUse::default();
        for name in names {
            let entry = self.entry(&namespace.name, name);
            let (known, reservation) = &mut *entry.lock().await;
            let data = match known.clone() {
                Some((at, data)) if at.elapsed() < age || !polls.acquire(reservation, failing) => data,
                earlier => {
                    let data = read_secret(&namespace.api(), name, earlier.map(|(_, data)| data)).await;
                    known.insert((Instant::now(), data)).1.clone()
                }
            };
            next.data.insert(name.to_owned(), data);
            next.entries.push(entry.clone());
        }
        std::mem::replace(in_use, next).data != in_use.data
    }

    fn entry(&self, namespace: &str, name: &str) -> Arc<Entry> {
        let mut by_name = lock(&self.by_name);
        let key = (namespace.to_owned(), name.to_owned());
        by_name.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let entry = Arc::default();
            by_name.retain(|_, entry| entry.strong_count() > 0);
            by_name.insert(key, Arc::downgrade(&entry));
            entry
        })
    }
}

pub async fn read_secret(secrets: &Api<Secret>, name: &str, earlier: Option<SecretData>) -> SecretData {
    match call(secrets.get_opt(name)).await {
        // Sending such a token to a broker would let a resource's author act as that service account.
        Ok(Some(secret)) if secret.type_.as_deref() == Some("kubernetes.io/service-account-token") => {
            Err("is a service account's token, which is not for Kafka".into())
        }
        Ok(Some(secret)) => {
            let values = secret.data.into_iter().flatten();
            Ok(Arc::new(
                values.filter_map(|(key, value)| Some((key, Hidden::new(str::from_utf8(&value.0).ok()?)))).collect(),
            ))
        }
        Ok(None) => Err("does not exist in this namespace; create it".into()),
        Err(error) if error.is_about_the_object() => Err(format!("cannot be read: {error}")),
        // The API server's trouble is no reason to stop reading Kafka.
        Err(_) => earlier.unwrap_or_else(|| Err("cannot be read, as the API server does not answer".into())),
    }
}
