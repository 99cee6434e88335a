//! An ask's card: one frame, and a body for each kind.

mod body;
mod fields;
mod outcome;
mod run;

use askama::Template;
use graft_storage::{Ask, AskState, Label, Question, Timestamp};

pub(super) use self::body::CardBody;
use super::PageError;
use super::ui::{self, Html};
use crate::App;

#[derive(Template)]
#[template(path = "cards/frame.html")]
struct Frame<'a> {
    ask: &'a Ask,
    state: AskState,
    open: bool,
    destructive: bool,
    title: Html,
    body: CardBody,
    outcome: Html,
}

#[derive(Template)]
#[template(path = "cards/title.html")]
struct Title<'a> {
    ask: &'a Ask,
}

#[derive(Template)]
#[template(path = "cards/acquire.html")]
struct Acquire<'a> {
    ask: &'a Ask,
    goal: &'a str,
    open: bool,
}

/// The body of an ask's card, open or settled.
pub(super) async fn body(app: &App, ask: &Ask, now: Timestamp) -> Result<CardBody, PageError> {
    let open = ask.is_open(now);
    match &ask.question {
        Question::Run(facts) => run::body(app, ask, facts, open).await,
        Question::Acquire { goal } => CardBody::of(&Acquire { ask, goal, open }),
        Question::Connect { .. } | Question::Widen { .. } | Question::Credential { .. } | Question::Scope => {
            super::connections::card::body(app, ask, open).await
        }
    }
}

/// A whole card.
pub(super) async fn frame(app: &App, ask: &Ask, body: CardBody, now: Timestamp) -> Result<Html, PageError> {
    let state = shown_state(ask, now);
    let open = state == AskState::Open;
    let outcome = if open { Html::default() } else { outcome::render(app, ask, state).await? };
    Ok(Html::of(&Frame {
        ask,
        state,
        open,
        destructive: ask.run().is_some_and(|run| run.methods.label() == Label::Destructive),
        title: title(ask)?,
        body,
        outcome,
    })?)
}

/// The words of an ask's title.
pub(super) fn title(ask: &Ask) -> Result<Html, PageError> {
    Ok(Html::of(&Title { ask })?)
}

/// An ask past its deadline is expired, even before its actor has stored that.
pub(super) fn shown_state(ask: &Ask, now: Timestamp) -> AskState {
    if ask.state == AskState::Open && !ask.is_open(now) { AskState::Expired } else { ask.state }
}
