//! Every time that the planner waits, and why it is that long.

use jiff::{SignedDuration, Timestamp};

pub fn passed(since: Timestamp, duration: SignedDuration, now: Timestamp) -> bool {
    now.duration_since(since) >= duration
}

pub const fn seconds(seconds: u32) -> SignedDuration {
    SignedDuration::from_secs(seconds as i64)
}

// What Kafka and Kubernetes show.

/// Past this age a snapshot no longer says how the group is now.
pub const STALE_SNAPSHOT: SignedDuration = seconds(30);
/// A process can join or leave the group this long before its kubelet has reported its start or its exit.
pub const KUBELET_LAG: SignedDuration = seconds(3);
/// A kubelet that has not reported an exit this long after the grace period is cut off.
pub const KUBELET_SILENCE: SignedDuration = seconds(30);
/// The API server's clock, which sets a pod's deadline, may be this far ahead of the operator's.
pub const CLOCK_SLACK: SignedDuration = seconds(1);
/// A pod's threads join one by one and other members come and go, so a count must last before it is believed.
pub const STEADY_COUNT: SignedDuration = seconds(10);
/// The group is read more often for this long after a seat has changed. A change that takes longer is stuck.
pub const FAST_READS_AFTER_CHANGE: SignedDuration = seconds(120);

// Whether a pod works.

/// A container that has been down this long is waiting out a back-off, not restarting.
pub const CRASH_LOOP: SignedDuration = seconds(5);
/// A container that has crashed must run this long to be trusted again.
pub const RECOVERY: SignedDuration = seconds(30);
/// How long to wait for readiness that may never come: the probe may need a partition, or the rollout is forced.
pub const READINESS: SignedDuration = seconds(30);
/// A pod outside the group for this long is down. A broker's restart can empty a group for a moment.
pub const OUTSIDE_THE_GROUP: SignedDuration = seconds(60);
/// A canary with nothing to read passes after this long, by when a slow topic may have brought a record.
pub const NOTHING_TO_READ: SignedDuration = seconds(5);

// Whether a revision fails.

/// A new pod that has kept up for this long is fast enough. If it falls behind later, that is left to sizing.
pub const KEPT_UP: SignedDuration = seconds(20);
/// A new process may be slow for this long, as a JVM is.
pub const WARM_UP: SignedDuration = seconds(60);
/// A new pod that commits nothing for this long while records wait has hung, unless the app commits more rarely.
pub const HUNG: SignedDuration = seconds(40);
/// The same before its first commit, since its revision may commit only once a minute.
pub const FIRST_COMMIT: SignedDuration = seconds(65);
/// A new pod must have done badly for this long while the old ones did well, before its revision is blamed.
pub const LASTING_TROUBLE: SignedDuration = seconds(20);
/// Apps may still crash for this long after the brokers are back.
pub const BROKER_RETURN: SignedDuration = seconds(10);
/// For this long after a crash, a new pod does not count as fast enough, and an old pod's crash excuses the new ones'.
pub const RECENT_CRASH: SignedDuration = seconds(120);
/// A revision is watched for this long after its last pod has started and its first records are read. That is five
/// minutes, and the time in which a hang in the last second would show.
pub const WATCH: SignedDuration = seconds(320);
/// On a quiet topic the watch goes on until the next records are read, but for no more than this much longer.
pub const LONGEST_QUIET_WATCH: SignedDuration = SignedDuration::from_mins(30);
/// A new pod that has a seat to itself fails if its image cannot be pulled for this long.
pub const CANNOT_START: SignedDuration = seconds(60);

// Making and replacing pods.

/// Keeps pods that fail at once from being made in a tight loop.
pub const RETRY_POD: SignedDuration = seconds(10);
/// When a gate turns Ready, the kubelet syncs its pod for up to two seconds. The annotation that says go would wait behind
/// that, so the handover begins only after this long.
pub const KUBELET_SYNC: SignedDuration = SignedDuration::from_millis(2200);
/// A kubelet takes twice as long to stop a pod while it creates another, so a handover waits up to this long for that to end.
pub const BUSY_NODE: SignedDuration = seconds(5);
/// The successors that were started ahead are withdrawn if the canary takes longer.
pub const SLOW_CANARY: SignedDuration = seconds(45);
/// A pod whose sidecar has not started after this long gets the image that last did.
pub const NEW_IMAGE_FAILS: SignedDuration = seconds(10);
/// An image that has started before gets longer, since its registry may only be down.
pub const KNOWN_IMAGE_FAILS: SignedDuration = seconds(60);
/// A Surge batch's old pods stop together, for one rebalance, unless one of the new pods is later than this.
pub const LATE_REPLACEMENT: SignedDuration = seconds(10);
/// New pods join together, for one rebalance, unless one is later than this.
pub const LATE_NEWCOMER: SignedDuration = seconds(20);
/// A handover that takes longer may never end, so a resize no longer waits for it.
pub const STUCK_HANDOVER: SignedDuration = seconds(60);
/// How long to wait between the replacements of two pods whose members have left the group. It doubles with each.
pub const FIRST_REPAIR_BACKOFF: SignedDuration = seconds(15);
pub const LONGEST_REPAIR_BACKOFF: SignedDuration = SignedDuration::from_mins(10);
/// A topic that a rollout added is assigned by force after this. Some clients ask for the rebalance by themselves.
pub const ADDED_TOPIC: SignedDuration = seconds(5);
/// Partitions that have lost their owner are assigned by force after this. A cooperative group has those between its two rounds, while a member finishes its work.
pub const STRANDED_PARTITION: SignedDuration = seconds(60);
/// Partitions that were added are assigned by force after this. Clients look for those every 5 minutes, but some never do once they have returned as static members.
pub const ADDED_PARTITION: SignedDuration = SignedDuration::from_mins(6);

// Nodes and room.

/// A pod is given up once its node has not answered, and it has been outside the group, both for this long.
pub const LOST_NODE: SignedDuration = seconds(15);
/// A sidecar that has failed this long to answer has not just lost a packet.
pub const SILENT_SIDECAR: SignedDuration = seconds(3);
/// A drain that no budget holds up has evicted all of a node's pods within this time.
pub const ONE_DRAIN: SignedDuration = seconds(5);
/// kubectl tries a refused eviction again every 5 s, and other tools less often. After this no drain is under way.
pub const NEXT_EVICTION: SignedDuration = seconds(30);
/// A kubelet that has not picked its pod up after this long is cut off too.
pub const UNCLAIMED_POD: SignedDuration = seconds(45);
/// A successor that cannot be scheduled beside its holder for this long, while no seat changes, is taken never to fit.
pub const NO_ROOM: SignedDuration = seconds(15);
/// On a full cluster, an autoscaler that has said nothing gets this long to add a node.
pub const NEW_NODE: SignedDuration = seconds(120);
/// An autoscaler that has promised a node gets this long, which is within the default progress deadline.
pub const PROMISED_NODE: SignedDuration = SignedDuration::from_mins(8);
/// A successor's volume gets this long, since it takes a while to attach even when it is free.
pub const NO_VOLUME: SignedDuration = seconds(60);
pub const RETRY_CLAIM_DELETION: SignedDuration = seconds(10);
/// A quota counts a pod for a moment after its exit. For this long the next pod is asked for every `RETRY_QUOTA`.
pub const QUOTA_LAG: SignedDuration = seconds(6);
pub const RETRY_QUOTA: SignedDuration = seconds(1);

// Removing dead members.

/// Pods that leave together are removed in one request, for one rebalance, unless one is slower than this.
pub const SLOW_EXIT: SignedDuration = seconds(5);
/// A pod deleted by force takes a moment to die, and would join again if it were removed before that.
pub const FORCED_EXIT: SignedDuration = seconds(5);
/// A pod that cannot be scheduled or pulled loses its predecessor's partitions after this.
pub const BLOCKED_START: SignedDuration = seconds(5);
/// The same for a pod that is Pending for any other reason, or has not finished starting this long after it got a node.
pub const PENDING_START: SignedDuration = seconds(30);
/// The same for a Warm pod that has not joined this long after go. It gets go once it has started, or after `SLOW_START`.
pub const SLOW_JOIN: SignedDuration = seconds(20);
/// Ids that a pod has not taken over this long after its first join are not coming back.
pub const LEFTOVER_IDS: SignedDuration = seconds(10);
/// How long to wait before the next removal, after a broker has refused one.
pub const RETRY_REMOVAL: SignedDuration = seconds(5);
/// The longest session that the resource allows. By then the broker has dropped a dead member by itself.
pub const LONGEST_SESSION: SignedDuration = SignedDuration::from_hours(1);

// Sizing. The autoscaler counts in shares of the lag target, and has its own constants.

/// How long a new group waits for its first snapshot before it starts at its minimum.
pub const FIRST_SNAPSHOT: SignedDuration = seconds(15);
/// A broker that has just started may know too few topics, so a smaller size must be right for this long.
pub const MIN_SCALE_DOWN_DELAY: SignedDuration = seconds(10);
/// A group that was taken over keeps its size for long enough for the pods to start and be measured.
pub const TAKEOVER: SignedDuration = seconds(120);
/// Kafka drops an empty group's commits after a retention time, by default a week and on old clusters a day.
pub const LONGEST_SLEEP: SignedDuration = SignedDuration::from_hours(12);
/// A sleeping group whose lag cannot be read for this long gets a pod. A broker's restart is over sooner.
pub const UNREADABLE_SLEEP: SignedDuration = seconds(30);
/// By then the snapshots have told a transaction's marker from a record, if the ACLs let them.
pub const MARKER_CHECK: SignedDuration = seconds(15);
/// A sleeping group wakes without its commits this long after the sessions of its stopped pods have ended.
pub const COMMIT_BEFORE_WAKING: SignedDuration = seconds(30);
/// The broker's answer on whether the operator may commit is trusted for this long.
pub const COMMIT_ANSWER_LASTS: SignedDuration = seconds(60);
pub const RETRY_COMMIT: SignedDuration = seconds(2);
/// If another controller reverts the operator's replica count twice in an hour, the operator stops writing it for this long.
pub const SCALE_CONFLICT_BACKOFF: SignedDuration = SignedDuration::from_mins(30);
/// How long to wait between two attempts to run with fewer pods. It doubles with each that fails.
pub const FIRST_TRIAL: SignedDuration = SignedDuration::from_mins(15);
pub const LONGEST_TRIAL_WAIT: SignedDuration = SignedDuration::from_hours(24);
/// A trial that may make records late waits this much longer.
pub const RISKY_TRIAL: SignedDuration = SignedDuration::from_hours(2);
/// How long to wait before scaling up again, after more pods did not raise the throughput. It doubles each time.
pub const FIRST_RETRY: SignedDuration = SignedDuration::from_mins(5);
pub const LONGEST_RETRY_WAIT: SignedDuration = SignedDuration::from_hours(1);
/// After the members' capacity has fallen, no scale-down relies on a higher one for this long. It doubles with each fall.
pub const FIRST_LOW_CAPACITY: SignedDuration = SignedDuration::from_mins(5);
pub const LONGEST_LOW_CAPACITY: SignedDuration = SignedDuration::from_hours(2);
/// A KIP-848 member learns of a shorter heartbeat interval at its next heartbeat, which by default is within 5 s.
pub const HEARTBEAT_NOTICE: SignedDuration = SignedDuration::from_millis(5500);

// Placing partitions.

/// A seat that has had no member for this long is left out of the placement, so that the others can be evened out.
pub const ABSENT_MEMBER: SignedDuration = seconds(120);
/// After a move, the members need a few commits to show what it did.
pub const BETWEEN_MOVES: SignedDuration = seconds(20);
/// A member hears of a rebalance at its next heartbeat, and rejoins at its next poll. After this another one is asked.
pub const MOVE_TIMEOUT: SignedDuration = seconds(20);
/// A cooperative group's second round usually follows at once. A handover in between leaves nobody to ask for it.
pub const STRANDED_IN_PLACEMENT: SignedDuration = seconds(10);
/// The partitions are left to the assignor once most relays have not answered for this long.
pub const UNSTEERABLE_RELAYS: SignedDuration = seconds(60);
/// They are also left to it for this long after the group has not taken a placement.
pub const PLACEMENT_BACKOFF: SignedDuration = SignedDuration::from_mins(30);
/// Placement is advised once it would have saved pods for this long.
pub const LASTING_SAVING: SignedDuration = seconds(30);

// Bad records and resets.

/// A pod that fails again within this time has only been restarted with the same partitions.
pub const SAME_FAILURE: SignedDuration = seconds(30);
/// A member that has held a suspect for this long without failing has cleared it.
pub const SURVIVED_SUSPECT: SignedDuration = SignedDuration::from_mins(5);
/// How long an isolated partition waits until it is tried again. It doubles each time, like the kubelet's back-off.
pub const FIRST_RECORD_RETRY: SignedDuration = seconds(60);
pub const LONGEST_RECORD_RETRY: SignedDuration = SignedDuration::from_mins(5);
/// A reset waits this long for the next pods to start beside the present ones.
pub const RESET_PREPARATION: SignedDuration = seconds(120);
/// A reset's commit is tried for this long. One that timed out has then had its effect, or never will.
pub const RESET_COMMIT: SignedDuration = seconds(30);

// Diagnosis and conditions.

/// A partition is reported once its records have gone unread for this long. A restart or a session timeout is over sooner.
pub const UNREAD: SignedDuration = seconds(60);
/// A partition has traffic if its commit has moved within this time.
pub const RECENT_TRAFFIC: SignedDuration = SignedDuration::from_mins(10);
/// Vanished commits are reported for this long, so that a scrape and an alert see it although the app commits again.
pub const VANISHED_COMMITS_SHOWN: SignedDuration = SignedDuration::from_mins(5);
/// Most apps have joined by then, so a pod that has not is worth naming.
pub const TYPICAL_START: SignedDuration = seconds(20);
/// Even a slow app has come to its gate by then.
pub const SLOW_START: SignedDuration = seconds(60);
/// A sidecar that fails to answer for this long is cut off from the operator, and not only restarting.
pub const UNREACHABLE_SIDECAR: SignedDuration = seconds(8);
/// A stock broker's least session timeout. A member that closed is gone sooner.
pub const SHORTEST_SESSION: SignedDuration = seconds(6);
/// A KIP-848 group reconciles for as long as one member holds on to a partition.
pub const RECONCILING: SignedDuration = seconds(30);
/// A cooperative rebalance's second round follows its first within this time.
pub const SECOND_ROUND: SignedDuration = seconds(30);
/// Rebalances with the same cause this close together make one entry in the history.
pub const REBALANCE_MERGE_WINDOW: SignedDuration = SignedDuration::from_mins(10);
/// Advice on the assignor counts the rebalances of this time.
pub const ASSIGNOR_ADVICE_WINDOW: SignedDuration = SignedDuration::from_hours(1);
/// After this long, the operator's own change no longer explains a rebalance.
pub const LONGEST_CHANGE: SignedDuration = SignedDuration::from_mins(15);
