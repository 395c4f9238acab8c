//! The operator's HTTP endpoints.

use std::sync::Arc;

use axum::{
    Router,
    extract::Path,
    http::{StatusCode, header},
    routing::get,
};
use tokio::{net::TcpListener, sync::watch};

use super::{Health, Metrics, Viewers};

pub async fn serve(
    listener: TcpListener,
    metrics: Arc<Metrics>,
    health: Arc<Health>,
    viewers: Viewers,
    ready: watch::Receiver<bool>,
) -> std::io::Result<()> {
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
    let liveness = move || async move {
        health.fault().map_or(Ok("ok\n"), |fault| Err((StatusCode::SERVICE_UNAVAILABLE, fault + "\n")))
    };
    let view = move |Path(uid): Path<String>| async move {
        let json = viewers.ask(&uid).await.and_then(|view| serde_json::to_string(&view).ok());
        let json = json.ok_or((StatusCode::NOT_FOUND, "this replica does not attend to that group\n"));
        json.map(|json| ([(header::CONTENT_TYPE, "application/json")], json))
    };
    let routes = Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get(liveness))
        .route("/readyz", get(readiness))
        .route("/groups/{uid}", get(view));
    axum::serve(listener, routes).await
}
