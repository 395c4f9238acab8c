//! The gate's port. The kubelet's probe and `preStop` hook are HTTP because a command costs the node more than the gate
//! does, and a service mesh's proxy accepts any TCP connection.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream},
    time::Duration,
};

const SILENT_CLIENT: Duration = Duration::from_millis(200);

pub fn listen(port: u16) -> io::Result<TcpListener> {
    let addresses: [SocketAddr; 2] = [(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()];
    TcpListener::bind(&addresses[..])
        .map_err(|error| io::Error::other(format!("cannot listen on port {port}: {error}")))
}

pub struct Request {
    pub path: String,
    stream: TcpStream,
}

impl Request {
    pub fn reply(mut self, ok: bool) {
        let status = if ok { "200 OK" } else { "503 Service Unavailable" };
        let _ = self.stream.write_all(format!("HTTP/1.0 {status}\r\nContent-Length: 0\r\n\r\n").as_bytes());
    }
}

pub fn requests(listener: &TcpListener) -> impl Iterator<Item = Request> {
    listener.incoming().flatten().filter_map(|mut stream| {
        stream.set_read_timeout(Some(SILENT_CLIENT)).ok()?;
        let mut head = [0; 4096];
        let length = stream.read(&mut head).ok()?;
        let path = String::from_utf8_lossy(&head[..length]).split(' ').nth(1)?.to_owned();
        Some(Request { path, stream })
    })
}
