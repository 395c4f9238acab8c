//! The API server's HTTP, and its faults. A call is named by verb and resource, as in "update consumergroups/status".

use std::{
    collections::HashMap,
    convert::Infallible,
    future::pending,
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    body::Body,
    http::{Request, Response},
};
use futures::stream;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::objects::{Objects, Refusal, STALE, merge};
use crate::sync::lock;

pub const ALWAYS: usize = usize::MAX;
pub const BUSY: Fault = Fault::Refuse((429, "TooManyRequests", "too many requests"));
pub const CONFLICT: Fault = Fault::Refuse(STALE);
pub const FORBIDDEN: Fault = Fault::Refuse((403, "Forbidden", "it is forbidden"));
const WATCH_DELAY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub enum Fault {
    Refuse(Refusal),
    /// No effect, and no reply.
    Hang,
    /// The effect, and then a broken connection.
    LoseReply,
    /// Someone else gets in just before the call.
    Race(fn(&mut Objects)),
}

pub struct Server {
    pub objects: Objects,
    pub calls: Vec<String>,
    /// By call, with how many more times it strikes.
    pub faults: HashMap<&'static str, (Fault, usize)>,
    /// Watches that began before this many calls send nothing more, and never end.
    pub dead_before: usize,
}

pub async fn answer(server: Arc<Mutex<Server>>, request: Request<kube::client::Body>) -> io::Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let sent = serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or(Value::Null);
    let query: HashMap<_, _> = head.uri.query().unwrap_or("").split('&').filter_map(|it| it.split_once('=')).collect();
    let mut path = head.uri.path().split('/').skip_while(|part| *part != "namespaces").skip(2);
    let (resource, name, part) = (path.next().unwrap_or("discovery"), path.next(), path.next());
    let verb = match (head.method.as_str(), name) {
        ("GET", None) if query.contains_key("watch") => "watch",
        ("GET", None) => "list",
        ("GET", _) => "get",
        ("POST", _) if query.contains_key("dryRun") => "dry-run",
        ("POST", _) => "create",
        ("PUT", _) => "update",
        ("PATCH", _) => "patch",
        _ => "delete",
    };
    let call = format!("{verb} {resource}{}", part.map(|part| format!("/{part}")).unwrap_or_default());
    let fault = lock(&server).admit(call);
    let reply = match fault {
        Some(Fault::Refuse(refusal)) => Err(refusal),
        Some(Fault::Hang) => pending().await,
        _ if verb == "watch" => return Ok(Response::new(watch(server, resource.into(), &query))),
        _ => serve(&mut lock(&server).objects, verb, (resource, name.unwrap_or("")), part, sent),
    };
    let (code, body) = match reply {
        _ if matches!(fault, Some(Fault::LoseReply)) => return Err(io::ErrorKind::ConnectionReset.into()),
        Ok(object) => (200, object),
        Err((code, reason, message)) => {
            (code, json!({"kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message}))
        }
    };
    Ok(Response::builder().status(code).body(body.to_string().into()).unwrap())
}

impl Server {
    fn admit(&mut self, call: String) -> Option<Fault> {
        let due = self.faults.get_mut(call.as_str()).filter(|(_, times)| *times > 0);
        self.calls.push(call);
        let (fault, times) = due?;
        *times -= 1;
        if let Fault::Race(change) = fault {
            change(&mut self.objects);
        }
        Some(*fault)
    }
}

/// Selectors are ignored, as no test has objects that they would leave out.
fn serve(
    objects: &mut Objects,
    verb: &str,
    key @ (resource, name): (&str, &str),
    part: Option<&str>,
    mut sent: Value,
) -> Result<Value, Refusal> {
    if resource == "leases" {
        sent["metadata"]["managedFields"] = json!([{"manager": "evenkeel", "time": objects.now()}]);
    }
    let scale =
        |of: Value| json!({"metadata": of["metadata"], "spec": {"replicas": of["spec"]["replicas"]}, "status": null});
    let conditions = &sent["metadata"];
    match (verb, part) {
        _ if resource == "discovery" => {
            let kind =
                |name| json!({"name": name, "singularName": "", "kind": "Deployment", "namespaced": true, "verbs": []});
            Ok(json!({"groupVersion": "apps/v1", "resources": [kind("deployments"), kind("deployments/scale")]}))
        }
        ("list", _) => {
            Ok(json!({"metadata": {"resourceVersion": objects.log.len().to_string()}, "items": objects.list(resource)}))
        }
        ("get", None) => objects.get(resource, name),
        ("get", Some("scale")) => objects.get(resource, name).map(scale),
        ("dry-run", _) => Ok(sent),
        ("create", _) => objects.create(resource, sent),
        ("update", None) => objects.update(key, conditions, |object| *object = sent.clone()),
        ("update", Some("status")) => objects.update(key, conditions, |it| it["status"] = sent["status"].clone()),
        ("update", Some("scale")) => {
            objects.update(key, conditions, |it| merge(&mut it["spec"], &sent["spec"])).map(scale)
        }
        ("patch", _) => objects.update(key, conditions, |object| merge(object, &sent)),
        ("delete", _) => objects.delete(resource, name, &sent["preconditions"]),
        _ => panic!("the mock cannot {verb} {resource} {part:?}"),
    }
}

fn watch(server: Arc<Mutex<Server>>, resource: String, query: &HashMap<&str, &str>) -> Body {
    let ends = Instant::now() + Duration::from_secs(query["timeoutSeconds"].parse().unwrap());
    let (version, began) = (query["resourceVersion"].parse::<usize>().unwrap(), lock(&server).calls.len());
    Body::from_stream(stream::unfold((version, server, resource), move |(mut seen, server, resource)| async move {
        loop {
            sleep(WATCH_DELAY).await;
            if began <= lock(&server).dead_before {
                pending::<()>().await;
            }
            let news = lock(&server).objects.log[seen..].to_vec();
            seen += news.len();
            let lines: String =
                news.iter().filter(|(of, _)| *of == resource).map(|(_, event)| event.to_string() + "\n").collect();
            if Instant::now() >= ends {
                return None;
            } else if !lines.is_empty() {
                return Some((Ok::<_, Infallible>(lines), (seen, server, resource)));
            }
        }
    }))
}
