//! Opens an ask of any kind but `run`, or joins the open one that asks the same.

use graft_domain::{AgentId, PersonId, Question};

use super::lookup::live_agent;
use super::message::Raised;
use crate::ask::rows;
use crate::ask::rows::{NewAsk, outdated};
use crate::error::Error;
use crate::system::System;

pub(super) async fn raise(system: &System, person: PersonId, id: AgentId, new: NewAsk) -> Result<Raised, Error> {
    let mut tx = system.store.begin(person).await?;
    let now = system.now();
    let agent = live_agent(&mut tx, person, id).await?;
    // A no to `acquire` is told only to the calls that were waiting for it, so a later call asks again.
    let told_later = !matches!(new.question, Question::Acquire { .. });
    if told_later && tx.read().untold_answer(agent.id, &new.key, now).await?.is_some() {
        return Ok(Raised::Again);
    }
    if let Some(ask) = rows::shared(&mut tx, &agent, &new.key, now).await? {
        return Ok(Raised::Open(Box::new(ask)));
    }
    let ask = new.asked_by(&agent, now, system.settings.ask_ttl);
    if outdated(&mut tx, &ask, now).await?.is_some() {
        return Ok(Raised::Again);
    }
    rows::open(&mut tx, &ask).await?;
    tx.commit().await?;
    Ok(Raised::Open(Box::new(ask)))
}
