//! How the budget is divided.
//!
//! A call takes from the parts in the order in which they are listed, and gives a reply's room back without needing
//! more. So no two calls can each hold what the other waits for.

use std::sync::Arc;

use graft_domain::AgentId;
use graft_proxy::MEDIUM_REPLY_BYTES;

use super::fair_pool::{FairPool, Reservation};

/// The memory and the workers that a node gives to calls in flight. Clones share them.
#[derive(Clone)]
pub struct Budget(pub(super) Arc<Parts>);

pub(super) struct Parts {
    /// Ordinary inputs have a part of their own, which large ones cannot use up.
    small_inputs: FairPool,
    large_inputs: FairPool,
    documents: FairPool,
    /// The open streams, which hold a socket each for as long as their clients like.
    streams: FairPool,
    /// Scripts wait for runs, so they must not take the places of runs.
    scripts: FairPool,
    /// One run for each agent, however many the others have.
    pub(super) first_runs: FairPool,
    pub(super) further_runs: FairPool,
    pub(super) request_bodies: FairPool,
    /// A run's requests beside its first, each of which costs a socket and its buffers.
    pub(super) further_requests: FairPool,
    /// The files that are streaming out and in, each of which costs its buffers for as long as that takes.
    pub(super) files_out: FairPool,
    pub(super) files_in: FairPool,
    pub(super) medium_replies: FairPool,
    pub(super) large_replies: FairPool,
    pub(super) results: FairPool,
}

impl Budget {
    /// `sockets` is how many connections the node serves at a time.
    pub fn new(bytes: usize, sockets: usize) -> Self {
        let sixteenth = bytes / 16;
        Self(Arc::new(Parts {
            small_inputs: FairPool::new(sixteenth, sixteenth / 32),
            large_inputs: FairPool::new(6 * sixteenth, 21 * sixteenth / 4),
            documents: FairPool::new(3, 1),
            streams: FairPool::new((sockets * 3 / 4).max(1), (sockets / 4).min(1000)),
            scripts: FairPool::new(64, 4),
            first_runs: FairPool::new(384, 1),
            further_runs: FairPool::new(128, 31),
            request_bodies: FairPool::new(2 * sixteenth, sixteenth),
            further_requests: FairPool::new(256, 64),
            files_out: FairPool::new(64, 16),
            files_in: FairPool::new(64, 16),
            medium_replies: FairPool::new(sixteenth, (sixteenth / 4).max(MEDIUM_REPLY_BYTES)),
            large_replies: FairPool::new(4 * sixteenth, 2 * sixteenth),
            results: FairPool::new(2 * sixteenth, sixteenth),
        }))
    }

    /// Takes room for a request that will cost this much. It does not wait, since a waiting request costs memory too.
    pub(crate) fn try_input(&self, agent: AgentId, bytes: usize) -> Option<Reservation> {
        let small = Some(&self.0.small_inputs).filter(|pool| bytes <= pool.share());
        small.and_then(|pool| pool.try_take(Some(agent), bytes)).or_else(|| self.try_upload(agent, bytes))
    }

    /// Takes room for a piece of a large request that is still arriving.
    pub(crate) fn try_upload(&self, agent: AgentId, bytes: usize) -> Option<Reservation> {
        self.0.large_inputs.try_take(Some(agent), bytes)
    }

    pub(crate) fn try_stream(&self, agent: AgentId) -> Option<Reservation> {
        self.0.streams.try_take(Some(agent), 1)
    }

    /// Takes a place for a file that the agent uploads, or else downloads.
    pub(crate) fn try_file_link(&self, agent: AgentId, is_upload: bool) -> Option<Reservation> {
        let pool = if is_upload { &self.0.files_in } else { &self.0.files_out };
        pool.try_take(Some(agent), 1)
    }

    /// Takes room for a stored result on its way to the agent.
    pub(crate) fn try_result(&self, agent: AgentId, bytes: usize) -> Option<Reservation> {
        self.0.results.try_take(Some(agent), bytes * RESULT_COPIES)
    }

    pub(crate) async fn result(&self, agent: Option<AgentId>, bytes: usize) -> Reservation {
        self.0.results.take(agent, bytes * RESULT_COPIES).await
    }

    /// Waits for a worker in which to run a script.
    pub(crate) async fn script(&self, agent: AgentId) -> Reservation {
        self.0.scripts.take(Some(agent), 1).await
    }

    /// Waits for room for the large input of a script's call.
    pub(crate) async fn script_input(&self, agent: AgentId, bytes: usize) -> Reservation {
        self.0.large_inputs.take(Some(agent), bytes).await
    }

    /// Waits for a turn to fetch and read an OpenAPI document.
    pub(crate) async fn document(&self, agent: Option<AgentId>) -> Reservation {
        self.0.documents.take(agent, 1).await
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(256 << 20, 4096)
    }
}

/// A result is copied as it is masked, sealed and cut.
const RESULT_COPIES: usize = 3;
