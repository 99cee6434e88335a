use serde_json::to_string;

use crate::db::{Sql, sql};
use crate::{AgentId, Change, PersonId, Reader, StoreError, Tool, ToolId, Tx, Version, tool_key};

impl Reader<'_> {
    /// A person's whole toolbox, by name.
    pub async fn tools(self, person: PersonId) -> Result<Vec<Tool>, StoreError> {
        self.select_tools(person, sql!(SELECT, person)).await
    }

    pub async fn tool(self, person: PersonId, id: ToolId) -> Result<Option<Tool>, StoreError> {
        Ok(self.select_tools(person, sql!(SELECT, person, id).then(" AND t.id = $2")).await?.pop())
    }

    /// The tool with this wire name, in any letter case and with `-` read as `_`.
    pub async fn tool_named(self, person: PersonId, wire_name: &str) -> Result<Option<Tool>, StoreError> {
        Ok(self
            .select_tools(person, sql!(SELECT, person, tool_key(wire_name)).then(" AND t.tool_key = $2"))
            .await?
            .pop())
    }

    /// The tools of an agent's working set, by name.
    pub async fn promoted_tools(self, person: PersonId, agent: AgentId) -> Result<Vec<Tool>, StoreError> {
        // SQLite keeps the order of a CROSS JOIN. Left to choose, it walks through the whole toolbox.
        let select = "SELECT t.id, t.vendor, t.name, t.connection_id, v.record
            FROM working_sets w CROSS JOIN tools t CROSS JOIN versions v
            WHERE w.agent_id = $2 AND t.id = w.tool_id AND t.person_id = $1 AND v.tool_id = t.id AND v.number = t.pointer";
        self.select_tools(person, sql!(select, person, agent)).await
    }

    /// Every version of a tool, newest first.
    pub async fn versions(self, tool: &Tool) -> Result<Vec<Version>, StoreError> {
        self.records(sql!("SELECT record FROM versions WHERE tool_id = $1 ORDER BY number DESC", tool.id)).await
    }

    pub async fn version(self, tool: &Tool, number: u32) -> Result<Option<Version>, StoreError> {
        self.record(sql!("SELECT record FROM versions WHERE tool_id = $1 AND number = $2", tool.id, number)).await
    }

    /// The number of a tool's next version. It counts deleted tools of the same name, whose versions are still on disk.
    pub async fn next_version(self, tool: &Tool) -> Result<u32, StoreError> {
        let select = "SELECT COALESCE(MAX(number), 0) FROM versions
            WHERE tool_id IN (SELECT $1 UNION SELECT id FROM tools WHERE person_id = $2 AND former_key = $3)";
        let last = self.count(sql!(select, tool.id, tool.person_id, tool_key(&tool.wire_name()))).await?;
        Ok(u32::try_from(last + 1).unwrap_or(u32::MAX))
    }

    async fn select_tools(self, person_id: PersonId, sql: Sql) -> Result<Vec<Tool>, StoreError> {
        let mut tools = Vec::new();
        for row in self.rows(sql).await? {
            let vendor = row.text(1)?;
            let name = row.text(2)?;
            tools.push(Tool {
                id: row.id(0)?,
                person_id,
                vendor,
                name,
                connection_id: row.id(3)?,
                current: row.record(4)?,
            });
        }
        // The tools are sorted here and not in SQL, because the two databases sort text differently.
        tools.sort_by(|a, b| (&a.vendor, &a.name).cmp(&(&b.vendor, &b.name)));
        Ok(tools)
    }
}

impl Tx {
    /// Stores a tool with `tool.current` as its current version, and stores that version if it is new.
    pub async fn put_tool(&mut self, tool: &Tool) -> Result<(), StoreError> {
        self.changed(Change::Tools(tool.person_id));
        let put = "INSERT INTO tools (id, person_id, tool_key, vendor, name, connection_id, pointer)
            VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (id) DO UPDATE SET connection_id = $6, pointer = $7";
        let key = tool_key(&tool.wire_name());
        let number = tool.current.number;
        self.execute(sql!(put, tool.id, tool.person_id, key, tool.vendor, tool.name, tool.connection_id, number))
            .await?;
        let add = "INSERT INTO versions (tool_id, number, record) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.execute(sql!(add, tool.id, number, to_string(&tool.current)?)).await.map(drop)
    }

    /// Deletes a tool with every agent's approvals of it, and frees its name. Its versions stay.
    pub async fn delete_tool(&mut self, tool: &Tool) -> Result<(), StoreError> {
        self.changed(Change::Tools(tool.person_id));
        self.execute(sql!("DELETE FROM approvals WHERE tool_id = $1", tool.id)).await?;
        self.execute(sql!("DELETE FROM working_sets WHERE tool_id = $1", tool.id)).await?;
        let delete = "UPDATE tools SET former_key = tool_key, tool_key = id WHERE id = $1";
        self.execute(sql!(delete, tool.id)).await.map(drop)
    }
}

const SELECT: &str = "SELECT t.id, t.vendor, t.name, t.connection_id, v.record
    FROM tools t JOIN versions v ON v.tool_id = t.id AND v.number = t.pointer
    WHERE t.person_id = $1 AND t.former_key IS NULL";
