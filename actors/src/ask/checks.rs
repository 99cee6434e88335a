//! Checks of what a person types beside an answer, on a card or ahead of one.

use graft_domain::{Timestamp, YesLimits};

use crate::error::Error;

pub(crate) fn check_limits(limits: &YesLimits, now: Timestamp) -> Result<(), Error> {
    limits.check(now).map_err(|(field, message)| Error::invalid(field, message))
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
