//! All the parts.

use std::{hash::DefaultHasher, rc::Rc};

use super::cluster::{Cluster, resource::Resource};
use super::{
    app::App, checks::Checks, kafka::Kafka, operator::Operator, script::Script, time::Millis, variant::Variant,
};
use crate::api::Identity;

pub struct World {
    pub now: Millis,
    pub variant: Variant,
    pub identity: Identity,
    pub kafka: Kafka,
    pub cluster: Cluster,
    pub resource: Resource,
    /// Every revision that the resource has had.
    pub apps: Vec<Rc<App>>,
    pub operator: Operator,
    pub script: Script,
    pub checks: Checks,
    /// Of every action that took effect, and its time.
    pub fingerprint: DefaultHasher,
}

impl World {
    pub fn app(&self, revision: &str) -> &Rc<App> {
        self.apps.iter().find(|app| app.revision == revision).unwrap()
    }
}
