//! From the last release to this build, and from this build to a later one. `make upgrade` runs these, one at a time.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::command::{Process, Run, kubectl, lab, repository};
use crate::harness::journal::Happening;
use crate::harness::objects::{Pod, items};
use crate::harness::resource::merged;
use crate::harness::topic::Topic;
use crate::harness::volumes::mount_state;
use crate::harness::wait::throughout;
use crate::harness::{Client, Scene, ensure, eventually, operator};
use crate::surface::list::recording;

const RELEASED_IMAGE: &str = "localhost/evenkeel:released";
const PRESENT_IMAGE: &str = "localhost/evenkeel:dev";
const EXITS_WHEN_TOLD: [(&str, &str); 1] = [("LAB_STOP_AFTER_FILE", "/journal/$(EVENKEEL_CLIENT_ID).exit")];
const PARTITIONS: usize = 6;
/// Longer than a new leader waits before it acts on what it finds.
const WATCH: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Gate,
    Relay,
    Cold,
    Surge,
    /// With the gate.
    TemplateRef,
    /// With a Cold handover.
    Claims,
}

impl Kind {
    fn handover(self) -> &'static str {
        match self {
            Self::Gate | Self::Relay | Self::TemplateRef => "Warm",
            Self::Cold | Self::Claims => "Cold",
            Self::Surge => "Surge",
        }
    }
}

/// A group that the released operator made.
struct Group {
    scene: Scene,
    topic: Topic,
    load: Process,
    kind: Kind,
    size: usize,
}

/// All that an upgrade must leave as it is.
#[derive(Debug, PartialEq)]
struct State {
    /// Each pod's name and UID, whether it is being stopped, and the ids of its containers, which a restart changes.
    pods: Vec<Value>,
    rebalances: usize,
    revision: Value,
    /// The UIDs of its stored revisions and its claims.
    stored: String,
}

impl Group {
    fn start(first: &Scene, kind: Kind, size: usize, variables: &[(&str, &str)]) -> Self {
        let scene = first.neighbour(&format!("upgrade-{kind:?}").to_lowercase());
        let topic = scene.topic("orders", PARTITIONS as u32);
        let mut template = scene.template(Client::Librdkafka, variables);
        template["spec"]["terminationGracePeriodSeconds"] = 600.into();
        let mut spec = json!({
            "topics": [topic.name], "consumer": {"assignor": "CooperativeSticky"}, "scaling": {"maxReplicas": size},
            "rollout": {"handover": kind.handover(), "batchSize": 1},
        });
        if kind == Kind::Relay {
            spec["consumer"]["relay"] = json!({});
        }
        if kind == Kind::Claims {
            spec["volumeClaimTemplates"] = scene.offer_volumes(size);
            mount_state(&mut template);
        }
        if kind == Kind::TemplateRef {
            let labels = json!({"app": "orders"});
            template["metadata"] = json!({"labels": labels});
            let source = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": template});
            scene.apply_object("apps/v1", "Deployment", "orders", source);
            spec["templateRef"] = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "orders"});
        } else {
            spec["template"] = template;
        }
        scene.apply(spec);
        Self { load: topic.produce_steadily(2), scene, topic, kind, size }
    }

    fn roll(&self) {
        if self.kind == Kind::TemplateRef {
            self.change_deployment(&["set", "env", "deployment/orders", "BUILD=2"]);
        } else {
            self.scene.roll();
        }
    }

    fn return_to_first_revision(&self) {
        if self.kind == Kind::TemplateRef {
            self.change_deployment(&["rollout", "undo", "deployment/orders"]);
        } else {
            self.scene.evenkeel(&["rollout", "undo", &self.scene.name, "--to-revision=1"]).run();
        }
    }

    /// The resource's generation stays, so only its revision shows that the operator has seen the change.
    fn change_deployment(&self, command: &[&str]) {
        let before = self.state().revision;
        self.scene.kubectl(command).run();
        eventually("the operator follows the Deployment", || self.state().revision != before);
    }

    /// Evicts a pod, and sees that it worked until its successor had started.
    fn assert_warm_eviction(&self) {
        let before = self.await_working();
        self.scene.try_evict(&before[0]).unwrap();
        eventually("the evicted pod is gone", || self.scene.pods().iter().all(|pod| pod.uid() != before[0].uid()));
        let successor = self.await_working().into_iter().find(|pod| pod.seat() == before[0].seat()).unwrap();
        let journal = self.scene.journal();
        let last = |event, pod: &Pod| journal.of(event).rfind(|entry| entry.pod == pod.name()).unwrap().at;
        assert!(last(Happening::Started, &successor) < last(Happening::Revoked, &before[0]), "{:?}", self.kind);
    }

    #[track_caller]
    fn await_working(&self) -> Vec<Pod> {
        self.scene.await_working(self.size, PARTITIONS)
    }

    fn state(&self) -> State {
        let pod = |pod: &Pod| {
            let status = &pod.0["status"];
            let containers = items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
            let containers: Vec<_> = containers.map(|container| &container["containerID"]).collect();
            json!([pod.name(), pod.uid(), pod.is_terminating(), containers])
        };
        State {
            pods: self.scene.pods().iter().map(pod).collect(),
            rebalances: self.scene.group.rebalances(),
            revision: self.scene.resource()["status"]["revision"].take(),
            stored: self
                .scene
                .kubectl(&["get", "controllerrevisions,pvc", "-ojsonpath={.items[*].metadata.uid}"])
                .run(),
        }
    }

    /// Rolls the first seat, and stops in the middle of the second one's handover.
    fn roll_half_way(&self) {
        self.scene.patch(self.scene.with_variables(&[]));
        let stopping = || self.scene.pods().into_iter().find(Pod::is_terminating);
        let first = eventually("the first holder is being stopped", stopping);
        self.let_exit(&first);
        eventually("the second is being stopped", || stopping().is_some_and(|pod| pod.uid() != first.uid()));
        if self.kind.handover() == "Warm" {
            self.scene.await_waiting_successor();
        }
        eventually("all its pods have started", || {
            self.scene.pods().iter().all(|pod| pod.0["status"]["containerStatuses"][0]["containerID"].is_string())
        });
    }

    fn let_exit(&self, pod: &Pod) {
        std::fs::write(self.scene.directory.join(format!("{}.exit", pod.name())), "").unwrap();
    }

    #[track_caller]
    fn assert_sidecars_are(&self, image: &str) {
        if self.kind.handover() == "Warm" {
            for pod in self.scene.pods() {
                assert_eq!(pod.0["spec"]["initContainers"][0]["image"], image, "{}", pod.name());
            }
        }
    }
}

fn assert_operator_is(image: &str) {
    operator::await_rollout();
    assert_eq!(operator::leader().0["spec"]["containers"][0]["image"], image);
}

/// Returns once the leader has made a pass over each group.
fn upgrade(groups: &[&Group]) {
    // With the release's own values, a template that depends on a new one fails here as it would for a user.
    let image_id = || operator::leader().0["status"]["containerStatuses"][0]["imageID"].take();
    let released = image_id();
    lab(&["deploy", "--reuse-values", "--set=image.tag=dev"]).run();
    assert_operator_is(PRESENT_IMAGE);
    assert_ne!(image_id(), released, "both tags name one image");
    for group in groups {
        let series = format!("evenkeel_group_replicas{{group=\"{}\"", group.scene.name);
        eventually("the new leader attends to the group", || operator::metric(&series) > 0.0);
    }
}

#[test]
fn an_upgrade_from_the_last_release_disturbs_no_group_and_keeps_its_history() {
    let first = Scene::alone("upgrade");
    lab(&["deploy-released"]).run();
    assert_operator_is(RELEASED_IMAGE);
    let kinds = [Kind::Gate, Kind::Relay, Kind::TemplateRef, Kind::Claims, Kind::Surge];
    let resting = kinds.map(|kind| Group::start(&first, kind, 2, &[]));
    let rolling = [Kind::Gate, Kind::Cold].map(|kind| Group::start(&first, kind, 3, &EXITS_WHEN_TOLD));
    let groups: Vec<_> = resting.iter().chain(&rolling).collect();
    let first_pods: Vec<_> = groups.iter().map(|group| group.await_working()).collect();
    let rebalances: Vec<_> = groups.iter().map(|group| group.scene.group.rebalances()).collect();
    assert!(!rebalances.contains(&0), "the broker's log shows no rebalance at all");
    rolling.iter().for_each(Group::roll_half_way);
    groups.iter().for_each(|group| group.assert_sidecars_are(RELEASED_IMAGE));

    let before: Vec<_> = groups.iter().map(|group| group.state()).collect();
    let is_untouched = |count: usize| {
        groups.iter().zip(&before).take(count).try_for_each(|(group, before)| {
            let now = group.state();
            ensure(now == *before, format!("{before:#?} became {now:#?}"))
        })
    };
    upgrade(&groups);
    throughout(WATCH, "every group is as it was", || is_untouched(groups.len()));

    for group in &rolling {
        let (pods, revision) = (group.scene.pods(), group.state().revision);
        pods.iter().for_each(|pod| group.let_exit(pod));
        let rolled = group.await_working();
        assert!(rolled.iter().all(|pod| pod.revision() == revision && pod.restarts() == 0), "{rolled:?}");
        // The pod that had taken over stays, and so does the successor that was waiting at the released gate.
        for pod in pods.iter().filter(|pod| pod.revision() == revision) {
            assert!(rolled.iter().any(|kept| kept.uid() == pod.uid()), "{pod:?} is not among {rolled:?}");
        }
    }
    is_untouched(resting.len()).unwrap();

    // A group keeps its sidecar's image until its next rollout, so this operator drives the released sidecars.
    for group in resting.iter().filter(|group| matches!(group.kind, Kind::Gate | Kind::Relay)) {
        group.assert_warm_eviction();
        group.assert_sidecars_are(RELEASED_IMAGE);
    }

    groups.iter().for_each(|group| group.roll());
    for group in &groups {
        group.await_working();
        group.assert_sidecars_are(PRESENT_IMAGE);
        group.return_to_first_revision();
    }
    for ((group, first_pods), rebalances) in groups.iter().zip(first_pods).zip(rebalances) {
        let pods = group.await_working();
        assert!(pods.iter().all(|pod| pod.revision() == first_pods[0].revision()), "{pods:?}");
        assert_eq!(group.scene.events_for("SeatsRebuilt"), [""; 0], "the stored seats were not understood");
        if group.kind == Kind::Claims {
            assert!(pods.iter().map(Pod::claim).eq(first_pods.iter().map(Pod::claim)), "{pods:?}");
        }
        if group.kind != Kind::Surge {
            assert_eq!(group.scene.group.rebalances(), rebalances, "{:#?}", group.scene.group.log_lines());
        }
    }
    for Group { scene, topic, load, .. } in resting.into_iter().chain(rolling) {
        load.finish();
        scene.assert_nothing_lost(&topic);
    }
}

#[test]
#[ignore = "`make record-released` runs it on the release"]
fn record_what_the_release_stores() {
    let large = Scene::new("large");
    assert_operator_is(RELEASED_IMAGE);
    let rolling = Group::start(&large, Kind::Gate, 3, &EXITS_WHEN_TOLD);
    let [relay, claims, template_ref, rolled_back] =
        [Kind::Relay, Kind::Claims, Kind::TemplateRef, Kind::Gate].map(|kind| Group::start(&large, kind, 2, &[]));
    for group in [&rolling, &relay, &claims, &template_ref, &rolled_back] {
        group.await_working();
    }
    rolled_back.scene.patch(rolled_back.scene.with_variables(&[("LAB_CRASH_ON_RECORD", "1")]));
    rolled_back.scene.await_message("Stalled", "True", "RolloutAborted", "is back");
    eventually("only the stable revision has pods", || {
        let (pods, stable) = (rolled_back.scene.pods(), rolled_back.scene.resource()["status"]["goodRevision"].take());
        pods.len() == rolled_back.size && pods.iter().all(|pod| pod.is_ready() && pod.revision() == stable)
    });
    rolling.roll_half_way();
    // Enough seats to be packed, for pods that no node takes.
    let template = json!({"spec": {"nodeSelector": {"no": "such"}}});
    large.run_on(&large.topic("orders", 101), json!({"template": template, "scaling": {"maxReplicas": 101}}));
    eventually("its seats are packed", || large.resource()["status"]["packedSeats"].is_string());

    let objects = |Group { scene, .. }: &Group| {
        let get = |kind| scene.kubectl(&["get", kind, "--output=json"]).json()["items"].take();
        json!({"resource": scene.resource(), "revisions": get("controllerrevisions"), "pods": get("pods"), "claims": get("pvc")})
    };
    let stored = json!({
        "rolling": objects(&rolling),
        "relay": objects(&relay),
        "claims": objects(&claims),
        "templateRef": objects(&template_ref),
        "rolledBack": objects(&rolled_back),
        "large": {"resource": large.resource()},
    });
    let commit = recording().unwrap().file_name().unwrap().to_str().unwrap()[..7].to_owned();
    // The journal's directory is part of the revisions' hashes, so it stays as it is.
    let file = repository().join(format!("tests/released/stored/{commit}.yaml"));
    std::fs::write(file, serde_yaml::to_string(&stored).unwrap()).unwrap();
    rolling.scene.pods().iter().for_each(|pod| rolling.let_exit(pod));
}

/// The CRD with two fields that this build does not know, until this is dropped.
struct LaterCrd;

impl LaterCrd {
    fn install() -> Self {
        Self::change("add");
        Self
    }

    fn change(verb: &str) {
        let spec = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";
        let field = |path| json!({"op": verb, "path": format!("{spec}/{path}"), "value": {"type": "string"}});
        let patch = json!(["later", "rollout/properties/later"].map(field)).to_string();
        kubectl(&["patch", "crd", "consumergroups.kafka.evenkeel.dev", "--type=json", "--patch", &patch]).run();
    }
}

impl Drop for LaterCrd {
    fn drop(&mut self) {
        Self::change("remove");
    }
}

#[test]
fn undo_keeps_the_fields_of_a_later_release() {
    let scene = Scene::alone("later");
    lab(&["deploy"]).run();
    let _crd = LaterCrd::install();
    let spec = json!({
        "topics": ["orders"], "consumer": {"assignor": "cooperative-sticky"}, "scaling": {"mode": "Manual"}, "replicas": 0,
        "template": scene.template(Client::Librdkafka, &[]), "later": "kept", "rollout": {"later": "kept"},
    });
    eventually("the new fields are accepted", || scene.try_apply(spec.clone()));
    let await_revisions = |count: usize| {
        eventually("the revision is stored", || scene.rollout("history").lines().count() == count + 1);
    };
    await_revisions(1);
    let first = scene.resource()["spec"].take();

    scene.patch(json!({
        "topics": null, "topicPattern": "o.*", "consumer": {"maxPollRecords": 5}, "rollout": {"handover": "Cold"},
        "template": {"metadata": {"labels": {"new": "yes"}}, "spec": {"volumes": null}},
    }));
    await_revisions(2);
    scene.rollout("undo");
    assert_eq!(scene.resource()["spec"], first);

    let stored = scene.kubectl(&["get", "controllerrevisions", "-ojson"]).json();
    let mut later = items(&stored["items"]).find(|it| it["data"]["topicPattern"] == "o.*").unwrap().clone();
    later["metadata"] = merged(
        json!({"name": "later", "labels": later["metadata"]["labels"], "ownerReferences": later["metadata"]["ownerReferences"]}),
        json!({"labels": {"kafka.evenkeel.dev/revision": "0123456789"}}),
    );
    (later["revision"], later["data"]["consumer"]["later"]) = (json!(0), json!("hashed"));
    scene.kubectl(&["create", "--filename=-"]).try_with_input(&later.to_string()).unwrap();
    let refusal = scene.evenkeel(&["rollout", "undo", &scene.name, "--to-revision=0"]).try_run().unwrap_err();
    assert!(refusal.contains("stored by a newer release"), "{refusal}");
    assert_eq!(scene.resource()["spec"], first);
}
