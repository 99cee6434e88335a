//! Moving and deleting a tool.

use graft_domain::{ConnectionId, Health, PersonId, Tool, ToolId};
use graft_storage::AskFilter;

use crate::ask::rows::{TOOL_DELETED, close_outdated};
use crate::call::rows::{may_yet_send, withdraw_calls};
use crate::error::Error;
use crate::handles::owner::OwnerHandle;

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
        if connection.health == Health::Revoked {
            return Err(Error::Conflict("That connection is revoked.".to_owned()));
        }
        tool.connection_id = connection.id;
        tx.put_tool(&tool).await?;
        tx.commit().await?;
        Ok(tool)
    }

    /// Deletes a tool with all answers about it, closes its asks and cancels its approved calls. Its versions stay on
    /// disk, and a new tool of the same name goes on from their numbers.
    pub async fn delete_tool(&self, person: PersonId, tool: ToolId) -> Result<(), Error> {
        let mut tx = self.system.store.begin(person).await?;
        let now = self.system.now();
        let tool = tx.read().tool(person, tool).await?.ok_or(Error::NotFound("tool"))?;
        for agent in tx.read().agents(person).await? {
            withdraw_calls(&mut tx, &agent, Some(tool.id), |ask| may_yet_send(ask, now), TOOL_DELETED, now).await?;
        }
        tx.delete_tool(&tool).await?;
        close_outdated(&mut tx, person, AskFilter { tool: Some(tool.id), ..AskFilter::default() }, now).await?;
        Ok(tx.commit().await?)
    }
}
