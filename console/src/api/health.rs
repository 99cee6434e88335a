//! `GET /api/health`. It needs no token, so it names nobody's agents, connections or asks.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use http::StatusCode;
use serde_json::{Value, json};

use crate::App;

/// Answers 200 while this node can serve, even if some actors are parked, and 503 otherwise.
pub(super) async fn health(State(App { graft, .. }): State<App>) -> (StatusCode, Json<Value>) {
    let ping = tokio::time::timeout(Duration::from_secs(5), graft.ping());
    let (ping, writes, confinement) = tokio::join!(ping, graft.write_health(), graft.confinement());
    let database = match ping {
        Ok(Ok(())) if writes.database_takes_writes => "ok",
        Ok(Ok(())) => "unwritable",
        _ => "unreachable",
    };
    let toolbox = match (writes.lost_tools, writes.toolbox_takes_writes) {
        (2.., _) => "missing",
        (_, false) => "unwritable",
        (1, true) => "incomplete",
        (0, true) => "ok",
    };
    let parked = graft.parked();
    let (code, status) = if graft.closing().is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping")
    } else if database != "ok" || toolbox == "missing" || parked.iter().any(|parked| parked.family == "root") {
        (StatusCode::SERVICE_UNAVAILABLE, "down")
    } else if toolbox != "ok" || !parked.is_empty() || confinement.is_empty() {
        (StatusCode::OK, "degraded")
    } else {
        (StatusCode::OK, "ok")
    };
    let names = parked.iter().map(|parked| match parked.family {
        "adapters" => format!("adapters/{}", parked.key),
        family => family.to_owned(),
    });
    let health = json!({
        "status": status,
        "version": env!("CARGO_PKG_VERSION"),
        "database": database,
        "toolbox": toolbox,
        "parked": names.collect::<Vec<_>>(),
        "confinement": confinement,
    });
    (code, Json(health))
}
