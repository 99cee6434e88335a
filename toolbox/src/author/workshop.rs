//! What the authoring loop needs from its caller: docs pages, dry runs, publishing and a stored transcript.

use graft_domain::{Activity, Failure, RequestLine, Step, Tool};
use serde_json::Value;

use super::docs::Page;
use crate::diagnostic::Diagnostic;
use crate::draft::Draft;
use crate::source::SourceFile;

/// The loop does all its input and output, apart from asking the model, through this trait. A `Failure` from any method
/// but `fetch` ends the job.
pub trait Workshop: Sync {
    /// What a publish gives.
    type Published: Send;

    /// Fetches a docs page under the host rules, without a credential.
    fn fetch(&self, url: &str) -> impl Future<Output = Result<Page, Failure>> + Send;

    /// Checks a draft and, if it passes, runs it so that no write leaves.
    fn rehearse(&self, draft: &Draft, input: &Value) -> impl Future<Output = Result<Rehearsal, Failure>> + Send;

    /// Publishes a draft that passed.
    fn publish(&self, draft: Draft) -> impl Future<Output = Result<Self::Published, Failure>> + Send;

    /// Adds a step to the transcript, durably.
    fn record(&self, step: Step) -> impl Future<Output = Result<(), Failure>> + Send;
}

/// A tool that a job is to repair.
pub struct Broken {
    pub tool: Tool,
    pub files: Vec<SourceFile>,
    /// Its failed runs, newest first.
    pub failures: Vec<Activity>,
}

/// The outcome of checking a draft and, if it passed, dry-running it.
pub enum Rehearsal {
    Refused(Vec<Diagnostic>),
    Ran(DryRun),
}

/// What a draft did, with the credential masked.
pub struct DryRun {
    /// The check could not read every method.
    pub any_method: bool,
    /// The draft replaces a read-only tool.
    pub must_only_read: bool,
    pub requests: Vec<RequestLine>,
    /// The tool's result as JSON, or its failure.
    pub result: Result<String, Failure>,
}

impl DryRun {
    /// Why this run does not show a working tool.
    pub(super) fn fault(&self) -> Option<&'static str> {
        match self.requests.last() {
            _ if self.any_method => Some("The check could not read every method. Write each as a literal in its call."),
            _ if self.must_only_read && self.requests.iter().any(RequestLine::is_write) => {
                Some("This tool is read-only and must stay so, but the module made a request that is not a read.")
            }
            _ if self.result.is_err() => Some("The dry run failed."),
            None => Some("The dry run made no request. The module must call the vendor with this testInput."),
            Some(last) if last.status.is_some_and(|status| status >= 400) => {
                Some("The vendor refused the last request of the dry run, and the module took that for a success.")
            }
            Some(_) if self.result.as_deref().is_ok_and(is_refusal) => {
                Some("The vendor refused the request under a status of success, and the module returned that refusal.")
            }
            Some(_) => None,
        }
    }
}

/// Whether a result has one of the shapes in which Slack, Telegram, Cloudflare and GraphQL servers report a failure.
fn is_refusal(json: &str) -> bool {
    let result: Value = serde_json::from_str(json).unwrap_or_default();
    let says_why = ["error", "errors", "error_code"].iter().any(|name| !result[name].is_null());
    let has_only_errors = !result["errors"][0]["message"].is_null() && result["data"].is_null();
    has_only_errors || (says_why && (result["ok"] == false || result["success"] == false))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_under_status_200_is_told_from_data() {
        let refusals = [r#"{"ok":false,"error":"invalid_auth"}"#, r#"{"data":null,"errors":[{"message":"No"}]}"#];
        let data = [r#"{"ok":false}"#, r#"{"success":true,"errors":[]}"#, r#"[{"error":"a row of a log"}]"#, "null"];
        assert_eq!((refusals.map(is_refusal), data.map(is_refusal)), ([true; 2], [false; 4]));
    }
}
