//! Tells from a tool's latest runs whether it is broken.

use crate::{Activity, RequestLine};

/// How many of a tool's latest runs are looked at.
pub const RUNS_JUDGED: usize = 20;

/// The runs of this version that have failed since it last worked. Both lists have the newest run first.
pub fn failures_in_a_row(runs: Vec<Activity>, version: u32) -> Vec<Activity> {
    let of_version = runs.into_iter().filter(|run| run.version == Some(version));
    of_version.take_while(|run| run.dry_run || run.outcome != "ok").filter(shows_a_fault).collect()
}

/// Whether these failures in a row show a broken tool. One that the call's own input explains, such as a 404 for a
/// wrong id, does not count here, though a repair is still shown it.
pub fn keeps_failing(failures: &[Activity]) -> bool {
    let input_explains = |run: &Activity| {
        let has_input = run.input.as_ref().is_some_and(|input| input.as_object().is_none_or(|it| !it.is_empty()));
        has_input && matches!(last_status(run), Some(400 | 404 | 409 | 412 | 413 | 422))
    };
    failures.iter().filter(|run| !input_explains(run)).count() > 1
}

fn last_status(run: &Activity) -> Option<u16> {
    run.requests.iter().rev().find_map(|line| line.status)
}

/// Whether the code or the vendor's API is the likely cause, rather than the owner's answer, a key or a passing outage.
fn shows_a_fault(run: &Activity) -> bool {
    // A dry run's write gets a stand-in reply, so what the module makes of that shows nothing.
    if run.dry_run && run.requests.iter().any(RequestLine::is_write) {
        return false;
    }
    let last_status = last_status(run);
    let has_other_cause = last_status.is_some_and(|status| matches!(status, 401 | 403 | 408 | 429 | 502..=504));
    match run.outcome.as_str() {
        "tool_threw" => !has_other_cause,
        "vendor_error" | "write_refused" => last_status.is_some() && !has_other_cause,
        "host_not_allowed" | "method_not_allowed" | "out_of_memory" => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ActivityKind, PersonId, Timestamp};

    fn run(outcome: &str, version: u32, status: u16) -> Activity {
        Activity {
            version: Some(version),
            requests: vec![RequestLine { method: "GET".into(), status: Some(status), ..RequestLine::default() }],
            ..Activity::new(PersonId::generate(), ActivityKind::Run, outcome, Timestamp::from_millis(0))
        }
    }

    #[test]
    fn only_faults_of_this_version_since_its_last_success_count() {
        let runs = vec![
            run("tool_threw", 2, 200),
            run("vendor_error", 2, 401),
            run("vendor_error", 2, 503),
            run("declined", 2, 200),
            run("ok", 1, 200),
            Activity { dry_run: true, ..run("ok", 2, 200) },
            run("vendor_error", 2, 404),
            run("ok", 2, 200),
            run("tool_threw", 2, 200),
        ];
        assert_eq!(failures_in_a_row(runs.clone(), 2), [runs[0].clone(), runs[6].clone()]);
        assert_eq!(failures_in_a_row(runs, 3), []);
    }
}
