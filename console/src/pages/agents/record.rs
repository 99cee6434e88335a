//! Reads and changes the agent that a page is about.

use axum::response::Response;
use graft_actors::AgentChange;
use graft_storage::{Agent, AgentId, Harness};

use crate::pages::{PageError, Viewer, done};

pub(super) async fn find(viewer: &Viewer, id: AgentId) -> Result<Agent, PageError> {
    viewer.read().agent(viewer.id, id).await?.ok_or(PageError::NotFound)
}

/// Makes a change, and redirects to the agent's page with `path_suffix` appended.
pub(super) async fn change(
    viewer: &Viewer,
    id: AgentId,
    change: AgentChange,
    path_suffix: &str,
    notice: &str,
) -> Result<Response, PageError> {
    viewer.app.graft.change_agent(viewer.id, id, change).await?;
    Ok(done(&format!("/agents/{id}{path_suffix}"), notice))
}

pub(super) fn harness_name(agent: &Agent) -> &'static str {
    match agent.harness {
        Harness::Hermes => "Hermes",
        Harness::OpenClaw => "OpenClaw",
        Harness::Other => "Other harness",
    }
}
