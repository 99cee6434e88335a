//! The agents, and a new one.

mod access;
mod ahead;
mod authorize;
mod record;
mod result_cap;
mod scope_form;
mod setup;
mod snippets;
mod wake;

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use graft_actors::NewAgent;
use graft_storage::{Agent, Cards, Harness, Scope};

use self::record::harness_name;
use self::scope_form::ScopeForm;
use super::{Fields, PageError, Section, Viewer, ui};
use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/agents", get(list).post(create))
        .route("/agents/new", get(async |viewer: Viewer| form(&viewer, &NewAgent::default(), None).await))
        .merge(access::routes())
        .merge(ahead::routes())
        .merge(authorize::routes())
        .merge(result_cap::routes())
        .merge(setup::routes())
}

#[derive(Template)]
#[template(path = "agents/list.html")]
struct AgentsPage {
    agents: Vec<Agent>,
}

#[derive(Template)]
#[template(path = "agents/new.html")]
struct NewAgentPage<'a> {
    name: &'a str,
    harness: Harness,
    scope: ScopeForm,
    problem: Option<String>,
}

async fn list(viewer: Viewer) -> Result<Response, PageError> {
    let mut agents = viewer.read().agents(viewer.id).await?;
    agents.sort_by_key(|agent| agent.revoked_at.is_some());
    viewer.page(Section::Agents, "Agents", &AgentsPage { agents }).await
}

async fn form(viewer: &Viewer, new: &NewAgent, problem: Option<String>) -> Result<Response, PageError> {
    let scope = ScopeForm::of(&new.scope, &viewer.read().connections(viewer.id).await?);
    let page = NewAgentPage { name: &new.name, harness: new.harness, scope, problem };
    viewer.page(Section::Agents, "New agent", &page).await
}

async fn create(viewer: Viewer, fields: Fields) -> Result<Response, PageError> {
    let harness = fields.choice("harness")?.unwrap_or_default();
    let new = NewAgent { name: fields.text("name").to_owned(), harness, cards: None, scope: ScopeForm::read(&fields)? };
    match viewer.app.graft.create_agent(viewer.id, new.clone()).await {
        Ok((agent, token)) => setup::page(&viewer, &agent, Some(&token)).await,
        Err(error) => {
            let (status, problem) = PageError::from(error).into_problem()?;
            Ok((status, form(&viewer, &new, Some(problem)).await?).into_response())
        }
    }
}
