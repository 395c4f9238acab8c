//! A value that outlasts a restart of the relay, though not of the pod.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
};

use anyhow::Context;
use serde::{Serialize, de::DeserializeOwned};

use super::settings::Settings;

pub struct Store {
    path: PathBuf,
    saved: Vec<u8>,
}

impl Store {
    /// With what an earlier relay of this pod saved. The folder may be the node's, so the name holds the pod's UID.
    pub fn open<T: DeserializeOwned>(settings: &Settings, name: &str) -> anyhow::Result<(Self, Option<T>)> {
        let path = settings.state_folder.join(format!("evenkeel-relay-{}-{name}.json", settings.pod_uid));
        let earlier = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.and_then(|bytes| Ok(Some(serde_json::from_slice(&bytes)?))),
        };
        // To start afresh could let a pod that has closed into its groups again.
        let earlier = earlier.with_context(|| format!("{} cannot be read; delete the pod", path.display()))?;
        Ok((Self { path, saved: Vec::new() }, earlier))
    }

    /// Writes only what differs from the last that was saved, and all of it or nothing.
    pub fn save(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        let bytes = serde_json::to_vec(value)?;
        if bytes != self.saved {
            let fresh = self.path.with_extension("new");
            let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&fresh);
            let written = file.and_then(|mut file| file.write_all(&bytes)).and_then(|()| fs::rename(fresh, &self.path));
            written.with_context(|| {
                format!("{} cannot be written; its folder must be writable, with room", self.path.display())
            })?;
            self.saved = bytes;
        }
        Ok(())
    }
}
