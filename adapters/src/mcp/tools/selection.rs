//! `run_tool`'s `fields` on a GraphQL query, where they say what the vendor is to return, and trim nothing.

use graft_domain::{AskId, Failure};
use graft_toolbox::openapi::takes_selection;
use serde_json::{Value, json};

use super::call::ToolCall;
use crate::mcp::fields::Fields;

impl ToolCall<'_> {
    /// Moves `fields` into the input of a tool that selects by them. Otherwise it gives them back, to trim the result.
    pub(super) async fn select(&self, tool: &str, input: &mut Value, fields: Option<Fields>) -> Option<Fields> {
        let fields = fields?;
        let paths = json!(fields.paths());
        let is_selection = input.get("fields").is_none_or(|own| *own == paths)
            && !fields.paths().iter().any(|path| can_only_trim(path))
            && self.caller.tool_or_operation(tool).await.is_ok_and(|tool| takes_selection(&tool.current.input_schema));
        let Some(input) = input.as_object_mut().filter(|_| is_selection) else { return Some(fields) };
        input.insert("fields".to_owned(), paths);
        None
    }

    /// Gives `fields` back, unless the call that asked has already selected by them.
    pub(super) async fn left_to_trim(&self, ask: AskId, fields: Option<Fields>) -> Result<Option<Fields>, Failure> {
        let ask = if fields.is_some() { self.caller.ask(ask).await? } else { None };
        match ask.as_ref().and_then(|ask| ask.run()).filter(|run| run.input.get("fields").is_some()) {
            Some(run) => Ok(self.select(&run.tool, &mut run.input.clone(), fields).await),
            None => Ok(fields),
        }
    }
}

/// GraphQL has no way to select every field, or an item by its index.
fn can_only_trim(path: &str) -> bool {
    !path.contains('(') && path.split('.').any(|step| step == "*" || step.parse::<usize>().is_ok())
}
