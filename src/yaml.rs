//! The one place that reads and writes YAML.

use serde_json::Value;

/// For the CRD. `serde_yaml` is no longer maintained, and knows only YAML 1.2.
pub fn to_string(value: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(serde_yaml::to_string(value)?)
}

/// A user's manifests, read as kubectl does: by YAML 1.1, where `0644` is octal and `on` is true.
pub fn read_manifests(bytes: &[u8]) -> anyhow::Result<Vec<Value>> {
    let (text, _, is_broken) = encoding_rs::UTF_8.decode(bytes);
    anyhow::ensure!(!is_broken, "it is not text; save it as UTF-8");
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
