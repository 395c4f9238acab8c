//! An object whose fields are taken out one by one. Paths have dots between their keys.

use anyhow::Context;
use serde_json::Value;

pub struct Fields {
    /// What comes before a path in a message.
    prefix: String,
    value: Value,
}

/// Names an object for messages, as in `Deployment orders`.
pub fn label(object: &Value) -> String {
    format!("{} {}", text(&object["kind"]).unwrap_or_default(), text(&object["metadata"]["name"]).unwrap_or_default())
}

/// The text of a string, a number or a boolean, unless it is blank.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

pub fn truth(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "enable" | "enabled" => Some(true),
        "false" | "disable" | "disabled" => Some(false),
        _ => None,
    }
}

impl Fields {
    pub fn of(object: &Value) -> Self {
        Self { prefix: format!("{}: ", label(object)), value: object.clone() }
    }

    pub fn name(&self, path: &str) -> String {
        format!("{}{path}", self.prefix).trim_end_matches(['.', ':', ' ']).into()
    }

    /// An annotation's key has dots of its own, so there the last key is all that follows.
    pub fn take(&mut self, path: &str) -> Option<Value> {
        let (parents, key) = match path.strip_prefix("metadata.annotations.") {
            Some(key) => ("metadata.annotations", key),
            None => path.rsplit_once('.').unwrap_or(("", path)),
        };
        let mut parents = parents.split('.').filter(|parent| !parent.is_empty());
        let parent = parents.try_fold(&mut self.value, |object, key| object.get_mut(key))?;
        parent.as_object_mut()?.remove(key).filter(|value| !value.is_null())
    }

    /// For fields that are known to be harmless, or are read elsewhere.
    pub fn pass_over(&mut self, parent: &str, keys: &[&str]) {
        keys.iter().for_each(|key| drop(self.take(format!("{parent}.{key}").trim_start_matches('.'))));
    }

    pub fn peek(&self) -> &Value {
        &self.value
    }

    pub fn text(&mut self, path: &str) -> Option<String> {
        text(&self.take(path)?)
    }

    pub fn number(&mut self, path: &str) -> anyhow::Result<Option<u32>> {
        let Some(given) = self.text(path) else { return Ok(None) };
        given.parse().ok().map(Some).with_context(|| format!("{} is {given:?}; write a whole number", self.name(path)))
    }

    pub fn is_on(&mut self, path: &str) -> anyhow::Result<bool> {
        let Some(given) = self.text(path) else { return Ok(false) };
        truth(&given).with_context(|| format!("{} is {given:?}; write true or false", self.name(path)))
    }

    pub fn list(&mut self, path: &str) -> Vec<Self> {
        let list = self.take(path).unwrap_or_default();
        let part = |(index, item): (usize, &Value)| Self {
            prefix: format!("{}{path}[{index}].", self.prefix),
            value: item.clone(),
        };
        items(&list).enumerate().map(part).collect()
    }

    /// Removes all that is left under `path`, and returns the paths of the fields that were not empty.
    pub fn take_rest(&mut self, path: &str) -> Vec<String> {
        let rest = if path.is_empty() { Some(self.value.take()) } else { self.take(path) };
        leaves(path.into(), &rest.unwrap_or_default())
    }
}

fn leaves(path: String, value: &Value) -> Vec<String> {
    let below = |key: &str| if path.is_empty() { key.into() } else { format!("{path}.{key}") };
    match value {
        Value::Object(fields) => fields.iter().flat_map(|(key, value)| leaves(below(key), value)).collect(),
        Value::Array(items) if !items.is_empty() => vec![path],
        scalar => text(scalar).map(|_| path).into_iter().collect(),
    }
}
