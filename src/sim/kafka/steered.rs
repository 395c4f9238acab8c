//! What a client's relay has been told by the operator.

use std::{ops::Range, rc::Rc};

use crate::group::placement::{Partition, Placement};
use crate::relay::protocol::assignment::Generation;
use crate::sim::time::{Beat, Millis};

pub type Rewrite = for<'a> fn(&'a Placement, &Generation<'a>, &[Vec<Partition<'a>>]) -> Option<Vec<Vec<Partition<'a>>>>;

#[derive(Default)]
pub struct Steered {
    /// The one that the client's relay has.
    pub placement: Option<Rc<Placement>>,
    pub(super) had_placement_at_join: bool,
    pub(super) must_rejoin: bool,
    /// A shorter heartbeat interval, and while the client knows of it.
    pub(super) quick: (Millis, Range<Millis>),
}

impl Steered {
    pub(super) fn next_heartbeat(&self, usual: Beat, now: Millis) -> Millis {
        let (interval, known) = &self.quick;
        if known.contains(&now) { now + interval } else { usual.next(now) }
    }
}
