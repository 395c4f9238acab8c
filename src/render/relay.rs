//! The relay in a pod, with the files and variables that it needs to reach the brokers.

use serde_json::{Map, Value, json};

use super::sidecar::{self, PodNames, Sidecar, variable};
use super::{edit_list, inputs::PodInputs, resources};
use crate::api::{Handover, RELAY_CONTAINER, Relay, RelaySasl, Tls};
use crate::group::names::KafkaName;
use crate::sidecar::launch::relay as contract;

const FOLDERS: &str = "/var/run/evenkeel-relay";

#[derive(Default)]
struct Parts {
    env: Vec<Value>,
    mounts: Vec<Value>,
    volumes: Vec<Value>,
}

pub fn add(pod: &mut Map<String, Value>, consumer: &Value, inputs: PodInputs, names: &PodNames) {
    let spec = inputs.spec;
    let Some(relay @ Relay { tls, .. }) = &spec.relay() else { return };
    let (port, mut parts) = (sidecar::free_port(pod, Some(relay.port())), Parts::default());
    parts.env.push(sidecar::pod_uid(contract::POD_UID_VARIABLE));
    parts.set([
        (contract::GROUP_ID_VARIABLE, Some(names.group_id.into())),
        (contract::ADDITIONAL_GROUPS_VARIABLE, Some(json!(names.additional_groups).to_string())),
        (contract::INSTANCE_ID_VARIABLE, (spec.handover() != Handover::Surge).then(|| names.instance_id.into())),
        (contract::TICKET_HASH_VARIABLE, Some(names.ticket_hash.into())),
        (contract::CONTROL_PORT_VARIABLE, Some(port.to_string())),
        (contract::BOOTSTRAP_SERVERS_VARIABLE, relay.bootstrap_servers.clone()),
        (contract::PORT_VARIABLE, Some(relay.port().to_string())),
    ]);
    if spec.handover() == Handover::Warm {
        let (file, mount) = sidecar::await_go(pod);
        parts.set([(contract::GO_FILE_VARIABLE, Some(file))]);
        parts.mounts.push(mount);
    }
    tls.iter().for_each(|tls| parts.add_tls(tls));
    relay.iam().into_iter().for_each(|iam| parts.add_iam(iam, consumer));
    let small = json!({"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"memory": "96Mi"}});
    let small = resources::for_sidecar(small, "250m", consumer, inputs.limit_ranges);
    let sidecar = Sidecar {
        name: RELAY_CONTAINER,
        command: &["/evenkeel", contract::COMMAND],
        await_start: contract::AWAIT_PORTS,
        port,
        ticket_hash: names.ticket_hash,
        env: parts.env,
        mounts: parts.mounts,
        resources: relay.resources.clone().unwrap_or(small),
    };
    let mut container = sidecar.container(pod, inputs);
    // This lets the resource's status say why the relay does not start.
    container["terminationMessagePolicy"] = "FallbackToLogsOnError".into();
    if relay.iam().is_some_and(|iam| iam.secret_ref.is_none()) && consumer["envFrom"].is_array() {
        container["envFrom"] = consumer["envFrom"].clone();
    }
    edit_list(pod, "initContainers", |containers| containers.push(container));
    edit_list(pod, "volumes", |volumes| volumes.extend(parts.volumes));
}

impl Parts {
    fn set(&mut self, variables: impl IntoIterator<Item = (&'static str, Option<String>)>) {
        self.env.extend(variables.into_iter().filter_map(|(name, value)| Some(variable(name, &value?))));
    }

    /// Mounts a volume in the relay only, and returns its folder.
    fn mount(&mut self, name: &str, mut volume: Value) -> String {
        let folder = format!("{FOLDERS}/{name}");
        volume["name"] = format!("{RELAY_CONTAINER}-{name}").into();
        self.mounts.push(json!({"name": volume["name"], "mountPath": folder}));
        self.volumes.push(volume);
        folder
    }

    /// The kubelet renews a mounted Secret, and the relay reads it for each connection.
    fn add_tls(&mut self, tls: &Tls) {
        let verifies = tls.verify_hostname.map(|verifies| verifies.to_string());
        self.set([(contract::TLS_VARIABLE, Some("true".into())), (contract::TLS_VERIFY_HOSTNAME_VARIABLE, verifies)]);
        if let Some(ca) = &tls.ca_secret_ref {
            // Only the CA is mounted, since the Secret's other keys may be the operator's credentials.
            let items = json!([{"key": ca.key.as_deref().map_or("ca.crt", str::trim), "path": "ca.crt"}]);
            let folder = self.mount("ca", json!({"secret": {"secretName": ca.name.trim(), "items": items}}));
            self.set([(contract::TLS_CA_FILE_VARIABLE, Some(format!("{folder}/ca.crt")))]);
        }
        if let Some(client) = &tls.client_certificate_secret_ref {
            let folder = self.mount("certificate", json!({"secret": {"secretName": client.name.trim()}}));
            let paths = |chosen: &Option<String>, usual: &[&str]| {
                let keys = chosen.as_deref().map_or(usual.to_vec(), |key| vec![key.trim()]);
                Some(keys.iter().map(|key| format!("{folder}/{key}")).collect::<Vec<_>>().join(":"))
            };
            self.set([
                (contract::TLS_CERTIFICATE_FILE_VARIABLE, paths(&client.certificate_key, &["tls.crt", "user.crt"])),
                (contract::TLS_KEY_FILE_VARIABLE, paths(&client.private_key_key, &["tls.key", "user.key"])),
                (contract::TLS_KEY_PASSWORD_FILE_VARIABLE, paths(&client.password_key, &["password"])),
            ]);
        }
    }

    /// The relay gets the identity that the app had. EKS adds a service account's to every container by itself.
    fn add_iam(&mut self, iam: &RelaySasl, consumer: &Value) {
        let aws = iam.aws.clone().unwrap_or_default();
        self.set([
            (contract::SASL_MECHANISM_VARIABLE, Some(iam.mechanism.kafka_name().into())),
            (contract::AWS_REGION_VARIABLE, aws.region),
            (contract::AWS_ROLE_ARN_VARIABLE, aws.role_arn),
        ]);
        let keys = iam.secret_ref.iter().flat_map(|secret| {
            let chosen = [secret.username_key.as_deref(), secret.password_key.as_deref(), None];
            ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].into_iter().zip(chosen).map(
                |(name, key)| {
                    let key = key.map_or(name, str::trim);
                    let from = json!({"name": secret.name.trim(), "key": key, "optional": name == "AWS_SESSION_TOKEN"});
                    json!({"name": name, "valueFrom": {"secretKeyRef": from}})
                },
            )
        });
        let keys: Vec<_> = keys.collect();
        let items = |field: &str| consumer[field].as_array().into_iter().flatten();
        let is_inherited = |it: &&Value| {
            it["name"]
                .as_str()
                .is_some_and(|name| name.starts_with("AWS_") && keys.iter().all(|key| key["name"] != name))
        };
        let holds_a_token = |mount: &&Value| {
            let mut paths = items("env").filter(is_inherited).filter_map(|it| it["value"].as_str());
            paths.any(|path| {
                mount["mountPath"].as_str().is_some_and(|folder| std::path::Path::new(path).starts_with(folder))
            })
        };
        self.mounts.extend(items("volumeMounts").filter(holds_a_token).cloned());
        self.env.extend(items("env").filter(is_inherited).chain(&keys).cloned());
    }
}
