//! Fake brokers: their sockets and framing.

use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;
use kafka_protocol::{
    messages::{ApiKey, ResponseHeader},
    protocol::{Encodable, decode_request_header_from_buffer},
};
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use super::{
    replies::reply,
    world::{Misbehaviour, World},
};
use crate::kafka::Endpoint;

pub struct Fake {
    world: Arc<Mutex<World>>,
    _nodes: JoinSet<()>,
}

impl Fake {
    pub async fn start(size: i32) -> Self {
        let (world, mut nodes) = (Arc::new(Mutex::new(World::default())), JoinSet::new());
        for node in 0..size {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            world.lock().unwrap().ports.push(listener.local_addr().unwrap().port());
            nodes.spawn(listen(world.clone(), node, listener));
        }
        Self { world, _nodes: nodes }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// Names every node, in order.
    pub fn endpoint(&self) -> Endpoint {
        let servers: String = self.world().ports.iter().map(|port| format!("127.0.0.1:{port},")).collect();
        Endpoint { servers: servers.parse().unwrap(), namespace: None, security: Arc::default() }
    }
}

async fn listen(world: Arc<Mutex<World>>, node: i32, listener: TcpListener) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let world = world.clone();
        connections.spawn(async move {
            world.lock().unwrap().connections_made += 1;
            world.lock().unwrap().connections_open += 1;
            serve(&world, node, stream).await.ok();
            world.lock().unwrap().connections_open -= 1;
        });
    }
}

async fn serve(world: &Mutex<World>, node: i32, mut stream: TcpStream) -> io::Result<()> {
    loop {
        let mut frame = vec![0; stream.read_u32().await? as usize];
        stream.read_exact(&mut frame).await?;
        let outcome = respond(&mut world.lock().unwrap(), node, frame.into());
        match outcome {
            Ok(frame) => stream.write_all(&[&(frame.len() as u32).to_be_bytes()[..], &frame].concat()).await?,
            Err(Misbehaviour::Send(bytes)) => return stream.write_all(&bytes).await,
            Err(Misbehaviour::Promise(length)) => stream.write_u32(length).await?,
            Err(Misbehaviour::Stall) => return io::copy(&mut stream, &mut io::sink()).await.map(drop),
        }
    }
}

fn respond(world: &mut World, node: i32, mut request: Bytes) -> Result<Vec<u8>, Misbehaviour> {
    let header = decode_request_header_from_buffer(&mut request).unwrap();
    let (key, version) = (ApiKey::try_from(header.request_api_key).unwrap(), header.request_api_version);
    world.requests.push(key);
    if let Some((_, _, misbehaviour)) = world.misbehaviour.clone().filter(|(at, on, _)| (*at, *on) == (node, key)) {
        return Err(misbehaviour);
    }
    let mut frame = Vec::new();
    let header = ResponseHeader::default().with_correlation_id(header.correlation_id);
    header.encode(&mut frame, key.response_header_version(version)).unwrap();
    frame.extend(reply(world, node, key, version, request)?);
    world.replies.push((key, version, frame.clone()));
    world.flow();
    Ok(frame)
}
