//! From the app to the broker.

use std::cell::Cell;

use anyhow::anyhow;

use super::{
    context::{Context, Seen},
    frames::{Break, Frames},
    groups,
    sockets::Sockets,
    uplink::{Awaited, Uplink},
};
use crate::relay::{
    protocol::{
        api::{self, Api, Header},
        declared,
        request::{self, Request},
        wire::Edit,
    },
    seat::{Call, ConnectionId, Time},
};

/// Far above what a broker takes, and below what TLS or HTTP would read as.
const LONGEST_REQUEST: u32 = 256 << 20;

/// Returns when the app has hung up between two requests.
pub async fn pass_up<'a>(
    context: &'a Context,
    connection: ConnectionId,
    sockets: &Sockets<'_>,
    mut uplink: Uplink<'a>,
    login_ends: &Cell<Option<Time>>,
) -> Result<(), Break> {
    let (mut frames, mut bare_messages) = (Frames::new(sockets.app(), &context.memory), 0_u8);
    while frames.arrival().await.is_ok() {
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
        let awaited = match request {
            None => Awaited::Bare,
            Some(Request::Other { correlation_id }) => Awaited::Other { correlation_id },
            Some(Request::Known(header)) => {
                note_for_report(&context.seen, header.api, frames.head());
                Awaited::Known(header)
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
                Awaited::Known(header)
            }
            Some(Request::TooNew(Header { api: Api::ApiVersions, correlation_id, .. })) => {
                frames.skip().await?;
                uplink.answer(api::ask_for_older_versions(correlation_id)).await?;
                continue;
            }
            Some(Request::TooNew(Header { api, version, .. })) => {
                let newest = api.newest();
                return Err(anyhow!("it sends {api:?} {version}, past the {newest} on offer; have it ask for ApiVersions, or set an older Kafka version in it").into());
            }
            Some(Request::Group(request)) => {
                let call = Call::new(request, connection, context.seat.now(), login_ends.get());
                groups::see_through(context, call, &mut frames, &mut uplink).await?;
                continue;
            }
        };
        uplink.stay_logged_in().await?;
        uplink.expect(awaited).await?;
        frames.pass(Edit::default(), &mut uplink).await?;
    }
    Ok(())
}

/// `head` is as much of the request as has come. If that is too little, a later request will show the same.
fn note_for_report(seen: &Seen, api: Api, head: &[u8]) {
    match api {
        Api::Fetch => seen.reads_committed.update(|earlier| earlier.max(declared::reads_committed(head).ok())),
        // Those of the pod's own groups do not come here.
        Api::JoinGroup | Api::ConsumerGroupHeartbeat | Api::ShareGroupHeartbeat | Api::StreamsGroupHeartbeat => {
            if let Ok(group) = declared::group_id(head, api) {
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
