//! The CRD's fields as a page of the manual.

use serde_json::Value;

pub fn page() -> String {
    let schema = |crd: Value| crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone();
    let (group, reset) = (schema(crate::api::crd()), schema(crate::api::reset_crd()));
    let mut page = format!(
        "# Reference\n\n<!-- Written by `make generate` from the types in src/api. -->\n\n{}\n\
         It is `kafka.evenkeel.dev/v1alpha1`, with the short name `kcg`. [Conditions and Events](conditions.md) lists every reason.\n",
        text(&group["description"])
    );
    let parts = [
        ("Spec", &group, "spec"),
        ("Status", &group, "status"),
        ("OffsetReset's spec", &reset, "spec"),
        ("OffsetReset's status", &reset, "status"),
    ];
    for (title, root, part) in parts {
        page += &format!("\n## {title}\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n");
        rows("", &root["properties"][part], &mut page);
    }
    page
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn rows(prefix: &str, object: &Value, page: &mut String) {
    for (name, field) in object["properties"].as_object().into_iter().flatten() {
        let is_required = object["required"].as_array().is_some_and(|required| required.iter().any(|it| it == name));
        let default = match &field["default"] {
            _ if is_required => "required".into(),
            Value::Null | Value::Object(_) => String::new(),
            Value::String(default) => format!("`{default}`"),
            default => format!("`{default}`"),
        };
        let meaning = field.get("description").unwrap_or(&field["items"]["description"]);
        let meaning = text(meaning).replace('*', r"\*").replace('|', r"\|");
        *page += &format!("| `{prefix}{name}` | {} | {default} | {meaning} |\n", kind(field));
        // Kubernetes documents these.
        if !["template", "volumeClaimTemplates", "conditions"].contains(&name.as_str()) {
            rows(&format!("{prefix}{name}."), field, page);
            rows(&format!("{prefix}{name}[]."), &field["items"], page);
        }
    }
}

fn kind(field: &Value) -> String {
    match (text(&field["type"]), &field["enum"], field["minimum"].as_f64().zip(field["maximum"].as_f64())) {
        (_, Value::Array(values), _) => {
            values.iter().map(|it| format!("`{}`", text(it))).collect::<Vec<_>>().join(", ")
        }
        (.., Some((least, most))) => format!("{least} to {most}"),
        ("array", ..) => format!("list of {}s", kind(&field["items"])),
        ("", ..) => "integer or string".into(),
        (kind, ..) => kind.into(),
    }
}
