//! How the operator watches the cluster, and the two watches that start only once a resource needs them.

use std::{
    collections::HashMap,
    fmt::Debug,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::http::{Request, Response};
use futures::{StreamExt, stream::BoxStream};
use k8s_openapi::api::apps::v1::Deployment;
use kube::{
    Api, Client, Resource, ResourceExt,
    client::Body,
    core::{DeserializeGuard, PartialObjectMeta},
    runtime::{WatchStreamExt, watcher},
};
use serde::de::DeserializeOwned;
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};
use tower::{BoxError, service_fn};

use super::kubernetes::Error;
use crate::{
    api::{Kafka, KafkaConnection},
    sync::lock,
};

/// The server ends each watch after this, and the client gives up 5 s later. That shows a connection that died silently.
const RENEW_SECONDS: u32 = 5;
/// This is shorter than the client's own timeout, which ends a watch without an error.
const WATCH_START_TIMEOUT: Duration = Duration::from_secs(8);
/// The time for one page of a list. The API server itself gives up by then.
const LIST_TIMEOUT: Duration = Duration::from_secs(60);
/// Pages are small, since each is parsed whole and the allocator keeps the memory that this took.
const PAGE: u32 = 50;
const FIRST_LIST_TIMEOUT: Duration = Duration::from_secs(10);

/// A namespace and a name.
type Key = (String, String);

pub fn key(object: &impl Resource) -> Key {
    (object.namespace().unwrap_or_default(), object.name_any())
}

/// kube's watcher would wait for a list for ever, and takes a watch that never begins for one with no news.
pub fn with_deadlines(client: Client) -> Client {
    let namespace = client.default_namespace().to_owned();
    Client::new(service_fn(move |request| send(client.clone(), request)), namespace)
}

async fn send(client: Client, request: Request<Body>) -> Result<Response<Body>, BoxError> {
    if request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true")) {
        return Ok(timeout(WATCH_START_TIMEOUT, client.send(request)).await??);
    }
    let list = async {
        let (head, body) = client.send(request).await?.into_parts();
        Ok(Response::from_parts(head, body.collect_bytes().await?.into()))
    };
    timeout(LIST_TIMEOUT, list).await?
}

pub fn watch<K>(api: Api<K>, selector: Option<String>) -> BoxStream<'static, watcher::Result<watcher::Event<K>>>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let config = watcher::Config { label_selector: selector, ..watcher::Config::default() };
    watcher(api, config.timeout(RENEW_SECONDS).page_size(PAGE)).default_backoff().boxed()
}

/// Tells resources when the Deployments that they take their templates from have changed.
#[derive(Default)]
pub struct Deployments {
    by_name: Mutex<HashMap<Key, watch::Sender<()>>>,
    wanted: Notify,
}

impl Deployments {
    pub fn changes(&self, namespace: &str, name: &str) -> watch::Receiver<()> {
        self.wanted.notify_one();
        let mut by_name = lock(&self.by_name);
        by_name.retain(|_, changes| !changes.is_closed());
        by_name.entry((namespace.into(), name.into())).or_default().subscribe()
    }

    /// Never returns.
    pub async fn follow(&self, api: Api<PartialObjectMeta<Deployment>>) {
        self.wanted.notified().await;
        let mut events = watch(api, None);
        while let Some(event) = events.next().await {
            match event {
                Ok(watcher::Event::Init | watcher::Event::InitApply(_)) => {}
                Ok(watcher::Event::InitDone) => lock(&self.by_name).values().for_each(|it| it.send_replace(())),
                Ok(watcher::Event::Apply(one) | watcher::Event::Delete(one)) => {
                    lock(&self.by_name).get(&key(&one)).inspect(|changes| changes.send_replace(()));
                }
                Err(error) => tracing::warn!(%error, "cannot watch Deployments, so a changed template is seen late"),
            }
        }
    }
}

/// What is kept of each object of one kind.
pub struct Mirror<V> {
    pub by_name: Mutex<HashMap<Key, V>>,
    /// They have been listed, or there is no use in waiting for that.
    listed: watch::Sender<bool>,
}

impl<V> Default for Mirror<V> {
    fn default() -> Self {
        Self { by_name: Mutex::default(), listed: watch::Sender::default() }
    }
}

impl<V> Mirror<V> {
    pub fn is_listed(&self) -> bool {
        *self.listed.borrow()
    }

    pub async fn await_listing(&self) {
        let _ = self.listed.subscribe().wait_for(|listed| *listed).await;
    }

    /// Never returns. `on_error` says whether to stop waiting for the first list.
    pub async fn follow<K>(&self, api: Api<K>, keep: impl Fn(K) -> Option<V>, on_error: fn(watcher::Error) -> bool)
    where
        K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    {
        let (mut events, mut listing) = (watch(api, None), HashMap::new());
        let entry = |one: K| Some((key(&one), keep(one)?));
        while let Some(event) = events.next().await {
            match event {
                Ok(watcher::Event::Init) => listing.clear(),
                Ok(watcher::Event::InitApply(one)) => listing.extend(entry(one)),
                Ok(watcher::Event::InitDone) => {
                    *lock(&self.by_name) = std::mem::take(&mut listing);
                    self.listed.send_replace(true);
                }
                Ok(watcher::Event::Apply(one)) => {
                    let mut all = lock(&self.by_name);
                    all.remove(&key(&one));
                    all.extend(entry(one));
                }
                Ok(watcher::Event::Delete(one)) => drop(lock(&self.by_name).remove(&key(&one))),
                Err(error) => {
                    if on_error(error) {
                        self.listed.send_replace(true);
                    }
                }
            }
        }
    }
}

/// The KafkaConnections. Their CRD may be missing for as long as no resource names one.
#[derive(Default)]
pub struct Connections {
    all: Mirror<Arc<Kafka>>,
    wanted: Notify,
}

impl Connections {
    pub async fn get(&self, namespace: &str, name: &str) -> Result<Option<Arc<Kafka>>, Error> {
        self.wanted.notify_one();
        let listed = timeout(FIRST_LIST_TIMEOUT, self.all.await_listing()).await;
        listed.map_err(|_| Error::Unanswered("the KafkaConnections are yet to be listed".into()))?;
        Ok(lock(&self.all.by_name).get(&(namespace.into(), name.into())).cloned())
    }

    /// Never returns.
    pub async fn follow(&self, api: Api<DeserializeGuard<KafkaConnection>>) {
        self.wanted.notified().await;
        let on_error = |error: watcher::Error| {
            tracing::warn!(%error, "cannot watch KafkaConnections; is their CRD installed?");
            matches!(error, watcher::Error::InitialListFailed(kube::Error::Api(it)) if matches!(it.code, 403 | 404))
        };
        self.all.follow(api, |one| Some(Arc::new(one.0.ok()?.spec)), on_error).await;
    }
}
