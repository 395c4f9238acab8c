//! The committed CRDs are what the Rust types generate.

use std::{fs, path::Path, process::Command};

#[test]
fn the_committed_crds_are_fresh() {
    let generated = Command::new(env!("CARGO_BIN_EXE_evenkeel")).arg("crd").output().unwrap();
    assert!(generated.status.success());
    for copy in ["crds/consumergroups.yaml", "charts/evenkeel/files/consumergroups.yaml"] {
        let committed = fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(copy)).unwrap();
        assert!(committed == generated.stdout, "{copy} is stale; run `make generate`");
    }
}
