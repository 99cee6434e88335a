//! Turns an agent's token into its handle.

use std::sync::Arc;

use graft_domain::Digest;
use tokio_util::sync::CancellationToken;

use super::message::AgentMessage;
use crate::error::Error;
use crate::handles::agent::AgentHandle;
use crate::handles::door::AgentDoor;

impl AgentDoor {
    /// Returns a handle for the agent that holds this token, if any does.
    pub async fn authenticate(&self, token: &str) -> Result<Option<AgentHandle>, Error> {
        let system = &self.system;
        let token = Digest::of_token(token);
        let generation = system.store.generation();
        let (agent, admission) = match system.known_tokens.get(&token, generation) {
            Some(known) => known,
            None => {
                let Some(agent) = system.store.read().agent_by_token(&token).await? else { return Ok(None) };
                let admit = |reply| AgentMessage::Admit(token.clone(), reply);
                let Some(admission) = system.agents.call((agent.person_id, agent.id), admit).await? else {
                    return Ok(None);
                };
                let known = (Arc::new(agent), admission);
                system.known_tokens.insert(token, generation, known.clone());
                known
            }
        };
        Ok(Some(AgentHandle {
            system: system.clone(),
            agent,
            admission,
            cancelled: CancellationToken::new(),
            reply: Arc::new(()),
            place: None,
        }))
    }
}
