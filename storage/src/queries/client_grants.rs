use serde_json::to_string;

use crate::db::sql;
use crate::{
    Agent, AgentAccess, AgentId, Change, ClientGrant, Digest, GrantId, PersonId, Reader, StoreError, Timestamp, Tx,
};

impl Reader<'_> {
    pub async fn client_grant(self, person: PersonId, id: GrantId) -> Result<Option<ClientGrant>, StoreError> {
        self.record(sql!("SELECT record FROM client_grants WHERE person_id = $1 AND id = $2", person, id)).await
    }

    /// An agent's grants that have not expired, newest first.
    pub async fn client_grants(self, agent: AgentId, now: Timestamp) -> Result<Vec<ClientGrant>, StoreError> {
        let select = "SELECT record FROM client_grants WHERE agent_id = $1 AND expires_at > $2 ORDER BY id DESC";
        self.records(sql!(select, agent, now)).await
    }

    /// The grant that this code was issued for, even if it is used or expired.
    pub async fn grant_by_code(self, code: &Digest) -> Result<Option<ClientGrant>, StoreError> {
        self.record(sql!("SELECT record FROM client_grants WHERE code_hash = $1", code)).await
    }

    /// The grant whose refresh tokens start with this secret, even if it is expired.
    pub async fn grant_by_family(self, family: &Digest) -> Result<Option<ClientGrant>, StoreError> {
        self.record(sql!("SELECT record FROM client_grants WHERE family_hash = $1", family)).await
    }

    /// The grant of an access token, even if that is expired.
    pub async fn grant_by_access_token(self, token: &Digest) -> Result<Option<ClientGrant>, StoreError> {
        let select =
            "SELECT g.record FROM access_tokens t JOIN client_grants g ON g.id = t.grant_id WHERE t.token_hash = $1";
        self.record(sql!(select, token)).await
    }

    /// The agent that an access token acts as, with the token's grant and its expiry, which the caller must check.
    pub async fn agent_by_access_token(
        self,
        token: &Digest,
    ) -> Result<Option<(Agent, GrantId, Timestamp)>, StoreError> {
        let select = "SELECT a.record, g.id, t.expires_at FROM access_tokens t
            JOIN client_grants g ON g.id = t.grant_id JOIN agents a ON a.id = g.agent_id WHERE t.token_hash = $1";
        let row = self.row(sql!(select, token)).await?;
        row.map(|row| Ok((row.record(0)?, row.id(1)?, row.time(2)?))).transpose()
    }

    /// The agent that this access is to, unless the access has ended.
    pub async fn agent_by_access(self, access: &AgentAccess, now: Timestamp) -> Result<Option<Agent>, StoreError> {
        match access {
            AgentAccess::Token(token) => self.agent_by_token(token).await,
            AgentAccess::Grant(grant) => {
                let select = "SELECT a.record FROM client_grants g JOIN agents a ON a.id = g.agent_id
                    WHERE g.id = $1 AND g.expires_at > $2";
                self.record(sql!(select, grant, now)).await
            }
        }
    }
}

impl Tx {
    /// Stores a grant or a change to it, and drops its agent's expired ones.
    pub async fn put_client_grant(&mut self, grant: &ClientGrant, now: Timestamp) -> Result<(), StoreError> {
        let ClientGrant { id, person_id, agent_id, code, expires_at, .. } = grant;
        self.changed(Change::Agent(*person_id, *agent_id));
        let put = "INSERT INTO client_grants (id, person_id, agent_id, code_hash, family_hash, expires_at, record)
            VALUES ($1, $2, $3, $4, $5, $6, $7)
            ON CONFLICT (id) DO UPDATE SET family_hash = $5, expires_at = $6, record = $7";
        let family = grant.tokens.as_ref().map(|tokens| &tokens.family);
        self.execute(sql!(put, id, person_id, agent_id, code, family, expires_at, to_string(grant)?)).await?;
        let expired = sql!("DELETE FROM client_grants WHERE agent_id = $1 AND expires_at <= $2", agent_id, now);
        self.execute(expired).await.map(drop)
    }

    /// Stores an access token, and drops its grant's expired ones and all but the newest of the others.
    pub async fn insert_access_token(
        &mut self,
        grant: &ClientGrant,
        token: &Digest,
        expires_at: Timestamp,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        self.changed(Change::Agent(grant.person_id, grant.agent_id));
        let delete = "DELETE FROM access_tokens WHERE grant_id = $1 AND token_hash NOT IN (SELECT token_hash
            FROM access_tokens WHERE grant_id = $1 AND expires_at > $2 ORDER BY expires_at DESC LIMIT $3)";
        self.execute(sql!(delete, grant.id, now, ACCESS_TOKENS_KEPT - 1)).await?;
        let insert = "INSERT INTO access_tokens (token_hash, grant_id, expires_at) VALUES ($1, $2, $3)";
        self.execute(sql!(insert, token, grant.id, expires_at)).await.map(drop)
    }

    /// Ends a grant with all its tokens.
    pub async fn delete_client_grant(&mut self, grant: &ClientGrant) -> Result<(), StoreError> {
        self.changed(Change::Agent(grant.person_id, grant.agent_id));
        self.execute(sql!("DELETE FROM client_grants WHERE id = $1", grant.id)).await.map(drop)
    }

    /// Ends every grant of an agent.
    pub async fn delete_client_grants(&mut self, agent: &Agent) -> Result<(), StoreError> {
        self.changed(Change::Agent(agent.person_id, agent.id));
        self.execute(sql!("DELETE FROM client_grants WHERE agent_id = $1", agent.id)).await.map(drop)
    }
}

/// A refresh leaves earlier access tokens valid, since requests may be under way with them. This bounds their rows.
const ACCESS_TOKENS_KEPT: usize = 64;
