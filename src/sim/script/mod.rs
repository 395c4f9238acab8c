//! What happens in a run, all drawn from its seed: the setting, a time of edits and faults, and then a calm.

mod edits;
mod faults;

use std::rc::Rc;

use serde_json::json;

use self::faults::Repair;
use super::{
    app::App,
    chance::Chance,
    checks::Invariant,
    cluster::resource::Resource,
    kafka::{Kafka, log::Log},
    time::{Agenda, Millis, SECOND},
    trace::trace,
    world::World,
};
use crate::{
    api::{Handover, Mode, Spec},
    group::names::{Assignor, Protocol},
};

const MOST_PODS: i64 = 5;
/// Time for the kubelet's longest back-off, and then for a whole roll.
const CONVERGES_WITHIN: Millis = 900 * SECOND;
const STAYS_FOR: Millis = 15 * SECOND;

pub struct Script {
    stage: Stage,
    disturbances_left: i64,
    /// Out of a hundred disturbances, how many are edits.
    edit_share: u64,
    repairs: Agenda<Repair>,
    /// When the last fault ends.
    troubled_until: Millis,
    chance: Chance,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The group starts undisturbed, and must have done so by then.
    Starting(Millis),
    /// The next disturbance is then.
    Storm(Millis),
    Calm {
        deadline: Millis,
        converged: Option<Millis>,
    },
    Ended,
}

pub fn setting(chance: &mut Chance) -> (Kafka, Resource) {
    let (protocol, assignor) = chance.pick(&[
        (Protocol::Classic, Assignor::Range),
        (Protocol::Classic, Assignor::CooperativeSticky),
        (Protocol::Consumer, Assignor::Uniform),
    ]);
    let widths = [chance.pick(&[1, 3, 4, 6, 6, 12]), chance.pick(&[1, 2, 6])];
    let log = Log::new(widths, chance.pick(&[0, 5, 5, 5, 5]));
    let app = Rc::new(App {
        revision: "v0".into(),
        handover: chance.pick(&[Handover::Warm, Handover::Warm, Handover::Cold, Handover::Surge]),
        flaw: None,
        assignor,
        topics: chance.pick(&[1, 2]),
        threads: chance.pick(&[1, 1, 1, 2]),
        start_up: chance.pick(&[SECOND, 4 * SECOND, 12 * SECOND]),
        shut_down: chance.pick(&[300, 2 * SECOND, 2 * SECOND, 9 * SECOND, 40 * SECOND]),
    });
    let mut spec: Spec = serde_json::from_value(json!({
        "kafka": {"bootstrapServers": "kafka:9092"},
        "consumer": {"protocol": protocol},
        "rollout": {"batchSize": chance.pick(&["25%", "50%", "100%"]), "minReadySeconds": chance.pick(&[0, 0, 0, 4])},
        "template": {"spec": {"containers": [{"name": "app", "image": "app"}]}},
    }))
    .unwrap();
    spec.scaling.mode = chance.pick(&[Mode::Auto, Mode::Manual]);
    edits::set_size(&mut spec, chance.within(1..=MOST_PODS) as u32);
    trace!(
        0,
        "{protocol}, partitions {widths:?} at {}/s, {:?}, {:?}", log.records_per_second, spec.scaling, spec.rollout
    );
    trace!(0, "{:?} replicas of {app:?}", spec.replicas);
    let (spec, status) = (Rc::new(spec), Rc::default());
    let mut resource = Resource {
        version: 0,
        generation: 0,
        spec,
        app: app.clone(),
        status,
        seats_below: 0,
        forced: false,
        deleted: false,
    };
    resource.deploy(app);
    (Kafka::new(protocol, log), resource)
}

impl Script {
    pub fn new(mut chance: Chance) -> Self {
        Self {
            stage: if chance.percent(85) { Stage::Starting(CONVERGES_WITHIN) } else { Stage::Storm(0) },
            disturbances_left: chance.within(1..=10),
            edit_share: chance.pick(&[10, 35, 70]),
            repairs: Agenda::default(),
            troubled_until: 0,
            chance,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.stage == Stage::Ended
    }

    pub fn next_due(&self) -> Option<Millis> {
        let next = if let Stage::Storm(at) = self.stage { Some(at) } else { None };
        next.into_iter().chain(self.repairs.next_due()).min()
    }
}

impl World {
    pub fn advance_script(&mut self) {
        let now = self.now;
        while let Some(repair) = self.script.repairs.take_due(now) {
            self.repair(repair);
        }
        self.script.stage = match self.script.stage {
            Stage::Starting(_) if self.resource.status.good_revision.is_some() && self.unfinished().is_none() => {
                // Most faults should meet a rollout.
                if self.script.chance.percent(70) {
                    self.deploy_something();
                }
                Stage::Storm(now + self.pause())
            }
            Stage::Storm(at) if at <= now => self.disturb(),
            Stage::Starting(deadline) | Stage::Calm { deadline, .. } if now > deadline => {
                let what = self.unfinished().unwrap_or("the group does not stay at rest");
                self.checks.fail(Invariant::Converges, what.into());
                Stage::Ended
            }
            Stage::Calm { deadline, converged } => {
                let converged = self.unfinished().is_none().then(|| converged.unwrap_or(now));
                match converged {
                    Some(since) if now - since >= STAYS_FOR => self.end_or_delete(),
                    _ => Stage::Calm { deadline, converged },
                }
            }
            stage => stage,
        };
    }

    fn disturb(&mut self) -> Stage {
        let (now, script) = (self.now, &mut self.script);
        if script.disturbances_left > 0 {
            script.disturbances_left -= 1;
            if script.chance.percent(script.edit_share) {
                self.edit()
            } else {
                self.inject_fault()
            }
            return Stage::Storm(now + self.pause());
        }
        if now < script.troubled_until {
            return Stage::Storm(script.troubled_until);
        }
        trace!(now, "the faults have ended");
        self.operator.troubles.dies_after_calls = None;
        self.mend();
        Stage::Calm { deadline: now + CONVERGES_WITHIN, converged: None }
    }

    fn pause(&mut self) -> Millis {
        let longest = self.script.chance.pick(&[SECOND, 3 * SECOND, 10 * SECOND, 10 * SECOND, 40 * SECOND]);
        self.script.chance.within(1..=longest)
    }

    fn end_or_delete(&mut self) -> Stage {
        if self.resource.deleted || !self.operator.leading || self.script.chance.percent(80) {
            return Stage::Ended;
        }
        trace!(self.now, "user: deletes the resource");
        self.resource.deleted = true;
        self.resource.version += 1;
        (0..self.cluster.pods.len()).for_each(|id| self.cluster.delete(id));
        Stage::Calm { deadline: self.now + CONVERGES_WITHIN, converged: None }
    }
}
