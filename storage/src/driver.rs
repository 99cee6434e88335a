//! One pool, transaction and connection for both databases.
//!
//! sqlx's own `Any` driver takes only a URL, and so always starts a session with a parameter that PgBouncer refuses.

use futures_util::StreamExt as _;
use futures_util::stream::BoxStream;
use sqlx::any::AnyRow;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::{AssertSqlSafe, Executor as _, PgConnection, PgPool, Postgres, Sqlite, SqliteConnection, SqlitePool};

use crate::db::{Row, Sql};

pub(crate) enum Pool {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

/// Dropping it rolls it back.
pub(crate) enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

pub(crate) enum Connection<'a> {
    Sqlite(&'a mut SqliteConnection),
    Postgres(&'a mut PgConnection),
}

/// Evaluates the same expression for whichever database the value is of.
macro_rules! either {
    ($value:expr, $inner:ident => $body:expr) => {
        match $value {
            Self::Sqlite($inner) => $body,
            Self::Postgres($inner) => $body,
        }
    };
}

impl Pool {
    pub(crate) async fn begin(&self, statement: &'static str) -> sqlx::Result<Transaction> {
        Ok(match self {
            Self::Sqlite(pool) => Transaction::Sqlite(pool.begin_with(statement).await?),
            Self::Postgres(pool) => Transaction::Postgres(pool.begin_with(statement).await?),
        })
    }

    pub(crate) async fn rows(&self, sql: Sql) -> sqlx::Result<Vec<Row>> {
        match self {
            Self::Sqlite(pool) => Connection::Sqlite(&mut *pool.acquire().await?).rows(sql).await,
            Self::Postgres(pool) => Connection::Postgres(&mut *pool.acquire().await?).rows(sql).await,
        }
    }

    /// Returns how many rows the statement touched.
    pub(crate) async fn execute(&self, sql: Sql) -> sqlx::Result<u64> {
        either!(self, pool => Ok(sql.query().execute(pool).await?.rows_affected()))
    }

    /// Runs statements that have no parameters, outside any transaction.
    pub(crate) async fn script(&self, statements: String) -> sqlx::Result<()> {
        either!(self, pool => pool.execute(AssertSqlSafe(statements)).await.map(drop))
    }

    pub(crate) async fn migrate(&self, migrator: &Migrator) -> Result<(), MigrateError> {
        either!(self, pool => migrator.run_direct(None, &mut *pool.acquire().await?, false).await)
    }

    pub(crate) async fn close(&self) {
        either!(self, pool => pool.close().await);
    }
}

impl Transaction {
    pub(crate) fn connection(&mut self) -> Connection<'_> {
        match self {
            Self::Sqlite(tx) => Connection::Sqlite(tx),
            Self::Postgres(tx) => Connection::Postgres(tx),
        }
    }

    pub(crate) async fn commit(self) -> sqlx::Result<()> {
        either!(self, tx => tx.commit().await)
    }

    pub(crate) async fn rollback(self) -> sqlx::Result<()> {
        either!(self, tx => tx.rollback().await)
    }
}

impl<'a> Connection<'a> {
    pub(crate) fn stream(self, sql: Sql) -> BoxStream<'a, sqlx::Result<Row>> {
        either!(self, connection => sql.query().fetch(connection).map(|row| AnyRow::try_from(&row?).map(Row)).boxed())
    }

    pub(crate) async fn rows(self, sql: Sql) -> sqlx::Result<Vec<Row>> {
        futures_util::TryStreamExt::try_collect(self.stream(sql)).await
    }

    /// Returns how many rows the statement touched.
    pub(crate) async fn execute(self, sql: Sql) -> sqlx::Result<u64> {
        either!(self, connection => Ok(sql.query().execute(connection).await?.rows_affected()))
    }

    pub(crate) async fn migrate(self, migrator: &Migrator) -> Result<(), MigrateError> {
        either!(self, connection => migrator.run_direct(None, connection, false).await)
    }
}
