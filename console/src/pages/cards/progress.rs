//! What has happened to each call of a settled card.

use std::collections::HashMap;

use askama::Template;
use graft_adapters::call_status::{Status, status, write_statuses};
use graft_storage::{
    Activity, ActivityId, Ask, AskId, CallProgress, CallQueue, CallState, Hold, RunResult, Timestamp, call_life,
};

use super::fields::{Room, Truncator, indented};
use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{PageError, requests};

/// The progress of a card's calls, in their order.
#[derive(Default)]
pub(super) struct Progress {
    pub calls: Vec<CallReport>,
    /// What holds the card's calls, or is held by one of them, with the call that caused it.
    pub hold: Option<(AskId, Hold)>,
}

pub(super) struct CallReport {
    pub status: Status,
    /// The vendor's replies to its writes, in short.
    pub statuses: String,
    pub can_cancel: bool,
    pub details: Html,
}

#[derive(Template)]
#[template(path = "cards/progress.html")]
struct Details<'a> {
    call: &'a CallProgress,
    explanation: Option<&'static str>,
    /// Each request's target, its reply, the reply's tone, and why it was not sent.
    requests: Vec<(Html, String, &'static str, Option<&'a str>)>,
    requests_left_out: usize,
    value: Option<Html>,
    failure: Option<Html>,
}

impl Progress {
    pub(super) async fn read(app: &App, asks: &[&Ask], room: Room, now: Timestamp) -> Result<Self, PageError> {
        let Some(queue @ CallQueue(person, ..)) = asks.first().copied().and_then(CallQueue::of) else {
            return Ok(Self::default());
        };
        let has_queued = asks.iter().copied().filter_map(Ask::call).any(|call| call.state == CallState::Queued);
        let concerns_card = |(cause, hold): &(AskId, Hold)| {
            has_queued || (*hold == Hold::OutcomeUnknown && asks.iter().any(|ask| ask.id == *cause))
        };
        let hold = app.graft.read().hold_on(queue, now).await?.filter(concerns_card);
        let mut calls = Vec::new();
        // Results can be large, so only a part of them is in memory at a time.
        for part in asks.chunks(RUNS_AT_ONCE) {
            let ids: Vec<_> = part.iter().copied().filter_map(run_id).collect();
            let rows = app.graft.read().activity_rows(person, &ids).await?;
            let rows: HashMap<_, _> = rows.iter().map(|row| (row.id, row)).collect();
            let results: HashMap<_, _> = app.graft.read().run_results(person, &ids).await?.into_iter().collect();
            for (ask, call) in part.iter().filter_map(|ask| Some((ask, ask.call()?))) {
                let row = run_id(ask).and_then(|id| rows.get(&id).copied());
                let result = run_id(ask).and_then(|id| results.get(&id));
                calls.push(CallReport {
                    status: status(call, hold.is_some()),
                    statuses: row.map(write_statuses).unwrap_or_default(),
                    can_cancel: can_cancel(ask, now),
                    details: Html::of(&details(call, row, result, room))?,
                });
            }
        }
        Ok(Self { calls, hold })
    }

    /// How many calls have each status.
    pub(super) fn tally(&self) -> Vec<(Status, usize)> {
        let mut tally: Vec<(Status, usize)> = Vec::new();
        for call in &self.calls {
            match tally.iter_mut().find(|(status, _)| *status == call.status) {
                Some((_, count)) => *count += 1,
                None => tally.push((call.status, 1)),
            }
        }
        tally
    }

    pub(super) fn can_cancel(&self) -> bool {
        self.calls.iter().any(|call| call.can_cancel)
    }
}

/// Whether the call has sent nothing, and still could.
pub(in crate::pages) fn can_cancel(ask: &Ask, now: Timestamp) -> bool {
    let is_unsent = |call: &CallProgress| {
        matches!(call.state, CallState::Queued | CallState::Running)
            && call.writes_sent == 0
            && call.withdrawn.is_none()
    };
    ask.call().is_some_and(is_unsent) || call_life::may_try_again(ask, now)
}

fn run_id(ask: &Ask) -> Option<ActivityId> {
    Some(ask.call()?.run.as_ref()?.activity_id)
}

fn explanation(call: &CallProgress) -> Option<&'static str> {
    Some(match call.state {
        CallState::Queued => "It has not been sent. Approved calls run one at a time, in the order of their making.",
        CallState::Running if call.writes_sent > 0 => "A write has left, and the call is still running.",
        CallState::Unknown => {
            "A write left and got no reply, so it may or may not have taken effect. Check at the vendor."
        }
        CallState::Failed if call.asked_again.is_some() => "It was stopped at a write that this card had not shown.",
        CallState::Done | CallState::Failed if call.writes_refused > 0 => "The vendor refused a write of this call.",
        CallState::Failed if call.run.is_none() => {
            "It was approved under an earlier release, so it is sent only if its agent asks for it."
        }
        CallState::Failed if call.writes_sent == 0 => "No write left.",
        CallState::Cancelled => "Nothing was sent.",
        _ => return None,
    })
}

fn details<'a>(
    call: &'a CallProgress,
    row: Option<&'a Activity>,
    result: Option<&RunResult>,
    room: Room,
) -> Details<'a> {
    let mut truncator = Truncator::new(room);
    let mut lines: Vec<_> = row.iter().flat_map(|row| row.requests.iter().map(move |line| (*row, line))).collect();
    let requests_left_out = lines.len().saturating_sub(room.writes);
    if requests_left_out > 0 {
        // What went wrong must not be among the lines that are left out.
        lines.sort_by_key(|(_, line)| (!line.is_refused_write() && line.status.is_some(), !line.is_sent_write()));
    }
    let described = lines.into_iter().take(room.writes).map(|(row, line)| {
        let (reply, tone) = requests::reply(row, line);
        (truncator.text(&requests::target(line)), reply, tone, line.not_sent.as_deref())
    });
    Details {
        call,
        explanation: explanation(call),
        requests: described.collect(),
        requests_left_out,
        value: result.and_then(|result| result.as_ref().ok()).map(|value| truncator.text(&indented(&value.json))),
        failure: result.and_then(|result| result.as_ref().err()).map(|failure| truncator.text(&failure.message)),
    }
}

const RUNS_AT_ONCE: usize = 100;
