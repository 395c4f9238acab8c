//! Where the group must come to rest once the faults have ended.

use crate::sim::{cluster::pod::Process, kafka::log::Partitions, world::World};

impl World {
    /// Status says that the group is as the spec asks.
    pub fn says_done(&self) -> bool {
        let status = &self.resource.status;
        let is = |kind: &str, value: &str| status.condition(kind).is_some_and(|condition| condition.status == value);
        status.observed_generation == self.resource.group.metadata.generation
            && is("Ready", "True")
            && is("Reconciling", "False")
    }

    /// What still keeps the group from being as the spec says.
    pub fn unfinished(&self) -> Option<&'static str> {
        let (resource, kafka) = (&self.resource, &self.kafka);
        let app = &resource.app;
        let wanted = if resource.deleted { 0 } else { resource.spec().replicas.unwrap_or(u32::MAX) as usize };
        let pods = || self.cluster.pods.iter().filter(|pod| !pod.object.gone || pod.process.is_some());
        let topics = Partitions::of_topics(app.topics) & kafka.log.all();
        let is_live = |member: &crate::sim::kafka::Member| kafka.clients[member.client].alive;
        Some(if !resource.deleted && !self.says_done() {
            "status does not say that it is done"
        } else if pods().count() != wanted {
            "the number of pods is not spec.replicas"
        } else if !pods().all(|pod| pod.app.revision == app.revision && pod.process == Some(Process::Consuming)) {
            "not every pod consumes with the present revision"
        } else if kafka.members.len() != wanted * app.threads || !kafka.members.iter().all(is_live) {
            "the group's members are not those of the pods"
        } else if wanted > 0 && kafka.being_read() & topics != topics {
            "not every partition is being read"
        } else {
            return None;
        })
    }
}
