//! The reply for an ask: its own facts, and what other records say of its call.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use graft_storage::{
    AgentId, Annotations, Approvals, AskId, AskState, CallQueue, CallState, Hold, Label, Question, RunResult, ToolId,
};
use serde::Serialize;
use utoipa::ToSchema;

use super::views::{Ask, Call, Connection, each};
use super::{Operator, Problem};

/// An ask with the facts of its card.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct AskCard {
    #[serde(flatten)]
    ask: Ask,
    /// For a `run` ask, and for the new code of a `replace` ask.
    label: Option<Label>,
    annotations: Option<Annotations>,
    /// For a `run` ask.
    call: Option<Call>,
    /// For an open `connect` ask: your connections that could answer it, as its answer's `connectionId`.
    like_connections: Vec<Connection>,
    /// The secrets that the connection's scheme takes.
    secret_names: Vec<String>,
    /// Its page in the console.
    url: String,
}

/// Makes the cards of one reply. It reads each queue's hold and each tool's approvals once, however many calls share them.
pub(super) struct CardReader<'a> {
    me: &'a Operator,
    holds: HashMap<CallQueue, Option<(AskId, Hold)>>,
    approvals: HashMap<(AgentId, ToolId), Approvals>,
}

impl<'a> CardReader<'a> {
    pub(super) fn new(me: &'a Operator) -> Self {
        Self { me, holds: HashMap::new(), approvals: HashMap::new() }
    }

    pub(super) async fn card(
        &mut self,
        ask: graft_storage::Ask,
        result: Option<RunResult>,
    ) -> Result<AskCard, Problem> {
        let hold = self.hold_of(&ask).await?;
        let answer_stands = self.answer_stands(&ask).await?;
        let call = ask.call().map(|call| Call::new(call, hold, answer_stands, result));
        let label = match &ask.question {
            Question::Replace(replacement) => Some(replacement.label),
            _ => ask.run().map(|run| run.methods.label()),
        };
        let like =
            if ask.state == AskState::Open { self.me.app.graft.like_connections(&ask).await? } else { Vec::new() };
        let like_connections = each(like);
        let url = self.me.app.graft.url(&format!("/pending/{}", ask.id));
        let secret_names = ask.connection.scheme.secret_names();
        Ok(AskCard {
            ask: ask.into(),
            label,
            annotations: label.map(Label::annotations),
            call,
            like_connections,
            secret_names,
            url,
        })
    }

    /// Whether the standing yes or no that came with the ask's answer still holds, if one came with it.
    async fn answer_stands(&mut self, ask: &graft_storage::Ask) -> Result<Option<bool>, Problem> {
        let is_standing = matches!(ask.state, AskState::Approved | AskState::Declined) && !ask.was_answered_once();
        let Some((run, settlement)) = ask.run().zip(ask.settlement.as_ref()).filter(|_| is_standing) else {
            return Ok(None);
        };
        let approvals = match self.approvals.entry((ask.agent_id, run.tool_id)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(self.me.read().approvals(ask.agent_id, run.tool_id).await?),
        };
        let now = self.me.app.graft.now();
        if ask.state == AskState::Declined {
            return Ok(Some(approvals.no_at(now).is_some_and(|no| no.given.at == settlement.at)));
        }
        let mut live = approvals.yeses.iter().filter(|yes| yes.limits.is_live(now));
        Ok(Some(live.any(|yes| yes.given.ask_id == Some(ask.id) || run.call.yes == Some(yes.id()))))
    }

    /// The hold that a queued call waits behind, or that an ended call has put on later ones.
    async fn hold_of(&mut self, ask: &graft_storage::Ask) -> Result<Option<(AskId, Hold)>, Problem> {
        let Some((call, queue)) = ask.call().zip(CallQueue::of(ask)) else { return Ok(None) };
        let now = self.me.app.graft.now();
        if call.state != CallState::Queued {
            return Ok(call.hold.filter(|hold| hold.is_on(now)).map(|hold| (ask.id, hold)));
        }
        Ok(match self.holds.entry(queue) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => *unknown.insert(self.me.read().hold_on(queue, now).await?),
        })
    }
}
