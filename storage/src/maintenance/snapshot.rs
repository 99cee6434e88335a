//! Every row of a store as of one moment, while servers go on writing.

use futures_util::{Stream, StreamExt as _};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::Row as _;

use super::error::{MaintenanceError, Result};
use super::schema::{self, Table};
use super::transaction::MaintenanceTx;
use crate::db::{Row, Sql, sql};
use crate::{Database, SealedKey};

/// What a snapshot holds.
#[derive(Clone, Serialize, Deserialize)]
pub struct Contents {
    pub migrations: Vec<i64>,
    /// A copy of the vault's row, by which a key can be tried before any row is read.
    pub vault: SealedKey,
    /// The tables, each after those that it refers to.
    pub tables: Vec<TableContents>,
}

/// One table of a snapshot.
#[derive(Clone, Serialize, Deserialize)]
pub struct TableContents {
    pub name: String,
    pub columns: Vec<String>,
    pub rows: u64,
}

/// A read of the whole store. It migrates nothing, so a newer release can take it beside an older server.
pub struct Snapshot {
    maintenance: MaintenanceTx,
    tables: Vec<Table>,
    pub contents: Contents,
}

impl Snapshot {
    /// Begins the read, and counts the rows of each table.
    pub async fn take(database: &Database) -> Result<Self> {
        let mut maintenance = MaintenanceTx::read_only(database).await?;
        let (migrations, vault) = maintenance.migrations_and_key().await?;
        let tables = schema::tables(&migrations).await?;
        let mut counted = Vec::new();
        for table in &tables {
            let rows = maintenance.count(format!("SELECT COUNT(*) FROM {}", table.name)).await?;
            counted.push(TableContents { name: table.name.clone(), columns: table.column_names(), rows });
        }
        Ok(Self { maintenance, tables, contents: Contents { migrations, vault, tables: counted } })
    }

    /// The rows of one of [`Contents::tables`], each a value for every column.
    pub fn rows(&mut self, name: &str) -> Result<impl Stream<Item = Result<Vec<Value>>> + Unpin> {
        let table = self.tables.iter().find(|table| table.name == name);
        let table = table.ok_or_else(|| MaintenanceError::Misfit(name.to_owned()))?;
        let select = format!("SELECT {} FROM {}", table.column_names().join(", "), table.name);
        Ok(self.maintenance.connection().stream(Sql::built(select, Vec::new())).map(move |row| values(table, &row?)))
    }

    /// Each version's directory, from the toolbox root. A directory is in place before its row commits, and never
    /// changes.
    pub async fn version_directories(&mut self) -> Result<Vec<String>> {
        let select = "SELECT t.person_id || '/tools/' || t.vendor || '/' || t.name || '/v' || CAST(v.number AS TEXT)
            FROM versions v JOIN tools t ON t.id = v.tool_id ORDER BY t.id, v.number";
        self.maintenance.connection().rows(sql!(select)).await?.iter().map(|row| Ok(row.text(0)?)).collect()
    }

    /// Ends the read's transaction.
    pub async fn close(self) {
        self.maintenance.close().await;
    }
}

fn values(table: &Table, Row(row): &Row) -> Result<Vec<Value>> {
    let values = table.columns.iter().enumerate().map(|(index, column)| match column.is_text {
        true => row.try_get::<Option<String>, _>(index).map(Value::from),
        false => row.try_get::<Option<i64>, _>(index).map(Value::from),
    });
    Ok(values.collect::<sqlx::Result<_>>()?)
}
