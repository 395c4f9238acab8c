//! Reads a request about one of the pod's groups, in terms that all group protocols share, and puts an instance id in it.

use std::{ops::Range, time::Duration};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::join::Join;
use crate::group::names::Assignor;
use crate::kafka::codec::{
    Api, Code, Decoded, Edit, Header, Reader, Writer,
    groups::{ClassicSubscription, RELEASED_EPOCH, Topics},
};

/// From this version on, SyncGroup, Heartbeat, LeaveGroup and TxnOffsetCommit have an instance id.
const INSTANCE_ID_SINCE: i16 = 3;
/// The relay keeps a client's ids in memory and shows them, so it cuts longer ones.
const LONGEST_NAME: usize = 255;

#[derive(Clone, Debug)]
pub struct GroupRequest {
    pub header: Header,
    pub client_id: String,
    pub group: String,
    /// Empty in a first join, and in what an admin or a consumer with no membership sends.
    pub member_id: String,
    pub own_instance_id: Option<String>,
    pub kind: Kind,
    /// The frame, as far as it was read.
    bytes: Vec<u8>,
    /// Where the fields after the group's id start.
    body: usize,
    /// Where the instance id is, or would be in a newer version.
    id_field: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Join(Joining),
    Sync,
    Heartbeat,
    Commit,
    Leave,
    /// An admin's LeaveGroup, for several members.
    Removal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Joining {
    pub subscription: Subscription,
    /// Under the newer protocols the broker sets the timeouts.
    pub classic: Option<Classic>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Classic {
    pub session_timeout: Duration,
    pub rebalance_timeout: Duration,
    /// Streams' assignor expects data of its own in an assignment, and so may one that is not known.
    pub takes_empty_assignment: bool,
    /// Its assignor is not known, so its predecessor's assignment may mislead it.
    pub needs_fresh_assignment: bool,
    /// Its assignor is known, and never needs a second round.
    pub is_eager: bool,
    /// Otherwise it is, say, a worker of Kafka Connect.
    pub is_consumer: bool,
}

/// What the broker is to see differently.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rewrite {
    pub instance_id: Option<String>,
    /// For a JoinGroup: the version to raise it to.
    pub join_version: i16,
    /// For a JoinGroup: it comes as from a process that has just started.
    pub without_member_id: bool,
    /// For a JoinGroup: the member that has the instance id is removed first, so that the group assigns anew.
    pub removes_predecessor: bool,
    /// For a leave under KIP-848: the member stays, for a successor.
    pub release: bool,
    /// For a JoinGroup: the name of one more assignor to offer.
    pub extra_protocol: Option<String>,
    pub reply: ReplyRewrite,
}

/// What is to become of the broker's reply.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ReplyRewrite {
    /// For a classic heartbeat: the app is told that the group is rebalancing.
    pub asks_to_rejoin: bool,
    /// For a KIP-848 heartbeat: the longest wait until the next.
    pub heartbeat_interval: Option<Duration>,
    /// For a JoinGroup: a leader's list of members is kept. The reply must then be whole before it is read.
    pub keeps_members: bool,
}

impl GroupRequest {
    /// `reader` is at the field after the group's id.
    pub fn read(frame: &[u8], mut reader: Reader, header: Header, client: Option<&[u8]>, group: &str) -> Decoded<Self> {
        let (body, version) = (reader.position(), header.version);
        let Fields { kind, member_id, instance_id: (instance_id, id_field) } = match header.api {
            Api::JoinGroup => join(&mut reader, version)?,
            Api::SyncGroup => {
                let fields = member(&mut reader, Kind::Sync, version >= INSTANCE_ID_SINCE)?;
                // The assignments that follow can be large, and are not read.
                (0..if version >= 5 { 2 } else { 0 }).try_for_each(|_| reader.string().map(drop))?;
                fields
            }
            Api::Heartbeat => member(&mut reader, Kind::Heartbeat, version >= INSTANCE_ID_SINCE)?,
            Api::LeaveGroup => leave(&mut reader, version)?,
            Api::OffsetCommit | Api::TxnOffsetCommit => commit(&mut reader, header, &mut header.reply(), Code::NONE)?,
            _ => epoch_heartbeat(&mut reader, header)?,
        };
        let shortened = |name: &[u8]| String::from_utf8_lossy(&name[..name.len().min(LONGEST_NAME)]).into_owned();
        Ok(Self {
            header,
            client_id: shortened(client.unwrap_or_default()),
            group: group.into(),
            member_id: member_id.into(),
            own_instance_id: instance_id.filter(|id| !id.is_empty()).map(|id| shortened(id.as_bytes())),
            kind,
            bytes: frame[..reader.position()].into(),
            body,
            id_field,
        })
    }

    /// Of a classic heartbeat or sync.
    pub fn generation(&self) -> Option<i32> {
        match self.header.api {
            Api::Heartbeat | Api::SyncGroup => self.body().i32().ok(),
            _ => None,
        }
    }

    /// How much of the frame this holds.
    pub fn length(&self) -> usize {
        self.bytes.len()
    }

    /// A reader at the field after the group's id.
    pub(super) fn body(&self) -> Reader<'_> {
        Reader::new(&self.bytes[self.body..], self.header.is_flexible())
    }

    /// A reader at the field after the instance id.
    pub(super) fn after_id(&self) -> Reader<'_> {
        Reader::new(&self.bytes[self.id_field.end..], self.header.is_flexible())
    }

    /// What to send in place of the first [`Self::length`] bytes, and its version.
    ///
    /// A commit or a leave that is too old for an id goes without. Its member id is checked all the same, and a newer
    /// commit would lose the retention time.
    pub fn rewritten(&self, rewrite: &Rewrite) -> Decoded<(Vec<u8>, i16)> {
        let Header { api, version, .. } = self.header;
        if api == Api::JoinGroup {
            return self.rewritten_join(rewrite);
        }
        let raised =
            if matches!(api, Api::SyncGroup | Api::Heartbeat) { version.max(INSTANCE_ID_SINCE) } else { version };
        let id = match &rewrite.instance_id {
            Some(id) if raised > version || !self.id_field.is_empty() => id,
            _ => return Ok((self.bytes.clone(), version)),
        };
        let (field, end) = (self.id_field.clone(), self.bytes.len());
        let mut changes = vec![(2..4, raised.to_be_bytes().into())];
        if rewrite.release && api == Api::ConsumerGroupHeartbeat {
            changes.push((field.start - 4..field.start, RELEASED_EPOCH.to_be_bytes().into()));
        }
        changes.extend([(field, Writer::new(api.is_flexible(raised)).string(id).finish()), (end..end, Vec::new())]);
        Ok((Edit::splice(&self.bytes, changes).head, raised))
    }

    fn rewritten_join(&self, rewrite: &Rewrite) -> Decoded<(Vec<u8>, i16)> {
        let Header { api, version, correlation_id } = self.header;
        let mut join = Join::read(&mut self.body(), version)?;
        join.instance_id = rewrite.instance_id.as_deref().or(join.instance_id);
        if rewrite.without_member_id {
            join.member_id = "";
        }
        let (version, (client_id, _)) = (version.max(rewrite.join_version), self.header.read_request(&self.bytes)?);
        let mut out = Header { api, version, correlation_id }.request(client_id);
        join.write(out.string(&self.group), version, rewrite.extra_protocol.as_deref())?;
        Ok((out.finish(), version))
    }
}

pub(super) struct Fields<'a> {
    kind: Kind,
    member_id: &'a str,
    instance_id: (Option<&'a str>, Range<usize>),
}

fn instance_id<'a>(reader: &mut Reader<'a>, is_there: bool) -> Decoded<(Option<&'a str>, Range<usize>)> {
    reader.located(|reader| if is_there { reader.nullable_text() } else { Ok(None) })
}

fn no_member<'a>(reader: &mut Reader<'a>, kind: Kind) -> Decoded<Fields<'a>> {
    Ok(Fields { kind, member_id: "", instance_id: instance_id(reader, false)? })
}

fn member<'a>(reader: &mut Reader<'a>, kind: Kind, has_id: bool) -> Decoded<Fields<'a>> {
    let _generation = reader.i32()?;
    Ok(Fields { kind, member_id: reader.text()?, instance_id: instance_id(reader, has_id)? })
}

fn join<'a>(reader: &mut Reader<'a>, version: i16) -> Decoded<Fields<'a>> {
    let Join {
        member_id,
        instance_id,
        preferred: (assignor, metadata),
        protocol_type,
        session_timeout_ms,
        rebalance_timeout_ms,
        ..
    } = Join::read(reader, version)?;
    let (is_consumer, millis) = (protocol_type == "consumer", |it: i32| Duration::from_millis(it.max(0) as u64));
    let assignor = String::from_utf8_lossy(assignor);
    let classic = Classic {
        session_timeout: millis(session_timeout_ms),
        rebalance_timeout: millis(rebalance_timeout_ms),
        takes_empty_assignment: Assignor::shown_as(&assignor).is_some(),
        needs_fresh_assignment: !Assignor::keeps_assignment_across_pods(&assignor),
        is_eager: Assignor::shown_as(&assignor).is_some_and(|it| it != Assignor::CooperativeSticky),
        is_consumer,
    };
    let subscription = if is_consumer { Subscription::of_metadata(metadata) } else { None }.unwrap_or_default();
    Ok(Fields {
        kind: Kind::Join(Joining { subscription, classic: Some(classic) }),
        member_id,
        instance_id: (instance_id, 0..0),
    })
}

fn leave<'a>(reader: &mut Reader<'a>, version: i16) -> Decoded<Fields<'a>> {
    let has_list = version >= INSTANCE_ID_SINCE;
    if has_list && reader.count()? != 1 {
        return no_member(reader, Kind::Removal);
    }
    Ok(Fields { kind: Kind::Leave, member_id: reader.text()?, instance_id: instance_id(reader, has_list)? })
}

/// Also writes the reply that has `code` for each partition.
pub(super) fn commit<'a>(reader: &mut Reader<'a>, header: Header, out: &mut Writer, code: Code) -> Decoded<Fields<'a>> {
    let (version, in_transaction) = (header.version, header.api == Api::TxnOffsetCommit);
    let since = |plain, transactional| version >= if in_transaction { transactional } else { plain };
    let bytes_if = |present: bool, length| if present { length } else { 0 };
    reader.skip(bytes_if(in_transaction, 8 + 2))?;
    let fields = match since(1, INSTANCE_ID_SINCE) {
        true => member(reader, Kind::Commit, since(7, INSTANCE_ID_SINCE))?,
        false => no_member(reader, Kind::Commit)?,
    };
    let (has_retention, has_time) = (!in_transaction && (2..=4).contains(&version), !in_transaction && version == 1);
    reader.skip(bytes_if(has_retention, 8))?;
    out.when(since(3, 0), |out| out.i32(0)).count(reader.clone().count()?);
    reader.visit_structs(|reader| {
        let topic = if version >= 10 { out.raw(&reader.fixed::<16>()?) } else { out.string(reader.string()?) };
        topic.count(reader.clone().count()?);
        reader.visit_structs(|reader| {
            out.i32(reader.i32()?).code(code).tags();
            reader.skip(8 + bytes_if(since(6, 2), 4) + bytes_if(has_time, 8))?;
            reader.string().map(drop)
        })?;
        out.tags();
        Ok(())
    })?;
    out.tags();
    Ok(fields)
}

/// The one request of a consumer, share or streams group, whose epoch says what it is for.
fn epoch_heartbeat<'a>(reader: &mut Reader<'a>, header: Header) -> Decoded<Fields<'a>> {
    let (member_id, epoch, is_consumer) = (reader.text()?, reader.i32()?, header.api == Api::ConsumerGroupHeartbeat);
    let instance_id = instance_id(reader, is_consumer)?;
    let kind = match epoch {
        ..0 => Kind::Leave,
        0 if is_consumer => {
            let (_rack, _rebalance_timeout) = (reader.string()?, reader.i32()?);
            let topics = Subscription::of_topics(reader.list(Reader::string)?);
            let subscription = if header.version >= 1 { topics.and(reader.string()?) } else { topics };
            let _server_assignor = reader.string()?;
            Kind::Join(Joining { subscription, classic: None })
        }
        0 => Kind::Join(Joining { subscription: Subscription::default(), classic: None }),
        _ => Kind::Heartbeat,
    };
    Ok(Fields { kind, member_id, instance_id })
}

/// A short hash of a consumer's subscription, the same in every pod. It is part of instance ids, so it must not change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Subscription(u32);

impl Subscription {
    /// The order of the topics does not matter.
    pub fn of_topics(topics: Topics) -> Self {
        topics.fold(Self::default(), Self::and)
    }

    /// Returns `None` if a classic member's metadata is not a consumer's subscription.
    pub fn of_metadata(metadata: &[u8]) -> Option<Self> {
        ClassicSubscription::read(metadata).map(|subscription| Self::of_topics(subscription.topics))
    }

    /// With a further topic or pattern. An empty one is none.
    pub fn and(self, name: &[u8]) -> Self {
        let digest: [u8; 32] = Sha256::digest(name).into();
        let [a, b, c, d, ..] = digest;
        if name.is_empty() { self } else { Self(self.0.wrapping_add(u32::from_be_bytes([a, b, c, d]))) }
    }
}

impl std::fmt::Display for Subscription {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}
