//! The `connect`, `widen`, `credential` and `scope` cards.

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use graft_actors::{Accepted, Choices, Error};
use graft_storage::{Ask, AskId, Health, Question, Scheme, Setup};

use super::form::{self, HostList, SetupForm, scheme_label};
use super::submit::{Sender, for_a_person};
use crate::App;
use crate::pages::cards::Body;
use crate::pages::ui::{self, Html};
use crate::pages::{At, CHANNEL, Fields, PageError, Viewer, pending};

pub(super) fn routes() -> Router<App> {
    Router::new().route("/pending/{id}/form", get(own_credential)).route("/pending/{id}/connect", post(accept))
}

#[derive(Template)]
#[template(path = "connections/card.html")]
struct Card<'a> {
    ask: &'a Ask,
    open: bool,
    /// The Pipedream app, where the sign-in goes through it.
    via: Option<&'a str>,
    is_revoked: bool,
    /// The form, or the hosts and then the inputs for secrets.
    parts: Vec<Html>,
}

impl Card<'_> {
    fn has_build_choice(&self) -> bool {
        self.open && !matches!(self.ask.question, Question::Credential { .. })
    }
}

/// The body of a card of one of these four kinds.
pub(in crate::pages) async fn body(app: &App, ask: &Ask, open: bool) -> Result<Body, PageError> {
    let (setup, mut card) = (&ask.connection, Card { ask, open, via: None, is_revoked: false, parts: Vec::new() });
    if let Scheme::Pipedream { app } = &setup.scheme {
        card.via = Some(app);
    }
    match &ask.question {
        Question::Connect { pipedream_app: Some(via) } if open => {
            let relayed = Setup { scheme: Scheme::Pipedream { app: via.clone() }, ..setup.clone() };
            (card.via, card.parts) = (Some(via.as_str()), vec![HostList::html(Ok(&relayed))?]);
            taking_credential(&card, "Connect through pipedream", true)
        }
        Question::Connect { .. } if open => form_body(app, ask),
        Question::Credential { .. } if open => credential_body(app, card).await,
        Question::Widen { added_hosts } => {
            let widened = Setup { hosts: [&setup.hosts[..], added_hosts].concat(), ..setup.clone() };
            card.parts.extend(open.then(|| HostList::html(Ok(&widened))).transpose()?);
            Ok(Body { approve: "Connect", ..Body::of(&card)? })
        }
        _ => Body::of(&card),
    }
}

fn form_body(app: &App, ask: &Ask) -> Result<Body, PageError> {
    let form = Html::of(&SetupForm::new(app, &ask.id.to_string(), Some(&ask.connection))?)?;
    taking_credential(&Card { ask, open: true, via: None, is_revoked: false, parts: vec![form] }, "Connect", false)
}

async fn credential_body(app: &App, mut card: Card<'_>) -> Result<Body, PageError> {
    let (ask, scheme) = (card.ask, &card.ask.connection.scheme);
    let id = ask.connection_id.ok_or(PageError::NotFound)?;
    let connection = app.graft.read().connection(ask.person_id, id).await?.ok_or(PageError::NotFound)?;
    card.is_revoked = connection.health == Health::Revoked;
    card.parts =
        vec![HostList::html(Ok(&ask.connection))?, super::secret_fields(app, &ask.id.to_string(), &connection)?];
    taking_credential(&card, super::credential_button(scheme), scheme.signs_in())
}

fn taking_credential(card: &Card<'_>, approve: &'static str, popup: bool) -> Result<Body, PageError> {
    Ok(Body { approve, action: Some(format!("/pending/{}/connect", card.ask.id)), popup, ..Body::of(card)? })
}

/// The form, for someone who would rather not go through Pipedream.
async fn own_credential(viewer: Viewer, At(id): At<AskId>) -> Result<Response, PageError> {
    let ask = viewer.read().ask(viewer.id, id).await?.ok_or(PageError::NotFound)?;
    if !(matches!(ask.question, Question::Connect { .. }) && ask.is_open(viewer.now())) {
        return Ok(Redirect::to(&format!("/pending/{id}")).into_response());
    }
    pending::card_page(&viewer, &ask, form_body(&viewer.app, &ask)?).await
}

async fn accept(viewer: Viewer, sender: Sender, At(id): At<AskId>, form: Fields) -> Result<Response, PageError> {
    match accepted(&viewer, id, &form).await {
        Err(error) if sender == Sender::Browser => pending::refuse_answer(&viewer, id, for_a_person(error)).await,
        outcome => sender.answer(outcome),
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
