//! Probes, metrics, request ids and retention.

mod memory;
mod metrics;
mod probes;
pub mod process;
mod request_id;
mod retention;

use std::time::Duration;

use axum::{Router, middleware};
use graft_actors::OwnerHandle;
use graft_storage::{Clock, Digest, Store};
use tokio_util::sync::CancellationToken;

use crate::settings::operations::OperationSettings;

/// The routes and background work that serve an operator. Clones share their state.
#[derive(Clone)]
pub struct Operations {
    graft: OwnerHandle,
    metrics_token: Option<Digest>,
    stop_delay: Duration,
    stopping: CancellationToken,
}

impl Operations {
    /// Starts the pruning of rows and files, which ends with the server.
    pub fn start(graft: &OwnerHandle, store: &Store, clock: Clock, settings: OperationSettings) -> Self {
        let OperationSettings { metrics_token, retention, stop_delay } = settings;
        if let Some(retention) = retention {
            let pruning = retention::prune_periodically(store.clone(), clock, retention);
            tokio::spawn(graft.closing().clone().run_until_cancelled_owned(pruning));
        }
        let expiring = retention::delete_expired_results(store.clone(), clock);
        tokio::spawn(graft.closing().clone().run_until_cancelled_owned(expiring));
        tokio::spawn(graft.closing().clone().run_until_cancelled_owned(graft.clone().sweep_files()));
        Self { graft: graft.clone(), metrics_token, stop_delay, stopping: CancellationToken::new() }
    }

    /// Adds its routes, which answer under any host name as probes need, and gives every request an id.
    pub fn around(&self, router: Router) -> Router {
        router
            .merge(probes::routes(self.graft.clone(), self.stopping.clone()))
            .merge(metrics::routes(self.graft.clone(), self.metrics_token.clone()))
            .layer(middleware::from_fn(request_id::attach))
    }

    /// Stops being ready, and waits for load balancers to notice.
    pub async fn leave(&self) {
        self.stopping.cancel();
        tokio::time::sleep(self.stop_delay).await;
    }
}
