//! Turns an agent's token, or an OAuth access token, into its handle.

use std::sync::Arc;

use graft_domain::{Agent, AgentAccess, Digest, Timestamp};
use tokio_util::sync::CancellationToken;

use super::known_tokens::KnownAgent;
use super::message::AgentMessage;
use crate::error::Error;
use crate::handles::agent::AgentHandle;
use crate::handles::door::AgentDoor;
use crate::services::authorization::ACCESS_PREFIX;

impl AgentDoor {
    /// Returns a handle for the agent that this token acts as, if there is one.
    pub async fn authenticate(&self, token: &str) -> Result<Option<AgentHandle>, Error> {
        let known = self.known_agent(Digest::of_token(token), token.starts_with(ACCESS_PREFIX)).await?;
        let is_valid = |known: &KnownAgent| known.expires_at.is_none_or(|end| self.system.now() < end);
        Ok(known.filter(is_valid).map(|known| self.handle(known)))
    }

    /// Returns a handle with the agent as it is now, unless the access of `earlier` has ended. A stream uses this, and
    /// so outlives the access token that opened it.
    pub async fn authenticate_again(&self, earlier: &AgentHandle) -> Result<Option<AgentHandle>, Error> {
        let known = match earlier.access() {
            AgentAccess::Token(token) => self.known_agent(token.clone(), false).await?,
            grant @ AgentAccess::Grant(_) => {
                let agent = self.system.store.read().agent_by_access(grant, self.system.now()).await?;
                self.admit(agent.map(|agent| (agent, grant.clone(), None))).await?
            }
        };
        Ok(known.map(|known| self.handle(known)))
    }

    async fn known_agent(&self, token: Digest, is_access_token: bool) -> Result<Option<KnownAgent>, Error> {
        let system = &self.system;
        let generation = system.store.generation();
        if let Some(known) = system.known_tokens.get(&token, generation) {
            return Ok(Some(known));
        }
        let found = if is_access_token {
            let found = system.store.read().agent_by_access_token(&token).await?;
            found.map(|(agent, grant, expires_at)| (agent, AgentAccess::Grant(grant), Some(expires_at)))
        } else {
            let found = system.store.read().agent_by_token(&token).await?;
            found.map(|agent| (agent, AgentAccess::Token(token.clone()), None))
        };
        let known = self.admit(found).await?;
        Ok(known.inspect(|known| system.known_tokens.insert(token, generation, known.clone())))
    }

    async fn admit(&self, found: Option<(Agent, AgentAccess, Option<Timestamp>)>) -> Result<Option<KnownAgent>, Error> {
        let Some((agent, access, expires_at)) = found else { return Ok(None) };
        let admit = |reply| AgentMessage::Admit(access.clone(), reply);
        let admission = self.system.agents.call((agent.person_id, agent.id), admit).await?;
        Ok(admission.map(|admission| KnownAgent { agent: Arc::new(agent), admission, expires_at }))
    }

    fn handle(&self, KnownAgent { agent, admission, .. }: KnownAgent) -> AgentHandle {
        AgentHandle {
            system: self.system.clone(),
            agent,
            admission,
            cancelled: CancellationToken::new(),
            reply: Arc::new(()),
            place: None,
            script: None,
        }
    }
}
