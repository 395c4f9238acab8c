//! Carries out the seat's decisions on one group request.

use futures::FutureExt;
use tokio::net::TcpStream;

use super::{
    context::Context,
    frames::{Break, Frames},
    sockets::Shared,
    uplink::{Awaited, Uplink},
};
use crate::relay::{
    protocol::{
        answer::answer,
        api::code,
        group::{GroupRequest, Kind},
        question,
        reply::Sent,
        wire::Edit,
    },
    seat::{Call, Step},
    shared::InFlight,
};

pub async fn see_through<'a>(
    Context { seat, log, .. }: &'a Context,
    mut call: Call,
    frames: &mut Frames<'_, Shared<'_, TcpStream>>,
    uplink: &mut Uplink<'a>,
) -> Result<(), Break> {
    let (is_join, is_leave) = (matches!(call.request.kind, Kind::Join(_)), call.request.kind == Kind::Leave);
    loop {
        uplink.stay_logged_in().await?;
        // The consumer may have tried again elsewhere, and this would pass for another's join.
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
                // With no list, the id follows from the subscription.
                call.members =
                    Some(question::read_members(&reply, is_classic, |id| seat.look().owns(id)).unwrap_or_default());
            }
            Step::Acknowledge => {
                uplink.answer(answer(request, code::NONE)?).await?;
                call.is_acknowledged = true;
            }
            // A leave outlives its app.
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
            Step::Forward { unreleased, rewrite, flight } => {
                let flight = InFlight::new(seat, flight);
                if let Some((member_id, instance_id)) = unreleased.as_ref().zip(rewrite.instance_id.as_ref()) {
                    // The broker takes them in order, and the join's reply tells how both went.
                    drop(uplink.tell(&question::release(&request.group, member_id, instance_id)).await?);
                }
                let (head, version) = request.rewritten(&rewrite)?;
                let sent = Sent { asked: request.header, version, has_seat_id: rewrite.instance_id.is_some() };
                let awaited = match call.is_acknowledged {
                    true => Awaited::Acknowledged { correlation_id: request.header.correlation_id, flight },
                    false => Awaited::Group(sent, flight),
                };
                uplink.expect(awaited).await?;
                return frames.pass(Edit { head, replaces: request.length() }, uplink).await;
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
