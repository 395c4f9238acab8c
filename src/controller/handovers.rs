//! The calls to one resource's sidecars while their seats change hands. Each is a task that ends when it is not wanted.

use std::{collections::HashMap, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1 as core;
use kube::{Api, ResourceExt};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::sidecar::Sidecar;
use super::{kubernetes::call_at_once, operator::Operator, pod_view, pods::Owner};
use crate::clock;
use crate::plan::{Gate, Heard, Pod};
use crate::sidecar::protocol::{Closed, Request};

const CALL_AGAIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Errand {
    Hold,
    Release,
    AwaitClosed,
    /// Nothing else shows in time that a waiting pod's node has gone.
    Ping,
}

/// By pod UID.
#[derive(Default)]
pub struct Handovers(HashMap<(String, Errand), AbortOnDropHandle<()>>);

impl Handovers {
    /// `holds` are those of the plan that was made from these pods.
    pub fn follow(&mut self, operator: &Arc<Operator>, owner: &Owner, pods: &[Pod], holds: &[String]) {
        let mut earlier = std::mem::take(&mut self.0);
        for pod in pods.iter().filter(|pod| !pod.gone && (pod.gate.is_some() || pod.has_relay)) {
            let (is_stopping, is_held) = (pod.deadline.is_some(), holds.contains(&pod.name));
            let errands = [
                (Errand::Hold, is_held),
                (Errand::Release, is_stopping && !is_held && pod.prompt_grace.is_some()),
                (Errand::AwaitClosed, is_stopping && pod.heard.closed.is_none()),
                (
                    Errand::Ping,
                    !is_stopping
                        && pod.is_held_back()
                        && (pod.gate == Some(Gate::Waiting) || pod.heard.silent.is_some()),
                ),
            ];
            for (errand, _) in errands.into_iter().filter(|(_, is_due)| *is_due) {
                let key = (pod.uid.clone(), errand);
                let task = earlier.remove(&key).unwrap_or_else(|| {
                    let (name, uid) = (pod.name.clone(), pod.uid.clone());
                    let callee = Callee { operator: operator.clone(), owner: owner.clone(), name, uid };
                    AbortOnDropHandle::new(tokio::spawn(callee.run(errand)))
                });
                self.0.insert(key, task);
            }
        }
    }
}

struct Callee {
    operator: Arc<Operator>,
    owner: Owner,
    name: String,
    uid: String,
}

impl Callee {
    async fn run(self, errand: Errand) {
        let mut has_answered = false;
        while let Some(sidecar) = self.operator.pods.sidecar(&self.owner, &self.uid) {
            match errand {
                // A pass may be stuck in a call while the app's own grace period begins.
                Errand::Hold if self.operator.pods.may_be_held(&self.owner, &self.uid) => {
                    _ = sidecar.direct(&Request::Hold).await
                }
                Errand::Hold | Errand::Release if sidecar.direct(&Request::Release).await => return,
                Errand::AwaitClosed if self.has_closed(&sidecar).await => {
                    return self.hear(|heard| heard.closed = Some(clock::now()));
                }
                Errand::Hold | Errand::Release | Errand::AwaitClosed => {}
                // One that has never answered may be behind a NetworkPolicy.
                Errand::Ping => {
                    let answers = sidecar.ask().await.is_some();
                    has_answered |= answers;
                    let is_silent = has_answered && !answers;
                    self.hear(|heard| heard.silent = is_silent.then(|| heard.silent.unwrap_or(clock::now())));
                }
            }
            sleep(CALL_AGAIN).await;
        }
    }

    async fn has_closed(&self, sidecar: &Sidecar) -> bool {
        match sidecar.await_closed().await {
            None => false,
            Some(Closed::NoMoreRequests) => true,
            // The watch may not yet show that the grace period was cut short.
            Some(Closed::Terminated { since_stop }) => {
                let Ok(since_hook) = since_stop.try_into() else { return false };
                let (api, now) =
                    (Api::<core::Pod>::namespaced(self.operator.client.clone(), &self.owner.0), clock::now());
                let pod = call_at_once(api.get(&self.name)).await;
                pod.is_ok_and(|pod| {
                    pod.uid().as_ref() == Some(&self.uid) && pod_view::proves_exit(&pod, since_hook, now)
                })
            }
        }
    }

    fn hear(&self, change: impl FnOnce(&mut Heard)) {
        self.operator.pods.hear(&self.owner, &self.uid, change);
    }
}
