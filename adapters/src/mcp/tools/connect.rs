//! Asking for a connection, or for its credential again.

use graft_actors::ServerTools;
use graft_domain::{Connection, Failure, Health, Tool};
use graft_proxy::{Proposal, Recipe, api_document};
use serde_json::{Value, json};

use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::{Arguments, CONNECTION_ID, required};
use crate::mcp::results::Output;

impl ToolCall<'_> {
    pub(super) async fn request_connection(&self, arguments: &Arguments) -> Outcome {
        let proposal = Proposal::from_json(&Value::Object(arguments.0.clone())).map_err(Failure::from)?;
        let names_document = proposal.api_document.as_ref().is_some_and(|typed| typed != "none");
        let connection = self.caller.request_connection(proposal.with_matching_recipe()).await?;
        if connection.setup.mcp_url.is_some() {
            return Ok(connected_server(&connection, &self.caller.server_tools(&connection).await?));
        }
        let tools = self.caller.starter_tools(&connection).await;
        if !tools.is_empty() {
            self.stream.tools_changed();
        }
        let output = connected(&connection, &tools);
        let lacks_document = names_document && output.note.is_none() && api_document(&connection.setup).is_none();
        Ok(if lacks_document { output.with_note(NO_DOCUMENT) } else { output })
    }

    pub(super) async fn request_credential(&self, arguments: &Arguments) -> Outcome {
        let connection = required("connectionId", arguments.parsed("connectionId", CONNECTION_ID)?)?;
        Ok(connected(&self.caller.request_credential(connection, arguments.text("reason")?).await?, &[]))
    }
}

/// Describes the connection. It names the account, the vendor and the host, since the owner may have edited the
/// proposal. A recipe's tools come with their schemas, because many clients do not read a changed tool list.
fn connected(connection: &Connection, tools: &[Tool]) -> Output {
    let setup = &connection.setup;
    let mut result = account(connection);
    if let Some(recipe) = Recipe::of(setup) {
        result["docsUrl"] = setup.docs_url.as_deref().unwrap_or(&recipe.docs_url).into();
    }
    let document = api_document(setup);
    if let Some(url) = &document {
        result["apiDocument"] = url.as_str().into();
    }
    if !tools.is_empty() {
        result["tools"] = tools.iter().map(described).collect();
    }
    let note = match (connection.health, tools) {
        (Health::Rejected, _) => Some("The vendor refused this credential. Call request_credential for another."),
        _ if tools.iter().any(|tool| tool.connection_id != connection.id) => Some(
            "These tools are ready. Call one with run_tool and this connectionId: without it they may use another account.",
        ),
        (_, [_, ..]) if document.is_some() => {
            Some("These tools are ready. Call one with run_tool. find_tool finds the API's other operations.")
        }
        _ if document.is_some() => Some("find_tool finds this API's operations, and run_tool runs them."),
        (_, [_, ..]) => Some("These tools are ready. Call one with run_tool."),
        _ => None,
    };
    Output { note: note.map(str::to_owned), ..result.into() }
}

/// Describes a connection to an MCP server. Its tools are only named, since their schemas could fill a model's context.
fn connected_server(connection: &Connection, server: &ServerTools) -> Output {
    let mut result = account(connection);
    result["toolNames"] = server.tools.iter().take(MOST_NAMED).map(Tool::wire_name).collect();
    let note = match &server.problem {
        Some(problem) => format!("The server's tools could not be listed just now. {problem}"),
        None if !server.is_listed => "The server's tools are still being listed. find_tool will find them.".to_owned(),
        None => format!(
            "The server has {} tools. find_tool gives their schemas, and run_tool calls one.",
            server.tools.len()
        ),
    };
    Output::from(result).with_note(note)
}

fn account(connection: &Connection) -> Value {
    let setup = &connection.setup;
    json!({
        "status": "connected",
        "connectionId": connection.id,
        "vendor": setup.vendor,
        "displayName": setup.display_name,
        "primaryHost": setup.primary_host,
        "health": connection.health,
    })
}

fn described(tool: &Tool) -> Value {
    json!({"tool": tool.wire_name(), "description": tool.current.description, "inputSchema": tool.current.shown_schema()})
}

const MOST_NAMED: usize = 100;
const NO_DOCUMENT: &str = "This connection has no apiDocument. Its owner can add one; import_openapi works without.";
