//! What a test may ask of the world.

use super::World;
use crate::{
    api::{Seat, View},
    plan::{Action, Gate},
};

impl World {
    pub fn seat(&self, number: u32) -> &Seat {
        self.status.seats.iter().find(|seat| seat.number == number).unwrap()
    }

    pub fn seat_numbers(&self) -> Vec<u32> {
        self.status.seats.iter().map(|seat| seat.number).collect()
    }

    pub fn canaries(&self) -> Vec<&Seat> {
        self.status.seats.iter().filter(|seat| seat.canary).collect()
    }

    /// The image of the stable revision.
    pub fn stable(&self) -> Option<&str> {
        let template = self.revisions[self.status.good_revision.as_ref()?].template.as_ref()?;
        template.0["spec"]["containers"][0]["image"].as_str()
    }

    pub fn image(&self, pod: &str) -> &str {
        &self.images[pod]
    }

    pub fn gate(&self, name: &str) -> Option<Gate> {
        self.pods.iter().find(|pod| pod.name == name)?.gate
    }

    /// The pods that were asked for, made or not.
    pub fn requested(&self) -> Vec<String> {
        let name = |action: &Action| if let Action::Create { pod, .. } = action { Some(pod.clone()) } else { None };
        self.actions.iter().filter_map(name).collect()
    }

    /// The partitions of each member that has this pod's name as its client id.
    pub fn shares(&self, pod: &str) -> Vec<usize> {
        self.members.iter().filter(|member| member.client_id == pod).map(|member| member.partition_count()).collect()
    }

    pub fn view(&self) -> View {
        self.memory.plan.view(&self.pods, self.snapshot.as_ref(), None, self.now)
    }

    pub fn wants_dry_runs(&self) -> bool {
        self.memory.plan.creation_is_failing()
    }

    #[track_caller]
    pub fn assert_condition(&self, kind: &str, start: &str, words: &str) {
        let condition = self.condition(kind);
        assert!(condition.starts_with(start) && condition.contains(words), "{kind} is {condition}");
    }
}
