//! What a server does for whoever runs it: probes, metrics, request ids and retention.

mod memory;
mod metrics;
mod request_id;
mod retention;

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router, middleware};
use graft_actors::OwnerHandle;
use graft_storage::Digest;
use graft_storage::{Clock, Store};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::settings::operations::OperationSettings;

/// Clones share it.
#[derive(Clone)]
pub struct Operations {
    graft: OwnerHandle,
    metrics_token: Option<Digest>,
    stop_delay: Duration,
    leaving: CancellationToken,
}

impl Operations {
    /// Starts the pruning, which ends with the server.
    pub fn start(graft: &OwnerHandle, store: &Store, clock: Clock, settings: OperationSettings) -> Self {
        let OperationSettings { metrics_token, retention, stop_delay } = settings;
        if let Some(retention) = retention {
            tokio::spawn(graft.closing().clone().run_until_cancelled_owned(retention::keep(
                store.clone(),
                clock,
                retention,
            )));
        }
        Self { graft: graft.clone(), metrics_token, stop_delay, leaving: CancellationToken::new() }
    }

    /// Adds its routes, which answer under any host name as probes need, and gives every request an id.
    pub fn around(&self, router: Router) -> Router {
        let own = Router::new()
            .route("/api/live", get(live))
            .route("/api/ready", get(ready))
            .route("/metrics", get(metrics::serve));
        router.merge(own.with_state(self.clone())).layer(middleware::from_fn(request_id::attach))
    }

    /// Stops being ready, and waits for load balancers to notice.
    pub async fn leave(&self) {
        self.leaving.cancel();
        tokio::time::sleep(self.stop_delay).await;
    }

    fn has_lost_its_actors(&self) -> bool {
        !self.leaving.is_cancelled() && self.graft.parked().iter().any(|parked| parked.family == "root")
    }
}

/// Fails only where a restart would help, which it would not without the database.
async fn live(State(operations): State<Operations>) -> Verdict {
    verdict("live", operations.has_lost_its_actors().then_some("down"))
}

/// Whether this node should be sent requests.
async fn ready(State(operations): State<Operations>) -> Verdict {
    let obstacle = if operations.leaving.is_cancelled() {
        Some("stopping")
    } else if operations.has_lost_its_actors() {
        Some("down")
    } else {
        let ping = tokio::time::timeout(DATABASE_TIME, operations.graft.ping()).await;
        (!matches!(ping, Ok(Ok(())))).then_some("no_database")
    };
    verdict("ready", obstacle)
}

type Verdict = (StatusCode, Json<Value>);

fn verdict(well: &str, obstacle: Option<&str>) -> Verdict {
    let code = if obstacle.is_some() { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::OK };
    (code, Json(json!({ "status": obstacle.unwrap_or(well) })))
}

/// How long a probe or a scrape waits for the database.
const DATABASE_TIME: Duration = Duration::from_secs(3);
