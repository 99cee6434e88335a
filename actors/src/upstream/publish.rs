//! Publishes a version for each tool that a server has added or changed.

use std::collections::HashSet;

use futures_util::{StreamExt as _, stream};
use graft_domain::text::one_line;
use graft_domain::{
    Approvals, Connection, ConnectionId, Failure, Health, Methods, Reason, Served, SkippedTool, Tool, ToolId, Version,
    tool_key, wire_name,
};
use graft_storage::Tx;
use graft_toolbox::{BuildError, Staged};

use super::definition::Definition;
use super::names::candidates;
use super::servers::ToolList;
use crate::error::Error;
use crate::services::publish::approval::connection_for_next_version;
use crate::services::tools::{commit_pointer, delete_tool};
use crate::system::System;

/// Sets `has_added` once it stores a version, which stays even if the rest then fails.
pub(super) async fn publish(
    system: &System,
    connection: &Connection,
    list: &ToolList,
    has_added: &mut bool,
) -> Result<(), Error> {
    let mut tools = system.store.read().tools(connection.person_id).await?;
    tools.retain(|tool| tool_key(&tool.vendor) == tool_key(&connection.setup.vendor));
    let mut skipped = Vec::new();
    let mut builds = Vec::new();
    // The tools of another account at the vendor are left to that account's server, for as long as it is connected.
    let connections = system.store.read().connections(connection.person_id).await?;
    let others = connections.iter().filter(|other| other.id != connection.id && other.health != Health::Revoked);
    let others: Vec<_> = others.map(|other| other.id).collect();
    for (definition, name) in named(connection, &others, list, &tools) {
        match name {
            Some(name) => builds.push(build(system, connection, definition, name)),
            None => skipped.push(skip(definition, "Other tools have the names that Graft would give it.")),
        }
    }
    let mut built = stream::iter(builds).buffered(BUILDS_AT_ONCE);
    while let Some((definition, name, staged)) = built.next().await {
        match staged {
            _ if system.closing.is_cancelled() => {
                return Err(Failure::new(Reason::Cancelled, "Graft is stopping.").into());
            }
            Ok(Ok(staged)) => *has_added |= store(system, connection, definition, name, staged).await?,
            Ok(Err(reason)) => skipped.push(skip(definition, &reason)),
            Err(failure) => return Err(failure.into()),
        }
    }

    let mut tx = system.store.begin(connection.person_id).await?;
    let mut stored = unchanged(&mut tx, connection).await?;
    let is_gone = |tool: &&Tool| {
        tool.connection_id == connection.id
            && tool.current.served.as_ref().is_some_and(|it| list.find(&it.name).is_none())
    };
    for tool in tools.iter().filter(is_gone) {
        // A server must not be able to wipe the owner's answers by leaving a tool out for a while.
        if !has_answers(&mut tx, tool).await? {
            delete_tool(&mut tx, tool, system.now()).await?;
        }
    }
    if stored.skipped_tools.as_ref() != Some(&skipped) {
        stored.skipped_tools = Some(skipped);
        tx.put_connection(&stored).await?;
    }
    Ok(tx.commit().await?)
}

/// The definitions that may need a version, each with its name in Graft. A tool keeps the name that it has.
fn named<'a>(
    connection: &Connection,
    others: &[ConnectionId],
    list: &'a ToolList,
    tools: &[Tool],
) -> Vec<(&'a Definition, Option<String>)> {
    let vendor = &connection.setup.vendor;
    let mut taken: HashSet<_> = tools.iter().map(|tool| tool_key(&tool.name)).collect();
    let mut definitions: Vec<_> = list.tools.iter().collect();
    // A name that needs no change goes to the tool that has it at the server, whatever the list's order.
    definitions.sort_by_cached_key(|it| (candidates(vendor, &it.name)[0] != it.name, it.name.clone()));
    let mut named = Vec::new();
    for definition in definitions {
        let mut served = tools.iter().filter_map(|tool| Some((tool, tool.current.served.as_ref()?)));
        match served.find(|(tool, served)| tool.vendor == *vendor && served.name == definition.name) {
            Some((tool, served)) if served.definition == definition.digest && tool.connection_id == connection.id => {}
            Some((tool, _)) if others.contains(&tool.connection_id) => {}
            Some((tool, _)) => named.push((definition, Some(tool.name.clone()))),
            None => {
                let free = candidates(vendor, &definition.name).into_iter().find(|name| taken.insert(tool_key(name)));
                named.push((definition, free));
            }
        }
    }
    named
}

/// Checks and stages a version. The inner error is the reason why the tool is skipped.
async fn build<'a>(
    system: &System,
    connection: &Connection,
    definition: &'a Definition,
    name: String,
) -> (&'a Definition, String, Result<Result<Staged, String>, Failure>) {
    let staged = match definition.draft(&connection.setup.vendor, &name) {
        Err(reason) => Ok(Err(reason)),
        Ok(draft) => match system.toolbox.build(connection.person_id, draft).await {
            Ok(staged) => Ok(Ok(staged)),
            Err(BuildError::Refused(refusals)) => {
                Ok(Err(refusals.first().map(|it| it.message.clone()).unwrap_or_default()))
            }
            Err(BuildError::Failed(failure)) => Err(failure),
        },
    };
    (definition, name, staged)
}

/// Stores a version, and says whether it was needed.
async fn store(
    system: &System,
    connection: &Connection,
    definition: &Definition,
    name: String,
    staged: Staged,
) -> Result<bool, Error> {
    let person_id = connection.person_id;
    let mut tx = system.store.begin(person_id).await?;
    let Connection { setup, skipped_tools, .. } = unchanged(&mut tx, connection).await?;
    let existing = tx.read().tool_named(person_id, &wire_name(&setup.vendor, &name)).await?;
    let mut last_accepted = None;
    // The owner's trust covers the tools of the first list, and no later ones.
    let mut is_accepted = setup.trust_hints && skipped_tools.is_none();
    if let Some(tool) = &existing {
        let Some(served) = tool.current.served.as_ref().filter(|served| served.name == definition.name) else {
            return Ok(false);
        };
        let is_stored = served.definition == definition.digest && tool.connection_id == connection.id;
        // Another account's server must not rewrite a tool, and another node may have just stored this version.
        if is_stored || connection_for_next_version(&mut tx, tool, connection.id).await? != connection.id {
            return Ok(false);
        }
        last_accepted = if served.is_accepted { Some(tool.current.number) } else { served.last_accepted };
        is_accepted |= served.is_accepted && tool.current.digest == *staged.digest();
    }
    let served = Served {
        name: definition.name.clone(),
        definition: definition.digest.clone(),
        marked: definition.marked,
        is_accepted,
        last_accepted,
    };
    let current = Version {
        number: 0,
        digest: staged.digest().clone(),
        description: staged.description().to_owned(),
        input_schema: staged.input_schema().clone(),
        methods: Methods::of(["POST"]).labelled(served.effect(setup.trust_hints)),
        published_by: None,
        published_at: system.now(),
        imported: false,
        served: Some(served),
    };
    let id = existing.map_or_else(ToolId::generate, |tool| tool.id);
    let mut tool = Tool { id, person_id, vendor: setup.vendor, name, connection_id: connection.id, current };
    tool.current.number = tx.read().next_version(&tool).await?;
    staged.place(tool.current.number).await?;
    tx.put_tool(&tool).await?;
    commit_pointer(system, tx, tool).await.map(|_| true)
}

/// Reads the connection again, and fails if the list came from a server that is no longer its own.
async fn unchanged(tx: &mut Tx, connection: &Connection) -> Result<Connection, Error> {
    let stored = tx.read().connection(connection.person_id, connection.id).await?;
    let stored = stored.filter(|stored| stored.revision == connection.revision && stored.health != Health::Revoked);
    stored.ok_or_else(|| Error::Conflict("The connection was changed while its tools were listed.".to_owned()))
}

async fn has_answers(tx: &mut Tx, tool: &Tool) -> Result<bool, Error> {
    for agent in tx.read().agents(tool.person_id).await? {
        if tx.read().approvals(agent.id, tool.id).await? != Approvals::default() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn skip(definition: &Definition, reason: &str) -> SkippedTool {
    SkippedTool { name: one_line(&definition.name, 128), reason: one_line(reason, 300) }
}

const BUILDS_AT_ONCE: usize = 3;
