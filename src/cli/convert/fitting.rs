//! Fits a spec to the CRD's schema, so that a quoted number or an unquoted string does not get it refused.

use anyhow::bail;
use serde_json::Value;

use super::fields::{items, text, truth};

pub fn fit(spec: &mut Value, crd: &Value, notes: &mut Vec<String>) -> anyhow::Result<()> {
    walk(spec, &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"], "spec", notes)
}

fn walk(value: &mut Value, schema: &Value, path: &str, notes: &mut Vec<String>) -> anyhow::Result<()> {
    let scalar = text(value);
    let number = scalar.as_ref().and_then(|text| text.parse::<i64>().ok());
    match (schema["type"].as_str(), &mut *value) {
        (Some("object"), Value::Object(fields)) => {
            fields.retain(|key, field| {
                let is_unknown = schema["properties"].is_object() && schema["properties"].get(key).is_none();
                if is_unknown && !field.is_null() {
                    notes.push(format!("not carried over: {path}.{key}: a pod has no such field"));
                }
                !is_unknown && !field.is_null()
            });
            for (key, field) in &mut *fields {
                let schema = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
                walk(field, schema, &format!("{path}.{key}"), notes)?;
            }
            if let Some(missing) =
                items(&schema["required"]).filter_map(Value::as_str).find(|it| !fields.contains_key(*it))
            {
                notes.push(format!("note: add {path}.{missing}, which is not in the input"));
            }
        }
        (Some("array"), Value::Array(list)) => {
            for (index, item) in list.iter_mut().enumerate() {
                walk(item, &schema["items"], &format!("{path}[{index}]"), notes)?;
            }
        }
        (Some("string"), Value::String(_)) => {}
        (Some("string"), _) if let Some(text) = &scalar => {
            notes.push(format!("note: {path} had no quotes, and is now {text:?}; check that this is what was written"));
            *value = text.as_str().into();
        }
        (Some("integer"), _) if let Some(number) = number => {
            let [least, most] = ["minimum", "maximum"].map(|bound| schema[bound].as_f64().map(|it| it as i64));
            let allowed = number.clamp(least.unwrap_or(i64::MIN), most.unwrap_or(i64::MAX));
            if allowed != number {
                notes.push(format!("not carried over: {path} cannot be {number}, and is {allowed}"));
            }
            *value = allowed.into();
        }
        (Some("boolean"), _) if let Some(truth) = scalar.as_deref().and_then(truth) => *value = truth.into(),
        // A port in quotes would be taken for a port's name.
        (None, _)
            if let Some(number) = number
                && schema["x-kubernetes-int-or-string"] == true =>
        {
            *value = number.into()
        }
        (None, _) => {}
        (Some(kind), _) => bail!("{path} must be of type {kind}; correct it in the input"),
    }
    Ok(())
}
