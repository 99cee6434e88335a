//! The one transaction in which a snapshot, a restore or a rotation does its work.

use std::fs::File;
use std::time::Duration;

use sqlx::{Any, AnyConnection, AnyPool, AssertSqlSafe, Transaction};

use super::error::{MaintenanceError, Result};
use crate::{Database, OpenError, SealedKey, feed};

/// One connection, inside one transaction.
pub(super) struct Session {
    pub(super) tx: Transaction<'static, Any>,
    pub(super) is_postgres: bool,
    pub(super) pool: AnyPool,
    pub(super) claim: Option<File>,
}

impl Session {
    /// Sees the store as it is at its first read, and holds up no writer.
    pub(super) async fn beside(database: &Database) -> Result<Self> {
        Self::begin(database, None, "BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await
    }

    /// Refuses a store that a server has open, and keeps servers off it until the transaction ends.
    pub(super) async fn alone(database: &Database) -> Result<Self> {
        let claim = match database.claim() {
            Err(OpenError::InUse(_)) => return Err(MaintenanceError::Serving),
            claim => claim?,
        };
        let mut session = Self::begin(database, claim, "BEGIN IMMEDIATE", "BEGIN").await?;
        let lock = format!("SELECT COUNT(*) WHERE pg_try_advisory_xact_lock({})", feed::NODES_LOCK);
        // PostgreSQL takes a moment to notice that a node has ended.
        for _ in 0..20 {
            if !session.is_postgres || session.count(lock.clone()).await? > 0 {
                return Ok(session);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Err(MaintenanceError::Serving)
    }

    async fn begin(
        database: &Database,
        claim: Option<File>,
        on_sqlite: &'static str,
        on_postgres: &'static str,
    ) -> Result<Self> {
        let (pool, is_postgres) = (database.connect_unmigrated().await?, matches!(database, Database::Postgres(_)));
        let tx = pool.begin_with(if is_postgres { on_postgres } else { on_sqlite }).await?;
        Ok(Self { tx, is_postgres, pool, claim })
    }

    pub(super) fn connection(&mut self) -> &mut AnyConnection {
        &mut self.tx
    }

    /// Every name in `select` comes from the migrations.
    pub(super) async fn count(&mut self, select: String) -> Result<u64> {
        let count: i64 = sqlx::query_scalar(AssertSqlSafe(select)).fetch_one(self.connection()).await?;
        Ok(count.unsigned_abs())
    }

    /// The migrations that the database has had.
    pub(super) async fn migrations(&mut self) -> Result<Vec<i64>> {
        let exists = match self.is_postgres {
            true => "SELECT COUNT(to_regclass('_sqlx_migrations'))",
            false => "SELECT COUNT(*) FROM sqlite_master WHERE name = '_sqlx_migrations'",
        };
        if self.count(exists.to_owned()).await? == 0 {
            return Ok(Vec::new());
        }
        let select = "SELECT version FROM _sqlx_migrations ORDER BY version";
        Ok(sqlx::query_scalar(select).fetch_all(self.connection()).await?)
    }

    /// The migrations and the vault of a store that has to exist.
    pub(super) async fn identity(&mut self) -> Result<(Vec<i64>, SealedKey)> {
        let migrations = self.migrations().await?;
        if migrations.is_empty() {
            return Err(MaintenanceError::NoStore);
        }
        let row = sqlx::query_as("SELECT salt, sealed FROM vault").fetch_optional(self.connection()).await?;
        let (salt, sealed) = row.ok_or(MaintenanceError::NoStore)?;
        Ok((migrations, SealedKey { salt, sealed }))
    }

    /// Undoes the transaction, and returns once the files are closed.
    pub(super) async fn close(self) {
        self.tx.rollback().await.ok();
        self.pool.close().await;
    }
}
