//! Converts a KEDA Kafka trigger.

use std::collections::BTreeSet;

use anyhow::Context;
use serde_json::{Value, json};

use super::{
    authentication::{self, Parameters},
    draft::Draft,
    environment::Environment,
    fields::{Fields, items, text},
};
use crate::group::names::OffsetReset;

const REASONS: [(&str, &str); 9] = [
    ("lagThreshold", "scaling.targetLagSeconds takes its place"),
    ("allowIdleConsumers", "no pod is run that would idle, unless scaling.minReplicas asks for it"),
    ("excludePersistentLag", "a stuck partition never adds pods"),
    ("ensureEvenDistributionOfPartitions", "only counts that divide the partitions well are chosen"),
    ("limitToPartitionsWithLag", "the size follows the load on each partition"),
    ("scaleToZeroOnInvalidOffset", "consumer.offsetReset says how a partition with no commit counts"),
    ("partitionLimitation", "all partitions count"),
    ("version", "the brokers are asked for their versions"),
    ("useCachedMetrics", "there is no metrics server in between"),
];

pub fn carry(mut trigger: Fields, environment: &Environment, draft: &mut Draft) -> anyhow::Result<()> {
    let mut parameters = Parameters::of(&mut trigger, environment, draft);
    let mut setting = |key: &str| {
        let value = authentication::setting(key, &mut trigger, &mut parameters);
        if parameters.forget(key) {
            draft.lost(&trigger, &format!("metadata.{key}"), "its value is not in the input");
        }
        value
    };
    let (brokers, group, topics) = (setting("bootstrapServers"), setting("consumerGroup"), setting("topic"));
    let is_of = |spec: &Value| {
        spec["groupId"].as_str() == group.as_deref() && spec["kafka"]["bootstrapServers"].as_str() == brokers.as_deref()
    };
    if draft.get("groupId").is_null() || is_of(&draft.spec) {
        return describe(trigger, parameters, [brokers, group, topics], draft);
    } else if brokers.is_none() || group.is_none() {
        draft.lost(&trigger, "", "its brokers or its group are not in the input");
        return Ok(());
    }
    // A further group gets a spec of its own, which is built like the first one.
    let at = draft.further_groups.iter().position(is_of);
    let further_group = at.map(|at| draft.further_groups.remove(at));
    let further_group =
        further_group.unwrap_or_else(|| json!({"scaling": {"minReplicas": draft.get("scaling.minReplicas")}}));
    let host = std::mem::replace(&mut draft.spec, further_group);
    describe(trigger, parameters, [brokers, group, topics], draft)?;
    draft.further_groups.push(std::mem::replace(&mut draft.spec, host));
    Ok(())
}

fn describe(
    mut trigger: Fields,
    parameters: Parameters,
    [brokers, group, topics]: [Option<String>; 3],
    draft: &mut Draft,
) -> anyhow::Result<()> {
    let earlier = (!draft.get("groupId").is_null()).then(|| draft.spec.clone());
    add_topics(topics.as_deref(), draft);
    draft.set("kafka.bootstrapServers", brokers);
    draft.set("groupId", group);
    let policy = trigger.text("metadata.offsetResetPolicy").map(|policy| policy.parse::<OffsetReset>()).transpose();
    let policy = policy.with_context(|| trigger.name("metadata.offsetResetPolicy"))?;
    let is_earliest = |spec: &Value| spec["consumer"]["offsetReset"] == "Earliest";
    if earlier.as_ref().is_some_and(|spec| is_earliest(spec) != (policy == Some(OffsetReset::Earliest))) {
        let why = "the triggers disagree, and a group has one consumer.offsetReset. With Earliest, no waiting record goes uncounted";
        draft.lost(&trigger, "metadata.offsetResetPolicy", why);
        draft.set("consumer.offsetReset", Some("Earliest"));
    } else {
        draft.set("consumer.offsetReset", policy.map(|policy| policy.to_string()));
    }
    let threshold = trigger.number("metadata.activationLagThreshold")?.filter(|records| *records > 0);
    if draft.get("scaling.minReplicas") == 0 {
        // KEDA wakes the workload when any trigger asks for it.
        let own = threshold.map(u64::from);
        let lowest =
            earlier.as_ref().map_or(own, |spec| own.min(spec["scaling"]["sleep"]["thresholdRecords"].as_u64()));
        draft.spec["scaling"].get_mut("sleep").and_then(Value::as_object_mut).map(|it| it.remove("thresholdRecords"));
        draft.set("scaling.sleep.thresholdRecords", lowest);
    } else if threshold.is_some() {
        draft.lost(
            &trigger,
            "metadata.activationLagThreshold",
            "it has no effect unless the least number of replicas is 0",
        );
    }
    authentication::carry(&mut trigger, parameters, draft)?;
    if earlier.is_some_and(|spec| spec["kafka"] != *draft.get("kafka")) {
        draft.note(format!("the group's triggers connect in different ways, and that of {} stands", trigger.name("")));
    }
    draft.has_trigger = true;
    draft.report_rest(&mut trigger, "", &REASONS);
    Ok(())
}

/// A trigger with no topic stands for all of them, as does a spec with none.
fn add_topics(given: Option<&str>, draft: &mut Draft) {
    let reads_all =
        !draft.get("groupId").is_null() && draft.get("topics").is_null() && draft.get("topicPattern").is_null();
    let mut names: BTreeSet<_> = items(draft.get("topics")).filter_map(text).collect();
    let mut patterns = Vec::from_iter(text(draft.get("topicPattern")));
    draft.spec.as_object_mut().into_iter().for_each(|spec| spec.retain(|key, _| !key.starts_with("topic")));
    let (Some(given), false) = (given, reads_all) else { return };
    // A pattern may have a comma of its own, as in `{1,3}`.
    for topic in given.split(|c| c == ',' && !given.contains('{')).map(str::trim).filter(|topic| !topic.is_empty()) {
        match topic.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
            true => drop(names.insert(topic.into())),
            false => patterns.push(topic.into()),
        }
    }
    if patterns.is_empty() {
        draft.set("topics", Some(names.into_iter().collect::<Value>()));
    } else {
        patterns.extend(names.iter().map(|name| name.replace('.', r"\.")));
        draft.set("topicPattern", Some(patterns.join("|")));
    }
}
