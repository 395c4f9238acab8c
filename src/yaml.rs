//! The one place that reads and writes YAML.

use serde_json::Value;

/// For the CRD. `serde_yaml` is no longer maintained, and knows only YAML 1.2.
pub fn to_string(value: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(serde_yaml::to_string(value)?)
}

/// A user's manifests, read as kubectl does: by YAML 1.1, where `0644` is octal and `on` is true.
pub fn read_manifests(text: &str) -> anyhow::Result<Vec<Value>> {
    // Files that were joined with cat each keep their byte order mark.
    let text = text.replace("\n\u{feff}", "\n");
    // JSON may hold one object after another, which is not YAML.
    if let Ok(objects) = serde_json::Deserializer::from_str(&text).into_iter().collect() {
        return Ok(objects);
    }
    // A snippet could show a Secret.
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        duplicate_keys: serde_saphyr::options::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
    };
    Ok(serde_saphyr::from_multiple_with_options(&text, options)?)
}

/// Quotes whatever kubectl would take for something other than text.
pub fn write_manifest(value: &Value) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}
