//! How an ask is laid out in its row. A run ask's input and preview are sealed, apart from the rest of its record.

use graft_domain::call_life;
use serde_json::{Value, to_string};

use crate::db::{Sql, sql};
use crate::{Ask, CallProgress, Preview, Question, Reader, RunFacts, StoreError, Tx};

impl Reader<'_> {
    /// The asks of a query that selects `record, sealed`.
    pub(super) async fn select_asks(self, select: Sql) -> Result<Vec<Ask>, StoreError> {
        let vault = self.store.vault();
        let mut asks = Vec::new();
        for row in self.rows(select).await? {
            let mut ask: Ask = row.record(0)?;
            let binding = binding(&ask);
            if let Question::Run(run) = &mut ask.question {
                (run.input, run.preview) = vault.open_json(&binding, &row.text(1)?)?;
            }
            asks.push(ask);
        }
        Ok(asks)
    }

    pub(super) async fn select_ask(self, select: Sql) -> Result<Option<Ask>, StoreError> {
        Ok(self.select_asks(select).await?.pop())
    }
}

impl Tx {
    /// What goes into the `sealed` column.
    pub(super) fn seal_ask(&self, ask: &Ask) -> Result<Option<String>, StoreError> {
        ask.run().map(|run| self.store.vault().seal_json(&binding(ask), &(&run.input, &run.preview))).transpose()
    }
}

/// Sets the columns that change during an ask's life. The caller adds the rest of the statement, and `$1` is the id.
pub(crate) fn update(ask: &Ask) -> Result<Sql, StoreError> {
    let call = ask.call();
    let update = "UPDATE asks SET state = $2, connection_id = $3, record = $4,
        call_state = $5, pending_until = $6, blocks_until = $7, script_id = $8";
    Ok(sql!(
        update,
        ask.id,
        ask.state.to_string(),
        ask.connection_id,
        clear_record(ask)?,
        call.map(|call| call.state.to_string()),
        call_life::pending_until(ask),
        call.and_then(call_life::blocks_until),
        ask.script(),
    )
    .then_if(", spent = ", call.map(|call| i64::from(!is_unannounced(call)))))
}

pub(super) fn clear_record(ask: &Ask) -> Result<String, StoreError> {
    let question = match &ask.question {
        Question::Run(run) => {
            Question::Run(Box::new(RunFacts { input: Value::Null, preview: Preview::default(), ..*run.clone() }))
        }
        other => other.clone(),
    };
    Ok(to_string(&Ask { question, ..ask.clone() })?)
}

/// For a run ask, `spent` is 0 only while the next call of its tool must first be told of it.
fn is_unannounced(call: &CallProgress) -> bool {
    call_life::takes_effect(call) && !call.collected && !call.announced
}

fn binding(ask: &Ask) -> String {
    format!("ask {} {}", ask.person_id, ask.id)
}
