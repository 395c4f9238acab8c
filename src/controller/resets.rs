//! The OffsetResets that have not ended: their cache, what is looked up for them in Kafka, and their answers.

use jiff::Timestamp;
use kube::{Api, ResourceExt, api::ObjectMeta, core::DeserializeGuard, runtime::watcher};

use super::{
    kubernetes::{Error, Namespace, call, version_of, write_params},
    pods::Pods,
    watches::{Mirror, key},
};
use crate::{
    api::{OffsetReset, ResetPhase, ResetSpec},
    clock,
    group::snapshot::Snapshot,
    kafka::GroupWatch,
    plan::{Lookup, ResetAnswer, ResetRequest},
    sync::lock,
};

#[derive(Default)]
pub struct Resets(Mirror<ResetRequest>);

impl Resets {
    /// Never returns. A request wakes its group's worker as a change of its pods does.
    pub async fn follow(&self, api: Api<DeserializeGuard<OffsetReset>>, pods: &Pods) {
        let keep = |one: DeserializeGuard<OffsetReset>| {
            let reset = one.0.ok()?;
            pods.wake(&(reset.namespace()?, reset.spec.consumer_group.uid.trim().into()));
            unfinished(reset)
        };
        let on_error = |error: watcher::Error| {
            tracing::warn!(%error, "cannot watch OffsetResets; is their CRD installed?");
            matches!(error, watcher::Error::InitialListFailed(kube::Error::Api(it)) if it.code == 404)
        };
        self.0.follow(api, keep, on_error).await;
    }

    /// Those that name this ConsumerGroup, oldest first. `None` until they have been listed.
    pub async fn of(
        &self,
        namespace: &str,
        group: &str,
        kafka: Option<(&GroupWatch, &Snapshot)>,
    ) -> Option<Vec<ResetRequest>> {
        let mut requests: Vec<_> = {
            let all = lock(&self.0.is_listed().then_some(&self.0)?.by_name);
            let is_its =
                |at: &String, it: &ResetRequest| at == namespace && it.spec.consumer_group.name.trim() == group;
            all.iter().filter(|((at, _), it)| is_its(at, it)).map(|(_, it)| it.clone()).collect()
        };
        requests.sort_by(|one, other| (one.created, &one.name).cmp(&(other.created, &other.name)));
        if let Some(first) = requests.iter_mut().find(|request| !request.is_running) {
            first.lookup = Box::pin(look_up(first.spec.time(first.created).ok().flatten(), kafka)).await;
        }
        Some(requests)
    }

    pub async fn answer(&self, namespace: &Namespace, answer: &ResetAnswer) -> Result<(), Error> {
        let (name, version) = (Some(answer.name.clone()), Some(answer.version.clone()));
        let metadata = ObjectMeta { name, resource_version: version, ..ObjectMeta::default() };
        // The API server ignores the spec in a write of the status.
        let update = OffsetReset { metadata, spec: ResetSpec::default(), status: Some(answer.status.clone()) };
        let written: OffsetReset = call(namespace.api().replace_status(&answer.name, &write_params(), &update)).await?;
        let (mut all, key) = (lock(&self.0.by_name), key(&written));
        if all.get(&key).is_some_and(|known| known.version.parse().is_ok_and(|it: u64| it < version_of(&written))) {
            all.remove(&key);
            all.extend(unfinished(written).map(|request| (key, request)));
        }
        Ok(())
    }
}

fn unfinished(reset: OffsetReset) -> Option<ResetRequest> {
    let phase = reset.status.as_ref().map(|status| status.phase);
    matches!(phase, None | Some(ResetPhase::Running)).then_some(ResetRequest {
        name: reset.name_any(),
        uid: reset.uid()?,
        version: reset.resource_version()?,
        created: reset.creation_timestamp()?.0,
        seen: clock::now(),
        is_running: phase.is_some(),
        spec: reset.spec,
        lookup: None,
    })
}

async fn look_up(time: Option<Timestamp>, kafka: Option<(&GroupWatch, &Snapshot)>) -> Option<Result<Lookup, String>> {
    let (watch, snapshot) = kafka?;
    let found = watch.look_up(snapshot.topics.keys().cloned().collect(), time).await;
    Some(
        found
            .map(|(at_time, topics_without_read)| Lookup { at_time, topics_without_read })
            .map_err(|it| it.to_string()),
    )
}
