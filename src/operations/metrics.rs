//! `GET /metrics`, in Prometheus's text format. No label holds text that a person or an agent wrote.

use axum::Router;
use axum::extract::State;
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use graft_actors::OwnerHandle;
use graft_storage::Digest;
use prometheus_client::encoding::{EncodeGaugeValue, prometheus_text};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::{Metric, Registry};

use super::memory;
use super::probes::DATABASE_TIMEOUT;

/// Without a token, the route only says how to turn it on.
pub(super) fn routes(graft: OwnerHandle, token: Option<Digest>) -> Router {
    Router::new().route("/metrics", get(serve)).with_state((graft, token))
}

async fn serve(State((graft, token)): State<(OwnerHandle, Option<Digest>)>, headers: HeaderMap) -> Response {
    let Some(token) = token else {
        return (StatusCode::NOT_FOUND, "Metrics are off: set GRAFT_METRICS_TOKEN.\n").into_response();
    };
    // Comparing digests keeps the time of the comparison from revealing the token.
    if bearer(&headers).map(Digest::of_token) != Some(token) {
        let refusal = "Send GRAFT_METRICS_TOKEN as a bearer token.\n";
        return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], refusal).into_response();
    }
    // Each scrape has its own registry, so that a gauge whose value is unknown can be left out.
    let mut registry = Registry::default();
    graft.metrics().register(&mut registry);
    register_gauges(&mut registry, &graft).await;
    let mut text = String::new();
    match prometheus_text::encode(&mut text, &registry) {
        Ok(()) => ([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE), (CACHE_CONTROL, "no-store")], text).into_response(),
        Err(_) => (StatusCode::INTERNAL_SERVER_ERROR, "The metrics could not be encoded.\n").into_response(),
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

async fn register_gauges(registry: &mut Registry, graft: &OwnerHandle) {
    let open_asks = tokio::time::timeout(DATABASE_TIMEOUT, graft.read().count_all_open_asks()).await;
    let open_asks = open_asks.ok().and_then(Result::ok);
    let database_up = u32::from(open_asks.is_some());
    register_gauge(registry, "graft_database_up", "Whether the database answered this scrape", Some(database_up));
    register_gauge(registry, "graft_open_asks", "Open asks in the store, on all nodes", open_asks);
    register_gauge(registry, "graft_parked_actors", "Actors that keep failing", Some(graft.parked().len()));

    let (running, idle) = graft.workers();
    let workers = Family::<_, Gauge>::default();
    for (state, count) in [("running", running), ("idle", idle)] {
        workers.get_or_create(&[("state", state)]).set(count.try_into().unwrap_or(i64::MAX));
    }
    registry.register("graft_workers", "Sandbox workers, by state", workers);

    register_gauge(registry, "graft_worker_memory_bytes", "The workers' private memory", memory::children());
    register_gauge(registry, "process_resident_memory_bytes", "The server's resident memory", memory::own());
    registry.register("graft_build", "The release", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
}

/// Registers a gauge, unless its value is unknown.
fn register_gauge<N: EncodeGaugeValue>(registry: &mut Registry, name: &str, help: &str, value: Option<N>)
where
    ConstGauge<N>: Metric,
{
    if let Some(value) = value {
        registry.register(name, help, ConstGauge::new(value));
    }
}
