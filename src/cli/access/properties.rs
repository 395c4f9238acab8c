//! A Kafka client's properties file.

use std::{collections::HashMap, fmt::Display, fs, path::Path, str::FromStr};

use anyhow::{Context, anyhow, bail};
use encoding_rs::{UTF_8, WINDOWS_1252};
use java_properties::PropertiesIter;

use crate::group::security::jaas_options;

/// Names that only Java's client has. They mark a file as Java's, in which escapes and continued lines are allowed.
const JAVA_ONLY: [&str; 5] = ["sasl.jaas.config", "ssl.truststore.", "ssl.keystore.type", "spring.", "kafka."];
/// The prefixes that Spring Boot and Quarkus put before a client's property names. A later one wins.
const PREFIXES: [&str; 5] = [
    "kafka.",
    "spring.kafka.",
    "spring.kafka.properties.",
    "spring.kafka.consumer.",
    "spring.kafka.consumer.properties.",
];
const CONNECTION_PREFIXES: [&str; 4] = ["bootstrap.servers", "security.", "sasl.", "ssl."];

/// The options of `sasl.jaas.config` become properties too, under their own names.
#[derive(Default)]
pub struct Properties(HashMap<String, String>);

impl Properties {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = fs::read(path).map_err(Into::into).and_then(|bytes| Self::of(&bytes));
        read.with_context(|| format!("cannot read {} as client properties", path.display()))
    }

    pub fn of(bytes: &[u8]) -> anyhow::Result<Self> {
        let text = UTF_8.decode(bytes).0;
        anyhow::ensure!(!text.contains('\0'), "it is UTF-16 with no byte order mark, or not text; save it as UTF-8");
        let mut all = librdkafkas(&text).map_or_else(|| javas(bytes), Ok)?;
        for prefix in PREFIXES {
            let unprefixed = all.iter().filter_map(|(name, value)| Some((name.strip_prefix(prefix)?, value)));
            all.extend(unprefixed.map(|(name, value)| from_framework(name, value)).collect::<Vec<_>>());
        }
        all.extend(all.get("sasl.jaas.config").map(|line| jaas_options(line)).unwrap_or_default());
        Ok(Self(all))
    }

    /// Fails on a `${…}` placeholder, since only the app's framework can resolve it.
    pub fn refuse_placeholders(&self) -> anyhow::Result<()> {
        let is_framework_file = self.0.keys().any(|name| PREFIXES.iter().any(|prefix| name.starts_with(prefix)));
        if !is_framework_file {
            return Ok(());
        }
        let used = CONNECTION_PREFIXES.iter().flat_map(|prefix| self.with_prefix(prefix));
        match used.filter(|(_, value)| value.contains("${")).min() {
            Some((name, _)) => bail!("{name} holds a placeholder, ${{…}}, that only the app fills in; write its value"),
            None => Ok(()),
        }
    }

    /// The name of any login setting, under whatever prefix.
    pub fn login_setting(&self) -> Option<&str> {
        let is_login = |name: &&String| ["sasl.jaas.config", "sasl.username"].iter().any(|it| name.ends_with(it));
        self.0.keys().filter(is_login).min().map(String::as_str)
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

/// `None` unless every line is one that librdkafka's tools would take as it stands.
fn librdkafkas(text: &str) -> Option<HashMap<String, String>> {
    let lines =
        text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '!']));
    let pair = |line: &str| {
        let (name, value) = line.split_once('=').map(|(name, value)| (name.trim(), value.trim()))?;
        let is_javas = name.contains([':', ' ', '\t'])
            || JAVA_ONLY.iter().any(|prefix| name.starts_with(prefix))
            || (name == "bootstrap.servers" && value.contains('\\'));
        (!is_javas).then(|| (name.to_owned(), value.to_owned()))
    };
    lines.map(pair).collect()
}

/// In Latin-1, as Java reads them, unless a byte order mark says otherwise.
fn javas(bytes: &[u8]) -> anyhow::Result<HashMap<String, String>> {
    let (text, mut all) = (WINDOWS_1252.decode(bytes).0, HashMap::new());
    PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8).read_into(|name, value| drop(all.insert(name, value)))?;
    Ok(all)
}

/// Spring writes `ssl.trust-store-location=file:/a` for `ssl.truststore.location=/a`.
fn from_framework(name: &str, value: &str) -> (String, String) {
    let path = if name.ends_with("-location") { value.strip_prefix("file:") } else { None };
    (name.replace("-store-", "store.").replace('-', "."), path.unwrap_or(value).into())
}
