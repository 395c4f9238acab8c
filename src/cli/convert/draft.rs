//! A ConsumerGroup while it is being built.

use serde_json::Value;

use super::{
    args::{Args, Step},
    fields::{Fields, items},
    inputs::Objects,
};

pub struct Draft<'a> {
    pub args: &'a Args,
    pub objects: &'a Objects,
    /// The workload's namespace, if the input names one.
    pub namespace: Option<&'a str>,
    pub spec: Value,
    /// Notes that tell the user what is lost or changed.
    pub notes: Vec<String>,
    /// Why the result would not work as it is.
    pub missing: Vec<String>,
    /// A Kafka trigger shows how to connect to the brokers.
    pub has_trigger: bool,
    /// The brokers have shown which groups the pods are in.
    pub knows_groups: bool,
    /// The steps that every such migration needs. They are printed as comments above the output, apart from the notes.
    pub steps: Vec<String>,
    /// The specs for further groups that the same pods join.
    pub further_groups: Vec<Value>,
    /// The autoscalers that remain, to set a minimum replica count.
    pub autoscalers: Vec<Value>,
}

impl<'a> Draft<'a> {
    pub fn new(args: &'a Args, objects: &'a Objects, namespace: Option<&'a str>) -> Self {
        let (notes, missing, has_trigger, knows_groups, steps, further_groups, autoscalers) = Default::default();
        let spec = serde_json::json!({});
        Self {
            args,
            objects,
            namespace,
            spec,
            notes,
            missing,
            has_trigger,
            knows_groups,
            steps,
            further_groups,
            autoscalers,
        }
    }

    pub fn lacks(&mut self, what: impl std::fmt::Display) {
        self.missing.push(format!("missing: {what}"));
    }

    /// Observing the pods is the way to find their group.
    pub fn lacks_group(&mut self, what: String) {
        self.knows_groups = true;
        match self.args.to {
            Step::Observe => self.note(format!("{what}. Once this is applied, evenkeel doctor lists the pods' groups")),
            _ => self.lacks(format!("{what}. To ask the brokers, first apply the result of --to observe")),
        }
    }

    pub fn left_to_do(&mut self, what: String) {
        self.notes.push(format!("left to do: {what}"));
    }

    /// A further group that the pods join on the same brokers, so that a handover covers it too.
    pub fn add_group(&mut self, id: &str) {
        let mut known = Vec::from_iter(items(self.get("additionalGroups")).cloned());
        if self.args.to.runs_pods() && !known.contains(&id.into()) {
            known.push(id.into());
            self.set("additionalGroups", Some(known));
        }
    }

    pub fn step(&mut self, text: impl std::fmt::Display) {
        self.steps.push(text.to_string());
    }

    /// `path` has dots between its keys. `None` sets nothing.
    pub fn set(&mut self, path: &str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            *path.split('.').fold(&mut self.spec, |object, key| &mut object[key]) = value.into();
        }
    }

    pub fn get(&self, path: &str) -> &Value {
        path.split('.').fold(&self.spec, |object, key| &object[key])
    }

    pub fn lost(&mut self, fields: &Fields, path: &str, why: &str) {
        self.notes.push(format!("not carried over: {}: {why}", fields.name(path)));
    }

    pub fn note(&mut self, text: impl std::fmt::Display) {
        self.notes.push(format!("note: {text}"));
    }

    /// Reports each field under `path` that has not been carried over. `reasons` are looked up by the field's key.
    pub fn report_rest(&mut self, fields: &mut Fields, path: &str, reasons: &[(&str, &str)]) {
        for path in fields.take_rest(path) {
            let reason = reasons.iter().find(|(key, _)| path.split('.').any(|part| part == *key));
            self.lost(fields, &path, reason.map_or("Evenkeel has no such setting", |(_, why)| why));
        }
    }
}
