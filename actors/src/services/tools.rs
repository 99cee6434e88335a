//! Moving a tool, deleting it, and changing which version is current.

use graft_domain::{ConnectionId, Health, PersonId, Timestamp, Tool, ToolId};
use graft_storage::{AskFilter, Tx};

use crate::ask::rows::{TOOL_DELETED, close_outdated};
use crate::call::rows::{may_yet_send, withdraw_calls};
use crate::error::Error;
use crate::handles::owner::OwnerHandle;
use crate::system::System;
use crate::upstream::rows::relabel;

impl OwnerHandle {
    /// Gives a tool another default connection. Each yes and each ask stays with the connection that it was for.
    pub async fn move_tool(&self, person: PersonId, tool: ToolId, connection: ConnectionId) -> Result<Tool, Error> {
        let mut tx = self.system.store.begin(person).await?;
        let mut tool = tx.read().tool(person, tool).await?.ok_or(Error::NotFound("tool"))?;
        let connection = tx.read().connection(person, connection).await?.ok_or(Error::NotFound("connection"))?;
        if connection.setup.vendor != tool.vendor {
            let message =
                format!("That connection is to {}, but this tool is for {}.", connection.setup.vendor, tool.vendor);
            return Err(Error::invalid("connectionId", message));
        }
        if !tool.fits(&connection.setup) {
            return Err(Error::invalid(
                "connectionId",
                "An MCP server's tools run only on MCP servers, and no others do.",
            ));
        }
        if connection.health == Health::Revoked {
            return Err(Error::Conflict("That connection is revoked.".to_owned()));
        }
        tool.connection_id = connection.id;
        tx.put_tool(&tool).await?;
        relabel(&mut tx, tool.clone(), false).await?;
        tx.commit().await?;
        Ok(tool)
    }

    /// Deletes a tool with all answers about it, closes its asks and cancels its approved calls. Its versions stay on
    /// disk, and a new tool of the same name goes on from their numbers.
    pub async fn delete_tool(&self, person: PersonId, tool: ToolId) -> Result<(), Error> {
        let mut tx = self.system.store.begin(person).await?;
        let tool = tx.read().tool(person, tool).await?.ok_or(Error::NotFound("tool"))?;
        delete_tool(&mut tx, &tool, self.system.now()).await?;
        Ok(tx.commit().await?)
    }
}

pub(crate) async fn delete_tool(tx: &mut Tx, tool: &Tool, now: Timestamp) -> Result<(), Error> {
    for agent in tx.read().agents(tool.person_id).await? {
        withdraw_calls(tx, &agent, Some(tool.id), |ask| may_yet_send(ask, now), TOOL_DELETED, now).await?;
    }
    tx.delete_tool(tool).await?;
    close_outdated(tx, tool.person_id, AskFilter { tool: Some(tool.id), ..AskFilter::default() }, now).await
}

/// Commits a change of a tool's current version, and closes the open asks that show other code.
pub(crate) async fn commit_pointer(system: &System, mut tx: Tx, tool: Tool) -> Result<Tool, Error> {
    close_outdated(&mut tx, tool.person_id, AskFilter { tool: Some(tool.id), ..AskFilter::default() }, system.now())
        .await?;
    tx.commit().await?;
    Ok(tool)
}
