//! Runs a tool's code in a confined child process.
//!
//! This is the parent's side. It never parses a module, and it trusts nothing that a worker sends: where a
//! fetch may go, and which reason a run fails with, are decided here.

mod contract;
mod exchange;
mod headers;
mod pool;
mod process;
mod quote;
mod replies;
mod route;
mod script;
mod trace;
pub(crate) mod wire;

use std::sync::Arc;

use graft_domain::Failure;
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep_until};

pub use contract::{
    Code, CodeModule, Fetch, Fetched, FileAction, FilePart, InputFiles, Limits, Outlet, ResultCheck, Room, Run,
    SandboxConfig, write_grace,
};
use exchange::Exchange;
use pool::{Pool, WorkerKey};
pub use replies::split_note;
use wire::FromWorker;

/// A pool of workers. Clones share it, and its idle workers end with the last clone.
#[derive(Clone)]
pub struct Sandbox {
    pool: Arc<Pool>,
    layers: Arc<OnceCell<Vec<&'static str>>>,
}

impl Sandbox {
    /// No worker starts until one is needed.
    pub fn new(config: SandboxConfig) -> Self {
        Self { pool: Pool::new(config), layers: Arc::default() }
    }

    /// Runs a tool, and gives its result as compact JSON. Dropping the future kills the worker.
    pub async fn run(&self, mut run: Run, outlet: &dyn Outlet) -> Result<String, Failure> {
        let _running = self.pool.count_running();
        let time_limit = Instant::now() + run.timeout;
        let deadline = || time_limit + outlet.limits().time_queued() + outlet.limits().time_transferring();
        let time_is_up = until(deadline);
        let input = wire::encode(&std::mem::take(&mut run.input));
        let key = WorkerKey { agent: run.agent, digest: run.digest.clone(), connection: run.connection };
        let mut worker = match self.pool.take(&key) {
            Some(worker) => worker,
            None => self.pool.start(&run.code).await?,
        };
        let mut exchange = Exchange::new(&run, outlet, self.pool.memory_bytes());
        let outcome = tokio::select! {
            biased;
            outcome = exchange.call(&mut worker, input.into()) => Some(outcome),
            () = time_is_up => None,
        };
        let outcome = outcome.unwrap_or_else(|| Err(exchange.timed_out()));
        if exchange.ended_cleanly() && worker.has_nothing_pending() {
            self.pool.keep(key, worker, run.is_dry_run);
        } else {
            drop(worker);
        }
        let finished = exchange.finish_writes(until(|| deadline() + write_grace(run.timeout))).await;
        exchange.conclude(finished.and(outcome))
    }

    /// How many workers run a call, and how many wait for one.
    pub fn workers(&self) -> (usize, usize) {
        self.pool.workers()
    }

    /// The layers of confinement that a worker really gets on this system. Empty if none can be started.
    pub async fn confinement(&self) -> Vec<&'static str> {
        self.layers.get_or_try_init(|| self.probe()).await.cloned().unwrap_or_default()
    }

    async fn probe(&self) -> Result<Vec<&'static str>, ()> {
        let mut worker = self.pool.start(&Code { modules: Vec::new() }).await.map_err(drop)?;
        match tokio::time::timeout(PROBE_TIME, worker.receive()).await {
            Ok(Ok((FromWorker::Confined { layers }, _))) => {
                Ok(LAYERS.into_iter().filter(|known| layers.iter().any(|layer| layer == known)).collect())
            }
            _ => Err(()),
        }
    }
}

/// Waits for a deadline that may move on.
async fn until(deadline: impl Fn() -> Instant) {
    while Instant::now() < deadline() {
        sleep_until(deadline()).await;
    }
}

const LAYERS: [&str; 4] = ["process", "rlimits", "landlock", "seccomp"];
const PROBE_TIME: std::time::Duration = std::time::Duration::from_secs(10);
