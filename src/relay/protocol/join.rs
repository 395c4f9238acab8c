//! Translates JoinGroup between any two versions.
//!
//! The relay uses the broker's newest version, whatever the client speaks. Only from version 9 on does the broker tell
//! a returning static leader that it leads, and a leader that is not told never notices added partitions.

use crate::kafka::codec::{Api, Code, Decoded, Edit, Header, Reader, Writer};

/// The oldest version that has an instance id.
pub const STATIC_SINCE: i16 = 5;
const RETURNING_LEADER: &[u8] = b"evenkeel-returning-leader";

pub struct Join<'a> {
    pub session_timeout_ms: i32,
    pub rebalance_timeout_ms: i32,
    pub member_id: &'a str,
    pub instance_id: Option<&'a str>,
    pub protocol_type: &'a str,
    /// The name and the metadata of the assignor that the client prefers.
    pub preferred: (&'a [u8], &'a [u8]),
    /// A reader at the list of all its assignors.
    pub(super) protocols: Reader<'a>,
    reason: Option<&'a [u8]>,
}

impl<'a> Join<'a> {
    /// `reader` is at the field after the group's id.
    pub fn read(reader: &mut Reader<'a>, version: i16) -> Decoded<Self> {
        let session_timeout_ms = reader.i32()?;
        let rebalance_timeout_ms = if version >= 1 { reader.i32()? } else { session_timeout_ms };
        let member_id = reader.text()?;
        let instance_id = if version >= STATIC_SINCE { reader.nullable_text()? } else { None };
        let (protocol_type, protocols, mut preferred) = (reader.text()?, reader.clone(), None);
        reader.visit_structs(|reader| {
            preferred.get_or_insert((reader.string()?, reader.bytes()?));
            Ok(())
        })?;
        let reason = if version >= 8 { reader.nullable_string()? } else { None };
        reader.tags()?;
        let preferred = preferred.unwrap_or_default();
        Ok(Self {
            session_timeout_ms,
            rebalance_timeout_ms,
            member_id,
            instance_id,
            protocol_type,
            preferred,
            protocols,
            reason,
        })
    }

    /// `extra_protocol` is offered last, so no group ever chooses it.
    pub fn write(mut self, out: &mut Writer, version: i16, extra_protocol: Option<&str>) -> Decoded<()> {
        out.i32(self.session_timeout_ms).when(version >= 1, |out| out.i32(self.rebalance_timeout_ms));
        out.string(self.member_id);
        out.when(version >= STATIC_SINCE, |out| out.nullable_string(self.instance_id.map(str::as_bytes)));
        out.string(self.protocol_type).count(self.protocols.clone().count()? + usize::from(extra_protocol.is_some()));
        self.protocols.visit_structs(|reader| {
            out.string(reader.string()?).bytes(reader.bytes()?).tags();
            Ok(())
        })?;
        if let Some(name) = extra_protocol {
            out.string(name).bytes(self.preferred.1).tags();
        }
        out.when(version >= 8, |out| out.nullable_string(self.reason)).tags();
        Ok(())
    }
}

/// A reply, up to its list of members.
#[derive(Default)]
pub struct Joined<'a> {
    pub throttle_ms: i32,
    pub code: Code,
    pub generation: i32,
    pub protocol_type: Option<&'a [u8]>,
    pub protocol_name: &'a [u8],
    pub leader: &'a [u8],
    /// A static leader has returned, and the members keep their assignments.
    pub skips_assignment: bool,
    pub member_id: &'a str,
}

impl<'a> Joined<'a> {
    /// Leaves the reader at the list of members.
    pub fn read(reader: &mut Reader<'a>, version: i16) -> Decoded<Self> {
        let throttle_ms = if version >= 2 { reader.i32()? } else { 0 };
        let (code, generation) = (reader.code()?, reader.i32()?);
        let protocol_type = if version >= 7 { reader.nullable_string()? } else { None };
        let (protocol_name, leader) = (reader.string()?, reader.string()?);
        let (skips_assignment, member_id) = (version >= 9 && reader.fixed::<1>()? != [0], reader.text()?);
        Ok(Self { throttle_ms, code, generation, protocol_type, protocol_name, leader, skips_assignment, member_id })
    }

    /// A client that is too old to be told to skip the assignment makes one, which the broker ignores.
    pub fn write(&self, header: Header) -> Writer {
        let (mut out, version) = (header.reply(), header.version);
        out.when(version >= 2, |out| out.i32(self.throttle_ms)).code(self.code).i32(self.generation);
        out.when(version >= 7, |out| out.nullable_string(self.protocol_type)).string(self.protocol_name);
        out.string(self.leader).when(version >= 9, |out| out.bool(self.skips_assignment)).string(self.member_id);
        out
    }
}

/// Reads a reply of the version that was `sent`, for a client that `asked` in the same or an older one.
pub fn translate_reply(frame: &[u8], sent: i16, asked: Header) -> Decoded<(Joined<'_>, Edit)> {
    let mut reader = Api::JoinGroup.read_reply(sent, frame)?;
    let joined = Joined::read(&mut reader, sent)?;
    // franz-go assigns although it is told not to, and rebalances the group if it would give itself another share than it
    // has. It finds no share of its own in a list that does not name it.
    let hides_leader = joined.skips_assignment && asked.version >= 9;
    if sent == asked.version && !hides_leader {
        return Ok((joined, Edit::default()));
    }
    let mut out = joined.write(asked);
    out.count(reader.clone().count()?);
    reader.visit_structs(|reader| {
        let (member_id, instance_id, metadata) = (reader.string()?, reader.nullable_string()?, reader.bytes()?);
        let member_id = if hides_leader && member_id == joined.leader { RETURNING_LEADER } else { member_id };
        out.string(member_id).when(asked.version >= STATIC_SINCE, |out| out.nullable_string(instance_id));
        out.bytes(metadata).tags();
        Ok(())
    })?;
    reader.tags()?;
    Ok((joined, Edit { head: out.tags().finish(), replaces: reader.position() }))
}
