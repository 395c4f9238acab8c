//! The client for a pod's gate or relay. Each call only saves time or adds detail, so a NetworkPolicy may block them all.

use std::{net::SocketAddr, time::Duration};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::{Method, StatusCode, client::conn::http1};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use tokio::{net::TcpStream, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use super::pod_view;
use crate::api::{GATE_CONTAINER, RELAY_CONTAINER};
use crate::plan::{EncodedPlacement, RelayReport};
use crate::render::{OperatorKey, SidecarSettings};
use crate::sidecar::{
    launch::{gate, relay},
    protocol::{self, Closed, Request, Steer},
    report::Report,
};

/// For a connection or a directive. By then the kubelet has passed go on from the annotation.
const TIMEOUT: Duration = Duration::from_secs(2);
/// Shorter, since a successor that does not answer may be on a lost node.
const REPORT_TIMEOUT: Duration = Duration::from_secs(1);
const LONGEST_REPLY: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct Sidecar {
    address: SocketAddr,
    is_relay: bool,
    ticket_hash: String,
    pod_uid: String,
}

/// The sidecar is alive, and accepts the operator's key.
pub struct Answer {
    /// `None` from a gate.
    pub report: Option<RelayReport>,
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
            Some(Self {
                address: SocketAddr::new(host, value(port)?.parse().ok()?),
                is_relay: container.name == RELAY_CONTAINER,
                ticket_hash: value(hash)?,
                pod_uid: pod.uid()?,
            })
        })
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Sends a directive. Returns whether the sidecar has carried it out.
    pub async fn direct(&self, key: &OperatorKey, directive: &Request) -> bool {
        matches!(timeout(TIMEOUT, self.call(key, directive, &[])).await, Ok(Some((StatusCode::OK, _))))
    }

    /// Returns the relay's report, which shows that it has the placement.
    pub async fn place(&self, key: &OperatorKey, placement: &EncodedPlacement) -> Option<RelayReport> {
        let request = Request::Steer(Steer::Place { length: placement.json.len(), digest: placement.digest.clone() });
        let (_, body) = timeout(TIMEOUT, self.call(key, &request, &placement.json)).await.ok()??;
        serde_json::from_slice::<Report>(&body).ok().map(RelayReport::from)
    }

    /// Asks for a report. Any status but a refusal is an answer: a gate of release 0.1.0 replies with its readiness.
    pub async fn ask(&self, key: &OperatorKey) -> Option<Answer> {
        match timeout(REPORT_TIMEOUT, self.call(key, &Request::Report, &[])).await.ok()?? {
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => None,
            (StatusCode::OK, body) if self.is_relay => {
                Some(Answer { report: serde_json::from_slice::<Report>(&body).ok().map(RelayReport::from) })
            }
            _ => Some(Answer { report: None }),
        }
    }

    /// Waits for the proof that the pod has stopped using its id. `None` proves nothing.
    pub async fn await_closed(&self, key: &OperatorKey) -> Option<Closed> {
        let (StatusCode::OK, body) = self.call(key, &Request::AwaitClosed, &[]).await? else { return None };
        Closed::parse(str::from_utf8(&body).ok()?, &self.pod_uid)
    }

    async fn call(&self, key: &OperatorKey, request: &Request, body: &[u8]) -> Option<(StatusCode, Bytes)> {
        let stream = timeout(TIMEOUT, TcpStream::connect(self.address)).await.ok()?.ok()?;
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await.ok()?;
        let _driver = AbortOnDropHandle::new(tokio::spawn(connection));
        let path = request.path(&self.ticket_hash);
        let request = hyper::Request::builder()
            .method(if body.is_empty() { Method::GET } else { Method::PUT })
            .uri(&path)
            .header("host", self.address.to_string())
            .header(protocol::SIGNATURE_HEADER, key.sign(&self.pod_uid, &path));
        let reply = sender.send_request(request.body(Full::new(Bytes::copy_from_slice(body))).ok()?).await.ok()?;
        Some((reply.status(), Limited::new(reply.into_body(), LONGEST_REPLY).collect().await.ok()?.to_bytes()))
    }
}

/// Says go to a pod whose annotation already does, since the kubelet takes up to 0.2 s to pass that on. It does not wait.
pub fn present_ticket(pod: &Pod, settings: &SidecarSettings) {
    let Some((sidecar, owner)) = Sidecar::of(pod).zip(pod_view::owner(pod)) else { return };
    let ticket = settings.key.ticket(owner, &pod.name_any());
    // The pod may have been made with another key.
    if sidecar.ticket_hash == protocol::hash(&ticket) {
        let key = settings.key.clone();
        tokio::spawn(async move { sidecar.direct(&key, &Request::Go { ticket }).await });
    }
}
