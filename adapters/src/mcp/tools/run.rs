//! Running a tool, by its own name or through `run_tool`.

use graft_actors::Call;
use graft_domain::{AskId, ConnectionId, Digest, Failure, tool_key};
use serde_json::{Value, json};

use super::accounts::one_account;
use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::{Arguments, CONNECTION_ID, PENDING_ID, invalid};
use crate::mcp::results::Output;

impl ToolCall<'_> {
    pub(super) async fn run_listed(&self, name: &str, mut input: Value) -> Outcome {
        let connection = self.take_account(name, &mut input).await?;
        let call = Call { tool: name.to_owned(), input, connection, dry_run: false };
        Ok(Output::from(self.caller.run(call).await?))
    }

    pub(super) async fn run_tool(&self, arguments: &Arguments) -> Outcome {
        // Unknown arguments are refused, so that a write never runs without fields that were meant for its input.
        if let Some(stray) = arguments.other_than(&KNOWN) {
            return Err(
                invalid(stray, "is not an argument of run_tool. Put the tool's own fields inside `input`").into()
            );
        }
        if let Some(ask) = arguments.parsed("pendingActionId", PENDING_ID)? {
            self.check_agrees(ask, arguments).await?;
            return Ok(Output::from(self.caller.collect(ask).await?));
        }
        let tool = arguments.wire_name()?;
        let (input, connection) = self.input_and_account(&tool, arguments).await?;
        let call = Call { tool, input, connection, dry_run: arguments.flag("dryRun")? };
        Ok(Output::from(self.caller.run(call).await?))
    }

    /// A model that follows a listed tool's schema puts `connectionId` inside the input, so it is read there too.
    async fn input_and_account(
        &self,
        tool: &str,
        arguments: &Arguments,
    ) -> Result<(Value, Option<ConnectionId>), Failure> {
        let mut input = arguments.json("input")?.unwrap_or_else(|| json!({}));
        let inside = self.take_account(tool, &mut input).await?;
        Ok((input, one_account(arguments.parsed("connectionId", CONNECTION_ID)?, inside)?))
    }

    /// Checks that a call sent beside a `pendingActionId` is that same call. Models often send both.
    async fn check_agrees(&self, ask: AskId, arguments: &Arguments) -> Result<(), Failure> {
        let Some(ask) = self.caller.ask(ask).await? else { return Ok(()) };
        let Some(run) = ask.run() else { return Ok(()) };
        let (input, connection) = self.input_and_account(&run.tool, arguments).await?;
        let agrees = !arguments.flag("dryRun")?
            && arguments.wire_name().ok().is_none_or(|tool| tool_key(&tool) == tool_key(&run.tool))
            && connection.is_none_or(|id| Some(id) == ask.connection_id)
            && (input == json!({}) || Digest::of_json(&input) == Digest::of_json(&run.input));
        let fault =
            "names a call that was made before, and the other arguments name another. Send it alone, or leave it out";
        if agrees { Ok(()) } else { Err(invalid("pendingActionId", fault)) }
    }
}

const KNOWN: [&str; 7] = ["vendor", "name", "tool", "input", "connectionId", "dryRun", "pendingActionId"];
