//! Every manifest in the manual and the examples, and what `convert` writes, is accepted by the API server.

use std::fs::{read_dir, read_to_string};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::Scene;
use crate::harness::command::{Run, helm, program, repository};
use crate::harness::resource::merged;

fn files(directory: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let within = |path: PathBuf| if path.is_dir() { files(&path, extension) } else { vec![path] };
    entries.flat_map(within).filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

/// A snippet with no `kind` is part of a spec or, with `env`, of a container.
fn completed(snippet: Value) -> Value {
    let container = json!({"name": "app", "image": "app"});
    let spec = match snippet {
        whole if whole.get("kind").is_some() => return whole,
        part if part.get("env").is_some() => json!({"template": {"spec": {"containers": [merged(container, part)]}}}),
        part if part["consumer"].get("relay").is_some() => {
            merged(json!({"template": {"spec": {"containers": [container]}}}), part)
        }
        part => part.get("spec").cloned().unwrap_or(part),
    };
    let spec = merged(json!({"kafka": {"bootstrapServers": "kafka:9092"}}), spec);
    json!({"apiVersion": "kafka.evenkeel.dev/v1alpha1", "kind": "ConsumerGroup", "metadata": {"name": "snippet"}, "spec": spec})
}

#[test]
fn the_api_server_takes_every_manifest() {
    let scene = Scene::new("manual");
    let mut texts = Vec::new();
    for page in files(&repository().join("docs"), "md").into_iter().chain([repository().join("README.md")]) {
        let text = read_to_string(&page).unwrap();
        texts.extend(
            text.split("```yaml\n").skip(1).map(|rest| (page.clone(), rest.split("```").next().unwrap().to_owned())),
        );
    }
    texts.extend(
        files(&repository().join("examples"), "yaml")
            .into_iter()
            .map(|file| (file.clone(), read_to_string(file).unwrap())),
    );
    for (_, values) in texts.extract_if(.., |(_, text)| text.starts_with("# Chart values")) {
        helm(&["template", "charts/evenkeel", "--values=-"]).try_with_input(&values).unwrap();
    }
    let mut objects = Vec::new();
    for (place, text) in texts {
        for document in serde_yaml::Deserializer::from_str(&text) {
            objects.push(completed(Value::deserialize(document).unwrap_or_else(|error| panic!("{place:?}: {error}"))));
        }
    }
    // The lab has none of these tools.
    let is_foreign = |object: &Value| {
        ["keda.sh", "argoproj.io", "fluxcd.io", "kustomize.config"]
            .iter()
            .any(|it| object["apiVersion"].as_str().unwrap().contains(it))
    };
    objects.retain(|object| !is_foreign(object));
    assert!(objects.len() > 15, "{objects:?}");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    scene.kubectl(&["apply", "--dry-run=server", "--filename=-"]).try_with_input(&list).unwrap();

    let converted = program(env!("CARGO_BIN_EXE_evenkeel"), &["convert", "-f", "tests/convert/secured.yaml"]).run();
    let stored =
        scene.kubectl(&["apply", "--dry-run=server", "-ojson", "--filename=-"]).try_with_input(&converted).unwrap();
    let expected =
        program(env!("CARGO_BIN_EXE_evenkeel"), &["convert", "-ojson", "-f", "tests/convert/secured.yaml"]).json();
    assert_eq!(serde_json::from_str::<Value>(&stored).unwrap()["spec"]["template"], expected["spec"]["template"]);
}
