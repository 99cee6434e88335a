//! The bodies of the `connect`, `widen`, `credential` and `scope` cards.

use askama::Template;
use graft_proxy::{Proposal, Recipe};
use graft_storage::{Agent, Ask, AskState, Connection, Health, Question, Scheme, Setup};

use super::form::SetupForm;
use super::hosts::HostList;
use super::marks;
use super::record::health;
use super::secrets::{SecretInputs, credential_button};
use super::typed;
use crate::App;
use crate::pages::cards::CardBody;
use crate::pages::ui::{self, Html};
use crate::pages::{Fields, PageError};

#[derive(Template)]
#[template(path = "connections/card.html")]
struct Card<'a> {
    ask: &'a Ask,
    open: bool,
    /// The card's form if it was not accepted, and empty otherwise.
    typed: &'a Fields,
    /// The Pipedream app, where the sign-in goes through it.
    via: Option<&'a str>,
    /// The ask's connection as it is now.
    connection: Option<Connection>,
    /// The connections that the owner can give in place of a new one.
    like: Vec<Connection>,
    /// The agents that can be given the connection too.
    other_agents: Vec<Agent>,
    /// The form, or the hosts and then the inputs for secrets.
    parts: Vec<Html>,
    /// For an MCP server that has been connected, its tools that would run unasked.
    marks: Option<Html>,
}

impl<'a> Card<'a> {
    async fn new(app: &App, ask: &'a Ask, open: bool, typed: &'a Fields) -> Result<Self, PageError> {
        let via = if let Scheme::Pipedream { app } = &ask.connection.scheme { Some(app.as_str()) } else { None };
        let connection = match ask.connection_id {
            Some(id) => app.graft.read().connection(ask.person_id, id).await?,
            None => None,
        };
        let mut card = Self {
            ask,
            open,
            typed,
            via,
            connection,
            like: Vec::new(),
            other_agents: Vec::new(),
            parts: Vec::new(),
            marks: None,
        };
        if open && matches!(ask.question, Question::Connect { .. }) {
            card.like = app.graft.like_connections(ask).await?;
            card.other_agents = app.graft.read().agents(ask.person_id).await?;
            card.other_agents.retain(|agent| agent.id != ask.agent_id && agent.revoked_at.is_none());
        }
        Ok(card)
    }

    fn has_build_choice(&self) -> bool {
        self.open && !matches!(self.ask.question, Question::Credential { .. })
    }

    fn is_revoked(&self) -> bool {
        self.connection.as_ref().is_some_and(|connection| connection.health == Health::Revoked)
    }

    /// Whether the form that was not accepted had this box or radio button ticked.
    fn was_ticked(&self, name: &str, id: impl ToString) -> bool {
        self.typed.all(name).any(|value| value == id.to_string())
    }

    async fn with_form(mut self, app: &App) -> Result<CardBody, PageError> {
        let owner = app.graft.read().person(self.ask.person_id).await?.ok_or(PageError::NotFound)?;
        let proposed = typed::fields_of(&Proposal::of(&self.ask.connection));
        let values = if self.typed.optional("scheme").is_some() { self.typed } else { &proposed };
        self.parts = vec![SetupForm::html(app, &owner, &self.ask.id.to_string(), values, None).await?];
        self.taking_credential("Connect", false)
    }

    fn taking_credential(&self, approve: &'static str, popup: bool) -> Result<CardBody, PageError> {
        let action = Some(format!("/pending/{}/connect", self.ask.id));
        Ok(CardBody { approve, action, popup, ..CardBody::of(self)? })
    }
}

/// The body of a card of one of these four kinds.
pub async fn body(app: &App, ask: &Ask, open: bool, typed: &Fields) -> Result<CardBody, PageError> {
    let setup = &ask.connection;
    let mut card = Card::new(app, ask, open, typed).await?;
    match &ask.question {
        Question::Connect { pipedream_app: Some(via), .. } if open && typed.optional("scheme").is_none() => {
            let relayed = Setup { scheme: Scheme::Pipedream { app: via.clone() }, ..setup.clone() };
            card.via = Some(via.as_str());
            card.parts = vec![HostList::html(Ok(&relayed))?];
            card.taking_credential("Connect through pipedream", true)
        }
        Question::Connect { .. } if open => card.with_form(app).await,
        Question::Credential { .. } if open => {
            let connection = card.connection.as_ref().ok_or(PageError::NotFound)?;
            let secrets = SecretInputs::of_connection(app, &ask.id.to_string(), connection)?;
            card.parts = vec![HostList::html(Ok(setup))?, secrets];
            card.taking_credential(credential_button(&setup.scheme), setup.scheme.signs_in())
        }
        Question::Widen { added_hosts } => {
            let widened = Setup { hosts: [&setup.hosts[..], added_hosts].concat(), ..setup.clone() };
            card.parts.extend(open.then(|| HostList::html(Ok(&widened))).transpose()?);
            Ok(CardBody { approve: "Connect", ..CardBody::of(&card)? })
        }
        Question::Connect { .. } if setup.mcp_url.is_some() => {
            if let Some(connection) = card.connection.as_ref().filter(|it| it.health != Health::Revoked) {
                card.marks = Some(marks::section(app, connection).await?);
            }
            CardBody::of(&card)
        }
        _ => CardBody::of(&card),
    }
}

/// The body of an open `connect` card on which the owner gives a credential of their own.
pub(super) async fn form_body(app: &App, ask: &Ask) -> Result<CardBody, PageError> {
    Card::new(app, ask, true, &Fields::default()).await?.with_form(app).await
}

/// Whether the link to the docs is the recipe's, and so not the agent's claim.
fn is_recipes_link(setup: &Setup) -> bool {
    Recipe::followed_by(setup).is_some_and(|recipe| setup.docs_url.as_ref() == Some(&recipe.docs_url))
}
