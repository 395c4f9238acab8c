//! The committed CRDs and their reference are what the Rust types generate.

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
