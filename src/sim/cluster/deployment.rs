//! A Deployment, with its default rolling update of 25% for both surge and unavailability.

use std::rc::Rc;

use super::{pod::PodId, state::Cluster};
use crate::sim::app::App;

pub struct Deployment {
    pub app: Rc<App>,
    pub replicas: usize,
    /// Those that still exist, oldest first.
    pub pods: Vec<PodId>,
}

impl Deployment {
    pub fn new(app: App, replicas: usize) -> Self {
        Self { app: Rc::new(app), replicas, pods: Vec::new() }
    }

    /// All its pods are Ready and of the present version, and the others have gone.
    pub fn is_complete(&self, cluster: &Cluster) -> bool {
        let mut pods = self.pods.iter().map(|id| &cluster.pods[*id]);
        self.pods.len() == self.replicas
            && pods.all(|pod| Rc::ptr_eq(&pod.app, &self.app) && pod.object.status.ready_since.is_some())
    }

    pub fn reconcile(&mut self, cluster: &mut Cluster) {
        self.pods.retain(|id| !cluster.pods[*id].object.gone);
        let present = || self.pods.iter().copied().filter(|id| cluster.pods[*id].object.is_present());
        let (updated, old): (Vec<_>, Vec<_>) = present().partition(|id| Rc::ptr_eq(&cluster.pods[*id].app, &self.app));
        let ready = present().filter(|id| cluster.pods[*id].object.status.ready_since.is_some()).count();
        let room = (self.replicas + self.replicas.div_ceil(4)).saturating_sub(updated.len() + old.len());
        let may_stop = ready.saturating_sub(self.replicas - self.replicas / 4);
        old.iter().take(may_stop).chain(updated.iter().skip(self.replicas)).for_each(|id| cluster.delete(*id));
        for _ in 0..room.min(self.replicas.saturating_sub(updated.len())) {
            self.pods.push(cluster.create_for_deployment(self.app.clone()));
        }
    }
}
