use graft_domain::{call_life, rule};

use super::Page;
use super::ask_row;
use crate::db::sql;
use crate::{
    AgentId, Ask, AskId, AskState, CallQueue, Change, ConnectionId, Digest, PersonId, Reader, Store, StoreError,
    Timestamp, ToolId, Tx,
};

/// Which of a person's asks to list. The default is all of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct AskFilter {
    pub state: Option<AskState>,
    /// Leave the open ones out.
    pub settled: bool,
    pub agent: Option<AgentId>,
    pub connection: Option<ConnectionId>,
    pub tool: Option<ToolId>,
    pub before: Option<AskId>,
}

impl AskFilter {
    /// The open asks.
    pub fn open() -> Self {
        Self { state: Some(AskState::Open), ..Self::default() }
    }
}

/// As much of an open ask as its actor needs to keep its deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenAsk {
    pub id: AskId,
    pub person_id: PersonId,
    pub expires_at: Timestamp,
}

impl Reader<'_> {
    pub async fn ask(self, person: PersonId, id: AskId) -> Result<Option<Ask>, StoreError> {
        self.select_ask(sql!("SELECT record, sealed FROM asks WHERE person_id = $1 AND id = $2", person, id)).await
    }

    pub async fn asks(self, person: PersonId, filter: AskFilter, limit: usize) -> Result<Page<Ask, AskId>, StoreError> {
        let select = sql!("SELECT record, sealed FROM asks WHERE person_id = $1", person);
        let select = match filter.state {
            // The state is a literal and not a parameter, so that the planner can use the partial indexes.
            Some(AskState::Open) => select.then(" AND state = 'open'"),
            state => select.then_if(" AND state = ", state.map(|state| state.to_string())),
        };
        let select = select
            .then(if filter.settled { " AND state <> 'open'" } else { "" })
            .then_if(" AND agent_id = ", filter.agent)
            .then_if(" AND connection_id = ", filter.connection)
            .then_if(" AND tool_id = ", filter.tool)
            .then_if(" AND id < ", filter.before)
            .then_bind(" ORDER BY id DESC LIMIT ", limit.saturating_add(1));
        Ok(Page::cut(self.select_asks(select).await?, limit, |ask: &Ask| ask.id))
    }

    /// An agent's open asks, or those of them about one tool.
    pub async fn open_asks_of_agent(self, agent: AgentId, tool: Option<ToolId>) -> Result<Vec<Ask>, StoreError> {
        let select = sql!("SELECT record, sealed FROM asks WHERE agent_id = $1 AND state = 'open'", agent);
        self.select_asks(select.then_if(" AND tool_id = ", tool)).await
    }

    /// A person's open asks of any kind but `run`.
    pub async fn open_requests(self, person: PersonId) -> Result<Vec<Ask>, StoreError> {
        let select = "SELECT record, sealed FROM asks WHERE person_id = $1 AND state = 'open' AND tool_id IS NULL";
        self.select_asks(sql!(select, person)).await
    }

    pub async fn count_open_asks(self, person: PersonId) -> Result<usize, StoreError> {
        self.count(sql!("SELECT COUNT(*) FROM asks WHERE person_id = $1 AND state = 'open'", person)).await
    }

    pub async fn count_open_asks_of_agent(self, agent: AgentId) -> Result<usize, StoreError> {
        self.count(sql!("SELECT COUNT(*) FROM asks WHERE agent_id = $1 AND state = 'open'", agent)).await
    }

    /// How many asks are open, whoever's they are.
    pub async fn count_all_open_asks(self) -> Result<usize, StoreError> {
        self.count(sql!("SELECT COUNT(*) FROM asks WHERE state = 'open'")).await
    }

    /// Everyone's open asks.
    pub async fn all_open_asks(self) -> Result<Vec<OpenAsk>, StoreError> {
        let rows = self.rows(sql!("SELECT id, person_id, expires_at FROM asks WHERE state = 'open'")).await?;
        rows.iter().map(|row| Ok(OpenAsk { id: row.id(0)?, person_id: row.id(1)?, expires_at: row.time(2)? })).collect()
    }

    /// The open ask that raises this question.
    pub async fn open_ask(self, agent: AgentId, key: &Digest) -> Result<Option<Ask>, StoreError> {
        let select = "SELECT record, sealed FROM asks WHERE agent_id = $1 AND question_key = $2 AND state = 'open'";
        self.select_ask(sql!(select, agent, key)).await
    }

    /// The approved asks, of any kind but `run`, that raised this question. The newest is first.
    pub async fn approved_requests(self, agent: AgentId, key: &Digest) -> Result<Vec<Ask>, StoreError> {
        let select = "SELECT record, sealed FROM asks
            WHERE agent_id = $1 AND question_key = $2 AND state = 'approved' AND tool_id IS NULL ORDER BY id DESC";
        self.select_asks(sql!(select, agent, key)).await
    }

    /// The latest answer to this question that the agent has not been told, unless it has lapsed.
    pub async fn untold_answer(self, agent: AgentId, key: &Digest, now: Timestamp) -> Result<Option<Ask>, StoreError> {
        let select = "SELECT record, sealed FROM asks WHERE agent_id = $1 AND call_key = $2 AND spent = 0
            AND state IN ('approved', 'declined') AND expires_at > $3 ORDER BY id DESC LIMIT 1";
        self.select_ask(sql!(select, agent, key, now)).await
    }
}

impl Tx {
    pub async fn insert_ask(&mut self, ask: &Ask) -> Result<(), StoreError> {
        self.changed(Change::Ask(ask.person_id, ask.id));
        if ask.run().is_some() {
            // Until now, calls of its tool could be decided without looking for an identical one.
            self.changed(Change::Approvals(ask.person_id, ask.agent_id));
        }
        let insert = "INSERT INTO asks (id, person_id, agent_id, connection_id, tool_id, question_key, call_key, state,
            spent, expires_at, record, sealed, call_state, pending_until, script_id)
            VALUES ($1, $2, $3, $4, $5, $6, $7, 'open', $8, $9, $10, $11, $12, $13, $14)";
        let run = ask.run();
        let call_key =
            run.map_or_else(|| ask.key.clone(), |run| rule::call_key(run.tool_id, ask.connection_id, &run.input));
        let insert = sql!(
            insert,
            ask.id,
            ask.person_id,
            ask.agent_id,
            ask.connection_id,
            run.map(|run| run.tool_id),
            ask.key,
            call_key,
            i64::from(run.is_some()),
            ask.expires_at,
            ask_row::clear_record(ask)?,
            self.seal_ask(ask)?,
            run.map(|run| run.call.state.to_string()),
            call_life::pending_until(ask),
            ask.script()
        );
        self.execute(insert).await.map(drop)
    }

    /// The compare-and-set: stores the ask only if its row is still open, and says whether it was.
    #[must_use = "an ask that was settled meanwhile must grant nothing"]
    pub async fn update_open_ask(&mut self, ask: &Ask) -> Result<bool, StoreError> {
        let won = self.execute(ask_row::update(ask)?.then(" WHERE id = $1 AND state = 'open'")).await? == 1;
        if won {
            self.changed(Change::Ask(ask.person_id, ask.id));
            if let Some(queue) = CallQueue::of(ask).filter(|_| ask.call().is_some_and(call_life::takes_effect)) {
                self.changed(Change::Call(queue, ask.id));
            }
        }
        Ok(won)
    }

    /// Notes that the agent has been told the answers to this question, so that no later call gets them.
    pub async fn mark_answers_told(&mut self, agent: AgentId, call_key: &Digest) -> Result<(), StoreError> {
        let spend = "UPDATE asks SET spent = 1 WHERE agent_id = $1 AND call_key = $2 AND spent = 0 AND state <> 'open'";
        self.execute(sql!(spend, agent, call_key)).await.map(drop)
    }
}

impl Store {
    /// Records that a one-use link was opened, and says whether this was its first opening.
    pub async fn open_link(&self, ask: AskId, nonce: &str) -> Result<bool, StoreError> {
        let insert = "INSERT INTO opened_links (ask_id, nonce) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        Ok(self.execute(sql!(insert, ask, nonce)).await? == 1)
    }
}
