//! Where agents are woken, and the settled asks that they have yet to be woken for.

use secrecy::ExposeSecret;
use serde_json::{json, to_string};

use crate::db::{Row, sql};
use crate::{AgentId, Ask, AskId, Delivery, PersonId, Reader, Store, StoreError, Timestamp, Tx, Wake, WakeTarget};

/// An agent's wake, with how its tries have gone.
#[derive(Clone, Debug)]
pub struct WakeState {
    pub wake: Wake,
    /// This many tries in a row have failed.
    pub failures: usize,
    pub last_delivery: Option<Delivery>,
    due_at: Timestamp,
    leased_until: Timestamp,
}

/// A settled ask that its agent has not been woken for. A call's input and preview are left out.
#[derive(Clone, Debug)]
pub struct OwedAsk {
    pub ask: Ask,
    /// One of the agent's own calls has brought it the outcome.
    pub is_told: bool,
}

impl WakeState {
    /// No try may begin before this time, because one is under way or has just failed.
    pub fn free_at(&self) -> Timestamp {
        self.due_at.max(self.leased_until)
    }

    fn of(row: &Row) -> Result<Self, StoreError> {
        Ok(Self {
            wake: row.record(0)?,
            failures: usize::try_from(row.int(1)?).unwrap_or_default(),
            due_at: row.time(2)?,
            leased_until: row.time(3)?,
            last_delivery: row.optional_text(4)?.map(|text| serde_json::from_str(&text)).transpose()?,
        })
    }
}

impl Reader<'_> {
    pub async fn wake(self, person: PersonId, agent: AgentId) -> Result<Option<WakeState>, StoreError> {
        let select = sql!(SELECT, person, agent).then(" WHERE person_id = $1 AND id = $2");
        self.row(select).await?.as_ref().map(WakeState::of).transpose()
    }

    pub async fn wake_target(self, wake: &Wake) -> Result<Option<WakeTarget>, StoreError> {
        let vault = self.store.vault();
        let row = self.row(sql!("SELECT sealed FROM wakes WHERE id = $1", wake.agent_id)).await?;
        row.map(|row| vault.open_json(&binding(wake), &row.text(0)?)).transpose()
    }

    /// Everyone's wakes that have an ask to tell of.
    pub async fn owed_wakes(self) -> Result<Vec<WakeState>, StoreError> {
        let select = sql!(SELECT).then(" WHERE id IN (SELECT agent_id FROM owed_wakes)");
        self.rows(select).await?.iter().map(WakeState::of).collect()
    }

    /// The asks that an agent has yet to be woken for, oldest first.
    pub async fn owed_asks(self, agent: AgentId) -> Result<Vec<OwedAsk>, StoreError> {
        let select = "SELECT a.record, a.spent FROM owed_wakes o JOIN asks a ON a.id = o.ask_id
            WHERE o.agent_id = $1 ORDER BY a.id";
        let owed = |row: &Row| {
            let ask: Ask = row.record(0)?;
            let is_spent = row.int(1)? == 1;
            Ok(OwedAsk { is_told: ask.call().map_or(is_spent, |call| call.collected), ask })
        };
        self.rows(sql!(select, agent)).await?.iter().map(owed).collect()
    }
}

impl Tx {
    /// Sets or replaces an agent's wake. What is owed to it stays, and is due at once.
    pub async fn put_wake(&mut self, wake: &Wake, target: &WakeTarget) -> Result<(), StoreError> {
        let clear = json!({"url": target.url.expose_secret(), "secret": target.secret.expose_secret()});
        let sealed = self.store.vault().seal_json(&binding(wake), &clear)?;
        let put = "INSERT INTO wakes (id, person_id, sealed, record, failures, due_at, leased_until)
            VALUES ($1, $2, $3, $4, 0, 0, 0)
            ON CONFLICT (id) DO UPDATE SET sealed = $3, record = $4, failures = 0, due_at = 0, outcome = NULL";
        self.execute(sql!(put, wake.agent_id, wake.person_id, sealed, to_string(wake)?)).await.map(drop)
    }

    /// Removes an agent's wake, with what is owed to it.
    pub async fn delete_wake(&mut self, agent: AgentId) -> Result<(), StoreError> {
        self.execute(sql!("DELETE FROM wakes WHERE id = $1", agent)).await.map(drop)
    }

    /// Notes that an ask has settled, if its agent has a wake.
    pub async fn owe_wake(&mut self, ask: &Ask) -> Result<(), StoreError> {
        let owe = "INSERT INTO owed_wakes (ask_id, agent_id) SELECT $1, id FROM wakes WHERE id = $2";
        self.execute(sql!(owe, ask.id, ask.agent_id)).await.map(drop)
    }

    async fn forget_owed(&mut self, asks: &[AskId]) -> Result<(), StoreError> {
        for ask in asks {
            self.execute(sql!("DELETE FROM owed_wakes WHERE ask_id = $1", ask)).await?;
        }
        Ok(())
    }
}

impl Store {
    /// Takes the next try until `until`. It fails if any node has begun or ended one since `seen` was read, so the asks
    /// that were read after `seen` are still owed.
    pub async fn take_wake(&self, seen: &WakeState, until: Timestamp) -> Result<bool, StoreError> {
        let take = "UPDATE wakes SET leased_until = $3 WHERE id = $1 AND leased_until = $2";
        Ok(self.execute(sql!(take, seen.wake.agent_id, seen.leased_until, until)).await? == 1)
    }

    /// Stores how a try ended. `retry_at` is absent if it was delivered, and its asks are then no longer owed.
    pub async fn end_wake(
        &self,
        wake: &Wake,
        asks: &[AskId],
        delivery: &Delivery,
        retry_at: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        let mut tx = self.begin(wake.person_id).await?;
        let end = "UPDATE wakes SET outcome = $2, leased_until = $3, due_at = $4, failures = ";
        let end = sql!(end, wake.agent_id, to_string(delivery)?, delivery.at, retry_at.unwrap_or(delivery.at));
        tx.execute(end.then(if retry_at.is_some() { "failures + 1" } else { "0" }).then(" WHERE id = $1")).await?;
        if retry_at.is_none() {
            tx.forget_owed(asks).await?;
        }
        tx.commit().await
    }

    /// Stores how a test ended. If the harness took it, what is owed is due at once.
    pub async fn end_wake_test(&self, wake: &Wake, delivery: &Delivery) -> Result<(), StoreError> {
        let end = sql!("UPDATE wakes SET outcome = $2", wake.agent_id, to_string(delivery)?);
        let end = end.then(if delivery.delivered { ", failures = 0, due_at = 0" } else { "" });
        self.execute(end.then(" WHERE id = $1")).await.map(drop)
    }

    /// Notes that these asks need no wake after all.
    pub async fn forget_owed_asks(&self, wake: &Wake, asks: &[AskId]) -> Result<(), StoreError> {
        let mut tx = self.begin(wake.person_id).await?;
        tx.forget_owed(asks).await?;
        tx.commit().await
    }
}

fn binding(wake: &Wake) -> String {
    format!("wake {} {}", wake.person_id, wake.agent_id)
}

const SELECT: &str = "SELECT record, failures, due_at, leased_until, outcome FROM wakes";
