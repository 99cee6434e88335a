//! Words what became of a script and its calls, in a few lines however many calls it made.

use std::collections::{BTreeMap, BTreeSet};

use graft_actors::{CallLine, LineState, ScriptProgress, ScriptRun, Stop};
use graft_domain::{Failure, ResultId, ScriptId, Timestamp};
use graft_proxy::off_runtime;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::fields::Fields;
use super::results::{Output, Results, status};

/// What a script itself came to. It is kept while its calls wait, for a client that comes back with a card's reply.
#[derive(Default, Serialize, Deserialize)]
struct Report {
    /// The script's value, as JSON.
    result: Option<String>,
    /// The calls that did not ask.
    calls: Tally,
    note: Option<String>,
}

/// For each tool, how many of its calls are in each state.
#[derive(Default, Serialize, Deserialize)]
struct Tally(BTreeMap<String, BTreeMap<String, usize>>);

impl Results<'_> {
    /// The result of `run_script`: the script's own value, unless it failed or left calls waiting.
    pub(super) async fn of_script(self, run: ScriptRun) -> Result<Output, Stop> {
        let ScriptRun { id, result, room, logs, mut notes, mut calls, wait_until } = run;
        let value = match result {
            Ok(value) => value,
            Err(failure) => return Err(self.failed_script(id, failure, calls).await?.into()),
        };
        let has_waiting = calls.extract_if(.., |line| line.state == LineState::Waiting).count() > 0;
        if value == "null" && calls.is_empty() && !has_waiting {
            notes.push(NOTHING_DONE.to_owned());
        }
        notes.extend(unread_pages(&calls));
        if let Some(problems) = self.problems(&calls) {
            notes.push(format!("Calls that need a look: {problems}."));
            let kept = self.keep(listed(&calls)).await;
            notes.extend(kept.map(|id| format!("read_result with the resultId {id} lists every call.")));
        }
        notes.extend((!logs.is_empty()).then(|| format!("It logged: {}", logs.trim_end())));
        let tally = Tally::default().with(&calls);
        if !has_waiting {
            notes.splice(..0, (!calls.is_empty()).then(|| format!("Calls: {}.", json!(tally))));
            return Ok(Output { note: joined(&notes), room, ..Output::of_json(value) });
        }
        let result = Some(self.fit_value(value, self.cap.chars / 3).await);
        drop(room);
        let report = Report { result, calls: tally, note: joined(&notes) };
        self.caller.keep_result(report_id(id)?, json!(report).to_string()).await.ok();
        Ok(self.summary(id, self.caller.follow_script(id, Some(wait_until)).await?, report).await)
    }

    /// Where the calls that a script left waiting stand. Without `until` it waits for nothing.
    pub(super) async fn of_waiting_calls(
        self,
        id: ScriptId,
        until: Option<Timestamp>,
        fields: Option<Fields>,
    ) -> Result<Output, Stop> {
        let progress = self.caller.follow_script(id, until).await?;
        let mut report = Report::default();
        if let Some(fields) = fields.filter(|_| progress.calls.iter().any(|line| line.json.is_some())) {
            let calls = progress.calls.clone();
            let bytes = calls.iter().flat_map(|line| &line.json).map(String::len).sum();
            let (results, missing) = off_runtime(bytes, move || narrowed_results(&calls, &fields)).await;
            report.result = Some(self.fit_value(results, self.cap.chars / 3).await);
            let lacks = (!missing.is_empty()).then(|| self.lacks(&missing));
            report.note = joined(&[NARROWED.to_owned()].into_iter().chain(lacks).collect::<Vec<_>>());
        }
        Ok(self.summary(id, progress, report).await)
    }

    /// The result of a script whose client has had its card, and has come back. The script does not run again.
    pub(super) async fn after_card(self, id: ScriptId, now: Timestamp) -> Result<Output, Stop> {
        let report = self.caller.read_kept_result(report_id(id)?, |json| serde_json::from_str(&json).ok()).await;
        let report = report.ok().flatten().unwrap_or_default();
        Ok(self.summary(id, self.caller.follow_script(id, Some(now)).await?, report).await)
    }

    async fn summary(self, id: ScriptId, progress: ScriptProgress, report: Report) -> Output {
        let ScriptProgress { calls, stop, has_lost_calls } = progress;
        let mut summary = match stop {
            Some(stop) => status(stop),
            None => overall(&calls, has_lost_calls),
        };
        summary["pendingActionId"] = json!(id);
        summary["calls"] = json!(report.calls.with(&calls));
        if let Some(problems) = self.problems(&calls) {
            summary["problems"] = problems;
        }
        let mut note = report.note;
        if summary["status"] != WAITING && report.result.as_ref().is_some_and(|result| result.contains(WAITING)) {
            note = joined(&note.into_iter().chain([OLD_RESULT.to_owned()]).collect::<Vec<_>>());
        }
        if calls.iter().any(|line| line.json.is_some() || line.stop.is_some())
            && let Some(kept) = self.keep(listed(&calls)).await
        {
            summary["resultId"] = json!(kept);
            note = joined(&note.into_iter().chain([EACH_CALL.to_owned()]).collect::<Vec<_>>());
        }
        let status = summary["status"].as_str().filter(|status| *status != "done").map(str::to_owned);
        Output { note, status, ..Output::of_json(with_result(&summary, report.result.as_deref())) }
    }

    /// Adds to a script's failure which of its calls ran and which wait.
    async fn failed_script(self, id: ScriptId, mut failure: Failure, calls: Vec<CallLine>) -> Result<Failure, Stop> {
        let count = |state| calls.iter().filter(|line| line.state == state).count();
        if !failure.message.ends_with('.') {
            failure.message.push('.');
        }
        if calls.is_empty() {
            failure.message.push_str(" It had made no call.");
            return Ok(failure);
        }
        let done = count(LineState::Done);
        failure.message += &format!(" Calls that had succeeded: {done}. Nothing is undone, so do not repeat a write.");
        if count(LineState::Waiting) > 0
            && let Some(Stop::Awaiting { url, .. }) = self.caller.follow_script(id, None).await?.stop
        {
            failure.message += &format!(
                " Calls that wait: {}. Your owner's yes at {url} sends them. Give them that link, or take the calls \
                 back with cancel_pending. An identical call in a mended script waits only once.",
                count(LineState::Waiting)
            );
            failure = failure.with("pendingActionId", id.to_string()).with("url", url);
        }
        failure = failure.with("calls", json!(Tally::default().with(&calls)));
        let each = listed(&calls);
        if self.cap.cost(&each) <= self.room_for_calls() {
            return Ok(failure.with("eachCall", calls.iter().map(described).collect::<Value>()));
        }
        failure.help.extend(self.problems(&calls).map(|problems| ("problems".to_owned(), problems)));
        if let Some(kept) = self.keep(each).await {
            failure.message.push_str(" read_result with this resultId lists each call's tool, input and state.");
            failure = failure.with("resultId", kept.to_string());
        }
        Ok(failure)
    }

    /// The first calls that gave no value or came with a warning, one for each cause.
    fn problems(self, calls: &[CallLine]) -> Option<Value> {
        let mut causes = BTreeSet::new();
        let mut room = self.room_for_calls();
        let mut shown = Vec::new();
        for line in calls.iter().filter(|line| line.stop.is_some() || line.note.is_some()) {
            let entry = described(line);
            if !causes.insert(json!([entry["tool"], entry["message"], entry["note"]]).to_string()) {
                continue;
            }
            let message = entry["message"].as_str().or(entry["note"].as_str()).unwrap_or_default();
            let brief = json!({"tool": line.tool, "state": line.state, "message": self.cap.head(message, 300)});
            for version in [entry, brief] {
                if let Some(left) = room.checked_sub(self.cap.cost(&version.to_string())) {
                    room = left;
                    shown.push(version);
                    break;
                }
            }
        }
        shown.truncate(MOST_PROBLEMS);
        (!shown.is_empty()).then(|| shown.into())
    }

    fn room_for_calls(self) -> usize {
        (self.cap.chars / 4).min(3500)
    }
}

impl Tally {
    fn with(mut self, calls: &[CallLine]) -> Self {
        for line in calls {
            let is_named = self.0.len() < MOST_TOOLS || self.0.contains_key(&line.tool);
            let tool = if is_named { &line.tool } else { "others" };
            let state = json!(line.state).as_str().unwrap_or_default().to_owned();
            *self.0.entry(tool.to_owned()).or_default().entry(state).or_default() += 1;
        }
        self
    }
}

/// The status of calls for which there is no link and no hold to report.
fn overall(calls: &[CallLine], has_lost_calls: bool) -> Value {
    let count = |state| calls.iter().filter(|line| line.state == state).count();
    let (status, message) = match count(LineState::Done) {
        _ if count(LineState::Running) > 0 => ("running", RUNNING),
        _ if count(LineState::Unknown) > 0 => ("outcome_unknown", UNKNOWN),
        _ if has_lost_calls => ("taken_over", TAKEN_OVER),
        done if done == calls.len() => ("done", "Your owner approved the script's calls, and they have run."),
        _ if count(LineState::Declined) == calls.len() => ("declined", "The owner declined the script's calls."),
        0 => ("not_done", "None of the script's calls that asked has succeeded: see `problems`."),
        _ => ("partly_done", "Only some of the script's calls that asked have succeeded: see `problems`."),
    };
    json!({"status": status, "message": message})
}

fn described(line: &CallLine) -> Value {
    let mut entry = json!({"tool": line.tool, "input": line.input, "state": line.state});
    let own = [("pendingActionId", json!(line.ask)), ("note", json!(line.note))];
    let own = own.into_iter().map(|(name, value)| (name.to_owned(), value));
    let stop = line.stop.clone().and_then(|stop| status(stop).as_object().cloned()).unwrap_or_default();
    for (name, value) in own.chain(stop) {
        if !value.is_null() && name != "status" && entry.get(&name).is_none() {
            entry[name] = value;
        }
    }
    entry
}

/// Every call with its result, as a JSON list.
fn listed(calls: &[CallLine]) -> String {
    let entries: Vec<_> = calls.iter().map(|line| with_result(&described(line), line.json.as_deref())).collect();
    format!("[{}]", entries.join(","))
}

/// These fields of each call's result as a JSON list, and the paths that none of the results has.
fn narrowed_results(calls: &[CallLine], fields: &Fields) -> (String, Vec<String>) {
    let mut missing = fields.paths().to_vec();
    let mut results = Vec::new();
    for line in calls {
        results.push(match line.json.as_deref().map(|json| fields.keep_in(json)) {
            Some(narrowed) => {
                missing.retain(|path| narrowed.missing.contains(path));
                narrowed.json
            }
            None => json!({"state": line.state, "pendingActionId": line.ask}).to_string(),
        });
    }
    (format!("[{}]", results.join(",")), missing)
}

/// Writes an object with one more field, which is not parsed, so that its long numbers stay exact.
fn with_result(object: &Value, result: Option<&str>) -> String {
    let text = object.to_string();
    match text.strip_suffix('}').zip(result) {
        Some((fields, result)) => format!(r#"{fields},"result":{result}}}"#),
        None => text,
    }
}

/// Names the tools whose every reply pointed to a further page, since the script may have taken a part for the whole.
fn unread_pages(calls: &[CallLine]) -> Option<String> {
    let has_reached_end =
        |tool| calls.iter().any(|it| it.tool == tool && it.state == LineState::Done && !it.has_next_page);
    let tools: BTreeSet<_> = calls.iter().filter(|line| line.has_next_page).map(|line| line.tool.as_str()).collect();
    let tools: Vec<_> = tools.into_iter().filter(|tool| !has_reached_end(*tool)).collect();
    (!tools.is_empty()).then(|| format!("The vendor has more pages of {} than the script read.", tools.join(", ")))
}

/// A script's report is kept under the script's own id.
fn report_id(script: ScriptId) -> Result<ResultId, Failure> {
    script.to_string().parse().map_err(Failure::internal)
}

fn joined(notes: &[String]) -> Option<String> {
    (!notes.is_empty()).then(|| notes.join(" "))
}

const MOST_PROBLEMS: usize = 5;
const MOST_TOOLS: usize = 12;
const NOTHING_DONE: &str =
    "The script made no call and returned nothing. `code` is the body of an async function: it must await and return.";
const WAITING: &str = "awaiting_approval";
const OLD_RESULT: &str =
    "`result` is what the script returned before your owner answered. The script has not run again.";
const RUNNING: &str = "Your owner approved the script's calls, and Graft is sending them. Do not repeat them: run_tool \
    with this pendingActionId gives their outcome.";
const UNKNOWN: &str = "A write of the script left and got no reply, so it may or may not have taken effect: see \
    `problems`. Look before you repeat it.";
const TAKEN_OVER: &str = "A later script made some or all of the same calls, and its pendingActionId gives their \
    outcome. Do not repeat them. `calls` counts only the rest.";
const NARROWED: &str = "`result` has these fields of each call that asked, in the script's order.";
const EACH_CALL: &str =
    r#"If you need each call's result: read_result with this resultId and fields such as ["input", "result.id"]."#;
