//! The routes that accept an ask for a connection or a credential.

use axum::Router;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use graft_actors::{Accepted, Choices, Error};
use graft_storage::{AskId, Question};
use http::HeaderMap;

use super::card::form_body;
use super::typed::{self, with_form_labels};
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
    pending::card_page(&viewer, &ask, form_body(&viewer.app, &ask).await?).await
}

async fn accept(viewer: Viewer, At(id): At<AskId>, headers: HeaderMap, form: Fields) -> Result<Response, PageError> {
    let choices = Choices {
        approve_build: form.checked("approveBuild"),
        share_with: form.all_parsed("shareWith")?,
        use_connection: form.parsed("connectionId")?,
        ..Choices::default()
    };
    match accepted(&viewer, id, &form, choices).await {
        Err(error) if let Some(repeated) = pending::second_press(&viewer, &error, true, &headers) => Ok(repeated),
        Err(error) => pending::refuse_answer(&viewer, id, &form, with_form_labels(error)).await,
        Ok(next) => Ok(next),
    }
}

async fn accepted(viewer: &Viewer, id: AskId, form: &Fields, mut choices: Choices) -> Result<Response, Error> {
    if choices.use_connection.is_none() {
        choices.proposal = form.optional("scheme").map(|_| typed::submitted_proposal(form)).transpose()?;
        choices.secrets = typed::secrets(form);
    }
    let next = match viewer.app.graft.accept(viewer.id, id, CHANNEL, choices).await? {
        Accepted::Settled(_) => format!("/pending/{id}"),
        Accepted::SignIn(consent) => viewer.app.graft.consent_link(&consent),
    };
    Ok(Redirect::to(&next).into_response())
}
