//! An agent's and an owner's request to publish.

use graft_domain::{AgentId, ConnectionId, Failure, PersonId, Tool, ToolId, wire_name};
use graft_toolbox::Draft;
use serde_json::Value;

use super::approval::connection_for_next_version;
use super::version::Published;
use crate::agent::lookup::connection_in_scope;
use crate::error::{Error, Stop};
use crate::handles::agent::AgentHandle;
use crate::handles::owner::OwnerHandle;
use crate::services::tools::commit_pointer;
use crate::system::System;

/// A tool to publish.
#[derive(Clone)]
pub struct Publication {
    pub draft: Draft,
    /// This is ignored for a tool that exists, which keeps its default connection unless that is revoked or deleted.
    pub connection: ConnectionId,
    /// If this is given, the module is published only if a dry run with this input passes.
    pub test_input: Option<Value>,
    /// The version is labelled read-only whatever its methods, and a run stops before any request that is no read.
    pub read_only: bool,
}

impl AgentHandle {
    /// Publishes an agent's tool and promotes it, after the `acquire` ask if the agent lacks the build approval.
    pub async fn publish(&self, publication: Publication) -> Result<Published, Stop> {
        self.in_flight(|caller| async move {
            let Publication { draft, connection, test_input, read_only } = publication;
            connection_in_scope(&mut caller.system.store.clone(), &caller.agent, connection).await?;
            let connection = connection_to_build_on(&caller.system, caller.agent.person_id, &draft, connection).await?;
            if !caller.agent.build_approvals.contains(&connection) {
                // The module is checked first, so that the owner is not asked about one that would be refused anyway.
                let report = caller.system.toolbox.check(draft.files.clone(), Some(&draft.input_schema)).await?;
                if !report.refusals.is_empty() {
                    return Ok(Published::Refused(report.refusals));
                }
            }
            let goal = format!("Publish {}: {}", wire_name(&draft.vendor, &draft.name), draft.description);
            let approval = caller.build_approval(connection, &goal).await?;
            approval.publish(draft, read_only, test_input.as_ref(), &[caller.agent.id]).await
        })
        .await
    }
}

impl OwnerHandle {
    /// Publishes the owner's own tool, and promotes it for some of their agents.
    pub async fn publish_as_owner(
        &self,
        person: PersonId,
        publication: Publication,
        promote_for: &[AgentId],
    ) -> Result<Published, Error> {
        let Publication { draft, connection, test_input, read_only } = publication;
        for &agent in promote_for {
            let found = self.system.store.read().agent(person, agent).await?.filter(|agent| agent.revoked_at.is_none());
            found.ok_or_else(|| Error::invalid("promoteFor", format!("There is no agent {agent}.")))?;
        }
        let connection = connection_to_build_on(&self.system, person, &draft, connection).await?;
        let approval = self.build_approval(person, connection).await?;
        approval.publish(draft, read_only, test_input.as_ref(), promote_for).await.map_err(|stop| match stop {
            Stop::Failed(failure) => failure.into(),
            Stop::Unfinished { .. } | Stop::Awaiting { .. } | Stop::Declined { .. } => {
                Failure::internal("an owner's publish met the rule").into()
            }
        })
    }

    /// Makes an earlier, or a later, version the current one.
    pub async fn move_pointer(&self, person: PersonId, tool: ToolId, version: u32) -> Result<Tool, Error> {
        let mut tx = self.system.store.begin(person).await?;
        let mut tool = tx.read().tool(person, tool).await?.ok_or(Error::NotFound("tool"))?;
        tool.current = tx.read().version(&tool, version).await?.ok_or(Error::NotFound("version"))?;
        tx.put_tool(&tool).await?;
        commit_pointer(&self.system, tx, tool).await
    }
}

/// The connection whose build approval a draft needs: an existing tool's default one, or else the named one.
async fn connection_to_build_on(
    system: &System,
    person: PersonId,
    draft: &Draft,
    named: ConnectionId,
) -> Result<ConnectionId, Error> {
    system.store.read().connection(person, named).await?.ok_or(Error::NotFound("connection"))?;
    let existing = system.store.read().tool_named(person, &wire_name(&draft.vendor, &draft.name)).await?;
    match existing {
        Some(tool) => connection_for_next_version(&mut system.store.clone(), &tool, named).await,
        None => Ok(named),
    }
}
