//! The decisions that a step makes around the plan.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{
    apps::v1::ControllerRevision, core::v1::PersistentVolumeClaim, policy::v1::PodDisruptionBudget,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Inputs, Memory, StatusWrite, Step, Write,
    claims::{self, ClaimWrite},
    events::RecentWarnings,
    failure,
    pods_of::PodsOfLink,
    references::{Deployment, References, ScaleToZero},
    revisions,
    rivals::Rivals,
    step,
};
use crate::{
    api::{self, ConsumerGroup, Identity, PodTemplate, Problem, Status, VolumeStatus},
    group::{
        lag::PartitionLag,
        names::Protocol,
        snapshot::{Member, Snapshot, State},
    },
    plan::{Action, Life, Note, Outcome, Pod, Reason, Workload},
};

fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn template(image: &str) -> Value {
    json!({"spec": {"containers": [{"name": "app", "image": image}]}})
}

fn group(mut spec: Value) -> ConsumerGroup {
    spec["topics"] = json!(["orders"]);
    parse(json!({"metadata": {"name": "orders", "namespace": "shop", "uid": "abcde", "generation": 1}, "spec": spec}))
}

/// A spec for one pod, with these fields besides.
fn one_pod(fields: Value) -> Value {
    let mut spec = json!({"scaling": {"mode": "Manual"}, "replicas": 1, "rollout": {"handover": "Cold"}});
    spec["template"] = template("app:1");
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    spec
}

/// One resource, and the inputs that the tests vary. Every status write succeeds, and no record ever arrives.
struct Fixture {
    group: ConsumerGroup,
    stored: Status,
    memory: Memory,
    now: Timestamp,
    pods: Vec<Pod>,
    deleted: bool,
    freeze: Option<Problem>,
    kafka_problem: Option<Problem>,
    deployment: Option<Result<Deployment, Problem>>,
    shared_pods: Option<Workload>,
    needs_of_others: Vec<(String, u32)>,
    rivals: Rivals,
    revisions: Option<Vec<ControllerRevision>>,
    budget: Option<Option<PodDisruptionBudget>>,
    claims: Option<Vec<PersistentVolumeClaim>>,
    /// The Events that have been published.
    events: Vec<Note>,
}

impl Fixture {
    #[rustfmt::skip]
    fn new(spec: Value) -> Self {
        let now = "2027-01-01T00:00:00Z".parse().unwrap();
        Self {
            group: group(spec), stored: Status::default(), memory: Memory::new(now), now, pods: Vec::new(),
            deleted: false, freeze: None, kafka_problem: None, deployment: None, shared_pods: None,
            needs_of_others: Vec::new(), rivals: Rivals::default(), revisions: None, budget: None, claims: None,
            events: Vec::new(),
        }
    }

    /// A second later.
    fn step(&mut self) -> Step {
        self.now += SignedDuration::from_secs(1);
        let (identity, mut group) = (Identity::new("orders", "abcde"), self.group.clone());
        let mut references = References::default();
        if let Some(found) = &self.deployment {
            references.follow_deployment(&mut group.spec, &self.stored, "app", found.as_ref(), None);
        }
        let (revision, snapshot) = (group.spec.revision(), self.snapshot(&identity));
        let inputs = Inputs {
            revision: revision.as_deref(),
            references,
            deleted: self.deleted,
            pods: &self.pods,
            snapshot: Some(&snapshot),
            kafka_problem: self.kafka_problem.as_ref(),
            freeze: self.freeze.as_ref(),
            shared_pods: self.shared_pods,
            needs_of_others: &self.needs_of_others,
            rivals: self.rivals.clone(),
            revisions: self.revisions.as_deref(),
            budget: self.budget.as_ref().map(Option::as_ref),
            claims: self.claims.as_deref(),
            ..Inputs::new(&identity, &group, &self.stored)
        };
        let step = step(&inputs, &mut self.memory, self.now);
        let is_written = step.write != StatusWrite::Unneeded;
        if is_written {
            self.stored = step.status.clone();
        }
        step.commit(&mut self.memory, is_written.then_some(self.now));
        for action in &step.effects.actions {
            if let Action::Create { pod, seat, revision } = action {
                let (name, uid, revision) = (pod.clone(), pod.clone(), revision.clone());
                self.pods.push(Pod {
                    name,
                    uid,
                    seat: *seat,
                    revision,
                    created: self.now,
                    has_id: true,
                    ..Pod::default()
                });
            }
            self.memory.plan.record(action, &Outcome::Done, self.now);
        }
        self.events.extend(self.memory.warnings.without_repeats(step.events.clone(), self.now));
        step
    }

    fn steps(&mut self, count: usize) -> Vec<Step> {
        (0..count).map(|_| self.step()).collect()
    }

    /// Each Ready pod is a member, and has the partition of its seat's number.
    fn snapshot(&self, identity: &Identity) -> Snapshot {
        let member = |pod: &Pod| Member {
            id: pod.name.clone(),
            instance_id: Some(identity.instance_id(pod.seat)),
            subscription: ["orders".into()].into(),
            assignment: [("orders".into(), [pod.seat as i32].into())].into(),
            ..Member::default()
        };
        let members: Vec<_> = self.pods.iter().filter(|pod| pod.ready_since.is_some()).map(member).collect();
        let partition =
            PartitionLag { start: Some(0), end: Some(0), commit: Some(0), lag: Some(0), ..Default::default() };
        Snapshot {
            started: self.now,
            state: if members.is_empty() { State::Empty } else { State::Stable },
            protocol: Some(Protocol::Classic),
            members,
            topics: [("orders".into(), vec![partition])].into(),
            ..Snapshot::default()
        }
    }

    fn start_pods(&mut self) {
        for pod in &mut self.pods {
            (pod.life, pod.scheduled, pod.ready_since) =
                (Life::Running { since: self.now }, Some(self.now), Some(self.now));
        }
    }

    fn reason_of(&self, condition: &str) -> &str {
        &self.stored.condition(condition).unwrap().reason
    }
}

fn beside_a_deployment(take_over: bool, replicas: u64) -> Fixture {
    let reference = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"});
    let scaling = json!({"mode": "Manual", "takeOver": take_over});
    let mut fixture = Fixture::new(one_pod(json!({"template": null, "templateRef": reference, "scaling": scaling})));
    let template = PodTemplate(template("app:1"));
    fixture.deployment = Some(Ok(Deployment { template, generation: Some(1), replicas, paused: false }));
    fixture
}

fn scales_to_zero(steps: &[Step]) -> bool {
    steps.iter().any(|step| step.effects.scale_to_zero.is_some())
}

#[test]
fn a_deployment_is_scaled_to_zero_once_the_own_pods_are_ready_and_never_again() {
    let mut fixture = beside_a_deployment(true, 3);
    assert!(!scales_to_zero(&fixture.steps(60)));
    assert_eq!(fixture.reason_of("TemplateFollowed"), "TakingOver");
    fixture.start_pods();
    let last = fixture.steps(120).pop().unwrap();
    assert_eq!(last.effects.scale_to_zero, Some(ScaleToZero { deployment: "app".into(), replicas: 3 }));
    assert_eq!(last.write, StatusWrite::Required);

    fixture.freeze = Some(Problem::new("Frozen", "frozen"));
    assert!(!scales_to_zero(&fixture.steps(5)));
    fixture.freeze = None;

    // The Deployment still shows three replicas, as if someone had scaled it up again at once.
    fixture.memory.scaled_to_zero = Some("app".into());
    assert!(!scales_to_zero(&fixture.steps(5)));
    fixture.memory = Memory::new(fixture.now);
    assert!(!scales_to_zero(&fixture.steps(120)));
    assert_eq!(fixture.reason_of("TemplateFollowed"), "DeploymentRunning");
}

#[test]
fn a_deployment_is_left_alone_without_take_over_and_counts_as_taken_over_at_zero() {
    for (take_over, replicas) in [(false, 3), (true, 0)] {
        let mut fixture = beside_a_deployment(take_over, replicas);
        fixture.steps(5);
        fixture.start_pods();
        assert!(!scales_to_zero(&fixture.steps(120)));
        assert_eq!(fixture.stored.template_ref.unwrap().taken_over, take_over);
    }
}

#[test]
fn a_template_that_cannot_be_read_stops_no_pod() {
    let mut fixture = beside_a_deployment(false, 0);
    fixture.steps(5);
    fixture.start_pods();
    fixture.steps(60);
    fixture.deployment = Some(Err(Problem::new("DeploymentMissing", "gone")));
    assert!(fixture.steps(60).iter().all(|step| step.effects == Default::default()));
    assert_eq!((fixture.reason_of("TemplateFollowed"), fixture.stored.seats.len()), ("DeploymentMissing", 1));
}

#[test]
fn a_missing_connection_leaves_its_last_settings_in_use_or_else_withholds_the_template() {
    let spec = || group(one_pod(json!({"kafkaRef": {"name": "main"}}))).spec;
    let (mut references, mut kept) = (References::default(), spec());
    references.follow_connection(&mut kept, None, Some(&parse(json!({"bootstrapServers": "kafka"}))));
    assert!(kept.kafka.bootstrap_servers == "kafka" && kept.template.is_some() && references.missing.is_none());
    assert!(format!("{:?}", references.condition(&kept, false)).contains("ConnectionMissing"));

    let (mut references, mut withheld) = (References::default(), spec());
    references.follow_connection(&mut withheld, None, None);
    assert_eq!((withheld.revision(), references.missing.unwrap().reason), (None, "ConnectionMissing"));
}

#[test]
fn status_is_written_for_an_effect_and_not_when_nothing_has_changed() {
    let mut fixture = Fixture::new(one_pod(json!({"disruptionBudget": {"maxUnavailable": 1}})));
    fixture.steps(5);
    fixture.start_pods();
    assert_eq!(fixture.steps(120).pop().unwrap().write, StatusWrite::Unneeded);
    fixture.budget = Some(None);
    assert_eq!(fixture.step().write, StatusWrite::Required);
}

#[test]
fn a_change_of_lag_alone_waits_for_fifteen_seconds_after_the_last_write() {
    let mut fixture = Fixture::new(json!({}));
    fixture.steps(60);
    let mut seconds_until_written = || {
        fixture.stored.lag = Some(7);
        1 + (0..60).position(|_| fixture.step().write == StatusWrite::Figures).unwrap()
    };
    seconds_until_written();
    assert_eq!(seconds_until_written(), 15);
}

#[test]
fn a_frozen_or_deleted_resource_has_none_of_its_objects_changed() {
    for (is_frozen, deleted) in [(false, false), (true, false), (false, true)] {
        let mut fixture = with_claims("Delete");
        fixture.group.spec.disruption_budget = Some(parse(json!({"maxUnavailable": 1})));
        (fixture.revisions, fixture.budget, fixture.claims) = (Some(vec![]), Some(None), Some(vec![claim("data", 0)]));
        (fixture.freeze, fixture.deleted) = (is_frozen.then(|| Problem::new("Frozen", "frozen")), deleted);
        let Step { record_revision, effects, .. } = fixture.step();
        let writes = [record_revision.is_some(), effects.budget.is_some(), !effects.update_claims.is_empty()];
        assert_eq!(writes, [!is_frozen && !deleted; 3]);
    }
}

#[test]
fn the_budget_follows_the_spec() {
    let mut fixture = Fixture::new(one_pod(json!({"disruptionBudget": {"maxUnavailable": 1}})));
    fixture.budget = Some(None);
    let Some(Write::Create(made)) = fixture.step().effects.budget else { panic!("none is created") };
    fixture.budget = Some(Some(*made));
    assert_eq!(fixture.step().effects.budget, None);
    fixture.group.spec.disruption_budget = Some(parse(json!({"maxUnavailable": "25 %"})));
    let Some(Write::Replace(changed)) = fixture.step().effects.budget else { panic!("it is not replaced") };
    assert_eq!(json!(changed.spec)["maxUnavailable"], "25%");
    fixture.group.spec.disruption_budget = None;
    assert!(matches!(fixture.step().effects.budget, Some(Write::Delete(_))));
}

#[test]
fn in_floor_mode_the_budget_counts_from_the_real_size() {
    let group = group(one_pod(json!({"scaling": {"mode": "Floor"}, "disruptionBudget": {"maxUnavailable": "25%"}})));
    let wanted =
        json!(super::disruption_budget::wanted(&group, &Status { target_replicas: Some(10), ..Status::default() }));
    assert_eq!((&wanted["minAvailable"], &wanted["maxUnavailable"]), (&json!(7), &Value::Null));
}

#[test]
fn someone_elses_budget_is_neither_changed_nor_deleted() {
    let mut fixture = Fixture::new(one_pod(json!({"disruptionBudget": {"maxUnavailable": 1}})));
    fixture.budget = Some(Some(parse(json!({"metadata": {"name": "orders"}, "spec": {"maxUnavailable": 7}}))));
    assert!(fixture.steps(5).iter().all(|step| step.effects.budget.is_none()));
    assert_eq!(fixture.events.iter().filter(|event| event.message.contains("someone else's")).count(), 1);
    fixture.group.spec.disruption_budget = None;
    assert_eq!(fixture.step().effects.budget, None);
}

fn with_claims(when_deleted: &str) -> Fixture {
    Fixture::new(one_pod(json!({
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": {}}],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": when_deleted},
    })))
}

fn claim(template: &str, number: u32) -> PersistentVolumeClaim {
    let labels = json!({api::GROUP_LABEL: "orders", api::VOLUME_LABEL: number.to_string()});
    parse(json!({"metadata": {"name": format!("{template}-orders-{number}"), "labels": labels}}))
}

fn owners(claim: &PersistentVolumeClaim) -> Vec<&str> {
    claim.metadata.owner_references.iter().flatten().map(|owner| owner.kind.as_str()).collect()
}

#[test]
fn the_resource_owns_only_the_claims_that_are_to_be_deleted_with_it() {
    let mut fixture = with_claims("Delete");
    fixture.claims = Some(vec![claim("data", 0), claim("removed", 0)]);
    let updated = fixture.step().effects.update_claims;
    assert_eq!([owners(&updated[0]), owners(&updated[1])], [vec!["ConsumerGroup"], vec![]]);
    fixture.claims = Some(updated);
    assert_eq!(fixture.step().effects.update_claims, []);
    fixture.group = with_claims("Retain").group;
    assert!(matches!(&fixture.step().effects.update_claims[..], [released] if owners(released).is_empty()));
}

#[test]
fn a_claim_is_adopted_from_a_stateful_set_but_not_from_another_resource() {
    let (group, wanted) = (with_claims("Retain").group, json!(claim("data", 0)));
    let set = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "orders", "uid": "set"});
    let mut found: PersistentVolumeClaim =
        parse(json!({"metadata": {"name": "data-orders-0", "ownerReferences": [set]}}));
    let Ok(Some(ClaimWrite::Adopt(adopted))) = claims::prepare(&group, &wanted, Some(&found)) else { panic!() };
    assert_eq!((owners(&adopted), &adopted.metadata.labels), (vec![], &claim("data", 0).metadata.labels));
    assert_eq!(claims::prepare(&group, &wanted, Some(&adopted)), Ok(None));
    found.metadata.labels = Some([(api::GROUP_LABEL.into(), "refunds".into())].into());
    assert!(claims::prepare(&group, &wanted, Some(&found)).unwrap_err().contains("ConsumerGroup refunds"));
}

#[test]
fn a_claim_is_not_free_while_a_stateful_set_or_a_foreign_pod_has_it() {
    let set = parse(json!({"replicas": 2, "selector": {}, "template": {}, "volumeClaimTemplates": []}));
    let is_free =
        |volume, pod_exists| claims::check_stateful_set(("orders", Some(&set)), ("pod", pod_exists), volume).is_ok();
    assert_eq!([is_free(1, false), is_free(2, true), is_free(2, false)], [false, false, true]);

    let (group, wanted) = (with_claims("Retain").group, [json!(claim("data", 0))]);
    let is_free = |owner: &str, phase: &str| {
        let owner =
            json!({"apiVersion": "", "kind": "ConsumerGroup", "name": "orders", "uid": owner, "controller": true});
        let pod = parse(json!({
            "metadata": {"labels": {api::GROUP_LABEL: "orders"}, "ownerReferences": [owner]},
            "spec": {"containers": [], "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data-orders-0"}}]},
            "status": {"phase": phase},
        }));
        claims::check_other_pods(&group, &wanted, &[pod]).is_ok()
    };
    assert_eq!(
        [is_free("other", "Running"), is_free("other", "Failed"), is_free("abcde", "Running")],
        [false, true, true]
    );
}

#[test]
fn a_claim_is_deleted_only_while_status_says_so() {
    let group = with_claims("Retain").group;
    let volumes = Some(Box::new(VolumeStatus { deleting: vec![1], ..VolumeStatus::default() }));
    let status = Status { volumes, ..Status::default() };
    let may_delete = |template, number| claims::may_delete(&claim(template, number), &group, &status, &[1, 2]);
    assert_eq!([may_delete("data", 1), may_delete("data", 2), may_delete("removed", 1)], [true, false, false]);
}

#[test]
fn each_revision_is_recorded_with_the_reserved_seats_and_unused_ones_are_pruned() {
    let mut fixture = Fixture::new(one_pod(json!({"rollout": {"revisionHistoryLimit": 1}})));
    let mut stored: Vec<ControllerRevision> = Vec::new();
    let mut pruned = Vec::new();
    for image in ["app:1", "app:2", "app:3"] {
        fixture.group.spec.template = Some(PodTemplate(template(image)));
        fixture.revisions = Some(stored.clone());
        let step = fixture.step();
        let Some(Write::Create(new)) = step.record_revision else { panic!("{image} is not recorded") };
        assert_eq!(revisions::seats_below(&new), Some(if stored.is_empty() { 0 } else { 1000 }));
        stored.push(revisions::with_seats_below(*new, 1000));
        pruned.extend(step.effects.delete_revisions);
    }
    assert_eq!(pruned, [stored[0].metadata.name.clone().unwrap()]);
    fixture.group.spec.template = Some(PodTemplate(template("app:2")));
    fixture.revisions = Some(stored);
    assert!(matches!(fixture.step().record_revision, Some(Write::Replace(old)) if old.revision == Some(4)));
}

#[test]
fn with_lost_status_seat_numbers_go_on_from_the_record_or_else_from_the_clock() {
    let now: Timestamp = "2027-01-01T00:00:00Z".parse().unwrap();
    let first = |stored: Option<&[ControllerRevision]>, now| revisions::first_unused_seat(stored, None, now);
    let of_the_first_release = ControllerRevision::default();
    assert_eq!(first(Some(&[]), now), 0);
    assert_eq!(first(Some(&[revisions::with_seats_below(of_the_first_release.clone(), 2000)]), now), 2000);
    assert!(first(Some(&[of_the_first_release]), now) >= 1_000_000);
    assert_eq!(first(None, now + SignedDuration::from_secs(60)), first(None, now) + 60);
}

#[test]
fn the_resource_that_runs_the_pods_gives_the_others_what_they_need() {
    let mut fixture = Fixture::new(one_pod(json!({"scaling": {"minReplicas": 1}})));
    fixture.needs_of_others = vec![("audit".into(), 2), ("refunds".into(), 3)];
    let link = fixture.steps(30).pop().unwrap().pods_of;
    assert!(matches!(link, PodsOfLink::Runs(Some(Workload { replicas: 3, .. }))), "{link:?}");
    assert!(fixture.stored.size_reason.unwrap().contains("ConsumerGroup refunds needs 3 pods"));
}

#[test]
fn a_need_for_pods_stands_while_kafka_cannot_be_read() {
    let mut fixture = Fixture::new(json!({"podsOf": {"name": "app"}, "scaling": {"minReplicas": 1}}));
    let need = |fixture: &mut Fixture, replicas| {
        fixture.shared_pods = Some(Workload { replicas, pods: replicas });
        let PodsOfLink::Needs { of, pods } = fixture.steps(60).pop().unwrap().pods_of else { panic!() };
        (of, pods)
    };
    assert_eq!(need(&mut fixture, 1), ("app".into(), 1));
    fixture.kafka_problem = Some(Problem::new("BrokerUnreachable", "down"));
    assert_eq!(need(&mut fixture, 8), ("app".into(), 1));
}

#[test]
fn pods_of_a_resource_that_does_not_appear_is_a_stall_after_twenty_seconds() {
    let mut fixture = Fixture::new(json!({"podsOf": {"name": "app"}}));
    fixture.steps(19);
    assert_eq!(fixture.reason_of("Stalled"), "AsExpected");
    fixture.steps(10);
    assert_eq!(fixture.reason_of("Stalled"), "WorkloadMissing");
    assert_eq!(fixture.events.iter().filter(|event| event.reason == Reason::Stalled).count(), 1);
}

#[test]
fn an_hpa_wins_unless_it_is_meant_to_set_the_floor() {
    let rivals = Rivals { autoscaler: Some("HorizontalPodAutoscaler app".into()), ..Rivals::default() };
    let gives_way = |mode| rivals.winner(&group(one_pod(json!({"scaling": {"mode": mode}}))), None, false).is_some();
    assert_eq!(["Auto", "Floor", "Manual"].map(gives_way), [true, false, false]);

    let mut fixture = Fixture::new(one_pod(json!({"scaling": {"minReplicas": 4}})));
    fixture.rivals = rivals;
    assert!(fixture.steps(30).iter().all(|step| step.plan.set_replicas.is_none()));
}

#[test]
fn a_crash_loop_raises_one_warning_with_the_exit_code() {
    let mut fixture = Fixture::new(one_pod(json!({})));
    fixture.steps(5);
    let pod = &mut fixture.pods[0];
    (pod.life, pod.restarts, pod.exit_code, pod.last_exit) = (Life::Crashed, 2, Some(137), Some(fixture.now));
    fixture.steps(60);
    let warnings = Vec::from_iter(fixture.events.iter().filter(|event| event.reason == Reason::PodFailing));
    assert!(matches!(warnings[..], [only] if only.message.contains("code 137")), "{warnings:?}");
}

#[test]
fn a_warning_that_lasts_is_published_every_ten_minutes_and_one_that_recurs_each_time() {
    let published = |event: Note, passes: &[(i64, bool)]| {
        let mut recent = RecentWarnings::default();
        let mut pass = |(minute, has_it): &(i64, bool)| {
            let now = Timestamp::UNIX_EPOCH + SignedDuration::from_mins(*minute);
            !recent.without_repeats(Vec::from_iter(has_it.then(|| event.clone())), now).is_empty()
        };
        Vec::from_iter(passes.iter().filter(|it| pass(it)).map(|(minute, _)| *minute))
    };
    let note = |reason| Note { reason, message: "the same".into() };
    let (lasting, recurring) = ([(0, true), (1, true), (9, true), (10, true)], [(0, true), (1, false), (2, true)]);
    assert_eq!(published(note(Reason::Stalled), &lasting), [0, 10]);
    assert_eq!(published(note(Reason::Stalled), &recurring), [0, 2]);
    assert_eq!(published(failure("the same".into()), &recurring), [0]);
    assert_eq!(published(note(Reason::ScaledUp), &lasting), [0, 1, 9, 10]);
}
