//! A Warm pod's `preStop` hook, which calls its sidecar to be held and then does what the app's own hook did.

use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value, json};

use super::edit_list;
use super::sidecar::{self, variable};
use crate::sidecar::{
    launch::{self, gate},
    protocol::{FIRST_HOLD_WAIT, OwnHook, Request},
};

const USUAL_GRACE_SECONDS: u64 = 30;
const VOLUME: &str = "evenkeel-hook";
const FOLDER: &str = "/var/run/evenkeel-hook";
const COPY: &str = "/var/run/evenkeel-hook/evenkeel-gate";

/// The sidecar is the pod's last init container. Returns the grace period of a stop that needs no hold, or `None` if
/// a container's own hook cannot be kept, and so all are left alone.
pub fn add(pod: &mut Map<String, Value>, consumer: usize, ticket_hash: &str, longest_hold: u32) -> Option<u64> {
    let mut containers = pod.get("containers")?.as_array()?.clone();
    let mut inits = pod.get("initContainers")?.as_array()?.clone();
    let (port, sidecar) = (sidecar::port(pod)?, inits.last_mut()?);
    let longest = variable(launch::LONGEST_HOLD_VARIABLE, &longest_hold.to_string());
    edit_list(sidecar.as_object_mut()?, "env", |env| env.push(longest.clone()));
    let mut needs_copy = false;
    // The app may depend on any container beside it, such as a database proxy, so they are all held.
    for (index, container) in containers.iter_mut().enumerate() {
        let own = container["lifecycle"]["preStop"].clone();
        let (sleep, command) = (own["sleep"]["seconds"].as_u64(), own["exec"]["command"].as_array());
        let path = Request::Hook(OwnHook::Sleep { seconds: sleep.unwrap_or(0) }).path(ticket_hash);
        container["lifecycle"]["preStop"] = if let Some(command) = command {
            // The command must run in its own container, whose image may have no HTTP client. So it gets a copy of the gate.
            needs_copy = true;
            mount_copy(container, true)?;
            edit_list(container.as_object_mut()?, "env", |env| env.push(longest.clone()));
            json!({"exec": {"command": ahead_of(command, [COPY, gate::CALL_THEN, &format!("{port}{path}")])}})
        } else if own.is_null() || sleep.is_some() {
            json!({"httpGet": {"port": port, "path": path}})
        } else {
            let then = if index == consumer { url(&own["httpGet"], container)? } else { return None };
            edit_list(sidecar.as_object_mut()?, "env", |env| env.push(variable(launch::OWN_HOOK_URL_VARIABLE, &then)));
            let mut call = json!({"port": port, "path": Request::Hook(OwnHook::HttpGet).path(ticket_hash)});
            if let Some(headers) = own["httpGet"].get("httpHeaders") {
                call["httpHeaders"] = headers.clone();
            }
            json!({"httpGet": call})
        };
    }
    if needs_copy {
        let start = &mut sidecar["lifecycle"]["postStart"]["exec"]["command"];
        *start = ahead_of(start.as_array()?, [sidecar::GATE_PROGRAM, gate::COPY_THEN, COPY]);
        mount_copy(sidecar, false)?;
        edit_list(pod, "volumes", |volumes| volumes.push(json!({"name": VOLUME, "emptyDir": {}})));
    }
    let grace = pod.get("terminationGracePeriodSeconds").and_then(Value::as_u64).unwrap_or(USUAL_GRACE_SECONDS);
    containers.iter_mut().chain(&mut inits).for_each(|container| keep_restarts_prompt(container, grace));
    pod.extend([("containers".into(), containers.into()), ("initContainers".into(), inits.into())]);
    let prompt = grace.saturating_add(FIRST_HOLD_WAIT.as_secs());
    pod.insert("terminationGracePeriodSeconds".into(), prompt.saturating_add(longest_hold.into()).into());
    Some(prompt)
}

fn ahead_of(command: &[Value], words: [&str; 3]) -> Value {
    json!([&words.map(Value::from), command].concat())
}

fn mount_copy(container: &mut Value, is_read_only: bool) -> Option<()> {
    let mount = json!({"name": VOLUME, "mountPath": FOLDER, "readOnly": is_read_only});
    edit_list(container.as_object_mut()?, "volumeMounts", |mounts| mounts.push(mount));
    Some(())
}

/// A container that fails a probe would otherwise get the lengthened grace period, although nothing holds it.
fn keep_restarts_prompt(container: &mut Value, pods_grace: u64) {
    for kind in ["livenessProbe", "startupProbe"] {
        let Some(probe) = container.get_mut(kind).and_then(Value::as_object_mut) else { continue };
        let own = probe.get("terminationGracePeriodSeconds").and_then(Value::as_u64).unwrap_or(pods_grace);
        probe.insert("terminationGracePeriodSeconds".into(), own.saturating_add(FIRST_HOLD_WAIT.as_secs()).into());
    }
}

/// `None` for a call that a redirect cannot stand in for: one that names a host, in the URL or in a header.
fn url(call: &Value, app: &Value) -> Option<String> {
    let mut headers = call["httpHeaders"].as_array().into_iter().flatten().filter_map(|it| it["name"].as_str());
    if call["host"].as_str().is_some_and(|host| !host.is_empty()) || headers.any(|it| it.eq_ignore_ascii_case("host")) {
        return None;
    }
    let named = || app["ports"].as_array()?.iter().find(|port| port["name"] == call["port"])?["containerPort"].as_u64();
    let (port, scheme) = (call["port"].as_u64().or_else(named)?, call["scheme"].as_str().unwrap_or("http"));
    let path = call["path"].as_str().unwrap_or_default();
    let path = utf8_percent_encode(path.strip_prefix('/').unwrap_or(path), const { &CONTROLS.add(b' ') });
    Some(format!("{}://{}:{port}/{path}", scheme.to_ascii_lowercase(), launch::POD_HOST))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(own: Value) -> (Value, Option<u64>) {
        beside(own, &[])
    }

    fn beside(own: Value, others: &[Value]) -> (Value, Option<u64>) {
        let mut pod = json!({
            "terminationGracePeriodSeconds": 45,
            "containers": [{"lifecycle": {"preStop": own}, "ports": [{"name": "admin", "containerPort": 9000}]}],
            "initContainers": [{
                "readinessProbe": {"httpGet": {"port": 19742}},
                "lifecycle": {"postStart": {"exec": {"command": ["/evenkeel", "relay", "await-ports"]}}},
            }],
        });
        pod["containers"].as_array_mut().unwrap().extend_from_slice(others);
        let prompt = add(pod.as_object_mut().unwrap(), 0, "abc", 60);
        (pod, prompt)
    }

    #[test]
    fn the_app_keeps_its_grace_period_and_needs_no_volume() {
        let (pod, prompt) = with(Value::Null);
        assert_eq!((prompt, &pod["terminationGracePeriodSeconds"]), (Some(47), &json!(107)));
        assert_eq!(
            pod["containers"][0]["lifecycle"]["preStop"],
            json!({"httpGet": {"port": 19742, "path": "/hook/0/abc"}})
        );
        assert_eq!(pod.get("volumes"), None);
    }

    #[test]
    fn an_own_call_keeps_its_port_path_and_headers() {
        let headers = json!([{"name": "X-Why", "value": "stop"}]);
        let call = json!({"port": "admin", "scheme": "HTTPS", "path": "drain now?a=$(B)\r\n", "httpHeaders": headers});
        let (pod, _) = with(json!({"httpGet": call}));
        assert_eq!(pod["initContainers"][0]["env"][1]["value"], "https://pod:9000/drain%20now?a=$$(B)%0D%0A");
        assert_eq!(pod["containers"][0]["lifecycle"]["preStop"]["httpGet"]["httpHeaders"], headers);
    }

    #[test]
    fn every_container_is_held_and_keeps_its_own_hook() {
        let with_hook = |hook| json!({"lifecycle": {"preStop": hook}});
        let others = [with_hook(json!({"sleep": {"seconds": 7}})), with_hook(json!({"exec": {"command": ["flush"]}}))];
        let (pod, _) = beside(Value::Null, &others);
        let hook = |index: usize| &pod["containers"][index]["lifecycle"]["preStop"];
        assert_eq!(hook(1)["httpGet"]["path"], "/hook/7/abc");
        assert_eq!(hook(2)["exec"]["command"], json!([COPY, "call-then", "19742/hook/0/abc", "flush"]));
        assert_eq!(pod["containers"][2]["env"], json!([{"name": "HOLD_LONGEST_SECONDS", "value": "60"}]));

        let (pod, prompt) = beside(Value::Null, &[with_hook(json!({"httpGet": {"port": 80}}))]);
        assert_eq!((&pod["containers"][0]["lifecycle"]["preStop"], prompt), (&Value::Null, None));
    }

    #[test]
    fn a_failed_probe_does_not_get_the_holds_time() {
        let probes = json!({"livenessProbe": {}, "startupProbe": {"terminationGracePeriodSeconds": 5}});
        let (pod, _) = beside(Value::Null, &[probes]);
        let grace = |probe: &str| &pod["containers"][1][probe]["terminationGracePeriodSeconds"];
        assert_eq!([grace("livenessProbe"), grace("startupProbe")], [47, 7]);
    }

    #[test]
    fn a_call_to_another_host_is_left_as_it_is() {
        let own = json!({"httpGet": {"port": 80, "host": "registry"}});
        let (pod, prompt) = with(own.clone());
        assert_eq!((&pod["containers"][0]["lifecycle"]["preStop"], prompt), (&own, None));
        assert_eq!(pod["terminationGracePeriodSeconds"], 45);
    }
}
