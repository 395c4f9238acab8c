//! The one place that uses `serde_yaml`, which is no longer maintained.

pub fn to_string(value: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(serde_yaml::to_string(value)?)
}
