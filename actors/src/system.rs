//! What the actors share. It never leaves this crate: other crates get a handle, which offers a part of it.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use graft_domain::{AgentId, AskId, ConnectionId, JobId, PersonId, Timestamp};
use graft_proxy::Proxy;
use graft_storage::{CallQueue, Clock, FileStore, Store};
use graft_toolbox::Toolbox;
use graft_toolbox::author::Model;
use graft_toolbox::sandbox::Sandbox;
use ractor::{ActorRef, ActorStatus};
use tokio::sync::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::adapter::message::{AdapterMessage, Notice};
use crate::adapter::spec::AdapterSpecs;
use crate::agent::known_tokens::KnownTokens;
use crate::agent::message::AgentMessage;
use crate::ask::message::AskMessage;
use crate::budget::Budget;
use crate::connection::message::ConnectionMessage;
use crate::job::message::JobMessage;
use crate::metrics::Metrics;
use crate::queue::message::QueueMessage;
use crate::search::indexes::Indexes;
use crate::settings::{Parts, Settings};
use crate::supervisor::{Family, Parked};
use crate::upstream::servers::Servers;

/// The store, the proxy, the sandbox and the families of actors. Clones share them.
#[derive(Clone)]
pub(crate) struct System(Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) store: Store,
    pub(crate) files: FileStore,
    pub(crate) proxy: Proxy,
    pub(crate) toolbox: Toolbox,
    pub(crate) sandbox: Sandbox,
    pub(crate) settings: Settings,
    pub(crate) model: OnceLock<Model>,
    pub(crate) metrics: Metrics,
    clock: Clock,

    pub(crate) root: ActorRef<()>,
    pub(crate) agents: Family<(PersonId, AgentId), AgentMessage>,
    pub(crate) connections: Family<(PersonId, ConnectionId), ConnectionMessage>,
    pub(crate) asks: Family<(PersonId, AskId), AskMessage>,
    pub(crate) queues: Family<CallQueue, QueueMessage>,
    pub(crate) jobs: Family<(PersonId, JobId), JobMessage>,
    pub(crate) adapters: Family<&'static str, AdapterMessage>,
    pub(crate) adapter_specs: AdapterSpecs,
    pub(crate) known_tokens: KnownTokens,

    pub(crate) budget: Budget,
    pub(crate) indexes: Indexes,
    pub(crate) servers: Servers,
    /// One document is parsed at a time, since it may take a hundred megabytes.
    pub(crate) parsing: Arc<Mutex<()>>,
    /// When the database and the toolbox were last tried with a write, and whether each took it.
    pub(crate) last_write_probe: Mutex<Option<(Instant, bool, bool)>>,
    /// Asks that expire together, as after downtime, take this lock in turn, so that answers can be stored in between.
    pub(crate) expiring: Mutex<()>,
    /// This tracks work that must outlive its client: calls, token refreshes and notices.
    pub(crate) tasks: TaskTracker,
    /// This is cancelled when Graft begins to stop.
    pub(crate) closing: CancellationToken,
}

impl System {
    pub(crate) fn new(
        Parts { store, proxy, toolbox, sandbox, clock, settings }: Parts,
        budget: Budget,
        root: ActorRef<()>,
    ) -> Self {
        Self(Arc::new(Shared {
            files: FileStore::new(store.clone(), clock, toolbox.files_folder(), settings.file_quota_bytes),
            store,
            proxy,
            toolbox,
            sandbox,
            settings,
            model: OnceLock::new(),
            metrics: Metrics::default(),
            clock,
            root,
            agents: Family::new("agents"),
            connections: Family::new("connections"),
            asks: Family::new("asks"),
            queues: Family::new("queues"),
            jobs: Family::new("jobs"),
            adapters: Family::new("adapters"),
            adapter_specs: AdapterSpecs::default(),
            known_tokens: KnownTokens::default(),
            budget,
            indexes: Indexes::default(),
            servers: Servers::default(),
            parsing: Arc::default(),
            last_write_probe: Mutex::default(),
            expiring: Mutex::default(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        }))
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// The public URL of a path that starts with `/`.
    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.settings.public_url.as_str().trim_end_matches('/'))
    }

    /// Sends a notice to every adapter actor.
    pub(crate) fn notify(&self, notice: &Notice) {
        self.adapters.wake_all(|| AdapterMessage::Notice(notice.clone()));
    }

    /// Lists the actors that are parked because they keep failing.
    pub(crate) fn parked(&self) -> Vec<Parked> {
        let mut parked = [
            self.agents.parked(),
            self.connections.parked(),
            self.asks.parked(),
            self.queues.parked(),
            self.jobs.parked(),
            self.adapters.parked(),
        ]
        .concat();
        if self.root.get_status() > ActorStatus::Running {
            parked.push(Parked { family: "root", key: String::new() });
        }
        parked
    }
}

impl Deref for System {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
