//! A Kafka client's properties file.

use std::{collections::HashMap, fmt::Display, fs, path::Path, str::FromStr};

use anyhow::{Context, anyhow};

use crate::group::security::jaas_options;

/// Only Java's files have escapes and continued lines, and only they have these.
const JAVA_ONLY: [&str; 3] = ["sasl.jaas.config", "ssl.truststore.", "ssl.keystore.type"];

/// With the options of `sasl.jaas.config` among them, under their own names.
#[derive(Default)]
pub struct Properties(HashMap<String, String>);

impl Properties {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = fs::read_to_string(path).map_err(Into::into).and_then(|text| Self::of(&text));
        text.with_context(|| format!("cannot read {} as client properties in UTF-8", path.display()))
    }

    pub fn of(text: &str) -> anyhow::Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let lines = || text.lines().map(str::trim).filter(|line| !line.starts_with(['#', '!']));
        let mut all = if lines().any(|line| JAVA_ONLY.iter().any(|name| line.starts_with(name))) {
            // Java reads these files as Latin-1, and so does this.
            java_properties::read(text.as_bytes())?
        } else {
            let pairs = lines().filter_map(|line| line.split_once('='));
            pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect()
        };
        all.extend(all.get("sasl.jaas.config").map(|line| jaas_options(line)).unwrap_or_default());
        Ok(Self(all))
    }

    pub fn set(&mut self, name: &str, value: String) {
        self.0.insert(name.to_owned(), value);
    }

    /// The first of these that is set, with its value.
    pub fn find<'a>(&'a self, names: &[&'a str]) -> Option<(&'a str, &'a str)> {
        names.iter().find_map(|name| Some((*name, self.0.get(*name)?.as_str())))
    }

    /// An empty value counts as none.
    pub fn get(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.0.get(*name).filter(|value| !value.trim().is_empty())).map(String::as_str)
    }

    pub fn require(&self, names: &[&str], flag: &str) -> anyhow::Result<&str> {
        self.get(names).ok_or_else(|| anyhow!("pass {flag}, or set {} in --command-config", names[0]))
    }

    pub fn parse<T: FromStr<Err: Display>>(&self, names: &[&str], flag: &str) -> anyhow::Result<T> {
        self.require(names, flag)?.parse().map_err(|fault| anyhow!("{} ({flag}): {fault}", names[0]))
    }

    pub fn with_prefix<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter(move |(name, _)| name.starts_with(prefix)).map(|(name, value)| (&**name, &**value))
    }
}
