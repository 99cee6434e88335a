//! Which of an owner's accounts at a vendor an agent's call goes to.

use crate::records::{Agent, Connection, Health, Tool};

/// The accounts at a vendor that an agent can call: those in its scope that are not revoked.
pub fn usable_connections<'a>(agent: &Agent, vendor: &str, connections: &'a [Connection]) -> Vec<&'a Connection> {
    let is_usable = |connection: &&Connection| {
        connection.setup.vendor == vendor && connection.health != Health::Revoked && agent.scope.covers(connection.id)
    };
    connections.iter().filter(is_usable).collect()
}

/// Those of the agent's usable accounts that the tool can run on.
pub fn fitting_connections<'a>(agent: &Agent, tool: &Tool, connections: &'a [Connection]) -> Vec<&'a Connection> {
    let mut usable = usable_connections(agent, &tool.vendor, connections);
    usable.retain(|connection| tool.fits(&connection.setup));
    usable
}

/// Where a call goes that names no connection: to the tool's own if the agent can use it, and otherwise to the agent's
/// only usable one. Among several, Graft does not guess.
pub fn default_connection<'a>(agent: &Agent, tool: &Tool, connections: &'a [Connection]) -> Option<&'a Connection> {
    match &fitting_connections(agent, tool, connections)[..] {
        [only] => Some(only),
        several => several.iter().copied().find(|connection| connection.id == tool.connection_id),
    }
}
