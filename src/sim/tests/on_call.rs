//! A bad record, a reset of the offsets, and a lost node.

use serde_json::{Value, json};

use super::story::{PODS, Story, in_every_setup};
use crate::api::{BadRecord, Handover, ResetPhase, ResetSpec, ResetStage, ResetStatus};
use crate::plan::Reason;
use crate::sim::cluster::{Node, resource::Resource};
use crate::sim::kafka::log::{Log, Partitions, TOPICS};
use crate::sim::kafka::{Commits, Mishap, Poison, Reading};
use crate::sim::kafka::{Flavour, Kafka};
use crate::sim::time::{Millis, SECOND};
use crate::sim::{app::App, trace, world::World};

const FLAVOURS: [Flavour; 3] = [Flavour::Eager, Flavour::Cooperative, Flavour::Kip848];
const WIDTH: usize = 12;

fn app(flavour: Flavour) -> App {
    let reading = Reading { commits: Commits::Every(5 * SECOND), ..Reading::PROMPT };
    App { relay: true, reading, start_up: 3 * SECOND..=6 * SECOND, ..App::new(flavour.assignor()) }
}

/// With a relay and the classic protocol, its partitions are placed.
fn tell(flavour: Flavour, app: App, pods: usize, tell: impl Fn(&mut Story)) {
    println!("{flavour:?}, {pods} pods, {:?}, relay: {}", app.handover, app.relay);
    trace::printing_on_panic(|| {
        let scaling = json!({"mode": "Manual", "targetLagSeconds": 30});
        let spec = json!({"scaling": scaling, "replicas": pods, "consumer": {"protocol": flavour.protocol()}});
        let kafka = Kafka::new(flavour.protocol(), Log::steady([WIDTH, 0], 5));
        let mut story = Story { world: World::calm(kafka, Resource::new(spec, app.clone()), 1) };
        story.world.checks.are_on = true;
        story.settles();
        story.waits(60 * SECOND);
        tell(&mut story);
    });
}

fn poison(story: &mut Story, partition: usize, causes: Option<Mishap>) -> i64 {
    let kafka = &mut story.world.kafka;
    let offset = kafka.log.partitions[partition].end + 3;
    kafka.hindrances.poison = Some(Poison { partition, offset, causes });
    offset
}

fn named(world: &World) -> Option<&BadRecord> {
    world.resource.status.bad_records.first().filter(|record| record.suspects.len() == 1)
}

/// The longest time for which records have waited on any partition but this one.
fn others_unread_for(world: &World, but: usize) -> Millis {
    let others = world.kafka.log.partitions.iter().enumerate().filter(|(index, _)| *index != but);
    others.filter_map(|(_, it)| Some(world.now - it.unread_since?)).max().unwrap_or(0)
}

fn reset(story: &mut Story, name: &str, mut spec: Value) {
    spec["consumerGroup"] = json!({"name": "", "uid": spec["uid"].as_str().unwrap_or_default()});
    spec["expiresAt"] = spec.get("expiresAt").cloned().unwrap_or(json!(jiff::Timestamp::default()));
    story.world.create_reset(name, serde_json::from_value::<ResetSpec>(spec).unwrap());
}

#[track_caller]
fn outcome(story: &mut Story) -> ResetStatus {
    story.finds("the reset ended", |world| {
        world.resets.last()?.status.clone().filter(|status| status.phase != ResetPhase::Running)
    })
}

fn stage(world: &World) -> Option<ResetStage> {
    world.resource.status.reset.as_ref().map(|run| run.stage)
}

fn events(story: &Story, reason: Reason) -> Vec<&str> {
    story.world.operator.events.iter().filter(|(_, it)| it.reason == reason).map(|(_, it)| &*it.message).collect()
}

#[test]
fn a_record_that_crashes_the_app_is_named_and_isolated_until_it_is_skipped() {
    for flavour in [Flavour::Eager, Flavour::Cooperative] {
        for (pods, bad) in [(3, 0), (3, 5), (3, 11), (2, 7), (1, 4)] {
            tell(flavour, app(flavour), pods, |story| {
                let (offset, began) = (poison(story, bad, Some(Mishap::Crashes)), story.world.now);
                let suspect = story.finds("one partition was named", |world| Some(named(world)?.suspects[0].clone()));
                assert!(suspect.partition == bad as i32 && (offset - 30..=offset).contains(&suspect.offset));
                story.reaches("the others were read", |world| others_unread_for(world, bad) == 0);
                let allowed = if pods == 1 { 300 } else { 120 } * SECOND;
                assert!(story.world.now - began <= allowed, "{} ms", story.world.now - began);
                story.waits(30 * SECOND);
                let until = story.world.now + 800 * SECOND;
                story.reaches("the time passed", |world| {
                    // A single pod has to take the others with it each time that it tries the record again.
                    assert!(others_unread_for(world, bad) <= if pods == 1 { 60 } else { 15 } * SECOND);
                    assert!(named(world).is_some() && world.kafka.log.partitions[bad].commit <= Some(offset));
                    world.now >= until
                });
                let told = events(story, Reason::BadRecord);
                assert!(told.len() <= 2 && told[told.len() - 1].contains(&format!("--topic orders:{bad}")), "{told:?}");

                reset(story, "skip", json!({"topics": [format!("orders:{bad}")], "toOffset": offset + 1}));
                story.reaches("the group was empty", |world| stage(world) == Some(ResetStage::Committing));
                story.world.kafka.hindrances.poison = None;
                assert_eq!(outcome(story).phase, ResetPhase::Succeeded);
                story.settles();
                let status = &story.world.resource.status;
                assert!(status.bad_records.is_empty() && status.placement.as_ref().unwrap().isolated.is_empty());
                assert!(story.world.kafka.members.iter().all(|member| member.assigned != Partitions::NONE));
            });
        }
    }
}

#[test]
fn an_isolated_partition_is_tried_with_the_next_revision_and_outlasts_the_operator() {
    tell(Flavour::Cooperative, app(Flavour::Cooperative), PODS, |story| {
        poison(story, 5, Some(Mishap::Crashes));
        story.reaches("it was tried twice", |world| named(world).is_some_and(|record| record.attempts > 2));
        story.world.operator.restart(story.world.now);
        story.waits(60 * SECOND);
        assert!(named(&story.world).is_some() && others_unread_for(&story.world, 5) == 0);
        story.world.kafka.hindrances.poison = None;
        let began = story.world.now;
        story.rolls();
        story.settles();
        assert!(story.world.now - began < 120 * SECOND && story.world.resource.status.bad_records.is_empty());
    });
}

#[test]
fn a_pod_may_crash_just_as_the_group_stops_reading_a_topic() {
    for delay in 0..8 {
        let app = App { topics: 2, ..app(Flavour::Eager) };
        let spec = json!({"scaling": {"mode": "Manual", "targetLagSeconds": 30}, "replicas": PODS});
        let kafka = Kafka::new(Flavour::Eager.protocol(), Log::steady([6, 4], 5));
        let mut story = Story { world: World::calm(kafka, Resource::new(spec, app), 1) };
        story.settles();
        let (pod, world) = (story.any_pod(), &mut story.world);
        world.cluster.kill_consumer(pod, &mut world.kafka);
        story.waits(delay * SECOND / 2);
        story.world.resource.edit(|spec| spec.scaling.exclude_topics = Some(vec![TOPICS[0].into()]));
        story.settles();
        assert_eq!(story.world.resource.status.bad_records, []);
    }
}

#[test]
fn a_paused_rollout_does_not_hurry_the_next_try_of_a_bad_record() {
    tell(Flavour::Eager, app(Flavour::Eager), PODS, |story| {
        poison(story, 5, Some(Mishap::Crashes));
        story.reaches("it was tried twice", |world| named(world).is_some_and(|record| record.attempts > 2));
        story.world.resource.edit(|spec| spec.rollout.paused = true);
        story.rolls();
        let attempts = |story: &Story| named(&story.world).unwrap().attempts;
        let before = attempts(story);
        story.waits(600 * SECOND);
        assert!((1..=3).contains(&(attempts(story) - before)), "{before}, and then {}", attempts(story));
    });
}

#[test]
fn a_long_pause_in_a_recheck_aborts_no_good_revision() {
    tell(Flavour::Cooperative, App { relay: false, ..app(Flavour::Cooperative) }, PODS, |story| {
        story.rolls();
        story.reaches("every pod was new", |world| {
            world.resource.status.good_revision.as_deref() == world.resource.revision() && world.says_done()
        });
        poison(story, 5, Some(Mishap::Stalls));
        story.reaches("the revision was suspected", |world| world.resource.failure().is_some());
        story.world.resource.edit(|spec| spec.rollout.paused = true);
        story.waits(600 * SECOND);
        story.world.resource.edit(|spec| spec.rollout.paused = false);
        story.reaches("it was cleared", |world| {
            assert_eq!(world.resource.abort(), None);
            world.resource.failure().is_none()
        });
    });
}

#[test]
fn a_record_that_hangs_the_app_frees_its_neighbours() {
    for flavour in [Flavour::Eager, Flavour::Cooperative] {
        for mishap in [Mishap::Stalls, Mishap::Blocks] {
            tell(flavour, app(flavour), PODS, |story| {
                poison(story, 5, Some(mishap));
                assert_eq!(story.finds("one was named", |world| Some(named(world)?.suspects[0].partition)), 5);
                story.reaches("the others were read", |world| others_unread_for(world, 5) == 0);
                story.world.kafka.hindrances.poison = None;
                story.rolls();
                story.settles();
            });
        }
    }
}

#[test]
fn where_nothing_is_placed_the_record_is_still_named() {
    for (flavour, relay) in [(Flavour::Eager, false), (Flavour::Cooperative, false), (Flavour::Kip848, true)] {
        for causes in [Some(Mishap::Crashes), None] {
            tell(flavour, App { relay, ..app(flavour) }, PODS, |story| {
                poison(story, 5, causes);
                // An app that crashes at once commits nothing, so partitions that are always read together stay suspects.
                let most = if causes.is_some() { WIDTH / PODS } else { 1 };
                story.reaches("few were suspected", |world| {
                    world.resource.status.bad_records.first().is_some_and(|record| {
                        assert!(record.suspects.iter().any(|it| it.partition == 5), "{record:?}");
                        record.suspects.len() <= most
                    })
                });
                assert!(story.world.resource.status.placement.is_none());
            });
        }
    }
}

#[test]
fn where_nothing_is_placed_a_record_that_crashes_the_app_stays_with_one_pod() {
    for (flavour, relay) in [(Flavour::Eager, false), (Flavour::Cooperative, false), (Flavour::Kip848, true)] {
        for (ending, bad) in [("skip", 0), ("skip", 5), ("fix", 5), ("fix", 11)] {
            tell(flavour, App { relay, ..app(flavour) }, 3, |story| {
                let offset = poison(story, bad, Some(Mishap::Crashes));
                story.waits(120 * SECOND);
                let until = story.world.now + 600 * SECOND;
                story.reaches("the time passed", |world| {
                    let waits = world.kafka.log.partitions.iter().filter_map(|it| Some(world.now - it.unread_since?));
                    assert!(waits.filter(|wait| *wait > 15 * SECOND).count() <= WIDTH / 3);
                    let mut suspects = world.resource.status.bad_records.iter().flat_map(|it| &it.suspects);
                    assert!(suspects.any(|it| it.partition == bad as i32));
                    world.now >= until
                });
                if ending == "skip" {
                    reset(story, "skip", json!({"topics": [format!("orders:{bad}")], "toOffset": offset + 1}));
                    story.reaches("the group was empty", |world| stage(world) == Some(ResetStage::Committing));
                } else {
                    story.rolls();
                }
                story.world.kafka.hindrances.poison = None;
                story.settles();
                story.reaches("no record was named", |world| world.resource.status.bad_records.is_empty());
            });
        }
    }
}

#[test]
fn a_pod_whose_node_is_cut_off_does_not_hang_on_a_record() {
    tell(Flavour::Eager, app(Flavour::Eager), 3, |story| {
        // An outage of Kafka starts the member's session over, so it stays in the group for over a minute.
        story.world.cluster.variant.blocks_calls = true;
        let node = story.world.cluster.pods[story.any_pod()].node;
        story.world.cluster.set_node(node, Node::Isolated, &mut story.world.kafka);
        story.waits(20 * SECOND);
        story.world.kafka.set_down(true);
        story.waits(20 * SECOND);
        story.world.kafka.set_down(false);
        story.world.cluster.mark_not_ready(node);
        story.waits(40 * SECOND);
        story.world.cluster.set_node(node, Node::Up, &mut story.world.kafka);
        story.settles();
        assert_eq!(events(story, Reason::BadRecord), [""; 0]);
    });
}

#[test]
fn a_failure_that_all_partitions_share_isolates_nothing() {
    for flavour in [Flavour::Eager, Flavour::Cooperative] {
        for crashes in [true, false] {
            tell(flavour, app(flavour), PODS, |story| {
                let until = story.world.now + 600 * SECOND;
                story.world.kafka.hindrances.speed_share = 0.0;
                while story.world.now < until {
                    story.waits(SECOND);
                    let World { cluster, kafka, resource, .. } = &mut story.world;
                    let readers = kafka.members.iter().filter(|it| crashes && it.assigned != Partitions::NONE);
                    let readers = readers.filter(|it| kafka.clients[it.client].alive);
                    for pod in Vec::from_iter(readers.filter_map(|it| cluster.pod_of(it.client))) {
                        cluster.kill_consumer(pod, kafka);
                    }
                    assert!(resource.status.bad_records.is_empty(), "{:?}", resource.status.bad_records);
                }
                story.world.kafka.hindrances.speed_share = 1.0;
                story.settles();
            });
        }
    }
}

#[test]
fn a_reset_runs_once_under_each_handover_whenever_the_operator_dies() {
    let stages = [ResetStage::Preparing, ResetStage::Stopping, ResetStage::Committing, ResetStage::Succeeded];
    let handovers =
        [(Handover::Warm, true), (Handover::Warm, false), (Handover::Cold, false), (Handover::Surge, false)];
    for (flavour, (handover, relay)) in FLAVOURS.into_iter().flat_map(|flavour| handovers.map(|it| (flavour, it))) {
        for dies_in in stages.map(Some).into_iter().chain([None]) {
            tell(flavour, App { handover, relay, ..app(flavour) }, PODS, |story| {
                reset(story, "back", json!({"shiftBy": -100}));
                let (mut before, mut rewinds, mut has_died) = (0, Vec::new(), false);
                let until = story.world.now + 240 * SECOND;
                while story.world.now < until {
                    story.waits(10);
                    let world = &mut story.world;
                    let commit = world.kafka.log.partitions[3].commit.unwrap();
                    rewinds.extend(Some(std::mem::replace(&mut before, commit) - commit).filter(|back| *back > 0));
                    if dies_in.is_some() && stage(world) == dies_in && !std::mem::replace(&mut has_died, true) {
                        world.operator.die(world.now);
                    }
                }
                let status = outcome(story);
                assert_eq!((status.phase, rewinds, has_died), (ResetPhase::Succeeded, vec![100], dies_in.is_some()));
                assert!(
                    status.partitions.len() == WIDTH && status.partitions.iter().all(|it| it.from == Some(it.to + 100))
                );
                story.settles();

                let same = story.world.resets[0].request.spec.clone();
                story.world.create_reset("back", same);
                assert!(outcome(story).message.contains("has run before"));
            });
        }
    }
}

#[test]
fn a_reset_that_cannot_work_is_refused_before_any_pod_stops() {
    tell(Flavour::Eager, app(Flavour::Eager), PODS, |story| {
        let pods = story.world.cluster.pods.len();
        for (spec, why) in [
            (json!({"toOffset": 1_000_000}), "out of range on orders/0"),
            (json!({"shiftBy": -1_000_000}), "out of range"),
            (json!({"to": "Latest", "topics": ["order"]}), "no topic \"order\". It reads orders"),
            (json!({"to": "Latest", "topics": ["orders:12"]}), "Its partitions are 0 to 11"),
            (json!({"toDatetime": "2026-03-01T12:00:00"}), "no time zone"),
            (json!({"to": "Latest", "uid": "another"}), "uid is not"),
            (json!({"to": "Latest", "expiresAt": "1970-01-01T00:00:01Z"}), "has passed"),
            (json!({"offsets": [{"topic": "orders", "partition": 1, "offset": 1}], "topics": ["orders"]}), "orders/0"),
        ] {
            reset(story, "wrong", spec);
            let status = outcome(story);
            assert!(status.phase == ResetPhase::Refused && status.message.contains(why), "{status:?}");
        }
        reset(story, "look", json!({"to": "Earliest", "topics": ["orders:2,3"], "dryRun": true}));
        let planned = outcome(story);
        assert!(planned.phase == ResetPhase::Planned && planned.partitions.len() == 2 && planned.partitions[0].to == 0);
        stranger_joins(story);
        story.waits(20 * SECOND);
        reset(story, "shared", json!({"to": "Earliest"}));
        assert!(outcome(story).message.contains("cannot stop all of these: stranger"));
        assert_eq!(story.world.cluster.pods.len(), pods);
    });
}

fn stranger_joins(story: &mut Story) {
    let kafka = &mut story.world.kafka;
    let settings = kafka.clients[kafka.clients.len() - 1].settings.clone();
    kafka.connect(crate::sim::kafka::Settings {
        instance: None,
        name: "stranger".into(),
        host: "far".into(),
        ..settings
    });
}

#[test]
fn a_reset_that_fails_or_is_deleted_leaves_the_group_running_from_its_old_offsets() {
    for is_deleted in [false, true] {
        tell(Flavour::Cooperative, app(Flavour::Cooperative), PODS, |story| {
            let before = story.world.kafka.log.partitions[0].commit;
            reset(story, "back", json!({"to": "Earliest"}));
            story.reaches("the pods were told to stop", |world| stage(world) == Some(ResetStage::Stopping));
            match is_deleted {
                true => story.world.resets.clear(),
                false => stranger_joins(story),
            }
            story.reaches("the reset was over", |world| {
                assert!(world.kafka.log.partitions[0].commit >= before);
                stage(world).is_none() && world.says_done()
            });
            assert!(events(story, Reason::OffsetResetFailed)[0].contains("runs on from its old offsets"));
        });
    }
}

#[test]
fn a_commit_that_is_refused_on_one_partition_is_undone_on_the_others_that_had_one() {
    for has_commit in [true, false] {
        tell(Flavour::Eager, app(Flavour::Eager), PODS, |story| {
            let before = story.world.kafka.log.partitions[0].commit;
            story.world.kafka.hindrances.refuses_commit = Some(7);
            reset(story, "back", json!({"to": "Earliest"}));
            story.reaches("the pods were told to stop", |world| stage(world) == Some(ResetStage::Stopping));
            story.reaches("the group was empty", |world| world.kafka.members.is_empty());
            if !has_commit {
                story.world.kafka.log.partitions[3].commit = None;
            }
            let status = outcome(story);
            let end = if has_commit { "runs on from its old offsets" } else { "could not be put back on orders/3" };
            assert!(status.phase == ResetPhase::Failed && status.message.ends_with(end), "{status:?}");
            assert!(story.world.kafka.log.partitions[0].commit >= before);
        });
    }
}

#[test]
fn a_lost_nodes_partitions_are_read_again_long_before_its_session_ends() {
    for state in [Node::Isolated, Node::Off] {
        in_every_setup(|story| {
            story.waits(60 * SECOND);
            let (node, began) = (story.world.cluster.pods[story.any_pod()].node, story.world.now);
            story.world.cluster.set_node(node, state, &mut story.world.kafka);
            story.reaches("all partitions were read", |world| world.kafka.being_read() == world.kafka.log.all());
            assert!((SECOND..=22 * SECOND).contains(&(story.world.now - began)), "{} ms", story.world.now - began);
            story.world.cluster.set_node(node, Node::Up, &mut story.world.kafka);
        });
    }
}

#[test]
fn neither_an_outage_of_kafka_nor_blocked_calls_remove_a_member() {
    for (is_down, is_blocked) in [(true, false), (false, true), (true, true)] {
        in_every_setup(|story| {
            story.waits(60 * SECOND);
            let pods = story.world.cluster.pods.len();
            story.world.cluster.variant.blocks_calls = is_blocked;
            story.world.kafka.set_down(is_down);
            story.waits(120 * SECOND);
            story.world.kafka.set_down(false);
            story.settles();
            assert!(story.world.cluster.pods.len() == pods && events(story, Reason::MembersRemoved).is_empty());
        });
    }
}
