//! The ConsumerGroup in the API server.

use std::rc::Rc;

use crate::{
    api::{Spec, Status},
    sim::{app::App, kafka::log::TOPICS},
};

pub const NAME: &str = "orders";

#[derive(Clone)]
pub struct Resource {
    pub version: u64,
    pub generation: i64,
    pub spec: Rc<Spec>,
    /// What the spec's template runs.
    pub app: Rc<App>,
    pub status: Rc<Status>,
    /// What its ControllerRevision records.
    pub seats_below: u32,
    pub forced: bool,
    pub deleted: bool,
}

impl Resource {
    pub fn edit(&mut self, change: impl FnOnce(&mut Spec)) {
        change(Rc::make_mut(&mut self.spec));
        self.generation += 1;
        self.version += 1;
    }

    pub fn deploy(&mut self, app: Rc<App>) {
        self.edit(|spec| {
            spec.rollout.handover = Some(app.handover);
            spec.consumer.relay = app.relay.then(Default::default);
            spec.consumer.assignor = Some(app.assignor);
            spec.consumer.members_per_pod = Some(app.threads as u32);
            spec.topics = Some(TOPICS[..app.topics].iter().map(|topic| topic.to_string()).collect());
        });
        // The annotation names one revision.
        self.forced &= self.app.revision == app.revision;
        self.app = app;
    }

    pub fn set_status(&mut self, status: Rc<Status>) {
        // The API server makes no new version of a write that changes nothing.
        self.version += u64::from(self.status != status);
        self.status = status;
    }
}
