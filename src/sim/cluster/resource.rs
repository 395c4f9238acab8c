//! The ConsumerGroup in the API server.

use std::rc::Rc;

use kube::ResourceExt;
use serde_json::{Value, json};

use crate::api::{
    Abort, ConsumerGroup, FORCE_ANNOTATION, OnFailure, PodTemplate, RETRY_ANNOTATION, Spec, Status, TargetRevision,
};
use crate::api::{ResetPhase, ResetStatus};
use crate::plan::ResetRequest;
use crate::sim::{app::App, kafka::log::TOPICS};

pub const NAME: &str = "orders";

#[derive(Clone)]
pub struct Resource {
    pub version: u64,
    /// Its metadata and its spec.
    pub group: Rc<ConsumerGroup>,
    pub status: Rc<Status>,
    /// What the spec's template runs.
    pub template: Rc<App>,
    /// What the pods are to run. In a rollback, that is the stable revision.
    pub app: Rc<App>,
    /// Every template so far, as its ControllerRevisions record them.
    pub history: Vec<Rc<App>>,
    /// The ControllerRevisions also record that no seat has had this number or a higher one.
    pub seats_below: u32,
    pub deleted: bool,
}

impl Resource {
    /// `spec` holds what does not follow from the app.
    pub fn new(mut spec: Value, app: App) -> Self {
        spec["kafka"] = json!({"bootstrapServers": "kafka:9092"});
        let mut group = ConsumerGroup::new(NAME, serde_json::from_value(spec).unwrap());
        (group.metadata.namespace, group.metadata.uid) = (Some("shop".into()), Some("f00d5".into()));
        let app = Rc::new(app);
        let mut resource = Self {
            version: 0,
            group: Rc::new(group),
            status: Rc::default(),
            template: app.clone(),
            app: app.clone(),
            history: Vec::new(),
            seats_below: 0,
            deleted: false,
        };
        resource.deploy(app);
        resource
    }

    pub fn spec(&self) -> &Spec {
        &self.group.spec
    }

    /// `None` if the resource only sizes another's pods.
    pub fn revision(&self) -> Option<&str> {
        self.spec().template.as_ref().map(|_| self.template.revision.as_str())
    }

    /// The spec, as it would be with that revision's template.
    pub fn spec_of(&self, app: &App) -> Spec {
        let mut spec = self.spec().clone();
        spec.topics = Some(TOPICS[..app.topics].iter().map(|topic| topic.to_string()).collect());
        if spec.workload_ref.is_none() && spec.pods_of.is_none() {
            spec.template =
                Some(PodTemplate(json!({"spec": {"containers": [{"name": "app", "image": app.revision}]}})));
            spec.rollout.handover = Some(app.handover);
            spec.consumer.relay = app.relay.then(Default::default);
            spec.consumer.assignor = Some(app.assignor);
            spec.consumer.members_per_pod = Some(app.threads as u32);
        }
        spec
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Spec)) {
        let group = Rc::make_mut(&mut self.group);
        change(&mut group.spec);
        *group.metadata.generation.get_or_insert(0) += 1;
        self.version += 1;
        self.choose_app();
    }

    pub fn deploy(&mut self, app: Rc<App>) {
        let new = self.spec_of(&app);
        self.history.push(app.clone());
        self.template = app;
        self.edit(|spec| *spec = new);
    }

    pub fn annotate(&mut self, key: &str, value: String) {
        Rc::make_mut(&mut self.group).annotations_mut().insert(key.into(), value);
        self.version += 1;
        self.choose_app();
    }

    pub fn set_status(&mut self, status: Rc<Status>) {
        // The API server makes no new version of a write that changes nothing.
        self.version += u64::from(self.status != status);
        self.status = status;
        self.choose_app();
    }

    pub fn is_forced(&self) -> bool {
        self.status.is_forced(self.group.annotation(FORCE_ANNOTATION), self.revision())
    }

    pub fn was_retried(&self) -> bool {
        self.group.annotation(RETRY_ANNOTATION).is_some()
    }

    pub fn abort(&self) -> Option<&Abort> {
        self.group.standing_abort(&self.status, self.revision())
    }

    /// The abort, or else the failure that the stable revision is rechecking.
    pub fn failure(&self) -> Option<&Abort> {
        TargetRevision::of(&self.group, self.revision().map(Into::into), &self.status, None).abort
    }

    fn choose_app(&mut self) {
        let goes_back = self.failure().is_some() && self.spec().rollout.on_failure == OnFailure::Rollback;
        let stable = self.history.iter().find(|app| self.status.good_revision.as_ref() == Some(&app.revision));
        self.app = match stable {
            Some(stable) if goes_back => stable.clone(),
            _ => self.template.clone(),
        };
    }
}

/// An OffsetReset as the API server stores it.
pub struct Reset {
    pub request: ResetRequest,
    pub status: Option<ResetStatus>,
}

impl Reset {
    pub fn unfinished(&self) -> Option<ResetRequest> {
        let phase = self.status.as_ref().map(|status| status.phase);
        let request = ResetRequest { is_running: phase.is_some(), ..self.request.clone() };
        matches!(phase, None | Some(ResetPhase::Running)).then_some(request)
    }
}
