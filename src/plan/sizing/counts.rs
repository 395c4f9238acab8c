//! The pod counts that a group's partitions and assignor can use.

use super::spread::{self, Spread};
use crate::api::Spec;
use crate::group::names::{Assignor, KafkaName, Protocol};
use crate::group::snapshot::{Snapshot, USUAL_SHARE_LIMIT};
use crate::plan::facts::Shape;
use crate::plan::model::{Size, count};

/// The resource's limit on `replicas`.
const MOST_PODS: u32 = 10_000;
/// A size is chosen so that its busiest member works this share of the time.
pub const UTILISATION: f64 = 0.95;
/// Packed members are all about as busy as the busiest, so they need more room for their partitions' rates to drift.
const PACKED_UTILISATION: f64 = 0.9;
/// Up to this many pods, an assignor's choice is worked out for every count.
const MOST_FORESEEN: u32 = 64;

#[derive(Clone)]
pub struct PodCounts {
    assignor: Assignor,
    assumed: bool,
    /// The partition count of each topic.
    widths: Vec<u32>,
    tasks: Option<u32>,
    /// For a share group: the most members that its broker allows.
    share_limit: Option<u32>,
    /// Each pod has listeners for different topics.
    has_listeners: bool,
    /// The most members that can each get work.
    ceiling: u32,
    pub members_per_pod: u32,
    /// The members that run outside our pods.
    pub others: u32,
    /// The most pods that leave no member idle, and the same within `maxReplicas`.
    busy: u32,
    allowed: u32,
    /// The pod counts, up to `allowed` and in rising order, that each may take load off the busiest member.
    pub useful: Vec<u32>,
    pub spread: Spread,
}

pub fn assignor(spec: &Spec, shape: &Shape, snapshot: &Snapshot) -> Assignor {
    let shown = if snapshot.members.is_empty() { None } else { snapshot.protocol };
    shape.known_assignor(spec).unwrap_or(Assignor::default_for(shown.or(spec.consumer.protocol)))
}

impl PodCounts {
    pub fn new(spec: &Spec, shape: &Shape, snapshot: &Snapshot) -> Self {
        let (assignor, widths) = (assignor(spec, shape, snapshot), snapshot.widths());
        // The Deployment behind a templateRef is not meant to have pods, and none of ours makes way for them.
        let others = if spec.template_ref.is_some() { 0 } else { shape.other_members.unwrap_or(0) };
        let members_per_pod = shape.members_per_pod(spec);
        let is_new_share_group =
            snapshot.protocol.is_none() && spec.consumer.protocol == Some(Protocol::Share) && !snapshot.lacks.share;
        let share_limit = snapshot.share_limit.or(is_new_share_group.then_some(USUAL_SHARE_LIMIT));
        let has_own_bound = spec.scaling.target_lag_seconds.or(spec.scaling.max_replicas).is_some();
        let ceiling = match share_limit {
            Some(limit) if has_own_bound => limit,
            Some(limit) => limit.min(widths.iter().sum()),
            None => shape.ceiling(spec, snapshot, assignor),
        };
        let has_listeners = shape.members_per_topic.is_some() && share_limit.is_none();
        let busy = (ceiling.saturating_sub(others) / members_per_pod).max(u32::from(others == 0));
        let allowed = busy.min(spec.scaling.max_replicas.unwrap_or(MOST_PODS));
        let assumed = shape.known_assignor(spec).is_none();
        let (tasks, useful) = (snapshot.tasks, Vec::new());
        let mut counts = Self {
            assignor,
            assumed,
            widths,
            tasks,
            share_limit,
            has_listeners,
            ceiling,
            members_per_pod,
            others,
            busy,
            allowed,
            useful,
            spread: Spread::ByCount,
        };
        let mut useful: Vec<_> = (1..=allowed).collect();
        useful.dedup_by_key(|pods| counts.load(*pods));
        counts.useful = useful;
        counts
    }

    /// For an uneven load, on which a further pod may help although the busiest member keeps as many partitions.
    pub fn with_spread(mut self, spread: Spread, least: u32) -> Self {
        match spread {
            Spread::Packed { .. } => self.useful = (1..=self.allowed).collect(),
            Spread::Assigned { assignor: Some(Assignor::Range | Assignor::RoundRobin), .. } => {
                let most_foreseen = self.allowed.min(MOST_FORESEEN);
                self.useful.retain(|pods| *pods > most_foreseen);
                self.useful.splice(..0, least.min(most_foreseen)..=most_foreseen);
            }
            _ => {}
        }
        Self { spread, ..self }
    }

    /// The assignor, if all members read all topics and it is known to be the one in use.
    pub fn foreseeable_assignor(&self) -> Option<Assignor> {
        (!self.assumed && !self.has_listeners && self.tasks.is_none()).then_some(self.assignor)
    }

    /// The busiest member's rate with so many pods, if it is known which partitions the assignor gives each.
    pub fn busiest_assigned(&self, rates: &[f64], pods: u32) -> Option<f64> {
        let Spread::Assigned { assignor, present } = &self.spread else { return None };
        spread::assigned(*assignor, present, &self.widths, rates, self.members(pods) as usize)
    }

    pub fn is_packed(&self) -> bool {
        matches!(self.spread, Spread::Packed { .. })
    }

    pub fn utilisation(&self) -> f64 {
        if self.is_packed() { PACKED_UTILISATION } else { UTILISATION }
    }

    pub fn members(&self, pods: u32) -> u32 {
        pods.saturating_mul(self.members_per_pod).saturating_add(self.others)
    }

    pub fn is_share_group(&self) -> bool {
        self.share_limit.is_some()
    }

    /// How many partitions' records the busiest member gets.
    pub fn load(&self, pods: u32) -> f64 {
        match self.share_limit {
            Some(_) => f64::from(self.widths.iter().sum::<u32>()) / f64::from(self.members(pods).max(1)),
            None => self.share(pods).into(),
        }
    }

    /// The partitions on the busiest member.
    pub fn share(&self, pods: u32) -> u32 {
        let members = self.members(pods);
        if self.has_listeners {
            return self.ceiling.div_ceil(members.max(1));
        }
        let Some(tasks) = self.tasks else { return self.assignor.busiest_share(&self.widths, members) };
        // A task of a join reads several partitions.
        let partitions = self.widths.iter().sum::<u32>().max(tasks);
        (u64::from(tasks.div_ceil(members.max(1))) * u64::from(partitions)).div_ceil(tasks.into()) as u32
    }

    pub fn most(&self) -> u32 {
        self.useful.last().copied().unwrap_or(0)
    }

    /// The most pods that leave no member idle once the others have gone.
    pub fn most_alone(&self) -> u32 {
        (self.ceiling / self.members_per_pod).max(1)
    }

    pub fn is_capped_by_user(&self) -> bool {
        self.load(self.allowed) > self.load(self.busy)
    }

    /// The smallest useful count that is at least `pods`, or else the largest.
    pub fn round_up(&self, pods: u32) -> u32 {
        self.useful.iter().copied().find(|useful| *useful >= pods).unwrap_or(self.most())
    }

    pub fn step_down(&self, pods: u32) -> Option<u32> {
        self.useful.iter().copied().rfind(|useful| *useful < pods)
    }

    /// The fewest pods that do as well as the most that leave no member idle, within `maxReplicas`.
    pub fn full_size(&self) -> Size {
        let (useful, allowed, each, others) = (self.most(), self.allowed, self.members_per_pod, self.others);
        let partitions = count(self.widths.iter().sum::<u32>(), "partition");
        let members = count(self.assignor.ceiling(&self.widths), "member");
        let guess = if self.assumed { " (assumed)" } else { "" };
        let mut reason = match self.tasks {
            _ if self.share_limit == Some(self.ceiling) => {
                format!("the broker lets {} into a share group", count(self.ceiling, "member"))
            }
            _ if self.is_share_group() => {
                format!("a share group with no lag target or maxReplicas gets a member for each of {partitions}")
            }
            Some(tasks) => format!("Kafka Streams has {}, one for each thread", count(tasks, "task")),
            None if self.has_listeners => {
                format!("the widest of the listeners' topics can keep {} busy", count(self.most_alone(), "pod"))
            }
            None => format!("{partitions} can keep {members} busy under {}{guess}", self.assignor.kafka_name()),
        };
        if each > 1 && !self.has_listeners {
            reason += &format!(", at {each} a pod");
        }
        if others > 0 {
            reason += &format!(", with {} running elsewhere", count(others, "member"));
        }
        if allowed < self.busy {
            reason += &format!("; maxReplicas is {allowed}");
        }
        if useful < allowed {
            reason += &format!("; {allowed} pods would do no better than {useful}");
        }
        Size { pods: useful, reason }
    }
}
