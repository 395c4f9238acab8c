//! The committed CRDs and their reference are what the Rust types generate, and the manual has each reason.

use std::{fs, path::Path, process::Command};

#[test]
fn the_committed_files_are_fresh() {
    for (arguments, copy) in [
        (&["crd"][..], "crds/consumergroups.yaml"),
        (&["crd"], "charts/evenkeel/files/consumergroups.yaml"),
        (&["crd", "--connection"], "crds/kafkaconnections.yaml"),
        (&["crd", "--connection"], "charts/evenkeel/files/kafkaconnections.yaml"),
        (&["crd", "--reset"], "crds/offsetresets.yaml"),
        (&["crd", "--reset"], "charts/evenkeel/files/offsetresets.yaml"),
        (&["crd", "--reference"], "docs/reference.md"),
    ] {
        let generated = Command::new(env!("CARGO_BIN_EXE_evenkeel")).args(arguments).output().unwrap();
        assert!(generated.status.success());
        let committed = fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(copy)).unwrap();
        assert!(committed == generated.stdout, "{copy} is stale; run `make generate`");
    }
}

/// Most reasons are written where their problem is made. This finds those.
#[test]
fn the_manual_explains_each_reason() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pattern = r#"(Problem::new|Condition::wrong)\(\s*"\K\w+|Kind::\w+ => "\K\w+(?=",)"#;
    let mut search = Command::new("grep");
    search.args(["-rzohP", pattern, "--exclude-dir=tests", "--exclude-dir=sim", "--exclude=tests.rs"]);
    let found =
        search.args(["api", "controller", "plan", "render", "step", "kafka/error.rs"]).current_dir(root.join("src"));
    let found = String::from_utf8(found.output().unwrap().stdout).unwrap();
    let (reasons, page) =
        (Vec::from_iter(found.split_terminator('\0')), fs::read_to_string(root.join("docs/conditions.md")).unwrap());
    let missing = Vec::from_iter(reasons.iter().filter(|reason| !page.contains(&format!("`{reason}`"))));
    assert!(reasons.len() > 50 && missing.is_empty(), "docs/conditions.md lacks {missing:?} of {}", reasons.len());
}
