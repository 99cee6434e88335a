//! Reads the rows that a call is about, and refuses what the agent may not use.

use std::sync::Arc;

use graft_domain::rule::DecisionInputs;
use graft_domain::{
    Agent, AgentId, Connection, ConnectionId, Failure, PersonId, Reason, Tool, default_connection, fitting_connections,
};
use graft_storage::Reads;
use serde_json::{Value, json};

use super::message::Target;
use crate::connection::unusable::revoked;
use crate::error::Error;

pub(crate) async fn decision_inputs(
    rows: &mut impl Reads,
    person: PersonId,
    agent: AgentId,
    target: &Target,
) -> Result<DecisionInputs, Error> {
    Ok(find_rows(rows, person, agent, target).await?.0)
}

/// Reads a call's rows. The flag says whether its result must name its account: the agent has several at the vendor,
/// or the call falls back from the tool's own connection.
pub(super) async fn find_rows(
    rows: &mut impl Reads,
    person: PersonId,
    agent: AgentId,
    target: &Target,
) -> Result<(DecisionInputs, bool), Error> {
    let agent = live_agent(rows, person, agent).await?;
    let tool = rows.read().tool_named(person, &target.wire_name).await?;
    let tool = tool.ok_or_else(|| tool_not_found(&target.wire_name))?;
    let owned = rows.read().connections(person).await?;
    let usable = fitting_connections(&agent, &tool, &owned);
    let connection = match target.connection {
        Some(named) => usable.iter().copied().find(|connection| connection.id == named),
        None => default_connection(&agent, &tool, &owned),
    };
    let Some(connection) = connection else {
        let wanted = target.connection.unwrap_or(tool.connection_id);
        let found = owned.iter().find(|connection| connection.id == wanted && agent.scope.covers(wanted));
        return Err(with_other_accounts(why_unusable(found, &tool), &usable).into());
    };
    let names_account = usable.len() > 1 || (target.connection.is_none() && connection.id != tool.connection_id);
    let tool = tool.labelled_for(&connection.setup);
    let connection = Arc::new(connection.clone());
    let approvals = rows.read().approvals(agent.id, tool.id).await?;
    Ok((DecisionInputs { agent, tool: Arc::new(tool), connection, approvals }, names_account))
}

/// Says why a tool cannot run on a connection, which is absent if it is deleted or out of the agent's scope.
fn why_unusable(connection: Option<&Connection>, tool: &Tool) -> Failure {
    match connection {
        None => not_in_scope(),
        Some(connection) if tool.fits(&connection.setup) => revoked(connection),
        Some(connection) if connection.setup.vendor == tool.vendor => {
            Failure::new(Reason::InputInvalid, "An MCP server's tools run only on MCP servers, and no others do.")
        }
        Some(connection) => {
            let message =
                format!("That connection is to {}, but this tool is for {}.", connection.setup.vendor, tool.vendor);
            Failure::new(Reason::InputInvalid, message)
        }
    }
}

/// Adds the accounts that the agent could name instead.
fn with_other_accounts(mut failure: Failure, usable: &[&Connection]) -> Failure {
    if usable.is_empty() {
        return failure;
    }
    let names: Vec<_> = usable.iter().map(|it| format!("{} ({})", json!(it.setup.display_name), it.id)).collect();
    failure.message = format!(
        "{} Nothing ran. This agent can use: {}. If your owner means one of those, call again with its connectionId.",
        failure.message,
        names.join(", ")
    );
    let accounts = usable.iter().map(|it| json!({"connectionId": it.id, "displayName": it.setup.display_name}));
    failure.with("accounts", accounts.collect::<Value>())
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
    connection.ok_or_else(|| not_in_scope().into())
}

fn not_in_scope() -> Failure {
    let message = "That connection is not in this agent's scope, or was deleted. find_tool lists those that it has; \
                   request_connection asks for another.";
    Failure::new(Reason::ConnectionNotInScope, message)
}

pub(super) fn tool_not_found(wire_name: &str) -> Failure {
    let name: String = wire_name.chars().take(80).collect();
    Failure::new(
        Reason::ToolNotFound,
        format!("There is no tool {name:?} for this agent. find_tool searches the toolbox."),
    )
}
