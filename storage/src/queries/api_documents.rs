//! The operations of connections' API documents. Their entries and drafts are JSON that only the caller reads.

use serde_json::to_string;

use crate::db::sql;
use crate::{Change, ConnectionId, DocumentIndex, PersonId, Reader, StoreError, Tx, tool_key};

/// One operation, ready to be stored.
pub struct OperationRow {
    pub wire_name: String,
    pub entry: String,
    pub record: String,
}

impl Reader<'_> {
    pub async fn document_indexes(self, person: PersonId) -> Result<Vec<DocumentIndex>, StoreError> {
        self.records(sql!("SELECT record FROM api_documents WHERE person_id = $1", person)).await
    }

    /// The search entry of each of a connection's operations.
    pub async fn operation_entries(self, connection: ConnectionId) -> Result<Vec<String>, StoreError> {
        let rows = self.rows(sql!("SELECT entry FROM api_operations WHERE connection_id = $1", connection)).await?;
        rows.iter().map(|row| row.text(0)).collect()
    }

    /// The record of the operation whose tool would have this name.
    pub async fn operation_named(self, connection: ConnectionId, name: &str) -> Result<Option<String>, StoreError> {
        let select = "SELECT record FROM api_operations WHERE connection_id = $1 AND tool_key = $2";
        self.row(sql!(select, connection, tool_key(name))).await?.map(|row| row.text(0)).transpose()
    }
}

impl Tx {
    pub async fn put_document_index(&mut self, person: PersonId, index: &DocumentIndex) -> Result<(), StoreError> {
        self.changed(Change::Connection(person, index.connection_id));
        let put = "INSERT INTO api_documents (connection_id, person_id, record) VALUES ($1, $2, $3)
            ON CONFLICT (connection_id) DO UPDATE SET record = $3";
        self.execute(sql!(put, index.connection_id, person, to_string(index)?)).await.map(drop)
    }

    /// Stores these operations in place of those that the connection had. Their names must differ.
    pub async fn replace_operations(&mut self, id: ConnectionId, rows: &[OperationRow]) -> Result<(), StoreError> {
        self.execute(sql!("DELETE FROM api_operations WHERE connection_id = $1", id)).await?;
        for rows in rows.chunks(ROWS_AT_ONCE) {
            let mut insert = sql!("INSERT INTO api_operations (connection_id, tool_key, entry, record) VALUES", id);
            for (at, row) in rows.iter().enumerate() {
                insert = insert.then_bind(if at == 0 { " ($1, " } else { ", ($1, " }, tool_key(&row.wire_name));
                insert = insert.then_bind(", ", &row.entry).then_bind(", ", &row.record).then(")");
            }
            self.execute(insert).await?;
        }
        Ok(())
    }

    /// Forgets a connection's document and its operations.
    pub async fn delete_document_index(&mut self, id: ConnectionId) -> Result<(), StoreError> {
        self.replace_operations(id, &[]).await?;
        self.execute(sql!("DELETE FROM api_documents WHERE connection_id = $1", id)).await.map(drop)
    }
}

const ROWS_AT_ONCE: usize = 100;
