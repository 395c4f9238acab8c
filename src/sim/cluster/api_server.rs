//! What can be asked of the API server about a pod.

use std::rc::Rc;

use k8s_openapi::api::core::v1::PersistentVolumeClaim;

use super::pod::{Object, Pod, PodId, Report, Scheduling};
use super::sidecar::{LONGEST_HOLD, PROMPT_GRACE};
use super::state::{Cluster, Event, GRACE, KUBELET_LAG, Obstacle};
use crate::sim::{app::App, time::Millis};

impl Cluster {
    /// What keeps any pod from being made just now.
    pub fn obstacle(&self) -> Option<Obstacle> {
        let counted = || self.pods.iter().filter(|pod| !pod.object.gone && !pod.object.status.ended).count();
        let (obstacle, until) = self.obstacle;
        let has_room = || matches!(obstacle, Obstacle::Quota(most) if counted() < most);
        (self.now < until && !has_room()).then_some(obstacle)
    }

    /// `None` if the name is taken.
    pub fn create(
        &mut self,
        name: &str,
        seat: u32,
        instance: String,
        volume: Option<u32>,
        app: Rc<App>,
    ) -> Option<PodId> {
        if self.find(name).is_some() {
            return None;
        }
        Some(self.add(Pod { seat, instance, volume, ..self.new_pod(name.into(), app) }))
    }

    pub(super) fn create_for_deployment(&mut self, app: Rc<App>) -> PodId {
        let name = format!("deployment-{}", self.pods.len());
        self.add(Pod { is_of_deployment: true, ..self.new_pod(name, app) })
    }

    fn new_pod(&self, name: String, app: Rc<App>) -> Pod {
        Pod {
            name,
            seat: u32::MAX,
            instance: String::new(),
            volume: None,
            is_of_deployment: false,
            has_hook: self.variant.hooks && app.has_gate(),
            app,
            node: 0,
            skew: 0,
            bound: 0,
            object: Object { created: self.now, ..Object::default() },
            actual: Report::default(),
            process: None,
            clients: Vec::new(),
            arrived: None,
            gate_open: false,
            relay_closed: false,
            held_since: None,
            held_until: None,
            signalled: None,
            was_cut_off: false,
            was_out_of_reach: false,
            ending: false,
            report_due: false,
        }
    }

    fn add(&mut self, pod: Pod) -> PodId {
        let id = self.pods.len();
        self.pods.push(pod);
        self.publish(id);
        self.after(10..=200, id, Event::Schedule);
        id
    }

    pub fn store_claim(&mut self, claim: PersistentVolumeClaim) {
        self.claims.retain(|stored| stored.metadata.name != claim.metadata.name);
        self.claims.push(claim);
    }

    pub fn say_go(&mut self, id: PodId) {
        let object = &mut self.pods[id].object;
        if !object.gone && object.go.is_none() {
            object.go = Some(self.now);
            self.tell_kubelet(id);
        }
    }

    pub fn delete(&mut self, id: PodId) {
        self.delete_within(if self.pods[id].has_hook { PROMPT_GRACE + LONGEST_HOLD } else { GRACE }, id);
    }

    /// A pod that has no node, or has ended, goes at once.
    pub fn delete_within(&mut self, grace: Millis, id: PodId) {
        let object = &mut self.pods[id].object;
        if object.scheduling != Scheduling::Bound || object.status.ended {
            self.delete_by_force(id);
        } else if !object.gone && object.deadline.is_none() {
            (object.deadline, object.grace) = (Some(self.now + grace), grace);
            self.tell_kubelet(id);
        }
    }

    pub fn delete_by_force(&mut self, id: PodId) {
        let pod = &mut self.pods[id];
        if !pod.object.gone {
            (pod.object.deadline, pod.object.gone) = (Some(self.now), true);
            pod.ending |= pod.object.scheduling != Scheduling::Bound;
            self.tell_kubelet(id);
        }
    }

    /// Through the Eviction API.
    pub fn evict(&mut self, id: PodId) {
        self.pods[id].object.evicted = true;
        self.delete(id);
    }

    fn tell_kubelet(&mut self, id: PodId) {
        self.publish(id);
        self.after(20..=KUBELET_LAG, id, Event::Sync);
    }
}
