//! What the operator reports, and what it must remember across its own restarts.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Abort, Analysis, Asleep, BadRecord, ConfigStatus, Learned, PARTITIONS_READ, Rebalance, Recommendation, ResetRun,
    RolloutStatus, Seat, SidecarStatus, SpentReset, Takeover, TemplateRefStatus, Unread, VolumeStatus,
};
use crate::group::{flow::CommitPattern, placement::Placement};

/// What the operator last saw and decided. Figures that it does not know are left out.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// The generation of the spec that this status answers.
    pub observed_generation: Option<i64>,
    /// Ready, Reconciling and Stalled follow kstatus. KafkaReadable, PartitionsRead, CommitsKept, PodsJoined, PodsEvictable, MembersBusy,
    /// SidecarsReachable, SettingsMatch, TemplateFollowed, ReplicasOwned, AbleToScale and LagOnTarget give the details.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// Pods that exist and are not being stopped.
    pub replicas: Option<u32>,
    /// Those of them that are Ready.
    pub ready_replicas: Option<u32>,
    /// Those of them that run the present revision.
    pub updated_replicas: Option<u32>,
    /// The number of pods that the operator chooses or, in Manual mode or with no template, would choose.
    pub desired_replicas: Option<u32>,
    /// The number of pods that it is going to. Unlike desiredReplicas, this is never mere advice.
    pub target_replicas: Option<u32>,
    /// Why it chooses desiredReplicas.
    pub size_reason: Option<String>,
    /// The label selector of the pods.
    pub selector: Option<String>,
    /// A hash of the template and the settings that reach the pods.
    pub revision: Option<String>,
    /// The last revision that proved itself. Until the present one does, new and replaced pods are made from it.
    pub good_revision: Option<String>,
    pub rollout: Option<Box<RolloutStatus>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_ref: Option<TemplateRefStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config: Option<Box<ConfigStatus>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sidecar: Option<Box<SidecarStatus>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volumes: Option<Box<VolumeStatus>>,
    /// The force-rollout annotation, once another revision has followed the one that it names.
    pub spent_force: Option<String>,
    /// The group's state in Kafka.
    pub state: Option<String>,
    /// The partitions of all the group's topics.
    pub partitions: Option<u32>,
    /// Records not yet committed. It is refreshed every 15 s at most, and less often in a large fleet; the metrics are fresher.
    pub lag: Option<i64>,
    /// The age of the oldest of those records, without scaling.excludeTopics. It includes up to one commit interval.
    pub lag_seconds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread: Option<Box<Unread>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub joined_groups: Option<Box<super::JoinedGroups>>,
    /// If the members are the tasks of a Kafka Connect sink: how many there are. No more pods are of use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connect_tasks: Option<u32>,
    /// Records on which the consumer crashes or hangs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bad_records: Vec<BadRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reset: Option<Box<ResetRun>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spent_resets: Vec<SpentReset>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_pattern: Option<CommitPattern>,
    /// Members of the group, whoever runs them.
    pub members: Option<u32>,
    /// Members with no partition.
    pub idle_members: Option<u32>,
    /// Members that are not in this resource's pods. They count toward the size.
    pub other_members: Option<u32>,
    /// The assignor that the broker last showed.
    pub assignor: Option<String>,
    /// The members in each pod, as the broker last showed them.
    pub members_per_pod: Option<u32>,
    /// The most of those that read any one topic, where a pod has listeners for different topics.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members_per_topic: Option<u32>,
    pub learned: Option<Box<Learned>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<Box<Placement>>,
    pub asleep: Option<Asleep>,
    pub takeover: Option<Takeover>,
    /// The last few rebalances, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rebalances: Vec<Rebalance>,
    /// Settings that cost this group something, each with a better value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<Recommendation>,
    /// In the last handover of an id: from the old pod's exit until the new one had joined.
    pub restart_seconds: Option<u32>,
    /// The operator that attends to this resource, as its Service's namespace/name.
    pub operator: Option<String>,
    /// When the change under way last made progress.
    pub progressed_at: Option<Timestamp>,
    /// One entry for each pod's identity in the group.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seats: Vec<Seat>,
    /// In place of nextSeat and seats, when there are more than 100: both as JSON, in zlib and base64.
    pub packed_seats: Option<String>,
    /// The next unused seat number.
    pub next_seat: Option<u32>,
}

/// How a status differs from the stored one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    None,
    /// In what changes with every snapshot.
    Figures,
    /// In the group's state, its number of members, or their diagnosis.
    Membership,
    /// In which partitions are not being read.
    Unread,
    /// In a decision, or in any other condition.
    News,
}

impl Status {
    pub fn change_from(&self, stored: &Self) -> Change {
        if self == stored {
            return Change::None;
        }
        let (was, is) = (stored.learned.clone().unwrap_or_default(), self.learned.clone());
        let drifted = is.map(|is| Box::new(Learned { capacity: was.capacity, next_trial: was.next_trial, ..*is }));
        // What old pods show is stored with the next handover at the latest.
        let measured = self.analysis().cloned().map(|is| match stored.analysis().cloned() {
            Some(Analysis { records_per_second, lagging, stuck, .. }) => {
                Analysis { records_per_second, lagging, stuck, ..is }
            }
            None => is,
        });
        let figures = Self {
            lag: self.lag.and(stored.lag).or(self.lag),
            lag_seconds: self.lag_seconds.and(stored.lag_seconds).or(self.lag_seconds),
            size_reason: if drifted.is_some() { &stored.size_reason } else { &self.size_reason }.clone(),
            learned: drifted,
            rollout: self.rollout.clone().map(|is| Box::new(RolloutStatus { analysis: measured, ..*is })),
            commit_pattern: self.commit_pattern.and(stored.commit_pattern).or(self.commit_pattern),
            restart_seconds: stored.restart_seconds,
            operator: stored.operator.clone(),
            ..self.clone()
        };
        if figures == *stored {
            return Change::Figures;
        }
        let Self { members, idle_members, .. } = *stored;
        let (rebalances, advice) = (stored.rebalances.clone(), stored.advice.clone());
        let membership = Self { state: stored.state.clone(), members, idle_members, rebalances, advice, ..figures };
        if membership == *stored {
            return Change::Membership;
        }
        let ready_follows = self.is_unready_for_unread_partitions() || stored.is_unready_for_unread_partitions();
        let is_other = |it: &&Condition| it.type_ != PARTITIONS_READ && !(ready_follows && it.type_ == "Ready");
        let has_same_conditions = self.conditions.iter().filter(is_other).eq(stored.conditions.iter().filter(is_other));
        let unread = Self { unread: stored.unread.clone(), conditions: stored.conditions.clone(), ..membership };
        if has_same_conditions && unread == *stored { Change::Unread } else { Change::News }
    }

    fn is_unready_for_unread_partitions(&self) -> bool {
        let conditions = self.condition("Ready").zip(self.condition(PARTITIONS_READ));
        conditions.is_some_and(|(ready, read)| read.status == "False" && ready.reason == read.reason)
    }

    /// The annotation's first word names the revision. What follows tells one force from an earlier one.
    pub fn is_forced(&self, annotation: Option<&str>, revision: Option<&str>) -> bool {
        let named = annotation.and_then(|text| text.split_whitespace().next());
        named.is_some() && named == revision && annotation != self.spent_force.as_deref()
    }

    pub fn analysis(&self) -> Option<&Analysis> {
        self.rollout.as_ref()?.analysis.as_ref()
    }

    /// As stored. The user may have asked for a retry since.
    pub fn abort(&self) -> Option<&Abort> {
        self.rollout.as_ref()?.abort.as_ref()
    }

    /// The failure for which pods go back to the stable revision: the abort, or one that is still being rechecked.
    pub fn failure(&self) -> Option<&Abort> {
        self.abort().or(self.rollout.as_ref()?.recheck.as_ref().map(|recheck| &recheck.failure))
    }

    pub fn is_deleting_volume(&self, volume: u32) -> bool {
        self.volumes.as_ref().is_some_and(|volumes| volumes.deleting.contains(&volume))
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unread_partitions_are_no_news_unless_the_group_is_unready_for_another_reason() {
        let status = |read: &str, ready: &str| -> Status {
            let conditions = [(PARTITIONS_READ, read), ("Ready", ready)].map(|(kind, reason)| {
                let (value, at) = (if reason == "Fine" { "True" } else { "False" }, "2026-01-01T00:00:00Z");
                serde_json::json!({"type": kind, "status": value, "reason": reason, "message": "", "lastTransitionTime": at})
            });
            let unread = (read != "Fine").then(|| serde_json::json!({"count": 1, "partitions": []}));
            serde_json::from_value(serde_json::json!({"conditions": conditions, "unread": unread})).unwrap()
        };
        let (well, stuck) = (status("Fine", "Fine"), status("PartitionsStuck", "PartitionsStuck"));
        assert_eq!(status("PartitionsStuck", "Fine").change_from(&well), Change::Unread);
        assert_eq!((stuck.change_from(&well), well.change_from(&stuck)), (Change::Unread, Change::Unread));
        assert_eq!(status("PartitionsStuck", "RollingOut").change_from(&well), Change::News);
    }

    #[test]
    fn a_force_holds_for_its_revision_until_it_is_spent() {
        let (fresh, spent) = (Status::default(), Status { spent_force: Some("abc".into()), ..Status::default() });
        assert!(fresh.is_forced(Some(" abc\n"), Some("abc")));
        assert!(!fresh.is_forced(Some("abc"), Some("def")) && !fresh.is_forced(None, None));
        assert!(!spent.is_forced(Some("abc"), Some("abc")) && spent.is_forced(Some("abc again"), Some("abc")));
    }
}
