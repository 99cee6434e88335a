//! Decides a call in a transaction, where the rule alone is not enough: the call may repeat an earlier one, spend a use
//! of a yes or open an ask.

use graft_domain::ask_life::Ending;
use graft_domain::call_life::CallEvent;
use graft_domain::rule::{DecisionInputs, Permit, Ruling};
use graft_domain::{AgentId, Approvals, Ask, PersonId, RunFacts, Timestamp, call_life, rule};
use graft_storage::Tx;

use super::preview::{run_ask, run_facts};
use super::rows::advance;
use crate::agent::in_flight::CallsInFlight;
use crate::agent::lookup::decision_inputs;
use crate::agent::message::{Decided, Decision};
use crate::ask::rows as ask_rows;
use crate::error::Error;
use crate::run::outlet::RESEND_WINDOW;
use crate::system::System;

pub(crate) async fn decide_call(
    system: &System,
    (person, agent): (PersonId, AgentId),
    in_flight: &CallsInFlight,
    call: Decision,
) -> Result<Decided, Error> {
    let mut tx = system.store.begin(person).await?;
    let mut inputs = decision_inputs(&mut tx, person, agent, &call.target).await?;
    if let Some(run) = &call.stopped_run {
        inputs = inputs.raised_to(run.request.effect);
    }
    if inputs.tool.current.digest != call.digest || call.cancelled.is_cancelled() {
        return Ok(Decided::Again);
    }
    let decided = Deciding { system, tx: &mut tx, inputs: &inputs, in_flight, now: system.now() }.decide(call).await?;
    tx.commit().await?;
    Ok(decided)
}

struct Deciding<'a> {
    system: &'a System,
    tx: &'a mut Tx,
    inputs: &'a DecisionInputs,
    in_flight: &'a CallsInFlight,
    now: Timestamp,
}

impl Deciding<'_> {
    async fn decide(&mut self, call: Decision) -> Result<Decided, Error> {
        let agent = &self.inputs.agent;
        let identical = self.tx.read().identical_calls(agent.id, &call.call_key, self.now).await?;
        if let Some(earlier) = identical.iter().find(|earlier| self.stands_for_this_call(earlier)) {
            return self.join(earlier).await;
        }
        if let Some(owed) = self.tx.read().owed_reply(agent.id, &call.call_key, self.now - RESEND_WINDOW).await? {
            return Ok(Decided::Owed(owed));
        }
        let was_declined = identical.iter().any(|earlier| call_life::stays_declined(earlier, self.now));
        let had_written = identical.iter().filter_map(Ask::run).any(|run| !run.preview.sent_before.is_empty());
        let open = self.supersede(identical).await?;
        // Only its own record knows which writes such a call has sent, so no standing yes may start it anew.
        let has_written = call.stopped_run.as_ref().is_some_and(|run| !run.sent.is_empty());
        let needs_own_answer =
            was_declined || has_written || open.as_ref().and_then(Ask::run).is_some_and(|run| run.needs_own_answer);

        let asks_because = match rule::decide(self.inputs, &call.input_as_read, self.now) {
            (Ruling::Refuse(no), _) => return Ok(Decided::Refuse(no)),
            (Ruling::Run(permit), spent) if !needs_own_answer || permit.given().is_none() => {
                return self.run_unasked(permit, spent, open).await;
            }
            _ if was_declined && had_written => Some(DECLINED_AFTER_WRITES.to_owned()),
            _ if was_declined => Some("You declined an identical call before.".to_owned()),
            (Ruling::Ask(passed_limit), _) => passed_limit,
            (Ruling::Run(_), _) => None,
        };
        if let Some(open) = open {
            return self.join(&open).await;
        }
        ask_rows::check_room(self.tx, agent).await?;
        let Some((_, preview)) = call.preview.filter(|(revision, _)| *revision == self.inputs.connection.revision)
        else {
            return Ok(Decided::NeedsPreview);
        };
        let mut facts = RunFacts { needs_own_answer, ..run_facts(self.inputs, &call.input, preview) };
        facts.asks_because = asks_because.into_iter().chain(facts.asks_because).reduce(|a, b| format!("{a} {b}"));
        if let Some(run) = &call.stopped_run {
            run.request.explain_on(&mut facts);
        }
        let ask = run_ask(self.system, self.inputs, facts, self.now);
        // The record of writes that have been sent must not wait for a script's end.
        if call.is_in_script && !has_written {
            return Ok(Decided::Unopened(Box::new(ask)));
        }
        ask_rows::open(self.tx, &ask).await?;
        Ok(Decided::Watch { ask: Box::new(ask), is_repeat: false })
    }

    /// Whether the new call should share the outcome of this earlier, identical call instead of running by itself.
    fn stands_for_this_call(&self, earlier: &Ask) -> bool {
        let Some(run) = earlier.run() else { return false };
        let ended_after_writes = run.call.state.has_ended() && !run.preview.sent_before.is_empty();
        let has_outcome =
            call_life::takes_effect(&run.call) || ended_after_writes || call_life::stays_declined(earlier, self.now);
        let may_try_again = call_life::may_try_again(earlier, self.now)
            && run.digest == self.inputs.tool.current.digest
            && earlier.connection_revision == self.inputs.connection.revision
            && self.inputs.approvals.no_at(self.now).is_none()
            && !self.rests_on_lapsed_yes(earlier);
        may_try_again || (has_outcome && call_life::is_uncollected(&run.call, self.now))
    }

    /// Whether nobody answered the call's card, and the standing yes that sent it has passed its end.
    fn rests_on_lapsed_yes(&self, earlier: &Ask) -> bool {
        let yes = earlier.call().and_then(|call| call.yes.clone());
        earlier.settlement.as_ref().is_some_and(|settlement| settlement.channel.is_none())
            && self.inputs.approvals.yeses.iter().any(|it| Some(it.id()) == yes && it.limits.has_lapsed(self.now))
    }

    async fn join(&mut self, earlier: &Ask) -> Result<Decided, Error> {
        if let Some(queued) = advance(self.tx, earlier, CallEvent::TryAgain, self.now).await? {
            return Ok(Decided::Watch { ask: Box::new(queued), is_repeat: false });
        }
        let joined = advance(self.tx, earlier, CallEvent::Join, self.now).await?;
        Ok(Decided::Watch { ask: Box::new(joined.unwrap_or_else(|| earlier.clone())), is_repeat: true })
    }

    /// Marks as collected the identical calls that ended without an effect, and returns the open one if there is one.
    async fn supersede(&mut self, identical: Vec<Ask>) -> Result<Option<Ask>, Error> {
        let mut open = None;
        for mut ask in identical {
            if ask.is_open(self.now) {
                open = Some(ask);
                continue;
            }
            // The ask may be past its deadline and still stored as open, because its actor's timer can be late.
            ask = ask_rows::settle(self.tx, &ask, Ending::Expired, self.now).await?.unwrap_or(ask);
            if call_life::may_try_again(&ask, self.now) {
                let replaced = CallEvent::Withdraw("An identical call has taken its place.");
                ask = advance(self.tx, &ask, replaced, self.now).await?.unwrap_or(ask);
            }
            advance(self.tx, &ask, CallEvent::Collect, self.now).await?;
        }
        Ok(open)
    }

    async fn run_unasked(
        &mut self,
        permit: Permit,
        spent: Option<Approvals>,
        open: Option<Ask>,
    ) -> Result<Decided, Error> {
        if let Some(announced) = self.announce().await? {
            return Ok(announced);
        }
        if let Some(approvals) = spent {
            self.tx.put_approvals(&self.inputs.agent, self.inputs.tool.id, &approvals).await?;
        }
        let Some((open, yes)) = open.zip(permit.standing_yes()) else { return Ok(Decided::Run(permit)) };
        // The call is queued under its open ask, so that every client that watches the ask gets the same result.
        let queued = ask_rows::settle(self.tx, &open, Ending::SentAgain { yes: yes.to_owned() }, self.now).await?;
        Ok(queued.map_or(Decided::Again, |ask| Decided::Watch { ask: Box::new(ask), is_repeat: false }))
    }

    /// Announces the oldest of the tool's approved calls on this connection that no client is waiting for. A model that
    /// is told to go on often rewords its inputs, and would otherwise send each of those writes a second time.
    async fn announce(&mut self) -> Result<Option<Decided>, Error> {
        let mut unheard = Vec::new();
        for ask in self.tx.read().unannounced_calls(self.inputs.agent.id, self.inputs.tool.id, self.now).await? {
            if ask.connection_id == Some(self.inputs.connection.id)
                && !self.in_flight.is_watched(ask.id)
                && !self.tx.read().is_awaited_elsewhere(ask.id, self.now).await?
            {
                unheard.push(ask);
            }
        }
        let Some(oldest) = unheard.pop() else { return Ok(None) };
        let earlier = advance(self.tx, &oldest, CallEvent::Announce, self.now).await?;
        Ok(earlier.map(|earlier| Decided::Announce { earlier: Box::new(earlier), more: unheard.len() }))
    }
}

const DECLINED_AFTER_WRITES: &str =
    "You declined an identical call before, after it had sent its first writes. A yes sends those again.";
