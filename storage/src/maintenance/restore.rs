//! Fills an empty database from a snapshot. Tables and rows are one transaction: all of it is there, or none.

use serde_json::Value;
use sqlx::{AssertSqlSafe, Executor as _};

use super::error::{MaintenanceError, Result};
use super::schema::{self, Table};
use super::snapshot::Contents;
use super::transaction::Session;
use crate::{Database, open};

/// A restore under way. No server can open the store until it ends.
pub struct Restore {
    session: Session,
    /// Each with the number of rows that are still to come.
    tables: Vec<(Table, u64)>,
}

impl Restore {
    /// Refuses a store that is in use or not empty. One that was started and never got an account is empty.
    pub async fn begin(database: &Database) -> Result<Self> {
        let mut session = Session::alone(database).await?;
        let migrations = session.migrations().await?;
        let tables = schema::tables(&migrations).await?;
        for Table { name, .. } in tables.iter().filter(|table| !MADE_BY_A_START.contains(&table.name.as_str())) {
            if session.count(format!("SELECT COUNT(*) FROM (SELECT 1 FROM {name} LIMIT 1) AS first")).await? > 0 {
                session.close().await;
                return Err(MaintenanceError::NotEmpty(name.clone()));
            }
        }
        // The snapshot may be of an older shape.
        for name in tables.iter().rev().map(|table| table.name.as_str()).chain(["_sqlx_migrations"]) {
            if !migrations.is_empty() {
                session.connection().execute(AssertSqlSafe(format!("DROP TABLE {name}"))).await?;
            }
        }
        Ok(Self { session, tables: Vec::new() })
    }

    /// Makes the tables as they were when the snapshot was taken.
    pub async fn expect(&mut self, contents: &Contents) -> Result {
        for table in schema::tables(&contents.migrations).await? {
            let told = contents.tables.iter().find(|told| told.name == table.name);
            let told = told.filter(|told| told.columns == table.column_names());
            let rows = told.ok_or_else(|| MaintenanceError::Misfit(table.name.clone()))?.rows;
            self.tables.push((table, rows));
        }
        Ok(open::migrate_only(self.session.connection(), &contents.migrations).await?)
    }

    /// Adds rows to a table.
    pub async fn insert(&mut self, name: &str, rows: &[Vec<Value>]) -> Result {
        let misfit = || MaintenanceError::Misfit(name.to_owned());
        let (table, to_come) = self.tables.iter_mut().find(|(table, _)| table.name == name).ok_or_else(misfit)?;
        *to_come = to_come.checked_sub(rows.len() as u64).ok_or_else(misfit)?;
        if rows.iter().any(|row| row.len() != table.columns.len()) {
            return Err(misfit());
        }
        for rows in rows.chunks(ROWS_AT_ONCE) {
            let mut insert = sqlx::query(AssertSqlSafe(insert_statement(table, rows.len())));
            for (column, value) in rows.iter().flat_map(|row| table.columns.iter().zip(row)) {
                insert = match (column.is_text, value) {
                    (true, Value::Null | Value::String(_)) => insert.bind(value.as_str().map(str::to_owned)),
                    (false, _) if value.is_null() || value.is_i64() => insert.bind(value.as_i64()),
                    _ => return Err(misfit()),
                };
            }
            insert.execute(self.session.connection()).await?;
        }
        Ok(())
    }

    /// Checks that every row has come, and applies the migrations that the snapshot lacked.
    pub async fn complete(&mut self) -> Result {
        if let Some((table, _)) = self.tables.iter().find(|(_, to_come)| *to_come > 0) {
            return Err(MaintenanceError::Misfit(table.name.clone()));
        }
        Ok(open::migrate_only(self.session.connection(), &open::versions()).await?)
    }

    /// Makes it the store.
    pub async fn commit(self) -> Result {
        let committed = self.session.tx.commit().await;
        self.session.pool.close().await;
        Ok(committed?)
    }

    /// Leaves the database as it was.
    pub async fn abandon(self) {
        self.session.close().await;
    }
}

fn insert_statement(table: &Table, rows: usize) -> String {
    let width = table.columns.len();
    let row = |row| (1..=width).map(|column| format!("${}", row * width + column)).collect::<Vec<_>>().join(", ");
    let rows: Vec<_> = (0..rows).map(row).collect();
    format!("INSERT INTO {} ({}) VALUES ({})", table.name, table.column_names().join(", "), rows.join("), ("))
}

const MADE_BY_A_START: [&str; 2] = ["vault", "leases"];
const ROWS_AT_ONCE: usize = 64;
