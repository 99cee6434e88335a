//! Finding tools, and choosing which are listed.

use std::cmp::Reverse;

use graft_actors::Found;
use graft_domain::{Connection, Tool};
use graft_proxy::recipe_hint;
use serde_json::{Value, json};

use super::accounts::Accounts;
use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::Arguments;
use crate::mcp::results::Output;

impl ToolCall<'_> {
    pub(super) async fn find_tool(&self, arguments: &Arguments) -> Outcome {
        let query = arguments.text("query")?.unwrap_or_default();
        let connections = self.caller.connections_in_scope().await?;
        self.caller.refresh_servers(&connections);
        // A call may name any of the agent's connections, so every tool of their vendors is within its reach.
        let vendors = connections.iter().map(|connection| connection.setup.vendor.clone()).collect();
        let Found { best, total } = self.caller.search_tools(&query, vendors, MOST_HITS).await?;
        let best = self.caller.with_effective_labels(best).await?;
        let promoted = self.caller.working_set().await?;
        let listed = fitting_connections(&connections, &query, &best);
        let mut used = json!(listed).to_string().len();
        let mut shown = Vec::new();
        for tool in &best {
            let mut entry = found(tool, promoted.iter().any(|promoted| promoted.id == tool.id));
            if let Some(accounts) = Accounts::of(self.caller.agent(), tool, &connections) {
                accounts.add_to_hit(&mut entry);
            }
            used += entry.to_string().len();
            if used > self.cap.chars / 2 && !shown.is_empty() {
                break;
            }
            shown.push(entry);
        }
        let mut notes = Vec::from_iter(recipe_hint(&query, &connections));
        if total == 0 && notes.is_empty() {
            notes.push(NONE_FOUND.to_owned());
        } else if total > shown.len() {
            notes.push(format!("These are the best {} of {total}. Add words to narrow it.", shown.len()));
        }
        if connections.len() > listed.len() {
            notes.push(format!(
                "{} of {} connections are shown. To see another, put its vendor or its name in the query.",
                listed.len(),
                connections.len()
            ));
        }
        let note = (!notes.is_empty()).then(|| notes.join(" "));
        Ok(Output { note, ..json!({"tools": shown, "connections": listed}).into() })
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
        "inputSchema": tool.current.shown_schema(),
        "annotations": tool.current.methods.label().annotations(),
        "promoted": promoted,
    })
}

/// As many connections as fit. If not all do, those that the query names come first, and then those of the hits.
fn fitting_connections(connections: &[Connection], query: &str, hits: &[Tool]) -> Vec<Value> {
    let mut entries: Vec<_> = connections.iter().map(|it| (it, connection(it))).collect();
    if entries.iter().map(|(_, entry)| entry.to_string().len()).sum::<usize>() > CONNECTION_BYTES {
        let query = query.to_lowercase();
        let wanted: Vec<_> =
            query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(32).collect();
        entries.sort_by_cached_key(|(Connection { setup, .. }, _)| {
            let names = format!("{} {}", setup.vendor, setup.display_name).to_lowercase();
            let named =
                wanted.iter().filter(|word| names.split(|c: char| !c.is_alphanumeric()).any(|own| own == **word));
            (Reverse(named.count()), hits.iter().position(|tool| tool.vendor == setup.vendor).unwrap_or(usize::MAX))
        });
    }
    let mut used = 0;
    let fits = |entry: &Value| {
        used += entry.to_string().len();
        used <= CONNECTION_BYTES
    };
    entries.into_iter().map(|(_, entry)| entry).take_while(fits).collect()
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
const CONNECTION_BYTES: usize = 8000;
const NONE_FOUND: &str = "No tool matches. Try other words, or have one made with acquire, on one of the connections. \
    If the vendor has none, call request_connection first.";
