//! Direct calls to a pod's gate or relay. Each only saves time or adds detail, so a NetworkPolicy may block them all.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::{Request, StatusCode, client::conn::http1};
use hyper_util::rt::TokioIo;
use jiff::SignedDuration;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use tokio::{net::TcpStream, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use super::pod_view;
use crate::api::{GATE_CONTAINER, RELAY_CONTAINER};
use crate::render::{OperatorKey, SidecarSettings};
use crate::{gate_contract as gate, hold, relay_contract as relay};

/// By then the annotation has said go.
const PATIENCE: Duration = Duration::from_secs(2);
const PING_PATIENCE: Duration = Duration::from_secs(1);
const LONGEST_REPLY: usize = 256 << 10;

pub enum Closed {
    /// A relay's word.
    Surely,
    /// A gate's, which has had SIGTERM.
    IfInTime { since_hook: SignedDuration },
}

#[derive(Clone, Debug)]
pub struct Sidecar {
    address: SocketAddr,
    ticket_hash: String,
    pod_uid: String,
    key: Option<Arc<OperatorKey>>,
}

impl Sidecar {
    pub fn of(pod: &Pod) -> Option<Self> {
        let spec = pod.spec.as_ref().filter(|spec| spec.host_network != Some(true))?;
        let host = pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()?;
        spec.init_containers.iter().flatten().find_map(|container| {
            let (port, hash) = match container.name.as_str() {
                GATE_CONTAINER => (gate::PORT_VARIABLE, gate::TICKET_HASH_VARIABLE),
                RELAY_CONTAINER => (relay::CONTROL_PORT_VARIABLE, relay::TICKET_HASH_VARIABLE),
                _ => return None,
            };
            let value = |name| container.env.iter().flatten().find(|variable| variable.name == name)?.value.clone();
            let address = SocketAddr::new(host, value(port)?.parse().ok()?);
            Some(Self { address, ticket_hash: value(hash)?, pod_uid: pod.uid()?, key: None })
        })
    }

    pub fn signing_with(self, key: Option<Arc<OperatorKey>>) -> Self {
        Self { key, ..self }
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Waits until the pod with this UID has closed. `None` proves nothing.
    pub async fn await_closed(&self, uid: &str) -> Option<Closed> {
        let body = self.get(&format!("{}{}", gate::CLOSED_PATH, self.ticket_hash)).await?;
        match std::str::from_utf8(&body).ok()?.strip_prefix(uid)? {
            "" => Some(Closed::Surely),
            millis => Some(Closed::IfInTime { since_hook: SignedDuration::from_millis(millis.trim().parse().ok()?) }),
        }
    }

    pub async fn hold(&self) {
        self.tell(hold::HOLD_PATH).await;
    }

    /// Returns whether it has heard.
    pub async fn release(&self) -> bool {
        self.tell(hold::RELEASE_PATH).await
    }

    /// False too if the pod trusts another key. A sidecar of release 0.1.0 does not know the path, but answers.
    pub async fn answers(&self) -> bool {
        let reply = timeout(PING_PATIENCE, self.call(gate::PING_PATH)).await.ok().flatten();
        reply.is_some_and(|(status, _)| ![StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&status))
    }

    async fn tell(&self, path: &str) -> bool {
        timeout(PATIENCE, self.get(&format!("{path}{}", self.ticket_hash))).await.is_ok_and(|reply| reply.is_some())
    }

    pub async fn relay_status(&self) -> Option<crate::sidecar::report::Report> {
        serde_json::from_slice(&timeout(PATIENCE, self.get(gate::STATUS_PATH)).await.ok()??).ok()
    }

    async fn get(&self, path: &str) -> Option<Bytes> {
        self.call(path).await.filter(|(status, _)| *status == StatusCode::OK).map(|(_, body)| body)
    }

    async fn call(&self, path: &str) -> Option<(StatusCode, Bytes)> {
        let stream = timeout(PATIENCE, TcpStream::connect(self.address)).await.ok()?.ok()?;
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await.ok()?;
        let _driver = AbortOnDropHandle::new(tokio::spawn(connection));
        let mut request = Request::get(path).header("host", self.address.to_string());
        if let Some(key) = &self.key {
            request = request.header(gate::SIGNATURE_HEADER, key.sign(&self.pod_uid, path));
        }
        let reply = sender.send_request(request.body(Empty::<Bytes>::new()).ok()?).await.ok()?;
        Some((reply.status(), Limited::new(reply.into_body(), LONGEST_REPLY).collect().await.ok()?.to_bytes()))
    }
}

/// Says go once the pod's annotation does, which the kubelet takes up to 0.2 s to pass on. Nothing waits for it.
pub fn present_ticket(pod: &Pod, settings: &SidecarSettings) {
    let Some((sidecar, owner)) = Sidecar::of(pod).zip(pod_view::owner(pod)) else { return };
    let ticket = settings.key.ticket(owner, &pod.name_any());
    let sidecar = sidecar.signing_with(Some(settings.key.clone()));
    // The pod may have been made with another key.
    if sidecar.ticket_hash == gate::hash(&ticket) {
        tokio::spawn(timeout(PATIENCE, async move { sidecar.get(&format!("{}{ticket}", gate::GO_PATH)).await }));
    }
}
