//! The lab's test consumers, as pods and as plain processes. lab/README.md lists their variables.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Scene;
use super::command::{Process, Run, lab};

const JOURNAL_MOUNT: &str = "/journal";

/// As the value of `LAB_CRASH_IF_FILE` in a pod, it follows [`Scene::set_crash_file`].
pub const CRASH_FILE: &str = "/journal/crash";

#[derive(Clone, Copy, Debug)]
pub enum Client {
    Librdkafka,
    Java,
}

impl Client {
    fn name(self) -> &'static str {
        match self {
            Self::Librdkafka => "librdkafka",
            Self::Java => "java",
        }
    }
}

impl Scene {
    /// A pod template with one container, `app`, that has the journal and these variables.
    pub fn template(&self, client: Client, variables: &[(&str, &str)]) -> Value {
        let variables = [&[("LAB_JOURNAL", JOURNAL_MOUNT)], variables].concat();
        json!({"spec": {
            "containers": [{
                "name": "app",
                "image": format!("localhost/lab-{}:dev", client.name()),
                "imagePullPolicy": "Never",
                "env": variables.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>(),
                "volumeMounts": [{"name": "journal", "mountPath": JOURNAL_MOUNT}],
            }],
            "volumes": [{"name": "journal", "hostPath": {"path": self.directory, "type": "Directory"}}],
        }})
    }

    /// A member of the scene's group in a pod that the operator does not own.
    pub fn start_pod(&self, client: Client, name: &str, variables: &[(&str, &str)]) {
        let variables = self.member_variables(name, variables);
        let variables: Vec<_> = variables.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let spec = &self.template(client, &variables)["spec"];
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec});
        self.kubectl(&["create", "--filename=-"]).try_with_input(&pod.to_string()).expect("the pod is accepted");
    }

    /// A member of the scene's group that is no pod. The journal lists it under `name`.
    pub fn start_process(&self, client: Client, name: &str, variables: &[(&str, &str)]) -> Process {
        let mut command = lab(&["consumer", client.name()]);
        command.envs(self.member_variables(name, variables)).env("LAB_JOURNAL", &self.directory);
        Process::logging_to(&mut command, &self.directory.join(format!("{name}.log")))
    }

    pub fn set_crash_file(&self, present: bool) {
        let file = self.directory.join("crash");
        if present { std::fs::write(file, "") } else { std::fs::remove_file(file) }.expect("the crash file changes");
    }

    fn member_variables<'a>(&self, name: &str, chosen: &[(&'a str, &str)]) -> BTreeMap<&'a str, String> {
        let address = self.group.broker.address();
        let defaults = [
            ("EVENKEEL_BOOTSTRAP_SERVERS", address.as_str()),
            ("EVENKEEL_GROUP_ID", &self.group.id),
            ("EVENKEEL_CLIENT_ID", name),
        ];
        defaults.iter().chain(chosen).map(|&(name, value)| (name, value.to_owned())).collect()
    }
}
