//! Answers the kubelet's readiness probe. It is HTTP because a command run every second would cost the node more than
//! the gate does, and a service mesh's proxy accepts any TCP connection.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    time::Duration,
};

const SILENT_CLIENT: Duration = Duration::from_millis(200);

pub fn listen(port: u16) -> io::Result<TcpListener> {
    let addresses: [SocketAddr; 2] = [(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()];
    TcpListener::bind(&addresses[..])
        .map_err(|error| io::Error::other(format!("cannot listen on port {port}: {error}")))
}

pub fn serve(listener: &TcpListener, is_ready: impl Fn() -> bool) -> io::Result<()> {
    for mut stream in listener.incoming().flatten() {
        stream.set_read_timeout(Some(SILENT_CLIENT))?;
        if stream.read(&mut [0; 4096]).is_ok() {
            let status = if is_ready() { "200 OK" } else { "503 Service Unavailable" };
            let _ = stream.write_all(format!("HTTP/1.0 {status}\r\nContent-Length: 0\r\n\r\n").as_bytes());
        }
    }
    Ok(())
}
