//! A Kafka client's properties file.

use std::{
    collections::{BTreeMap, HashMap},
    fmt::Display,
    path::Path,
    str::FromStr,
};

use anyhow::{Context, anyhow, bail};
use encoding_rs::UTF_8;
use java_properties::PropertiesIter;

use crate::{cli::text, group::security::jaas_options};

/// Names that only Java's client has. They mark a file as Java's, in which escapes and continued lines are allowed.
const JAVA_ONLY: [&str; 7] =
    ["sasl.jaas.config", "ssl.truststore.", "ssl.keystore.type", "spring.", "kafka.", "mp.messaging.", "%"];
/// The prefixes that Spring Boot and Quarkus put before a client's property names. A later one wins.
const PREFIXES: [&str; 6] = [
    "kafka.",
    "mp.messaging.connector.smallrye-kafka.",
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
        let read = text::read(path).and_then(|text| Self::of(&text));
        read.with_context(|| format!("cannot read {} as client properties", path.display()))
    }

    pub fn of(text: &str) -> anyhow::Result<Self> {
        let mut all = librdkafkas(text).map_or_else(|| javas(text), Ok)?;
        // Quarkus runs with this profile, unless it is told otherwise.
        let of_profile =
            all.iter().filter_map(|(name, value)| Some((name.strip_prefix("%prod.")?.into(), value.clone())));
        all.extend(Vec::from_iter(of_profile));
        for prefix in PREFIXES {
            let unprefixed = all.iter().filter_map(|(name, value)| Some((name.strip_prefix(prefix)?, value)));
            all.extend(unprefixed.map(|(name, value)| from_framework(name, value)).collect::<Vec<_>>());
        }
        all.extend(of_channels(&all)?);
        let is_elsewhere = |name: &&String| {
            name.starts_with('%') && !["%prod.", "%dev.", "%test."].iter().any(|it| name.starts_with(it))
        };
        let is_about_connection =
            |name: &&String| CONNECTION_PREFIXES.iter().any(|part| name.contains(&format!(".{part}")));
        if let Some(name) = all.keys().filter(is_elsewhere).filter(is_about_connection).min() {
            bail!("{name} is of a profile, and only prod is read; take the profile off the settings to use");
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

/// The connection settings of Quarkus's incoming channels, which win over the common ones.
fn of_channels(all: &HashMap<String, String>) -> anyhow::Result<HashMap<String, String>> {
    let mut found = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (name, value) in all {
        let Some((channel, name)) = name.strip_prefix("mp.messaging.incoming.").and_then(|it| it.split_once('.'))
        else {
            continue;
        };
        let own = found.entry(channel).or_default();
        own.extend(CONNECTION_PREFIXES.iter().any(|it| name.starts_with(it)).then(|| (name.to_owned(), value.clone())));
    }
    let Some((first, settings)) = found.pop_first() else { return Ok(HashMap::new()) };
    match found.into_iter().find(|(_, others)| *others != settings) {
        Some((other, _)) => {
            bail!("mp.messaging.incoming.{first} and {other} connect in different ways; keep only this group's channel")
        }
        None => Ok(settings.into_iter().collect()),
    }
}

fn javas(text: &str) -> anyhow::Result<HashMap<String, String>> {
    let mut all = HashMap::new();
    PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8).read_into(|name, value| drop(all.insert(name, value)))?;
    Ok(all)
}

/// Spring writes `ssl.trust-store-location=file:/a` for `ssl.truststore.location=/a`.
fn from_framework(name: &str, value: &str) -> (String, String) {
    let path = if name.ends_with("-location") { value.strip_prefix("file:") } else { None };
    (name.replace("-store-", "store.").replace('-', "."), path.unwrap_or(value).into())
}
