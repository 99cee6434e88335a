//! Finding tools, and choosing which are listed.

use std::cmp::Reverse;

use graft_actors::{DocumentStatus, Found};
use graft_domain::{Connection, Tool, tool_key};
use graft_proxy::recipe_hint;
use serde_json::{Value, json};

use super::accounts::Accounts;
use super::brief::{cut, without_path_patterns};
use super::call::{Outcome, ToolCall};
use super::hits::Hits;
use crate::mcp::arguments::Arguments;
use crate::mcp::results::Output;

impl ToolCall<'_> {
    pub(super) async fn find_tool(&self, arguments: &Arguments) -> Outcome {
        let query = arguments.text("query")?.unwrap_or_default();
        let connections = self.caller.connections_in_scope().await?;
        self.caller.refresh_servers(&connections);
        let Found { best, total, goals, unread } =
            self.caller.search_everything(&query, &connections, MOST_HITS).await?;
        let best = self.caller.with_effective_labels(best).await?;
        let promoted = self.caller.working_set().await?;
        let lists_connections = best.is_empty() || query.trim().is_empty();
        let room = if lists_connections { ALL_CONNECTION_BYTES } else { CONNECTION_BYTES };
        let listed = fitting_connections(&connections, &query, &best, room);
        let hit = |tool: &Tool| {
            let mut hit = found(tool, promoted.iter().any(|promoted| promoted.id == tool.id));
            if let Some(accounts) = Accounts::of(self.caller.agent(), tool, &connections) {
                accounts.add_to_hit(&mut hit);
            }
            hit
        };
        let hits = match best.first().filter(|tool| tool_key(&tool.wire_name()) == tool_key(&query)) {
            Some(named) => Hits::whole(hit(named), &best[1..]),
            None => Hits::fitting(&best, goals, hit),
        };
        let mut notes = Vec::from_iter(recipe_hint(&query, &connections));
        notes.extend(unread.iter().take(MOST_UNREAD).map(|(name, status)| unread_note(name, status)));
        let shown = hits.tools.len() + hits.more.len();
        if total == 0 && notes.is_empty() {
            notes.push(NONE_FOUND.to_owned());
        } else if total > shown {
            notes.push(format!("These are the best {shown} of {total}. Add words to narrow it."));
        }
        if hits.is_shortened {
            notes.push(SHORTENED.to_owned());
        }
        if goals > 1 && shown > 0 {
            notes.push("run_script makes many calls in one, and run_tool's fields shortens a result.".to_owned());
        }
        if connections.len() > listed.len() {
            notes.push(format!(
                "{} of {} connections are shown. To see another, put its vendor or its name in the query.",
                listed.len(),
                connections.len()
            ));
        }
        let mut answer = json!({"tools": hits.tools});
        if !hits.more.is_empty() {
            answer["more"] = hits.more.into();
        }
        answer["connections"] = listed.into();
        Ok(Output { note: (!notes.is_empty()).then(|| notes.join(" ")), ..answer.into() })
    }

    pub(super) async fn promote(&self, arguments: &Arguments) -> Outcome {
        let name = arguments.wire_name()?;
        self.caller.import_if_absent(&name).await?;
        let tool = self.caller.promote(&name).await?;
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
        "inputSchema": without_path_patterns(tool.current.shown_schema()),
        "annotations": tool.current.methods.label().annotations(),
        "promoted": promoted,
    })
}

fn unread_note(connection: &str, status: &DocumentStatus) -> String {
    let name = json!(connection);
    match &status.error {
        _ if status.is_reading => format!("The API document of {name} is being read; search again in a moment."),
        Some(error) => format!("The API document of {name} could not be read: {}", cut(error, 200)),
        None => format!("The API document of {name} is read once the connection has a credential."),
    }
}

/// As many connections as fit. If not all do, those that the query names come first, and then those of the hits.
fn fitting_connections(connections: &[Connection], query: &str, hits: &[Tool], room: usize) -> Vec<Value> {
    let mut entries: Vec<_> = connections.iter().map(|it| (it, connection(it))).collect();
    if entries.iter().map(|(_, entry)| entry.to_string().len()).sum::<usize>() > room {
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
        let is_first = used == 0;
        used += entry.to_string().len();
        is_first || used <= room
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

const MOST_HITS: usize = 14;
const MOST_UNREAD: usize = 2;
const CONNECTION_BYTES: usize = 800;
/// A search without words, or without a hit, is the way to see the connections.
const ALL_CONNECTION_BYTES: usize = 8000;
const SHORTENED: &str =
    "Some inputs are shortened; ? marks an optional field. A tool's name as the query gives it whole.";
const NONE_FOUND: &str = "No tool matches. Try other words, or have one made with acquire, on one of the connections. \
    If the vendor has none, call request_connection first.";
