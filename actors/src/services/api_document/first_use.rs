//! Makes an operation a tool when an agent first uses it.

use graft_domain::{Connection, ConnectionId, Failure, Health, Reason, Tool, tool_key, wire_name};
use graft_toolbox::BuildError;

use super::operation::StoredOperation;
use super::status::{Patience, statuses};
use crate::error::Stop;
use crate::handles::agent::AgentHandle;

impl AgentHandle {
    /// Finds a tool within the agent's scope, or else the tool that an operation of that name would become.
    pub async fn tool_or_operation(&self, wire_name: &str) -> Result<Tool, Failure> {
        match self.tool_in_scope(wire_name).await {
            Err(missing) if missing.reason == Reason::ToolNotFound => {
                let found = Box::pin(self.operation(wire_name, None)).await?;
                found.map(|(operation, connection)| operation.into_tool(&connection)).ok_or(missing)
            }
            found => found,
        }
    }

    /// Imports the operation of this name, unless a tool has the name or no document has the operation.
    pub async fn import_if_absent(&self, wire_name: &str) -> Result<(), Stop> {
        let name = wire_name.to_owned();
        self.in_flight(|caller| async move {
            if caller.system.store.read().tool_named(caller.agent.person_id, &name).await?.is_none() {
                caller.import_at_first_use(&name, None).await?;
            }
            Ok(())
        })
        .await
    }

    /// Publishes the tool of an indexed operation, after the `acquire` ask if the agent lacks the build approval. Says
    /// whether a tool of that name now exists. One that appears meanwhile is left as it is.
    pub(crate) async fn import_at_first_use(&self, name: &str, account: Option<ConnectionId>) -> Result<bool, Stop> {
        let Some((_, connection)) = self.operation(name, account).await? else { return Ok(false) };
        // The goal names no operation, so that all of a connection's first uses share one ask.
        let approval = self.build_approval(connection.id, GOAL).await?;
        // The wait may have been long, and a draft holds only for the settings that it was made with.
        let Some((operation, _)) = self.operation_among(&[approval.connection()], name).await? else {
            return Ok(false);
        };
        let planned = operation.plan(&approval.connection().setup);
        let own_name = operation.draft.name.clone();
        let mut staged = match approval.stage(operation.draft).await {
            Ok(staged) => staged,
            Err(BuildError::Failed(failure)) => return Err(failure.into()),
            Err(BuildError::Refused(refusals)) => {
                let first = refusals.first().map(ToString::to_string).unwrap_or_default();
                let message = format!("That operation cannot become a tool, since the check refused it: {first}");
                return Err(Failure::new(Reason::AcquireFailed, message).into());
            }
        };
        staged.declare(planned.effect);
        approval.tighten(planned.rule.into_iter().collect()).await?;
        approval.publish_if_absent(&own_name, staged).await?;
        Ok(true)
    }

    /// The operation of this name, from the named account if that has it, or else from the oldest one that does.
    async fn operation(
        &self,
        name: &str,
        account: Option<ConnectionId>,
    ) -> Result<Option<(StoredOperation, Connection)>, Failure> {
        let key = tool_key(name);
        let connections = self.connections_in_scope().await?;
        let is_usable = |connection: &&Connection| {
            connection.health != Health::Revoked && key.starts_with(&tool_key(&wire_name(&connection.setup.vendor, "")))
        };
        let mut usable: Vec<&Connection> = connections.iter().filter(is_usable).collect();
        usable.sort_by_key(|connection| Some(connection.id) != account);
        self.operation_among(&usable, name).await
    }

    async fn operation_among(
        &self,
        connections: &[&Connection],
        name: &str,
    ) -> Result<Option<(StoredOperation, Connection)>, Failure> {
        let documents = statuses(&self.system, self.agent.person_id, connections, Patience::FirstReading).await?;
        let mut indexed = Vec::new();
        for (connection, status) in &documents {
            indexed.extend(status.contents.is_some().then_some(*connection));
        }
        let found = StoredOperation::find(&self.system.store, &indexed, name).await?;
        if found.is_none() && documents.iter().any(|(_, status)| status.contents.is_none() && status.is_reading) {
            let message = "That vendor's API document is still being read. Nothing ran; call again in a moment.";
            return Err(Failure::new(Reason::RateLimited, message));
        }
        Ok(found.map(|(operation, connection)| (operation, connection.clone())))
    }
}

const GOAL: &str = "Use the operations of this connection's API document as tools.";
