//! The gate's program in a lifecycle hook, ahead of the command that the hook is really for.

use std::{
    env, fs,
    io::{self, Error, Read, Write},
    net::{Ipv4Addr, TcpStream},
    os::unix::process::CommandExt,
    path::Path,
    process::Command,
};

use crate::hold;

/// An earlier copy may be running, so this one takes its name and does not overwrite it.
pub fn copy_self(to: &Path) -> io::Result<()> {
    let fresh = to.with_extension("new");
    fs::copy(env::current_exe()?, &fresh)?;
    fs::rename(fresh, to)
}

pub fn call(port_and_path: &str) -> io::Result<()> {
    let (port, path) = port_and_path.split_once('/').unwrap_or_default();
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port.parse().map_err(Error::other)?))?;
    let longest_hold = hold::longest(env::var(hold::LONGEST_VARIABLE).ok()).map_err(Error::other)?;
    stream.set_read_timeout(Some(longest_hold + hold::FIRST_WAIT))?;
    stream.write_all(format!("GET /{path} HTTP/1.0\r\n\r\n").as_bytes())?;
    stream.read_exact(&mut [0])
}

/// Returns only if it fails.
pub fn become_command(command: &[String]) -> Error {
    let Some((program, arguments)) = command.split_first() else { return Error::other("no command follows") };
    Error::other(format!("cannot run {program:?}: {}", Command::new(program).args(arguments).exec()))
}
