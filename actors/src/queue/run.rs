//! One run of an approved call, from its start to its stored outcome.

use std::sync::Arc;
use std::time::Duration;

use graft_domain::call_life::{CallEvent, RunEnd};
use graft_domain::rule::{DecisionInputs, Permit};
use graft_domain::{Activity, ActivityId, Ask, CallRun, CallState, Failure, RequestLine, RunFacts, call_life, rule};
use graft_storage::{CallQueue, Tx};

use crate::agent::lookup::{connection_in_scope, live_agent};
use crate::agent::message::AgentMessage;
use crate::ask::rows as ask_rows;
use crate::ask::rows::changed_access;
use crate::budget::LONGEST_WAIT_TO_START;
use crate::call::preview::run_ask;
use crate::call::result::store_outcome;
use crate::call::rows::advance;
use crate::call::stopped::facts_to_ask_again;
use crate::error::Error;
use crate::run::execute::{Execution, execute};
use crate::run::log::run_row;
use crate::run::outlet::RunOrigin;
use crate::system::System;

/// A call that this process, and no other, has started, with the rule's permit for it.
pub(super) struct StartedCall {
    ask: Ask,
    inputs: DecisionInputs,
    permit: Permit,
    activity_id: ActivityId,
}

/// Starts the call, or cancels it if its yes no longer fits its agent or its connection.
pub(super) async fn start(system: &System, tx: &mut Tx, ask: &Ask) -> Result<Option<StartedCall>, Error> {
    let now = system.now();
    let mut why = changed_access(tx, ask).await?;
    if why.is_none() {
        let activity_id = ActivityId::generate();
        let deadline = now + system.settings.longest_run() + START_AND_END;
        let event = CallEvent::Start(CallRun { activity_id, node: system.store.node().to_owned(), deadline });
        let inputs = inputs_as_shown(tx, ask).await?;
        let permit =
            call_life::step(ask, event.clone(), now).and_then(|started| rule::permit_approved(&inputs, &started));
        if let Some(permit) = permit {
            let started = advance(tx, ask, event, now).await?;
            return Ok(started.map(|ask| StartedCall { ask, inputs, permit, activity_id }));
        }
        why = Some("Its yes no longer stands.");
    }
    advance(tx, ask, CallEvent::Withdraw(why.unwrap_or_default()), now).await?;
    Ok(None)
}

/// Reads the call's rows, with the version of the code that its card showed, even if another is current now.
async fn inputs_as_shown(tx: &mut Tx, ask: &Ask) -> Result<DecisionInputs, Error> {
    let (run, connection) = ask.run().zip(ask.connection_id).ok_or(Error::NotFound("call"))?;
    let agent = live_agent(tx, ask.person_id, ask.agent_id).await?;
    let connection = connection_in_scope(tx, &agent, connection).await?;
    let mut tool = tx.read().tool(ask.person_id, run.tool_id).await?.ok_or(Error::NotFound("tool"))?;
    tool.current = tx.read().version(&tool, run.version).await?.ok_or(Error::NotFound("version"))?;
    let approvals = tx.read().approvals(agent.id, tool.id).await?;
    Ok(DecisionInputs { agent, tool: Arc::new(tool), connection: Arc::new(connection), approvals })
}

impl StartedCall {
    pub(super) async fn run(self, system: &System) {
        let Some(facts) = self.ask.run() else { return };
        let (execution, asks_again) = match self.execute(system, facts).await {
            Ok(ended) => ended,
            Err(failure) => {
                let row = Activity {
                    id: self.activity_id,
                    ask_id: Some(self.ask.id),
                    ..run_row(&self.permit, &facts.input, system.now())
                };
                (Execution::not_begun(row, failure), None)
            }
        };
        store_outcome(|| self.finish(system, &execution, asks_again.as_ref())).await;
        // This notes the tool's use in the agent's working set.
        system.store.queue_activity(execution.row, Some(facts.tool_id));
    }

    /// Runs the module. If it tried a write that its card did not show, the second value holds the facts for a new
    /// card.
    async fn execute(&self, system: &System, facts: &RunFacts) -> Result<(Execution, Option<RunFacts>), Failure> {
        let in_flight = system.agents.call((self.ask.person_id, self.ask.agent_id), AgentMessage::InFlight).await?;
        let loaded = system.toolbox.load(self.permit.tool()).await?;
        let origin = RunOrigin::Approved {
            in_flight: &in_flight,
            ask: self.ask.id,
            activity_id: self.activity_id,
            sent_before: &facts.preview.sent_before,
            shown_files: &facts.preview.files,
        };
        let execution = execute(system, origin, &self.permit, &loaded, &facts.input, system.settings.run_timeout).await;
        let again = facts_to_ask_again(system, &in_flight, &self.inputs, &loaded, facts, &execution).await;
        Ok((execution, again))
    }

    /// Stores the run's row, its result, the call's end and any new ask, in one transaction.
    async fn finish(&self, system: &System, execution: &Execution, asks_again: Option<&RunFacts>) -> Result<(), Error> {
        let person = self.ask.person_id;
        let mut tx = system.store.begin(person).await?;
        let now = system.now();
        tx.put_activity(&execution.row).await?;
        tx.keep_result(person, self.activity_id, &execution.result).await?;
        let ask = tx.read().ask(person, self.ask.id).await?.ok_or(Error::NotFound("ask"))?;
        let mut next = asks_again.map(|facts| run_ask(system, &self.inputs, facts.clone(), now));
        if let Some(new) = &next
            && (ask.call().is_some_and(|call| call.withdrawn.is_some() || call.state != CallState::Running)
                || ask_rows::outdated(&mut tx, new, now).await?.is_some())
        {
            next = None;
        }
        let queue = CallQueue::of(&ask).ok_or(Error::NotFound("call"))?;
        let count = |is_counted: fn(&RequestLine) -> bool| {
            execution.row.requests.iter().filter(|line| is_counted(line)).count()
        };
        let end = RunEnd {
            activity_id: self.activity_id,
            failure: execution.result.as_ref().err().map(|failure| failure.reason),
            writes_sent: count(RequestLine::is_sent_write),
            writes_refused: count(RequestLine::is_refused_write),
            retry_at: execution.retry_at,
            others_queued: !tx.read().queued_calls(queue, 1).await?.is_empty(),
            asked_again: next.as_ref().map(|next| next.id),
        };
        if let (Some(_), Some(next)) = (advance(&mut tx, &ask, CallEvent::Finish(end), now).await?, next) {
            ask_rows::open(&mut tx, &next).await?;
        }
        Ok(tx.commit().await?)
    }
}

/// A run may take this long beyond its time limit, to load its code, wait for a worker and store its outcome.
const START_AND_END: Duration = Duration::from_secs(LONGEST_WAIT_TO_START.as_secs() + 10);
