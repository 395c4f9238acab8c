//! The id's files: named pipes until the gate answers, and regular files from then on.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::{
        fd::AsFd,
        unix::fs::{FileTypeExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use nix::{
    fcntl::OFlag,
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::stat::Mode,
    unistd::mkfifo,
};

use crate::sidecar::launch::gate::{ID_FILE, PROPERTIES_FILE};

pub const FILES: [&str; 2] = [ID_FILE, PROPERTIES_FILE];

pub struct Pipes {
    folder: PathBuf,
    state: Mutex<State>,
}

enum State {
    /// Our ends of the pipes that a reader has opened.
    Waiting(Vec<(&'static str, File)>),
    /// With the id or, for a pod that is stopping, with nothing.
    Answered(Option<String>),
}

impl Pipes {
    /// Takes over any readers that an earlier gate left waiting when it died.
    pub fn new(folder: &Path) -> Self {
        let stranded = |file| {
            let path = folder.join(file);
            path.metadata().ok().filter(|metadata| metadata.file_type().is_fifo())?;
            // With no reader, this fails.
            Some((file, File::options().write(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path).ok()?))
        };
        let writers = FILES.into_iter().filter_map(stranded).collect();
        Self { folder: folder.into(), state: Mutex::new(State::Waiting(writers)) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Puts a new pipe in the file's place, unless the gate has answered. Returns a second name for the pipe, which stays
    /// valid when the file is replaced.
    pub fn create_pipe(&self, file: &'static str) -> io::Result<Option<PathBuf>> {
        let State::Waiting(writers) = &mut *self.state() else { return Ok(None) };
        let (pipe, link) = (self.folder.join(format!(".{file}.pipe")), self.folder.join(format!(".{file}.link")));
        for leftover in [&pipe, &link] {
            let _ = fs::remove_file(leftover);
        }
        mkfifo(&pipe, Mode::from_bits_truncate(0o644))?;
        fs::hard_link(&pipe, &link)?;
        writers.retain(|(_, writer)| has_reader(writer));
        fs::rename(link, self.folder.join(file))?;
        Ok(Some(pipe))
    }

    /// What is written to a pipe reaches one reader, so each reader gets a pipe of its own.
    pub fn receive_readers(&self, file: &'static str, mut pipe: Option<PathBuf>) -> io::Result<()> {
        while let Some(path) = pipe {
            // This blocks until a reader comes, which may be just after go.
            let writer = File::options().write(true).open(path)?;
            match &mut *self.state() {
                State::Waiting(writers) => writers.push((file, writer)),
                State::Answered(id) => send(writer, file, id.as_deref()),
            }
            pipe = self.create_pipe(file)?;
        }
        Ok(())
    }

    /// Only the first answer counts. Returns whether this was the first.
    pub fn answer(&self, id: Option<&str>) -> io::Result<bool> {
        let mut state = self.state();
        let State::Waiting(writers) = &mut *state else { return Ok(false) };
        for file in FILES {
            let fresh = self.folder.join(format!(".{file}.new"));
            fs::write(&fresh, content(file, id))?;
            fs::rename(fresh, self.folder.join(file))?;
        }
        for (file, writer) in writers.drain(..) {
            send(writer, file, id);
        }
        *state = State::Answered(id.map(Into::into));
        Ok(true)
    }

    pub fn is_waiting(&self) -> bool {
        matches!(*self.state(), State::Waiting(_))
    }

    pub fn has_waiting_reader(&self) -> bool {
        matches!(&*self.state(), State::Waiting(writers) if writers.iter().any(|(_, writer)| has_reader(writer)))
    }

    pub fn has_given_id(&self) -> bool {
        matches!(*self.state(), State::Answered(Some(_)))
    }
}

fn content(file: &str, id: Option<&str>) -> String {
    let key = if file == PROPERTIES_FILE { "id=" } else { "" };
    id.map(|id| format!("{key}{id}")).unwrap_or_default()
}

fn send(mut writer: File, file: &str, id: Option<&str>) {
    // It fails only if the reader has left.
    let _ = writer.write_all(content(file, id).as_bytes());
}

fn has_reader(writer: &File) -> bool {
    let mut polled = [PollFd::new(writer.as_fd(), PollFlags::empty())];
    // With no events asked for, only the error of a pipe with no reader is reported.
    poll(&mut polled, PollTimeout::ZERO) == Ok(0)
}
