//! Passes a call through the rule under the person's lock, and opens the ask that it needs.

use graft_domain::rule::{DecisionInputs, Ruling};
use graft_domain::{AgentId, Connection, Digest, Failure, PersonId, Preview, Question, Reason, RunFacts, rule};
use graft_storage::run_key;
use serde_json::Value;

use super::lookup::{decision_inputs, live_agent};
use super::message::{Decided, Decision, Raised};
use crate::ask::rows;
use crate::ask::rows::{About, NewAsk};
use crate::error::Error;
use crate::system::System;

pub(super) async fn decide(system: &System, person: PersonId, id: AgentId, call: Decision) -> Result<Decided, Error> {
    let mut tx = system.store.begin(person).await?;
    let now = system.now();
    let inputs = decision_inputs(&mut tx, person, id, &call.target).await?;
    if inputs.tool.current.digest != call.digest || call.cancelled.is_cancelled() {
        return Ok(Decided::Again);
    }
    if let Some(ask) = call.claim
        && tx.read().is_spent(ask).await?
    {
        let message =
            "This ask's call has already run, so it was not run again. To do it once more, call the tool itself.";
        return Err(Failure::new(Reason::AlreadyRan, message).into());
    }

    let (ruling, spent) = rule::decide(&inputs, &call.input_digest, now);
    if let Some(approvals) = spent {
        tx.put_approvals(&inputs.agent, inputs.tool.id, &approvals).await?;
    }
    let decided = match ruling {
        Ruling::Refuse(refusal) => Decided::Refuse(refusal),
        Ruling::Run(permit) => {
            tx.spend_asks(id, &run_key(inputs.tool.id, Some(inputs.connection.id), &call.input_digest)).await?;
            Decided::Run(permit)
        }
        Ruling::Ask => {
            let key = rule::question_key(&inputs, &call.input_digest);
            match (rows::shared(&mut tx, &inputs.agent, &key, now).await?, call.preview) {
                (Some(ask), _) => Decided::Wait(Box::new(ask)),
                (None, Some((revision, preview))) if revision == inputs.connection.revision => {
                    let ask = run_ask(&inputs, key, &call.input, preview).asked_by(
                        &inputs.agent,
                        now,
                        system.settings.ask_ttl,
                    );
                    rows::open(&mut tx, &ask).await?;
                    Decided::Wait(Box::new(ask))
                }
                (None, _) => Decided::NeedsPreview,
            }
        }
    };
    tx.commit().await?;
    Ok(decided)
}

pub(super) async fn raise(system: &System, person: PersonId, id: AgentId, new: NewAsk) -> Result<Raised, Error> {
    let mut tx = system.store.begin(person).await?;
    let now = system.now();
    let agent = live_agent(&mut tx, person, id).await?;
    // A no to `acquire` reaches only the calls that were waiting.
    let told_later = !matches!(new.question, Question::Acquire { .. });
    if told_later && tx.read().untold_answer(agent.id, &new.key, now).await?.is_some() {
        return Ok(Raised::Again);
    }
    if let Some(ask) = rows::shared(&mut tx, &agent, &new.key, now).await? {
        return Ok(Raised::Open(Box::new(ask)));
    }
    let ask = new.asked_by(&agent, now, system.settings.ask_ttl);
    if rows::outdated(&mut tx, &ask).await?.is_some() {
        return Ok(Raised::Again);
    }
    rows::open(&mut tx, &ask).await?;
    tx.commit().await?;
    Ok(Raised::Open(Box::new(ask)))
}

fn run_ask(inputs: &DecisionInputs, key: Digest, input: &Value, preview: Preview) -> NewAsk {
    let version = &inputs.tool.current;
    let facts = RunFacts {
        tool_id: inputs.tool.id,
        tool: inputs.tool.wire_name(),
        version: version.number,
        digest: version.digest.clone(),
        methods: version.methods.clone(),
        description: version.description.clone(),
        input: input.clone(),
        ask_every_time: inputs.approvals.ask_every_time,
        last_approved_version: inputs.approvals.last_approved_version,
        preview,
    };
    NewAsk {
        key,
        about: About::Connection(Connection::clone(&inputs.connection)),
        question: Question::Run(Box::new(facts)),
    }
}
