//! The tables that a set of migrations makes.
//!
//! They are read off a scratch database in memory. So no list can fall behind the migrations, both databases get the
//! same answer, and tables that are not Graft's are never touched.

use sqlx::{Connection as _, SqliteConnection};

use super::error::{MaintenanceError, Result};
use crate::driver::Connection;
use crate::open;

pub(super) struct Table {
    pub(super) name: String,
    pub(super) columns: Vec<Column>,
    parents: Vec<String>,
}

pub(super) struct Column {
    pub(super) name: String,
    pub(super) is_text: bool,
}

impl Table {
    pub(super) fn column_names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }
}

/// The tables that these migrations make, each after those that it refers to.
pub(super) async fn tables(migrations: &[i64]) -> Result<Vec<Table>> {
    let mut scratch = SqliteConnection::connect("sqlite::memory:").await?;
    open::migrate_only(Connection::Sqlite(&mut scratch), migrations).await?;
    let names = "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> '_sqlx_migrations' ORDER BY rowid";
    let mut waiting = Vec::new();
    for name in sqlx::query_scalar(names).fetch_all(&mut scratch).await? {
        waiting.push(describe(&mut scratch, name).await?);
    }
    scratch.close().await?;

    let mut ordered: Vec<Table> = Vec::new();
    while let Some(first) = waiting.first() {
        let is_placed = |parent: &String| ordered.iter().any(|table| table.name == *parent);
        let next = waiting.iter().position(|table| table.parents.iter().all(is_placed));
        let next = next.ok_or_else(|| MaintenanceError::Misfit(first.name.clone()))?;
        ordered.push(waiting.remove(next));
    }
    Ok(ordered)
}

async fn describe(scratch: &mut SqliteConnection, name: String) -> Result<Table> {
    let parents = sqlx::query_scalar(r#"SELECT "table" FROM pragma_foreign_key_list($1)"#);
    let parents = parents.bind(name.clone()).fetch_all(&mut *scratch).await?;
    let columns = sqlx::query_as("SELECT name, type FROM pragma_table_info($1) ORDER BY cid");
    let columns: Vec<(String, String)> = columns.bind(name.clone()).fetch_all(scratch).await?;
    let columns = columns.into_iter().map(|(column, kind)| match kind.as_str() {
        "TEXT" | "BIGINT" => Ok(Column { name: column, is_text: kind == "TEXT" }),
        _ => Err(MaintenanceError::Misfit(name.clone())),
    });
    Ok(Table { columns: columns.collect::<Result<_>>()?, name, parents })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It fails for a column of a third type, and for tables that refer to themselves or to each other.
    #[tokio::test]
    async fn every_table_can_be_copied_after_its_parents() {
        let tables = tables(&open::versions()).await.unwrap();
        let place = |name| tables.iter().position(|table| table.name == name).unwrap();
        assert!(place("people") < place("agents") && place("agents") < place("asks"));
        assert!(place("asks") < place("opened_links"));
    }

    #[tokio::test]
    async fn an_older_store_has_only_the_tables_of_its_migrations() {
        let tables = tables(&[1]).await.unwrap();
        assert!(tables.iter().any(|table| table.name == "asks") && tables.iter().all(|table| table.name != "tokens"));
    }
}
