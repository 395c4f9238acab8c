//! What the releases stored opens whole. `make record-released` took each file's objects from a cluster that its
//! release ran. Both have a Warm group in the middle of a handover, and a group so large that its seats are packed.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use k8s_openapi::api::{
    apps::v1::ControllerRevision,
    core::v1::{PersistentVolumeClaim, Pod},
};
use kube::ResourceExt;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    api::{self, ConsumerGroup, Identity},
    controller::{history, pod_view},
    plan::{self, Gate},
};

const RELEASES: [&str; 2] = [
    include_str!("../../tests/released/stored/d6652ab.yaml"),
    include_str!("../../tests/released/stored/7c05197.yaml"),
];

/// One group's objects.
struct Stored(Value);

impl Stored {
    fn all() -> Vec<(String, Self)> {
        let groups = RELEASES.iter().flat_map(|text| serde_yaml::from_str::<BTreeMap<String, Value>>(text).unwrap());
        groups.map(|(name, objects)| (name, Self(objects))).collect()
    }

    /// From each release that has such a group.
    fn named(wanted: &str) -> Vec<Self> {
        let found: Vec<_> = Self::all().into_iter().filter(|(name, _)| name == wanted).map(|(_, it)| it).collect();
        assert!(!found.is_empty(), "no release stored {wanted}");
        found
    }

    fn list<T: DeserializeOwned>(&self, kind: &str) -> Vec<T> {
        Option::deserialize(&self.0[kind]).unwrap().unwrap_or_default()
    }

    fn group(&self) -> ConsumerGroup {
        ConsumerGroup::deserialize(&self.0["resource"]).unwrap()
    }

    fn identity(&self) -> Identity {
        Identity::new(&self.group().name_any(), &self.group().uid().unwrap())
    }

    fn pods(&self) -> Vec<plan::Pod> {
        self.list("pods").iter().map(|pod| pod_view::view(pod, false).unwrap()).collect()
    }
}

/// Each value that was stored is there again when what was read from it is written.
fn assert_whole(stored: &Value, written: &Value, path: &str) {
    match stored {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| assert_whole(field, &written[name], &format!("{path}.{name}")));
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| assert_whole(item, &written[at], &format!("{path}[{at}]")));
        }
        Value::Number(number) => assert_eq!(written.as_f64(), number.as_f64(), "{path}"),
        value => assert_eq!(written, value, "{path}"),
    }
}

#[test]
fn resources_keep_every_value_and_their_revision() {
    for (name, stored) in Stored::all() {
        let group = stored.group();
        assert_whole(&stored.0["resource"], &json!(group), &name);
        // With a templateRef, the revision depends on the Deployment too.
        if group.spec.template_ref.is_none() {
            assert_eq!(Some(group.spec.revision().unwrap()), group.status.unwrap().revision, "{name}");
        }
    }
}

#[test]
fn packed_seats_unpack() {
    for stored in Stored::named("large") {
        let mut status = stored.group().status.unwrap();
        let packed = STANDARD.decode(status.packed_seats.as_ref().unwrap()).unwrap();
        let seats = serde_json::from_slice(&miniz_oxide::inflate::decompress_to_vec_zlib(&packed).unwrap()).unwrap();
        status.unpack_seats();
        assert_eq!(status.seats.len(), 101);
        assert_whole(&seats, &json!((status.next_seat, status.seats)), "packedSeats");
    }
}

#[test]
fn revisions_give_the_specs_that_they_were_made_from() {
    for (group, stored) in Stored::all() {
        let revisions: Vec<ControllerRevision> = stored.list("revisions");
        for revision in &revisions {
            let (name, content) = (history::name_of(revision).unwrap(), history::content(revision).unwrap());
            assert_eq!(content.applied_to(stored.group().spec).revision().unwrap(), name, "{group}");
            assert_eq!(stored.identity().revision_name(name), revision.name_any());
        }
        for pod in stored.pods() {
            assert!(revisions.iter().any(|it| history::name_of(it) == Some(&pod.revision)), "{pod:?}");
        }
    }
}

#[test]
fn pods_are_found_in_their_seats_and_at_their_gates() {
    for (name, stored) in Stored::all() {
        let (group, mut waiting) = (stored.group(), 0);
        for object in stored.list::<Pod>("pods") {
            assert_eq!(pod_view::owner(&object), group.metadata.uid.as_deref());
        }
        for pod in stored.pods() {
            assert_eq!(stored.identity().pod_name(pod.seat, Identity::pod_number(&pod.name)), pod.name);
            assert_eq!(pod.has_relay, name == "relay");
            let seat = group.status.as_ref().unwrap().seats.iter().find(|seat| seat.number == pod.seat).unwrap();
            if seat.pod == pod.name {
                let gate = if name == "claims" { None } else { Some(Gate::Open) };
                assert!(pod.has_id && pod.gate == gate, "{pod:?}");
            } else {
                let successor = seat.successor.as_ref().unwrap();
                assert_eq!((&successor.pod, &successor.revision), (&pod.name, &pod.revision));
                waiting += usize::from(pod.gate == Some(Gate::Waiting));
            }
        }
        assert_eq!(waiting > 0, name == "rolling", "{name}");
    }
}

#[test]
fn claims_are_found_by_their_seats() {
    for stored in Stored::named("claims") {
        let (group, claims) = (stored.group(), stored.list::<PersistentVolumeClaim>("claims"));
        assert_eq!((stored.pods().len(), claims.len()), (2, 2));
        for pod in stored.pods() {
            let seat = group.status.as_ref().unwrap().seats.iter().find(|seat| seat.pod == pod.name).unwrap();
            let volume = seat.volume.unwrap();
            assert_eq!(pod.volume, Some(volume));
            let name = format!("state-{}", group.spec.claims_suffix(&group.name_any(), volume));
            let labels = claims.iter().find(|claim| claim.name_any() == name).unwrap().labels();
            assert_eq!(
                (&labels[api::GROUP_LABEL], &labels[api::VOLUME_LABEL]),
                (&group.name_any(), &volume.to_string())
            );
        }
    }
}

#[test]
fn a_rollback_still_goes_to_the_stable_revision() {
    for stored in Stored::named("rolledBack") {
        let status = stored.group().status.unwrap();
        let rollout = status.rollout.unwrap();
        assert!(rollout.abort.is_some() && Some(&rollout.revision) != status.revision.as_ref());
        assert_eq!(Some(&rollout.revision), status.good_revision.as_ref());
        assert_eq!(stored.pods().iter().filter(|pod| pod.revision == rollout.revision).count(), 2);
    }
}
