//! The ConsumerGroup in the API server.

use std::rc::Rc;

use serde_json::{Value, json};

use crate::{
    api::{Abort, OnFailure, Spec, Status},
    sim::{app::App, kafka::log::TOPICS},
};

pub const NAME: &str = "orders";

#[derive(Clone)]
pub struct Resource {
    pub version: u64,
    pub generation: i64,
    pub spec: Rc<Spec>,
    /// What the spec's template runs.
    pub template: Rc<App>,
    /// What the pods are to run. In a rollback, this and the spec are the stable revision's.
    pub app: Rc<App>,
    /// Every template so far.
    pub history: Vec<Rc<App>>,
    /// The retry-rollout annotation.
    pub retry: Option<String>,
    pub status: Rc<Status>,
    /// What its ControllerRevision records.
    pub seats_below: u32,
    pub forced: bool,
    pub deleted: bool,
}

impl Resource {
    /// `spec` holds what does not follow from the app.
    pub fn new(mut spec: Value, app: App) -> Self {
        spec["kafka"] = json!({"bootstrapServers": "kafka:9092"});
        spec["template"] = json!({"spec": {"containers": [{"name": "app", "image": "app"}]}});
        let app = Rc::new(app);
        let mut resource = Self {
            version: 0,
            generation: 0,
            spec: Rc::new(serde_json::from_value(spec).unwrap()),
            template: app.clone(),
            app: app.clone(),
            history: Vec::new(),
            retry: None,
            status: Rc::default(),
            seats_below: 0,
            forced: false,
            deleted: false,
        };
        resource.deploy(app);
        resource
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Spec)) {
        change(Rc::make_mut(&mut self.spec));
        self.generation += 1;
        self.version += 1;
    }

    pub fn deploy(&mut self, app: Rc<App>) {
        // The annotation names one revision.
        self.forced &= self.template.revision == app.revision;
        self.history.push(app.clone());
        self.template = app;
        self.edit(|_| {});
        self.set_course();
    }

    pub fn abort(&self) -> Option<&Abort> {
        let stands =
            |it: &&Abort| it.revision == self.template.revision && it.spent_retry == self.retry && !self.forced;
        self.status.abort().filter(stands)
    }

    /// As `api::Course` does.
    pub fn set_course(&mut self) {
        let goes_back = self.abort().is_some() && self.spec.rollout.on_failure == OnFailure::Rollback;
        let stable = self.history.iter().find(|app| self.status.good_revision.as_ref() == Some(&app.revision));
        self.app = stable.filter(|_| goes_back).unwrap_or(&self.template).clone();
        let (spec, app) = (Rc::make_mut(&mut self.spec), &self.app);
        spec.rollout.handover = Some(app.handover);
        spec.consumer.relay = app.relay.then(Default::default);
        spec.consumer.assignor = Some(app.assignor);
        spec.consumer.members_per_pod = Some(app.threads as u32);
        spec.topics = Some(TOPICS[..app.topics].iter().map(|topic| topic.to_string()).collect());
    }

    pub fn set_status(&mut self, status: Rc<Status>) {
        // The API server makes no new version of a write that changes nothing.
        self.version += u64::from(self.status != status);
        let had_abort = self.status.abort().is_some();
        self.status = status;
        if had_abort || self.status.abort().is_some() {
            self.set_course();
        }
    }
}
