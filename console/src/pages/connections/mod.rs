//! The connections: their list, one's page, and testing, rotating, revoking and deleting.

mod accept;
pub(super) mod card;
mod consent;
mod document;
mod edit;
mod effects;
mod form;
mod gallery;
mod hosts;
mod marks;
mod record;
mod secrets;
mod typed;

use askama::Template;
use axum::Router;
use axum::response::Response;
use axum::routing::{get, post};
use graft_actors::{ConnectionChange, Error, Tested};
use graft_proxy::Recipe;
use graft_storage::{Agent, Connection, ConnectionId, Health, Scheme, Tool};

use self::hosts::HostList;
use self::record::{find, health, to_sign_in};
use self::secrets::{SecretInputs, credential_button};
use self::typed::with_form_labels;
use super::ui::{self, Html};
use super::{At, Fields, PageError, Section, Viewer, done};
use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/connections", get(list).post(edit::add))
        .route("/connections/{id}", get(show))
        .route("/connections/{id}/test", post(test))
        .route("/connections/{id}/credential", post(rotate))
        .route("/connections/{id}/revoke", post(revoke))
        .route("/connections/{id}/delete", post(delete))
        .merge(accept::routes())
        .merge(consent::routes())
        .merge(document::routes())
        .merge(edit::routes())
        .merge(effects::routes())
        .merge(marks::routes())
}

#[derive(Template)]
#[template(path = "connections/list.html")]
struct ListPage {
    rows: Vec<ConnectionUsage>,
}

/// A connection with the agents that have it in scope, and the tools that can run on it.
struct ConnectionUsage {
    connection: Connection,
    agents: Vec<Agent>,
    tools: Vec<Tool>,
}

impl ConnectionUsage {
    fn of(connection: Connection, agents: &[Agent], tools: &[Tool]) -> Self {
        let agents = agents.iter().filter(|agent| agent.revoked_at.is_none() && agent.scope.covers(connection.id));
        let tools = tools.iter().filter(|tool| tool.fits(&connection.setup));
        Self { agents: agents.cloned().collect(), tools: tools.cloned().collect(), connection }
    }
}

#[derive(Template)]
#[template(path = "connections/show.html")]
struct ShowPage<'a> {
    usage: ConnectionUsage,
    recipe: Option<&'static Recipe>,
    hosts: Html,
    secrets: Html,
    /// What its requests do, or for an MCP server which of its tools run unasked.
    effects: Html,
    document: Html,
    path: &'a str,
    tested: Option<Tested>,
}

async fn list(viewer: Viewer) -> Result<Response, PageError> {
    let agents = viewer.read().agents(viewer.id).await?;
    let tools = viewer.read().tools(viewer.id).await?;
    let mut connections = viewer.read().connections(viewer.id).await?;
    connections
        .sort_by_key(|connection| (connection.health == Health::Revoked, connection.setup.display_name.to_lowercase()));
    let rows = connections.into_iter().map(|connection| ConnectionUsage::of(connection, &agents, &tools)).collect();
    viewer.page(Section::Connections, "Connections", &ListPage { rows }).await
}

async fn show(viewer: Viewer, At(id): At<ConnectionId>) -> Result<Response, PageError> {
    show_page(&viewer, id, "", None).await
}

async fn show_page(
    viewer: &Viewer,
    id: ConnectionId,
    path: &str,
    tested: Option<Tested>,
) -> Result<Response, PageError> {
    let connection = find(viewer, id).await?;
    let effects = match connection.setup.mcp_url {
        Some(_) => marks::section(&viewer.app, &connection).await?,
        None => effects::section(&connection)?,
    };
    let agents = viewer.read().agents(viewer.id).await?;
    let tools = viewer.read().tools(viewer.id).await?;
    let page = ShowPage {
        recipe: Recipe::followed_by(&connection.setup),
        hosts: HostList::html(Ok(&connection.setup))?,
        secrets: SecretInputs::of_connection(&viewer.app, "new", &connection)?,
        effects,
        document: document::section(viewer, &connection).await?,
        usage: ConnectionUsage::of(connection, &agents, &tools),
        path,
        tested,
    };
    viewer.page(Section::Connections, &page.usage.connection.setup.display_name, &page).await
}

async fn rotate(viewer: Viewer, At(id): At<ConnectionId>, form: Fields) -> Result<Response, PageError> {
    let secrets = typed::secrets(&form);
    let outcome = match &find(&viewer, id).await?.setup.scheme {
        scheme if scheme.signs_in() => to_sign_in(&viewer, id, secrets).await,
        Scheme::None => changed(&viewer, id, ConnectionChange::Secrets(secrets), "Restored.").await,
        _ => changed(&viewer, id, ConnectionChange::Secrets(secrets), "Credential saved.").await,
    };
    Ok(outcome.map_err(with_form_labels)?)
}

async fn revoke(viewer: Viewer, At(id): At<ConnectionId>) -> Result<Response, PageError> {
    Ok(changed(&viewer, id, ConnectionChange::Revoke, "Revoked.").await?)
}

async fn delete(viewer: Viewer, At(id): At<ConnectionId>) -> Result<Response, PageError> {
    viewer.app.graft.delete_connection(viewer.id, id).await?;
    Ok(done("/connections", "Connection deleted."))
}

async fn test(viewer: Viewer, At(id): At<ConnectionId>, form: Fields) -> Result<Response, PageError> {
    let tested = viewer.app.graft.test_connection(viewer.id, id, form.text("path")).await?;
    show_page(&viewer, id, form.text("path"), Some(tested)).await
}

async fn changed(viewer: &Viewer, id: ConnectionId, change: ConnectionChange, notice: &str) -> Result<Response, Error> {
    viewer.app.graft.change_connection(viewer.id, id, change).await?;
    Ok(done(&format!("/connections/{id}"), notice))
}
