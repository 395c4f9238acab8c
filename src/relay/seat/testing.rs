//! A consumer's requests, for tests that drive a seat with no sockets.

use std::time::Duration;

use crate::{
    kafka::codec::{Api, Header, Writer, groups::LEAVING_EPOCH},
    relay::protocol::{
        group::GroupRequest,
        request::{self, Request},
    },
};

/// A consumer of one topic.
#[derive(Clone, Copy)]
pub struct Client<'a> {
    pub group: &'a str,
    pub client_id: &'a str,
    pub topic: &'a str,
    /// A classic consumer's is empty until the broker has given it one.
    pub member_id: &'a str,
    pub own_instance_id: Option<&'a str>,
    /// Otherwise it speaks KIP-848.
    pub is_classic: bool,
    pub session_timeout: Duration,
    pub rebalance_timeout: Duration,
}

impl Default for Client<'_> {
    fn default() -> Self {
        Self {
            group: "g",
            client_id: "a",
            topic: "t",
            member_id: "",
            own_instance_id: None,
            is_classic: true,
            session_timeout: Duration::from_secs(45),
            rebalance_timeout: Duration::from_secs(300),
        }
    }
}

impl Client<'_> {
    pub fn join(self) -> GroupRequest {
        if !self.is_classic {
            return self.with_epoch(0);
        }
        let mut out = self.begin(Api::JoinGroup, 5);
        out.i32(self.session_timeout.as_millis() as i32).i32(self.rebalance_timeout.as_millis() as i32);
        out.string(self.member_id).nullable_string(self.own_instance_id.map(str::as_bytes));
        let subscription = Writer::new(false).i16(0).count(1).string(self.topic).finish();
        self.read(out.string("consumer").count(1).string("range").bytes(&subscription))
    }

    pub fn heartbeat(self) -> GroupRequest {
        if self.is_classic { self.as_member(Api::Heartbeat) } else { self.with_epoch(1) }
    }

    pub fn leave(self) -> GroupRequest {
        if self.is_classic { self.as_member(Api::LeaveGroup) } else { self.with_epoch(LEAVING_EPOCH) }
    }

    /// A request of the classic protocol other than a join.
    pub fn as_member(self, api: Api) -> GroupRequest {
        let mut out = self.begin(api, 3);
        // The number is a generation, or the length of a list of members.
        self.read(out.i32(1).string(self.member_id).nullable_string(self.own_instance_id.map(str::as_bytes)))
    }

    fn with_epoch(self, epoch: i32) -> GroupRequest {
        let mut out = self.begin(Api::ConsumerGroupHeartbeat, 0);
        out.string(self.member_id).i32(epoch).nullable_string(self.own_instance_id.map(str::as_bytes));
        let (rack, assignor) = (None, None);
        out.nullable_string(rack).i32(self.rebalance_timeout.as_millis() as i32);
        self.read(out.count(1).string(self.topic).nullable_string(assignor))
    }

    fn begin(self, api: Api, version: i16) -> Writer {
        let mut out = Header { api, version, correlation_id: 1 }.request(Some(self.client_id.as_bytes()));
        out.string(self.group);
        out
    }

    fn read(self, written: &mut Writer) -> GroupRequest {
        match request::read(&written.finish(), &[self.group.into()]) {
            Ok(Request::Group(request)) => request,
            other => panic!("{other:?} is not a group request"),
        }
    }
}
