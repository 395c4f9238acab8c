//! The commands of docs/tour.md, as they stand there.
//!
//! The lab cannot pull Apache Kafka's image, so one that is assembled from the same jars takes its name.

use std::fs;
use std::path::Path;

use crate::harness::command::{Run, import_image, lab_state, program, repository};
use crate::harness::objects::items;
use crate::harness::{Scene, eventually};

#[test]
fn each_command_works_and_shows_what_the_tour_says() {
    let scene = Scene::new("tour");
    let (kubeconfig, manifest) = (scene.directory.join("kubeconfig"), scene.directory.join("demo.yaml"));
    fs::copy(lab_state().join("kubeconfig"), &kubeconfig).unwrap();
    let public = fs::read_to_string(repository().join("examples/laptop/demo.yaml")).unwrap();
    fs::write(&manifest, public.replace("apache/kafka:4.3.1", &import_image("stock-kafka"))).unwrap();
    let built = Path::new(env!("CARGO_BIN_EXE_evenkeel")).parent().unwrap();
    let path = format!("{}:{}", built.display(), std::env::var("PATH").unwrap());
    let run = |command: &str| program("bash", &["-c", command]).env("KUBECONFIG", &kubeconfig).env("PATH", &path).run();
    run(&format!("kubectl config set-context --current --namespace {}", scene.name));
    let rebalances =
        || run("kubectl logs deployment/kafka --tail=-1").matches("Stabilized group orders generation").count();

    let (tour, mut before_roll, mut shown) =
        (fs::read_to_string(repository().join("docs/tour.md")).unwrap(), 0, String::new());
    for command in tour.lines().filter_map(|line| line.strip_prefix("$ ")) {
        if command.contains("rollout restart") {
            before_roll = rebalances();
        }
        let output = run(&command.replace("examples/laptop/demo.yaml", manifest.to_str().unwrap()));
        println!("$ {command}\n{output}");
        shown += &output;
        if command.contains("rollout status") {
            assert!(before_roll > 0 && rebalances() == before_roll);
        } else if command.contains("offsets reset") {
            let again =
                output.lines().skip(1).map(|row| row.split_whitespace().last().unwrap().parse::<u32>().unwrap());
            assert!(again.sum::<u32>() > 500, "{output}");
            eventually("the pods read on", || {
                let group = scene.kubectl(&["get", "kcg", "orders", "-ojson"]).json();
                items(&group["status"]["conditions"]).any(|it| it["type"] == "Ready" && it["status"] == "True")
            });
        }
    }
    assert!(shown.contains("Placed  by their load") && shown.contains("READ-AGAIN"), "{shown}");
    assert!(shown.contains("%  orders:1\n"), "the hot partition has no pod of its own: {shown}");
}
