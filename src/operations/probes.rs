//! The liveness and readiness probes.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use graft_actors::OwnerHandle;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

/// `stopping` is cancelled when the server has been told to stop.
pub(super) fn routes(graft: OwnerHandle, stopping: CancellationToken) -> Router {
    Router::new().route("/api/live", get(live)).route("/api/ready", get(ready)).with_state(Node { graft, stopping })
}

#[derive(Clone)]
struct Node {
    graft: OwnerHandle,
    stopping: CancellationToken,
}

impl Node {
    fn root_actor_has_failed(&self) -> bool {
        !self.stopping.is_cancelled() && self.graft.parked().iter().any(|parked| parked.family == "root")
    }
}

/// Fails only if a restart would help. A restart does not bring back a database, so that is not checked.
async fn live(State(node): State<Node>) -> ProbeReply {
    reply("live", node.root_actor_has_failed().then_some("down"))
}

/// Says whether this node should be sent requests.
async fn ready(State(node): State<Node>) -> ProbeReply {
    let failure = if node.stopping.is_cancelled() {
        Some("stopping")
    } else if node.root_actor_has_failed() {
        Some("down")
    } else {
        let ping = tokio::time::timeout(DATABASE_TIMEOUT, node.graft.ping()).await;
        (!matches!(ping, Ok(Ok(())))).then_some("no_database")
    };
    reply("ready", failure)
}

type ProbeReply = (StatusCode, Json<Value>);

fn reply(success: &str, failure: Option<&str>) -> ProbeReply {
    let code = if failure.is_some() { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK };
    (code, Json(json!({ "status": failure.unwrap_or(success) })))
}

/// How long a probe or a scrape waits for the database.
pub(super) const DATABASE_TIMEOUT: Duration = Duration::from_secs(3);
