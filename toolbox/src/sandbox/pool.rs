//! Bounds the workers, keeps warm ones for their next call, and ends those that stay idle.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::io;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use graft_domain::{AgentId, ConnectionId, Digest, Failure};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::process::Worker;
use super::wire::{self, Source, ToWorker};
use super::{Code, SandboxConfig};

pub struct Pool {
    memory_bytes: usize,
    keeper: mpsc::Sender<Order>,
    running: Arc<Semaphore>,
    running_for: Mutex<HashMap<Option<AgentId>, Weak<Semaphore>>>,
    /// The longest idle is first.
    idle: Mutex<VecDeque<Idle>>,
}

/// A worker serves one of these for its whole life, so code that escaped the engine would gain no other's calls.
#[derive(PartialEq)]
pub struct Key {
    pub agent: Option<AgentId>,
    pub digest: Digest,
    pub connection: ConnectionId,
}

struct Idle {
    key: Key,
    worker: Worker,
    since: Instant,
}

/// Asks the keeper for a worker whose pipes belong to this runtime.
type Order = (Handle, oneshot::Sender<io::Result<Worker>>);

impl Pool {
    pub fn new(config: SandboxConfig) -> Arc<Self> {
        let (keeper, orders) = mpsc::channel();
        let pool = Arc::new(Self {
            memory_bytes: config.memory_bytes,
            keeper,
            running: Arc::new(Semaphore::new(MAX_RUNNING)),
            running_for: Mutex::default(),
            idle: Mutex::default(),
        });
        let weak = Arc::downgrade(&pool);
        let thread = std::thread::Builder::new().name("sandbox-keeper".into());
        if let Err(error) = thread.spawn(move || keep_house(&config.program, &orders, &weak)) {
            tracing::error!(%error, "the sandbox has no thread to start workers from");
        }
        pool
    }

    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    pub fn workers(&self) -> (usize, usize) {
        (MAX_RUNNING - self.running.available_permits(), lock(&self.idle).len())
    }

    /// Waits for room to run. One agent gets only a share, so its runaway calls leave room for the others.
    pub async fn slot(&self, agent: Option<AgentId>) -> [OwnedSemaphorePermit; 2] {
        let acquire = async |room: Arc<Semaphore>| room.acquire_owned().await.expect("it is never closed");
        [acquire(self.share_of(agent)).await, acquire(self.running.clone()).await]
    }

    fn share_of(&self, agent: Option<AgentId>) -> Arc<Semaphore> {
        let mut shares = lock(&self.running_for);
        shares.get(&agent).and_then(Weak::upgrade).unwrap_or_else(|| {
            shares.retain(|_, share| share.strong_count() > 0);
            let share = Arc::new(Semaphore::new(MAX_RUNNING_FOR_AN_AGENT));
            shares.insert(agent, Arc::downgrade(&share));
            share
        })
    }

    /// The warmest living worker for `key`.
    pub fn take(&self, key: &Key) -> Option<Worker> {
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

    pub fn keep(&self, key: Key, mut worker: Worker) {
        worker.rest();
        let mut idle = lock(&self.idle);
        idle.push_back(Idle { key, worker, since: Instant::now() });
        if idle.len() > MAX_IDLE {
            idle.pop_front();
        }
    }

    /// A new worker, with `code` on its way to it.
    pub async fn start(&self, code: &Code) -> Result<Worker, Failure> {
        let (reply, started) = oneshot::channel();
        // If the keeper is gone, so is `reply`, and the wait below says so.
        let _ = self.keeper.send((Handle::current(), reply));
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
fn keep_house(program: &Path, orders: &mpsc::Receiver<Order>, pool: &Weak<Pool>) {
    loop {
        match orders.recv_timeout(IDLE_TIME / 8) {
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

const MAX_RUNNING: usize = 128;
const MAX_RUNNING_FOR_AN_AGENT: usize = 32;
const MAX_IDLE: usize = 32;
const IDLE_TIME: Duration = Duration::from_secs(120);

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn pool() -> Arc<Pool> {
        Pool::new(SandboxConfig { program: "true".into(), memory_bytes: 0 })
    }

    #[tokio::test]
    async fn an_agent_that_fills_its_share_leaves_room_for_others() {
        let (pool, agent) = (pool(), Some(AgentId::generate()));
        let slot = |agent| tokio::task::unconstrained(pool.slot(agent)).now_or_never();
        let mut held: Vec<_> = std::iter::from_fn(|| slot(agent)).collect();
        assert_eq!(held.len(), MAX_RUNNING_FOR_AN_AGENT);
        held.extend(std::iter::from_fn(|| slot(Some(AgentId::generate()))));
        assert_eq!(held.len(), MAX_RUNNING);
        drop(held.remove(0));
        assert!(slot(agent).is_some());
    }

    #[tokio::test]
    async fn idle_workers_are_bounded_and_end_in_time() {
        let pool = pool();
        for _ in 0..MAX_IDLE + 2 {
            let key = Key { agent: None, digest: Digest::of_token(""), connection: ConnectionId::generate() };
            pool.keep(key, pool.start(&Code { modules: Vec::new() }).await.unwrap());
        }
        pool.end_idle(Instant::now());
        assert_eq!(lock(&pool.idle).len(), MAX_IDLE);
        pool.end_idle(Instant::now() + IDLE_TIME);
        assert!(lock(&pool.idle).is_empty());
    }
}
