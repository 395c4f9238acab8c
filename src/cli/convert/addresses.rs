//! Finds the brokers and the group among the app's settings. An address is known by its value, wherever that stands.

use std::{collections::BTreeSet, net::IpAddr, ops::Range, sync::LazyLock};

use anyhow::Context;
use regex::Regex;
use serde_json::Value;

use super::{
    draft::Draft,
    environment::{Environment, Place, Setting},
    fields::{items, text},
    inputs::Objects,
};
use crate::group::source::{BootstrapServers, host_and_port};

const KAFKAS_WORDS: &str = "kafka|brokers|bootstrap|redpanda|msk";
/// Services that are often named beside Kafka, or after it.
pub const OTHER_SERVICES: &str =
    "zookeeper|zk|registry|schema|rest|ui|jmx|metrics|exporter|redis|mqtt|amqp|rabbitmq|celery|db|database";
pub const PRODUCERS_WORDS: &str = "producer|output|outgoing|sink|destination|dlq";
const WHOLE_LISTS: &str =
    "bootstrap servers|bootstrap server|brokers|kafka broker|broker list|kafka servers|kafka bootstrap";

/// Some brokers, as one setting lists them.
#[derive(Clone)]
pub struct List<'a> {
    pub setting: &'a Setting,
    pub servers: Servers,
    /// The setting has only the host. The port is another setting, or the client's default.
    pub is_host_alone: bool,
}

/// Hosts in lower case, and their ports.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Servers(Vec<(String, u16)>);

impl Servers {
    pub fn parse(list: &str) -> Option<Self> {
        Some(Self(list.parse::<BootstrapServers>().ok()?.iter().map(|(host, port)| (host.into(), port)).collect()))
    }

    /// Those that the operator is to read.
    pub fn of(draft: &Draft) -> Self {
        text(draft.get("kafka.bootstrapServers")).and_then(|list| Self::parse(&list)).unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = &(String, u16)> {
        self.0.iter()
    }

    /// Whether they share a listener. A Service's short name is the same as its full one.
    pub fn overlap(&self, other: &Self, namespace: Option<&str>) -> bool {
        let short = |host: &str| {
            let host = host.trim_end_matches('.').trim_end_matches(".cluster.local");
            let Some((name, its_namespace)) = host.strip_suffix(".svc").unwrap_or(host).rsplit_once('.') else {
                return vec![host.to_owned()];
            };
            let is_local = namespace.map_or(host.ends_with(".svc"), |own| own == its_namespace);
            [format!("{name}.{its_namespace}")].into_iter().chain(is_local.then(|| name.into())).collect()
        };
        self.iter().any(|(host, port)| {
            let is_same = |(other, _): &(String, u16)| {
                let (own, others) = (short(host), short(other));
                own.contains(&others[0]) || others.contains(&own[0])
            };
            other.iter().filter(|other| other.1 == *port).any(is_same)
        })
    }

    /// Whether they are the same brokers, on whatever ports.
    pub fn share_host(&self, other: &Self, namespace: Option<&str>) -> bool {
        let hosts = |servers: &Self| Self(servers.iter().map(|(host, _)| (host.clone(), 0)).collect());
        hosts(self).overlap(&hosts(other), namespace)
    }

    fn are_loopback(&self) -> bool {
        let is_loopback =
            |host: &str| host.parse().map_or(host == "localhost", |address: IpAddr| address.is_loopback());
        self.iter().any(|(host, _)| is_loopback(host))
    }
}

impl std::fmt::Display for Servers {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&Vec::from_iter(self.iter().map(|(host, port)| host_and_port(host, *port))).join(","))
    }
}

/// Each run of addresses in a text, as in `a:9092,b:9092` or `"a:9092", "b:9092"`, with the scheme before the first.
pub fn lists_in(text: &str) -> impl Iterator<Item = (Range<usize>, &str, Servers)> {
    const ONE: &str = r"(\[[0-9a-fA-F:]+\]|[a-zA-Z0-9][\w.-]*):(\d{2,5})\b";
    static ADDRESS: LazyLock<Regex> = pattern!(ONE);
    static RUN: LazyLock<Regex> = pattern!(&format!(
        r#"(?:(?<scheme>[\w+]+)://(?:[^\s@/]*@)?)?(?<run>{ONE}(?:["']?\s*[,;]\s*["']?(?:[\w+]+://)?{ONE})*)"#
    ));
    RUN.captures_iter(text).filter_map(|found| {
        let (run, scheme) = (found.name("run")?, found.name("scheme").map_or("", |it| it.as_str()));
        let each = Vec::from_iter(ADDRESS.find_iter(run.as_str()).map(|it| it.as_str()));
        Some((run.range(), scheme, Servers::parse(&each.join(","))?))
    })
}

/// Every address in the app's settings that may be a Kafka broker's.
pub fn candidates(environment: &Environment) -> Vec<List<'_>> {
    let mut lists = Vec::new();
    for setting in environment.settings.iter().filter(|it| !it.says(OTHER_SERVICES)) {
        let (value, is_named) = (setting.value.as_deref().unwrap_or_default(), setting.says(KAFKAS_WORDS));
        let looks_like_kafka = |(host, port): &(String, u16)| {
            let is_so_named = ["kafka", "redpanda"].iter().any(|word| host.contains(word));
            (9092..=9098).contains(&(port % 10_000)) && host != "0.0.0.0" || is_so_named && *port > 9000
        };
        for (_, scheme, servers) in lists_in(value) {
            let is_kafkas_scheme =
                ["kafka", "plaintext", "ssl", "tcp"].iter().any(|it| scheme.to_lowercase().contains(it));
            if (scheme.is_empty() || is_kafkas_scheme) && (is_named || servers.iter().any(looks_like_kafka)) {
                lists.push(List { setting, servers, is_host_alone: false });
            }
        }
        let names_hosts = is_named && setting.ends_in(&format!("{WHOLE_LISTS}|host|hosts|hostname|server|address|url"));
        if let Some(host) = setting.known().filter(|it| names_hosts && !it.contains([':', ',', ' '])) {
            let ports = environment.settings.iter().filter(|it| it.ends_in("port") && it.says(KAFKAS_WORDS));
            let port = ports.filter(|it| !it.says(OTHER_SERVICES)).max_by_key(|it| it.likeness(setting));
            let servers =
                port.map_or(Some("9092"), Setting::known).and_then(|port| Servers::parse(&format!("{host}:{port}")));
            lists.extend(servers.map(|servers| List { setting, servers, is_host_alone: true }));
        }
    }
    lists
}

/// The settings whose names say that they hold the brokers, and whose values are not in the input.
pub fn unknown(environment: &Environment) -> Vec<&Setting> {
    let is_unknown =
        |it: &&Setting| it.value.as_ref().is_none_or(|value| value.contains('$') && lists_in(value).count() == 0);
    let is_list = |it: &&Setting| it.ends_in(&format!("{WHOLE_LISTS}|kafka url")) && !it.says(OTHER_SERVICES);
    environment.settings.iter().filter(is_unknown).filter(is_list).collect()
}

/// The app's own bootstrap servers: those that share a listener with `known`, or else the only ones that it consumes from.
pub fn own(environment: &Environment, known: &Servers, namespace: Option<&str>) -> Option<Servers> {
    let mut lists = candidates(environment);
    lists.sort_by_key(|list| list.is_host_alone);
    if let Some(same) = lists.iter().find(|list| list.servers.overlap(known, namespace)) {
        return Some(same.servers.clone());
    }
    lists.retain(|list| !list.setting.says(PRODUCERS_WORDS));
    // A variable overrides a default in a file, and a whole address says more than a host.
    let rank = |list: &List| (matches!(list.setting.place, Place::Object(_)), list.is_host_alone);
    let first = lists.iter().min_by_key(|list| rank(list))?;
    let mut rivals = lists.iter().filter(|list| rank(list) == rank(first));
    rivals.all(|list| list.servers.overlap(&first.servers, namespace)).then(|| first.servers.clone())
}

/// The settings that name a consumer group. Those that speak of Kafka or a consumer hide the others.
pub fn groups(environment: &Environment) -> Vec<&Setting> {
    let names_group = |it: &&Setting| {
        let is_alone = [" group ", " group name "].contains(&&*it.words());
        let is_kafkas = it.says("kafka|consumer") && it.ends_in("group|group name|application id");
        (is_alone || is_kafkas || it.ends_in("group id")) && it.value.as_deref() != Some("")
    };
    let mut all: Vec<_> = environment.settings.iter().filter(names_group).collect();
    if all.iter().any(|it| it.says("kafka|consumer|evenkeel")) {
        all.retain(|it| it.says("kafka|consumer|evenkeel"));
    }
    // A worker's group only shares out tasks.
    if environment.is_connect_worker() { Vec::new() } else { all }
}

/// The settings of the consumer's container. If no name is given, that is the one which most surely uses Kafka.
pub fn consumers_settings(workload: &Value, name: Option<&str>, objects: &Objects) -> anyhow::Result<Environment> {
    let mut containers = items(&workload["spec"]["template"]["spec"]["containers"]).enumerate();
    let read = |(at, container): (usize, &Value)| Environment::of(workload, container, at == 0, objects);
    if let Some(name) = name.map(str::trim) {
        let named = containers.find(|(_, container)| container["name"] == name).map(read);
        return named.with_context(|| format!("envSourceContainerName is {name:?}, but no container has that name"));
    }
    let doubt = |it: &Environment| (groups(it).is_empty(), candidates(it).is_empty() && unknown(it).is_empty());
    let surest = containers.map(read).min_by_key(doubt);
    surest.context("it has no spec.template.spec.containers; convert the workload that has")
}

fn named(settings: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(BTreeSet::from_iter(settings.into_iter().map(|it| it.to_string()))).join(", ")
}

/// The flag overrides the trigger, and the trigger overrides the app's settings.
pub fn fill_in_brokers(environment: &Environment, draft: &mut Draft) {
    const FIELD: &str = "kafka.bootstrapServers";
    if let Some(given) = &draft.args.bootstrap_servers {
        return draft.set(FIELD, Some(given.trim()));
    }
    let (lists, unknown) = (candidates(environment), unknown(environment));
    if !draft.get(FIELD).is_null() {
    } else if let Some(servers) = own(environment, &Servers::default(), draft.namespace) {
        let sources = named(lists.iter().filter(|list| list.servers == servers).map(|list| list.setting));
        draft.set(FIELD, Some(servers.to_string()));
        draft.step(format!("Check spec.{FIELD}, which comes from {sources}."));
    } else {
        let why = match (&lists[..], &unknown[..]) {
            ([], []) => "nothing in the input names them".into(),
            ([], _) => format!("the value of {} is not in the input", named(unknown)),
            _ => format!("they may be in {}", named(lists.iter().map(|it| format!("{} ({})", it.setting, it.servers)))),
        };
        return draft.lacks(format!("the brokers: {why}; pass --bootstrap-servers{}", or_unread(environment)));
    }
    if Servers::of(draft).are_loopback() {
        let why = "is inside the app's pod, where the operator cannot connect";
        draft.lacks(format!("the brokers: {} {why}; pass --bootstrap-servers", Servers::of(draft)));
    }
}

pub fn or_unread(environment: &Environment) -> String {
    if environment.unread.is_empty() {
        String::new()
    } else {
        format!(", or the file of {}", named(&environment.unread))
    }
}

pub fn fill_in_group(environment: &Environment, draft: &mut Draft) {
    draft.set("groupId", draft.args.group.as_deref().map(str::trim));
    let settings = groups(environment);
    let ids = BTreeSet::from_iter(settings.iter().filter_map(|it| it.known()));
    if draft.get("groupId").is_null() && ids.len() == 1 && settings.iter().all(|it| it.known().is_some()) {
        draft.set("groupId", ids.first().copied());
        draft.step(format!("Check spec.groupId, which comes from {}.", named(&settings)));
    }
    let known: Vec<_> =
        draft.further_groups.iter().chain([&draft.spec]).filter_map(|it| text(&it["groupId"])).collect();
    let others = settings.iter().filter_map(|it| Some((it, it.known().filter(|id| !known.iter().any(|it| it == id))?)));
    let Some(own) = text(draft.get("groupId")) else {
        let why = match settings[..] {
            _ if environment.is_connect_worker() => {
                "this is a Kafka Connect worker, whose own group only shares out tasks. A sink named NAME reads in the group connect-NAME".into()
            }
            [] => "nothing in the input names it".into(),
            _ => format!("it may be in {}", named(&settings)),
        };
        return draft.lacks_group(format!("the group's id: {why}; pass --group{}", or_unread(environment)));
    };
    for (setting, id) in others {
        if ids.contains(own.as_str()) {
            draft.add_group(id);
        } else {
            draft.note(format!(
                "{setting} names the group {id:?}, but spec.groupId is {own:?}. If the app is right, pass --group"
            ));
        }
    }
}
