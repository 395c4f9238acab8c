//! A process's TCP connections, as the kernel lists them.

use std::{collections::BTreeSet, fs, time::Duration};

use crate::process::Relay;

pub struct Socket {
    pub peer_port: u16,
    /// Bytes, in both directions.
    pub queued: usize,
    pub next_keepalive: Option<Duration>,
}

impl Relay {
    pub fn sockets(&self) -> Vec<Socket> {
        let files = fs::read_dir(format!("/proc/{}/fd", self.pid())).unwrap();
        let own: BTreeSet<_> = files.filter_map(|file| fs::read_link(file.unwrap().path()).ok()).collect();
        let table = fs::read_to_string("/proc/net/tcp").unwrap();
        let rows =
            table.lines().skip(1).map(|row| row.split([' ', ':']).filter(|it| !it.is_empty()).collect::<Vec<_>>());
        let socket = |row: Vec<&str>| {
            let [peer_port, sending, receiving, timer, ticks] =
                [4, 6, 7, 8, 9].map(|column| usize::from_str_radix(row[column], 16).unwrap());
            let next_keepalive = (timer == 2).then(|| Duration::from_millis(10 * ticks as u64));
            Socket { peer_port: peer_port as u16, queued: sending + receiving, next_keepalive }
        };
        rows.filter(|row| own.contains(std::path::Path::new(&format!("socket:[{}]", row[13])))).map(socket).collect()
    }
}
