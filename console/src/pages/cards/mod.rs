//! An ask's card: one frame, and a body for each kind.

mod body;
pub(super) mod choices;
mod compare;
mod fields;
pub(super) mod files;
mod outcome;
mod progress;
mod run;
mod table;
mod writes;

use std::collections::HashSet;

use askama::Template;
use graft_storage::{Ask, AskState, Question, Replacement, Setup, Timestamp};

pub(super) use self::body::CardBody;
pub(super) use self::fields::indented;
pub(super) use self::progress::can_cancel;
use super::ui::{self, Html};
use super::{Fields, PageError};
use crate::App;

#[derive(Template)]
#[template(path = "cards/frame.html")]
struct Frame<'a> {
    ask: &'a Ask,
    state: AskState,
    open: bool,
    destructive: bool,
    connections: Vec<&'a Setup>,
    asked_at: Timestamp,
    expires_at: Timestamp,
    /// What an open card has in common with its later forms, whichever of its calls are then open.
    group: String,
    title: Html,
    body: CardBody,
    outcome: Html,
}

#[derive(Template)]
#[template(path = "cards/title.html")]
struct Title<'a> {
    ask: &'a Ask,
    agent_name: &'a str,
    links_agent: bool,
    /// The connections of a script's card that has several parts. Otherwise it is empty.
    script_connections: &'a [&'a Setup],
}

#[derive(Template)]
#[template(path = "cards/acquire.html")]
struct Acquire<'a> {
    ask: &'a Ask,
    goal: &'a str,
    open: bool,
}

#[derive(Template)]
#[template(path = "cards/replace.html")]
struct Replace<'a> {
    new: &'a Replacement,
    open: bool,
}

/// The body of an ask's card, open or settled. `typed` is the card's form if it was not accepted, and empty otherwise.
pub(super) async fn body(app: &App, ask: &Ask, typed: &Fields, now: Timestamp) -> Result<CardBody, PageError> {
    let open = ask.is_open(now);
    match &ask.question {
        Question::Run(_) => run::body(app, ask, typed, now).await,
        Question::Acquire { goal } => CardBody::of(&Acquire { ask, goal, open }),
        Question::Replace(new) => CardBody::of(&Replace { new, open }),
        Question::Connect { .. } | Question::Widen { .. } | Question::Credential { .. } | Question::Scope => {
            super::connections::card::body(app, ask, open, typed).await
        }
    }
}

/// A whole card.
pub(super) async fn frame(app: &App, ask: &Ask, body: CardBody, now: Timestamp) -> Result<Html, PageError> {
    let state = shown_state(ask, now);
    let open = state == AskState::Open;
    let outcome = if open { Html::default() } else { outcome::render(app, ask, state, &body, now).await? };
    // The agent may have been renamed since it asked.
    let agent = app.graft.read().agent(ask.person_id, ask.agent_id).await?;
    let agent_name = agent.as_ref().map_or(&ask.agent_name, |agent| &agent.name);
    let subjects = body.subjects(ask).to_vec();
    let mut seen = HashSet::new();
    let connections: Vec<_> =
        subjects.iter().filter(|it| seen.insert(it.connection_id)).map(|it| &it.connection).collect();
    let script_connections = if subjects.len() > 1 { &connections[..] } else { &[] };
    let title = Html::of(&Title { ask, agent_name, links_agent: agent.is_some(), script_connections })?;
    Ok(Html::of(&Frame {
        ask,
        state,
        open,
        destructive: body.calls.as_ref().is_some_and(|calls| calls.is_destructive),
        connections,
        asked_at: body.calls.as_ref().map_or(ask.asked_at, |calls| calls.asked_at),
        expires_at: body.calls.as_ref().map_or(ask.expires_at, |calls| calls.expires_at),
        group: match (ask.script(), ask.run().zip(ask.connection_id)) {
            (Some(script), _) => script.to_string(),
            (None, Some((run, connection))) => format!("{}-{}-{connection}", ask.agent_id, run.tool_id),
            (None, None) => ask.id.to_string(),
        },
        title,
        body,
        outcome,
    })?)
}

/// The words of an ask's title.
pub(super) fn title(ask: &Ask) -> Result<Html, PageError> {
    Ok(Html::of(&Title { ask, agent_name: &ask.agent_name, links_agent: false, script_connections: &[] })?)
}

/// For a list of asks: the start of a call's input, and a badge for what became of it if it was to be sent.
pub(super) fn call_summary(ask: &Ask) -> Html {
    let mut html = Html::default();
    let Some(run) = ask.run() else { return html };
    if ask.state == AskState::Approved || run.call.yes.is_some() {
        let status = graft_adapters::call_status::status(&run.call, false);
        html.markup(r#"<span class="badge "#);
        html.markup(status.tone);
        html.markup(r#"">"#);
        html.markup(status.name);
        html.markup("</span> ");
    }
    html.markup("<code>");
    html.append(&ui::text(graft_domain::text::one_line(&run.input.to_string(), 100)));
    html.markup("</code>");
    html
}

/// An ask past its deadline is expired, even before its actor has stored that.
pub(super) fn shown_state(ask: &Ask, now: Timestamp) -> AskState {
    if ask.state == AskState::Open && !ask.is_open(now) { AskState::Expired } else { ask.state }
}
