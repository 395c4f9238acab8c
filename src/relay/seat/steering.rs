//! What the operator has asked the relay to do about the group's assignment. None of it is saved: a relay that has
//! restarted leaves the group alone until it is told again.

use std::{rc::Rc, time::Duration};

use super::consumers::Time;
use crate::{
    group::placement::Placement,
    kafka::codec::{Api, Edit},
    relay::protocol::{
        assignment::LeadersReply,
        group::{GroupRequest, Kind, Rewrite},
    },
};

/// How long one request for quick heartbeats lasts.
const QUICK_HEARTBEATS_LEASE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Steering {
    /// With its digest.
    placement: Option<(String, Rc<Placement>)>,
    /// The member id of a consumer that leads the group's new generation, until it has sent its assignment.
    leading: Option<(String, LeadersReply)>,
    /// The id of the last request for a rebalance, and whether a consumer has yet to rejoin for it.
    last_rebalance: u64,
    is_rebalance_due: bool,
    /// An interval, and until when it applies.
    quick_heartbeats: Option<(Duration, Time)>,
}

/// What the relay needs to rewrite its leader's SyncGroup.
#[derive(Debug, PartialEq)]
pub struct Leading {
    placement: Rc<Placement>,
    reply: LeadersReply,
}

impl Leading {
    /// `frame` is the whole request. The edit is of the bytes that follow [`GroupRequest::length`].
    pub fn rewrite(&self, request: &GroupRequest, frame: &[u8]) -> Option<Edit> {
        let assignments = frame.get(request.length()..)?;
        super::assign::rewrite_sync(&self.placement, &self.reply, assignments, request.header.is_flexible())
    }
}

impl Steering {
    /// A placement with no members turns placing off.
    pub fn place(&mut self, digest: &str, placement: Placement) {
        self.placement = (!placement.members.is_empty()).then(|| (digest.into(), Rc::new(placement)));
    }

    pub fn placement(&self) -> Option<&(String, Rc<Placement>)> {
        self.placement.as_ref()
    }

    /// A request that is repeated or replayed starts no second rebalance.
    pub fn rebalance(&mut self, id: u64) {
        if id > self.last_rebalance {
            (self.last_rebalance, self.is_rebalance_due) = (id, true);
        }
    }

    pub fn quicken_heartbeats(&mut self, interval: Duration, now: Time) {
        self.quick_heartbeats = Some((interval, now + QUICK_HEARTBEATS_LEASE));
    }

    pub fn heartbeat_interval(&self, now: Time) -> Option<Duration> {
        self.quick_heartbeats.filter(|(_, until)| now < *until).map(|(interval, _)| interval)
    }

    pub(super) fn lead(&mut self, member_id: &str, reply: LeadersReply) {
        self.leading = Some((member_id.into(), reply));
    }

    /// Adds to the rewrite of a request from a known consumer of the pod's own group.
    pub(super) fn steer(&mut self, request: &GroupRequest, rewrite: &mut Rewrite) -> Option<Leading> {
        let ends_lead = matches!(request.kind, Kind::Sync | Kind::Join(_));
        let led = self.leading.take_if(|(leader, _)| ends_lead && *leader == request.member_id);
        match (request.header.api, led, &self.placement) {
            (Api::Heartbeat, ..) => rewrite.reply.asks_to_rejoin = self.is_rebalance_due,
            (Api::JoinGroup, ..) => {
                rewrite.reply.keeps_members = self.placement.is_some();
                // A follower's rejoin starts a rebalance only if its protocols have changed.
                if std::mem::take(&mut self.is_rebalance_due) {
                    rewrite.extra_protocol = Some(format!("evenkeel-{}", self.last_rebalance));
                }
            }
            (Api::SyncGroup, Some((_, reply)), Some((_, placement))) => {
                return Some(Leading { placement: placement.clone(), reply });
            }
            _ => {}
        }
        None
    }
}
