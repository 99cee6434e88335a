//! The meta-tools, which `list.json` describes, and an agent's own tools.

mod accounts;
mod acquire;
mod brief;
mod call;
mod connect;
mod file;
mod find;
mod hits;
mod kept;
mod pending;
mod run;
mod script;
mod selection;
mod source;

use std::sync::LazyLock;

use graft_actors::{AgentHandle, Stop};
use graft_domain::{Agent, Connection, Failure, Reason, Tool};
use rmcp::model;
use rmcp::model::ToolAnnotations;
use serde_json::Value;

use crate::mcp::arguments::Arguments;
use crate::mcp::tools::accounts::Accounts;
use crate::mcp::tools::call::Outcome;

pub(super) use self::call::ToolCall;

/// The meta-tools as they are listed.
pub(super) static META: LazyLock<Vec<model::Tool>> =
    LazyLock::new(|| serde_json::from_str(include_str!("list.json")).expect("list.json is a list of tools"));

impl ToolCall<'_> {
    pub(super) async fn dispatch(&self, name: &str, arguments: Arguments) -> Outcome {
        // The future is boxed, so that a plain tool call is not as large as the largest meta-tool's state.
        match META.iter().find(|tool| tool.name == name) {
            None => self.run_listed(name, Value::Object(arguments.0)).await,
            Some(tool) => Box::pin(self.meta(name, &arguments)).await.map_err(|stop| with_schema(stop, tool)),
        }
    }

    async fn meta(&self, name: &str, arguments: &Arguments) -> Outcome {
        match name {
            "find_tool" => self.find_tool(arguments).await,
            "run_tool" => self.run_tool(arguments).await,
            "run_script" => self.run_script(arguments).await,
            "read_result" => self.read_result(arguments).await,
            "list_pending" => self.list_pending(arguments).await,
            "cancel_pending" => self.cancel_pending(arguments).await,
            "file_url" => self.file_url(arguments).await,
            "promote" => self.promote(arguments).await,
            "demote" => self.demote(arguments).await,
            "request_connection" => self.request_connection(arguments).await,
            "request_credential" => self.request_credential(arguments).await,
            "acquire" => self.acquire(arguments).await,
            "acquire_status" => self.acquire_status(arguments).await,
            "import_openapi" => self.import_openapi(arguments).await,
            "read_tool_source" => self.read_tool_source(arguments).await,
            "read_file" => self.read_file(arguments).await,
            "check_tool" => self.check_tool(arguments).await,
            "publish_tool" => self.publish_tool(arguments).await,
            _ => Err(Failure::internal(format!("{name} is listed but has no code")).into()),
        }
    }
}

/// An agent's working set as it is listed.
pub(super) async fn listed(agent: &AgentHandle) -> Result<Vec<model::Tool>, Failure> {
    let tools = agent.with_effective_labels(agent.working_set().await?).await?;
    let connections = if tools.is_empty() { Vec::new() } else { agent.connections_in_scope().await? };
    Ok(tools.iter().map(|tool| listing(agent.agent(), tool, &connections)).collect())
}

fn listing(agent: &Agent, tool: &Tool, connections: &[Connection]) -> model::Tool {
    let hints = tool.current.methods.label().annotations();
    let mut schema = tool.current.shown_schema().as_object().cloned().unwrap_or_default();
    let mut description = tool.current.description.clone();
    if let Some(accounts) = Accounts::of(agent, tool, connections) {
        accounts.add_to_listing(&mut description, &mut schema);
    }
    model::Tool::new(tool.wire_name(), description, schema)
        .with_annotations(ToolAnnotations::new().read_only(hints.read_only_hint).destructive(hints.destructive_hint))
}

/// Adds a meta-tool's schema to an error about its arguments, since some harnesses hide the schema from the model.
fn with_schema(stop: Stop, tool: &model::Tool) -> Stop {
    match stop {
        Stop::Failed(failure)
            if failure.reason == Reason::InputInvalid && !failure.help.contains_key("inputSchema") =>
        {
            failure.with("inputSchema", tool.schema_as_json_value()).into()
        }
        stop => stop,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_meta_tools_fit_in_eleven_kilobytes() {
        let listed = serde_json::to_string(&*META).unwrap();
        assert!(listed.len() < 11_000, "{} bytes", listed.len());
    }
}
