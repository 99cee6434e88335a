//! Starts workers, keeps warm ones for their next call, and ends those that stay idle.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use graft_domain::{AgentId, ConnectionId, Digest, Failure};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::process::Worker;
use super::wire::{self, Source, ToWorker};
use super::{Code, SandboxConfig};

pub struct Pool {
    memory_bytes: usize,
    spawner: mpsc::Sender<SpawnRequest>,
    /// Each running call holds a clone.
    running: Arc<()>,
    /// The worker that has been idle longest comes first.
    idle: Mutex<VecDeque<IdleWorker>>,
}

/// A worker serves one key for its whole life. Code that escaped the engine would therefore never see the calls of
/// another agent, version or connection.
#[derive(PartialEq)]
pub struct WorkerKey {
    pub agent: Option<AgentId>,
    pub digest: Digest,
    pub connection: ConnectionId,
}

struct IdleWorker {
    key: WorkerKey,
    worker: Worker,
    since: Instant,
    after_dry_run: bool,
}

/// Asks the spawner for a worker whose pipes belong to this runtime.
type SpawnRequest = (Handle, oneshot::Sender<io::Result<Worker>>);

impl Pool {
    pub fn new(config: SandboxConfig) -> Arc<Self> {
        let (spawner, requests) = mpsc::channel();
        let pool = Arc::new(Self {
            memory_bytes: config.memory_bytes,
            spawner,
            running: Arc::default(),
            idle: Mutex::default(),
        });
        let weak = Arc::downgrade(&pool);
        let thread = std::thread::Builder::new().name("sandbox-spawner".into());
        if let Err(error) = thread.spawn(move || spawn_workers(&config.program, &requests, &weak)) {
            tracing::error!(%error, "the sandbox has no thread to start workers from");
        }
        pool
    }

    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    pub fn workers(&self) -> (usize, usize) {
        (Arc::strong_count(&self.running) - 1, lock(&self.idle).len())
    }

    /// Counts a call as running, until the value is dropped.
    pub fn count_running(&self) -> Arc<()> {
        Arc::clone(&self.running)
    }

    /// Takes the most recently used worker for `key` that is still alive.
    pub fn take(&self, key: &WorkerKey) -> Option<Worker> {
        loop {
            let mut idle = lock(&self.idle);
            let at = idle.iter().rposition(|idle| idle.key == *key)?;
            let mut worker = idle.remove(at)?.worker;
            drop(idle);
            if worker.is_alive() {
                return Some(worker);
            }
        }
    }

    pub fn keep(&self, key: WorkerKey, mut worker: Worker, after_dry_run: bool) {
        worker.release_buffer();
        let mut idle = lock(&self.idle);
        idle.push_back(IdleWorker { key, worker, since: Instant::now(), after_dry_run });
        if idle.iter().filter(|idle| idle.after_dry_run).count() > MAX_IDLE_AFTER_DRY_RUNS
            && let Some(oldest) = idle.iter().position(|idle| idle.after_dry_run)
        {
            idle.remove(oldest);
        }
        if idle.len() > MAX_IDLE {
            idle.pop_front();
        }
    }

    /// Starts a worker, and queues `code` to be sent to it.
    pub async fn start(&self, code: &Code) -> Result<Worker, Failure> {
        let (reply, started) = oneshot::channel();
        // If the spawner thread has ended, `reply` is dropped and awaiting `started` reports the failure.
        let _ = self.spawner.send((Handle::current(), reply));
        let sources = code.modules.iter().map(|module| Source {
            path: Cow::Borrowed(&module.path),
            js: Cow::Borrowed(&module.js),
            imports: Cow::Borrowed(&module.imports),
        });
        let sources = wire::encode(&sources.collect::<Vec<_>>());
        let started = started.await.unwrap_or_else(|gone| Err(io::Error::other(gone)));
        let mut worker = started.map_err(|error| Failure::internal(format!("could not start a worker: {error}")))?;
        worker.send(&ToWorker::Load { memory_bytes: self.memory_bytes }, sources.into());
        Ok(worker)
    }

    fn end_idle(&self, now: Instant) {
        lock(&self.idle).retain(|idle| now.duration_since(idle.since) < IDLE_TIME);
    }
}

/// Linux kills a worker when the *thread* that started it ends, so all are started by one that lasts as long
/// as the pool. It also keeps `exec` off the runtime's threads.
fn spawn_workers(program: &Path, requests: &mpsc::Receiver<SpawnRequest>, pool: &Weak<Pool>) {
    loop {
        match requests.recv_timeout(IDLE_TIME / 8) {
            Ok((runtime, reply)) => {
                let _entered = runtime.enter();
                let _ = reply.send(Worker::spawn(program));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if let Some(pool) = pool.upgrade() {
            pool.end_idle(Instant::now());
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

const MAX_IDLE: usize = 32;
const MAX_IDLE_AFTER_DRY_RUNS: usize = 4;
const IDLE_TIME: Duration = Duration::from_secs(120);

#[cfg(test)]
mod tests {
    use super::*;

    fn pool() -> Arc<Pool> {
        Pool::new(SandboxConfig { program: "true".into(), memory_bytes: 0 })
    }

    #[tokio::test]
    async fn idle_workers_are_bounded_and_end_in_time() {
        let pool = pool();
        for after_dry_run in [true, false] {
            for _ in 0..MAX_IDLE + 2 {
                let key = WorkerKey { agent: None, digest: Digest::of_token(""), connection: ConnectionId::generate() };
                pool.keep(key, pool.start(&Code { modules: Vec::new() }).await.unwrap(), after_dry_run);
            }
            assert_eq!(lock(&pool.idle).len(), if after_dry_run { MAX_IDLE_AFTER_DRY_RUNS } else { MAX_IDLE });
        }
        pool.end_idle(Instant::now());
        assert_eq!(lock(&pool.idle).len(), MAX_IDLE);
        pool.end_idle(Instant::now() + IDLE_TIME);
        assert!(lock(&pool.idle).is_empty());
    }
}
