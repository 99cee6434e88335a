//! Fills an empty database from a snapshot. It is one transaction, so a failed restore leaves nothing.

use graft_domain::call_life::{self, CallEvent};
use serde_json::Value;

use super::error::{MaintenanceError, Result};
use super::schema::{self, Table};
use super::snapshot::Contents;
use super::transaction::MaintenanceTx;
use crate::db::{Param, Sql, sql};
use crate::queries::ask_row;
use crate::{Database, Timestamp, open};

/// A restore under way. No server can open the store until it ends.
pub struct Restore {
    maintenance: MaintenanceTx,
    /// Each table, with the number of its rows that have not been inserted yet.
    tables: Vec<(Table, u64)>,
}

impl Restore {
    /// Refuses a store that is in use or not empty. One that was started and never got an account is empty.
    pub async fn begin(database: &Database) -> Result<Self> {
        let mut maintenance = MaintenanceTx::exclusive(database).await?;
        let migrations = maintenance.migrations().await?;
        let tables = schema::tables(&migrations).await?;
        for Table { name, .. } in tables.iter().filter(|table| !FILLED_AT_STARTUP.contains(&table.name.as_str())) {
            if maintenance.count(format!("SELECT COUNT(*) FROM (SELECT 1 FROM {name} LIMIT 1) AS first")).await? > 0 {
                maintenance.close().await;
                return Err(MaintenanceError::NotEmpty(name.clone()));
            }
        }
        // The tables are dropped, because the snapshot may be from a release with fewer migrations.
        for name in tables.iter().rev().map(|table| table.name.as_str()).chain(["_sqlx_migrations"]) {
            if !migrations.is_empty() {
                maintenance.connection().execute(Sql::built(format!("DROP TABLE {name}"), Vec::new())).await?;
            }
        }
        Ok(Self { maintenance, tables: Vec::new() })
    }

    /// Makes the tables as they were when the snapshot was taken.
    pub async fn expect(&mut self, contents: &Contents) -> Result {
        for table in schema::tables(&contents.migrations).await? {
            let listed = contents.tables.iter().find(|listed| listed.name == table.name);
            let listed = listed.filter(|listed| listed.columns == table.column_names());
            let rows = listed.ok_or_else(|| MaintenanceError::Misfit(table.name.clone()))?.rows;
            self.tables.push((table, rows));
        }
        Ok(open::migrate_only(self.maintenance.connection(), &contents.migrations).await?)
    }

    /// Adds rows to a table.
    pub async fn insert(&mut self, name: &str, rows: &[Vec<Value>]) -> Result {
        let misfit = || MaintenanceError::Misfit(name.to_owned());
        let (table, remaining) = self.tables.iter_mut().find(|(table, _)| table.name == name).ok_or_else(misfit)?;
        *remaining = remaining.checked_sub(rows.len() as u64).ok_or_else(misfit)?;
        if rows.iter().any(|row| row.len() != table.columns.len()) {
            return Err(misfit());
        }
        for rows in rows.chunks(ROWS_AT_ONCE) {
            let mut params = Vec::new();
            for (column, value) in rows.iter().flat_map(|row| table.columns.iter().zip(row)) {
                params.push(match (column.is_text, value) {
                    (true, Value::Null | Value::String(_)) => Param::Text(value.as_str().map(str::to_owned)),
                    (false, _) if value.is_null() || value.is_i64() => Param::Int(value.as_i64()),
                    _ => return Err(misfit()),
                });
            }
            self.maintenance.connection().execute(Sql::built(insert_statement(table, rows.len()), params)).await?;
        }
        Ok(())
    }

    /// Checks that every row has come, and applies the migrations that the snapshot lacked.
    pub async fn complete(&mut self, now: Timestamp) -> Result {
        if let Some((table, _)) = self.tables.iter().find(|(_, remaining)| *remaining > 0) {
            return Err(MaintenanceError::Misfit(table.name.clone()));
        }
        open::migrate_only(self.maintenance.connection(), &open::versions()).await?;
        self.stop_approved_calls(now).await
    }

    /// A call that was approved and not yet sent when the snapshot was taken may have been sent since.
    async fn stop_approved_calls(&mut self, now: Timestamp) -> Result {
        let select = "SELECT record FROM asks WHERE call_state IN ('queued', 'running', 'failed')";
        for row in self.maintenance.connection().rows(sql!(select)).await? {
            if let Some(stopped) = call_life::step(&row.record(0)?, CallEvent::Restore, now) {
                self.maintenance.connection().execute(ask_row::update(&stopped)?.then(" WHERE id = $1")).await?;
            }
        }
        Ok(())
    }

    /// Commits the restored tables and rows.
    pub async fn commit(self) -> Result {
        let committed = self.maintenance.tx.commit().await;
        self.maintenance.pool.close().await;
        Ok(committed?)
    }

    /// Leaves the database as it was.
    pub async fn abandon(self) {
        self.maintenance.close().await;
    }
}

fn insert_statement(table: &Table, rows: usize) -> String {
    let width = table.columns.len();
    let row = |row| (1..=width).map(|column| format!("${}", row * width + column)).collect::<Vec<_>>().join(", ");
    let rows: Vec<_> = (0..rows).map(row).collect();
    format!("INSERT INTO {} ({}) VALUES ({})", table.name, table.column_names().join(", "), rows.join("), ("))
}

const FILLED_AT_STARTUP: [&str; 2] = ["vault", "leases"];
const ROWS_AT_ONCE: usize = 64;
