//! A ConsumerGroup while it is being built.

use serde_json::Value;

use super::{args::Args, fields::Fields, inputs::Objects};

pub struct Draft<'a> {
    pub args: &'a Args,
    pub objects: &'a Objects,
    /// The workload's namespace, if its manifest names one.
    pub namespace: Option<&'a str>,
    pub spec: Value,
    /// Notes that tell the user what is lost or changed.
    pub notes: Vec<String>,
    /// The steps that every such migration needs. They are printed as comments above the output, apart from the notes.
    pub steps: Vec<String>,
    /// The specs for further groups that the same pods join.
    pub further_groups: Vec<Value>,
    /// The autoscalers that remain, to set a minimum replica count.
    pub autoscalers: Vec<Value>,
}

impl<'a> Draft<'a> {
    pub fn new(args: &'a Args, objects: &'a Objects, namespace: Option<&'a str>) -> Self {
        let (notes, steps, further_groups, autoscalers) = Default::default();
        Self { args, objects, namespace, spec: serde_json::json!({}), notes, steps, further_groups, autoscalers }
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
