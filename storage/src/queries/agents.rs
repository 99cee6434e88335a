use serde_json::to_string;

use crate::db::sql;
use crate::{
    Agent, AgentId, Approvals, Change, Digest, PersonId, Promotion, Reader, StoreError, Timestamp, ToolId, Tx,
};

impl Reader<'_> {
    pub async fn agent(self, person: PersonId, id: AgentId) -> Result<Option<Agent>, StoreError> {
        let select = "SELECT record FROM agents WHERE person_id = $1 AND id = $2 AND deleted_at IS NULL";
        self.record(sql!(select, person, id)).await
    }

    /// A person's agents, revoked ones too, oldest first.
    pub async fn agents(self, person: PersonId) -> Result<Vec<Agent>, StoreError> {
        self.records(sql!("SELECT record FROM agents WHERE person_id = $1 AND deleted_at IS NULL ORDER BY id", person))
            .await
    }

    /// The agents that a person has deleted, which no other query finds.
    pub async fn deleted_agents(self, person: PersonId) -> Result<Vec<Agent>, StoreError> {
        self.records(sql!("SELECT record FROM agents WHERE person_id = $1 AND deleted_at IS NOT NULL", person)).await
    }

    /// The agent whose token has this digest. A revoked agent has none.
    pub async fn agent_by_token(self, token: &Digest) -> Result<Option<Agent>, StoreError> {
        self.record(sql!("SELECT record FROM agents WHERE token_hash = $1", token)).await
    }

    pub async fn approvals(self, agent: AgentId, tool: ToolId) -> Result<Approvals, StoreError> {
        let select = "SELECT record FROM approvals WHERE agent_id = $1 AND tool_id = $2";
        Ok(self.record(sql!(select, agent, tool)).await?.unwrap_or_default())
    }

    /// An agent's approvals, for every tool that has a stored row of them.
    pub async fn all_approvals(self, agent: AgentId) -> Result<Vec<(ToolId, Approvals)>, StoreError> {
        let select = "SELECT tool_id, record FROM approvals WHERE agent_id = $1 ORDER BY tool_id";
        self.rows(sql!(select, agent)).await?.iter().map(|row| Ok((row.id(0)?, row.record(1)?))).collect()
    }

    /// An agent's promoted tools, the most recently used first.
    pub async fn working_set(self, agent: AgentId) -> Result<Vec<Promotion>, StoreError> {
        let select = "SELECT tool_id, promoted_at, used_at FROM working_sets WHERE agent_id = $1
            ORDER BY used_at DESC, tool_id DESC";
        let rows = self.rows(sql!(select, agent)).await?;
        rows.iter()
            .map(|row| Ok(Promotion { tool_id: row.id(0)?, promoted_at: row.time(1)?, used_at: row.time(2)? }))
            .collect()
    }
}

impl Tx {
    pub async fn put_agent(&mut self, agent: &Agent) -> Result<(), StoreError> {
        self.changed(Change::Agent(agent.person_id, agent.id));
        let put = "INSERT INTO agents (id, person_id, record) VALUES ($1, $2, $3)
            ON CONFLICT (id) DO UPDATE SET record = $3";
        self.execute(sql!(put, agent.id, agent.person_id, to_string(agent)?)).await.map(drop)
    }

    /// Deletes a revoked agent with its approvals and its working set. Its row stays, for its name.
    pub async fn delete_agent(&mut self, agent: &Agent, now: Timestamp) -> Result<(), StoreError> {
        self.changed(Change::Agent(agent.person_id, agent.id));
        self.execute(sql!("DELETE FROM approvals WHERE agent_id = $1", agent.id)).await?;
        self.execute(sql!("DELETE FROM working_sets WHERE agent_id = $1", agent.id)).await?;
        self.execute(sql!("DELETE FROM files WHERE agent_id = $1", agent.id)).await?;
        self.execute(sql!("UPDATE agents SET deleted_at = $2 WHERE id = $1", agent.id, now)).await.map(drop)
    }

    /// Replaces an agent's token, or leaves it with none. The results that were kept for the old one are deleted.
    pub async fn set_agent_token(&mut self, agent: &Agent, token: Option<&Digest>) -> Result<(), StoreError> {
        self.changed(Change::Agent(agent.person_id, agent.id));
        self.delete_kept_results(agent.id).await?;
        self.execute(sql!("UPDATE agents SET token_hash = $2 WHERE id = $1", agent.id, token)).await.map(drop)
    }

    pub async fn put_approvals(
        &mut self,
        agent: &Agent,
        tool: ToolId,
        approvals: &Approvals,
    ) -> Result<(), StoreError> {
        self.changed(Change::Approvals(agent.person_id, agent.id));
        let put = "INSERT INTO approvals (agent_id, tool_id, record) VALUES ($1, $2, $3)
            ON CONFLICT (agent_id, tool_id) DO UPDATE SET record = $3";
        self.execute(sql!(put, agent.id, tool, to_string(approvals)?)).await.map(drop)
    }

    /// Puts a tool in the working set, or counts it as used if it is there.
    pub async fn promote(&mut self, agent: &Agent, tool: ToolId, now: Timestamp) -> Result<(), StoreError> {
        self.changed(Change::WorkingSet(agent.person_id, agent.id));
        let put = "INSERT INTO working_sets (agent_id, tool_id, promoted_at, used_at) VALUES ($1, $2, $3, $3)
            ON CONFLICT (agent_id, tool_id) DO UPDATE SET used_at = $3";
        self.execute(sql!(put, agent.id, tool, now)).await.map(drop)
    }

    pub async fn demote(&mut self, agent: &Agent, tool: ToolId) -> Result<(), StoreError> {
        if self.execute(sql!("DELETE FROM working_sets WHERE agent_id = $1 AND tool_id = $2", agent.id, tool)).await?
            > 0
        {
            self.changed(Change::WorkingSet(agent.person_id, agent.id));
        }
        Ok(())
    }
}
