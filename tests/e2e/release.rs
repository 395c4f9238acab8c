//! The scripts that a tag runs, as a plain user, and an install from what they made.

use std::fs;

use serde_json::json;

use crate::harness::command::{Run, helm, kubectl, lab, lab_state, program};
use crate::harness::{Scene, operator};

const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const IMAGE: &str = "localhost/released/evenkeel";

/// `make release-test` has packed the binaries.
#[test]
fn a_plain_user_makes_an_image_and_manifests_that_install() {
    let work = std::env::temp_dir().join(format!("evenkeel-release-{}", std::process::id()));
    let (at, version) = (work.to_str().unwrap(), &TAG[1..]);
    let architecture = if std::env::consts::ARCH == "aarch64" { "arm64" } else { "amd64" };
    let copy = format!(
        "mkdir {at} && cp -r --parents Dockerfile release charts crds deploy target/dist/*.tar.gz {at} && chown -R nobody {at}"
    );
    program("bash", &["-c", &copy]).run();
    let scripts =
        format!("release/image {TAG} oci:{at}/image:{version} {architecture} && release/manifests {TAG} {IMAGE}");
    let mut as_nobody =
        program("setpriv", &["--reuid=nobody", "--regid=nogroup", "--clear-groups", "bash", "-c", &scripts]);
    as_nobody.current_dir(&work).env("HOME", &work).env("TMPDIR", &work).env_remove("KUBECONFIG").run();
    program("sha256sum", &["--check", "SHA256SUMS"]).current_dir(work.join("target/dist")).run();

    let index = fs::read_to_string(work.join("image/index.json")).unwrap();
    fs::write(
        work.join("image/index.json"),
        index.replace(&format!("\"{version}\""), &format!("\"{IMAGE}:{version}\"")),
    )
    .unwrap();
    let archive = lab_state().join("released.tar");
    program("tar", &["-cf", archive.to_str().unwrap(), "-C", &format!("{at}/image"), "."]).run();
    lab(&["import", archive.to_str().unwrap()]).run();

    let crds = kubectl(&["create", "--dry-run=server", "-oname", "-f", &format!("{at}/target/dist/crds.yaml")]).run();
    assert_eq!(crds.lines().count(), 3, "{crds}");
    kubectl(&["create", "--dry-run=client", "-f", &format!("{at}/target/dist/evenkeel.yaml")]).run();
    let chart = format!("{at}/target/dist/evenkeel-{version}.tgz");
    helm(&["install", "evenkeel", &chart, "--namespace", operator::NAMESPACE, "--create-namespace", "--wait"]).run();
    fs::remove_dir_all(&work).unwrap();

    let scene = Scene::new("released");
    let topic = scene.topic("orders", 1);
    topic.produce(3);
    scene.run_on(&topic, json!({"consumer": {"relay": {}}}));
    let pods = scene.await_working(1, 1);
    assert_eq!(pods[0].0["spec"]["initContainers"][0]["image"], format!("{IMAGE}:{version}"));
    scene.assert_nothing_lost(&topic);
}
