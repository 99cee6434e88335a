//! Adding a connection, and editing its settings.

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use graft_actors::{ConnectionChange, Error};
use graft_proxy::{Proposal, Recipe};
use graft_storage::{Connection, ConnectionId, Health, Scheme, Secrets};
use secrecy::ExposeSecret;

use super::form::SetupForm;
use super::gallery;
use super::record::{find, to_sign_in};
use super::typed::{self, with_form_labels};
use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{At, Fields, PageError, Section, Viewer, done};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/connections/new", get(add_page))
        .route("/connections/hosts", post(redraw))
        .route("/connections/{id}/edit", get(edit_page).post(edit))
}

#[derive(Template)]
#[template(path = "connections/edit.html")]
struct EditPage<'a> {
    /// Absent when one is being added.
    connection: Option<&'a Connection>,
    recipe: Option<&'static Recipe>,
    /// Absent for a Pipedream connection, which can only be renamed.
    form: Option<Html>,
    /// The name of the refused input, and why the form was refused.
    problem: Option<(String, String)>,
}

async fn add_page(viewer: Viewer, query: Fields) -> Result<Response, PageError> {
    let proposal = match query.optional("recipe") {
        Some(name) => Proposal::of_recipe(Recipe::named(name).ok_or(PageError::NotFound)?),
        None if query.optional("custom").is_some() => Proposal { scheme: "bearer".to_owned(), ..Proposal::default() },
        None if query.optional("mcp").is_some() => {
            Proposal { mcp_url: Some(String::new()), scheme: Scheme::McpOauth.name().to_owned(), ..Proposal::default() }
        }
        None => return gallery::page(viewer, query.text("q")).await,
    };
    page(&viewer, None, &typed::fields_of(&proposal), None).await
}

async fn edit_page(viewer: Viewer, At(id): At<ConnectionId>) -> Result<Response, PageError> {
    let connection = find(&viewer, id).await?;
    page(&viewer, Some(&connection), &typed::fields_of(&Proposal::of(&connection.setup)), None).await
}

async fn page(
    viewer: &Viewer,
    connection: Option<&Connection>,
    values: &Fields,
    problem: Option<(String, String)>,
) -> Result<Response, PageError> {
    let (id, title) = if connection.is_some() { ("edit", "Edit a connection") } else { ("new", "Add a connection") };
    let form = match connection.map(|connection| &connection.setup.scheme) {
        Some(Scheme::Pipedream { .. }) => None,
        _ => Some(SetupForm::html(&viewer.app, &viewer.caller.person, id, values, connection).await?),
    };
    let recipe = values.optional("recipe").and_then(Recipe::named);
    viewer.page(Section::Connections, title, &EditPage { connection, recipe, form, problem }).await
}

/// Draws a form again while it is being filled in. Its script takes the parts that depend on the other fields.
async fn redraw(viewer: Viewer, form: Fields) -> Result<Response, PageError> {
    let html = SetupForm::html(&viewer.app, &viewer.caller.person, form.text("formId"), &form, None).await?;
    Ok(axum::response::Html(html.to_string()).into_response())
}

pub(super) async fn add(viewer: Viewer, form: Fields) -> Result<Response, PageError> {
    let added = async {
        let proposal = typed::submitted_proposal(&form)?;
        let made = viewer.app.graft.create_connection(viewer.id, &proposal, typed::secrets(&form)).await?;
        if made.setup.scheme.signs_in() {
            return to_sign_in(&viewer, made.id, Secrets::new()).await;
        }
        Ok(done(&format!("/connections/{}", made.id), "Connection added."))
    };
    match added.await {
        Ok(next) => Ok(next),
        Err(error) => refuse(&viewer, None, &form, error).await,
    }
}

async fn edit(viewer: Viewer, At(id): At<ConnectionId>, form: Fields) -> Result<Response, PageError> {
    let before = find(&viewer, id).await?;
    match save(&viewer, &before, &form).await {
        Ok(next) => Ok(next),
        // The form is drawn for the settings as they are now, and its script fills in again what was changed.
        Err(error @ Error::Conflict(_)) => {
            let now = find(&viewer, id).await?;
            refuse(&viewer, Some(&now), &typed::fields_of(&Proposal::of(&now.setup)), error).await
        }
        Err(error) => refuse(&viewer, Some(&before), &form, error).await,
    }
}

async fn save(viewer: &Viewer, before: &Connection, form: &Fields) -> Result<Response, Error> {
    let mut secrets = typed::secrets(form);
    // The form shows the stored client id, which is no new secret.
    secrets
        .retain(|name, value| name != "clientId" || Some(value.expose_secret()) != before.oauth_client_id.as_deref());
    let change = match form.optional("scheme") {
        Some(_) => ConnectionChange::Edit {
            proposal: Proposal {
                effects: before.setup.effects.clone(),
                trust_hints: before.setup.trust_hints,
                ..typed::submitted_proposal(form)?
            }
            .into(),
            secrets: Some(secrets).filter(|secrets| !secrets.is_empty()),
            seen: form.optional("seen").and_then(|seen| serde_json::from_value(seen.into()).ok()),
        },
        None => ConnectionChange::Rename(form.text("displayName").to_owned()),
    };
    let after = viewer.app.graft.change_connection(viewer.id, before.id, change).await?;
    if after.setup.scheme.signs_in() && after.health == Health::NeedsReconnect && before.health != after.health {
        return to_sign_in(viewer, before.id, Secrets::new()).await;
    }
    Ok(done(&format!("/connections/{}", before.id), "Saved."))
}

async fn refuse(
    viewer: &Viewer,
    connection: Option<&Connection>,
    values: &Fields,
    error: Error,
) -> Result<Response, PageError> {
    let field = if let Error::Invalid { field, .. } = &error { field.clone() } else { String::new() };
    let (status, problem) = PageError::from(with_form_labels(error)).into_problem()?;
    Ok((status, page(viewer, connection, values, Some((field, problem))).await?).into_response())
}
