//! The owner's trust in a server's marks, inside the transaction of whatever changes it.

use graft_domain::{Ask, Connection, RunFacts, Tool};
use graft_storage::{Reads, StoreError, Tx};

/// The server's tools that can run on a connection.
pub(super) async fn served_tools(rows: &mut impl Reads, connection: &Connection) -> Result<Vec<Tool>, StoreError> {
    let mut tools = rows.read().tools(connection.person_id).await?;
    tools.retain(|tool| tool.current.served.is_some() && tool.fits(&connection.setup));
    Ok(tools)
}

/// Accepts the marks of all of a connection's present tools if it has `trustHints`, and of none if it has not.
pub(crate) async fn follow_trust(tx: &mut Tx, connection: &Connection) -> Result<(), StoreError> {
    for tool in served_tools(tx, connection).await? {
        // A tool has one label for all accounts, and its own connection decides that.
        if tool.connection_id == connection.id {
            set_accepted(tx, tool, connection.setup.trust_hints).await?;
        }
    }
    Ok(())
}

/// Accepts the mark of the version that a card showed, if the owner trusts the marks of the tool's server.
pub(crate) async fn accept_shown(tx: &mut Tx, ask: &Ask, run: &RunFacts) -> Result<(), StoreError> {
    let tool = tx.read().tool(ask.person_id, run.tool_id).await?;
    let awaits = |tool: &Tool| tool.current.served.as_ref().is_some_and(|served| served.awaits_acceptance());
    let Some(tool) = tool.filter(|tool| awaits(tool) && tool.current.digest == run.digest) else { return Ok(()) };
    let own = tx.read().connection(ask.person_id, tool.connection_id).await?;
    // The card said that a yes does this only if its own connection had the trust when it opened.
    if ask.connection.trust_hints && own.is_some_and(|own| own.setup.trust_hints) {
        set_accepted(tx, tool, true).await?;
    }
    Ok(())
}

async fn set_accepted(tx: &mut Tx, mut tool: Tool, is_accepted: bool) -> Result<(), StoreError> {
    let Some(served) = tool.current.served.as_mut().filter(|served| served.is_accepted != is_accepted) else {
        return Ok(());
    };
    served.is_accepted = is_accepted;
    let effect = served.effect(is_accepted);
    tx.relabel(&mut tool, effect).await
}
