//! Gives each request an id, which is in its response and on every line that is logged for it.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;
use graft_storage::ActivityId;
use tracing::Instrument as _;

pub(super) async fn attach(request: Request, next: Next) -> Response {
    let given = request.headers().get(HEADER).and_then(|id| id.to_str().ok()).filter(|id| is_plain(id));
    let id = given.map_or_else(|| ActivityId::generate().to_string(), str::to_owned);
    // The span has the highest level, so that the id is logged whatever level the log is set to.
    let span = tracing::error_span!("request", request_id = %id);
    let method = request.method().clone();
    let route = request.extensions().get::<MatchedPath>().cloned();
    let started = Instant::now();
    let mut response = next.run(request).instrument(span.clone()).await;
    span.in_scope(|| {
        // The route is logged instead of the path, because a path may hold a link's token.
        let route = route.as_ref().map(MatchedPath::as_str);
        let status = response.status().as_u16();
        tracing::debug!(%method, route, status, ms = started.elapsed().as_secs_f64() * 1e3, "answered a request");
    });
    if let Ok(id) = HeaderValue::try_from(id) {
        response.headers_mut().insert(HEADER, id);
    }
    response
}

/// Whether an id from a reverse proxy is safe to write to the log.
fn is_plain(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

const HEADER: HeaderName = HeaderName::from_static("x-request-id");
