//! Follows the calls that a script left waiting, as one: through their answer and their runs, to their outcomes.

use std::sync::Arc;
use std::time::Duration;

use graft_domain::ask_life::Ending;
use graft_domain::call_life::CallEvent;
use graft_domain::{Ask, CallState, ScriptId, Timestamp};
use graft_storage::StoreError;
use graft_toolbox::sandbox::split_note;

use super::line::{CallLine, LineState};
use crate::adapter::message::ScriptCalls;
use crate::ask::rows::settle;
use crate::call::result::outcome_of;
use crate::call::rows::{advance, may_yet_send};
use crate::error::Stop;
use crate::handles::agent::AgentHandle;

/// Where the calls that a script left waiting stand.
pub struct ScriptProgress {
    pub calls: Vec<CallLine>,
    /// This has the link while any call is open. Otherwise it says why approved calls are held, if they are.
    pub stop: Option<Stop>,
    /// A later script made some of the same calls, which are now among its own and not among these.
    pub has_lost_calls: bool,
}

impl AgentHandle {
    /// The calls of one of this agent's scripts that asked, oldest first. There are none for any other id.
    pub async fn calls_of_script(&self, script: ScriptId) -> Result<Vec<Ask>, StoreError> {
        self.system.store.read().calls_of_script(self.agent.id, script).await
    }

    pub(crate) async fn open_calls_of(&self, script: ScriptId) -> Result<Vec<Ask>, StoreError> {
        let mut asks = self.calls_of_script(script).await?;
        asks.retain(|ask| ask.is_open(self.system.now()));
        Ok(asks)
    }

    /// Waits for an answer until `until`, and after a yes for the calls to end. Without `until` it does not wait at all.
    /// The outcomes that it gives count as collected.
    pub async fn follow_script(&self, id: ScriptId, until: Option<Timestamp>) -> Result<ScriptProgress, Stop> {
        self.in_flight(|caller| async move { Box::pin(caller.follow(id, until)).await }).await
    }

    async fn follow(&self, id: ScriptId, until: Option<Timestamp>) -> Result<ScriptProgress, Stop> {
        let asks = self.calls_of_script(id).await?;
        let _watching: Vec<_> = asks.iter().map(|ask| self.admission.in_flight.watch(ask.id)).collect();
        let mut held = None;
        if let Some(until) = until {
            if let Some(link) = self.await_answer(id, asks, until).await? {
                return self.progress(id, Some(link)).await;
            }
            held = tokio::time::timeout(LONGEST_WAIT_FOR_RUNS, self.await_runs(id)).await.unwrap_or(Ok(None))?;
        }
        let link = match self.as_group(id, self.open_calls_of(id).await?) {
            Some((first, open)) => Some(self.awaiting_with(Arc::new(first), Some(open)).await),
            None => None,
        };
        self.progress(id, link.or(held)).await
    }

    /// The open calls as a channel gets them, with the one that their link names.
    fn as_group(&self, id: ScriptId, asks: Vec<Ask>) -> Option<(Ask, Arc<ScriptCalls>)> {
        let first = asks.first()?.clone();
        let url = self.system.url(&format!("/pending/{}", first.id));
        Some((first, Arc::new(ScriptCalls { id, asks, url })))
    }

    /// Gives the link if the wait ends without an answer.
    async fn await_answer(&self, id: ScriptId, mut asks: Vec<Ask>, until: Timestamp) -> Result<Option<Stop>, Stop> {
        // If the owner has approved only some of the calls, their outcome is the news.
        if asks.iter().any(is_being_sent) {
            return Ok(None);
        }
        asks.retain(|ask| ask.is_open(self.system.now()));
        let Some((first, open)) = self.as_group(id, asks) else { return Ok(None) };
        let count = open.asks.len();
        match self.wait_with(first, Some(open), until).await {
            Ok(_) => Ok(None),
            // If the owner has answered some of the calls, the link's message no longer counts them right.
            Err(link @ Stop::Awaiting { .. }) => Ok((self.open_calls_of(id).await?.len() == count).then_some(link)),
            Err(stop) => {
                if self.reply.was_cancelled_by_client() {
                    self.cancel_script(id).await?;
                }
                Err(stop)
            }
        }
    }

    /// Waits for the approved calls to end, and says why if they cannot.
    async fn await_runs(&self, id: ScriptId) -> Result<Option<Stop>, Stop> {
        let mut asks = self.calls_of_script(id).await?;
        asks.retain(is_being_sent);
        for ask in asks {
            match self.await_end(ask).await {
                Ok(_) => {}
                Err(Stop::Unfinished { ask, state, message }) => {
                    let message = format!("Not all of the script's approved calls have run. Of the next: {message}");
                    return Ok(Some(Stop::Unfinished { ask, state, message }));
                }
                Err(stop) => return Err(stop),
            }
        }
        Ok(None)
    }

    async fn progress(&self, id: ScriptId, stop: Option<Stop>) -> Result<ScriptProgress, Stop> {
        let mut calls = Vec::new();
        let mut uncollected = Vec::new();
        let mut room = RESULT_BYTES;
        let asks = self.calls_of_script(id).await?;
        let has_lost_calls = asks.first().and_then(Ask::run).is_none_or(|run| asks.len() < run.calls_in_script);
        for ask in asks {
            let Some(run) = ask.run() else { continue };
            let state = if run.call.state == CallState::Waiting { LineState::Waiting } else { LineState::Running };
            let mut line = CallLine { ask: Some(ask.id), ..CallLine::new(&run.tool, &run.input, state) };
            if run.call.state.has_ended() {
                uncollected.extend((!run.call.collected).then_some(ask.id));
                match outcome_of(&self.system, &ask, &run.call).await?.and_then(|result| Ok(result?)) {
                    Ok(value) => {
                        let (headers, note) = split_note(value.note.as_deref().unwrap_or_default());
                        line.state = LineState::Done;
                        line.set_note(&headers, note);
                        // A result that is left out is still there under the call's own id.
                        line.json = Some(value.json).filter(|json| json.len() <= room);
                        room -= line.json.as_ref().map_or(0, String::len);
                    }
                    Err(stop) => line.set_stop(stop),
                }
            }
            // A call that went beyond its card lives on in an ask of its own.
            if let Some(next) = run.call.asked_again
                && let Some(next) = self.ask(next).await?
            {
                line.ask = Some(next.id);
                if next.is_open(self.system.now()) {
                    line.state = LineState::Waiting;
                    line.stop = Some(self.awaiting(Arc::new(next)).await);
                }
            }
            calls.push(line);
        }
        if !uncollected.is_empty() {
            self.mark_collected(&uncollected).await?;
        }
        Ok(ScriptProgress { calls, stop, has_lost_calls })
    }

    /// Takes back those of a script's calls that have not been sent, and says how many they were.
    pub async fn cancel_script(&self, id: ScriptId) -> Result<usize, Stop> {
        let mut tx = self.system.store.begin(self.agent.person_id).await?;
        let now = self.system.now();
        let mut count = 0;
        for ask in tx.read().calls_of_script(self.agent.id, id).await? {
            let cancelled = match ask.call().map(|call| call.state) {
                Some(CallState::Waiting) => settle(&mut tx, &ask, Ending::Cancelled, now).await?,
                Some(CallState::Queued | CallState::Failed) if may_yet_send(&ask, now) => {
                    advance(&mut tx, &ask, CallEvent::Withdraw("The agent cancelled it."), now).await?
                }
                _ => None,
            };
            // A call that had sent writes before it asked stays uncollected, so that its agent hears of them.
            if let Some(ask) = cancelled.inspect(|_| count += 1)
                && ask.run().is_some_and(|run| run.preview.sent_before.is_empty())
            {
                advance(&mut tx, &ask, CallEvent::Collect, now).await?;
            }
        }
        tx.commit().await?;
        Ok(count)
    }
}

fn is_being_sent(ask: &Ask) -> bool {
    ask.call().is_some_and(|call| matches!(call.state, CallState::Queued | CallState::Running))
}

/// With the wait for an answer, this stays under the 60 s after which a common harness gives up.
const LONGEST_WAIT_FOR_RUNS: Duration = Duration::from_secs(20);
const RESULT_BYTES: usize = 4 << 20;
