//! Reads the calls that share a card, a whole card at a time.

use std::time::Duration;

use super::Page;
use crate::db::{id_prefix, sql};
use crate::{AgentId, Ask, AskId, Hold, PersonId, Reader, ScriptId, StoreError, Timestamp};

impl Reader<'_> {
    /// The first ask of each open card, newest first. The calls of a script share a card, and so do the other calls
    /// of one agent, tool and connection.
    pub async fn open_cards(
        self,
        person: PersonId,
        before: Option<AskId>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Page<Ask, AskId>, StoreError> {
        let select = "SELECT record, sealed FROM asks WHERE id IN (
            SELECT MIN(id) FROM asks WHERE person_id = $1 AND state = 'open' AND expires_at > $2
            GROUP BY agent_id, COALESCE(script_id, connection_id), COALESCE(script_id, tool_id, id))";
        let select = sql!(select, person, now)
            .then_if(" AND id < ", before)
            .then_bind(" ORDER BY id DESC LIMIT ", limit.saturating_add(1));
        Ok(Page::cut(self.select_asks(select).await?, limit, |ask: &Ask| ask.id))
    }

    /// The calls that a script made and that asked, in any state, oldest first.
    pub async fn calls_of_script(self, agent: AgentId, script: ScriptId) -> Result<Vec<Ask>, StoreError> {
        let select = "SELECT record, sealed FROM asks WHERE script_id = $1 AND agent_id || '' = $2 ORDER BY id";
        self.select_asks(sql!(select, script, agent)).await
    }

    /// The open calls that share a card with this one, oldest first.
    pub async fn open_calls_like(self, ask: &Ask, now: Timestamp) -> Result<Vec<Ask>, StoreError> {
        let Some(run) = ask.run() else { return Ok(Vec::new()) };
        if let Some(script) = run.script {
            let mut asks = self.calls_of_script(ask.agent_id, script).await?;
            asks.retain(|other| other.is_open(now));
            return Ok(asks);
        }
        let mut asks = self.open_asks_of_agent(ask.agent_id, Some(run.tool_id)).await?;
        asks.retain(|it| it.connection_id == ask.connection_id && it.is_open(now) && it.script().is_none());
        asks.sort_by_key(|other| other.id);
        Ok(asks)
    }

    /// This call, and those of its card that the same answer or event settled, oldest first.
    pub async fn calls_settled_with(self, ask: &Ask) -> Result<Vec<Ask>, StoreError> {
        let Some((run, settlement)) = ask.run().zip(ask.settlement.as_ref()) else { return Ok(vec![ask.clone()]) };
        if let Some(script) = run.script {
            let mut asks = self.calls_of_script(ask.agent_id, script).await?;
            let ending = |ask: &Ask| (ask.state, ask.settlement.as_ref().map(|it| (it.at, it.channel.clone())));
            asks.retain(|other| ending(other) == ending(ask));
            return Ok(asks);
        }
        // An id starts with its time, and each of these calls was open at the time of the answer.
        let earliest = settlement.at - ask.expires_at.since(ask.asked_at) - CLOCK_SKEW;
        let select = "SELECT record, sealed FROM asks WHERE person_id = $1 AND id >= $2 AND id < $3 AND id <> $4
            AND agent_id || '' = $5 AND tool_id = $6 AND connection_id = $7 AND state = $8 AND record LIKE $9
            AND script_id IS NULL";
        let select = sql!(
            select,
            ask.person_id,
            id_prefix(earliest),
            id_prefix(settlement.at + CLOCK_SKEW),
            ask.id,
            ask.agent_id,
            run.tool_id,
            ask.connection_id,
            ask.state.to_string(),
            format!(r#"%"at":"{}"%"#, settlement.at)
        );
        let mut asks = self.select_asks(select).await?;
        let has_same_answer = |other: &Ask| {
            other.was_answered_once() == settlement.one_call
                && other
                    .settlement
                    .as_ref()
                    .is_some_and(|it| it.channel == settlement.channel && it.note == settlement.note)
        };
        asks.retain(has_same_answer);
        asks.push(ask.clone());
        asks.sort_by_key(|other| other.id);
        Ok(asks)
    }

    /// A person's calls whose unknown outcome holds later calls until the owner says go on, oldest first.
    pub async fn calls_that_hold(self, person: PersonId, now: Timestamp) -> Result<Vec<Ask>, StoreError> {
        let select = "SELECT record, sealed FROM asks WHERE agent_id IN (SELECT id FROM agents WHERE person_id = $1)
            AND blocks_until > $2 AND call_state = 'unknown'";
        let mut asks = self.select_asks(sql!(select, person, now)).await?;
        asks.retain(|ask| ask.call().is_some_and(|call| call.hold == Some(Hold::OutcomeUnknown)));
        asks.sort_by_key(|ask| ask.id);
        Ok(asks)
    }
}

/// How far the clocks of two nodes may differ.
const CLOCK_SKEW: Duration = Duration::from_secs(300);
