//! Writes to the chat, within Telegram's rate, so that each ask is shown and no message is sent twice.

use std::time::Duration;

use graft_actors::Error;
use graft_domain::AskId;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::Instant;

use super::api::{ApiError, Message};
use super::bot::{Bot, back_off};
use super::plan::{Planner, Step};
use super::state::{Chat, Sending, State};
use super::text::Text;

pub(super) struct Outbox {
    planner: Planner,
    /// The asks are compared with the chat at this time.
    look_at: Instant,
    /// Nothing is written before this time.
    quiet_until: Instant,
    failures: u32,
}

impl Outbox {
    /// It starts with a pause, because the process before this one may have written just now.
    pub(super) fn new() -> Self {
        Self { planner: Planner::default(), look_at: Instant::now(), quiet_until: Instant::now() + PACE, failures: 0 }
    }

    pub(super) fn look_again(&mut self) {
        self.look_at = Instant::now();
    }

    pub(super) fn due_at(&self) -> Instant {
        self.look_at.max(self.quiet_until)
    }

    /// Makes at most one request, if one is due.
    pub(super) async fn advance(&mut self, bot: &Bot, state: &State) -> Result<(), Error> {
        let now = bot.graft.now();
        if let Some(until) = state.paused_until.filter(|until| now < *until) {
            self.quiet_until = self.quiet_until.max(Instant::now() + until.since(now));
        }
        if Instant::now() < self.due_at() {
            return Ok(());
        }
        let Some(chat) = &state.chat else {
            self.look_at = Instant::now() + UNPAIRED_PAUSE;
            return Ok(());
        };
        if let Some(sending) = &chat.sending {
            return self.look_for(bot, chat, sending).await;
        }
        match self.planner.next_step(bot, chat, now).await? {
            Step::Send { asks, content } => self.send(bot, chat, asks, content).await,
            Step::Edit { id, asks, content } => self.edit(bot, chat, id, asks, content).await,
            Step::Forget(ids) => bot.change_chat(|chat| chat.messages.retain(|it| !ids.contains(&it.id))).await,
            // Nothing is left to write, so the failure no longer keeps anything from the owner.
            Step::Wait(_) if state.write_problem.is_some() && !self.planner.has_set_aside() => {
                self.record(bot, None, |_| ()).await
            }
            Step::Wait(pause) => {
                self.look_at = Instant::now() + pause;
                Ok(())
            }
        }
    }

    /// Tries once to send a few words to a chat that is not paired, unless that would pass the rate.
    pub(super) async fn reply(&mut self, bot: &Bot, chat: i64, words: &str) {
        if self.quiet_until <= Instant::now() {
            let mut parameters = Text::notice(words);
            parameters["chat_id"] = chat.into();
            bot.api.call::<Value>("sendMessage", &parameters).await.ok();
            self.quiet_until = Instant::now() + PACE;
        }
    }

    async fn send(&mut self, bot: &Bot, chat: &Chat, asks: Vec<AskId>, content: Value) -> Result<(), Error> {
        let sending =
            Sending { asks: asks.clone(), content: content.clone(), after_id: chat.last_message_id, ids_tried: 0 };
        bot.change_chat(|chat| chat.sending = Some(sending)).await?;
        let sent = self.write::<Message>(bot, chat, None, &content).await;
        if matches!(sent, Err(ApiError::Refused(_))) {
            self.planner.set_aside(&asks, bot.graft.now());
        }
        self.record(bot, sent.as_ref().err(), |chat| match &sent {
            Ok(message) => chat.confirm_sent(message.message_id),
            Err(ApiError::NoReply(_)) => {}
            Err(error) => {
                chat.sending = None;
                if asks.is_empty() && matches!(error, ApiError::Refused(_)) {
                    chat.notices.clear();
                }
            }
        })
        .await
    }

    /// Looks for a message whose sending got no reply, since the Bot API can neither list messages nor refuse a repeat.
    ///
    /// The ids in a private chat rise by one, and an edit that would change nothing gets an error of its own. So that
    /// error, for one of the next ids, proves that the message arrived. Without the proof it is sent again.
    async fn look_for(&mut self, bot: &Bot, chat: &Chat, sending: &Sending) -> Result<(), Error> {
        let id = sending.after_id + sending.ids_tried + 1;
        let edited = self.write::<Value>(bot, chat, Some(id), &sending.content).await;
        let has_more_ids = id < chat.last_message_id + SPARE_IDS && sending.ids_tried < MOST_IDS;
        let failure = edited.as_ref().err().filter(|it| !matches!(it, ApiError::NotModified | ApiError::Refused(_)));
        self.record(bot, failure, |chat| match (&edited, &mut chat.sending) {
            (Err(ApiError::NotModified), _) => chat.confirm_sent(id),
            (Err(ApiError::Refused(_)), Some(sending)) if has_more_ids => sending.ids_tried += 1,
            (Ok(_) | Err(ApiError::Refused(_)), _) => chat.sending = None,
            _ => {}
        })
        .await
    }

    async fn edit(&mut self, bot: &Bot, chat: &Chat, id: i64, asks: Vec<AskId>, content: Value) -> Result<(), Error> {
        // The asks are stored first, because the edit may arrive although its reply does not.
        bot.change_chat(|chat| {
            if let Some(posted) = chat.messages.iter_mut().find(|posted| posted.id == id) {
                posted.asks = asks;
                posted.digest = None;
            }
        })
        .await?;
        let edited = self.write::<Value>(bot, chat, Some(id), &content).await;
        let now = bot.graft.now();
        let failure = edited.as_ref().err().filter(|it| !matches!(it, ApiError::NotModified | ApiError::Refused(_)));
        self.record(bot, failure, |chat| match &edited {
            Ok(_) | Err(ApiError::NotModified) => {
                chat.messages.iter_mut().filter(|it| it.id == id).for_each(|it| it.confirm_edit(&content, now));
            }
            // The owner has deleted the message. Those of its asks that are still open get a new one.
            Err(ApiError::Refused(_)) => chat.messages.retain(|posted| posted.id != id),
            Err(_) => {}
        })
        .await
    }

    /// Edits the message with this id, or without one sends a new message.
    async fn write<T: DeserializeOwned>(
        &mut self,
        bot: &Bot,
        chat: &Chat,
        id: Option<i64>,
        content: &Value,
    ) -> Result<T, ApiError> {
        let mut parameters = content.clone();
        parameters["chat_id"] = chat.user_id.into();
        if let Some(id) = id {
            parameters["message_id"] = id.into();
        }
        let written = bot.api.call(if id.is_some() { "editMessageText" } else { "sendMessage" }, &parameters).await;
        self.quiet_until = Instant::now() + PACE;
        written
    }

    /// Stores what a request did to the chat, together with its failure or the end of an earlier one.
    async fn record(
        &mut self,
        bot: &Bot,
        failure: Option<&ApiError>,
        change: impl FnOnce(&mut Chat) + Send,
    ) -> Result<(), Error> {
        self.failures = failure.map_or(0, |_| self.failures + 1);
        let mut paused_until = None;
        if let Some(error) = failure {
            tracing::warn!(person = %bot.person, %error, "a Telegram message could not be written");
            let mut pause = back_off(self.failures);
            if let ApiError::RateLimited(asked) = error {
                pause = *asked;
                paused_until = Some(bot.graft.now() + pause);
            }
            self.quiet_until = self.quiet_until.max(Instant::now() + pause);
        }
        bot.change(|state| {
            state.write_problem = failure.map(ApiError::to_string);
            state.paused_until = paused_until;
            if let Some(chat) = &mut state.chat {
                change(chat);
            }
        })
        .await
    }
}

/// Telegram allows a chat [one message a second](https://core.telegram.org/bots/faq#my-bot-is-hitting-limits-how-do-i-avoid-this).
const PACE: Duration = Duration::from_secs(1);
const UNPAIRED_PAUSE: Duration = Duration::from_secs(60);
/// A message is looked for under this many ids past the last known one, since the owner may have written meanwhile.
const SPARE_IDS: i64 = 3;
const MOST_IDS: i64 = 20;
