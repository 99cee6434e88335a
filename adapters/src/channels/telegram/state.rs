//! What is stored for one person's bot. It is sealed, and a field added later needs a default.

use std::time::Duration;

use graft_domain::{AskId, Digest, Timestamp, random_token};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State {
    pub(super) token: String,
    pub(super) bot_id: i64,
    pub(super) username: String,
    /// It is new for each pairing, so it also tells a worker that its bot has been set up anew.
    pub(super) code: String,
    pub(super) code_expires_at: Timestamp,
    /// This is absent until the code has been used.
    pub(super) chat: Option<Chat>,
    pub(super) poll_problem: Option<String>,
    pub(super) write_problem: Option<String>,
    /// Telegram has asked for a pause until this time, which binds the next process too.
    pub(super) paused_until: Option<Timestamp>,
}

impl State {
    /// The state of a bot that waits to be paired.
    pub(super) fn new(token: String, bot_id: i64, username: String, now: Timestamp) -> Self {
        Self {
            token,
            bot_id,
            username,
            code: random_token("").chars().take(CODE_DIGITS).collect(),
            code_expires_at: now + CODE_LIFE,
            chat: None,
            poll_problem: None,
            write_problem: None,
            paused_until: None,
        }
    }

    pub(super) fn awaits_code(&self, now: Timestamp) -> bool {
        self.chat.is_none() && now < self.code_expires_at
    }
}

/// The private chat with the owner. Its id is the owner's user id.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Chat {
    pub(super) user_id: i64,
    pub(super) user_name: String,
    /// The highest id of a message that is known to be in the chat, from either side.
    pub(super) last_message_id: i64,
    /// These words of Graft's own are still to be sent.
    pub(super) notices: Vec<String>,
    pub(super) sending: Option<Sending>,
    /// These messages may still change.
    pub(super) messages: Vec<Posted>,
}

impl Chat {
    /// Notes that the message that was being sent is in the chat.
    pub(super) fn confirm_sent(&mut self, id: i64) {
        let Some(Sending { asks, content, .. }) = self.sending.take() else { return };
        self.last_message_id = self.last_message_id.max(id);
        if asks.is_empty() {
            self.notices.retain(|notice| content["text"] != notice.as_str());
        } else {
            let has_buttons = has_buttons(&content);
            let digest = Some(Digest::of_json(&content));
            self.messages.push(Posted { id, shown: asks.len(), asks, digest, has_buttons, grew_at: None });
        }
    }

    pub(super) fn add_notice(&mut self, notice: &str) {
        if !self.notices.iter().any(|queued| queued == notice) {
            self.notices.push(notice.to_owned());
        }
    }
}

/// A new message. It is stored before it leaves, so that it can be looked for if no reply comes.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Sending {
    /// A notice has none.
    pub(super) asks: Vec<AskId>,
    pub(super) content: Value,
    /// If the message arrived, its id is higher than this.
    pub(super) after_id: i64,
    /// It has been looked for under this many ids.
    pub(super) ids_tried: i64,
}

/// A message that shows asks.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Posted {
    pub(super) id: i64,
    /// Calls are only ever added at the end, so each earlier form of the message showed the start of this list.
    pub(super) asks: Vec<AskId>,
    /// The chat is known to show this many of them. The edit that adds the others has had no reply.
    pub(super) shown: usize,
    /// The digest of the content that the chat shows. It is absent while an edit has had no reply.
    pub(super) digest: Option<Digest>,
    pub(super) has_buttons: bool,
    pub(super) grew_at: Option<Timestamp>,
}

impl Posted {
    /// Notes that the chat now shows this content, with all of the message's asks.
    pub(super) fn confirm_edit(&mut self, content: &Value, now: Timestamp) {
        if self.shown < self.asks.len() {
            self.grew_at = Some(now);
        }
        self.shown = self.asks.len();
        self.digest = Some(Digest::of_json(content));
        self.has_buttons = has_buttons(content);
    }

    /// Whether calls were added so recently that a finger may have been on its way to a button already.
    pub(super) fn has_just_grown(&self, now: Timestamp) -> bool {
        self.grew_at.is_some_and(|at| now < at + READING_TIME)
    }
}

fn has_buttons(content: &Value) -> bool {
    content["reply_markup"]["inline_keyboard"][0].is_array()
}

/// The channel's name.
pub(super) const CHANNEL: &str = "telegram";
pub(super) const READING_TIME: Duration = Duration::from_secs(2);
/// That is 64 random bits, and each guess takes a message through Telegram.
const CODE_DIGITS: usize = 16;
const CODE_LIFE: Duration = Duration::from_secs(15 * 60);
