//! What all our watches share.

use std::fmt::Debug;

use futures::{StreamExt, stream::BoxStream};
use kube::{
    Api, Resource,
    runtime::{WatchStreamExt, watcher},
};
use serde::de::DeserializeOwned;

/// The server ends each watch after this, and the client gives up 5 s later. That shows a connection that died silently.
const RENEW_SECONDS: u32 = 5;

pub fn watch<K>(api: Api<K>, selector: Option<String>) -> BoxStream<'static, watcher::Result<watcher::Event<K>>>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let config = watcher::Config { label_selector: selector, ..watcher::Config::default() };
    watcher(api, config.timeout(RENEW_SECONDS)).default_backoff().boxed()
}
