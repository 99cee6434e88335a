//! `run_script`, and how the arguments of a script's `call` are read.

use futures_util::future::BoxFuture;
use graft_actors::{AgentHandle, Call};
use graft_domain::{AskId, Failure, Reason, ScriptId};
use serde_json::{Map, Value};

use super::accounts::input_and_account;
use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::{Arguments, invalid, required};

impl ToolCall<'_> {
    pub(super) async fn run_script(&self, arguments: &Arguments) -> Outcome {
        // Unknown arguments are refused, so that a script that was meant as a dry run does not write.
        if let Some(stray) = arguments.other_than(&["code"]) {
            return Err(invalid(stray, "is not an argument of run_script, which takes only `code`").into());
        }
        let code = required("code", arguments.value("code"))?.as_str();
        let code = code.ok_or_else(|| invalid("code", "must be a string of JavaScript"))?;
        if code.len() > CODE_KIB << 10 {
            return Err(Failure::new(Reason::TooLarge, format!("A script may have {CODE_KIB} KiB of code.")).into());
        }
        let (run, owed) = self.caller.run_script(code.to_owned(), read_call).await?;
        let outcome = self.results().of_script(run).await;
        owed.deliver(&self.caller);
        outcome
    }

    /// The script that a `pendingActionId` names, if it names one and not a single call.
    pub(super) async fn script_named(&self, id: AskId) -> Result<Option<ScriptId>, Failure> {
        let script = id.to_string().parse().map_err(Failure::internal)?;
        Ok((!self.caller.calls_of_script(script).await?.is_empty()).then_some(script))
    }
}

fn read_call(caller: AgentHandle, mut given: Value) -> BoxFuture<'static, Result<Call, Failure>> {
    Box::pin(async move {
        let mut take = |name| given.get_mut(name).map(Value::take).unwrap_or_default();
        let tool = take("tool");
        let mut arguments = match take("options") {
            Value::Null => Arguments(Map::new()),
            Value::Object(options) => Arguments(options),
            _ => return Err(Failure::new(Reason::InputInvalid, USAGE)),
        };
        if let Some(stray) = arguments.other_than(&["connectionId"]) {
            return Err(invalid(stray, "is not an option of call(), which takes only `connectionId`"));
        }
        arguments.0.extend([("tool".to_owned(), tool), ("input".to_owned(), take("input"))]);
        let tool = arguments.wire_name().map_err(|_| Failure::new(Reason::InputInvalid, USAGE))?;
        let (input, connection) = input_and_account(&caller, &tool, &arguments).await?;
        Ok(Call { tool, input, connection, dry_run: false })
    })
}

const CODE_KIB: usize = 256;
const USAGE: &str =
    r#"Write call("<vendor>__<name>", input, {connectionId}?), with a tool's whole name from find_tool."#;
