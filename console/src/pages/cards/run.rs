//! The body of a `run` card.

use askama::Template;
use graft_storage::{Ask, Label, PlannedWrite, RunFacts};

use super::CardBody;
use super::fields::{Input, Truncator, indented};
use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{PageError, source};

#[derive(Template)]
#[template(path = "cards/run.html")]
struct Run<'a> {
    ask: &'a Ask,
    run: &'a RunFacts,
    open: bool,
    ask_every_time: bool,
    description: Html,
    input: Input,
    writes: Vec<Write<'a>>,
    failure: Option<Html>,
    is_cut: bool,
    /// The last approved version, if it is not the one that is asked about.
    approved_version: Option<u32>,
    diff: Option<Html>,
}

struct Write<'a> {
    planned: &'a PlannedWrite,
    url: Html,
    body: Option<Html>,
}

pub(super) async fn body(app: &App, ask: &Ask, run: &RunFacts, open: bool) -> Result<CardBody, PageError> {
    let approved_version = run.last_approved_version.filter(|version| *version != run.version);
    let diff = match approved_version {
        Some(from) if open => source::card_diff(app, ask.person_id, run.tool_id, from, run.version).await?,
        _ => None,
    };
    let mut truncator = Truncator { has_truncated: run.preview.writes.len() > MOST_WRITES };
    let writes = run.preview.writes.iter().take(MOST_WRITES).map(|planned| Write {
        planned,
        url: truncator.text(&planned.url),
        body: planned.body.as_deref().map(|body| truncator.text(&indented(body))),
    });
    CardBody::of(&Run {
        writes: writes.collect(),
        description: truncator.text(&run.description),
        input: truncator.input(&run.input),
        failure: run.preview.failure.as_deref().map(|failure| truncator.text(failure)),
        is_cut: truncator.has_truncated,
        ask_every_time: open && app.graft.read().approvals(ask.agent_id, run.tool_id).await?.ask_every_time,
        ask,
        run,
        open,
        approved_version,
        diff,
    })
}

const MOST_WRITES: usize = 10;
