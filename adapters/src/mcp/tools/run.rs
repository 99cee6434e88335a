//! Running a tool, by its own name or through `run_tool`.

use graft_actors::Call;
use graft_domain::{AskId, Digest, Failure, tool_key};
use serde_json::{Value, json};

use super::accounts::{input_and_account, take_account};
use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::{Arguments, PENDING_ID, invalid};
use crate::mcp::fields::Fields;

impl ToolCall<'_> {
    pub(super) async fn run_listed(&self, name: &str, mut input: Value) -> Outcome {
        let connection = take_account(&self.caller, name, &mut input).await?;
        let call = Call { tool: name.to_owned(), input, connection, dry_run: false };
        Ok(self.whole(self.caller.run(call).await?))
    }

    pub(super) async fn run_tool(&self, arguments: &Arguments) -> Outcome {
        // Unknown arguments are refused, so that a write never runs without fields that were meant for its input.
        if let Some(stray) = arguments.other_than(&KNOWN) {
            return Err(
                invalid(stray, "is not an argument of run_tool. Put the tool's own fields inside `input`").into()
            );
        }
        let fields = Fields::read(arguments)?;
        if let Some(ask) = arguments.parsed("pendingActionId", PENDING_ID)? {
            if let Some(script) = self.script_named(ask).await? {
                if arguments.wire_name().is_ok() {
                    return Err(
                        invalid("pendingActionId", "names a script's calls. Send it alone, or leave it out").into()
                    );
                }
                return self.results().of_waiting_calls(script, Some(self.caller.wait_deadline()), fields).await;
            }
            self.check_agrees(ask, arguments).await?;
            let fields = self.left_to_trim(ask, fields).await?;
            return Ok(self.narrowed(self.caller.collect(ask).await?, fields).await);
        }
        let tool = arguments.wire_name()?;
        let (mut input, connection) = input_and_account(&self.caller, &tool, arguments).await?;
        let fields = self.select(&tool, &mut input, fields).await;
        let call = Call { tool, input, connection, dry_run: arguments.flag("dryRun")? };
        Ok(self.narrowed(self.caller.run(call).await?, fields).await)
    }

    /// Gives the outcome of a call whose client has come back with its card's reply.
    pub(in crate::mcp) async fn after_card(&self, ask: AskId, name: &str, arguments: &Arguments) -> Outcome {
        let fields = if name == "run_tool" { Fields::read(arguments)? } else { None };
        let fields = self.left_to_trim(ask, fields).await?;
        Ok(self.narrowed(self.caller.collect(ask).await?, fields).await)
    }

    /// Checks that a call sent beside a `pendingActionId` is that same call. Models often send both.
    async fn check_agrees(&self, ask: AskId, arguments: &Arguments) -> Result<(), Failure> {
        let Some(ask) = self.caller.ask(ask).await? else { return Ok(()) };
        let Some(run) = ask.run() else { return Ok(()) };
        let (mut input, connection) = input_and_account(&self.caller, &run.tool, arguments).await?;
        if input != json!({}) && run.input.get("fields").is_some() {
            self.select(&run.tool, &mut input, Fields::read(arguments)?).await;
        }
        let agrees = !arguments.flag("dryRun")?
            && arguments.wire_name().ok().is_none_or(|tool| tool_key(&tool) == tool_key(&run.tool))
            && connection.is_none_or(|id| Some(id) == ask.connection_id)
            && (input == json!({}) || Digest::of_json(&input) == Digest::of_json(&run.input));
        let fault =
            "names a call that was made before, and the other arguments name another. Send it alone, or leave it out";
        if agrees { Ok(()) } else { Err(invalid("pendingActionId", fault)) }
    }
}

const KNOWN: [&str; 8] = ["vendor", "name", "tool", "input", "connectionId", "dryRun", "pendingActionId", "fields"];
