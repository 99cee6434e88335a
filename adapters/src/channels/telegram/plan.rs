//! Compares the owner's asks with what the chat shows, and finds the change that is most due.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use graft_actors::Error;
use graft_domain::{AgentId, Ask, AskId, CallState, ConnectionId, Digest, ScriptId, Timestamp, ToolId, call_life};
use graft_storage::CallQueue;
use serde_json::Value;

use super::bot::Bot;
use super::message::{Room, Shown};
use super::state::{Chat, READING_TIME};
use super::text::Text;
use crate::call_status::write_statuses;
use crate::desk::page_of;

/// What to do next in the chat.
pub(super) enum Step {
    /// Send a new message. A notice has no asks.
    Send { asks: Vec<AskId>, content: Value },
    /// Edit a message into this form.
    Edit { id: i64, asks: Vec<AskId>, content: Value },
    /// These messages show their final form, or their asks are gone.
    Forget(Vec<i64>),
    /// Nothing is due before this much time has passed, unless an ask changes.
    Wait(Duration),
}

#[derive(Default)]
pub(super) struct Planner {
    /// The open asks that no message shows. They are kept so that a thousand need not be read again for each step.
    unshown: BTreeMap<AskId, Unshown>,
}

#[derive(Clone, Copy)]
struct Unshown {
    id: AskId,
    group: Group,
    asked_at: Timestamp,
    /// Telegram refused a message with this ask. It is left alone until then, so that it holds up no other.
    set_aside_until: Option<Timestamp>,
}

/// The asks of one group share a message.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Group {
    Calls { agent: AgentId, tool: ToolId, version: u32, connection: Option<ConnectionId>, asks_every_time: bool },
    Script(ScriptId),
    Alone(AskId),
}

impl Group {
    fn of(ask: &Ask) -> Self {
        let Some(run) = ask.run() else { return Self::Alone(ask.id) };
        if let Some(script) = run.script {
            return Self::Script(script);
        }
        Self::Calls {
            agent: ask.agent_id,
            tool: run.tool_id,
            version: run.version,
            connection: ask.connection_id,
            asks_every_time: run.ask_every_time,
        }
    }
}

impl Planner {
    /// Taking down the buttons of a settled message comes first, then new messages, then the other edits.
    pub(super) async fn next_step(&mut self, bot: &Bot, chat: &Chat, now: Timestamp) -> Result<Step, Error> {
        if let Some(notice) = chat.notices.first() {
            return Ok(Step::Send { asks: Vec::new(), content: Text::notice(notice) });
        }
        let mut unshown = self.read_unshown(bot, chat, now).await?;
        let mut wait = LOOK_AGAIN;
        let mut finished = Vec::new();
        let mut later_edit = None;
        for posted in &chat.messages {
            let mut asks = bot.asks(&posted.asks).await?;
            if asks.len() < posted.asks.len() {
                finished.push(posted.id);
                continue;
            }
            let joining = take_joining(&mut unshown, &asks, now);
            if !joining.is_empty() && posted.has_just_grown(now) {
                wait = wait.min(READING_TIME / 4);
                continue;
            }
            let left_out = fill(bot, &mut asks, &joining).await?;
            let content = content(bot, &asks, left_out, now).await?;
            if posted.digest == Some(Digest::of_json(&content)) {
                finished.extend(asks.iter().all(|ask| is_final(ask, now)).then_some(posted.id));
                continue;
            }
            let is_urgent = posted.has_buttons && !asks.iter().any(|ask| ask.is_open(now));
            let edit = Step::Edit { id: posted.id, asks: ids(&asks), content };
            if is_urgent {
                return Ok(edit);
            }
            later_edit = later_edit.or(Some(edit));
        }
        if !finished.is_empty() {
            return Ok(Step::Forget(finished));
        }
        while let Some(&first) = unshown.first() {
            let group: Vec<_> = unshown.extract_if(.., |other| other.group == first.group).collect();
            let due = gathered_at(first, &group);
            if now < due {
                wait = wait.min(due.since(now));
                continue;
            }
            let mut asks = Vec::new();
            let left_out = fill(bot, &mut asks, &group).await?;
            if asks.iter().any(|ask| ask.is_open(now)) {
                return Ok(Step::Send { content: content(bot, &asks, left_out, now).await?, asks: ids(&asks) });
            }
        }
        Ok(later_edit.unwrap_or(Step::Wait(wait)))
    }

    pub(super) fn set_aside(&mut self, asks: &[AskId], now: Timestamp) {
        for ask in self.unshown.values_mut().filter(|ask| asks.contains(&ask.id)) {
            ask.set_aside_until = Some(now + LOOK_AGAIN);
        }
    }

    pub(super) fn has_set_aside(&self) -> bool {
        self.unshown.values().any(|ask| ask.set_aside_until.is_some())
    }

    /// Returns the open asks that need a message, oldest first.
    async fn read_unshown(&mut self, bot: &Bot, chat: &Chat, now: Timestamp) -> Result<Vec<Unshown>, Error> {
        let shown: HashSet<_> = chat.messages.iter().flat_map(|posted| &posted.asks).collect();
        let mut unshown = BTreeMap::new();
        for open in bot.graft.read().all_open_asks().await? {
            if open.person_id != bot.person || open.expires_at <= now || shown.contains(&open.id) {
                continue;
            }
            if let Some(known) = self.unshown.get(&open.id) {
                unshown.insert(open.id, *known);
            } else if let Some(ask) = bot.graft.read().ask(bot.person, open.id).await? {
                let new = Unshown { id: ask.id, group: Group::of(&ask), asked_at: ask.asked_at, set_aside_until: None };
                unshown.insert(ask.id, new);
            }
        }
        self.unshown = unshown;
        Ok(self.unshown.values().filter(|ask| ask.set_aside_until.is_none_or(|until| until <= now)).copied().collect())
    }
}

/// Takes the calls that belong on a message that is still open. An edit does not ring, so only recent ones do.
fn take_joining(unshown: &mut Vec<Unshown>, asks: &[Ask], now: Timestamp) -> Vec<Unshown> {
    let Some(last) = asks.last().filter(|_| asks.iter().any(|ask| ask.is_open(now))) else { return Vec::new() };
    let group = Group::of(last);
    // A later script may have taken some of the message's calls over, and one answer cannot span two groups.
    if asks.iter().any(|ask| Group::of(ask) != group) {
        return Vec::new();
    }
    let is_near = |at: Timestamp| at.since(last.asked_at).max(last.asked_at.since(at)) < RING_AGAIN_AFTER;
    unshown.extract_if(.., |other| other.group == group && is_near(other.asked_at)).collect()
}

/// Calls that come in quick succession are gathered, so that the phone shows them all from the start.
fn gathered_at(first: Unshown, group: &[Unshown]) -> Timestamp {
    match (first.group, group.last()) {
        (Group::Calls { .. }, Some(last)) => (last.asked_at + GATHER_PAUSE).min(first.asked_at + LONGEST_GATHERING),
        _ => first.asked_at,
    }
}

/// Adds as many of `more` as the message has room for, and returns how many are left out.
async fn fill(bot: &Bot, asks: &mut Vec<Ask>, more: &[Unshown]) -> Result<usize, Error> {
    let mut room = Room::default();
    for ask in asks.iter().filter(|_| !more.is_empty()) {
        room.take(ask);
    }
    for (taken, next) in more.iter().enumerate() {
        match bot.graft.read().ask(bot.person, next.id).await? {
            Some(ask) if room.take(&ask) => asks.push(ask),
            _ => return Ok(more.len() - taken),
        }
    }
    Ok(0)
}

async fn content(bot: &Bot, asks: &[Ask], left_out: usize, now: Timestamp) -> Result<Value, Error> {
    let mut replies = HashMap::new();
    let mut is_held = false;
    for ask in asks {
        let Some(call) = ask.call() else { continue };
        if let Some(run) = call.run.as_ref().filter(|_| call.state.has_ended()) {
            let rows = bot.graft.read().activity_rows(bot.person, &[run.activity_id]).await?;
            replies.extend(rows.first().map(|row| (ask.id, write_statuses(row))));
        }
        if let Some(queue) = CallQueue::of(ask).filter(|_| call.state == CallState::Queued && !is_held) {
            is_held = bot.graft.read().hold_on(queue, now).await?.is_some();
        }
    }
    let url = asks.first().map(|ask| page_of(&bot.graft, ask)).unwrap_or_default();
    Ok(Shown { asks, left_out, replies: &replies, is_held, url: &url, now }.content())
}

fn ids(asks: &[Ask]) -> Vec<AskId> {
    asks.iter().map(|ask| ask.id).collect()
}

/// Whether nothing more can happen to an ask or to its call.
fn is_final(ask: &Ask, now: Timestamp) -> bool {
    ask.settlement.is_some()
        && ask.call().is_none_or(|call| call.state.has_ended())
        && !call_life::may_try_again(ask, now)
}

const GATHER_PAUSE: Duration = Duration::from_millis(600);
const LONGEST_GATHERING: Duration = Duration::from_secs(4);
const RING_AGAIN_AFTER: Duration = Duration::from_secs(10 * 60);
/// The asks are read this often even if no change was announced.
const LOOK_AGAIN: Duration = Duration::from_secs(60);
