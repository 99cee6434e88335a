//! The routes that accept an ask for a connection or a credential.

use axum::Router;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use graft_actors::{Accepted, Choices, Error};
use graft_storage::{AskId, Question};

use super::card::form_body;
use super::form;
use super::submit::with_form_labels;
use crate::App;
use crate::pages::{At, CHANNEL, Fields, PageError, Viewer, pending};

pub(super) fn routes() -> Router<App> {
    Router::new().route("/pending/{id}/form", get(own_credential)).route("/pending/{id}/connect", post(accept))
}

/// Shows the credential form to a person who would rather not connect through Pipedream.
async fn own_credential(viewer: Viewer, At(id): At<AskId>) -> Result<Response, PageError> {
    let ask = viewer.read().ask(viewer.id, id).await?.ok_or(PageError::NotFound)?;
    if !(matches!(ask.question, Question::Connect { .. }) && ask.is_open(viewer.now())) {
        return Ok(Redirect::to(&format!("/pending/{id}")).into_response());
    }
    pending::card_page(&viewer, &ask, form_body(&viewer.app, &ask)?).await
}

async fn accept(viewer: Viewer, At(id): At<AskId>, form: Fields) -> Result<Response, PageError> {
    match accepted(&viewer, id, &form).await {
        Err(error) => pending::refuse_answer(&viewer, id, &form, with_form_labels(error)).await,
        Ok(next) => Ok(next),
    }
}

async fn accepted(viewer: &Viewer, id: AskId, form: &Fields) -> Result<Response, Error> {
    let proposal = form.optional("scheme").map(|_| form::proposal(form)).transpose()?;
    let choices = Choices {
        proposal,
        secrets: form::secrets(form),
        approve_build: form.checked("approveBuild"),
        ..Choices::default()
    };
    let next = match viewer.app.graft.accept(viewer.id, id, CHANNEL, choices).await? {
        Accepted::Settled(_) => format!("/pending/{id}"),
        Accepted::SignIn(consent) => viewer.app.graft.consent_link(&consent),
    };
    Ok(Redirect::to(&next).into_response())
}
