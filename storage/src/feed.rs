//! The change feed. It only tells actors and pages when to read the database again, and carries no data.

use std::time::Duration;

use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use sqlx::postgres::{PgListener, PgNotification, PgPoolOptions};
use sqlx::{AssertSqlSafe, Executor as _};
use tokio::sync::broadcast;
use tokio::time::timeout;

use crate::open::postgres_options;
use crate::{AgentId, Ask, AskId, ConnectionId, Digest, JobId, PersonId};

/// What a committed transaction changed, on this node or another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// An account, or its sign-ins and tokens.
    Person(PersonId),
    /// An agent's record or token.
    Agent(PersonId, AgentId),
    Approvals(PersonId, AgentId),
    WorkingSet(PersonId, AgentId),
    Connection(PersonId, ConnectionId),
    /// A tool was published, or another of its versions became the current one.
    Tools(PersonId),
    Ask(PersonId, AskId),
    /// A call was approved, or has moved on since.
    Call(CallQueue, AskId),
    Job(PersonId, JobId),
    /// A person's webhooks or remote adapters, or what an adapter remembers for them.
    Channels(PersonId),
    /// A message for whichever node holds a call or a stream.
    Signal(Signal),
    /// Some changes were lost, so a subscriber must read its rows again.
    Missed,
}

impl Change {
    /// Whether it can alter how a call is decided.
    pub(crate) fn affects_calls(self) -> bool {
        !matches!(self, Self::Ask(..) | Self::Job(..) | Self::Channels(_) | Self::WorkingSet(..) | Self::Signal(_))
    }
}

/// Names the approved calls of one agent on one connection, which run in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallQueue(pub PersonId, pub AgentId, pub ConnectionId);

impl CallQueue {
    /// The queue of a run ask's call.
    pub fn of(ask: &Ask) -> Option<Self> {
        Some(Self(ask.person_id, ask.agent_id, ask.run().and(ask.connection_id)?))
    }
}

/// Names something that happened, such as the cancel of one call. Sender and receiver make it from the same parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signal([u8; 16]);

impl Signal {
    /// The signal with this name.
    pub fn of(parts: &[&str]) -> Self {
        let mut bytes = [0; 16];
        hex::decode_to_slice(&Digest::of_parts(parts).as_str()[..32], &mut bytes).expect("a digest is 64 hex digits");
        Self(bytes)
    }
}

/// A subscription to changes.
pub struct Feed(pub(crate) broadcast::Receiver<Change>);

impl Feed {
    /// The next change, or `None` once the store is gone. It is safe to cancel.
    pub async fn next(&mut self) -> Option<Change> {
        match self.0.recv().await {
            Ok(change) => Some(change),
            Err(broadcast::error::RecvError::Lagged(_)) => Some(Change::Missed),
            Err(broadcast::error::RecvError::Closed) => None,
        }
    }

    /// The next change, if one is waiting.
    pub fn try_next(&mut self) -> Option<Change> {
        match self.0.try_recv() {
            Ok(change) => Some(change),
            Err(broadcast::error::TryRecvError::Lagged(_)) => Some(Change::Missed),
            Err(_) => None,
        }
    }
}

/// The payload of a NOTIFY.
#[derive(Serialize, Deserialize)]
pub(crate) struct Notification {
    pub(crate) node: String,
    pub(crate) changes: Vec<Change>,
}

pub(crate) async fn subscribe(url: &SecretString, node: &str) -> Result<PgListener, sqlx::Error> {
    let pool = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None);
    let mut listener = PgListener::connect_with(&pool.connect_with(postgres_options(url)?).await?).await?;
    // Only `relay` connects again, since it must then say that changes were missed.
    listener.eager_reconnect(false);
    sqlx::query(AssertSqlSafe(format!("SELECT pg_advisory_lock_shared({NODES_LOCK})"))).execute(&mut listener).await?;
    // The lock ends with this connection, which tells the other nodes that this process is gone.
    sqlx::query("SELECT pg_advisory_lock_shared(hashtextextended($1, 0))").bind(node).execute(&mut listener).await?;
    listener.listen(CHANNEL).await?;
    Ok(listener)
}

/// Puts other nodes' changes on this node's feed, and sends [`Change::Missed`] when some may have been lost.
pub(crate) async fn relay(mut listener: PgListener, url: SecretString, node: String, feed: broadcast::Sender<Change>) {
    loop {
        while let Some(notification) = next_notification(&mut listener).await {
            let changes = match serde_json::from_str::<Notification>(notification.payload()) {
                Ok(notification) if notification.node == node => continue,
                Ok(notification) => notification.changes,
                // A node of a newer release may name changes that this one does not know.
                Err(_) => vec![Change::Missed],
            };
            for change in changes {
                feed.send(change).ok();
            }
        }
        tracing::warn!("the change feed lost its database connection");
        listener = loop {
            match timeout(PROBE_TIMEOUT, subscribe(&url, &node)).await {
                Ok(Ok(listener)) => break listener,
                _ => tokio::time::sleep(Duration::from_millis(500)).await,
            }
        };
        feed.send(Change::Missed).ok();
    }
}

/// Returns `None` once the connection is lost. A firewall or a failover can drop a connection without closing it, so an
/// idle one is probed.
async fn next_notification(listener: &mut PgListener) -> Option<PgNotification> {
    loop {
        if let Ok(received) = timeout(PROBE_TIMEOUT, listener.try_recv()).await {
            return received.ok()?;
        }
        timeout(PROBE_TIMEOUT, listener.execute("SELECT 1")).await.ok()?.ok()?;
    }
}

/// The key of an advisory lock that every running node holds in shared mode. A restore or a rotation takes it
/// exclusively, which proves that no node runs and makes new nodes wait.
pub(crate) const NODES_LOCK: &str = "hashtextextended('graft nodes in ' || current_schema(), 0)";
pub(crate) const CHANNEL: &str = "graft_changes";
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
