//! Masks what leaves a run, since a module can undo an encoding that hid a secret in a reply.

use graft_domain::{Failure, PlannedWrite, Reason, RequestLine};
use graft_proxy::Mask;
use serde_json::Value;

/// The masks that a run's replies have passed through. A renewed token has a new one.
#[derive(Default)]
pub(super) struct Masking {
    masks: Vec<Mask>,
    has_masked: bool,
}

impl Masking {
    pub(super) fn add(&mut self, mask: &Mask, is_changed: bool) {
        self.has_masked |= is_changed;
        if !self.masks.iter().any(|known| known.is_same(mask)) {
            self.masks.push(mask.clone());
        }
    }

    /// One mask for all of them.
    pub(super) fn joined(&self) -> Mask {
        Mask::joined(&self.masks)
    }

    /// Counts a file that was masked on its way out of the run.
    pub(super) fn add_file(&mut self, is_masked: bool) {
        self.has_masked |= is_masked;
    }

    pub(super) fn has_masked(&self) -> bool {
        self.has_masked
    }

    pub(super) fn note(&self) -> Option<String> {
        self.has_masked.then(|| NOTE.to_owned())
    }

    pub(super) fn result(&mut self, returned: Result<String, Failure>) -> Result<String, Failure> {
        match returned {
            Ok(mut json) => {
                // A secret that was a JSON number, or part of the syntax, leaves text that must become a string.
                if self.text(&mut json) && serde_json::from_str::<serde::de::IgnoredAny>(&json).is_err() {
                    json = Value::from(json).to_string();
                }
                Ok(json)
            }
            Err(mut failure) => {
                self.text(&mut failure.message);
                for value in failure.help.values_mut() {
                    if let Value::String(text) = value {
                        self.text(text);
                    }
                }
                Err(failure)
            }
        }
    }

    pub(super) fn line(&mut self, line: &mut RequestLine) {
        let parts = [&mut line.method, &mut line.host, &mut line.path];
        for text in parts.into_iter().chain(&mut line.query).chain(&mut line.body) {
            self.text(text);
        }
    }

    pub(super) fn planned(&mut self, write: &mut PlannedWrite) {
        for text in [&mut write.url].into_iter().chain(&mut write.content_type).chain(&mut write.body) {
            self.text(text);
        }
    }

    /// Masks the text, and says whether that changed it.
    pub(super) fn text(&mut self, text: &mut String) -> bool {
        let mut is_changed = false;
        for mask in &self.masks {
            if let Some(masked) = mask.changed_text(text) {
                *text = masked;
                is_changed = true;
            }
        }
        self.has_masked |= is_changed;
        is_changed
    }
}

pub(super) fn marked_write() -> Failure {
    let message = "This write was not sent: it holds [redacted], which Graft put in place of the connection's credential in \
                   a reply, and the vendor would store that instead of the real value. Leave that field out.";
    Failure::new(Reason::InputInvalid, message)
}

const NOTE: &str = "Graft put [redacted] in place of the connection's credential in what this tool read or returned. \
    Do not write that text back to the vendor.";
