//! The operator's HTTP endpoints.

use std::sync::Arc;

use axum::{
    Router,
    http::{StatusCode, header},
    routing::get,
};
use tokio::{net::TcpListener, sync::watch};

use super::Metrics;

pub async fn serve(listener: TcpListener, metrics: Arc<Metrics>, ready: watch::Receiver<bool>) -> std::io::Result<()> {
    let scrape = move || async move {
        let text = metrics.text().map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()));
        text.map(|text| ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text))
    };
    let readiness = move || async move {
        if *ready.borrow() {
            (StatusCode::OK, "ok\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "pods not listed yet\n")
        }
    };
    let routes =
        Router::new().route("/metrics", get(scrape)).route("/healthz", get("ok\n")).route("/readyz", get(readiness));
    axum::serve(listener, routes).await
}
