//! When the operator calls one resource's sidecars.
//!
//! A pod whose seat is changing hands, or whose relay is to be steered, gets a task for each call that it needs, which
//! ends when the need does. All other pods are polled for reports, at a limited rate. That also shows a blocked port before the eviction that needs it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use k8s_openapi::api::core::v1 as core;
use kube::{Api, ResourceExt};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::{kubernetes::call_at_once, operator::Operator, pod_view, pods::Owner, sidecar::Sidecar};
use crate::clock;
use crate::group::snapshot::Snapshot;
use crate::plan::{EncodedPlacement, Gate, Pod, SidecarState, Steering};
use crate::sidecar::protocol::{Closed, Request, Steer};

const CALL_INTERVAL: Duration = Duration::from_secs(1);
/// In one [`CALL_INTERVAL`], of one resource's pods.
const MOST_POLLED: usize = 8;
/// A pod from which news is expected is polled less and less often, down to once in this many intervals.
const LONGEST_BACKOFF: u32 = 5;
/// Of the pods from which no news is expected, one is polled this often. They share a template and their NetworkPolicies.
const RELAY_SAMPLE_INTERVAL: Duration = Duration::from_secs(5);
const GATE_SAMPLE_INTERVAL: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct SidecarCalls {
    /// By pod UID.
    tasks: HashMap<(String, SidecarCall), AbortOnDropHandle<()>>,
    /// The digest of the placement that those send.
    placement: String,
    schedule: PollSchedule,
    polling: Option<AbortOnDropHandle<()>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum SidecarCall {
    Hold,
    Release,
    AwaitClosed,
    /// Nothing else shows in time that a waiting successor's node has gone.
    WatchSuccessor,
    /// The same for a pod whose commits are due.
    Probe,
    Place,
    QuickenHeartbeats(Duration),
}

impl SidecarCalls {
    /// `holds` names the pods that the plan holds. The plan was made from these pods and this snapshot.
    pub fn follow(
        &mut self,
        operator: &Arc<Operator>,
        owner: &Owner,
        pods: &[Pod],
        snapshot: Option<&Snapshot>,
        holds: &[String],
        steering: &Steering,
    ) {
        let callee = |pod: &Pod| Callee {
            operator: operator.clone(),
            owner: owner.clone(),
            name: pod.name.clone(),
            uid: pod.uid.clone(),
            placement: steering.placement.clone(),
        };
        let pods: Vec<_> = pods.iter().filter(|pod| !pod.gone && (pod.gate.is_some() || pod.has_relay)).collect();
        let mut earlier = std::mem::take(&mut self.tasks);
        if self.placement != steering.placement.digest && !pods.is_empty() {
            self.placement.clone_from(&steering.placement.digest);
            earlier.retain(|(_, call), _| *call != SidecarCall::Place);
        }
        for pod in &pods {
            for call in handover_calls(pod, holds.contains(&pod.name)).chain(steering_calls(pod, steering)) {
                let key = (pod.uid.clone(), call);
                let start = || AbortOnDropHandle::new(tokio::spawn(callee(pod).repeat(call)));
                let task = earlier.remove(&key).unwrap_or_else(start);
                self.tasks.insert(key, task);
            }
        }
        if self.polling.as_ref().is_none_or(AbortOnDropHandle::is_finished) {
            let members = snapshot.iter().flat_map(|snapshot| &snapshot.members).map(|member| member.id.as_str());
            let due = self.schedule.next_round(&pods, members, Instant::now());
            let polls: Vec<_> = due
                .into_iter()
                .map(|pod| (callee(pod), pod.ready_since.is_some()))
                .map(|(callee, is_ready)| async move { callee.poll(is_ready).await })
                .collect();
            self.polling = (!polls.is_empty()).then(|| {
                AbortOnDropHandle::new(tokio::spawn(async move { drop(futures::future::join_all(polls).await) }))
            });
        }
    }
}

fn handover_calls(pod: &Pod, is_held: bool) -> impl Iterator<Item = SidecarCall> {
    let is_stopping = pod.deadline.is_some();
    let is_waiting = pod.is_held_back() && (pod.gate == Some(Gate::Waiting) || pod.sidecar_state.silent.is_some());
    let calls = [
        (SidecarCall::Hold, is_held),
        (SidecarCall::Release, is_stopping && !is_held && pod.prompt_grace.is_some()),
        (SidecarCall::AwaitClosed, is_stopping && pod.sidecar_state.closed.is_none()),
        (SidecarCall::WatchSuccessor, !is_stopping && is_waiting),
    ];
    calls.into_iter().filter_map(|(call, is_needed)| is_needed.then_some(call))
}

fn steering_calls(pod: &Pod, steering: &Steering) -> impl Iterator<Item = SidecarCall> {
    let interval = if pod.can_be_steered() { steering.heartbeat_interval } else { None };
    let place = steering.placement.is_due_at(pod).then_some(SidecarCall::Place);
    let probe = steering.probes.contains(&pod.name).then_some(SidecarCall::Probe);
    place.into_iter().chain(probe).chain(interval.map(SidecarCall::QuickenHeartbeats))
}

/// Decides which pods to poll.
#[derive(Default)]
struct PollSchedule {
    last_round: Option<Instant>,
    last_sample: Option<Instant>,
    /// By pod UID.
    polled: HashMap<String, Polled>,
    /// The ids of the group's members that no relay has reported.
    unreported: HashSet<String>,
    /// When one was last added to those. Each relay is polled once after that, since the member may be its consumer.
    new_member: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Polled {
    at: Instant,
    /// How many polls in a row were made because news was expected.
    retries: u32,
}

impl PollSchedule {
    fn next_round<'p, 'm>(
        &mut self,
        pods: &[&'p Pod],
        member_ids: impl Iterator<Item = &'m str>,
        now: Instant,
    ) -> Vec<&'p Pod> {
        let has_passed = |since: Option<Instant>, interval| since.is_none_or(|since| now >= since + interval);
        if !has_passed(self.last_round, CALL_INTERVAL) {
            return Vec::new();
        }
        let can_answer = |pod: &&Pod| pod.ready_since.is_some() || (pod.has_relay && pod.running_since().is_some());
        let mut pods: Vec<_> = pods.iter().copied().filter(|pod| pod.is_present()).filter(can_answer).collect();
        let uids: HashSet<_> = pods.iter().map(|pod| &pod.uid).collect();
        self.polled.retain(|uid, _| uids.contains(uid));
        let has_relays = pods.iter().any(|pod| pod.has_relay);
        if has_relays {
            self.look_for_new_members(&pods, member_ids, now);
        }

        let last_poll = |pod: &Pod| self.polled.get(&pod.uid).copied();
        pods.sort_by_key(|pod| (!expects_news(pod), last_poll(pod).map(|polled| polled.at)));
        let is_due = |pod: &&Pod| match last_poll(pod) {
            None => pod.has_relay,
            Some(Polled { at, .. }) if pod.has_relay && Some(at) < self.new_member => true,
            Some(Polled { at, retries }) => {
                expects_news(pod) && now >= at + CALL_INTERVAL * retries.clamp(1, LONGEST_BACKOFF)
            }
        };
        let (mut due, others): (Vec<_>, Vec<_>) = pods.into_iter().partition(is_due);
        due.truncate(MOST_POLLED);
        let sample_interval = if has_relays { RELAY_SAMPLE_INTERVAL } else { GATE_SAMPLE_INTERVAL };
        if due.len() < MOST_POLLED
            && has_passed(self.last_sample, sample_interval)
            && let Some(oldest) = others.into_iter().min_by_key(|pod| last_poll(pod).map(|polled| polled.at))
        {
            due.push(oldest);
            self.last_sample = Some(now);
        }

        for pod in &due {
            let earlier = self.polled.get(&pod.uid).map_or(0, |polled| polled.retries);
            let retries = if expects_news(pod) { earlier.saturating_add(1) } else { 0 };
            self.polled.insert(pod.uid.clone(), Polled { at: now, retries });
            self.last_round = Some(now);
        }
        due
    }

    fn look_for_new_members<'m>(&mut self, pods: &[&Pod], member_ids: impl Iterator<Item = &'m str>, now: Instant) {
        let consumers = pods.iter().flat_map(|pod| &pod.sidecar_state.report).flat_map(|report| &report.consumers);
        let reported: HashSet<_> = consumers.filter_map(|consumer| consumer.member_id.as_deref()).collect();
        let unreported: HashSet<_> = member_ids.filter(|id| !reported.contains(id)).map(String::from).collect();
        if !unreported.is_subset(&self.unreported) {
            self.new_member = Some(now);
        }
        self.unreported = unreported;
    }
}

/// The sidecar did not answer, or it is a relay that has not yet shown a working consumer.
fn expects_news(pod: &Pod) -> bool {
    let works = pod.sidecar_state.report.as_ref().is_some_and(|report| report.has_members() && report.fault.is_none());
    pod.sidecar_state.unreachable.is_some() || (pod.has_relay && !works && pod.gate != Some(Gate::Waiting))
}

struct Callee {
    operator: Arc<Operator>,
    owner: Owner,
    name: String,
    uid: String,
    placement: Arc<EncodedPlacement>,
}

impl Callee {
    /// Only a Ready pod counts as unreachable, since only then is its sidecar known to be up.
    async fn poll(&self, is_ready: bool) {
        let Some(sidecar) = self.operator.pods.sidecar(&self.owner, &self.uid) else { return };
        if !self.fetch_report(&sidecar).await && is_ready {
            self.update(|state| state.unreachable = state.unreachable.or(Some((clock::now(), sidecar.port()))));
        }
    }

    /// Makes the call until it has served its purpose, or the pod has gone.
    async fn repeat(self, call: SidecarCall) {
        let key = &self.operator.options.sidecars.key;
        while let Some(sidecar) = self.operator.pods.sidecar(&self.owner, &self.uid) {
            match call {
                // This is checked here too, because the pass that would end the hold may be stuck in a slow call.
                SidecarCall::Hold if self.operator.pods.may_be_held(&self.owner, &self.uid) => {
                    sidecar.direct(key, &Request::Hold).await;
                }
                SidecarCall::Hold | SidecarCall::Release if sidecar.direct(key, &Request::Release).await => return,
                SidecarCall::AwaitClosed if self.has_closed(&sidecar).await => {
                    return self.update(|state| state.closed = Some(clock::now()));
                }
                SidecarCall::Hold | SidecarCall::Release | SidecarCall::AwaitClosed => {}
                SidecarCall::Probe => self.poll(true).await,
                SidecarCall::Place => {
                    if let Some(report) = sidecar.place(key, &self.placement).await {
                        self.update(|state| state.report = Some(report));
                    }
                }
                SidecarCall::QuickenHeartbeats(interval) => {
                    sidecar.direct(key, &Request::Steer(Steer::QuickenHeartbeats { interval })).await;
                }
                SidecarCall::WatchSuccessor => {
                    let answers = self.fetch_report(&sidecar).await;
                    // A sidecar that has never answered may only be behind a NetworkPolicy.
                    let since = |state: &SidecarState| state.silent.unwrap_or(clock::now());
                    self.update(|state| state.silent = (state.has_answered && !answers).then(|| since(state)));
                }
            }
            sleep(CALL_INTERVAL).await;
        }
    }

    /// Returns whether the sidecar answered.
    async fn fetch_report(&self, sidecar: &Sidecar) -> bool {
        let Some(answer) = sidecar.ask(&self.operator.options.sidecars.key).await else { return false };
        self.update(|state| (state.unreachable, state.has_answered, state.report) = (None, true, answer.report));
        true
    }

    async fn has_closed(&self, sidecar: &Sidecar) -> bool {
        match sidecar.await_closed(&self.operator.options.sidecars.key).await {
            None => false,
            Some(Closed::NoMoreRequests) => true,
            // The pod is read afresh, because the watch may not yet show that its grace period was cut short.
            Some(Closed::Terminated { since_stop }) => {
                let Ok(since_stop) = since_stop.try_into() else { return false };
                let api = Api::<core::Pod>::namespaced(self.operator.client.clone(), &self.owner.0);
                let now = clock::now();
                call_at_once(api.get(&self.name)).await.is_ok_and(|pod| {
                    pod.uid().as_ref() == Some(&self.uid) && pod_view::proves_exit(&pod, since_stop, now)
                })
            }
        }
    }

    fn update(&self, change: impl FnOnce(&mut SidecarState)) {
        self.operator.pods.update_sidecar_state(&self.owner, &self.uid, change);
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::plan::{Life, RelayReport};
    use crate::sidecar::report::{Consumer, ConsumerState, Report};

    /// Ready pods, and the member that each one's relay would report now.
    struct Group {
        schedule: PollSchedule,
        pods: Vec<Pod>,
        members: Vec<String>,
        now: Instant,
    }

    impl Group {
        fn new(size: usize, has_relay: bool) -> Self {
            let (life, ready_since) = (Life::Running { since: Timestamp::UNIX_EPOCH }, Some(Timestamp::UNIX_EPOCH));
            let pod =
                |at: usize| Pod { uid: at.to_string(), has_relay, life: life.clone(), ready_since, ..Pod::default() };
            let (pods, members) = (0..size).map(|at| (pod(at), format!("member-{at}"))).unzip();
            Self { schedule: PollSchedule::default(), pods, members, now: Instant::now() }
        }

        /// Runs ten passes a second. Returns how many calls they made.
        fn run(&mut self, seconds: u32, relays_answer: bool) -> usize {
            let mut calls = 0;
            for _ in 0..seconds * 10 {
                let ids = self.members.iter().map(String::as_str);
                let due = self.schedule.next_round(&Vec::from_iter(&self.pods), ids, self.now);
                let due: Vec<usize> = due.iter().map(|pod| pod.uid.parse().unwrap()).collect();
                calls += due.len();
                for at in due {
                    if relays_answer {
                        let member_id = Some(self.members[at].clone());
                        let consumer = Consumer { state: ConsumerState::Static, member_id, ..Consumer::default() };
                        let report = Report { consumers: vec![consumer], ..Report::default() };
                        self.pods[at].sidecar_state.report = Some(RelayReport::from(report));
                    }
                }
                self.now += Duration::from_millis(100);
            }
            calls
        }

        fn reported(&self) -> Vec<String> {
            let reports = self.pods.iter().flat_map(|pod| &pod.sidecar_state.report);
            reports.filter_map(|report| report.consumers[0].member_id.clone()).collect()
        }
    }

    #[test]
    fn every_relay_reports_soon_and_again_after_a_rejoin_and_is_then_only_sampled() {
        let mut group = Group::new(40, true);
        group.run(5, true);
        assert_eq!(group.reported(), group.members);
        group.members[33] = "rejoined".into();
        group.members.push("a stranger".into());
        group.run(5, true);
        assert_eq!(group.reported(), group.members[..40]);
        assert_eq!(group.run(60, true), 12);
    }

    #[test]
    fn relays_that_never_answer_cost_a_bounded_number_of_calls() {
        assert_eq!(Group::new(1000, true).run(10, false), 10 * MOST_POLLED);
        let mut one = Group::new(1, true);
        one.run(20, false);
        assert!((12..=24).contains(&one.run(60, false)));
    }

    #[test]
    fn gates_are_only_sampled_until_one_does_not_answer() {
        let mut group = Group::new(40, false);
        assert_eq!(group.run(60, false), 3);
        group.pods[0].sidecar_state.unreachable = Some((Timestamp::UNIX_EPOCH, 19_742));
        assert!(group.run(60, false) >= 12);
    }
}
