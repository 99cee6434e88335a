//! Finding tools, and choosing which are listed.

use graft_domain::{Connection, Tool};
use serde_json::{Value, json};

use super::accounts::Accounts;
use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::Arguments;
use crate::mcp::results::{MOST_CHARS, Output};

impl ToolCall<'_> {
    pub(super) async fn find_tool(&self, arguments: &Arguments) -> Outcome {
        let query = arguments.text("query")?.unwrap_or_default();
        let tools = self.caller.tools_in_scope().await?;
        let promoted = self.caller.working_set().await?;
        let in_scope = self.caller.connections_in_scope().await?;
        let connections: Value = in_scope.iter().map(connection).collect();
        let hits = graft_toolbox::rank(&query, &tools);
        let mut used = connections.to_string().len();
        let mut shown = Vec::new();
        for tool in hits.iter().take(MOST_HITS) {
            let mut entry = found(tool, promoted.iter().any(|promoted| promoted.id == tool.id));
            if let Some(accounts) = Accounts::of(self.caller.agent(), tool, &in_scope) {
                accounts.add_to_hit(&mut entry);
            }
            used += entry.to_string().len();
            if used > MOST_CHARS / 2 && !shown.is_empty() {
                break;
            }
            shown.push(entry);
        }
        let note = match (hits.len(), shown.len()) {
            (0, _) => Some(NONE_FOUND.to_owned()),
            (all, shown) => {
                (all > shown).then(|| format!("These are the best {shown} of {all}. Add words to narrow it."))
            }
        };
        Ok(Output { note, ..json!({"tools": shown, "connections": connections}).into() })
    }

    pub(super) async fn promote(&self, arguments: &Arguments) -> Outcome {
        let tool = self.caller.promote(&arguments.wire_name()?).await?;
        self.stream.tools_changed();
        Ok(json!({"tool": tool.wire_name(), "promoted": true}).into())
    }

    pub(super) async fn demote(&self, arguments: &Arguments) -> Outcome {
        let tool = self.caller.demote(&arguments.wire_name()?).await?;
        self.stream.tools_changed();
        Ok(json!({"tool": tool.wire_name(), "promoted": false}).into())
    }
}

/// A tool as `find_tool` gives it.
pub(super) fn found(tool: &Tool, promoted: bool) -> Value {
    json!({
        "tool": tool.wire_name(),
        "description": tool.current.description,
        "inputSchema": tool.current.input_schema,
        "annotations": tool.current.methods.label().annotations(),
        "promoted": promoted,
    })
}

fn connection(connection: &Connection) -> Value {
    json!({
        "connectionId": connection.id,
        "vendor": connection.setup.vendor,
        "displayName": connection.setup.display_name,
        "primaryHost": connection.setup.primary_host,
        "hosts": connection.setup.hosts,
        "health": connection.health,
    })
}

const MOST_HITS: usize = 20;
const NONE_FOUND: &str = "No tool matches. Try other words, or have one made with acquire, on one of the connections. \
    If the vendor has none, call request_connection first.";
