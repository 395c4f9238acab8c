//! Our calls to the API server. Each has a deadline, and each write its precondition.

use std::{fmt::Debug, time::Duration};

use k8s_openapi::{
    api::{
        autoscaling::v1::{Scale, ScaleSpec},
        core::v1::{ObjectReference, Pod},
        events::v1::Event,
    },
    apimachinery::pkg::apis::meta::v1::{MicroTime, Time},
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{DeleteParams, ListParams, ObjectMeta, Patch, PatchParams, PostParams, Preconditions},
    core::Request,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::rate_limits::with_call_slot;
use crate::{
    api::{ConsumerGroup, GO_ANNOTATION, GROUP_LABEL, SEATED_CONDITION},
    clock,
    plan::Note,
    step::Write,
};

const DEADLINE: Duration = Duration::from_secs(10);
pub const MANAGER: &str = "evenkeel";
/// The API server's limit, in bytes.
const LONGEST_NOTE: usize = 1024;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.message)]
    Answered(Box<kube::core::Status>),
    /// The call may or may not have taken effect.
    #[error("no answer from the API server: {0}")]
    Unanswered(String),
}

impl Error {
    /// The object has changed or gone since we saw it. The watch will bring the news.
    pub fn is_stale(&self) -> bool {
        matches!(self, Self::Answered(status) if matches!(status.code, 404 | 409))
    }

    /// Without the pod's name, a refusal reads the same for every attempt.
    pub fn without_name(&self, pod: &str) -> String {
        self.to_string().replace(&format!(" \"{pod}\""), "")
    }

    pub fn is_over_quota(&self) -> bool {
        matches!(self, Self::Answered(status) if status.message.contains("exceeded quota"))
    }

    /// The object itself was refused. Another object might have been accepted at that moment.
    pub fn is_about_the_object(&self) -> bool {
        matches!(self, Self::Answered(status) if matches!(status.code, 400 | 403 | 422)) && !self.is_over_quota()
    }

    /// Asking again would get the same answer.
    pub fn is_lasting(&self) -> bool {
        matches!(self, Self::Answered(status) if (400..500).contains(&status.code) && !matches!(status.code, 401 | 408 | 409 | 429))
    }

    /// The call certainly had no effect. Webhooks and quotas have their say before anything is stored.
    pub fn is_refusal(&self) -> bool {
        let Self::Answered(status) = self else { return false };
        let by_webhook = ["failed calling webhook", "admission webhook"].iter().any(|it| status.message.contains(it));
        self.is_lasting() || matches!(status.code, 401 | 429) || status.reason == "Conflict" || by_webhook
    }
}

pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Error> {
    with_call_slot(Box::pin(call_at_once(request))).await
}

/// This call does not count toward the limit on open calls, so it never waits behind others.
pub async fn call_at_once<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Error> {
    match tokio::time::timeout(DEADLINE, request).await {
        Ok(Ok(reply)) => Ok(reply),
        Ok(Err(kube::Error::Api(status))) => Err(Error::Answered(status)),
        Ok(Err(error)) => Err(Error::Unanswered(error.to_string())),
        Err(timeout) => Err(Error::Unanswered(timeout.to_string())),
    }
}

/// Orders two versions of one object.
pub fn version_of(object: &impl Resource) -> u64 {
    object.meta().resource_version.as_ref().and_then(|version| version.parse().ok()).unwrap_or(0)
}

pub fn write_params() -> PostParams {
    PostParams { dry_run: false, field_manager: Some(MANAGER.into()) }
}

/// Carries out the write that a step has decided on, if there is one.
pub async fn write<K>(api: &Api<K>, write: Option<&Write<K>>) -> Result<(), Error>
where
    K: Resource + Clone + Debug + Serialize + DeserializeOwned,
{
    match write {
        None => Ok(()),
        Some(Write::Create(new)) => call(api.create(&write_params(), new)).await.map(drop),
        Some(Write::Replace(new)) => call(api.replace(&new.name_any(), &write_params(), new)).await.map(drop),
        Some(Write::Delete(old)) => {
            let only_this = Preconditions { uid: old.uid(), resource_version: None };
            call(api.delete(&old.name_any(), &DeleteParams::default().preconditions(only_this))).await.map(drop)
        }
    }
}

/// The objects that carry the resource's name in their label.
pub async fn list_of<K>(api: &Api<K>, group: &ConsumerGroup) -> Result<Vec<K>, Error>
where
    K: Resource + Clone + Debug + DeserializeOwned,
{
    let labelled = ListParams::default().labels(&format!("{GROUP_LABEL}={}", group.name_any()));
    Ok(call(api.list(&labelled)).await?.items)
}

/// One namespace of the cluster.
pub struct Namespace {
    pub client: Client,
    pub name: String,
}

impl Namespace {
    pub fn api<K: Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.name)
    }

    /// Returns the resource's new version.
    pub async fn write_replicas(&self, group: &ConsumerGroup, replicas: u32) -> Result<Option<String>, Error> {
        let metadata = ObjectMeta {
            name: group.metadata.name.clone(),
            namespace: group.namespace(),
            uid: group.uid(),
            resource_version: group.resource_version(),
            ..ObjectMeta::default()
        };
        let scale = Scale { metadata, spec: Some(ScaleSpec { replicas: replicas.try_into().ok() }), status: None };
        let written =
            call(self.api::<ConsumerGroup>().replace_scale(&group.name_any(), &write_params(), &scale)).await?;
        Ok(written.metadata.resource_version)
    }

    pub async fn write_status(&self, group: &ConsumerGroup) -> Result<ConsumerGroup, Error> {
        call(self.api().replace_status(&group.name_any(), &write_params(), group)).await
    }

    /// A watch with a selector reports a resource as deleted when it has only lost its label.
    pub async fn still_has(&self, group: &ConsumerGroup) -> Result<bool, Error> {
        let found = call(self.api::<ConsumerGroup>().get_metadata_opt(&group.name_any())).await?;
        Ok(found.is_some_and(|found| found.uid() == group.uid() && found.metadata.deletion_timestamp.is_none()))
    }

    pub async fn pod(&self, name: &str) -> Result<Option<Pod>, Error> {
        call(self.api().get_opt(name)).await
    }

    /// Validation is strict, so that a field which this cluster does not know is an error and is not silently dropped.
    pub async fn create<K>(&self, object: &Value, dry_run: bool) -> Result<K, Error>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        call(async {
            let params = PostParams { dry_run, ..write_params() };
            let request =
                Request::new(K::url_path(&(), Some(&self.name))).create(&params, object.to_string().into_bytes());
            let mut request = request.map_err(kube::Error::BuildRequest)?;
            let strict = format!("{}&fieldValidation=Strict", request.uri()).parse();
            *request.uri_mut() = strict.map_err(|error| kube::Error::Service(Box::new(error)))?;
            self.client.request(request).await
        })
        .await
    }

    /// The status subresource accepts annotations too. So this takes one write, and no permission to change a pod's spec.
    pub async fn say_go(&self, name: &str, uid: &str) -> Result<Pod, Error> {
        let patch = Patch::Strategic(json!({
            "metadata": {"uid": uid, "annotations": {GO_ANNOTATION: uid}},
            "status": {"conditions": [{"type": SEATED_CONDITION, "status": "True", "lastTransitionTime": Time(clock::now())}]},
        }));
        let params = PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() };
        call(self.api().patch_status(name, &params, &patch)).await
    }

    /// Returns the pod as it now is, unless it is gone.
    pub async fn delete_pod(&self, name: &str, uid: &str, grace: Option<u32>) -> Result<Option<Pod>, Error> {
        let params = DeleteParams { grace_period_seconds: grace, ..DeleteParams::default() }
            .preconditions(Preconditions { uid: Some(uid.into()), resource_version: None });
        match call(self.api::<Pod>().delete(name, &params)).await {
            Err(error) if error.is_stale() => Ok(None),
            reply => reply.map(|reply| reply.left()),
        }
    }

    /// Each note is an Event of its own: kube's recorder would merge two resizes, and keep the first one's numbers.
    pub async fn publish(&self, regarding: ObjectReference, note: &Note, operator: &str) {
        let (name, reason) = (regarding.name.clone().unwrap_or_default(), format!("{:?}", note.reason));
        let event = Event {
            metadata: ObjectMeta { generate_name: Some(format!("{name}-")), ..ObjectMeta::default() },
            event_time: Some(MicroTime(clock::now())),
            type_: Some(if note.reason.is_warning() { "Warning" } else { "Normal" }.into()),
            action: Some(reason.clone()),
            reason: Some(reason),
            note: Some(note.message[..note.message.floor_char_boundary(LONGEST_NOTE)].into()),
            regarding: Some(regarding),
            reporting_controller: Some(MANAGER.into()),
            reporting_instance: Some(operator.into()),
            ..Event::default()
        };
        if let Err(error) = call(self.api().create(&write_params(), &event)).await {
            tracing::warn!(%error, "cannot publish an Event");
        }
    }
}
