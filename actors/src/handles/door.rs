//! The handle that `/mcp` holds before it knows which agent is calling.

use graft_domain::{AgentId, PersonId, Timestamp};
use graft_storage::{Feed, Signal, StoreError};
use secrecy::ExposeSecret;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use crate::metrics::Metrics;
use crate::system::System;

/// Turns a token into an [`AgentHandle`], and keeps what MCP sessions need across nodes and restarts.
#[derive(Clone)]
pub struct AgentDoor {
    pub(crate) system: System,
}

impl AgentDoor {
    pub fn now(&self) -> Timestamp {
        self.system.now()
    }

    /// The public URL of a path that starts with `/`.
    pub fn url(&self, path: &str) -> String {
        self.system.url(path)
    }

    /// Returns a token that is cancelled when Graft begins to stop, so that streams can end.
    pub fn closing(&self) -> &CancellationToken {
        &self.system.closing
    }

    pub fn metrics(&self) -> &Metrics {
        &self.system.metrics
    }

    /// Subscribes to the changes that are committed from now on.
    pub fn feed(&self) -> Feed {
        self.system.store.feed()
    }

    /// For each tool that one of a person's agents has promoted, a text that changes when the tool does.
    pub async fn promoted_stamps(&self, person: PersonId) -> Result<Vec<(AgentId, String)>, StoreError> {
        self.system.store.read().promoted_stamps(person).await
    }

    pub fn is_shared_by_nodes(&self) -> bool {
        self.system.store.is_shared_by_nodes()
    }

    pub async fn signal_other_nodes(&self, signal: Signal) -> Result<(), StoreError> {
        self.system.store.signal_other_nodes(signal, self.system.now()).await
    }

    pub async fn recent_signals(&self) -> Result<Vec<Signal>, StoreError> {
        self.system.store.read().recent_signals(self.system.now()).await
    }

    /// Signs the facts that an MCP session's id carries.
    pub fn sign_session(&self, agent: AgentId, facts: &str) -> String {
        self.system.store.vault().sign(SESSION_PURPOSE, &format!("{agent} {facts}"))
    }

    pub fn verify_session(&self, agent: AgentId, facts: &str, signature: &str) -> bool {
        self.system.store.vault().verify(SESSION_PURPOSE, &format!("{agent} {facts}"), signature)
    }

    pub async fn session_has_ended(&self, nonce: &str) -> Result<bool, StoreError> {
        self.system.store.read().session_has_ended(nonce).await
    }

    pub async fn end_session(&self, nonce: &str) -> Result<(), StoreError> {
        self.system.store.end_session(nonce, self.system.now()).await
    }

    /// Encrypts a value that a client will hand back. It opens only for the same agent and purpose.
    pub fn seal(&self, agent: AgentId, purpose: &str, value: &impl Serialize) -> Result<String, StoreError> {
        self.system.store.vault().seal(&format!("{purpose} for {agent}"), &serde_json::to_vec(value)?)
    }

    pub fn unseal<T: DeserializeOwned>(&self, agent: AgentId, purpose: &str, sealed: &str) -> Option<T> {
        let clear = self.system.store.vault().open(&format!("{purpose} for {agent}"), sealed).ok()?;
        serde_json::from_slice(clear.expose_secret()).ok()
    }
}

const SESSION_PURPOSE: &str = "mcp session";
