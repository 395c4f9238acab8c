//! Looks for a resource's pods among the members of all groups, beside its passes. `step::joined` says when and how.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::FutureExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{ResourceExt, api::ListParams, core::Selector};
use tokio::{sync::Semaphore, time::Instant};
use tokio_util::task::AbortOnDropHandle;

use super::{
    kubernetes::{Namespace, call},
    source::Sources,
};
use crate::{
    api::{ConsumerGroup, GROUP_LABEL, JoinedGroups, Status},
    step::joined::{self, PodAddress},
};

/// A survey describes every group of a cluster, so it is repeated slowly once it has a full answer.
const REPEAT_AFTER: Duration = Duration::from_secs(300);
const FIRST_RETRY_AFTER: Duration = Duration::from_secs(10);
const MOST_PODS: u32 = 500;
static TURNS: Semaphore = Semaphore::const_new(4);

#[derive(Default)]
pub struct Survey(Option<Box<State>>);

struct State {
    generation: Option<i64>,
    began: Instant,
    due: Instant,
    found: Option<JoinedGroups>,
    under_way: Option<AbortOnDropHandle<JoinedGroups>>,
}

impl Survey {
    pub fn found(&self) -> Option<&JoinedGroups> {
        self.0.as_ref()?.found.as_ref()
    }

    pub async fn refresh(&mut self, namespace: &Namespace, group: &ConsumerGroup, stored: &Status, kafka: &Sources) {
        let (generation, now, is_wanted) =
            (group.metadata.generation, Instant::now(), joined::is_wanted(&group.spec, stored));
        self.0.take_if(|state| !is_wanted || state.generation != generation);
        if !is_wanted {
            return;
        }
        let state = self.0.get_or_insert_with(|| {
            let found = stored.joined_groups.as_deref().cloned();
            Box::new(State { generation, began: now, due: now, found, under_way: None })
        });
        if let Some(outcome) = state.under_way.as_mut().and_then(|task| task.now_or_never()) {
            (state.under_way, state.found) = (None, outcome.ok());
            let mut groups = state.found.iter().flat_map(|found| &found.groups).peekable();
            let is_whole =
                groups.peek().is_some() && groups.all(|it| it.assignor.is_some() || it.consumer_protocol().is_none());
            state.due =
                now + if is_whole { REPEAT_AFTER } else { (now - state.began).clamp(FIRST_RETRY_AFTER, REPEAT_AFTER) };
        }
        let is_readable = kafka.own.snapshot.is_some() && kafka.own.problem.is_none();
        if !is_readable || state.under_way.is_some() || now < state.due {
            return;
        }
        let Some(watch) = kafka.watch(None) else { return };
        let own = || BTreeMap::from([(GROUP_LABEL.into(), group.name_any())]);
        let listed = Box::pin(pods(namespace, group.spec.pod_selector.clone().unwrap_or_else(own))).await;
        let pods: Arc<[PodAddress]> = listed.clone().unwrap_or_default().into();
        let wanted = pods.clone();
        let groups = watch.survey(move |member| joined::is_in(member, &wanted));
        state.under_way = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            let _turn = TURNS.acquire().await;
            let found = match listed {
                Ok(_) if !pods.is_empty() => groups.await.map_err(|error| error.to_string()),
                listed => listed.map(|_| Vec::new()),
            };
            joined::of(found, &pods)
        })));
    }
}

async fn pods(namespace: &Namespace, labels: BTreeMap<String, String>) -> Result<Vec<PodAddress>, String> {
    let running = ListParams::default().labels_from(&Selector::from_iter(labels)).fields("status.phase=Running");
    let listed = call(namespace.api::<Pod>().list(&running.limit(MOST_PODS))).await;
    let address = |pod: Pod| {
        let addresses = pod.status.iter().flat_map(|status| status.pod_ips.iter().flatten());
        (pod.name_any(), addresses.map(|it| it.ip.clone()).collect())
    };
    Ok(listed.map_err(|error| format!("cannot list the pods: {error}"))?.into_iter().map(address).collect())
}
