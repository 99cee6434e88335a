//! Publishes the hand-written tools that come with a recipe.
//!
//! Their code is Graft's own, so they need no build approval. Their calls go through the rule like any other.

use std::time::Duration;

use graft_domain::{AgentId, Connection, Failure, Tool, wire_name};
use graft_proxy::{Recipe, StarterTool};
use graft_toolbox::{BuildError, Draft, SourceFile};
use tokio::sync::Mutex;

use super::publish::approval::{BuildApproval, standing_build_approval};
use crate::error::Error;
use crate::handles::agent::AgentHandle;
use crate::system::System;

impl AgentHandle {
    /// Promotes the tools of a connection's recipe for this agent, and gives them.
    pub async fn starter_tools(&self, connection: &Connection) -> Vec<Tool> {
        publish(&self.system, connection, &[self.agent.id]).await
    }
}

/// Publishes the tools of a connection's recipe, promotes them and gives them. A tool of the same name is never
/// replaced. A failure is only logged, since the connection works without these tools.
pub(crate) async fn publish(system: &System, connection: &Connection, promote_for: &[AgentId]) -> Vec<Tool> {
    let Some(recipe) = Recipe::followed_by(&connection.setup).filter(|recipe| !recipe.tools.is_empty()) else {
        return Vec::new();
    };
    // The owner's answer and the agent that waits for it both come here, and only one of them may publish.
    static TURN: Mutex<()> = Mutex::const_new(());
    let _turn = TURN.lock().await;
    publish_missing(system, connection, recipe, promote_for).await.unwrap_or_else(|error| {
        tracing::warn!(%error, connection = %connection.id, "cannot publish a recipe's tools");
        Vec::new()
    })
}

async fn publish_missing(
    system: &System,
    connection: &Connection,
    recipe: &Recipe,
    promote_for: &[AgentId],
) -> Result<Vec<Tool>, Error> {
    let person = connection.person_id;
    let approval = standing_build_approval(system, &mut system.store.clone(), person, None, connection.id).await?;
    // A tool that an older connection lacks may be one that the owner deleted.
    let is_new = system.now().since(connection.created_at) < NEW_FOR;
    let mut tools = Vec::new();
    for starter in &recipe.tools {
        let name = wire_name(&connection.setup.vendor, &starter.name);
        let existing = system.store.read().tool_named(person, &name).await?;
        match existing {
            Some(tool) => tools.push(approval.promote_unchanged(tool, promote_for).await?),
            None if is_new => tools.push(publish_one(&approval, recipe, starter, promote_for).await?),
            None => {}
        }
    }
    Ok(tools)
}

async fn publish_one(
    approval: &BuildApproval,
    recipe: &Recipe,
    starter: &StarterTool,
    promote_for: &[AgentId],
) -> Result<Tool, Error> {
    let file = |(path, content): (&str, &str)| SourceFile { path: path.to_owned(), content: content.to_owned() };
    let draft = Draft {
        vendor: approval.connection().setup.vendor.clone(),
        name: starter.name.clone(),
        description: starter.description.clone(),
        input_schema: starter.input_schema.clone(),
        files: starter.files(recipe).into_iter().map(file).collect(),
    };
    let staged = approval.stage(draft).await.map_err(|error| match error {
        BuildError::Failed(failure) => failure,
        BuildError::Refused(refusals) => Failure::internal(format!("{} was refused: {refusals:?}", starter.name)),
    })?;
    approval.publish_staged(&starter.name, staged, false, promote_for).await
}

const NEW_FOR: Duration = Duration::from_secs(60);
