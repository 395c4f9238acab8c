//! The documents in the files that `-f` names.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde_json::Value;

use crate::{cli::text, yaml};

#[derive(Default)]
pub struct Files {
    pub documents: Vec<Value>,
    /// A directory with manifests that only `-R` would read.
    pub passed_over: Option<PathBuf>,
}

pub fn read(paths: &[PathBuf], recursive: bool) -> anyhow::Result<Files> {
    let mut files = Files::default();
    for path in paths {
        for file in manifests_in(path).with_context(|| format!("cannot read {}", path.display()))? {
            if !recursive && file != *path && file.parent() != Some(path) {
                files.passed_over = files.passed_over.or(file.parent().map(Into::into));
                continue;
            }
            let documents = text::read(&file).and_then(|text| yaml::read_manifests(&text));
            let name = if file == Path::new("-") { "standard input".into() } else { file.display().to_string() };
            files.documents.extend(documents.with_context(|| format!("cannot read {name}"))?);
        }
    }
    Ok(files)
}

/// Like kubectl, this follows no symbolic link to a directory.
fn manifests_in(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let is_url = path.starts_with("https:") || path.starts_with("http:");
    anyhow::ensure!(!is_url, "no URL is fetched. Use: curl -fsSL URL | evenkeel convert -f -");
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let (entry, endings) = (entry?, ["yaml", "yml", "json"]);
        if entry.file_type()?.is_dir() {
            files.extend(manifests_in(&entry.path())?);
        } else if entry.path().extension().is_some_and(|it| endings.iter().any(|known| it.eq_ignore_ascii_case(known)))
        {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}
