//! What a settled card says: what was recorded, by which channel and when.

use askama::Template;
use graft_storage::{Ask, AskState, Question, Timestamp};

use crate::App;
use crate::pages::PageError;
use crate::pages::ui::{self, Html};

#[derive(Template)]
#[template(path = "cards/outcome.html")]
struct CardOutcome<'a> {
    ask: &'a Ask,
    state: AskState,
    at: Timestamp,
    channel: Option<&'a str>,
    note: Option<&'a str>,
    recorded: &'static str,
    /// The answer stands until it is withdrawn on the agent's page.
    stands: bool,
    /// The card had the build choice, and the agent has that approval.
    may_build: bool,
    agent_must_go_on: bool,
}

pub(super) async fn render(app: &App, ask: &Ask, state: AskState) -> Result<Html, PageError> {
    let settlement = ask.settlement.as_ref();
    let one_call = settlement.is_some_and(|it| it.one_call);
    let is_recent = app.graft.now() < ask.expires_at;
    let found_no_call = state == AskState::Approved && is_recent && settlement.is_some_and(|it| !it.call_waiting);
    Ok(Html::of(&CardOutcome {
        ask,
        state,
        at: settlement.map_or(ask.expires_at, |it| it.at),
        channel: settlement.and_then(|it| it.channel.as_deref()),
        note: settlement.and_then(|it| it.note.as_deref()),
        recorded: recorded(&ask.question, state, one_call),
        stands: match ask.question {
            Question::Run(_) => !one_call && matches!(state, AskState::Approved | AskState::Declined),
            Question::Acquire { .. } => state == AskState::Approved,
            _ => false,
        },
        may_build: state == AskState::Approved && may_build(app, ask).await?,
        agent_must_go_on: found_no_call && ask.run().is_none(),
    })?)
}

async fn may_build(app: &App, ask: &Ask) -> Result<bool, PageError> {
    let had_choice = matches!(ask.question, Question::Connect { .. } | Question::Widen { .. } | Question::Scope);
    let Some(connection) = ask.connection_id.filter(|_| had_choice) else { return Ok(false) };
    let agent = app.graft.read().agent(ask.person_id, ask.agent_id).await?;
    Ok(agent.is_some_and(|agent| agent.build_approvals.contains(&connection)))
}

fn recorded(question: &Question, state: AskState, one_call: bool) -> &'static str {
    use AskState::{Approved, Closed, Declined, Expired, Open};
    match (state, question) {
        (Open | Expired, _) => "Nobody answered, so nothing was recorded. The agent’s next call asks again.",
        (Closed, _) => "What it showed stopped being true, so nothing was recorded.",
        (Approved, Question::Run(_)) if one_call => "Recorded: a yes for one call with this input.",
        (Approved, Question::Run(_)) => "Recorded: a standing yes for this version of the tool on this connection.",
        (Declined, Question::Run(_)) if one_call => "Recorded: a no for one call with this input.",
        (Declined, Question::Run(_)) => "Recorded: a standing no. The agent’s calls of this tool are refused.",
        (Approved, Question::Acquire { .. }) => "Recorded: the build approval for this agent and connection.",
        (Declined, Question::Acquire { .. }) => {
            "Nothing was recorded: that acquire was refused, and the next asks again."
        }
        (Approved, Question::Connect { .. }) => "The connection was made, and put in the agent’s scope.",
        (Approved, Question::Widen { .. }) => "The hosts were added to the connection.",
        (Approved, Question::Credential { .. }) => "The connection is usable again. No approval was changed.",
        (Approved, Question::Scope) => "The connection was added to the agent’s scope.",
        (Declined, _) => "That request was refused. Nothing was changed.",
    }
}
