//! What one check found.

use std::fmt::Display;

use serde::Serialize;

use crate::output::cell;

/// A check that has no result yet.
#[derive(Serialize)]
pub(super) struct Check {
    #[serde(rename = "check")]
    pub name: &'static str,
    /// The harness, channel or agent that it is about.
    pub subject: Option<String>,
}

/// Its texts are single lines that hold no token.
#[derive(Serialize)]
pub(super) struct Finding {
    #[serde(flatten)]
    pub check: Check,
    pub status: Status,
    pub message: String,
    /// How to mend the problem, or how to have the check made.
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Ok,
    /// It works, but with a limit or a risk that the owner should know.
    Warning,
    Broken,
    /// The check could not be made.
    Unchecked,
}

impl Check {
    pub(super) fn new(name: &'static str) -> Self {
        Self { name, subject: None }
    }

    pub(super) fn of(name: &'static str, subject: &str) -> Self {
        Self { name, subject: Some(plain(subject)) }
    }

    pub(super) fn ok(self, message: impl Display) -> Finding {
        Finding { check: self, status: Status::Ok, message: plain(message), remedy: None }
    }

    pub(super) fn warning(self, message: impl Display, remedy: impl Display) -> Finding {
        Finding { status: Status::Warning, remedy: Some(plain(remedy)), ..self.ok(message) }
    }

    pub(super) fn broken(self, message: impl Display, remedy: impl Display) -> Finding {
        Finding { status: Status::Broken, remedy: Some(plain(remedy)), ..self.ok(message) }
    }

    pub(super) fn unchecked(self, reason: impl Display) -> Finding {
        Finding { status: Status::Unchecked, ..self.ok(reason) }
    }

    pub(super) fn needs_server(self) -> Finding {
        self.unchecked("This needs a server that answers.")
    }
}

impl Finding {
    pub(super) fn with_remedy(self, remedy: impl Display) -> Self {
        Self { remedy: Some(plain(remedy)), ..self }
    }
}

/// Makes one line of visible text. A token that was pasted into the wrong setting is left out.
fn plain(text: impl Display) -> String {
    let mut line = cell(&text.to_string().into());
    for prefix in ["graft_agent_", "graft_op_", "graft_access_", "graft_refresh_", "graft_remote_"] {
        while let Some(start) = line.find(prefix) {
            let length = line[start..].find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-'));
            line.replace_range(start..length.map_or(line.len(), |length| start + length), "[redacted]");
        }
    }
    line
}
