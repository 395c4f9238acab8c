//! Moves the body of a large reply from the broker's socket to the app's inside the kernel, with no copy.

use std::io;

use tokio::{io::AsyncWriteExt, sync::Semaphore, task::yield_now};

use super::sockets::Sockets;

/// Below this, setting a pipe up costs more than the copies.
const WORTHWHILE: usize = 128 << 10;

/// Returns how many of these bytes it has taken from the broker. The rest, if any, are to be copied.
pub async fn carry(sockets: &Sockets<'_>, pipes: &Semaphore, length: usize) -> io::Result<usize> {
    // Under TLS the bytes must come up to be decrypted.
    if length < WORTHWHILE || sockets.has_tls() || !sockets.takes_whole_packets() {
        return Ok(0);
    }
    let Ok(_permit) = pipes.try_acquire() else { return Ok(0) };
    let Ok((outlet, inlet)) = kernel::pipe() else { return Ok(0) };
    let mut taken = 0;
    while taken < length {
        let mut held = match sockets.when_broker_readable(|broker| kernel::splice(broker, &inlet, length - taken)).await
        {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(moved) => moved,
            // A sandbox may lack the call. A broken socket fails the copy too.
            Err(_) => break,
        };
        taken += held;
        while held > 0 {
            match sockets.when_app_writable(|app| kernel::splice(&outlet, app, held)).await {
                Ok(moved) => held -= moved,
                // The app must not get the rest of a frame with a gap in it.
                Err(_) => {
                    sockets.app().shutdown().await.ok();
                    return Ok(taken);
                }
            }
        }
        // A heartbeat on another connection need not wait for this frame.
        yield_now().await;
    }
    Ok(taken)
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::{io, os::fd::AsFd};

    use nix::fcntl::{self, FcntlArg, SpliceFFlags};

    const PIPE_BYTES: i32 = 1 << 20;

    pub fn pipe() -> io::Result<(io::PipeReader, io::PipeWriter)> {
        let (outlet, inlet) = io::pipe()?;
        // A smaller one works too.
        fcntl::fcntl(&inlet, FcntlArg::F_SETPIPE_SZ(PIPE_BYTES)).ok();
        Ok((outlet, inlet))
    }

    pub fn splice(from: impl AsFd, to: impl AsFd, length: usize) -> io::Result<usize> {
        Ok(fcntl::splice(from, None, to, None, length, SpliceFFlags::SPLICE_F_NONBLOCK)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    pub use std::io::pipe;

    pub fn splice<A, B>(_: A, _: B, _: usize) -> std::io::Result<usize> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
