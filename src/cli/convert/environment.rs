//! Everything in the input that the consumer's container may read a setting from: its variables, its arguments, the
//! files that it mounts, and Dapr's components.

use std::{collections::BTreeMap, ops::Range, sync::LazyLock};

use regex::Regex;
use serde_json::{Value, json};

use super::{
    fields::{items, label, text},
    inputs::Objects,
};
use crate::{api::Framework, yaml};

/// A text in the input that holds settings.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Variable(String),
    /// In `command` or `args`.
    Argument(&'static str, usize),
    /// In another object, which the pod template cannot change.
    Object(String),
}

#[derive(Clone, Debug)]
pub struct Setting {
    pub place: Place,
    /// A variable's name, a flag or a file's key. It is empty for a word that stands alone.
    pub name: String,
    /// `None` if it is not in the input.
    pub value: Option<String>,
    /// Where the value is in the place's text, if it can be changed there.
    pub span: Option<Range<usize>>,
    /// The name and key of the Secret that it comes from.
    pub secret: Option<(String, String)>,
}

pub struct Environment {
    /// The container's name, unless it is the first container.
    pub container: Option<String>,
    pub settings: Vec<Setting>,
    /// The whole text of each variable and argument, with references to other variables filled in.
    pub texts: BTreeMap<Place, String>,
    /// The sources of variables that are not in the input.
    pub unread: Vec<String>,
    /// Each mount path, with its Secret's name and either one key or the keys by their file names.
    mounts: Vec<(String, String, Option<String>, Value)>,
}

impl Setting {
    fn new(place: &Place, name: &str, value: &str) -> Self {
        Self { place: place.clone(), name: name.into(), value: Some(value.trim().into()), span: None, secret: None }
    }

    /// The name's words in lower case, with a space before and after each. `KAFKA_groupId` gives ` kafka group id `.
    pub fn words(&self) -> String {
        static WORD: LazyLock<Regex> = pattern!(r"[A-Z]?[a-z]+[0-9]*|[A-Z]+[0-9]*");
        // A name in capitals, as .NET's variables have, runs its words together.
        static STEM: LazyLock<Regex> = pattern!(concat!(
            "kafka|security|protocol|sasl|ssl|tls|username|password|mechanisms?|certificate|location|enabled?|bootstrap|servers|",
            "consumer|group|auto|offset|reset|isolation|level|ca|key|pem|id"
        ));
        let split = |word: String| {
            let stems = Vec::from_iter(STEM.find_iter(&word).map(|stem| stem.as_str()));
            if stems.concat() == word { stems.join(" ") } else { word }
        };
        WORD.find_iter(&self.name).fold(" ".into(), |words, word| words + &split(word.as_str().to_lowercase()) + " ")
    }

    /// Whether its name has one of these words, or runs of words, which `|` separates.
    pub fn says(&self, any: &str) -> bool {
        let words = self.words();
        any.split('|').any(|one| words.contains(&format!(" {one} ")))
    }

    pub fn ends_in(&self, any: &str) -> bool {
        let words = self.words();
        any.split('|').any(|one| words.ends_with(&format!(" {one} ")))
    }

    /// How many words at the start of two names are the same.
    pub fn likeness(&self, other: &Self) -> usize {
        let (own, others) = (self.words(), other.words());
        own.split_whitespace().zip(others.split_whitespace()).take_while(|(one, other)| one == other).count()
    }

    /// The variable that a shell puts in its place, if the value is `$NAME` or `${NAME}`.
    pub fn shells_variable(&self) -> Option<Place> {
        Some(Place::Variable(self.value.as_deref()?.strip_prefix('$')?.trim_matches(['{', '}']).into()))
    }

    /// `None` also for a value that has a placeholder.
    pub fn known(&self) -> Option<&str> {
        self.value.as_deref().filter(|value| !value.is_empty() && !value.contains("$(") && !value.contains("${"))
    }
}

impl std::fmt::Display for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (&self.place, self.name.as_str()) {
            (Place::Variable(variable), _) => f.write_str(variable),
            (Place::Argument(field, at), "") => write!(f, "{field}[{at}]"),
            (Place::Argument(..), name) => f.write_str(name),
            (Place::Object(object), "") => f.write_str(object),
            (Place::Object(object), name) => write!(f, "{name} in {object}"),
        }
    }
}

impl Environment {
    pub fn of(workload: &Value, container: &Value, is_first: bool, objects: &Objects) -> Self {
        let (template, namespace) = (&workload["spec"]["template"], workload["metadata"]["namespace"].as_str());
        let (settings, texts, unread, mounts) = Default::default();
        let name = if is_first { None } else { text(&container["name"]) };
        let mut all = Self { container: name, settings, texts, unread, mounts };
        all.read_variables(container, namespace, objects);
        let mut words = Vec::new();
        for field in ["command", "args"] {
            for (at, argument) in items(&container[field]).enumerate() {
                let whole = all.expanded(argument.as_str().map(Into::into).or(text(argument)).unwrap_or_default());
                words.extend(words_in(&Place::Argument(field, at), &whole));
                all.texts.insert(Place::Argument(field, at), whole);
            }
        }
        all.settings.extend(settings_in(words, ""));
        for mount in items(&container["volumeMounts"]) {
            let volume = items(&template["spec"]["volumes"]).find(|it| it["name"] == mount["name"]);
            let projected = volume.into_iter().flat_map(|volume| items(&volume["projected"]["sources"]));
            volume.into_iter().chain(projected).for_each(|source| all.read_volume(source, mount, namespace, objects));
        }
        if text(&template["metadata"]["annotations"]["dapr.io/enabled"]).is_some() {
            let is_kafkas = |it: &&Value| text(&it["spec"]["type"]).is_some_and(|kind| kind.ends_with(".kafka"));
            for component in objects.of_kind("Component", namespace).filter(is_kafkas) {
                let place = Place::Object(format!("Dapr's {}", label(component)));
                flatten(&place, "kafka", &component["spec"]["metadata"], &mut all.settings);
            }
        }
        all
    }

    fn read_variables(&mut self, container: &Value, namespace: Option<&str>, objects: &Objects) {
        let mut given = Vec::new();
        for source in items(&container["envFrom"]) {
            for (kind, field) in [("ConfigMap", "configMap"), ("Secret", "secret")] {
                let Some(name) = text(&source[format!("{field}Ref")]["name"]) else { continue };
                let object = objects.find(kind, &name, namespace);
                self.unread.extend(object.is_none().then(|| format!("{kind} {name}")));
                given.extend(object.into_iter().flat_map(keys).map(|key| {
                    let variable = text(&source["prefix"]).unwrap_or_default() + key;
                    json!({"name": variable, "valueFrom": {format!("{field}KeyRef"): {"name": name, "key": key}}})
                }));
            }
        }
        for variable in given.iter().chain(items(&container["env"])) {
            let (Some(name), from) = (text(&variable["name"]), &variable["valueFrom"]) else { continue };
            let place = Place::Variable(name.clone());
            // A blank key is mostly one that is filled in when it is deployed.
            let stored = |kind, field: &str| objects.value(kind, &from[field], namespace).filter(|it| !it.is_empty());
            let value = (from.is_null().then(|| self.expanded(text(&variable["value"]).unwrap_or_default())))
                .or_else(|| stored("ConfigMap", "configMapKeyRef"))
                .or_else(|| stored("Secret", "secretKeyRef"));
            let secret = text(&from["secretKeyRef"]["name"]).zip(text(&from["secretKeyRef"]["key"]));
            self.settings.retain(|earlier| earlier.place != place);
            self.texts.remove(&place);
            let span = Some(0..value.as_ref().map_or(0, String::len));
            self.settings.push(Setting {
                place: place.clone(),
                name: name.clone(),
                value: value.clone(),
                span,
                secret,
            });
            let Some(value) = value else { continue };
            match serde_json::from_str(&value) {
                Ok(object @ Value::Object(_)) => flatten(&place, "", &object, &mut self.settings),
                // What a URL says after its question mark is about the service that the variable names.
                _ if value.contains("://") && !value.contains(char::is_whitespace) => {
                    let pairs = settings_in(words_in(&place, &value), &format!("{name} "));
                    self.settings.extend(pairs.into_iter().skip(1));
                }
                _ if value.starts_with('-') || value.contains(" -") || is_properties(&value) => {
                    self.settings.extend(settings_in(words_in(&place, &value), ""));
                }
                _ => {}
            }
            self.texts.insert(place, value);
        }
    }

    /// A Secret's value is not filled in, since the result may be printed.
    fn expanded(&self, value: String) -> String {
        let public = self.variables().filter(|it| it.secret.is_none());
        public.fold(value, |value, it| {
            it.known().map_or(value.clone(), |known| value.replace(&format!("$({it})"), known))
        })
    }

    fn read_volume(&mut self, volume: &Value, mount: &Value, namespace: Option<&str>, objects: &Objects) {
        let secret = text(&volume["secret"]["secretName"]).or(text(&volume["secret"]["name"]));
        if let Some((path, name)) = text(&mount["mountPath"]).zip(secret.clone()) {
            self.mounts.push((path, name, text(&mount["subPath"]), volume["secret"]["items"].clone()));
        }
        for (kind, name) in [("ConfigMap", text(&volume["configMap"]["name"])), ("Secret", secret)] {
            for key in name.iter().filter_map(|name| objects.find(kind, name, namespace)).flat_map(keys) {
                let place = Place::Object(format!("{kind} {}, key {key}", name.as_deref().unwrap_or_default()));
                let file = objects.value(kind, &json!({"name": name, "key": key}), namespace).unwrap_or_default();
                match yaml::read_manifests(&file).as_deref() {
                    Ok([tree @ Value::Object(_), ..]) => flatten(&place, "", tree, &mut self.settings),
                    _ => self.settings.extend(file.lines().filter(|line| !line.trim().starts_with('#')).map(|line| {
                        let (name, value) = line.split_once('=').unwrap_or(("", line));
                        Setting::new(&place, name.trim(), value.trim().trim_matches('"'))
                    })),
                }
            }
        }
    }

    /// The name and key of the Secret that holds this setting's value, or the file that the value names.
    pub fn secret_of(&self, setting: &Setting) -> Option<(String, String)> {
        let in_mount = |(mount, name, sub_path, listed): &(String, String, Option<String>, Value)| {
            let rest = setting.known()?.trim_start_matches("file:").trim_start_matches('/');
            let rest = rest.strip_prefix(mount.trim_matches('/'))?;
            let file = if rest.is_empty() { sub_path.as_deref()? } else { rest.strip_prefix('/')? };
            let key = items(listed).find(|item| item["path"] == file).and_then(|item| text(&item["key"]));
            Some((name.clone(), key.unwrap_or(file.into())))
        };
        self.mounts.iter().find_map(in_mount).or(setting.secret.clone())
    }

    pub fn container_in<'a>(&self, spec: &'a mut Value) -> &'a mut Value {
        let containers = &mut spec["template"]["spec"]["containers"];
        let named = items(containers).position(|it| text(&it["name"]) == self.container);
        &mut containers[named.unwrap_or(0)]
    }

    pub fn variables(&self) -> impl Iterator<Item = &Setting> {
        self.settings.iter().filter(|it| matches!(&it.place, Place::Variable(name) if *name == it.name))
    }

    pub fn variable(&self, name: &str) -> Option<&Setting> {
        self.variables().find(|it| it.name == name)
    }

    pub fn framework(&self) -> Option<Framework> {
        let has = |prefix: &str| self.variables().any(|it| it.name.starts_with(prefix));
        let is_quarkus = has("QUARKUS_") || has("MP_MESSAGING_");
        has("SPRING_").then_some(Framework::SpringBoot).or(is_quarkus.then_some(Framework::Quarkus))
    }

    /// Only a distributed worker of Kafka Connect has this setting.
    pub fn is_connect_worker(&self) -> bool {
        self.settings.iter().any(|it| it.ends_in("config storage topic"))
    }
}

fn is_properties(text: &str) -> bool {
    ["bootstrap.servers", "security.protocol"].iter().any(|name| text.contains(name))
}

fn keys(object: &Value) -> impl Iterator<Item = &String> {
    ["data", "stringData"].into_iter().filter_map(|field| object[field].as_object()).flat_map(|data| data.keys())
}

/// Each word of a command line or a URL, as a setting with no name.
fn words_in(place: &Place, whole: &str) -> Vec<Setting> {
    static WORD: LazyLock<Regex> = pattern!(r#"[^\s?&;\\"'](?:[^\s?&;\\]*[^\s?&;\\"'])?"#);
    let word = |found: regex::Match| Setting { span: Some(found.range()), ..Setting::new(place, "", found.as_str()) };
    WORD.find_iter(whole).map(word).collect()
}

/// Reads `--name=value`, `-Dname=value`, `name=value` and `--name value`. A flag with no value is on.
fn settings_in(words: Vec<Setting>, prefix: &str) -> Vec<Setting> {
    let (mut words, mut settings) = (words.into_iter().peekable(), Vec::new());
    while let Some(word) = words.next() {
        let whole = word.value.clone().unwrap_or_default();
        let is_value = |next: &Setting| next.value.as_ref().is_some_and(|it| !it.starts_with('-') && !it.contains('='));
        let (name, setting) = match whole.split_once('=') {
            Some((name, value)) => {
                let value = value.trim_start_matches(['"', '\'']);
                let span = word.span.clone().map(|span| span.end - value.len()..span.end);
                (name.strip_prefix("-D").unwrap_or(name), Setting { span, ..Setting::new(&word.place, "", value) })
            }
            None if whole.starts_with('-') => {
                (&*whole, words.next_if(is_value).unwrap_or_else(|| Setting::new(&word.place, "", "true")))
            }
            None => ("", word),
        };
        settings.push(Setting { name: format!("{prefix}{name}"), ..setting });
    }
    settings
}

/// The leaves of a YAML or JSON file, under names with dots. A list of plain values becomes one, with commas.
fn flatten(place: &Place, name: &str, value: &Value, settings: &mut Vec<Setting>) {
    let below = |key: &str| if name.is_empty() { key.into() } else { format!("{name}.{key}") };
    match value {
        Value::Object(pair)
            if let Some(key) = pair.get("name").and_then(text)
                && pair.len() == 2 =>
        {
            let secret = text(&value["secretKeyRef"]["name"]).zip(text(&value["secretKeyRef"]["key"]));
            let given = pair.iter().find(|(field, _)| *field != "name").map(|(_, given)| given);
            match given {
                Some(given) if secret.is_none() => flatten(place, &below(&key), given, settings),
                _ => settings.push(Setting { value: None, secret, ..Setting::new(place, &below(&key), "") }),
            }
        }
        Value::Object(fields) => fields.iter().for_each(|(key, value)| flatten(place, &below(key), value, settings)),
        Value::Array(list) if list.iter().any(Value::is_object) => {
            list.iter().for_each(|item| flatten(place, name, item, settings));
        }
        Value::Array(list) => {
            settings.push(Setting::new(place, name, &Vec::from_iter(list.iter().filter_map(text)).join(",")));
        }
        leaf => settings.extend(text(leaf).map(|value| Setting::new(place, name, &value))),
    }
}
