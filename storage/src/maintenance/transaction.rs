//! The one transaction in which a snapshot, a restore or a rotation does its work.

use std::fs::File;
use std::time::Duration;

use super::error::{MaintenanceError, Result};
use crate::db::{Sql, sql};
use crate::driver::{Connection, Pool, Transaction};
use crate::{Database, OpenError, SealedKey, feed};

/// One connection, inside one transaction.
pub(super) struct MaintenanceTx {
    pub(super) tx: Transaction,
    pub(super) is_postgres: bool,
    pub(super) pool: Pool,
    pub(super) file_lock: Option<File>,
}

impl MaintenanceTx {
    /// Begins a transaction that sees the store as it is at its first read, and blocks no writer.
    pub(super) async fn read_only(database: &Database) -> Result<Self> {
        Self::begin(database, None, "BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await
    }

    /// Refuses a store that a server has open, and keeps servers off it until the transaction ends.
    pub(super) async fn exclusive(database: &Database) -> Result<Self> {
        let file_lock = match database.lock_file() {
            Err(OpenError::InUse(_)) => return Err(MaintenanceError::Serving),
            file_lock => file_lock?,
        };
        let mut maintenance = Self::begin(database, file_lock, "BEGIN IMMEDIATE", "BEGIN").await?;
        let lock = format!("SELECT COUNT(*) WHERE pg_try_advisory_xact_lock({})", feed::NODES_LOCK);
        // PostgreSQL takes a moment to notice that a node has ended.
        for _ in 0..20 {
            if !maintenance.is_postgres || maintenance.count(lock.clone()).await? > 0 {
                return Ok(maintenance);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Err(MaintenanceError::Serving)
    }

    async fn begin(
        database: &Database,
        file_lock: Option<File>,
        on_sqlite: &'static str,
        on_postgres: &'static str,
    ) -> Result<Self> {
        let pool = database.connect_unmigrated().await?;
        let is_postgres = matches!(database, Database::Postgres(_));
        let tx = pool.begin(if is_postgres { on_postgres } else { on_sqlite }).await?;
        Ok(Self { tx, is_postgres, pool, file_lock })
    }

    pub(super) fn connection(&mut self) -> Connection<'_> {
        self.tx.connection()
    }

    /// Runs a counting query. The caller must put only names from the migrations into `select`.
    pub(super) async fn count(&mut self, select: String) -> Result<u64> {
        let row = self.connection().rows(Sql::built(select, Vec::new())).await?.pop();
        Ok(row.map_or(Ok(0), |row| row.int(0))?.unsigned_abs())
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
        self.connection().rows(sql!(select)).await?.iter().map(|row| Ok(row.int(0)?)).collect()
    }

    /// The store's migrations and its sealed key. It fails if the database holds no store.
    pub(super) async fn migrations_and_key(&mut self) -> Result<(Vec<i64>, SealedKey)> {
        let migrations = self.migrations().await?;
        if migrations.is_empty() {
            return Err(MaintenanceError::NoStore);
        }
        let row = self.connection().rows(sql!("SELECT salt, sealed FROM vault")).await?.pop();
        let row = row.ok_or(MaintenanceError::NoStore)?;
        Ok((migrations, SealedKey { salt: row.text(0)?, sealed: row.text(1)? }))
    }

    /// Undoes the transaction, and returns once the files are closed.
    pub(super) async fn close(self) {
        self.tx.rollback().await.ok();
        self.pool.close().await;
    }
}
