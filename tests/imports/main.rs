//! Imports in `src/` go one way, and the code that decides does no I/O.

#![allow(clippy::unwrap_used)]

mod cases;
mod modules;
mod rules;
mod uses;

use std::{fs, path::Path};

use modules::Sources;

fn sources() -> Sources {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut sources, mut pending) = (Sources::new(), vec![root.clone()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.insert(path.strip_prefix(&root).unwrap().into(), fs::read_to_string(&path).unwrap());
        }
    }
    sources
}

fn require(rule: fn(&uses::Uses) -> Vec<String>) {
    let breaches = rule(&uses::find(&modules::read(&sources())));
    assert!(breaches.is_empty(), "in src/:\n{}\n", breaches.join("\n"));
}

#[test]
fn no_files_use_each_other_in_a_circle() {
    require(rules::circles);
}

#[test]
fn each_layer_of_the_planner_uses_only_those_before_it() {
    require(rules::against_the_layers);
}

#[test]
fn decisions_use_neither_kube_nor_tokio_nor_the_clock() {
    require(rules::impurities);
}

#[test]
fn decisions_read_facts_and_not_the_observation() {
    require(rules::raw_observations);
}

#[test]
fn no_file_escapes_the_rules() {
    let mut unread = sources();
    for module in modules::read(&unread).values() {
        unread.remove(&module.file);
    }
    assert!(unread.is_empty(), "no lib.rs or main.rs leads to {:?}", unread.keys());
}
