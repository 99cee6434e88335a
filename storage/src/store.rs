//! The store, its transactions, and the reader that serves both.

use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use tokio::sync::broadcast;
use tokio::task::JoinSet;

use crate::activity_queue::ActivityQueue;
use crate::db::{Row, Sql, sql};
use crate::driver::{Connection, Pool, Transaction};
use crate::feed::{self, Notification};
use crate::open::Pools;
use crate::{Change, Database, Feed, Keyring, OpenError, PersonId, SealedKey, StoreError, Vault, random_token};

/// A handle on the database and its vault. Clones share them.
#[derive(Clone)]
pub struct Store(pub(crate) Arc<StoreState>);

pub(crate) struct StoreState {
    pools: Pools,
    database: Database,
    /// The SQLite file that was opened.
    file_identity: Option<(u64, u64)>,
    vault: OnceLock<Vault>,
    feed: broadcast::Sender<Change>,
    generation: AtomicU64,
    pub(crate) node: String,
    pub(crate) activity_queue: ActivityQueue,
    _relay: JoinSet<()>,
    _file_lock: Option<File>,
}

impl Store {
    /// Opens the store for a server, and applies the migrations that it lacks.
    pub async fn open(database: &Database, keyring: &Keyring) -> Result<Self, OpenError> {
        Self::open_with(database, keyring, database.lock_file()?).await
    }

    /// Opens the store for a command that works beside a running server.
    pub async fn open_beside(database: &Database, keyring: &Keyring) -> Result<Self, OpenError> {
        Self::open_with(database, keyring, None).await
    }

    async fn open_with(database: &Database, keyring: &Keyring, file_lock: Option<File>) -> Result<Self, OpenError> {
        let pools = database.connect().await?;
        let feed = broadcast::Sender::new(4096);
        let node = random_token("");
        let mut relay = JoinSet::new();
        if let Database::Postgres(url) = database {
            relay.spawn(feed::relay(feed::subscribe(url, &node).await?, url.clone(), node.clone(), feed.clone()));
        }
        let store = Self(Arc::new(StoreState {
            pools,
            database: database.clone(),
            file_identity: database.file_identity(),
            vault: OnceLock::new(),
            feed,
            generation: AtomicU64::new(0),
            node,
            activity_queue: ActivityQueue::default(),
            _relay: relay,
            _file_lock: file_lock,
        }));
        let mut tx = store.begin_for_all().await?;
        let vault = tx.unlock_vault(keyring).await?;
        tx.commit().await?;
        store.0.vault.get_or_init(|| vault);
        store.convert_run_asks().await?;
        Ok(store)
    }

    /// One read of committed rows.
    pub fn read(&self) -> Reader<'_> {
        Reader { source: Source::Pool(&self.0.pools.readers), store: self }
    }

    /// Begins a transaction that holds this person's lock, so what it reads of theirs stays true until it ends.
    ///
    /// Never begin a second while holding one: SQLite has one writer.
    pub async fn begin(&self, person: PersonId) -> Result<Tx, StoreError> {
        self.begin_locked(Some(person.to_string())).await
    }

    /// Begins a transaction under the one lock for rows that belong to no single person, such as the list of accounts.
    pub async fn begin_for_all(&self) -> Result<Tx, StoreError> {
        self.begin_locked(Some("all".to_owned())).await
    }

    pub(crate) async fn begin_locked(&self, lock: Option<String>) -> Result<Tx, StoreError> {
        let store = self.clone();
        // This runs in a task, because a caller that is dropped halfway through BEGIN would return the connection to
        // the pool with a transaction open.
        let begun = tokio::spawn(async move {
            let begin = if store.is_shared_by_nodes() { BEGIN_ON_POSTGRES } else { "BEGIN IMMEDIATE" };
            let mut tx = Tx { inner: store.0.pools.writers.begin(begin).await?, changes: Vec::new(), store };
            if let Some(lock) = lock.filter(|_| tx.store.is_shared_by_nodes()) {
                tx.execute(sql!("SELECT 1 FROM pg_advisory_xact_lock(hashtextextended($1, 0))", lock)).await?;
            }
            Ok(tx)
        });
        begun.await.map_err(|_| StoreError::Closed)?
    }

    /// Runs one statement that needs no lock and changes nothing on the feed. Returns the rows it touched.
    pub(crate) async fn execute(&self, sql: Sql) -> Result<u64, StoreError> {
        Ok(self.0.pools.writers.execute(sql).await?)
    }

    /// This process's name among the nodes. It is new after each start.
    pub fn node(&self) -> &str {
        &self.0.node
    }

    pub fn vault(&self) -> &Vault {
        self.0.vault.get().expect("the vault is unlocked before the store is handed out")
    }

    /// The changes committed from now on.
    pub fn feed(&self) -> Feed {
        Feed(self.0.feed.subscribe())
    }

    /// A counter for caches. It rises before the commit of any change that affects calls returns, so rows that were
    /// read after seeing one value may be reused until it changes. It is `None` where other nodes write too, and
    /// nothing may be cached.
    pub fn generation(&self) -> Option<u64> {
        (!self.is_shared_by_nodes()).then(|| self.0.generation.load(Ordering::Acquire))
    }

    /// Whether other nodes may use the same database, as they can on PostgreSQL.
    pub fn is_shared_by_nodes(&self) -> bool {
        matches!(self.0.database, Database::Postgres(_))
    }

    /// Checks that the database answers.
    pub async fn ping(&self) -> Result<(), StoreError> {
        // SQLite goes on with a file that was deleted or replaced, and all that it then writes is lost at the next start.
        if self.0.database.file_identity() != self.0.file_identity {
            return Err(StoreError::FileGone);
        }
        self.read().count(sql!("SELECT COUNT(*) FROM vault")).await.map(drop)
    }

    /// Writes the activity that is still queued, and closes the connections.
    pub async fn close(&self) {
        self.flush_all().await;
        self.0.pools.readers.close().await;
        self.0.pools.writers.close().await;
    }
}

/// A transaction. Dropping it rolls it back.
pub struct Tx {
    inner: Transaction,
    changes: Vec<Change>,
    pub(crate) store: Store,
}

impl Tx {
    /// One read that sees this transaction's writes.
    pub fn read(&mut self) -> Reader<'_> {
        Reader { source: Source::Transaction(self.inner.connection()), store: &self.store }
    }

    /// Commits the transaction, and then puts its changes on the feed. Both happen even if the caller is dropped.
    pub async fn commit(self) -> Result<(), StoreError> {
        tokio::spawn(self.commit_and_notify()).await.map_err(|_| StoreError::Closed)?
    }

    async fn commit_and_notify(mut self) -> Result<(), StoreError> {
        let changes = std::mem::take(&mut self.changes);
        let state = Arc::clone(&self.store.0);
        if self.store.is_shared_by_nodes() {
            // PostgreSQL limits the payload of a NOTIFY to 8,000 bytes, so the changes are sent in parts.
            for chunk in changes.chunks(40) {
                let payload =
                    serde_json::to_string(&Notification { node: state.node.clone(), changes: chunk.to_vec() })?;
                self.execute(sql!("SELECT 1 FROM pg_notify($1, $2)", feed::CHANNEL, payload)).await?;
            }
        }
        let committed = self.inner.commit().await;
        // Caches and the feed are told even after an error, because the commit may have succeeded before it.
        if changes.iter().any(|change| change.affects_calls()) {
            state.generation.fetch_add(1, Ordering::AcqRel);
        }
        for change in changes {
            state.feed.send(change).ok();
        }
        Ok(committed?)
    }

    /// Opens the store's vault, or makes it in a new store.
    async fn unlock_vault(&mut self, keyring: &Keyring) -> Result<Vault, OpenError> {
        if let Some(row) = self.read().row(sql!("SELECT salt, sealed FROM vault")).await? {
            return SealedKey { salt: row.text(0)?, sealed: row.text(1)? }.unlock(keyring);
        }
        let (SealedKey { salt, sealed }, vault) = SealedKey::create(&keyring.secret(true)?)?;
        self.execute(sql!("INSERT INTO vault (id, salt, sealed) VALUES (1, $1, $2)", salt, sealed)).await?;
        Ok(vault)
    }

    pub(crate) async fn execute(&mut self, sql: Sql) -> Result<u64, StoreError> {
        Ok(self.inner.connection().execute(sql).await?)
    }

    pub(crate) fn changed(&mut self, change: Change) {
        if self.changes.last() != Some(&change) {
            self.changes.push(change);
        }
    }
}

/// Runs one read, on the pool or inside a transaction.
pub struct Reader<'a> {
    source: Source<'a>,
    pub(crate) store: &'a Store,
}

enum Source<'a> {
    Pool(&'a Pool),
    Transaction(Connection<'a>),
}

impl Reader<'_> {
    pub(crate) async fn rows(self, sql: Sql) -> Result<Vec<Row>, StoreError> {
        Ok(match self.source {
            Source::Pool(pool) => pool.rows(sql).await?,
            Source::Transaction(connection) => connection.rows(sql).await?,
        })
    }

    pub(crate) async fn row(self, sql: Sql) -> Result<Option<Row>, StoreError> {
        Ok(self.rows(sql).await?.pop())
    }

    /// The records in the first column.
    pub(crate) async fn records<T: DeserializeOwned>(self, sql: Sql) -> Result<Vec<T>, StoreError> {
        self.rows(sql).await?.iter().map(|row| row.record(0)).collect()
    }

    pub(crate) async fn record<T: DeserializeOwned>(self, sql: Sql) -> Result<Option<T>, StoreError> {
        self.row(sql).await?.map(|row| row.record(0)).transpose()
    }

    pub(crate) async fn count(self, sql: Sql) -> Result<usize, StoreError> {
        let count = self.row(sql).await?.map(|row| row.int(0)).transpose()?;
        Ok(usize::try_from(count.unwrap_or(0)).unwrap_or(0))
    }
}

/// The store or a transaction, for a read that serves both.
pub trait Reads: Send {
    fn read(&mut self) -> Reader<'_>;
}

impl Reads for Store {
    fn read(&mut self) -> Reader<'_> {
        Self::read(self)
    }
}

impl Reads for Tx {
    fn read(&mut self) -> Reader<'_> {
        Self::read(self)
    }
}

/// A node that vanishes leaves its connections open, and without the timeout its locks would stop the others for hours.
const BEGIN_ON_POSTGRES: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s'";
