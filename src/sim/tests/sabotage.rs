//! Each check must be able to fail. These break the planner, by doctoring what it sees or what it asks for, and look
//! for a seed on which that very check is the first to fire.

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{Mode, Spec, Status},
    group::snapshot::{Member, Snapshot, State},
    plan::{Action, Gate, Life, Memory, Observation, Plan, Pod, Resource, plan},
    sim::{
        checks::Guarantee::{self, *},
        operator::Planner,
        world::run,
    },
};

const SEEDS: u64 = 500;

#[track_caller]
fn is_caught(guarantee: Guarantee, saying: &str, planner: Planner) {
    let mut violations = (0..SEEDS).filter_map(|seed| run(seed, planner).err());
    let caught = violations.any(|violation| violation.guarantee == guarantee && violation.what.contains(saying));
    assert!(caught, "{guarantee:?} never said {saying:?}");
}

fn with_pods(seen: &Observation, memory: &mut Memory, now: Timestamp, doctor: impl Fn(&mut Pod)) -> Plan {
    let mut pods = seen.pods.to_vec();
    pods.iter_mut().for_each(doctor);
    plan(&Observation { pods: &pods, ..*seen }, memory, now)
}

fn with_snapshot(seen: &Observation, memory: &mut Memory, now: Timestamp, doctor: impl Fn(&mut Snapshot)) -> Plan {
    let mut snapshot = seen.snapshot.cloned();
    snapshot.iter_mut().for_each(doctor);
    plan(&Observation { snapshot: snapshot.as_ref(), ..*seen }, memory, now)
}

fn with_spec(seen: &Observation, memory: &mut Memory, now: Timestamp, doctor: impl Fn(&mut Spec)) -> Plan {
    let mut spec = seen.resource.spec.clone();
    doctor(&mut spec);
    plan(&Observation { resource: Resource { spec: &spec, ..seen.resource }, ..*seen }, memory, now)
}

fn without(mut plan: Plan, mut unwanted: impl FnMut(&Action) -> bool) -> Plan {
    plan.actions.retain(|action| !unwanted(action));
    plan
}

fn with_one(plan: Plan, is_of_kind: impl Fn(&Action) -> bool) -> Plan {
    let mut seen_one = false;
    without(plan, |action| is_of_kind(action) && std::mem::replace(&mut seen_one, true))
}

fn also_removing(seen: &Observation, mut plan: Plan, chosen: impl Fn(&Member) -> bool) -> Plan {
    let members = seen.snapshot.iter().flat_map(|snapshot| &snapshot.members).filter(|member| chosen(member));
    let removal = |member: &Member| Action::Remove { group: None, members: vec![member.clone()], failing_pods: vec![] };
    plan.actions.extend(members.map(removal));
    plan
}

#[test]
fn taking_a_lost_pod_for_exited() {
    is_caught(OneHolder, "may still use", |seen, memory, now| {
        with_pods(seen, memory, now, |pod| {
            if pod.life == Life::Lost {
                pod.life = Life::Exited;
            }
        })
    });
}

#[test]
fn taking_a_running_successor_for_waiting() {
    is_caught(SuccessorFirst, "no successor", |seen, memory, now| {
        with_pods(seen, memory, now, |pod| {
            if pod.gate == Some(Gate::Closed) {
                pod.gate = Some(Gate::Waiting);
            }
        })
    });
}

#[test]
fn removing_nobody() {
    is_caught(NoWaitOnTheDead, "left in the group", |seen, memory, now| {
        without(plan(seen, memory, now), |action| matches!(action, Action::Remove { .. }))
    });
}

#[test]
fn releasing_nobody() {
    is_caught(NoWaitOnTheDead, "not released", |seen, memory, now| {
        without(plan(seen, memory, now), |action| matches!(action, Action::Release { .. }))
    });
}

#[test]
fn taking_any_snapshot_for_new() {
    is_caught(SettledBatches, "no snapshot since", |seen, memory, now| {
        let later = now + SignedDuration::from_secs(1);
        with_snapshot(&Observation { kafka_problem: None, ..*seen }, memory, now, |snapshot| snapshot.started = later)
    });
}

#[test]
fn taking_any_group_for_stable() {
    is_caught(SettledBatches, "in a rebalance", |seen, memory, now| {
        with_snapshot(seen, memory, now, |snapshot| snapshot.state = State::Stable)
    });
}

#[test]
fn saying_go_only_to_a_stable_group() {
    is_caught(SettledBatches, "left waiting", |seen, memory, now| {
        let unsettled = seen.snapshot.is_some_and(|snapshot| snapshot.state == State::Reconciling);
        without(plan(seen, memory, now), |action| unsettled && matches!(action, Action::Go { .. }))
    });
}

#[test]
fn growing_one_pod_at_a_time() {
    is_caught(OneStepResize, "it goes to", |seen, memory, now| {
        let one_more = seen.resource.status.seats.len() as u32 + 1;
        with_spec(seen, memory, now, |spec| spec.replicas = spec.replicas.map(|pods| pods.min(one_more)))
    });
}

#[test]
fn making_one_pod_at_a_time() {
    is_caught(OneStepResize, "only some are made", |seen, memory, now| {
        with_one(plan(seen, memory, now), |action| matches!(action, Action::Create { .. }))
    });
}

#[test]
fn stopping_one_pod_at_a_time() {
    is_caught(OneStepResize, "only some are stopped", |seen, memory, now| {
        with_one(plan(seen, memory, now), |action| matches!(action, Action::Stop { .. }))
    });
}

#[test]
fn saying_go_to_one_pod_at_a_time() {
    is_caught(OneStepResize, "gets go without", |seen, memory, now| {
        with_one(plan(seen, memory, now), |action| matches!(action, Action::Go { .. }))
    });
}

#[test]
fn never_saying_go() {
    is_caught(OneStepResize, "waiting for other new pods", |seen, memory, now| {
        without(plan(seen, memory, now), |action| matches!(action, Action::Go { .. }))
    });
}

#[test]
fn removing_one_member_at_a_time() {
    is_caught(OneStepResize, "removed without", |seen, memory, now| {
        let mut plan = plan(seen, memory, now);
        for action in &mut plan.actions {
            if let Action::Remove { members, .. } = action {
                members.truncate(1);
            }
        }
        plan
    });
}

#[test]
fn never_resizing() {
    is_caught(OneStepResize, "it stays at", |seen, memory, now| {
        let none = |spec: &mut Spec| {
            spec.replicas = Some(if spec.scaling.mode == Mode::Auto { spec.replicas.unwrap_or(0) } else { 0 })
        };
        with_spec(seen, memory, now, none)
    });
}

#[test]
fn taking_an_unreadable_group_for_empty() {
    is_caught(UnknownIsNotZero, "it shrinks", |seen, memory, now| {
        let mut plan = plan(seen, memory, now);
        if seen.kafka_problem.is_some() && seen.resource.spec.scaling.mode == Mode::Auto {
            plan.set_replicas = Some(0);
        }
        plan
    });
}

#[test]
fn making_no_pod_while_kafka_is_away() {
    is_caught(UnknownIsNotZero, "are left with", |seen, memory, now| {
        let away = seen.kafka_problem.is_some();
        without(plan(seen, memory, now), |action| away && matches!(action, Action::Create { .. }))
    });
}

#[test]
fn removing_a_stranger() {
    is_caught(OnlyItsOwn, "is a stranger", |seen, memory, now| {
        let is_strange = |member: &Member| seen.resource.identity.seat_named_in(&member.client_id).is_none();
        also_removing(seen, plan(seen, memory, now), is_strange)
    });
}

#[test]
fn removing_the_living() {
    is_caught(OnlyItsOwn, "is alive", |seen, memory, now| also_removing(seen, plan(seen, memory, now), |_| true));
}

#[test]
fn writing_the_users_replicas() {
    is_caught(OnlyItsOwn, "overwrites", |seen, memory, now| Plan {
        set_replicas: if seen.resource.spec.scaling.mode == Mode::Manual { seen.resource.spec.replicas } else { None },
        ..plan(seen, memory, now)
    });
}

#[test]
fn replacing_the_pods_when_status_is_lost() {
    is_caught(NoNeedlessRestart, "for no reason", |seen, memory, now| {
        let pods = if seen.resource.status.next_seat.is_none() { &[] } else { seen.pods };
        let mut plan = plan(&Observation { pods, ..*seen }, memory, now);
        let unseen = seen.pods[pods.len()..].iter();
        plan.actions.extend(unseen.map(Pod::stop));
        plan
    });
}

#[test]
fn taking_an_earlier_operators_pods_for_outdated() {
    is_caught(NoNeedlessRestart, "for no reason", |seen, memory, now| {
        with_pods(seen, memory, now, |pod| {
            if pod.name.ends_with("-0-p1") && seen.resource.status.good_revision.is_some() {
                pod.revision = "as an earlier release built it".into();
            }
        })
    });
}

#[test]
fn taking_a_ready_pod_for_proof() {
    is_caught(CanaryFirst, "taken for stable", |seen, memory, now| {
        let mut plan = plan(seen, memory, now);
        if let Some(pod) = seen.pods.iter().find(|pod| pod.ready_since.is_some() && !seen.resource.is_outdated(pod)) {
            plan.stable_revision = Some(pod.revision.clone());
        }
        plan
    });
}

#[test]
fn rolling_on_with_no_proof() {
    is_caught(CanaryFirst, "which has not proved itself", |seen, memory, now| {
        let status = Status { good_revision: seen.resource.revision.map(Into::into), ..seen.resource.status.clone() };
        let good_revision = seen.resource.status.good_revision.clone().or(status.good_revision.clone());
        Plan {
            stable_revision: good_revision,
            ..plan(&Observation { resource: Resource { status: &status, ..seen.resource }, ..*seen }, memory, now)
        }
    });
}

#[test]
fn having_no_fallback() {
    is_caught(CanaryFirst, "which has not proved itself", |seen, memory, now| {
        plan(&Observation { resource: Resource { fallback: None, ..seen.resource }, ..*seen }, memory, now)
    });
}

#[test]
fn never_rolling() {
    is_caught(Converges, "", |seen, memory, now| with_spec(seen, memory, now, |spec| spec.rollout.paused = true));
}

#[test]
fn numbering_the_seats_from_zero_when_all_is_lost() {
    is_caught(OneHolder, "may still use", |seen, memory, now| {
        let blind = Observation {
            resource: Resource { first_unused_seat: 0, ..seen.resource },
            snapshot: None,
            pods: &[],
            ..*seen
        };
        plan(if seen.resource.status.next_seat.is_none() { &blind } else { seen }, memory, now)
    });
}

#[test]
fn forgetting_a_refusal() {
    is_caught(OneHolder, "was refused", |seen, memory, now| {
        if memory.creation_is_failing() {
            *memory = Memory::new(now);
        }
        plan(seen, memory, now)
    });
}

#[test]
fn making_no_dry_run() {
    is_caught(SuccessorFirst, "will be refused", |seen, memory, now| {
        plan(&Observation { resource: Resource { refusal: None, ..seen.resource }, ..*seen }, memory, now)
    });
}

#[test]
fn rolling_all_at_once() {
    is_caught(SettledBatches, "batchSize allows", |seen, memory, now| {
        with_spec(seen, memory, now, |spec| spec.rollout.batch_size = serde_json::from_str(r#""100%""#).unwrap())
    });
}

#[test]
fn rolling_while_paused() {
    is_caught(SettledBatches, "is paused", |seen, memory, now| {
        with_spec(seen, memory, now, |spec| spec.rollout.paused = false)
    });
}

#[test]
fn removing_an_id_that_is_being_handed_on() {
    is_caught(FewRebalances, "needs 0", |seen, memory, now| {
        let plan = plan(seen, memory, now);
        let dead: Vec<_> =
            plan.seats.iter().filter(|it| !it.is_retired()).flat_map(|it| it.dead_members.clone()).collect();
        also_removing(seen, plan, |member| dead.contains(&member.id))
    });
}

#[test]
fn taking_a_stopping_pods_relay_for_closed() {
    is_caught(OneHolder, "was given the id", |seen, memory, now| {
        with_pods(seen, memory, now, |pod| {
            pod.sidecar_state.closed = (pod.has_relay && pod.deadline.is_some()).then_some(now)
        })
    });
}

#[test]
fn releasing_an_evicted_holder_at_once() {
    is_caught(HeldForSuccessor, "before its successor", |seen, memory, now| Plan {
        holds: Vec::new(),
        ..plan(seen, memory, now)
    });
}

#[test]
fn holding_every_pod_that_stops() {
    is_caught(HeldForSuccessor, "is held", |seen, memory, now| {
        let stopping = seen.pods.iter().filter(|pod| pod.may_be_held(now));
        Plan { holds: stopping.map(|pod| pod.name.clone()).collect(), ..plan(seen, memory, now) }
    });
}

#[test]
fn waiting_for_kubernetes_to_give_a_node_up() {
    is_caught(UnknownIsNotZero, "lost node", |seen, memory, now| {
        with_pods(seen, memory, now, |pod| pod.cut_off = None)
    });
}
