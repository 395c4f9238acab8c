//! The rules. Each returns what breaks it, ready to print.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::uses::Uses;

/// The files and folders of `src/plan`. Each may use only those before it.
const PLAN_LAYERS: [&str; 11] =
    ["model", "state", "facts", "sizing", "policy", "effects", "diagnosis", "report", "memory", "pass", "mod"];
const DECIDING_LAYERS: [&str; 5] = ["sizing", "policy", "effects", "diagnosis", "report"];
const RAW_TYPES: [&str; 4] = ["Observation", "Life", "Gate", "SidecarState"];
const PURE_MODULES: [&str; 3] = ["step", "plan", "group"];

fn line(((user, used), items): (&(PathBuf, PathBuf), &BTreeSet<String>)) -> String {
    format!("{} -> {} ({})", user.display(), used.display(), Vec::from_iter(items.clone()).join(", "))
}

fn reached_from<'a>(uses: &'a Uses, start: &'a Path) -> BTreeSet<&'a Path> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(file) = pending.pop() {
        let used = uses.files.keys().filter(|(user, _)| user == file).map(|(_, used)| used.as_path());
        pending.extend(used.filter(|used| reached.insert(*used)));
    }
    reached
}

/// Each set of files that all lead to each other, with every use among them.
pub fn circles(uses: &Uses) -> Vec<String> {
    let files = BTreeSet::from_iter(uses.files.keys().map(|(user, _)| user.as_path()));
    let reach = Vec::from_iter(files.into_iter().map(|file| (file, reached_from(uses, file))));
    let circle_of = |(file, reached): &(&Path, BTreeSet<&Path>)| {
        let members = reach.iter().filter(|(other, back)| reached.contains(other) && back.contains(file));
        Vec::from_iter(members.map(|(other, _)| *other))
    };
    let describe = |circle: Vec<&Path>| {
        let mut text = format!("a circle of {} files:", circle.len());
        for edge @ ((user, used), _) in &uses.files {
            if circle.contains(&user.as_path()) && circle.contains(&used.as_path()) {
                let is_mutual = uses.files.contains_key(&(used.clone(), user.clone()));
                text += &format!("\n  {}{}", line(edge), if is_mutual { " and back" } else { "" });
            }
        }
        text
    };
    let circles = BTreeSet::from_iter(reach.iter().map(circle_of).filter(|circle| !circle.is_empty()));
    circles.into_iter().map(describe).collect()
}

pub fn against_the_layers(uses: &Uses) -> Vec<String> {
    let layer = |file: &Path| {
        PLAN_LAYERS.iter().position(|layer| file.with_extension("").starts_with(Path::new("plan").join(layer)))
    };
    let files = BTreeSet::from_iter(uses.files.keys().flat_map(|(user, used)| [user, used]));
    let strays = files.into_iter().filter(|file| file.starts_with("plan") && layer(file).is_none());
    let upward = uses.files.iter().filter(|((user, used), _)| layer(user).is_some_and(|own| Some(own) < layer(used)));
    strays.map(|file| format!("{} is in none of {PLAN_LAYERS:?}", file.display())).chain(upward.map(line)).collect()
}

/// Decisions read the facts, so that each question about a pod or a member is answered in one place.
pub fn raw_observations(uses: &Uses) -> Vec<String> {
    let decides = |file: &Path| DECIDING_LAYERS.iter().any(|layer| file.starts_with(Path::new("plan").join(layer)));
    let is_raw = |item: &String| RAW_TYPES.contains(&item.as_str());
    uses.files.iter().filter(|((user, _), items)| decides(user) && items.iter().any(is_raw)).map(line).collect()
}

pub fn impurities(uses: &Uses) -> Vec<String> {
    let is_impure = |path: &str| {
        let krate = path.split([':', '_']).next();
        matches!(krate, Some("kube" | "tokio"))
            || path.ends_with("::now")
            || ["std::time::Instant", "std::time::SystemTime", "std::time::UNIX_EPOCH", "std::thread::sleep"]
                .iter()
                .any(|clock| path.starts_with(clock))
    };
    let must_be_pure = |file: &Path| PURE_MODULES.iter().any(|module| file.with_extension("").starts_with(module));
    let impure = uses.foreign.iter().filter(|(file, path)| must_be_pure(file) && is_impure(path));
    impure.map(|(file, path)| format!("{} uses {path}", file.display())).collect()
}
