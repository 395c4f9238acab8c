//! One rollout in the simulated world, and what became of it.

use std::rc::Rc;

use serde_json::{Value, json};

use super::setting::{Flaw, Setting, Trouble};
use crate::api::{Handover, PARTITIONS_READ, Status};
use crate::plan::{Note, Reason};
use crate::sim::app::{self, App};
use crate::sim::chance::Chance;
use crate::sim::cluster::{Deployment, pod::Pod, resource::Resource};
use crate::sim::kafka::log::{Log, Partitions};
use crate::sim::kafka::{Commits, Health, Kafka, Mishap, Poison, Reading};
use crate::sim::time::{Millis, SECOND, Seconds, millis, seconds};
use crate::sim::world::World;

/// When the new version is deployed. By then the group has settled, and the operator has seen it commit.
const EDIT: Millis = 900 * SECOND;
/// A group that is to be asleep at the edit gets no records from this time on.
const FALLS_QUIET: Seconds = -600.0;
/// How long a rollout is followed at most, from the edit or from the end of the group's sleep.
const HORIZON: Seconds = 1800.0;
const LOOK_EVERY: Millis = SECOND;
/// Records that wait this long with no reader getting further are really stuck.
const STUCK_AFTER: Millis = 20 * SECOND;
/// Status may take this long to notice that they are read again.
const CLEARS_WITHIN: Millis = 60 * SECOND;
const MUST_BE_REPORTED_AFTER: Millis = 300 * SECOND;

/// Its times are in seconds from the edit.
#[derive(Default)]
pub struct Outcome {
    /// The status at the end.
    pub status: Status,
    pub events: Vec<(Seconds, Note)>,
    /// When status first said that the rollout is complete, and the partition-seconds with no reader by then.
    pub done: Option<(Seconds, Seconds)>,
    pub aborted: Option<Seconds>,
    /// When more than half of the new pods that had been given records had hung or crashed.
    pub stalled: Option<Seconds>,
    /// Since when working pods of the stable revision have read every partition, with no new pod in a seat. It counts
    /// only if the rollout is aborted by the end, or if its image is missing, which need only stall it.
    pub recovered: Option<Seconds>,
    /// From the first pod with the flaw joining the group, until then.
    pub harm: Option<Seconds>,
    /// PartitionsRead was False while nothing was really stuck.
    pub false_alarm: bool,
    /// PartitionsRead was not False while records had been unread for over 5 minutes.
    pub missed_alarm: bool,
    pub rebalances: u32,
    pub most_pods: usize,
    /// The most pods with the flaw that were past their gates at one time.
    pub most_flawed: usize,
    /// Changes of conditions, and what really happened.
    remarks: Vec<(Seconds, String)>,
    last_stuck: Millis,
}

/// `rollout` is the resource's `spec.rollout`, less what the setting says.
pub fn play(setting: &Setting, rollout: Value, seed: u64) -> Outcome {
    let mut world = world(setting, rollout, seed);
    run_until(&mut world, setting, EDIT);
    let new = Rc::new(new_version(setting));
    world.apps.push(new.clone());
    world.resource.deploy(new);
    world.operator.events.clear();
    world.kafka.unowned_time = 0;
    let (mut outcome, rebalances) = (Outcome::default(), world.kafka.rebalances);
    let records_come = setting.sleeps_until.unwrap_or(0.0);
    while since_edit(world.now) < records_come + HORIZON && outcome.aborted.and(outcome.recovered).is_none() {
        let (before, next) = (world.resource.status.clone(), world.now + LOOK_EVERY);
        run_until(&mut world, setting, next);
        outcome.follow_rollout(&world, setting);
        outcome.follow_conditions(&world, &before);
        let is_over = outcome.done.is_some() && outcome.aborted.is_none() && world.resource.status.analysis().is_none();
        let has_more_to_show = setting.flaw.is_some()
            || since_edit(world.now) < setting.trouble_lasts.start.max(records_come) + 60.0
            || world.now - outcome.last_stuck < CLEARS_WITHIN;
        if is_over && !has_more_to_show {
            break;
        }
    }
    if outcome.aborted.is_none() && setting.flaw != Some(Flaw::MissingImage) {
        (outcome.recovered, outcome.harm) = (None, None);
    }
    Outcome {
        status: (*world.resource.status).clone(),
        events: world.operator.events.drain(..).map(|(at, note)| (since_edit(at), note)).collect(),
        rebalances: world.kafka.rebalances - rebalances,
        ..outcome
    }
}

/// How long a Deployment takes for the same rollout, and the partition-seconds with no reader.
pub fn roll_deployment(setting: &Setting, seed: u64) -> (Seconds, Seconds) {
    let setting = &Setting { handover: Handover::Surge, ..setting.clone() };
    let mut world = world(setting, json!({}), seed);
    world.operator.uninstall();
    world.deployment = Some(Deployment::new(old_version(setting), setting.pods));
    world.run_until(EDIT);
    world.deployment.as_mut().unwrap().app = Rc::new(new_version(setting));
    world.kafka.unowned_time = 0;
    while world.deployment.as_ref().is_some_and(|deployment| !deployment.is_complete(&world.cluster)) {
        world.run_until(world.now + LOOK_EVERY);
    }
    let time = since_edit(world.now);
    world.run_until(world.now + 10 * SECOND);
    (time, seconds(world.kafka.unowned_time))
}

fn since_edit(at: Millis) -> Seconds {
    seconds(at - EDIT)
}

fn world(setting: &Setting, mut rollout: Value, seed: u64) -> World {
    if setting.recreate {
        rollout["strategy"] = json!("Recreate");
    }
    let protocol = setting.flavour.protocol();
    let mut spec = json!({"consumer": {"protocol": protocol}, "rollout": rollout});
    let least = if setting.sleeps_until.is_some() { 0 } else { setting.pods };
    match setting.lag_target {
        Some(target) => spec["scaling"] = json!({"targetLagSeconds": target, "minReplicas": least}),
        None => (spec["scaling"], spec["replicas"]) = (json!({"mode": "Manual"}), json!(setting.pods)),
    }
    let (load, mut chance) = (setting.clone(), Chance::new(!seed));
    let producer = move |second: usize, partition: usize| {
        let now = since_edit(second as Millis * SECOND);
        let rate = match load.trouble_at(now) {
            _ if load.sleeps_until.is_some_and(|wakes| (FALLS_QUIET..wakes).contains(&now)) => 0.0,
            Trouble::Outage => 0.0,
            Trouble::Surge(factor) => load.rate * factor,
            Trouble::HotPartition(pods) if partition == load.troubled_partition => pods * load.capacity,
            _ => load.rate,
        };
        // A sink that has run for long does not fill all its files at the same time.
        let head_start = if second == 0 { chance.within(0..=load.commit_size.unwrap_or(0)) } else { 0 };
        head_start + chance.count(rate)
    };
    let mut log = Log::new([setting.partitions, 0], Box::new(producer));
    log.shows_records = true;
    World::calm(Kafka::new(protocol, log), Resource::new(spec, old_version(setting)), seed)
}

fn old_version(setting: &Setting) -> App {
    let reading = Reading {
        speed: setting.capacity,
        warm_up_share: if let Trouble::SlowMinute(share) = setting.trouble { share } else { 1.0 },
        commits: setting.commit_size.map_or(Commits::Every(millis(setting.commit_interval)), Commits::AfterRecords),
        commits_on_revoke: setting.commits_on_revoke,
        commits_in_background: setting.commits_in_background,
        ..Reading::PROMPT
    };
    App {
        handover: setting.handover,
        relay: setting.relay,
        start_up: millis(setting.start_up / 3.0)..=millis(setting.start_up),
        reading,
        ..App::new(setting.flavour.assignor())
    }
}

fn new_version(setting: &Setting) -> App {
    let mut app = App { revision: "v1".into(), ..old_version(setting) };
    app.first_pod_reading = setting.spares_canary.then_some(app.reading);
    match setting.flaw {
        None => {}
        Some(Flaw::Hangs { after, blocks }) => {
            app.reading.breaks = Some((if blocks { Mishap::Blocks } else { Mishap::Stalls }, millis(after)));
        }
        Some(Flaw::TooSlow(share)) => {
            app.reading.speed = share * setting.rate * (setting.partitions / setting.pods) as f64;
        }
        Some(flaw @ (Flaw::Crashes(after) | Flaw::CrashLoops(after))) => {
            app.reading.breaks = Some((Mishap::Crashes, millis(after)));
            app.breaks_at_once_after_restart = matches!(flaw, Flaw::CrashLoops(_));
        }
        Some(Flaw::MissingImage) => app.flaw = Some(app::Flaw::MissingImage),
    }
    app
}

/// Runs the world, with the setting's trouble in it.
fn run_until(world: &mut World, setting: &Setting, end: Millis) {
    while world.now < end {
        let (now, kafka) = (since_edit(world.now), &mut world.kafka);
        let trouble = setting.trouble_at(now);
        kafka.hindrances.speed_share = if let Trouble::SlowDatabase(share) = trouble { share } else { 1.0 };
        if let Trouble::Poison(causes) = trouble {
            let partition = setting.troubled_partition;
            kafka.hindrances.poison.get_or_insert(Poison {
                partition,
                offset: kafka.log.partitions[partition].end,
                causes,
            });
        }
        if kafka.down != (trouble == Trouble::Outage) {
            kafka.set_down(!kafka.down);
            world.operator.troubles.kafka_is_unreachable = if kafka.down { Millis::MAX } else { world.now };
        }
        if setting.leader_changes.is_some_and(|at| (now..now + seconds(LOOK_EVERY)).contains(&at)) {
            world.operator.die(world.now);
        }
        world.run_until(world.now + LOOK_EVERY);
    }
}

impl Outcome {
    /// The Events, the changes of conditions, and what really happened.
    pub fn story(&self) -> String {
        let events = self.events.iter().filter(|(_, note)| note.reason != Reason::PodFailing);
        let events = events.map(|(at, note)| (*at, format!("{:?}: {}", note.reason, note.message)));
        let mut lines: Vec<_> = events.chain(self.remarks.iter().cloned()).collect();
        lines.sort_by(|one, other| one.0.total_cmp(&other.0));
        lines.iter().map(|(at, line)| format!("{at:>7.1} {line}\n")).collect()
    }

    fn remark(&mut self, world: &World, truth: &str) {
        self.remarks.push((since_edit(world.now), format!("* {truth}")));
    }

    fn follow_rollout(&mut self, world: &World, setting: &Setting) {
        let (now, status, kafka) = (since_edit(world.now), &world.resource.status, &world.kafka);
        let is_new = |pod: &Pod| pod.app.revision == world.resource.template.revision;
        let existing = || world.cluster.pods.iter().filter(|pod| !pod.object.gone);
        if self.done.is_none() && world.resource.failure().is_none() && world.says_done() && existing().all(is_new) {
            self.done = Some((now, seconds(kafka.unowned_time)));
        }
        self.aborted = self.aborted.or(status.abort().map(|_| now));
        self.most_pods = self.most_pods.max(world.cluster.present().count());

        let clients = |pod: &Pod| pod.clients.iter().map(|id| &kafka.clients[*id]).collect::<Vec<_>>();
        let new = || world.cluster.pods.iter().filter(|pod| is_new(pod));
        let flawed = || new().skip(usize::from(setting.spares_canary)).filter(|_| setting.flaw.is_some());
        self.most_flawed = self.most_flawed.max(flawed().filter(|pod| !pod.object.gone && !pod.is_held_back()).count());
        if self.stalled.is_none() && setting.flaw.is_some() {
            let reading = new().filter(|pod| clients(pod).iter().any(|client| client.first_record.is_some()));
            // A pod that crashes once and then reads for minutes again has not stalled, so there its second crash counts.
            let breaks_needed = if matches!(setting.flaw, Some(Flaw::Crashes(after)) if after > 10.0) { 2 } else { 1 };
            let broken =
                new().filter(|pod| clients(pod).iter().filter(|it| it.broke.is_some()).count() >= breaks_needed);
            if 2 * broken.count() > reading.count() {
                self.stalled = Some(now);
                self.remark(world, "most new pods have stalled");
            }
        }
        if world.resource.failure().is_some() || setting.flaw == Some(Flaw::MissingImage) {
            let old_clients = existing().filter(|pod| !is_new(pod)).flat_map(clients);
            let read: Partitions = old_clients.filter(|it| it.health == Health::Working).map(|it| it.owned).collect();
            // Under Surge, a new pod that has never joined has taken nothing from the old one.
            let is_extra = |pod: &Pod| {
                pod.clients.is_empty()
                    && status.seats.iter().any(|seat| seat.pod == pod.name && seat.replaces.is_some())
            };
            let is_successor = |pod: &Pod| pod.is_held_back() && status.seats.iter().all(|seat| seat.pod != pod.name);
            if world.cluster.present().any(|(_, pod)| is_new(pod) && !is_extra(pod) && !is_successor(pod)) {
                (self.recovered, self.harm) = (None, None);
            } else if self.recovered.is_none() && read & kafka.being_read() == kafka.log.all() {
                let first_join = flawed().flat_map(clients).map(|client| since_edit(client.connected)).reduce(f64::min);
                (self.recovered, self.harm) = (Some(now), Some(now - first_join.unwrap_or(now)));
                self.remark(world, "the stable revision reads every partition");
            } else if setting.flaw == Some(Flaw::MissingImage) && read != kafka.log.all() {
                (self.recovered, self.harm) = (None, None);
            }
        } else {
            (self.recovered, self.harm) = (None, None);
        }
    }

    fn follow_conditions(&mut self, world: &World, before: &Status) {
        let status = &world.resource.status;
        for now in &status.conditions {
            if before.condition(&now.type_).is_none_or(|was| (&was.status, &was.reason) != (&now.status, &now.reason)) {
                let line = format!("  {}={} {}: {}", now.type_, now.status, now.reason, now.message);
                self.remarks.push((since_edit(world.now), line));
            }
        }
        let oldest = world.kafka.log.partitions.iter().filter_map(|partition| partition.unread_since).min();
        let unread_for = oldest.map_or(0, |since| world.now - since);
        if unread_for >= STUCK_AFTER {
            self.last_stuck = world.now;
        }
        let is_reported = status.condition(PARTITIONS_READ).is_some_and(|condition| condition.status == "False");
        if is_reported && world.now - self.last_stuck > CLEARS_WITHIN && !self.false_alarm {
            self.false_alarm = true;
            self.remark(world, "a false alarm: nothing is stuck");
        }
        if !is_reported && unread_for > MUST_BE_REPORTED_AFTER && !world.kafka.down && !self.missed_alarm {
            self.missed_alarm = true;
            self.remark(world, "a missed alarm: records have been unread for 5 minutes");
        }
    }
}
