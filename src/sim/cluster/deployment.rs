//! A Deployment, with its default rolling update of 25% for both surge and unavailability.

use std::rc::Rc;

use super::state::Cluster;
use crate::sim::app::App;

pub struct Deployment {
    pub app: Rc<App>,
    pub replicas: usize,
}

impl Deployment {
    /// All its pods are Ready and of the present version, and the others have gone.
    pub fn is_complete(&self, cluster: &Cluster) -> bool {
        let pods = || cluster.pods.iter().filter(|pod| !pod.object.gone);
        pods().count() == self.replicas
            && pods().all(|pod| pod.app.revision == self.app.revision && pod.object.status.ready_since.is_some())
    }

    pub fn reconcile(&self, cluster: &mut Cluster) {
        let (updated, old): (Vec<_>, Vec<_>) =
            cluster.present().map(|(id, _)| id).partition(|id| cluster.pods[*id].app.revision == self.app.revision);
        let ready = cluster.present().filter(|(_, pod)| pod.object.status.ready_since.is_some()).count();
        let room = (self.replicas + self.replicas.div_ceil(4)).saturating_sub(updated.len() + old.len());
        let may_stop = ready.saturating_sub(self.replicas - self.replicas / 4);
        old.iter().take(may_stop).chain(updated.iter().skip(self.replicas)).for_each(|id| cluster.delete(*id));
        for _ in 0..room.min(self.replicas.saturating_sub(updated.len())) {
            let name = format!("orders-{}", cluster.pods.len());
            cluster.create(&name, cluster.pods.len() as u32, String::new(), self.app.clone());
        }
    }
}
