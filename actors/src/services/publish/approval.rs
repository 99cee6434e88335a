//! The build approval, which an agent needs before it publishes or dry-runs a tool against a connection.

use std::sync::Arc;

use graft_domain::{
    Agent, AgentId, AskState, Connection, ConnectionId, Digest, Failure, Health, JobId, PersonId, Question, Reason,
    Timestamp, Tool,
};
use graft_storage::Reads;

use crate::agent::lookup::{connection_in_scope, live_agent};
use crate::agent::message::{AgentMessage, Raised};
use crate::ask::rows::{About, NewAsk};
use crate::connection::unusable::revoked;
use crate::error::{Error, Stop};
use crate::handles::agent::{AgentHandle, ROUNDS, unsettled};
use crate::handles::owner::OwnerHandle;
use crate::system::System;

/// Proof that tools may be built against a connection: by an agent with the build approval, or by the owner.
#[derive(Clone)]
pub struct BuildApproval {
    pub(crate) system: System,
    agent: Option<AgentId>,
    /// The agent's call that builds, with the end of its wait. Work that outlives its call has none, and cannot ask.
    pub(super) caller: Option<(AgentHandle, Timestamp)>,
    pub(super) connection: Arc<Connection>,
    /// The job that builds. It may publish once, and only while it is running.
    pub(super) job: Option<JobId>,
    /// Graft reads the connection's `apiDocument` by itself, and an agent may have proposed that URL.
    pub(crate) is_indexing: bool,
}

impl BuildApproval {
    pub fn agent(&self) -> Option<AgentId> {
        self.agent
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    pub(crate) fn for_job(self, job: JobId) -> Self {
        Self { job: Some(job), ..self }
    }

    pub(crate) fn for_indexing(self) -> Self {
        Self { is_indexing: true, ..self }
    }
}

impl AgentHandle {
    /// Returns the agent's build approval on a connection, and asks the owner if it has none. The card shows `goal`.
    pub(crate) async fn build_approval(&self, connection: ConnectionId, goal: &str) -> Result<BuildApproval, Stop> {
        let person = self.agent.person_id;
        let id = self.agent.id;
        let until = self.wait_deadline();
        let goal: String = goal.trim().chars().take(GOAL_CHARS).collect();
        let words = goal.split_whitespace().map(str::to_lowercase);
        let key = Digest::of_parts(["acquire".to_owned(), connection.to_string()].into_iter().chain(words));
        for _ in 0..ROUNDS {
            let (agent, connection) =
                agent_and_connection(&mut self.system.store.clone(), person, id, connection).await?;
            if agent.build_approvals.contains(&connection.id) {
                return Ok(BuildApproval {
                    system: self.system.clone(),
                    agent: Some(id),
                    caller: Some((self.clone(), until)),
                    connection: Arc::new(connection),
                    job: None,
                    is_indexing: false,
                });
            }
            let new = NewAsk {
                key: key.clone(),
                about: About::Connection(connection),
                question: Question::Acquire { goal: goal.clone() },
            };
            let raise = |reply| AgentMessage::Raise(Box::new(new.clone()), reply);
            if let Raised::Open(ask) = self.system.agents.call((person, id), raise).await? {
                let ask = self.wait(*ask, until).await?;
                if ask.state == AskState::Declined {
                    return Err(Stop::declined(
                        &ask,
                        "The owner declined to let this agent build a tool against that connection.",
                    ));
                }
            }
        }
        Err(unsettled().into())
    }
}

impl OwnerHandle {
    /// The owner's own right to build against one of their connections.
    pub async fn build_approval(&self, person: PersonId, connection: ConnectionId) -> Result<BuildApproval, Error> {
        standing_build_approval(&self.system, &mut self.system.store.clone(), person, None, connection).await
    }
}

/// Returns the build approval without asking, for work that outlives its call. Without an agent it is the owner's own.
pub(crate) async fn standing_build_approval(
    system: &System,
    rows: &mut impl Reads,
    person: PersonId,
    agent: Option<AgentId>,
    id: ConnectionId,
) -> Result<BuildApproval, Error> {
    let connection = match agent {
        None => buildable(rows.read().connection(person, id).await?.ok_or(Error::NotFound("connection"))?)?,
        Some(agent) => match agent_and_connection(rows, person, agent, id).await? {
            (agent, connection) if agent.build_approvals.contains(&id) => connection,
            _ => {
                let message = "This agent does not have the build approval on the tool's connection.";
                return Err(Failure::new(Reason::ApprovalWithdrawn, message).into());
            }
        },
    };
    let connection = Arc::new(connection);
    Ok(BuildApproval { system: system.clone(), agent, caller: None, connection, job: None, is_indexing: false })
}

/// The connection that a tool's next version is built against: its own, or `named` if its own is revoked or deleted.
pub(crate) async fn connection_for_next_version(
    rows: &mut impl Reads,
    tool: &Tool,
    named: ConnectionId,
) -> Result<ConnectionId, Error> {
    let own = rows.read().connection(tool.person_id, tool.connection_id).await?;
    Ok(own.filter(|own| own.health != Health::Revoked).map_or(named, |own| own.id))
}

/// Reads an agent and a connection, and checks that the agent could be approved to build against it.
async fn agent_and_connection(
    rows: &mut impl Reads,
    person: PersonId,
    agent: AgentId,
    id: ConnectionId,
) -> Result<(Agent, Connection), Error> {
    let agent = live_agent(rows, person, agent).await?;
    let connection = connection_in_scope(rows, &agent, id).await?;
    if connection.health == Health::Revoked {
        return Err(revoked(&connection).into());
    }
    Ok((agent, buildable(connection)?))
}

/// Code that could post to an MCP server could call any of its tools, past the owner's answers about each.
fn buildable(connection: Connection) -> Result<Connection, Error> {
    let message = "This connection is an MCP server, whose tools are the server's own. None can be built against it.";
    if connection.setup.mcp_url.is_some() { Err(Error::invalid("connectionId", message)) } else { Ok(connection) }
}

const GOAL_CHARS: usize = 2000;
