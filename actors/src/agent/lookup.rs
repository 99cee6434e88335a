//! Reads the rows that a call is about, and refuses what the agent may not use.

use std::sync::Arc;

use graft_domain::rule::DecisionInputs;
use graft_domain::{Agent, AgentId, Connection, ConnectionId, Failure, Health, PersonId, Reason};
use graft_storage::Reads;

use super::message::Target;
use crate::connection::unusable::revoked;
use crate::error::Error;

pub(crate) async fn decision_inputs(
    rows: &mut impl Reads,
    person: PersonId,
    agent: AgentId,
    target: &Target,
) -> Result<DecisionInputs, Error> {
    let agent = live_agent(rows, person, agent).await?;
    let tool = rows.read().tool_named(person, &target.wire_name).await?;
    let tool = tool.ok_or_else(|| tool_not_found(&target.wire_name))?;
    let connection = connection_in_scope(rows, &agent, target.connection.unwrap_or(tool.connection_id)).await?;
    if connection.setup.vendor != tool.vendor {
        let message =
            format!("That connection is to {}, but this tool is for {}.", connection.setup.vendor, tool.vendor);
        return Err(Failure::new(Reason::InputInvalid, message).into());
    }
    if connection.health == Health::Revoked {
        return Err(revoked(&connection).into());
    }
    let approvals = rows.read().approvals(agent.id, tool.id).await?;
    Ok(DecisionInputs { agent, tool: Arc::new(tool), connection: Arc::new(connection), approvals })
}

/// Reads the agent's row, and fails if the agent has been revoked since its call began.
pub(crate) async fn live_agent(rows: &mut impl Reads, person: PersonId, id: AgentId) -> Result<Agent, Error> {
    let agent = rows.read().agent(person, id).await?.filter(|agent| agent.revoked_at.is_none());
    agent.ok_or_else(|| Failure::new(Reason::ApprovalWithdrawn, "This agent was revoked by its owner.").into())
}

/// Reads a connection that the agent may use. One that does not exist gets the same error as one out of scope.
pub(crate) async fn connection_in_scope(
    rows: &mut impl Reads,
    agent: &Agent,
    id: ConnectionId,
) -> Result<Connection, Error> {
    let connection = rows.read().connection(agent.person_id, id).await?.filter(|_| agent.scope.covers(id));
    connection.ok_or_else(|| {
        let message = "That connection is not in this agent's scope. find_tool lists those that are; \
                       request_connection asks for another.";
        Failure::new(Reason::ConnectionNotInScope, message).into()
    })
}

pub(super) fn tool_not_found(wire_name: &str) -> Failure {
    let name: String = wire_name.chars().take(80).collect();
    Failure::new(
        Reason::ToolNotFound,
        format!("There is no tool {name:?} for this agent. find_tool searches the toolbox."),
    )
}
