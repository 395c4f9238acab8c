//! What the API server stores, and the rules for changing it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;

/// A status code, its reason and a message.
pub type Refusal = (u16, &'static str, &'static str);

pub const STALE: Refusal = (409, "Conflict", "the object has been modified");
const NOT_FOUND: Refusal = (404, "NotFound", "not found");

pub struct Objects {
    /// By resource and name.
    stored: BTreeMap<(String, String), Value>,
    /// Every change, as its resource and its watch event. A resourceVersion is a position in this.
    pub log: Vec<(String, Value)>,
    /// The server's own clock.
    pub origin: (Instant, Timestamp),
    namespace: String,
}

impl Objects {
    pub fn new(namespace: String) -> Self {
        let origin = (Instant::now(), Timestamp::now());
        Self { stored: BTreeMap::new(), log: Vec::new(), origin, namespace }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_second((self.origin.1 + self.origin.0.elapsed()).as_second()).unwrap()
    }

    pub fn get(&self, resource: &str, name: &str) -> Result<Value, Refusal> {
        self.stored.get(&(resource.into(), name.into())).cloned().ok_or(NOT_FOUND)
    }

    pub fn list(&self, resource: &str) -> Vec<Value> {
        self.stored.iter().filter(|((of, _), _)| of == resource).map(|(_, object)| object.clone()).collect()
    }

    pub fn create(&mut self, resource: &str, mut object: Value) -> Result<Value, Refusal> {
        let (serial, metadata) = (self.log.len(), &object["metadata"]);
        let name = metadata["name"].as_str().map_or(format!("generated-{serial:05}"), Into::into);
        if self.get(resource, &name).is_ok() {
            return Err((409, "AlreadyExists", "already exists"));
        }
        let metadata = json!({
            "name": name, "namespace": self.namespace, "uid": format!("{serial:05}"),
            "generation": 1, "creationTimestamp": self.now(),
        });
        merge(&mut object, &json!({"metadata": metadata}));
        Ok(self.commit(resource, "ADDED", object))
    }

    /// A UID or a resourceVersion in `sent` is a precondition.
    pub fn update(
        &mut self,
        (resource, name): (&str, &str),
        sent: &Value,
        change: impl FnOnce(&mut Value),
    ) -> Result<Value, Refusal> {
        let before = self.get(resource, name)?;
        let holds = |field: &&str| sent[field].is_null() || sent[field] == before["metadata"][field];
        ["uid", "resourceVersion"].iter().all(holds).then_some(()).ok_or(STALE)?;
        let mut after = before.clone();
        change(&mut after);
        if after["spec"] != before["spec"] {
            after["metadata"]["generation"] = json!(before["metadata"]["generation"].as_i64().unwrap() + 1);
        }
        Ok(if after == before { before } else { self.commit(resource, "MODIFIED", after) })
    }

    pub fn patch(&mut self, resource: &str, name: &str, patch: Value) {
        self.update((resource, name), &Value::Null, |object| merge(object, &patch)).unwrap();
    }

    /// A pod stays until it is removed.
    pub fn delete(&mut self, resource: &str, name: &str, preconditions: &Value) -> Result<Value, Refusal> {
        let deadline = json!(self.now() + jiff::SignedDuration::from_secs(30));
        let marked = self.update((resource, name), preconditions, |object| {
            object["metadata"].as_object_mut().unwrap().entry("deletionTimestamp").or_insert(deadline);
        })?;
        Ok(if resource == "pods" { marked } else { self.remove(resource, name) })
    }

    /// As by force.
    pub fn remove(&mut self, resource: &str, name: &str) -> Value {
        let mut object = self.get(resource, name).unwrap();
        object["metadata"]["deletionTimestamp"] = json!(self.now());
        let object = self.commit(resource, "DELETED", object);
        self.stored.remove(&(resource.into(), name.into()));
        object
    }

    fn commit(&mut self, resource: &str, event: &str, mut object: Value) -> Value {
        object["metadata"]["resourceVersion"] = json!((self.log.len() + 1).to_string());
        self.log.push((resource.into(), json!({"type": event, "object": object})));
        self.stored.insert((resource.into(), object["metadata"]["name"].as_str().unwrap().into()), object.clone());
        object
    }
}

/// A JSON merge patch.
pub fn merge(object: &mut Value, patch: &Value) {
    let Some(fields) = patch.as_object() else { return *object = patch.clone() };
    if !object.is_object() {
        *object = json!({});
    }
    for (key, value) in fields {
        match value {
            Value::Null => drop(object.as_object_mut().unwrap().remove(key)),
            _ => merge(&mut object[key], value),
        }
    }
}
