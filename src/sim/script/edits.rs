//! What the user does to the resource.

use std::rc::Rc;

use super::setting::{MOST_PODS, set_size};
use crate::{
    api::{FORCE_ANNOTATION, Handover, RETRY_ANNOTATION, Strategy},
    group::names::Assignor,
    sim::{
        app::{App, Flaw},
        kafka::log::TOPICS,
        trace::trace,
        world::World,
    },
};

const FLAWS: [Flaw; 10] = [
    Flaw::Refused,
    Flaw::MissingImage,
    Flaw::CrashesOnStart,
    Flaw::CrashesOnJoining,
    Flaw::NeverStarts,
    Flaw::NeverJoins,
    Flaw::NoProgress,
    Flaw::NeverReadsId,
    Flaw::DropsId,
    Flaw::MissesTopic,
];

impl World {
    pub(super) fn edit(&mut self) {
        let (now, chance) = (self.now, &mut self.script.chance);
        match chance.within(0..=19) {
            0..=7 => self.deploy_something(),
            8..=9 => {
                let earlier = chance.any(self.apps.iter()).unwrap().clone();
                trace!(now, "user: goes back to {}", earlier.revision);
                self.resource.deploy(earlier);
            }
            10..=15 => self.resize(),
            16..=17 => {
                self.resource.edit(|spec| spec.rollout.paused ^= true);
                trace!(now, "user: sets paused to {}", self.resource.spec().rollout.paused);
            }
            18 => {
                trace!(now, "user: sets the strategy to Recreate");
                self.resource.edit(|spec| spec.rollout.strategy = Strategy::Recreate);
            }
            _ => self.force(),
        }
    }

    pub(super) fn force(&mut self) {
        trace!(self.now, "user: forces the rollout");
        self.resource.annotate(FORCE_ANNOTATION, format!("{} {}", self.resource.template.revision, self.now));
    }

    pub(super) fn retry(&mut self) {
        trace!(self.now, "user: retries the rollout");
        self.resource.annotate(RETRY_ANNOTATION, self.now.to_string());
    }

    fn resize(&mut self) {
        let pods = self.script.chance.within(0..=MOST_PODS) as u32;
        trace!(self.now, "user: asks for {pods} pods");
        self.resource.edit(|spec| set_size(spec, pods));
    }

    pub(super) fn roll_or_resize(&mut self) {
        if self.script.chance.percent(50) { self.deploy((*self.resource.template).clone()) } else { self.resize() }
    }

    pub(super) fn deploy_something(&mut self) {
        let chance = &mut self.script.chance;
        let mut app = App { flaw: None, ..(*self.resource.template).clone() };
        match chance.within(0..=19) {
            0..=2 => app.handover = chance.pick(&[Handover::Warm, Handover::Cold, Handover::Surge]),
            3 => app.topics = TOPICS.len(),
            4 if app.assignor == Assignor::Range => app.assignor = Assignor::CooperativeSticky,
            4 if app.assignor == Assignor::CooperativeSticky => app.assignor = Assignor::Range,
            _ => {}
        }
        app.relay ^= self.variant.relays && chance.percent(20);
        if chance.percent(40) {
            app.flaw = match chance.pick(&FLAWS) {
                Flaw::MissesTopic if app.topics == 1 => None,
                // A relay adds the id itself, and passes a held join on whatever the app does next.
                Flaw::DropsId if app.relay => Some(Flaw::NeverReadsId),
                Flaw::NeverJoins if app.relay => Some(Flaw::NeverStarts),
                flaw => Some(flaw),
            };
        }
        self.deploy(app);
    }

    /// The group can converge only on a template that works.
    pub(super) fn fix_template(&mut self) {
        if self.resource.spec().rollout.paused {
            self.resource.edit(|spec| spec.rollout.paused = false);
        }
        if self.resource.template.flaw.is_some() {
            match self.script.chance.any(self.apps.iter().filter(|app| app.flaw.is_none())).cloned() {
                Some(earlier) if self.script.chance.percent(50) => {
                    trace!(self.now, "user: goes back to {}", earlier.revision);
                    self.resource.deploy(earlier);
                }
                _ => self.deploy(App { flaw: None, ..(*self.resource.template).clone() }),
            }
        }
    }

    pub fn deploy(&mut self, app: App) {
        let app = Rc::new(App { revision: format!("v{}", self.apps.len()), ..app });
        trace!(self.now, "user: deploys {app:?}");
        self.apps.push(app.clone());
        self.resource.deploy(app);
    }
}
