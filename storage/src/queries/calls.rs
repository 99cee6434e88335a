//! Finds run asks by what has become of their calls.

use std::collections::HashSet;

use super::ask_row;
use crate::db::sql;
use crate::{
    AgentId, Ask, AskId, CallQueue, CallState, Change, Digest, Hold, Reader, StoreError, Timestamp, ToolId, Tx,
};

impl Reader<'_> {
    /// Whether any call of this tool is open, under way or otherwise bears on the next.
    pub async fn has_pending_calls(self, agent: AgentId, tool: ToolId, now: Timestamp) -> Result<bool, StoreError> {
        let select = "SELECT 1 FROM asks WHERE agent_id = $1 AND tool_id = $2 AND pending_until > $3 LIMIT 1";
        Ok(self.row(sql!(select, agent, tool, now)).await?.is_some())
    }

    /// The ids of an agent's calls that may be open or uncollected: those that have ended first, then by age.
    /// One of a script's calls stands for them all.
    pub async fn pending_call_ids(self, agent: AgentId, now: Timestamp) -> Result<Vec<AskId>, StoreError> {
        let select = "SELECT id, record FROM asks WHERE agent_id = $1 AND pending_until > $2
            ORDER BY call_state IN ('waiting', 'queued', 'running'), id";
        let mut ids = Vec::new();
        let mut scripts = HashSet::new();
        for row in self.rows(sql!(select, agent, now)).await? {
            let ask: Ask = row.record(1)?;
            let is_pending = ask.call().is_some_and(|call| graft_domain::call_life::is_uncollected(call, now))
                && ask.script().is_none_or(|script| scripts.insert(script));
            ids.extend(is_pending.then_some(row.id::<AskId>(0)?));
        }
        Ok(ids)
    }

    /// The pending calls with this key, newest first.
    pub async fn identical_calls(self, agent: AgentId, key: &Digest, now: Timestamp) -> Result<Vec<Ask>, StoreError> {
        let select = "SELECT record, sealed FROM asks WHERE agent_id = $1 AND call_key = $2 AND pending_until > $3
            ORDER BY id DESC";
        self.select_asks(sql!(select, agent, key, now)).await
    }

    /// The calls of a tool that take effect and that the agent has not heard of since it made them, newest first.
    pub async fn unannounced_calls(self, agent: AgentId, tool: ToolId, now: Timestamp) -> Result<Vec<Ask>, StoreError> {
        let select = "SELECT record, sealed FROM asks
            WHERE agent_id = $1 AND tool_id = $2 AND spent = 0 AND pending_until > $3 ORDER BY id DESC";
        self.select_asks(sql!(select, agent, tool, now)).await
    }

    /// An agent's pending calls that have been answered, or those of them of one tool.
    pub async fn answered_calls(
        self,
        agent: AgentId,
        tool: Option<ToolId>,
        now: Timestamp,
    ) -> Result<Vec<Ask>, StoreError> {
        let select = "SELECT record, sealed FROM asks WHERE agent_id = $1 AND pending_until > $2 AND state <> 'open'";
        self.select_asks(sql!(select, agent, now).then_if(" AND tool_id = ", tool)).await
    }

    /// The first `limit` calls that wait for their turn, in the order in which they were made.
    pub async fn queued_calls(self, queue: CallQueue, limit: usize) -> Result<Vec<Ask>, StoreError> {
        let select = "SELECT record, sealed FROM asks
            WHERE agent_id = $1 AND connection_id = $2 AND call_state = 'queued' ORDER BY id LIMIT $3";
        self.select_asks(sql!(select, queue.1, queue.2, limit)).await
    }

    /// The calls that keep a queue from moving: one that runs, and those whose end put it on hold.
    pub async fn blocking_calls(self, queue: CallQueue, now: Timestamp) -> Result<Vec<Ask>, StoreError> {
        let select = "SELECT record, sealed FROM asks WHERE agent_id = $1 AND connection_id = $2 AND blocks_until > $3";
        self.select_asks(sql!(select, queue.1, queue.2, now)).await
    }

    /// Why a queue is on hold, with the call whose end caused it.
    pub async fn hold_on(self, queue: CallQueue, now: Timestamp) -> Result<Option<(AskId, Hold)>, StoreError> {
        let blocking = self.blocking_calls(queue, now).await?;
        let holds = blocking.iter().filter_map(|ask| Some((ask.id, ask.call()?.hold?)));
        Ok(holds.max_by_key(|(_, hold)| *hold == Hold::OutcomeUnknown))
    }

    /// The queues that have a call which is queued or running.
    pub async fn busy_queues(self) -> Result<Vec<CallQueue>, StoreError> {
        let select = "SELECT person_id, agent_id, connection_id FROM asks WHERE call_state = 'queued' UNION
            SELECT person_id, agent_id, connection_id FROM asks WHERE blocks_until IS NOT NULL AND call_state = $1";
        let mut queues = Vec::new();
        for row in self.rows(sql!(select, CallState::Running.to_string())).await? {
            queues.push(CallQueue(row.id(0)?, row.id(1)?, row.id(2)?));
        }
        Ok(queues)
    }
}

impl Tx {
    /// The compare-and-set of a call: stores the ask only if its call is still in the state `from`.
    #[must_use = "a call that moved on meanwhile must not be acted on"]
    pub async fn update_call(&mut self, ask: &Ask, from: CallState) -> Result<bool, StoreError> {
        let update = ask_row::update(ask)?.then_bind(" WHERE id = $1 AND call_state = ", from.to_string());
        let won = self.execute(update).await? == 1;
        if let Some(queue) = CallQueue::of(ask).filter(|_| won && from != CallState::Waiting) {
            self.changed(Change::Call(queue, ask.id));
        }
        Ok(won)
    }
}
