//! Follows each path, through imports and re-exports, to the file or the crate that defines it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use crate::modules::{Modules, Segments};

/// What the code outside tests uses. A method call names no path, so it counts only through its type or trait.
#[derive(Default)]
pub struct Uses {
    /// The items that one file takes from another.
    pub files: BTreeMap<(PathBuf, PathBuf), BTreeSet<String>>,
    /// A file, and a full path that leads out of its crate.
    pub foreign: BTreeSet<(PathBuf, String)>,
}

enum Target {
    Module(Segments),
    Item(PathBuf, String),
    Foreign(String),
}

/// Globs may import each other, and `use x::x` leads back to itself.
type Trail = Vec<(Segments, String)>;

pub fn find(modules: &Modules) -> Uses {
    let mut uses = Uses::default();
    for (path, module) in modules.iter().filter(|(_, module)| !module.is_test) {
        for target in module.mentions.iter().flat_map(|mention| resolve(modules, path, mention, &mut Trail::new())) {
            match target {
                Target::Item(file, name) if file != module.file => {
                    uses.files.entry((module.file.clone(), file)).or_default().insert(name);
                }
                Target::Foreign(path) if path.contains("::") => drop(uses.foreign.insert((module.file.clone(), path))),
                _ => {}
            }
        }
    }
    uses
}

/// A name may be both a module and a function, so there can be several targets.
fn resolve(modules: &Modules, from: &Segments, path: &[String], trail: &mut Trail) -> Vec<Target> {
    let Some((last, before)) = path.split_last() else { return Vec::new() };
    if before.is_empty() {
        let found = look_up(modules, from, last, trail);
        return if found.is_empty() { vec![Target::Foreign(last.clone())] } else { found };
    }
    let mut owners = resolve(modules, from, before, trail);
    if owners.iter().any(|owner| matches!(owner, Target::Module(_))) {
        owners.retain(|owner| matches!(owner, Target::Module(_)));
    }
    let step = |owner| match owner {
        Target::Module(module) => match look_up(modules, &module, last, trail) {
            // The code compiles, so a macro defined it.
            found if found.is_empty() => vec![Target::Item(modules[&module].file.clone(), last.clone())],
            found => found,
        },
        Target::Foreign(path) => vec![Target::Foreign(format!("{path}::{last}"))],
        item @ Target::Item(..) => vec![item],
    };
    owners.into_iter().flat_map(step).collect()
}

fn look_up(modules: &Modules, path: &Segments, name: &str, trail: &mut Trail) -> Vec<Target> {
    match name {
        "crate" => return vec![Target::Module(path[..1].to_vec())],
        "self" => return vec![Target::Module(path.clone())],
        "super" => return vec![Target::Module(path[..path.len() - 1].to_vec())],
        _ => {}
    }
    let (module, child) = (&modules[path], [path.clone(), vec![name.to_owned()]].concat());
    let mut found = Vec::from_iter(modules.contains_key(&child).then_some(Target::Module(child)));
    found.extend(module.items.get(name).map(|name| Target::Item(module.file.clone(), name.clone())));
    let question = (path.clone(), name.to_owned());
    if trail.contains(&question) {
        return found;
    }
    trail.push(question);
    for (_, imported) in module.imports.iter().filter(|(alias, _)| alias == name) {
        found.extend(resolve(modules, path, imported, trail));
    }
    if found.is_empty() {
        for glob in &module.globs {
            for source in resolve(modules, path, glob, trail) {
                if let Target::Module(source) = source {
                    found.extend(look_up(modules, &source, name, trail));
                }
            }
        }
    }
    trail.pop();
    found
}
