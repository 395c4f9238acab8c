//! The world's pods and processes.

use jiff::SignedDuration;

use super::{CRASHES, IGNORES_ID, MISSING_IMAGE, NEEDS_PARTITION, Process, World};
use crate::{
    group::names::Protocol,
    plan::{Gate, Life, SidecarStart},
};

impl World {
    pub fn delete_pod(&mut self, name: &str) {
        let deadline = self.now + SignedDuration::from_secs(30);
        self.pod(name).deadline.get_or_insert(deadline);
    }

    pub fn evict(&mut self, name: &str) {
        self.delete_pod(name);
        self.pod(name).evicted = true;
    }

    /// Its process ends, and its kubelet says nothing.
    pub fn power_off(&mut self, name: &str) {
        self.processes.retain(|process| process.pod != name);
        self.frozen.insert(name.into());
    }

    /// The object goes, and its process runs on.
    pub fn force_delete(&mut self, name: &str) {
        let pod = self.pod(name);
        (pod.life, pod.gone) = (Life::Lost, true);
        self.zombies.insert(name.into());
    }

    /// SIGKILL. The kubelet restarts the container unless the pod is frozen.
    pub fn kill(&mut self, name: &str) {
        self.processes.retain(|process| process.pod != name);
        let now = self.now;
        if let Some(pod) = self.pods.iter_mut().find(|pod| pod.name == name && pod.running_since().is_some()) {
            (pod.life, pod.last_exit, pod.ready_since) = (Life::Crashed, Some(now), None);
            pod.exit_code = Some(137);
        }
    }

    pub fn end_zombies(&mut self) {
        self.processes.retain(|process| !self.zombies.contains(&process.pod));
    }

    pub(super) fn kubelet(&mut self) {
        let mut closed = Vec::new();
        for pod in self.pods.iter_mut().filter(|pod| !pod.gone && !self.frozen.contains(&pod.name)) {
            let image = self.images[&pod.name].as_str();
            if let Some(sidecar) = pod.sidecar.as_mut().filter(|_| pod.deadline.is_none()) {
                if sidecar.image.starts_with(MISSING_IMAGE) {
                    (sidecar.start, pod.life) = (SidecarStart::CannotPull, Life::Blocked("ErrImagePull".into()));
                    continue;
                }
                sidecar.start = SidecarStart::Started;
            }
            match pod.life {
                _ if pod.deadline.is_some() => {
                    pod.last_exit = pod.running_since().map(|_| self.now).or(pod.last_exit);
                    (pod.life, pod.gone) = (Life::Exited, true);
                    closed.extend(
                        self.processes.extract_if(.., |process| process.pod == pod.name).flat_map(|p| p.members),
                    );
                }
                Life::Starting if image == MISSING_IMAGE => pod.life = Life::Blocked("ErrImagePull".into()),
                Life::Starting if image == CRASHES => {
                    (pod.life, pod.last_exit, pod.exit_code) = (Life::Crashed, Some(self.now), Some(1))
                }
                Life::Starting | Life::Crashed if image != CRASHES => {
                    pod.restarts += u32::from(pod.life == Life::Crashed);
                    pod.life = Life::Running { since: self.now };
                }
                Life::Running { .. } if pod.gate == Some(Gate::Closed) && image != IGNORES_ID => {
                    pod.gate = Some(Gate::Waiting)
                }
                Life::Running { .. } if pod.is_held_back() => {}
                Life::Running { .. } => {
                    let busy =
                        self.members.iter().any(|member| member.client_id == pod.name && member.partition_count() > 0);
                    if image != NEEDS_PARTITION || busy {
                        pod.ready_since.get_or_insert(self.now);
                    }
                }
                _ => {}
            }
            let may_join = pod.running_since().is_some() && (!pod.is_held_back() || image == IGNORES_ID);
            if may_join && self.spawned.insert((pod.name.clone(), pod.restarts)) {
                let id = (pod.has_id && image != IGNORES_ID).then(|| self.identity.instance_id(pod.seat));
                self.processes.push(Process { pod: pod.name.clone(), id, members: Vec::new() });
            }
        }
        for member in self.members.iter_mut().filter(|member| closed.contains(&member.id)) {
            member.released = self.protocol == Protocol::Consumer;
        }
        if self.members.extract_if(.., |member| closed.contains(&member.id) && member.instance_id.is_none()).count() > 0
        {
            self.rebalance();
        }
    }
}
