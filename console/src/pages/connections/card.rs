//! The bodies of the `connect`, `widen`, `credential` and `scope` cards.

use askama::Template;
use graft_storage::{Ask, Health, Question, Scheme, Setup};

use super::form::{HostList, SetupForm, credential_button, secret_fields};
use crate::App;
use crate::pages::PageError;
use crate::pages::cards::CardBody;
use crate::pages::ui::{self, Html};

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
pub async fn body(app: &App, ask: &Ask, open: bool) -> Result<CardBody, PageError> {
    let setup = &ask.connection;
    let mut card = Card { ask, open, via: None, is_revoked: false, parts: Vec::new() };
    if let Scheme::Pipedream { app } = &setup.scheme {
        card.via = Some(app);
    }
    match &ask.question {
        Question::Connect { pipedream_app: Some(via), .. } if open => {
            let relayed = Setup { scheme: Scheme::Pipedream { app: via.clone() }, ..setup.clone() };
            card.via = Some(via.as_str());
            card.parts = vec![HostList::html(Ok(&relayed))?];
            taking_credential(&card, "Connect through pipedream", true)
        }
        Question::Connect { .. } if open => form_body(app, ask),
        Question::Credential { .. } if open => credential_body(app, card).await,
        Question::Widen { added_hosts } => {
            let widened = Setup { hosts: [&setup.hosts[..], added_hosts].concat(), ..setup.clone() };
            card.parts.extend(open.then(|| HostList::html(Ok(&widened))).transpose()?);
            Ok(CardBody { approve: "Connect", ..CardBody::of(&card)? })
        }
        _ => CardBody::of(&card),
    }
}

pub(super) fn form_body(app: &App, ask: &Ask) -> Result<CardBody, PageError> {
    let form = Html::of(&SetupForm::new(app, &ask.id.to_string(), Some(&ask.connection))?)?;
    taking_credential(&Card { ask, open: true, via: None, is_revoked: false, parts: vec![form] }, "Connect", false)
}

async fn credential_body(app: &App, mut card: Card<'_>) -> Result<CardBody, PageError> {
    let ask = card.ask;
    let scheme = &card.ask.connection.scheme;
    let id = ask.connection_id.ok_or(PageError::NotFound)?;
    let connection = app.graft.read().connection(ask.person_id, id).await?.ok_or(PageError::NotFound)?;
    card.is_revoked = connection.health == Health::Revoked;
    card.parts = vec![HostList::html(Ok(&ask.connection))?, secret_fields(app, &ask.id.to_string(), &connection)?];
    taking_credential(&card, credential_button(scheme), scheme.signs_in())
}

fn taking_credential(card: &Card<'_>, approve: &'static str, popup: bool) -> Result<CardBody, PageError> {
    Ok(CardBody { approve, action: Some(format!("/pending/{}/connect", card.ask.id)), popup, ..CardBody::of(card)? })
}
