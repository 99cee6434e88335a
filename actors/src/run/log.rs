//! What a run has done so far, and what that means for its result.

use graft_domain::rule::{Allowance, Permit};
use graft_domain::{
    Activity, ActivityKind, Connection, Effect, Failure, PlannedWrite, Reason, RequestLine, RunResult, RunValue, Setup,
    Timestamp,
};
use graft_proxy::{Reply, Verdict};
use graft_storage::OwedReply;
use serde_json::Value;

use super::masking::Masking;
use super::outcome::GraverRequest;
use super::sent_before::SentWrites;

pub(super) struct RunLog {
    /// Until the run ends its outcome is unknown, which is what the row must say if the process dies.
    pub(super) row: Activity,
    pub(super) planned: Vec<PlannedWrite>,
    pub(super) allowance: Allowance,
    /// Why the run may send no further write.
    pub(super) stopped: Option<Stopped>,
    /// Until when any of the vendor's replies asked for a pause.
    pub(super) retry_at: Option<Timestamp>,
    pub(super) advice: Option<Advice>,
    /// What the agent is told about its input and the replies.
    pub(super) notes: Vec<String>,
    pub(super) masking: Masking,
    pub(super) sent: SentWrites,
    /// Whether a write has got a status since the row was last stored.
    pub(super) has_new_status: bool,
    fetches: usize,
}

#[derive(Clone)]
pub(crate) enum Stopped {
    Withdrawn,
    BeyondCard,
    /// A request was graver than the label or the yes that the run began under.
    Graver(GraverRequest),
    /// A write's reply is lost for good. An SDK would now send the write again.
    CutOff,
    /// An identical call has written, and its client may not know.
    Owed(OwedReply),
}

pub(super) enum Advice {
    CredentialRejected(u16),
    TokenRenewed,
    ForeignRedirect(String),
}

/// The row of a run that has done nothing yet.
pub(crate) fn run_row(permit: &Permit, input: &Value, now: Timestamp) -> Activity {
    let connection = permit.connection();
    let row = Activity {
        agent_id: permit.agent(),
        connection_id: Some(connection.id),
        tool: Some(permit.tool().wire_name()),
        version: Some(permit.tool().current.number).filter(|number| *number > 0),
        ask_id: permit.given().and_then(|yes| yes.ask_id),
        approval: permit.given().cloned(),
        dry_run: permit.is_dry_run(),
        ..Activity::new(connection.person_id, ActivityKind::Run, Reason::OutcomeUnknown.to_string(), now)
    };
    row.with_input(input)
}

impl RunLog {
    pub(super) fn new(row: Activity, allowance: Allowance, sent: SentWrites) -> Self {
        Self {
            row,
            planned: Vec::new(),
            allowance,
            stopped: None,
            retry_at: None,
            advice: None,
            notes: Vec::new(),
            masking: Masking::default(),
            sent,
            has_new_status: false,
            fetches: 0,
        }
    }

    /// Adds the line of a request that has not left yet, and gives its place.
    pub(super) fn begin(&mut self, mut line: RequestLine) -> Result<usize, Failure> {
        if self.fetches >= FETCHES {
            let message = format!("A run may make {FETCHES} vendor requests, and this one has.");
            return Err(Failure::new(Reason::RateLimited, message));
        }
        self.fetches += 1;
        self.masking.line(&mut line);
        self.row.requests.push(RequestLine { not_sent: Some("The run ended before it left.".to_owned()), ..line });
        Ok(self.row.requests.len() - 1)
    }

    /// Gives the reason that a request never left, unless it did.
    pub(super) fn explain(&mut self, place: usize, why: &str) {
        if let Some(not_sent) = &mut self.row.requests[place].not_sent {
            why.clone_into(not_sent);
            self.masking.text(not_sent);
        }
    }

    /// Describes the request at this place, which was not sent since it has this effect.
    pub(super) fn graver_request(&self, place: usize, effect: Effect) -> GraverRequest {
        let RequestLine { method, path, .. } = &self.row.requests[place];
        GraverRequest { effect, route: format!("{method:.20} {path:.120}") }
    }

    pub(super) fn answered(&mut self, setup: &Setup, reply: &Reply, now: Timestamp) {
        self.retry_at = self.retry_at.max(reply.retry_at(now));
        let advice = reply.foreign_redirect.clone().map(Advice::ForeignRedirect);
        let is_refused = reply.rejects_credential() || Verdict::of(setup, reply) == Verdict::Refused;
        let advice = advice.or(is_refused.then_some(Advice::CredentialRejected(reply.status)));
        self.advice = self.advice.take().or(advice);
    }

    /// The result as the agent must know it, given what left for the vendor. It also sets the row's outcome.
    pub(super) fn judge(&mut self, returned: Result<String, Failure>, connection: &Connection) -> RunResult {
        let returned = self.masking.result(returned);
        let mut notes: Vec<_> = self.note(connection).into_iter().chain(std::mem::take(&mut self.notes)).collect();
        for note in &mut notes {
            self.masking.text(note);
        }
        let lines = &self.row.requests;
        let notes =
            notes.into_iter().chain(server_error(lines, &returned)).chain(self.masking.note()).chain(self.sent.note());
        let refused = refused_writes(lines);
        // Whatever the module made of these, a caught error or a forgotten `await` must not read as success.
        let result = match (lines.iter().find(|line| line.is_sent_write() && line.status.is_none()), &self.stopped) {
            (Some(line), _) => Err(unknown_outcome(line, returned)),
            (None, Some(stopped)) => Err(stopped.failure()),
            (None, None) => returned,
        };
        self.row.outcome = match (&result, &refused) {
            (Err(failure), _) => failure.reason.to_string(),
            (Ok(_), Some(_)) => "write_refused".to_owned(),
            (Ok(_), None) => "ok".to_owned(),
        };
        match result {
            Ok(json) => Ok(RunValue {
                json,
                note: refused.into_iter().chain(notes).reduce(|all, next| format!("{all} {next}")),
            }),
            Err(mut failure) => {
                failure.message.extend(notes.map(|note| format!(" {note}")));
                if let Some(tool) = self.row.tool.as_ref().filter(|_| self.suggests_repair(&failure)) {
                    failure = failure
                        .with("hint", format!("If your input is right, acquire with repair: {tool:?} mends the tool."));
                }
                self.row.failure = Some(failure.clone());
                Err(with_writes_done(failure, lines))
            }
        }
    }

    /// Whether a published tool failed as it would after a change of the vendor's API.
    fn suggests_repair(&self, failure: &Failure) -> bool {
        let last_status = self.row.requests.last().and_then(|line| line.status);
        let fits = match failure.reason {
            Reason::ToolThrew => matches!(last_status, Some(200..300)),
            Reason::VendorError => matches!(last_status, Some(405 | 410)),
            _ => false,
        };
        fits && self.row.version.is_some()
    }

    /// What the agent can do about the vendor's replies.
    fn note(&self, connection: &Connection) -> Option<String> {
        Some(match self.advice.as_ref()? {
            Advice::CredentialRejected(200..300) => format!(
                "The vendor's reply says that it refuses the credential. request_credential with connectionId {} asks \
                 the owner for a new one.",
                connection.id
            ),
            Advice::CredentialRejected(status) => format!(
                "The vendor answered {status}. If the credential is wrong or lacks a right, request_credential with \
                 connectionId {} asks the owner for a new one.",
                connection.id
            ),
            Advice::TokenRenewed => {
                "The vendor answered a write with 401. The token has been renewed but the write was not \
                                     repeated: call again, and if it happens again use request_credential."
                    .to_owned()
            }
            Advice::ForeignRedirect(host) => {
                format!("The vendor redirected to {host}, a host that this connection lacks.")
            }
        })
    }
}

impl Stopped {
    pub(super) fn failure(&self) -> Failure {
        let (reason, message) = match self {
            Self::Withdrawn => {
                (Reason::ApprovalWithdrawn, "The approval for this run no longer stands, so its write was not sent.")
            }
            Self::BeyondCard => {
                (Reason::ApprovalWithdrawn, "The run was stopped at a write that its card had not shown.")
            }
            Self::Graver(_) => {
                (Reason::ApprovalWithdrawn, "The run was stopped before a request that needs the owner's yes.")
            }
            Self::CutOff => (Reason::OutcomeUnknown, "An earlier write was cut off, so this run sends no more."),
            Self::Owed(_) => (Reason::AlreadyRan, "An identical call has just sent this write."),
        };
        Failure::new(reason, message)
    }
}

/// Adds the writes that the vendor accepted, so that the agent does not send them again.
pub(crate) fn with_writes_done(failure: Failure, lines: &[RequestLine]) -> Failure {
    let done = RequestLine::accepted_writes(lines);
    if done.is_empty() { failure } else { failure.with("writesDone", done) }
}

fn unknown_outcome(line: &RequestLine, returned: Result<String, Failure>) -> Failure {
    let message = format!(
        "{} {}{} was sent but cut off before its reply, so it may or may not have taken effect. \
         Graft does not repeat it: check at the vendor before calling again.",
        line.method, line.host, line.path
    );
    let failure = Failure::new(Reason::OutcomeUnknown, message);
    match returned {
        Err(cause) if cause.reason != Reason::OutcomeUnknown => failure.with("cause", cause.message),
        _ => failure,
    }
}

/// Says that the vendor refused writes, which a module that returns all the same would hide.
fn refused_writes(lines: &[RequestLine]) -> Option<String> {
    let mut refused = lines.iter().filter(|line| line.is_refused_write());
    let first = refused.next()?;
    let more = match refused.count() {
        0 => String::new(),
        count => format!(", and {count} more"),
    };
    Some(format!("The vendor refused a write: {} {} got {}{more}.", first.method, first.path, first.status?))
}

/// A 5xx does not say that a write failed: a gateway may have stopped waiting for a server that went on.
fn server_error(lines: &[RequestLine], returned: &Result<String, Failure>) -> Option<String> {
    let is_said = returned.as_ref().is_err_and(|failure| failure.reason == Reason::OutcomeUnknown);
    let line = lines.iter().find(|line| !is_said && line.is_sent_write() && line.status >= Some(500))?;
    Some(format!(
        "{} {} may have taken effect in spite of its {}: check at the vendor before sending it again.",
        line.method, line.path, line.status?
    ))
}

const FETCHES: usize = 200;
