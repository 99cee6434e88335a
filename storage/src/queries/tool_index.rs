//! Narrow reads of a toolbox, for callers that must not load all of it.

use crate::db::sql;
use crate::{AgentId, PersonId, Reader, StoreError, ToolId, Version};

/// What a search knows a tool by.
pub struct IndexedTool {
    pub id: ToolId,
    pub vendor: String,
    pub name: String,
    pub current: Version,
}

impl Reader<'_> {
    /// Two sums over a person's tools, one of which any publish or delete changes.
    pub async fn toolbox_stamp(self, person: PersonId) -> Result<(i64, i64), StoreError> {
        let select = "SELECT COUNT(*) + COUNT(former_key), CAST(COALESCE(SUM(pointer), 0) AS BIGINT) FROM tools WHERE person_id = $1";
        self.row(sql!(select, person)).await?.map_or(Ok((0, 0)), |row| Ok((row.int(0)?, row.int(1)?)))
    }

    /// Each of a person's tools, with the number of its current version.
    pub async fn tool_pointers(self, person: PersonId) -> Result<Vec<(ToolId, i64)>, StoreError> {
        let rows = self
            .rows(sql!("SELECT id, pointer FROM tools WHERE person_id = $1 AND former_key IS NULL", person))
            .await?;
        rows.iter().map(|row| Ok((row.id(0)?, row.int(1)?))).collect()
    }

    pub async fn indexed_tools(self, ids: &[ToolId]) -> Result<Vec<IndexedTool>, StoreError> {
        let select = sql!(
            "SELECT t.id, t.vendor, t.name, v.record
            FROM tools t JOIN versions v ON v.tool_id = t.id AND v.number = t.pointer WHERE t.id IN (''"
        );
        let rows = self.rows(ids.iter().fold(select, |select, id| select.then_bind(", ", id)).then(")")).await?;
        let tools = rows.iter().map(|row| {
            Ok(IndexedTool { id: row.id(0)?, vendor: row.text(1)?, name: row.text(2)?, current: row.record(3)? })
        });
        tools.collect()
    }

    /// For each tool that one of a person's agents has promoted, a text that changes when the tool does.
    pub async fn promoted_stamps(self, person: PersonId) -> Result<Vec<(AgentId, String)>, StoreError> {
        let select = "SELECT a.id, t.id || t.connection_id || CAST(t.pointer AS TEXT)
            FROM agents a JOIN working_sets w ON w.agent_id = a.id JOIN tools t ON t.id = w.tool_id
            WHERE a.person_id = $1 ORDER BY a.id, w.tool_id";
        self.rows(sql!(select, person)).await?.iter().map(|row| Ok((row.id(0)?, row.text(1)?))).collect()
    }

    /// The oldest and the newest tool in the whole store.
    pub async fn first_and_last_tool(self) -> Result<Vec<(PersonId, ToolId)>, StoreError> {
        let select =
            "SELECT * FROM (SELECT person_id, id FROM tools WHERE former_key IS NULL ORDER BY id LIMIT 1) oldest
            UNION ALL
            SELECT * FROM (SELECT person_id, id FROM tools WHERE former_key IS NULL ORDER BY id DESC LIMIT 1) newest";
        self.rows(sql!(select)).await?.iter().map(|row| Ok((row.id(0)?, row.id(1)?))).collect()
    }
}
