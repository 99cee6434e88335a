//! An agent's Setup tab: its token, snippets and card setting, and revoking or deleting it.

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use graft_actors::AgentChange;
use graft_storage::{ActivityFilter, ActivityKind, Agent, AgentId, Cards, Timestamp};

use super::record::{change, find, harness_name};
use super::snippets::{self, Snippet};
use super::wake::{self, WakeForm};
use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{At, Fields, PageError, Section, Viewer, done, loopback};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/agents/{id}/setup", get(show))
        .route("/agents/{id}/name", post(rename))
        .route("/agents/{id}/cards", post(set_cards))
        .route("/agents/{id}/wake", post(set_wake))
        .route("/agents/{id}/wake/test", post(wake::test))
        .route("/agents/{id}/wake/remove", post(wake::remove))
        .route("/agents/{id}/token", post(rotate_token))
        .route("/agents/{id}/revoke", post(revoke))
        .route("/agents/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "agents/setup.html")]
struct SetupPage<'a> {
    agent: &'a Agent,
    token: Option<&'a str>,
    url: String,
    snippets: [Snippet; 4],
    last_active: Option<Timestamp>,
    loopback: Html,
    wake: Html,
}

/// Renders the tab. `token` is given only right after it was made, since it is not stored.
pub(super) async fn page(viewer: &Viewer, agent: &Agent, token: Option<&str>) -> Result<Response, PageError> {
    render(viewer, agent, token, WakeForm::Unsent).await
}

async fn render(viewer: &Viewer, agent: &Agent, token: Option<&str>, sent: WakeForm) -> Result<Response, PageError> {
    let url = viewer.app.graft.url("/mcp");
    let filter = ActivityFilter { agent: Some(agent.id), ..ActivityFilter::default() };
    let recent = viewer.app.graft.activity(viewer.id, &filter, 20).await?.items;
    let page = SetupPage {
        agent,
        token,
        snippets: snippets::all(agent.harness, &url, token.unwrap_or(PLACEHOLDER)),
        url,
        last_active: recent.iter().find(|row| row.kind != ActivityKind::Answer).map(|row| row.at),
        loopback: loopback::warning(&viewer.app)?,
        wake: wake::section(viewer, agent, sent).await?,
    };
    viewer.page(Section::Agents, &agent.name, &page).await
}

async fn show(viewer: Viewer, At(id): At<AgentId>) -> Result<Response, PageError> {
    let agent = find(&viewer, id).await?;
    match agent.revoked_at {
        Some(_) => Ok(Redirect::to(&format!("/agents/{id}")).into_response()),
        None => page(&viewer, &agent, None).await,
    }
}

async fn rename(viewer: Viewer, At(id): At<AgentId>, form: Fields) -> Result<Response, PageError> {
    change(&viewer, id, AgentChange::Rename(form.text("name").to_owned()), "/setup", "Renamed.").await
}

async fn set_cards(viewer: Viewer, At(id): At<AgentId>, form: Fields) -> Result<Response, PageError> {
    let cards = form.choice("cards")?.ok_or_else(|| PageError::invalid("Choose a card setting."))?;
    change(&viewer, id, AgentChange::Cards(cards), "/setup#cards", "Card setting saved.").await
}

async fn set_wake(viewer: Viewer, At(id): At<AgentId>, form: Fields) -> Result<Response, PageError> {
    let agent = find(&viewer, id).await?;
    match wake::save(&viewer, &agent, &form).await? {
        Some((status, sent)) => Ok((status, render(&viewer, &agent, None, sent).await?).into_response()),
        None => Ok(done(&format!("/agents/{id}/setup#wake"), "Saved. Send a test to check it.")),
    }
}

async fn rotate_token(viewer: Viewer, At(id): At<AgentId>) -> Result<Response, PageError> {
    let token = viewer.app.graft.rotate_token(viewer.id, id).await?;
    page(&viewer, &find(&viewer, id).await?, Some(&token)).await
}

async fn revoke(viewer: Viewer, At(id): At<AgentId>) -> Result<Response, PageError> {
    change(&viewer, id, AgentChange::Revoke, "", "Agent revoked.").await
}

async fn delete(viewer: Viewer, At(id): At<AgentId>) -> Result<Response, PageError> {
    viewer.app.graft.delete_agent(viewer.id, id).await?;
    Ok(done("/agents", "Agent deleted."))
}

const PLACEHOLDER: &str = "YOUR_TOKEN";
