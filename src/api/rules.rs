//! The CEL rules that refuse a mistake at `kubectl apply`. Each message gives the fix.

use schemars::Schema;
use serde_json::{Value, json};

use crate::group::names::{self, KafkaName};

const VALIDATIONS: &str = "x-kubernetes-validations";
const OBJECT_NAME: &str = r"self.matches('^\\s*[a-z0-9][a-z0-9.-]*\\s*$')";

pub fn rule(field: &str, rule: &str, message: &str) -> Value {
    let mut rule = json!({"rule": rule, "message": message});
    if !field.is_empty() {
        rule["fieldPath"] = field.into();
    }
    rule
}

/// Normalises a name in CEL, as `group::names` does in Rust.
fn folded(field: &str) -> String {
    format!("{field}.trim().lowerAscii().replace('-', '').replace('_', '').replace(' ', '')")
}

pub fn kafka_name<T: KafkaName>(schema: &mut Schema) {
    let names: Vec<_> = T::ALL.iter().map(|value| format!("'{}'", value.name().to_lowercase())).collect();
    let known = format!("{} in [{}]", folded("self"), names.join(", "));
    schema.insert("maxLength".into(), 64.into());
    schema.insert(VALIDATIONS.into(), json!([rule("", &known, &format!("must be one of {}", names::list::<T>()))]));
}

pub fn resource() -> Value {
    let group_id = |of: &str| format!("(has({of}.spec.groupId) ? {of}.spec.groupId : {of}.metadata.name)");
    // The rule applies only to a new resource, because a stored one already uses its name as the group id.
    let mut names_its_group = rule(
        ".spec.groupId",
        "oldSelf.hasValue() || has(self.spec.groupId) || !has(self.spec.consumer) || !has(self.spec.consumer.framework)",
        "consumer.framework replaces the app's own group id, and a new group would skip or repeat records: \
         set it to the id that the app uses now",
    );
    names_its_group["optionalOldSelf"] = true.into();
    json!([
        names_its_group,
        rule(
            "",
            "size(self.metadata.name) <= 63",
            "metadata.name must be at most 63 characters, as it labels the pods"
        ),
        rule(
            ".spec.groupId",
            &format!("{} == {}", group_id("self"), group_id("oldSelf")),
            "cannot be changed, as another group has other offsets: create a new ConsumerGroup for it",
        ),
    ])
}

pub fn spec() -> Value {
    let handover_is =
        |name: &str| format!("(has(self.rollout) && has(self.rollout.handover) && self.rollout.handover == '{name}')");
    let protocol_is = |names: &str| {
        format!(
            "(has(self.consumer) && has(self.consumer.protocol) && {} in [{names}])",
            folded("self.consumer.protocol")
        )
    };
    let lacks_ids = protocol_is("'share', 'streams'");
    json!([
        rule(
            ".kafka",
            "has(self.kafka) != has(self.kafkaRef)",
            "set either kafka, with its bootstrapServers, or kafkaRef"
        ),
        rule(
            ".podsOf",
            "!has(self.podsOf) || !has(self.template) && !has(self.templateRef) && !has(self.workloadRef)",
            "is only for a group with no pods of its own: remove template, templateRef and workloadRef",
        ),
        rule(
            ".volumeClaimTemplates",
            "!has(self.volumeClaimTemplates) || has(self.template) || has(self.templateRef)",
            "needs pods that the operator runs: add a template, or remove it",
        ),
        rule(
            ".rollout.handover",
            &format!("!has(self.volumeClaimTemplates) || !{} && !{}", handover_is("Warm"), handover_is("Surge")),
            "two pods cannot share a seat's claims: set it to Cold, or remove it",
        ),
        rule(
            ".rollout.handover",
            &format!("!{lacks_ids} || !{}", handover_is("Warm")),
            "the protocols Share and Streams have no instance id to hand on: set it to Surge, or remove it",
        ),
        rule(
            ".consumer.relay",
            &format!("!{lacks_ids} || !has(self.consumer.relay)"),
            "the protocols Share and Streams do not use instance ids, so the relay cannot help: remove it",
        ),
        rule(
            ".groupId",
            "!has(self.groupId) || self.groupId == self.groupId.trim()",
            "must not start or end with white space, which some clients drop and others keep: remove it",
        ),
        rule(
            ".topicPattern",
            "!has(self.topicPattern) || !has(self.topics) || size(self.topics) == 0",
            "set either topics or topicPattern, not both",
        ),
        rule(
            ".workloadRef",
            "!has(self.workloadRef) || !has(self.template)",
            "set either template or workloadRef, not both",
        ),
        rule(
            ".templateRef",
            "!has(self.templateRef) || !has(self.template) && !has(self.workloadRef)",
            "set only one of template, templateRef and workloadRef",
        ),
        rule(
            ".consumer.container",
            "!has(self.template) || !has(self.consumer) || !has(self.consumer.container) \
             || self.template.spec.containers.exists(c, c.name == self.consumer.container)",
            "must be the name of one of template.spec.containers",
        ),
        rule(
            ".consumer.membersPerPod",
            &format!(
                "!has(self.consumer) || !has(self.consumer.framework) || self.consumer.framework != 'Quarkus' \
                 || !has(self.consumer.membersPerPod) || self.consumer.membersPerPod == 1 \
                 || has(self.consumer.relay) || {}",
                handover_is("Surge")
            ),
            "Quarkus gives all of a pod's consumers one id, so they fence each other: add consumer.relay, or set rollout.handover to Surge",
        ),
        rule(
            ".template.spec.hostNetwork",
            "!has(self.template) || !has(self.template.spec.hostNetwork) || !self.template.spec.hostNetwork \
                 || (has(self.rollout) && has(self.rollout.handover) ? self.rollout.handover != 'Warm' \
                 : !has(self.consumer) || !has(self.consumer.framework))",
            "the gates of Warm pods on one node would need the same port: set rollout.handover to Cold or Surge",
        ),
        rule(
            ".consumer.relay",
            "!has(self.consumer) || !has(self.consumer.relay) || has(self.template) || has(self.templateRef)",
            "needs pods that the operator runs: add a template, or remove it",
        ),
        rule(
            ".consumer.relay",
            "!has(self.consumer) || !has(self.consumer.relay) || !has(self.template) \
             || !has(self.template.spec.hostNetwork) || !self.template.spec.hostNetwork",
            "the relays on one node would need the same ports: remove either the relay or hostNetwork",
        ),
    ])
}

pub fn reset() -> Value {
    let targets = ["toDatetime", "byDuration", "toOffset", "shiftBy", "to", "offsets"];
    let set = targets.map(|field| format!("has(self.{field})")).join(", ");
    json!([
        rule("", &format!("[{set}].exists_one(it, it)"), &format!("set exactly one of {}", targets.join(", "))),
        rule("", "self == oldSelf", "cannot be changed, as it runs only once: create another OffsetReset"),
    ])
}

pub fn template_ref() -> Value {
    json!([
        rule(".apiVersion", "self.apiVersion.trim().lowerAscii() == 'apps/v1'", "must be apps/v1"),
        rule(
            ".kind",
            "self.kind.trim().lowerAscii() == 'deployment'",
            "must be Deployment: for another kind, copy its template"
        ),
    ])
}

pub fn bootstrap_servers() -> Value {
    json!([
        rule("", "self.matches('[A-Za-z0-9]')", "must name a broker, such as kafka-0:9092,kafka-1:9092"),
        rule("", "!self.matches('(?i)https?://')", "must be Kafka's own listeners, as host:port, and not a URL"),
    ])
}

pub fn kafka() -> Value {
    let scheme = |pattern: &str| format!("self.bootstrapServers.matches('(?i){pattern}://')");
    let agrees = |field: &str, on: &str, off: &str| {
        let holds = format!("has(self.{field}) ? !{} : !{}", scheme(off), scheme(on));
        rule(".bootstrapServers", &holds, &format!("its scheme and kafka.{field} contradict each other: change one"))
    };
    json!([
        agrees("tls", "ssl", "plaintext"),
        agrees("sasl", "sasl_[a-z]+", "(^|[^_-])(ssl|plaintext)"),
        rule(
            ".tls",
            &format!("has(self.tls) || !has(self.sasl) || {} != 'awsmskiam'", folded("self.sasl.mechanism")),
            "AwsMskIam needs TLS: add tls: {}",
        ),
    ])
}

pub fn sasl() -> Value {
    let is = |name: &str| format!("({} == '{name}')", folded("self.mechanism"));
    let (oauth, aws) = (is("oauthbearer"), is("awsmskiam"));
    let is_projected = "(has(self.oauth) && has(self.oauth.projectedToken) && self.oauth.projectedToken)";
    let proofs = format!(
        "[has(self.secretRef), has(self.google), {is_projected}, has(self.oauth) && has(self.oauth.clientAssertion)]"
    );
    json!([
        rule(
            ".secretRef",
            &format!("{aws} || {proofs}.exists_one(given, given)"),
            "name the Secret to log in with. OAuthBearer can instead take one of oauth.clientAssertion, oauth.projectedToken and google",
        ),
        rule(
            ".oauth",
            &format!("has(self.oauth) == ({oauth} && !has(self.google))"),
            "must be set for mechanism OAuthBearer unless google is set, and must not be set otherwise"
        ),
        rule(
            ".oauth.tokenUrl",
            &format!("!has(self.oauth) || has(self.oauth.tokenUrl) || {is_projected}"),
            "name the token server's endpoint"
        ),
        rule(
            ".google",
            &format!("!has(self.google) || {oauth}"),
            "needs mechanism OAuthBearer: remove it, or change the mechanism"
        ),
        rule(
            ".aws",
            &format!("!has(self.aws) || {aws}"),
            "needs mechanism AwsMskIam: remove it, or change the mechanism"
        ),
    ])
}

pub fn relay() -> Value {
    let scheme = |pattern: &str| format!("self.bootstrapServers.matches('(?i){pattern}://')");
    let is_iam = format!("(has(self.sasl) && {} == 'awsmskiam')", folded("self.sasl.mechanism"));
    json!([
        rule(
            ".bootstrapServers",
            &format!("!has(self.bootstrapServers) || (has(self.tls) ? !{} : !{})", scheme("plaintext"), scheme("ssl")),
            "its scheme and relay.tls contradict each other: change one",
        ),
        rule(
            ".tls",
            &format!("has(self.tls) || !has(self.bootstrapServers) || !{is_iam}"),
            "AwsMskIam needs TLS: add tls: {}"
        ),
    ])
}

pub fn relay_sasl() -> Value {
    let only_for_iam = |field: &str| {
        let holds = format!("!has(self.{field}) || {} == 'awsmskiam'", folded("self.mechanism"));
        let message = "needs mechanism AwsMskIam. With any other, the app logs in by itself: remove it";
        rule(&format!(".{field}"), &holds, message)
    };
    json!([only_for_iam("secretRef"), only_for_iam("aws")])
}

/// The schema of a container's resources. A Deployment takes `cpu: 0.5`, which int-or-string would refuse.
pub fn resources(_: &mut schemars::SchemaGenerator) -> Schema {
    let quantities = json!({"type": "object", "additionalProperties": {"x-kubernetes-preserve-unknown-fields": true}});
    schemars::json_schema!({"type": "object", "properties": {"requests": quantities, "limits": quantities}})
}

pub fn name_of(what: &str) -> Value {
    json!([rule(
        "",
        OBJECT_NAME,
        &format!("must be the name of {what} in this namespace, with no kind or namespace before it")
    )])
}

pub fn url() -> Value {
    json!([rule(
        "",
        r"self.matches(r'(?i)^\s*https?://\S+\s*$')",
        "must be a URL, such as https://login.example.com/token"
    )])
}

pub fn topic_names(schema: &mut Schema) {
    if let Some(Value::Object(topic)) = schema.get_mut("items") {
        let message = "must be one topic's name (letters, digits, '.', '_' and '-'): \
                       list each on its own, or use topicPattern for a regular expression";
        topic.insert(VALIDATIONS.into(), json!([rule("", r"self.matches('^\\s*[A-Za-z0-9._-]+\\s*$')", message)]));
    }
}

pub fn consumer() -> Value {
    let protocol_is = |name: &str| format!("(has(self.protocol) && {} == '{name}')", folded("self.protocol"));
    let (classic, kip848) = (protocol_is("classic"), protocol_is("consumer"));
    let newer = format!("({} || {})", protocol_is("share"), protocol_is("streams"));
    let assignor = folded("self.assignor");
    let classic_only = |field: &str, setting: &str| {
        let message =
            format!("under protocol Consumer the broker decides this: remove it, and set {setting} on the group");
        rule(&format!(".{field}"), &format!("!has(self.{field}) || !{kip848}"), &message)
    };
    json!([
        rule(
            ".assignor",
            &format!("!has(self.assignor) || !{kip848} || {assignor} in ['uniform', 'range']"),
            "protocol Consumer has the assignors Uniform and Range: choose one of them",
        ),
        rule(
            ".assignor",
            &format!("!has(self.assignor) || !{classic} || {assignor} != 'uniform'"),
            "Uniform needs protocol Consumer: under Classic, choose CooperativeSticky",
        ),
        rule(
            ".protocol",
            &format!(
                "!{newer} || !has(self.assignor) && !has(self.sessionTimeoutSeconds) && !has(self.heartbeatIntervalSeconds)"
            ),
            "under Share and Streams the broker decides assignor, sessionTimeoutSeconds and heartbeatIntervalSeconds: remove them",
        ),
        classic_only("sessionTimeoutSeconds", "consumer.session.timeout.ms"),
        classic_only("heartbeatIntervalSeconds", "consumer.heartbeat.interval.ms"),
        rule(
            ".heartbeatIntervalSeconds",
            "!has(self.heartbeatIntervalSeconds) || !has(self.sessionTimeoutSeconds) \
             || 3 * self.heartbeatIntervalSeconds <= self.sessionTimeoutSeconds",
            "must be at most a third of sessionTimeoutSeconds: lower it, or raise the session timeout",
        ),
    ])
}

pub fn scaling() -> Value {
    json!([
        rule(
            ".maxReplicas",
            "!has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",
            "must be at least minReplicas: raise it, or lower minReplicas",
        ),
        rule(
            ".schedules",
            "!has(self.maxReplicas) || !has(self.schedules) || self.schedules.all(s, s.minReplicas <= self.maxReplicas)",
            "each one's minReplicas must be at most maxReplicas: lower it, or raise maxReplicas",
        ),
        rule(
            ".fallback.replicas",
            "!has(self.maxReplicas) || !has(self.fallback) || self.fallback.replicas <= self.maxReplicas",
            "must be at most maxReplicas: lower it, or raise maxReplicas",
        ),
        rule(
            ".sleep",
            "!has(self.sleep) || self.minReplicas == 0",
            "a group sleeps only with minReplicas: 0; set that, or remove sleep"
        ),
    ])
}

pub fn cron() -> Value {
    let message = "must be cron's five fields (minute, hour, day, month, weekday), such as '0 8 * * MON-FRI'";
    json!([rule("", r"self.matches('^\\s*\\S+(\\s+\\S+){4}\\s*$')", message)])
}

pub fn api_version() -> Value {
    let valid = r"self.matches('^\\s*([a-z0-9][a-z0-9.-]*/)?v[a-z0-9]+\\s*$')";
    json!([rule("", valid, "must be a group and version in lower case, such as apps/v1")])
}

pub fn object_name() -> Value {
    json!([rule(
        "",
        OBJECT_NAME,
        "must be the workload's metadata.name alone: lower-case letters, digits, '.' and '-'"
    )])
}

pub fn rollout() -> Value {
    json!([rule(
        ".progressDeadlineSeconds",
        "self.minReadySeconds < self.progressDeadlineSeconds",
        "must be more than minReadySeconds: raise it",
    )])
}

pub fn batch_size(schema: &mut Schema) {
    let valid =
        "type(self) == int ? self >= 1 && self <= 10000 : self.matches('^ *([1-9][0-9]{0,3}|([1-9][0-9]?|100) *%) *$')";
    let message = "must be a number of pods from 1, or a percentage from 1% to 100%";
    schema.insert(VALIDATIONS.into(), json!([rule("", valid, message)]));
}

pub fn max_unavailable(schema: &mut Schema) {
    let valid = "type(self) == int ? self >= 0 : self.matches('^ *([0-9]{1,5}|([0-9]{1,2}|100) *%) *$')";
    let message = "must be a number of pods, or a percentage up to 100%";
    schema.insert(VALIDATIONS.into(), json!([rule("", valid, message)]));
}
