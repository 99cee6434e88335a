//! Checks of what a person types beside an answer, on a card or ahead of one.

use graft_domain::{Timestamp, Tool, YesLimits};
use serde_json::Value;

use crate::error::Error;

pub(crate) fn check_limits(limits: &YesLimits, now: Timestamp) -> Result<(), Error> {
    limits.check(now).map_err(|(field, message)| Error::invalid(field, message))
}

/// Refuses a limit on a field that the tool does not have. `shown` is the inputs of the calls that are being answered.
pub(crate) fn check_limited_fields(limits: &YesLimits, tool: &Tool, shown: &[&Value]) -> Result<(), Error> {
    let Some(path) = limits.unknown_field(&tool.current.shown_schema(), shown) else { return Ok(()) };
    let message = format!(
        "{} has no field `{path}`, so that would limit nothing. Give a field's whole path, such as `body.owner` or \
         `to.0.email`.",
        tool.wire_name()
    );
    Err(Error::invalid("only", message))
}

/// Checks and trims a note. A blank note becomes `None`.
pub(crate) fn checked_note(note: Option<String>) -> Result<Option<String>, Error> {
    let note = note.map(|note| note.trim().replace("\r\n", "\n")).filter(|note| !note.is_empty());
    match note.as_ref().is_some_and(|note| note.chars().count() > NOTE_CHARS) {
        true => Err(Error::invalid("note", format!("A note has at most {NOTE_CHARS} characters."))),
        false => Ok(note),
    }
}

const NOTE_CHARS: usize = 2000;
