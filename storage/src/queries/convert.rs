//! The part of migration 7 that needs the key: it seals each older run ask, and gives it the record of its call.

use serde_json::Value;

use super::ask_row;
use crate::db::sql;
use crate::{Ask, AskState, CallProgress, CallState, Question, Store, StoreError, Tx};

impl Store {
    pub(crate) async fn convert_run_asks(&self) -> Result<(), StoreError> {
        let select = "SELECT record, spent FROM asks WHERE tool_id IS NOT NULL AND sealed IS NULL LIMIT 200";
        loop {
            let mut tx = self.begin_for_all().await?;
            let rows = tx.read().rows(sql!(select)).await?;
            if rows.is_empty() {
                return Ok(());
            }
            for row in rows {
                let ask = converted(&mut tx, row.record(0)?, row.int(1)? == 1).await?;
                let update = ask_row::update(&ask)?.then_bind(", sealed = ", tx.seal_ask(&ask)?);
                tx.execute(update.then(" WHERE id = $1")).await?;
            }
            tx.commit().await?;
        }
    }
}

async fn converted(tx: &mut Tx, mut ask: Ask, has_run: bool) -> Result<Ask, StoreError> {
    let stands = !has_run && answer_stands(tx, &ask).await?;
    let state = match ask.state {
        AskState::Open => CallState::Waiting,
        // As one that failed before any write, it never starts by itself, and runs when its agent asks for it.
        AskState::Approved if stands => CallState::Failed,
        AskState::Approved | AskState::Closed if has_run => CallState::Done,
        AskState::Approved | AskState::Closed => CallState::Cancelled,
        AskState::Declined => CallState::Declined,
        AskState::Expired => CallState::Expired,
    };
    let ended_at = ask.settlement.as_ref().map(|settlement| settlement.at);
    let is_answered = matches!(ask.state, AskState::Approved | AskState::Declined);
    if let Question::Run(run) = &mut ask.question {
        let withdrawn = (is_answered && !has_run && !stands).then(|| "Its answer was withdrawn.".to_owned());
        let collected = state.has_ended() && !stands;
        run.call = CallProgress { state, ended_at, collected, withdrawn, ..CallProgress::default() };
        // The older format kept the number of writes only in this sentence.
        let cut = run.preview.failure.as_deref().and_then(|text| text.strip_prefix("Only 20 of its "));
        let count = cut.and_then(|rest| rest.split(' ').next()?.parse().ok());
        run.preview.write_count = count.unwrap_or(run.preview.writes.len());
        run.preview.failure.take_if(|_| count.is_some());
    }
    Ok(ask)
}

/// Whether the approvals, in their older format, still hold this ask's answer.
async fn answer_stands(tx: &mut Tx, ask: &Ask) -> Result<bool, StoreError> {
    let select = "SELECT record FROM approvals WHERE agent_id = $1 AND tool_id = $2";
    let select = sql!(select, ask.agent_id, ask.run().map(|run| run.tool_id));
    let approvals: Value = tx.read().record(select).await?.unwrap_or_default();
    let answers = ["yeses", "oneCall"].into_iter().filter_map(|list| approvals[list].as_array()).flatten();
    let is_its_own = |answer: &Value| answer["given"]["askId"] == ask.id.to_string() && answer["spent"] != true;
    Ok(answers.chain([&approvals["no"]]).any(is_its_own))
}
