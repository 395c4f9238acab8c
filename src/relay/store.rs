//! A value that outlasts a restart of the relay, though not of the pod.
//!
//! The app shares the folder and may fill it. So two files take their room at the first start, before the app runs, and
//! are then written in turn.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
};

use anyhow::Context;
use serde::{Serialize, de::DeserializeOwned};

use super::settings::Settings;

/// For hundreds of consumers or brokers. A larger value takes more room, if there is any.
const ROOM: usize = 128 << 10;

pub struct Store {
    path: PathBuf,
    saved: Vec<u8>,
}

impl Store {
    /// With what an earlier relay of this pod saved. The folder may be the node's, so the name holds the pod's UID.
    pub fn open<T: DeserializeOwned>(settings: &Settings, name: &str) -> anyhow::Result<(Self, Option<T>)> {
        let path = settings.state_folder.join(format!("evenkeel-relay-{}-{name}.json", settings.control.pod_uid));
        let store = Self { path, saved: Vec::new() };
        // A relay that was killed in the middle of a save has left the spare file under its passing name.
        if store.spare().exists() {
            let _ = fs::remove_file(store.former());
        } else {
            let _ = fs::rename(store.former(), store.spare());
        }
        let earlier = match fs::read(&store.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        // To start afresh could let a pod that has closed into its groups again.
        let earlier = earlier.with_context(|| format!("{} cannot be read; delete the pod", store.path.display()))?;
        if earlier.is_none() {
            (0..2).try_for_each(|_file| store.write(b"null"))?;
        }
        Ok((store, earlier))
    }

    /// Writes only what differs from the last that was saved, and all of it or nothing.
    pub fn save(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        let bytes = serde_json::to_vec(value)?;
        if bytes != self.saved {
            self.write(&bytes)?;
            self.saved = bytes;
        }
        Ok(())
    }

    fn spare(&self) -> PathBuf {
        self.path.with_extension("new")
    }

    fn former(&self) -> PathBuf {
        self.path.with_extension("old")
    }

    fn write(&self, json: &[u8]) -> anyhow::Result<()> {
        self.write_and_swap(json).with_context(|| {
            format!("{} cannot be written; its folder must be writable, with room", self.path.display())
        })
    }

    fn write_and_swap(&self, json: &[u8]) -> io::Result<()> {
        let mut spare = File::options().write(true).create(true).truncate(false).mode(0o600).open(self.spare())?;
        let mut padded = json.to_vec();
        padded.resize(json.len().max(ROOM).max(spare.metadata()?.len() as usize), b' ');
        spare.write_all(&padded)?;
        // The second name keeps the present file's room, for it to be the next spare.
        let is_kept = fs::hard_link(&self.path, self.former()).is_ok();
        fs::rename(self.spare(), &self.path)?;
        if is_kept { fs::rename(self.former(), self.spare()) } else { Ok(()) }
    }
}
