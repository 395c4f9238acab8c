//! The seat's part of what the control port shows.

use super::{
    consumers::Standing,
    state::{Record, Seat},
    timing::Time,
};
use crate::relay_contract::{self as contract, ConsumerStatus, Status};

impl Seat {
    pub fn status(&self, now: Time) -> Status {
        let held = self.held.values().filter(|held| held.is_connected && now < held.until).map(|held| ConsumerStatus {
            group: held.group.clone(),
            client_id: held.client_id.clone(),
            state: contract::HELD.into(),
            ..ConsumerStatus::default()
        });
        let admitted = self.record.consumers.iter().filter(|consumer| !consumer.is_gone(now)).map(|consumer| {
            let (state, reason) = match &consumer.standing {
                Standing::Dynamic { reason } => (contract::DYNAMIC, Some(reason.clone())),
                Standing::Static { .. } if consumer.has_left => (contract::LEFT, None),
                Standing::Static { .. } => (contract::STATIC, None),
            };
            ConsumerStatus {
                group: consumer.group.clone(),
                client_id: consumer.client_id.clone(),
                state: state.into(),
                instance_id: consumer.instance_id().map(Into::into),
                own_instance_id: consumer.own_instance_id.clone(),
                reason,
            }
        });
        let Record { go, stopping, closed, .. } = self.record;
        Status { go, stopping, closed, consumers: admitted.chain(held).collect(), ..Status::default() }
    }
}
