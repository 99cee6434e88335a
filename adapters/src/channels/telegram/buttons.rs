//! A button's data, which names its choice and exactly the asks that its message showed.

use graft_domain::{AskId, Digest};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Choice {
    pub(super) allow: bool,
    /// The answer holds for no later call.
    pub(super) once: bool,
}

impl Choice {
    /// Makes the button. Telegram allows its data 64 bytes, so the asks are named by a digest.
    pub(super) fn button(self, label: &str, asks: &[AskId]) -> Value {
        json!({ "text": label, "callback_data": self.data(asks) })
    }

    /// Returns the choice of a pressed button, and those of its message's asks that were shown with it.
    pub(super) fn of_press<'a>(data: &str, asks: &'a [AskId]) -> Option<(Self, &'a [AskId])> {
        let choices = [true, false].into_iter().flat_map(|allow| [true, false].map(|once| Self { allow, once }));
        let mut buttons = choices.flat_map(|choice| (1..=asks.len()).map(move |shown| (choice, &asks[..shown])));
        buttons.find(|(choice, shown)| choice.data(shown) == data)
    }

    fn data(self, asks: &[AskId]) -> String {
        let answer = if self.allow { "yes" } else { "no" };
        let reach = if self.once { "once" } else { "standing" };
        format!("{answer}:{reach}:{:.32}", Digest::of_parts(asks.iter().map(AskId::to_string)).as_str())
    }
}
