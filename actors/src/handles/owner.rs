//! The handle that the console and the operator API hold.

use std::collections::HashMap;

use graft_domain::{Activity, ActivityId, PersonId, Timestamp, Tool, ToolId};
use graft_proxy::HostRules;
use graft_storage::{ActivityFilter, Feed, Page, Reader, StoreError};
use graft_toolbox::Toolbox;
use tokio_util::sync::CancellationToken;

use crate::metrics::Metrics;
use crate::settings::Settings;
use crate::supervisor::Parked;
use crate::system::System;

/// Acts for signed-in people. Each operation takes the person, finds only what is theirs, and ends in a value or an
/// [`Error`](crate::Error).
#[derive(Clone)]
pub struct OwnerHandle {
    pub(crate) system: System,
}

impl OwnerHandle {
    /// Returns a reader of committed rows.
    pub fn read(&self) -> Reader<'_> {
        self.system.store.read()
    }

    /// Subscribes to the changes that are committed from now on.
    pub fn feed(&self) -> Feed {
        self.system.store.feed()
    }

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

    /// A page of a person's activity.
    pub async fn activity(
        &self,
        person: PersonId,
        filter: &ActivityFilter,
        limit: usize,
    ) -> Result<Page<Activity, ActivityId>, StoreError> {
        self.system.store.activity(person, filter, limit).await
    }

    /// The failed runs of a tool's current version since it last worked, newest first.
    pub async fn latest_failures(&self, tool: &Tool) -> Result<Vec<Activity>, StoreError> {
        self.system.store.latest_failures(tool, None).await
    }

    /// For each of these tools whose latest runs have failed, how many did.
    pub async fn failure_counts(&self, person: PersonId, tools: &[Tool]) -> Result<HashMap<ToolId, usize>, StoreError> {
        self.system.store.failure_counts(person, tools).await
    }

    /// Returns the toolbox, which reads and checks a tool's code.
    pub fn toolbox(&self) -> &Toolbox {
        &self.system.toolbox
    }

    pub fn settings(&self) -> &Settings {
        &self.system.settings
    }

    pub fn host_rules(&self) -> &HostRules {
        self.system.proxy.rules()
    }

    /// Whether a model is set that writes tools.
    pub fn has_model(&self) -> bool {
        self.system.model.get().is_some()
    }

    /// A name for this store that tells nothing about it, so that two Grafts on one host use different cookies.
    pub fn instance_name(&self) -> String {
        self.system.store.vault().sign("cookie name", "")
    }

    /// A value that only the nodes of this store accept, and that gives its holder no right.
    pub fn identity_proof(&self) -> String {
        self.system.store.vault().sign(IDENTITY, "")
    }

    pub fn is_identity_proof(&self, proof: &str) -> bool {
        self.system.store.vault().verify(IDENTITY, "", proof)
    }

    /// Checks that the database answers.
    pub async fn ping(&self) -> Result<(), StoreError> {
        self.system.store.ping().await
    }

    /// Lists the actors that are parked because they keep failing.
    pub fn parked(&self) -> Vec<Parked> {
        self.system.parked()
    }

    /// What this node has done since it started.
    pub fn metrics(&self) -> &Metrics {
        &self.system.metrics
    }

    /// How many workers are running, and how many are idle.
    pub fn workers(&self) -> (usize, usize) {
        self.system.sandbox.workers()
    }

    /// The layers that confine a worker on this machine.
    pub async fn confinement(&self) -> Vec<&'static str> {
        self.system.sandbox.confinement().await
    }
}

const IDENTITY: &str = "identity proof";
