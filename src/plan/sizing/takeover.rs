//! A group that already has members starts at their number, so that moving it here costs it no capacity.

use jiff::SignedDuration;

use super::{Case, counts::Counts};
use crate::api::{Mode, Takeover};

/// Long enough for the pods to start and be measured.
const HOLD: SignedDuration = SignedDuration::from_secs(120);

pub fn follow(case: &Case) -> Option<Takeover> {
    let (spec, now) = (case.spec, case.ledger.now);
    if spec.template.is_none() || spec.scaling.mode != Mode::Auto {
        return None;
    }
    let (others, they_leave) = (case.shape.other_members?, spec.scaling.take_over == Some(true));
    let mut takeover = case.ledger.observation.status.takeover.or_else(|| {
        let reading = case.reading.filter(|reading| case.present.is_none() && !reading.topics.is_empty())?;
        let counts = Counts::new(spec, case.shape, reading);
        let room = if they_leave { counts.most_alone() } else { counts.most() };
        let pods = others.div_ceil(counts.members_per_pod).min(room);
        (pods > 0).then_some(Takeover { pods, members: others, until: None })
    })?;
    if takeover.until.is_none() && (!they_leave || others < takeover.members) {
        takeover.until = now.checked_add(HOLD).ok();
    }
    takeover.pods = takeover.pods.min(spec.scaling.max_replicas.unwrap_or(u32::MAX));
    Some(takeover).filter(|takeover| takeover.until.is_none_or(|until| now < until))
}
