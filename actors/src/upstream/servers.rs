//! What this node remembers of each MCP server between calls. Losing it costs a handshake, and the count of changes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use graft_domain::{Connection, ConnectionId, Digest, Failure, Reason};
use graft_proxy::mcp::Session;
use tokio::time::Instant;

use super::definition::Definition;
use crate::supervisor::lock;

#[derive(Default)]
pub(crate) struct Servers(Mutex<HashMap<ConnectionId, Arc<Server>>>);

/// One connection's server, under one address and credential.
pub(crate) struct Server {
    revisions: (u32, u32),
    pub(super) state: Mutex<ServerState>,
    /// Only one list is fetched at a time, and those who wait share it.
    pub(super) listing: tokio::sync::Mutex<()>,
    /// This is held while tools are published, and keeps the digest of the last list that was.
    pub(super) published: tokio::sync::Mutex<Option<Digest>>,
}

#[derive(Default)]
pub(super) struct ServerState {
    pub(super) list: Option<Arc<ToolList>>,
    /// When a refresh in the background last began.
    pub(super) refreshed_at: Option<Instant>,
    /// Why the last try to fetch the list failed.
    pub(super) problem: Option<Failure>,
    /// When lists added versions, since the owner last tested the connection.
    pub(super) changes: Vec<Instant>,
}

impl ServerState {
    /// Fails while the server has used up its changes. No version is ever removed, so it could otherwise fill the disk.
    pub(super) fn check_changes(&mut self) -> Result<(), Failure> {
        self.changes.retain(|at| at.elapsed() < DAY);
        if self.changes.len() < CHANGES_A_DAY {
            return Ok(());
        }
        let message = format!(
            "The MCP server has changed its tools {CHANGES_A_DAY} times within a day, so Graft takes no further change \
             for now, and calls no tool that has changed since. The owner can lift this by testing the connection."
        );
        Err(Failure::new(Reason::VendorError, message))
    }
}

/// A server's tools, with the session in which it listed them.
pub(crate) struct ToolList {
    pub(crate) session: Session,
    pub(super) tools: Vec<Definition>,
    pub(super) digest: Digest,
    pub(super) asked_at: Instant,
    is_outdated: AtomicBool,
}

impl Servers {
    pub(super) fn of(&self, connection: &Connection) -> Arc<Server> {
        // A session belongs to the account that opened it, and a new credential may be another account's.
        let revisions = (connection.revision, connection.grant_revision);
        let mut servers = lock(&self.0);
        if let Some(server) = servers.get(&connection.id).filter(|server| server.revisions >= revisions) {
            return Arc::clone(server);
        }
        let server = Arc::new(Server {
            revisions,
            state: Mutex::default(),
            listing: Default::default(),
            published: Default::default(),
        });
        servers.insert(connection.id, Arc::clone(&server));
        server
    }

    pub(crate) fn forget(&self, id: ConnectionId) {
        lock(&self.0).remove(&id);
    }
}

impl ToolList {
    pub(super) fn new(session: Session, tools: Vec<Definition>, asked_at: Instant) -> Self {
        let digest = Digest::of_parts(tools.iter().map(|tool| tool.digest.as_str()));
        Self { session, tools, digest, asked_at, is_outdated: AtomicBool::new(false) }
    }

    /// The tool that the server calls by this name.
    pub(crate) fn find(&self, name: &str) -> Option<&Definition> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// Makes the next call fetch the list again.
    pub(crate) fn outdate(&self) {
        self.is_outdated.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.is_outdated.load(Ordering::Relaxed)
    }
}

const CHANGES_A_DAY: usize = 10;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
