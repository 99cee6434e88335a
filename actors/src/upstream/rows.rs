//! The owner's trust in a server's marks, inside the transaction of whatever changes it.

use graft_domain::{Ask, Connection, ConnectionId, RunFacts, Served, Tool};
use graft_storage::{Reads, StoreError, Tx};

/// The server's tools that can run on a connection.
pub(super) async fn served_tools(rows: &mut impl Reads, connection: &Connection) -> Result<Vec<Tool>, StoreError> {
    let mut tools = rows.read().tools(connection.person_id).await?;
    tools.retain(|tool| tool.current.served.is_some() && tool.fits(&connection.setup));
    Ok(tools)
}

/// Follows a stored change of a connection's `trustHints`. Trust accepts the marks of all present tools, but for those
/// that are [left to another account](is_left_to_another).
pub(crate) async fn follow_trust(tx: &mut Tx, connection: &Connection, was_trusted: bool) -> Result<(), StoreError> {
    let all = tx.read().connections(connection.person_id).await?;
    for tool in served_tools(tx, connection).await? {
        let accepts = connection.setup.trust_hints && !is_left_to_another(&tool, connection.id, was_trusted, &all);
        relabel(tx, tool, accepts).await?;
    }
    Ok(())
}

/// Whether trust in the account `id` must leave this tool's mark unaccepted. A vendor's accounts share their tools, so
/// accepting it would also let it run unasked on another trusted account, where it waits for the owner to see a change.
/// If the tool's own account is not trusted, any that already was may accept it.
pub(super) fn is_left_to_another(tool: &Tool, id: ConnectionId, was_trusted: bool, all: &[Connection]) -> bool {
    let mut trusted = all.iter().filter(|other| other.id != id && other.setup.trust_hints && tool.fits(&other.setup));
    tool.connection_id != id
        && tool.current.served.as_ref().is_some_and(Served::awaits_acceptance)
        && trusted.any(|other| other.id == tool.connection_id || !was_trusted)
}

/// Accepts the mark of the version that a card showed, if the card said that a yes would.
pub(crate) async fn accept_shown(tx: &mut Tx, ask: &Ask, run: &RunFacts) -> Result<(), StoreError> {
    if !ask.connection.trust_hints {
        return Ok(());
    }
    match tx.read().tool(ask.person_id, run.tool_id).await? {
        Some(tool) if tool.current.digest == run.digest => relabel(tx, tool, true).await,
        _ => Ok(()),
    }
}

/// Gives a tool the label that its own connection's trust leads to, after accepting its marks if `accepts` is set.
pub(crate) async fn relabel(tx: &mut Tx, mut tool: Tool, accepts: bool) -> Result<(), StoreError> {
    let before = tool.current.clone();
    let Some(served) = &mut tool.current.served else { return Ok(()) };
    served.is_accepted |= accepts;
    let own = tx.read().connection(tool.person_id, tool.connection_id).await?;
    let effect = served.effect(own.is_some_and(|own| own.setup.trust_hints));
    if tool.current == before && effect == before.methods.effect() {
        return Ok(());
    }
    tx.relabel(&mut tool, effect).await
}
