//! The operator's HTTP endpoints.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Router,
    body::Body,
    extract::Path,
    http::{StatusCode, header},
    routing::get,
};
use futures::stream;
use tokio::sync::watch;

use super::{Health, Metrics, Viewers};

pub fn routes(metrics: Arc<Metrics>, health: Arc<Health>, ready: watch::Receiver<bool>) -> Router {
    let scrape = move || async move {
        let chunks = metrics.chunks().map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()));
        let body = chunks.map(|chunks| Body::from_stream(stream::iter(chunks.map(Ok::<_, Infallible>))));
        body.map(|body| ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], body))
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
    Router::new().route("/metrics", get(scrape)).route("/healthz", get(liveness)).route("/readyz", get(readiness))
}

/// Serves the live view of a group to whoever knows its UID. It lists nothing, so every tenant may reach this port.
pub fn view_routes(viewers: Viewers) -> Router {
    let view = move |Path(uid): Path<String>| async move {
        let json = viewers.ask(&uid).await.and_then(|view| serde_json::to_string(&view).ok());
        let json = json.ok_or((StatusCode::NOT_FOUND, "this replica does not manage that group\n"));
        json.map(|json| ([(header::CONTENT_TYPE, "application/json")], json))
    };
    Router::new().route("/groups/{uid}", get(view))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use axum::http::Request;
    use tower::ServiceExt;

    use super::*;

    #[tokio::test]
    async fn the_port_of_the_metrics_shows_no_group() {
        let routes = routes(Arc::new(Metrics::new().unwrap()), Arc::default(), watch::channel(true).1);
        // A route that exists refuses another method with 405.
        let status = async |routes: Router| {
            routes.oneshot(Request::post("/groups/uid").body(Body::empty()).unwrap()).await.unwrap().status()
        };
        assert_eq!(status(view_routes(Viewers::default())).await, StatusCode::METHOD_NOT_ALLOWED);
        assert_eq!(status(routes).await, StatusCode::NOT_FOUND);
    }

    #[tokio::test(start_paused = true)]
    async fn the_liveness_probe_follows_health() {
        let health = Arc::new(Health::default());
        let routes = routes(Arc::new(Metrics::new().unwrap()), health.clone(), watch::channel(true).1);
        let probe = async || {
            routes.clone().oneshot(Request::get("/healthz").body(Body::empty()).unwrap()).await.unwrap().status()
        };
        health.api_server_answered(true);
        let _stuck = health.pass();
        assert_eq!(probe().await, StatusCode::OK);
        tokio::time::advance(Duration::from_secs(600)).await;
        assert_eq!(probe().await, StatusCode::SERVICE_UNAVAILABLE);
    }
}
