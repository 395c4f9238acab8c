//! Says go to a gate directly, once its pod's annotation does. The kubelet takes up to 0.2 s to pass that on.

use std::{net::SocketAddr, time::Duration};

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use tokio::{io::AsyncWriteExt, net::TcpStream, time::timeout};

use super::pod_view;
use crate::{api::GATE_CONTAINER, gate_contract as contract, render::GateSettings};

/// By then the annotation has arrived.
const PATIENCE: Duration = Duration::from_secs(2);

/// Nothing waits for it, and its failure costs only the time that it would have saved.
pub fn present(pod: &Pod, settings: &GateSettings) {
    let Some((address, ticket)) = gate_of(pod, settings) else { return };
    let request = format!("GET {}{ticket} HTTP/1.1\r\nHost: {address}\r\n\r\n", contract::GO_PATH);
    tokio::spawn(timeout(PATIENCE, async move {
        let mut stream = TcpStream::connect(address).await?;
        stream.write_all(request.as_bytes()).await?;
        stream.readable().await
    }));
}

/// `None` for a pod that another process made.
fn gate_of(pod: &Pod, settings: &GateSettings) -> Option<(SocketAddr, String)> {
    let spec = pod.spec.as_ref().filter(|spec| spec.host_network != Some(true))?;
    let gate = spec.init_containers.iter().flatten().find(|container| container.name == GATE_CONTAINER)?;
    let variable = |name| gate.env.iter().flatten().find(|variable| variable.name == name)?.value.as_deref();
    let ticket = settings.ticket(pod_view::owner(pod)?, &pod.name_any());
    let host = pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()?;
    let address = SocketAddr::new(host, variable(contract::PORT_VARIABLE)?.parse().ok()?);
    (variable(contract::TICKET_HASH_VARIABLE)? == contract::hash(&ticket)).then_some((address, ticket))
}
