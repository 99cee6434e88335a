//! Asking for a connection, or for its credential again.

use graft_domain::{Connection, Failure, Health, Tool};
use graft_proxy::{Proposal, Recipe};
use serde_json::{Value, json};

use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::{Arguments, CONNECTION_ID, required};
use crate::mcp::results::Output;

impl ToolCall<'_> {
    pub(super) async fn request_connection(&self, arguments: &Arguments) -> Outcome {
        let proposal = Proposal::from_json(&Value::Object(arguments.0.clone())).map_err(Failure::from)?;
        let connection = self.caller.request_connection(proposal.with_matching_recipe()).await?;
        let tools = self.caller.starter_tools(&connection).await;
        if !tools.is_empty() {
            self.stream.tools_changed();
        }
        Ok(connected(&connection, &tools))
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
    let mut result = json!({
        "status": "connected",
        "connectionId": connection.id,
        "vendor": setup.vendor,
        "displayName": setup.display_name,
        "primaryHost": setup.primary_host,
        "health": connection.health,
    });
    if let Some(recipe) = Recipe::of(setup) {
        result["docsUrl"] = setup.docs_url.as_deref().unwrap_or(&recipe.docs_url).into();
        if let Some(document) = &recipe.api_document {
            result["apiDocument"] = document.as_str().into();
        }
    }
    if !tools.is_empty() {
        result["tools"] = tools.iter().map(described).collect();
    }
    let note = match (connection.health, tools) {
        (Health::Rejected, _) => Some("The vendor refused this credential. Call request_credential for another."),
        _ if tools.iter().any(|tool| tool.connection_id != connection.id) => Some(
            "These tools are ready. Call one with run_tool and this connectionId: without it they may use another account.",
        ),
        (_, [_, ..]) => Some("These tools are ready. Call one with run_tool."),
        _ => None,
    };
    Output { note: note.map(str::to_owned), ..result.into() }
}

fn described(tool: &Tool) -> Value {
    json!({"tool": tool.wire_name(), "description": tool.current.description, "inputSchema": tool.current.input_schema})
}
