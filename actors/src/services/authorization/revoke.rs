//! Ends a grant.

use graft_domain::{AgentId, ClientGrant, GrantEvent, GrantId, PersonId, Timestamp};
use graft_storage::{StoreError, Tx};

use crate::call::rows::{may_yet_send, withdraw_calls};
use crate::error::Error;
use crate::handles::owner::OwnerHandle;

impl OwnerHandle {
    /// Ends a client's access to an agent, with its calls and streams on every node.
    pub async fn revoke_client_grant(&self, person: PersonId, agent: AgentId, id: GrantId) -> Result<(), Error> {
        let mut tx = self.system.store.begin(person).await?;
        let grant = tx.read().client_grant(person, id).await?.filter(|grant| grant.agent_id == agent);
        Ok(revoke(tx, &grant.ok_or(Error::NotFound("grant"))?, GrantEvent::Revoked, self.system.now()).await?)
    }
}

/// Ends the grant and commits. Unless the client signed out, its tokens may be in the wrong hands. A call does not record
/// which client made it, so all the agent's approved calls that have not been sent are then cancelled.
pub(super) async fn revoke(
    mut tx: Tx,
    grant: &ClientGrant,
    event: GrantEvent,
    now: Timestamp,
) -> Result<(), StoreError> {
    tx.delete_client_grant(grant).await?;
    tx.put_activity(&grant.activity(event, now)).await?;
    if event != GrantEvent::SignedOut
        && grant.tokens.is_some()
        && let Some(agent) = tx.read().agent(grant.person_id, grant.agent_id).await?
    {
        let why = "One of the agent's clients was revoked.";
        withdraw_calls(&mut tx, &agent, None, |ask| may_yet_send(ask, now), why, now).await?;
    }
    tx.commit().await
}
