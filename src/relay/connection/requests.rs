//! From the app to the broker.

use std::{cell::Cell, time::Duration};

use anyhow::anyhow;
use futures::FutureExt;
use tokio::{
    net::TcpStream,
    time::{Instant, sleep_until, timeout_at},
};

use super::{
    Context, Seen,
    frames::{ConnectionError, Frames},
    sockets::{Shared, Sockets},
    uplink::{ExpectedReply, Uplink},
};
use crate::{
    kafka::codec::{Api, Code, Edit, Header},
    relay::{
        protocol::{
            assignment::LONGEST_MESSAGE,
            declared,
            group::{GroupRequest, Kind},
            question,
            reply::{Sent, answer},
            request::{self, Request},
        },
        seat::{Call, ConnectionId, Step, Time},
        shared::InFlight,
    },
};

/// Far more than a broker accepts, and less than the first bytes of TLS or HTTP would be if read as a length.
const LONGEST_REQUEST: u32 = 256 << 20;

/// A third of the shortest session that brokers allow by default.
const STAND_IN_INTERVAL: Duration = Duration::from_secs(2);

/// Returns when the app has hung up between two requests.
pub async fn pass_up<'a>(
    context: &'a Context,
    connection: ConnectionId,
    sockets: &Sockets<'_>,
    mut uplink: Uplink<'a>,
    login_ends: &Cell<Option<Time>>,
) -> Result<(), ConnectionError> {
    let (mut frames, mut bare_messages) = (Frames::new(sockets.app(), &context.memory), 0_u8);
    let mut stand_in = StandIn { context, connection, due: None };
    while stand_in.next_request(&mut frames, &mut uplink).await? {
        let length = frames.begin().await?;
        check_length(length)?;
        sockets.make_room_for_request(length as usize)?;
        let request = match bare_messages.checked_sub(1) {
            Some(left) => {
                bare_messages = left;
                None
            }
            None => Some(frames.parse(|frame| request::read(frame, &context.settings.groups)).await?),
        };
        let expected = match request {
            None => ExpectedReply::Bare,
            Some(Request::Other { correlation_id }) => ExpectedReply::Other { correlation_id },
            Some(Request::Known(header)) => {
                if header.api != Api::JoinGroup || declared::is_workers_join(frames.head(), header) != Ok(true) {
                    note_for_report(&context.seen, header, frames.head());
                } else if !Box::pin(await_go_for_worker(context, &mut frames)).await {
                    return Ok(());
                }
                ExpectedReply::Known(header)
            }
            Some(Request::Unanswered { correlation_id }) => {
                uplink.stay_logged_in().await?;
                sockets.note_unanswered(correlation_id);
                frames.pass(Edit::default(), &mut uplink).await?;
                continue;
            }
            Some(Request::Login { .. }) if context.upstream.logs_in() => {
                return Err(
                    anyhow!("it starts a SASL login, but the relay logs in for it; have it use PLAINTEXT").into()
                );
            }
            Some(Request::Login { header, bare_messages: following }) => {
                bare_messages = following;
                ExpectedReply::Known(header)
            }
            Some(Request::TooNew(Header { api: Api::ApiVersions, correlation_id, .. })) => {
                frames.skip().await?;
                uplink.answer(request::ask_for_older_versions(correlation_id)).await?;
                continue;
            }
            Some(Request::TooNew(Header { api, version, .. })) => {
                let newest = api.newest();
                return Err(anyhow!("it sends {api:?} {version}, past the {newest} on offer; have it ask for ApiVersions, or set an older Kafka version in it").into());
            }
            Some(Request::Group(request)) => {
                let is_leave = request.kind == Kind::Leave;
                let call = Call::new(request, connection, context.seat.now(), login_ends.get());
                pass_group_request(context, call, &mut frames, &mut uplink).await?;
                stand_in.due = is_leave.then(Instant::now).or(stand_in.due);
                continue;
            }
        };
        uplink.stay_logged_in().await?;
        uplink.expect(expected).await?;
        frames.pass(Edit::default(), &mut uplink).await?;
    }
    Ok(())
}

/// Sends heartbeats for the consumers that have closed on this connection, also after the app has hung up.
struct StandIn<'a> {
    context: &'a Context,
    connection: ConnectionId,
    due: Option<Instant>,
}

impl StandIn<'_> {
    /// Returns false if the app has hung up, and no more heartbeats are needed.
    async fn next_request(
        &mut self,
        frames: &mut Frames<'_, Shared<'_, TcpStream>>,
        uplink: &mut Uplink<'_>,
    ) -> Result<bool, ConnectionError> {
        while let Some(due) = self.due {
            if Instant::now() < due && timeout_at(due, frames.arrival()).await.is_ok_and(|arrival| arrival.is_ok()) {
                return Ok(true);
            }
            sleep_until(due).await;
            Box::pin(self.beat(uplink)).await?;
        }
        Ok(frames.arrival().await.is_ok())
    }

    async fn beat(&mut self, uplink: &mut Uplink<'_>) -> Result<(), ConnectionError> {
        let seat = &self.context.seat;
        let heartbeats = seat.look().stand_in_heartbeats(self.connection, seat.now());
        self.due = (!heartbeats.is_empty()).then(|| Instant::now() + STAND_IN_INTERVAL);
        for heartbeat in heartbeats {
            uplink.stay_logged_in().await?;
            // A rebalance would wait for a member that is alive and never joins.
            if question::read_heartbeat_code(&uplink.ask(&heartbeat).await?)? != Code::NONE {
                self.due = None;
            }
        }
        Ok(())
    }
}

/// A worker of Kafka Connect would be given tasks, and their consumers would wait while nobody reads in their place. So
/// its join waits for go, and then passes as it is. Returns false if it has hung up, in which case it will ask again.
async fn await_go_for_worker(Context { seat, .. }: &Context, frames: &mut Frames<'_, Shared<'_, TcpStream>>) -> bool {
    seat.change(|seat, _| seat.is_worker = true);
    while !seat.look().has_go() {
        tokio::select! {
            () = seat.next_phase(Time::MAX) => {}
            () = frames.hang_up() => return false,
        }
    }
    true
}

/// `head` is as much of the request as has come. If that is too little, a later request will show the same.
fn note_for_report(seen: &Seen, header: Header, head: &[u8]) {
    match header.api {
        Api::Fetch => seen.reads_committed.update(|earlier| earlier.max(declared::reads_committed(head, header).ok())),
        // Those of the pod's own groups do not come here.
        Api::JoinGroup | Api::ConsumerGroupHeartbeat | Api::ShareGroupHeartbeat | Api::StreamsGroupHeartbeat => {
            if let Ok(group) = declared::group_id(head, header) {
                seen.other_group.replace(Some(group));
            }
        }
        _ => {}
    }
}

fn check_length(length: u32) -> anyhow::Result<()> {
    match length.to_be_bytes() {
        _ if length <= LONGEST_REQUEST => Ok(()),
        [0x16, 0x03, ..] => {
            Err(anyhow!("it speaks TLS, which ends in the relay; have it use PLAINTEXT or SASL_PLAINTEXT"))
        }
        _ => {
            Err(anyhow!("it does not speak Kafka's protocol, or sends a request of over {} MiB", LONGEST_REQUEST >> 20))
        }
    }
}

/// Carries out the seat's decisions on a request about one of the pod's groups.
async fn pass_group_request<'a>(
    Context { seat, log, .. }: &'a Context,
    mut call: Call,
    frames: &mut Frames<'_, Shared<'_, TcpStream>>,
    uplink: &mut Uplink<'a>,
) -> Result<(), ConnectionError> {
    let (is_join, is_leave) = (matches!(call.request.kind, Kind::Join(_)), call.request.kind == Kind::Leave);
    loop {
        uplink.stay_logged_in().await?;
        // A consumer that has hung up may have joined on another connection, and this join would count as a second one.
        if is_join && frames.hang_up().now_or_never().is_some() {
            return frames.skip().await;
        }
        let step = seat.change(|seat, now| seat.decide(&call, now));
        let request = &call.request;
        if let Some(line) = (is_join || is_leave).then(|| describe(request, &step)).flatten() {
            log.note(format!("consumer {:?} of group {:?} {line}", request.client_id, request.group));
        }
        match step {
            Step::AskVersion => {
                call.join_version = Some(question::read_join_version(&uplink.ask(&question::versions()).await?)?);
            }
            Step::AskMembers { is_classic } => {
                let reply = uplink.ask(&question::members(&request.group, is_classic)).await?;
                // If the broker does not list the members, the id is made from the subscription.
                call.members =
                    Some(question::read_members(&reply, is_classic, |id| seat.look().owns(id)).unwrap_or_default());
            }
            Step::Acknowledge => {
                uplink.answer(answer(request, Code::NONE)?).await?;
                call.is_acknowledged = true;
            }
            // A leave is carried out even if the app has hung up.
            Step::Wait(latest) if is_leave => seat.next_phase(latest).await,
            Step::Wait(latest) => tokio::select! {
                () = seat.next_phase(latest) => {}
                () = frames.hang_up() => return frames.skip().await,
            },
            Step::Answer(_) if call.is_acknowledged => return frames.skip().await,
            Step::Answer(code) => {
                uplink.answer(answer(request, code)?).await?;
                return frames.skip().await;
            }
            Step::Forward { unreleased, rewrite, leading, flight } => {
                let flight = InFlight::new(seat, flight);
                if let Some((member_id, instance_id)) = unreleased.as_ref().zip(rewrite.instance_id.as_ref()) {
                    // The broker takes them in order, and the join's reply tells how both went.
                    drop(uplink.tell(&question::release(&request.group, member_id, instance_id)).await?);
                }
                if rewrite.removes_predecessor
                    && let Some(instance_id) = &rewrite.instance_id
                {
                    drop(uplink.tell(&question::removal(&request.group, instance_id)).await?);
                }
                let (head, version) = request.rewritten(&rewrite)?;
                let mut edit = Edit { head, replaces: request.length() };
                if let Some(leading) = leading {
                    let placed = frames.whole(LONGEST_MESSAGE).await?.and_then(|frame| leading.rewrite(request, frame));
                    let whose = if placed.is_some() { "the operator's placement" } else { "its own assignment" };
                    log.note(format!("the leader of group {:?} hands out {whose}", request.group));
                    let placed = placed.unwrap_or_default();
                    edit.head.extend(placed.head);
                    edit.replaces += placed.replaces;
                }
                let has_seat_id = rewrite.instance_id.is_some();
                let sent = Sent { asked: request.header, version, has_seat_id, reply: rewrite.reply };
                let expected = match call.is_acknowledged {
                    true => ExpectedReply::Acknowledged { correlation_id: request.header.correlation_id, flight },
                    false => ExpectedReply::Group(sent, flight),
                };
                uplink.expect(expected).await?;
                return frames.pass(edit, uplink).await;
            }
        }
    }
}

fn describe(request: &GroupRequest, step: &Step) -> Option<String> {
    Some(match (request.kind, step) {
        (Kind::Join(_), Step::Wait(_)) => "is held".into(),
        (Kind::Join(_), Step::Forward { rewrite, .. }) => {
            format!("joins as {}", rewrite.instance_id.as_deref().unwrap_or("it is, with no id of the seat"))
        }
        (Kind::Leave, Step::Forward { rewrite, .. }) if !rewrite.release => "leaves the group".into(),
        (Kind::Leave, Step::Forward { .. } | Step::Answer(_)) => "has closed, with no leave for the group".into(),
        _ => return None,
    })
}
