//! A message's text, with its formatting beside it as [entities](https://core.telegram.org/bots/api#messageentity).
//!
//! Telegram parses no markup in it. What others wrote goes into `code` or `block`, where Telegram also makes no link,
//! mention or command of it.

use graft_domain::text::width;
use serde_json::{Value, json};

#[derive(Default)]
pub(super) struct Text {
    text: String,
    entities: Vec<Value>,
}

impl Text {
    /// Adds Graft's own words.
    pub(super) fn plain(&mut self, words: &str) -> &mut Self {
        self.text.push_str(words);
        self
    }

    pub(super) fn bold(&mut self, words: &str) -> &mut Self {
        self.entity("bold", words)
    }

    pub(super) fn code(&mut self, words: &str) -> &mut Self {
        self.entity("code", words)
    }

    pub(super) fn block(&mut self, lines: &str) -> &mut Self {
        self.entity("pre", lines)
    }

    pub(super) fn width(&self) -> usize {
        width(&self.text)
    }

    /// Returns the parameters that sending and editing share. Previews are off, so Telegram opens no link.
    pub(super) fn with_buttons(self, rows: Vec<Vec<Value>>) -> Value {
        json!({
            "text": self.text,
            "entities": self.entities,
            "link_preview_options": { "is_disabled": true },
            "reply_markup": { "inline_keyboard": rows },
        })
    }

    /// Returns the content of a message that has only these words of Graft's own.
    pub(super) fn notice(words: &str) -> Value {
        Self { text: words.to_owned(), entities: Vec::new() }.with_buttons(Vec::new())
    }

    fn entity(&mut self, kind: &str, words: &str) -> &mut Self {
        if !words.is_empty() {
            self.entities.push(json!({ "type": kind, "offset": self.width(), "length": width(words) }));
        }
        self.plain(words)
    }
}
