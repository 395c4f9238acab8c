//! A Warm pod's `preStop` hook, which calls its sidecar to be held and then does what the app's own hook did.

use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value, json};

use super::list::list;
use super::sidecar::{self, variable};
use crate::{gate_contract as gate, hold};

const USUAL_GRACE_SECONDS: u64 = 30;
const VOLUME: &str = "evenkeel-hook";
const FOLDER: &str = "/var/run/evenkeel-hook";

/// The sidecar is the pod's last init container. Returns the grace period of a stop that needs no hold, or `None` if
/// the app's own hook cannot be kept, and so is left alone.
pub fn add(pod: &mut Map<String, Value>, consumer: usize, ticket_hash: &str) -> Option<u64> {
    let mut app = pod.get("containers")?.get(consumer)?.clone();
    let mut sidecar = pod.get("initContainers")?.as_array()?.last()?.clone();
    let (own, port) = (app["lifecycle"]["preStop"].clone(), sidecar::port(pod)?);
    let path = format!("{}{ticket_hash}", hold::HOOK_PATH);
    let mut hook = json!({"httpGet": {"port": port, "path": path}});
    if let Some(command) = own["exec"]["command"].as_array() {
        // That must run in the app's container, whose image may have nothing to call the sidecar with.
        let copy = format!("{FOLDER}/evenkeel-gate");
        let ahead_of = |command: &[Value], words: [&str; 3]| json!([&words.map(Value::from), command].concat());
        let start = &mut sidecar["lifecycle"]["postStart"]["exec"]["command"];
        *start = ahead_of(start.as_array()?, ["/evenkeel-gate", gate::COPY_THEN, &copy]);
        hook = json!({"exec": {"command": ahead_of(command, [&copy, gate::CALL_THEN, &format!("{port}{path}")])}});
        for (container, is_read_only) in [(&mut sidecar, false), (&mut app, true)] {
            let mount = json!({"name": VOLUME, "mountPath": FOLDER, "readOnly": is_read_only});
            list(container.as_object_mut()?, "volumeMounts", |mounts| mounts.push(mount));
        }
        list(pod, "volumes", |volumes| volumes.push(json!({"name": VOLUME, "emptyDir": {}})));
    } else if !own.is_null() {
        let then = match own["sleep"]["seconds"].as_u64() {
            Some(seconds) => variable(hold::SLEEP_VARIABLE, &seconds.to_string()),
            None => variable(hold::GET_VARIABLE, &url(&own["httpGet"], &app)?),
        };
        list(sidecar.as_object_mut()?, "env", |env| env.push(then));
        if let Some(headers) = own["httpGet"].get("httpHeaders") {
            hook["httpGet"]["httpHeaders"] = headers.clone();
        }
    }
    app["lifecycle"]["preStop"] = hook;
    pod["containers"][consumer] = app;
    *pod["initContainers"].as_array_mut()?.last_mut()? = sidecar;
    let grace = pod.get("terminationGracePeriodSeconds").and_then(Value::as_u64).unwrap_or(USUAL_GRACE_SECONDS);
    let prompt = grace.saturating_add(hold::FIRST_WAIT.as_secs());
    pod.insert("terminationGracePeriodSeconds".into(), prompt.saturating_add(hold::LONGEST.as_secs()).into());
    Some(prompt)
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
    Some(format!("{}://{}:{port}/{path}", scheme.to_ascii_lowercase(), hold::POD_ADDRESS))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(own: Value) -> (Value, Option<u64>) {
        let mut pod = json!({
            "terminationGracePeriodSeconds": 45,
            "containers": [{"lifecycle": {"preStop": own}, "ports": [{"name": "admin", "containerPort": 9000}]}],
            "initContainers": [{
                "readinessProbe": {"httpGet": {"port": 19742}},
                "lifecycle": {"postStart": {"exec": {"command": ["/evenkeel", "relay", "await-ports"]}}},
            }],
        });
        let prompt = add(pod.as_object_mut().unwrap(), 0, "abc");
        (pod, prompt)
    }

    #[test]
    fn the_app_keeps_its_grace_period_and_needs_no_volume() {
        let (pod, prompt) = with(Value::Null);
        assert_eq!((prompt, &pod["terminationGracePeriodSeconds"]), (Some(47), &json!(107)));
        assert_eq!(
            pod["containers"][0]["lifecycle"]["preStop"],
            json!({"httpGet": {"port": 19742, "path": "/hook/abc"}})
        );
        assert_eq!(pod.get("volumes"), None);
    }

    #[test]
    fn an_own_call_keeps_its_port_path_and_headers() {
        let headers = json!([{"name": "X-Why", "value": "stop"}]);
        let call = json!({"port": "admin", "scheme": "HTTPS", "path": "drain now?a=$(B)\r\n", "httpHeaders": headers});
        let (pod, _) = with(json!({"httpGet": call}));
        assert_eq!(pod["initContainers"][0]["env"][0]["value"], "https://pod:9000/drain%20now?a=$$(B)%0D%0A");
        assert_eq!(pod["containers"][0]["lifecycle"]["preStop"]["httpGet"]["httpHeaders"], headers);
    }

    #[test]
    fn a_call_to_another_host_is_left_as_it_is() {
        let own = json!({"httpGet": {"port": 80, "host": "registry"}});
        let (pod, prompt) = with(own.clone());
        assert_eq!((&pod["containers"][0]["lifecycle"]["preStop"], prompt), (&own, None));
        assert_eq!(pod["terminationGracePeriodSeconds"], 45);
    }
}
