//! Which image a new pod's sidecar comes from.
//!
//! An upgrade of the operator may name an image that a group's pods cannot pull. So a group keeps the image that last
//! started in it, and only a new revision's first pods try the operator's: a holder still runs while they do.

use jiff::Timestamp;

use super::pods::replace;
use crate::api::{FailedImage, SidecarStatus, StopReason};
use crate::plan::model::deadlines::{KNOWN_IMAGE_FAILS, NEW_IMAGE_FAILS};
use crate::plan::model::{Pod, Reason, SidecarStart, passed};
use crate::plan::state::{Proposal, SeatEvent, Seats};

/// `None` until a sidecar has started in the group.
pub fn follow(seats: &Seats) -> Option<SidecarStatus> {
    let (resource, now) = (seats.resource, seats.now);
    let stored = resource.status.sidecar.as_deref();
    let pods = || seats.all_pods().filter(|pod| pod.is_present());
    let started = pods().filter_map(|pod| Some((pod.created, pod.sidecar.as_ref()?)));
    // A pod that was made before the last change says nothing new.
    let is_news = |created, image: &str| stored.is_none_or(|it| it.image != image && created >= it.since);
    let started = started.filter(|(created, it)| it.start == SidecarStart::Started && is_news(*created, &it.image));
    let mut status = match started.max_by_key(|(created, _)| *created) {
        Some((_, sidecar)) => SidecarStatus { image: sidecar.image.clone(), since: now, failed: Vec::new() },
        None => stored?.clone(),
    };
    let revision = resource.revision.unwrap_or_default();
    status.failed.retain(|failed| failed.revision == revision && status.image != resource.sidecar_image);
    for pod in pods() {
        if let Some(sidecar) = pod.sidecar.as_ref().filter(|it| status.failed.iter().all(|old| old.image != it.image))
            && has_failed(pod, &status, now)
        {
            status.failed.push(FailedImage { image: sidecar.image.clone(), revision: revision.into() });
        }
    }
    Some(status)
}

/// If an image that has run here crashes, the pod's settings are at fault, and another image would do no better.
fn has_failed(pod: &Pod, status: &SidecarStatus, now: Timestamp) -> bool {
    let has_tried_for = |duration| pod.scheduled.is_some_and(|since| passed(since, duration, now));
    pod.sidecar.as_ref().is_some_and(|sidecar| match (sidecar.start, sidecar.image == status.image) {
        (SidecarStart::CannotPull, true) => has_tried_for(KNOWN_IMAGE_FAILS),
        (SidecarStart::CannotPull | SidecarStart::Crashes, false) => has_tried_for(NEW_IMAGE_FAILS),
        _ => false,
    })
}

/// `own` is the operator's image. A pod of a `revision` other than the `stable` one tries it first.
pub fn choose<'a>(status: Option<&'a SidecarStatus>, own: &'a str, revision: &str, stable: Option<&str>) -> &'a str {
    let Some(SidecarStatus { image: known, failed, .. }) = status else { return own };
    let preferred = if stable == Some(revision) { [known, own] } else { [own, known] };
    // If both have failed the registry may be down, and the kubelet goes on trying.
    preferred.into_iter().find(|image| failed.iter().all(|failed| failed.image != *image)).unwrap_or(known)
}

/// Replaces the pods whose sidecar does not start, if the next would get another image.
pub fn replace_failed(seats: &Seats, status: Option<&SidecarStatus>) -> Vec<Proposal> {
    let why = |pod: &Pod| {
        let stable = seats.rollout().last_proved(seats.resource.revision);
        let (image, next) =
            (&pod.sidecar.as_ref()?.image, choose(status, seats.resource.sidecar_image, &pod.revision, stable));
        let is_due = pod.is_present() && has_failed(pod, status?, seats.now) && image != next;
        is_due.then(|| format!("its sidecar's image {image} cannot be pulled or started, so the next pod gets {next}"))
    };
    let mut proposals = Vec::new();
    for seat in seats.iter() {
        if let Some((pod, why)) = seats.successor_pod(seat).and_then(|pod| Some((pod, why(pod)?))) {
            proposals.push(SeatEvent::StartSuccessor(pod.revision.clone(), seats.now).to(seat));
            proposals.push(Proposal::Note(Reason::PodFailing, format!("Replacing waiting pod {}: {why}", pod.name)));
        }
        if seat.is_in_use()
            && let Some(why) = seats.pod(seat).and_then(why)
        {
            proposals.extend(replace(seat, StopReason::Unhealthy, &why));
        }
    }
    proposals
}
