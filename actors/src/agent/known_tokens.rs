//! The agents behind recently used tokens, so that a call need not read the database to learn who makes it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use graft_domain::{Agent, Digest, Timestamp};

use super::in_flight::Admission;
use crate::supervisor::lock;

/// A cache of agents by token. Its entries are valid until the next change to the store.
#[derive(Default)]
pub(crate) struct KnownTokens(Mutex<Entries>);

#[derive(Clone)]
pub(crate) struct KnownAgent {
    pub(crate) agent: Arc<Agent>,
    pub(crate) admission: Arc<Admission>,
    /// An agent's own token has no expiry.
    pub(crate) expires_at: Option<Timestamp>,
}

#[derive(Default)]
struct Entries {
    generation: Option<u64>,
    agents: HashMap<Digest, KnownAgent>,
}

impl KnownTokens {
    pub(crate) fn get(&self, token: &Digest, generation: Option<u64>) -> Option<KnownAgent> {
        let mut entries = lock(&self.0);
        if entries.generation < generation {
            *entries = Entries { generation, agents: HashMap::new() };
        }
        entries.agents.get(token).cloned()
    }

    /// Keeps an agent that was read during `generation`, unless the store has changed since.
    pub(crate) fn insert(&self, token: Digest, generation: Option<u64>, agent: KnownAgent) {
        let mut entries = lock(&self.0);
        if generation.is_some() && entries.generation == generation {
            entries.agents.insert(token, agent);
        }
    }
}
