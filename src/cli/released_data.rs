//! What the last release stored opens whole. `make record-released` took these objects from a cluster that it ran:
//! a Warm group in the middle of a handover, and a group so large that its seats are packed.

use base64::{Engine, engine::general_purpose::STANDARD};
use k8s_openapi::api::{apps::v1::ControllerRevision, core::v1::Pod};
use kube::ResourceExt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    api::{ConsumerGroup, Identity},
    controller::{history, pod_view},
    plan::Gate,
};

fn stored<T: DeserializeOwned>(name: &str) -> T {
    let mut all: Value = serde_yaml::from_str(include_str!("../../tests/released/stored.yaml")).unwrap();
    serde_json::from_value(all[name].take()).unwrap()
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
    for name in ["rolling", "large"] {
        let group: ConsumerGroup = stored(name);
        assert_whole(&stored(name), &json!(group), name);
        assert_eq!(Some(group.spec.revision().unwrap()), group.status.unwrap().revision);
    }
}

#[test]
fn packed_seats_unpack() {
    let mut status = stored::<ConsumerGroup>("large").status.unwrap();
    let packed = STANDARD.decode(status.packed_seats.as_ref().unwrap()).unwrap();
    let seats = serde_json::from_slice(&miniz_oxide::inflate::decompress_to_vec_zlib(&packed).unwrap()).unwrap();
    status.unpack_seats();
    assert_eq!(status.seats.len(), 101);
    assert_whole(&seats, &json!((status.next_seat, status.seats)), "packedSeats");
}

#[test]
fn revisions_give_the_specs_that_they_were_made_from() {
    let (group, revisions): (ConsumerGroup, Vec<ControllerRevision>) = (stored("rolling"), stored("revisions"));
    let identity = Identity::new(&group.name_any(), &group.uid().unwrap());
    assert_eq!(revisions.len(), 2);
    for revision in &revisions {
        let (name, content) = (history::name_of(revision).unwrap(), history::content(revision).unwrap());
        assert_eq!(content.applied_to(group.spec.clone()).revision().unwrap(), name);
        assert_eq!(identity.revision_name(name), revision.name_any());
    }
}

#[test]
fn pods_are_found_in_their_seats_and_at_their_gates() {
    let (group, pods): (ConsumerGroup, Vec<Pod>) = (stored("rolling"), stored("pods"));
    let identity = Identity::new(&group.name_any(), &group.uid().unwrap());
    let (seats, mut waiting) = (&group.status.as_ref().unwrap().seats, 0);
    for object in &pods {
        assert_eq!(pod_view::owner(object), group.metadata.uid.as_deref());
        let pod = pod_view::view(object, false).unwrap();
        assert_eq!(identity.pod_name(pod.seat, Identity::turn_of(&pod.name)), pod.name);
        let seat = seats.iter().find(|seat| seat.number == pod.seat).unwrap();
        if seat.pod == pod.name {
            assert!(pod.has_id && pod.gate == Some(Gate::Open), "{pod:?}");
        } else {
            let successor = seat.successor.as_ref().unwrap();
            assert_eq!((&successor.pod, &successor.revision), (&pod.name, &pod.revision));
            waiting += usize::from(pod.gate == Some(Gate::Waiting));
        }
    }
    assert!(waiting > 0);
}
