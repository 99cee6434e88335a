//! What a settled card says: what was recorded, by which channel and when, and whether that still stands.

use askama::Template;
use graft_storage::{Ask, AskId, AskState, CallState, Question, RunFacts, StandingYes, Timestamp};

use super::body::CardBody;
use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{PageError, limits};

#[derive(Template)]
#[template(path = "cards/outcome.html")]
struct CardOutcome<'a> {
    ask: &'a Ask,
    state: AskState,
    at: Timestamp,
    channel: Option<&'a str>,
    note: Option<&'a str>,
    answers: Vec<Recorded<'a>>,
    /// The card had the build choice, and the agent has that approval.
    may_build: bool,
    agent_must_go_on: bool,
    still_open: Option<(AskId, usize)>,
}

/// What the answer meant for one of the card's tools.
struct Recorded<'a> {
    /// Only where the card has several.
    tool: Option<&'a str>,
    words: &'static str,
    /// Absent where the answer held for no later call.
    standing: Option<Standing>,
}

/// What has become of an answer that held for later calls.
enum Standing {
    /// With its limits in words.
    Stands(Html),
    /// Its time or its calls have run out.
    Ended(Html),
    Replaced,
    Withdrawn,
}

pub(super) async fn render(
    app: &App,
    ask: &Ask,
    state: AskState,
    body: &CardBody,
    now: Timestamp,
) -> Result<Html, PageError> {
    let settlement = ask.settlement.as_ref();
    let is_approved = state == AskState::Approved;
    let found_no_call = is_approved && now < ask.expires_at && settlement.is_some_and(|it| !it.call_waiting);
    let had_build_choice = matches!(ask.question, Question::Connect { .. } | Question::Widen { .. } | Question::Scope);
    let subjects = body.subjects(ask);
    let mut answers = Vec::new();
    for ask in subjects {
        answers.push(Recorded {
            tool: ask.run().map(|run| run.tool.as_str()).filter(|_| subjects.len() > 1),
            words: recorded(ask, state, body.ask_count()),
            standing: match &ask.question {
                Question::Run(run) if (is_approved || state == AskState::Declined) && !ask.was_answered_once() => {
                    Some(standing(app, ask, run, now).await?)
                }
                Question::Acquire { .. } if is_approved && may_build(app, ask).await? => {
                    Some(Standing::Stands(Html::default()))
                }
                Question::Acquire { .. } if is_approved => Some(Standing::Withdrawn),
                _ => None,
            },
        });
    }
    Ok(Html::of(&CardOutcome {
        ask,
        state,
        at: settlement.map_or(ask.expires_at, |it| it.at),
        channel: settlement.and_then(|it| it.channel.as_deref()),
        note: settlement.and_then(|it| it.note.as_deref()),
        answers,
        may_build: is_approved && had_build_choice && may_build(app, ask).await?,
        agent_must_go_on: found_no_call && ask.run().is_none() && connection_may_work(app, ask).await?,
        still_open: body.calls.as_ref().and_then(|calls| calls.still_open),
    })?)
}

async fn standing(app: &App, ask: &Ask, run: &RunFacts, now: Timestamp) -> Result<Standing, PageError> {
    let approvals = app.graft.read().approvals(ask.agent_id, run.tool_id).await?;
    let answered_at = ask.settlement.as_ref().map(|settlement| settlement.at);
    if ask.state == AskState::Declined {
        let Some(no) = &approvals.no else { return Ok(Standing::Withdrawn) };
        let mut end = Html::default();
        if let Some(until) = no.until {
            end.markup("Until ");
            end.append(&ui::time(until));
            end.markup(".");
        }
        return Ok(match approvals.no_at(now) {
            _ if Some(no.given.at) != answered_at => Standing::Replaced,
            Some(_) => Standing::Stands(end),
            None => Standing::Ended(end),
        });
    }
    let is_its_own = |yes: &&StandingYes| yes.given.ask_id == Some(ask.id) || run.call.yes.as_ref() == Some(&yes.id());
    Ok(match approvals.yeses.iter().find(is_its_own) {
        None => Standing::Withdrawn,
        Some(yes) if yes.given.ask_id != Some(ask.id) && Some(yes.given.at) != answered_at => Standing::Replaced,
        Some(yes) if yes.limits.is_live(now) => Standing::Stands(limits::describe(&yes.limits, now)),
        Some(yes) => Standing::Ended(limits::describe(&yes.limits, now)),
    })
}

async fn may_build(app: &App, ask: &Ask) -> Result<bool, PageError> {
    let Some(connection) = ask.connection_id else { return Ok(false) };
    let agent = app.graft.read().agent(ask.person_id, ask.agent_id).await?;
    Ok(agent.is_some_and(|agent| agent.build_approvals.contains(&connection)))
}

async fn connection_may_work(app: &App, ask: &Ask) -> Result<bool, PageError> {
    let Some(id) = ask.connection_id else { return Ok(false) };
    Ok(app.graft.read().connection(ask.person_id, id).await?.is_some_and(|connection| connection.health.may_work()))
}

fn recorded(ask: &Ask, state: AskState, calls: usize) -> &'static str {
    use AskState::{Approved, Closed, Declined, Expired, Open};
    let once = ask.was_answered_once();
    match (state, &ask.question) {
        (Open | Expired, _) => "Nobody answered, so nothing was recorded. The agent’s next call asks again.",
        (Closed, Question::Run(run)) if run.call.yes.is_some() || run.call.state == CallState::Declined => {
            "Another answer of yours covered it, so nothing was recorded here."
        }
        (Closed, _) => "What it showed stopped being true, so nothing was recorded.",
        (Approved, Question::Run(_)) if once && calls > 1 => "Recorded: a yes for these calls, and no later one.",
        (Approved, Question::Run(_)) if once => "Recorded: a yes for one call with this input.",
        (Approved, Question::Run(_)) => "Recorded: a standing yes for this version of the tool on this connection.",
        (Declined, Question::Run(_)) if once && calls > 1 => "Recorded: a no for these calls, and no later one.",
        (Declined, Question::Run(_)) if once => "Recorded: a no for one call with this input.",
        (Declined, Question::Run(_)) => "Recorded: a standing no, which refuses the agent’s calls of this tool.",
        (Approved, Question::Acquire { .. }) => "Recorded: the build approval for this agent and connection.",
        (Declined, Question::Acquire { .. }) => {
            "Nothing was recorded: that acquire was refused, and the next asks again."
        }
        (Approved, Question::Connect { reused: true, .. }) => "A connection that you had was put in the agent’s scope.",
        (Approved, Question::Connect { .. }) => "The connection was made, and put in the agent’s scope.",
        (Approved, Question::Widen { .. }) => "The hosts were added to the connection.",
        (Approved, Question::Credential { .. }) => "The credential was saved. No approval was changed.",
        (Approved, Question::Scope) => "The connection was added to the agent’s scope.",
        (Approved, Question::Replace(_)) => "Recorded: the agent may publish this code once.",
        (Declined, _) => "That request was refused. Nothing was changed.",
    }
}
