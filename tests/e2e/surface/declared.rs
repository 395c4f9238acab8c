//! The resource's schema, the command line and the chart's values.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::read_to_string;

use regex::Regex;
use serde_json::{Value, json};

use super::list::{Facts, assert_keeps, binary, chart};
use crate::harness::command::{Run, helm, program, repository};
use crate::harness::objects::items;

fn captures<'a>(pattern: &'static str, text: &'a str) -> Vec<&'a str> {
    // An unoptimised build is slow to compile them.
    thread_local!(static COMPILED: RefCell<HashMap<&'static str, Regex>> = RefCell::default());
    COMPILED.with_borrow_mut(|compiled| {
        let regex = compiled.entry(pattern).or_insert_with(|| Regex::new(pattern).unwrap());
        regex.captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
    })
}

fn allowed_values(schema: &Value) -> Vec<&str> {
    // Names that may be spelt in several ways are listed in a rule.
    let rules = items(&schema["x-kubernetes-validations"]).filter(|_| schema["type"] == "string");
    let lists = rules.flat_map(|rule| captures(r" in \[(.*)\]$", rule["rule"].as_str().unwrap()));
    items(&schema["enum"]).filter_map(Value::as_str).chain(lists.flat_map(|list| captures(r"'(\w+)'", list))).collect()
}

fn describe_schema(root: &Value, schema: &Value, path: &str, facts: &mut Facts) {
    let schema = schema["$ref"].as_str().map_or(schema, |target| root.pointer(&target[1..]).unwrap());
    let untyped = if schema["x-kubernetes-int-or-string"] == true { "integer or string" } else { "anything" };
    let kinds: Vec<_> = items(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str).collect();
    facts.extend(kinds.iter().chain(kinds.is_empty().then_some(&untyped)).map(|kind| format!("{path} is {kind}")));
    for value in allowed_values(schema) {
        facts.extend([format!("{path} takes {value}"), format!("{path} requires a listed value")]);
    }
    facts.extend(items(&schema["required"]).map(|field| format!("{path} requires {}", field.as_str().unwrap())));
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        describe_schema(root, field, &format!("{path}.{name}"), facts);
    }
    for (key, step) in [("items", "[]"), ("additionalProperties", ".*")] {
        if schema[key].is_object() {
            describe_schema(root, &schema[key], &format!("{path}{step}"), facts);
        }
    }
}

fn describe_crd(command: &[&str]) -> Facts {
    let crd: Value = serde_yaml::from_str(&program(binary(), command).run()).unwrap();
    let (names, mut facts) = (&crd["spec"]["names"], Facts::new());
    let aliases = items(&names["shortNames"]).chain([&names["kind"], &crd["metadata"]["name"]]);
    facts.extend(aliases.map(|name| format!("{} is a name", name.as_str().unwrap())));
    for version in items(&crd["spec"]["versions"]).filter(|version| version["served"] == true) {
        let (name, schema) = (version["name"].as_str().unwrap(), &version["schema"]["openAPIV3Schema"]);
        facts.extend(
            version["subresources"].as_object().into_iter().flatten().map(|(it, _)| format!("{name} serves {it}")),
        );
        describe_schema(schema, schema, name, &mut facts);
    }
    facts
}

#[test]
fn the_resources_keep_their_fields() {
    assert_keeps("resource", &describe_crd(&["crd"]));
    assert_keeps("connection", &describe_crd(&["crd", "--connection"]));
}

fn describe_command(words: &[&str], facts: &mut Facts) {
    // Beside long flags, the descriptions go on lines of their own.
    let help = program(binary(), words).arg("-h").run().replace("\n          ", "  ");
    let command = [&["evenkeel"], words].concat().join(" ");
    facts.insert(format!("{command} is a command"));
    let usage = captures(r"(?m)^Usage: (.*)", &help)[0];
    facts.extend(captures(r" (--[\w-]+|<\w+>)", usage).iter().map(|needed| format!("{command} requires {needed}")));
    for entry in captures(r"(?m)^ +([-<\[].*)", &help) {
        let form = entry.split("  ").next().unwrap();
        let flags = [captures(r"(?:^| )(--?\w[\w-]*)", form), captures(r"\[alias\w*: ([^\]]+)\]", entry)].concat();
        let kind = if form.contains(" <") { "a flag with a value" } else { "a flag" };
        facts.extend(flags.iter().flat_map(|list| list.split(", ")).map(|flag| format!("{command} {flag} is {kind}")));
        let subject = format!("{command} {}", captures(r"(--[\w-]+)", form).first().unwrap_or(&"ARGUMENT"));
        facts.extend(flags.is_empty().then(|| format!("{subject} is accepted")));
        let values = captures(r"\[possible values: ([^\]]+)\]", entry).into_iter().flat_map(|list| list.split(", "));
        facts.extend(values.map(|value| format!("{subject} takes {value}")));
        facts.extend(captures(r"\[env: (\w+)", entry).iter().map(|variable| format!("{subject} reads {variable}")));
    }
    for list in captures(r"(?s)\nCommands:(.*?)\n\n", &help) {
        for name in captures(r"\n  (\w\S*)", list).into_iter().filter(|name| *name != "help") {
            describe_command(&[words, &[name]].concat(), facts);
        }
    }
}

#[test]
fn the_commands_keep_their_flags() {
    let mut facts = Facts::new();
    describe_command(&[], &mut facts);
    // The help leaves these spellings out.
    for words in ["completions bash", "convert -f examples/keda --to workloadRef"] {
        let outcome = program(binary(), &[]).args(words.split(' ')).try_run();
        facts.extend(outcome.map(|_| format!("evenkeel {words} works")));
    }
    assert_keeps("commands", &facts);
}

/// The pointer to each value, where the keys of `defaults` tell a group of values from a map that is one value.
fn each_value(defaults: &Value, pointer: &str) -> Vec<String> {
    match defaults.as_object().filter(|fields| !fields.is_empty()) {
        Some(fields) => fields.iter().flat_map(|(key, it)| each_value(it, &format!("{pointer}/{key}"))).collect(),
        None => vec![pointer.into()],
    }
}

#[test]
fn the_chart_keeps_its_values_and_each_takes_effect() {
    let read = |file| serde_yaml::from_str::<Value>(&read_to_string(file).unwrap()).unwrap();
    let (schema, mut facts) = (read(chart().join("values.schema.json")), Facts::new());
    describe_schema(&schema, &schema, "values", &mut facts);

    let render = |values: &Value| {
        helm(&["template", "trial", "--values=-"]).arg(chart()).try_with_input(&values.to_string()).unwrap()
    };
    let (defaults, changed) =
        (read(chart().join("values.yaml")), read(repository().join("tests/released/values.yaml")));
    // All monitoring is on, so that the values within it show. The CRD is off, as it is slow to render.
    let mut base = defaults.clone();
    base["crds"]["install"] = json!(false);
    let parts = base["monitoring"].as_object_mut().unwrap().values_mut();
    parts.filter_map(|part| part.get_mut("enabled")).for_each(|enabled| *enabled = json!(true));
    // Some values are allowed, or show, only beside these.
    base["allowedBrokers"] = json!(["kafka"]);
    base["oauthClients"] = json!({"base": [{"clientId": "base", "tokenUrl": "https://example.com/token"}]});
    base["missingRights"] = json!("Allow");
    let usual = render(&base);
    for pointer in each_value(&defaults, "") {
        let Some(other) = changed.pointer(&pointer) else { continue };
        let mut values = base.clone();
        *values.pointer_mut(&pointer).unwrap() = other.clone();
        if render(&values) != usual {
            facts.insert(format!("values{} takes effect", pointer.replace('/', ".")));
        }
    }
    assert_keeps("chart", &facts);
}
