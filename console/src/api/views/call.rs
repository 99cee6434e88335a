//! Calls that asked and the outcomes of runs, as the API shows them.

use graft_domain::{ActivityId, AskId, CallProgress, CallState, Failure, RunResult, Timestamp};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

/// What has become of a `run` ask's call.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    state: CallState,
    /// The hold that this call waits behind, or that its end put on later calls.
    hold: Option<Hold>,
    /// How many writes have left, or may have.
    writes_sent: usize,
    /// How many of them the vendor answered with something other than success.
    writes_refused: usize,
    /// Whether its answer still holds for later calls. Absent before an answer, and for one that was given once.
    answer_stands: Option<bool>,
    /// Why its answer was taken back while it still mattered to this call.
    withdrawn: Option<String>,
    /// The ask that took its place when its run went beyond its preview.
    asked_again: Option<AskId>,
    /// Its latest run's row in the activity.
    activity_id: Option<ActivityId>,
    ended_at: Option<Timestamp>,
    /// The agent has been given its outcome.
    collected: bool,
    #[serde(flatten)]
    outcome: RunOutcome,
}

impl Call {
    pub fn new(
        call: &CallProgress,
        hold: Option<(AskId, graft_domain::Hold)>,
        answer_stands: Option<bool>,
        result: Option<RunResult>,
    ) -> Self {
        Self {
            state: call.state,
            hold: hold.map(|(ask_id, hold)| Hold::new(ask_id, hold)),
            writes_sent: call.writes_sent,
            writes_refused: call.writes_refused,
            answer_stands,
            withdrawn: call.withdrawn.clone(),
            asked_again: call.asked_again,
            activity_id: call.run.as_ref().map(|run| run.activity_id),
            ended_at: call.ended_at,
            collected: call.collected,
            outcome: result.into(),
        }
    }
}

/// Why the approved calls of one agent and connection do not start.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Hold {
    reason: HoldReason,
    /// The call whose end caused it.
    ask_id: AskId,
    /// When it ends by itself. A hold for an unknown outcome lasts until the owner says go on.
    until: Option<Timestamp>,
}

impl Hold {
    fn new(ask_id: AskId, hold: graft_domain::Hold) -> Self {
        match hold {
            graft_domain::Hold::RateLimited { until } => {
                Self { reason: HoldReason::RateLimited, ask_id, until: Some(until) }
            }
            graft_domain::Hold::OutcomeUnknown => Self { reason: HoldReason::OutcomeUnknown, ask_id, until: None },
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum HoldReason {
    RateLimited,
    OutcomeUnknown,
}

/// How a run ended, if that was kept. Only the GET of one ask or one row of activity has it.
#[derive(Default, Serialize, ToSchema)]
pub struct RunOutcome {
    /// What the tool returned.
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
    /// The `reason`, the `message` and the other fields that the agent is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    failure: Option<Value>,
}

impl From<Option<RunResult>> for RunOutcome {
    fn from(result: Option<RunResult>) -> Self {
        match result {
            // A value that is nested too deeply for the parser is given as its JSON text.
            Some(Ok(value)) => {
                let result = serde_json::from_str(&value.json).unwrap_or(Value::String(value.json));
                Self { result: Some(result), failure: None }
            }
            Some(Err(Failure { reason, message, help })) => {
                let mut failure = Value::Object(*help);
                failure["reason"] = serde_json::json!(reason);
                failure["message"] = message.into();
                Self { result: None, failure: Some(failure) }
            }
            None => Self::default(),
        }
    }
}
