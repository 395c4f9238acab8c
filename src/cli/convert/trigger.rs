//! What a Kafka trigger gives.

use std::collections::BTreeSet;

use anyhow::Context;
use serde_json::Value;

use super::{
    authentication::{self, Parameters},
    draft::Draft,
    environment::Environment,
    fields::{Fields, items},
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
    let mut parameters = Parameters::of(&mut trigger, draft);
    let mut setting = |key: &str| {
        let variable = trigger.text(&format!("metadata.{key}FromEnv"));
        let value = trigger.text(&format!("metadata.{key}")).or_else(|| parameters.take_value(key));
        match (value, variable) {
            (None, Some(variable)) => environment.get(&variable).or_else(|| {
                draft.lost(
                    &trigger,
                    &format!("metadata.{key}FromEnv"),
                    &format!("the value of {variable} is not in the input"),
                );
                None
            }),
            (value, _) => value,
        }
    };
    let (brokers, group, topics) = (setting("bootstrapServers"), setting("consumerGroup"), setting("topic"));
    let is_first = draft.get("groupId").is_null();
    let differs = |field: &str, value: &Option<String>| draft.get(field).as_str() != value.as_deref();
    if !is_first && (differs("groupId", &group) || differs("kafka.bootstrapServers", &brokers)) {
        draft.lost(&trigger, "", "it is for another group or cluster; one ConsumerGroup sizes by one group");
        return Ok(());
    }
    draft.set("kafka.bootstrapServers", brokers);
    draft.set("groupId", group);
    // A trigger with no topic stands for all of them, as does a spec with none.
    match topics.filter(|_| is_first || !draft.get("topics").is_null()) {
        Some(topics) => {
            let known = items(draft.get("topics")).filter_map(Value::as_str);
            let all: BTreeSet<_> = known.chain(topics.split(',').map(str::trim)).filter(|it| !it.is_empty()).collect();
            draft.set("topics", Some(all.into_iter().collect::<Value>()));
        }
        None => draft.set("topics", Some(Value::Null)),
    }
    if let Some(policy) = trigger.text("metadata.offsetResetPolicy") {
        let policy: OffsetReset = policy.parse().with_context(|| trigger.name("metadata.offsetResetPolicy"))?;
        draft.set("consumer.offsetReset", Some(policy.to_string()));
    }
    let threshold = trigger.number("metadata.activationLagThreshold")?.filter(|records| *records > 0);
    if draft.get("scaling.minReplicas") == 0 {
        draft.set("scaling.sleep.thresholdRecords", threshold);
    } else if threshold.is_some() {
        draft.lost(
            &trigger,
            "metadata.activationLagThreshold",
            "it has no effect unless the least number of replicas is 0",
        );
    }
    authentication::carry(&mut trigger, parameters, draft)?;
    draft.report_rest(&mut trigger, "", &REASONS);
    Ok(())
}
