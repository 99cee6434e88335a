//! The connections: their list, one's page, and adding, editing, testing, rotating and revoking.

mod accept;
pub(super) mod card;
mod consent;
mod form;
mod gallery;
mod submit;

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use graft_actors::{ConnectionChange, Error, Tested};
use graft_storage::{Agent, Connection, ConnectionId, Health, Scheme, Secrets, Tool};

use self::form::{HostList, SetupForm, credential_button, secret_fields};
use self::submit::with_form_labels;
use super::ui::{self, Html};
use super::{At, Fields, PageError, Section, Viewer, done};
use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/connections", get(list).post(add))
        .route("/connections/new", get(add_page))
        .route("/connections/hosts", post(preview_hosts))
        .route("/connections/{id}", get(show))
        .route("/connections/{id}/edit", get(edit_page).post(edit))
        .route("/connections/{id}/test", post(test))
        .route("/connections/{id}/credential", post(rotate))
        .route("/connections/{id}/revoke", post(revoke))
        .merge(accept::routes())
        .merge(consent::routes())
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
        let tools = tools.iter().filter(|tool| tool.vendor == connection.setup.vendor);
        Self { agents: agents.cloned().collect(), tools: tools.cloned().collect(), connection }
    }

    /// The badge's class and words.
    fn health(&self) -> (&'static str, &'static str) {
        match self.connection.health {
            Health::Working => ("good", "Working"),
            Health::NotTried => ("", "Not yet tried"),
            Health::Rejected => ("warn", "Rejected"),
            Health::NeedsReconnect if self.connection.setup.scheme.signs_in() => ("warn", "Needs Reconnect"),
            Health::NeedsReconnect => ("warn", "Needs a credential"),
            Health::Revoked => ("bad", "Revoked"),
        }
    }
}

#[derive(Template)]
#[template(path = "connections/show.html")]
struct ShowPage<'a> {
    usage: ConnectionUsage,
    hosts: Html,
    secrets: Html,
    path: &'a str,
    tested: Option<Tested>,
}

#[derive(Template)]
#[template(path = "connections/edit.html")]
struct EditPage {
    /// Absent when one is being added.
    connection: Option<Connection>,
    /// Absent for a Pipedream connection, which can only be renamed.
    form: Option<Html>,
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
    let agents = viewer.read().agents(viewer.id).await?;
    let tools = viewer.read().tools(viewer.id).await?;
    let hosts = HostList::html(Ok(&connection.setup))?;
    let secrets = secret_fields(&viewer.app, "new", &connection)?;
    let page = ShowPage { usage: ConnectionUsage::of(connection, &agents, &tools), hosts, secrets, path, tested };
    viewer.page(Section::Connections, &page.usage.connection.setup.display_name, &page).await
}

async fn add_page(viewer: Viewer, query: Fields) -> Result<Response, PageError> {
    if query.optional("recipe").or(query.optional("custom")).is_none() {
        return gallery::page(viewer, query.text("q")).await;
    }
    let form = Some(Html::of(&SetupForm::new(&viewer.app, "new", None)?)?);
    viewer.page(Section::Connections, "Add a connection", &EditPage { connection: None, form }).await
}

async fn edit_page(viewer: Viewer, At(id): At<ConnectionId>) -> Result<Response, PageError> {
    let connection = find(&viewer, id).await?;
    let form = match connection.setup.scheme {
        Scheme::Pipedream { .. } => None,
        _ => Some(Html::of(&SetupForm::editing(&viewer.app, &connection.setup)?)?),
    };
    viewer.page(Section::Connections, "Edit a connection", &EditPage { connection: Some(connection), form }).await
}

async fn preview_hosts(viewer: Viewer, form: Fields) -> Result<Response, PageError> {
    Ok(axum::response::Html(form::preview(&viewer.app, &form)?.to_string()).into_response())
}

async fn add(viewer: Viewer, form: Fields) -> Result<Response, PageError> {
    let added = async {
        let made = viewer.app.graft.create_connection(viewer.id, &form::proposal(&form)?, form::secrets(&form)).await?;
        if made.setup.scheme.signs_in() {
            return to_sign_in(&viewer, made.id, Secrets::new()).await;
        }
        Ok(done(&format!("/connections/{}", made.id), "Connection added."))
    };
    Ok(added.await.map_err(with_form_labels)?)
}

async fn edit(viewer: Viewer, At(id): At<ConnectionId>, form: Fields) -> Result<Response, PageError> {
    let edited = async {
        let secrets = Some(form::secrets(&form)).filter(|secrets| !secrets.is_empty());
        let change = match form.optional("scheme") {
            Some(_) => ConnectionChange::Edit { proposal: form::proposal(&form)?.into(), secrets, seen: None },
            None => ConnectionChange::Rename(form.text("displayName").to_owned()),
        };
        changed(&viewer, id, change, "Saved.").await
    };
    Ok(edited.await.map_err(with_form_labels)?)
}

async fn rotate(viewer: Viewer, At(id): At<ConnectionId>, form: Fields) -> Result<Response, PageError> {
    let secrets = form::secrets(&form);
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

async fn test(viewer: Viewer, At(id): At<ConnectionId>, form: Fields) -> Result<Response, PageError> {
    let tested = viewer.app.graft.test_connection(viewer.id, id, form.text("path")).await?;
    show_page(&viewer, id, form.text("path"), Some(tested)).await
}

async fn changed(viewer: &Viewer, id: ConnectionId, change: ConnectionChange, notice: &str) -> Result<Response, Error> {
    viewer.app.graft.change_connection(viewer.id, id, change).await?;
    Ok(done(&format!("/connections/{id}"), notice))
}

async fn to_sign_in(viewer: &Viewer, id: ConnectionId, secrets: Secrets) -> Result<Response, Error> {
    let consent = viewer.app.graft.reconnect(viewer.id, id, secrets).await?;
    Ok(Redirect::to(&viewer.app.graft.consent_link(&consent)).into_response())
}

async fn find(viewer: &Viewer, id: ConnectionId) -> Result<Connection, PageError> {
    viewer.read().connection(viewer.id, id).await?.ok_or(PageError::NotFound)
}
