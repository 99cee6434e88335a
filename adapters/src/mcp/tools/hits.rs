//! Fits a search's hits into about 3 kB: the best few with their schemas, and the rest on a line each.

use graft_domain::Tool;
use serde_json::{Value, json};

use super::brief::{cut, fitted, signature};

#[derive(Default)]
pub(super) struct Hits {
    pub(super) tools: Vec<Value>,
    pub(super) more: Vec<Value>,
    /// Some hit is shown with less than its whole schema.
    pub(super) is_shortened: bool,
}

impl Hits {
    /// Shows the hit that a query names, as whole as a result can hold it.
    pub(super) fn whole(mut hit: Value, rest: &[Tool]) -> Self {
        hit["inputSchema"] = fitted(&hit["inputSchema"], NAMED_SCHEMA_BYTES);
        let room = ALL_BYTES.saturating_sub(hit.to_string().len());
        Self { tools: vec![hit], more: lines(rest, room), is_shortened: false }
    }

    /// The first `goals` hits are each the best for one goal, so they always get a schema, and share the room.
    pub(super) fn fitting(best: &[Tool], goals: usize, hit: impl Fn(&Tool) -> Value) -> Self {
        let mut hits = Self::default();
        let schemas_room = SCHEMAS_BYTES + BYTES_FOR_A_GOAL * (goals - 1);
        let mut used = 0;
        for (at, tool) in best.iter().enumerate() {
            let mut entry = hit(tool);
            let whole = entry["inputSchema"].clone();
            let left = schemas_room.saturating_sub(used);
            let room = match goals.min(best.len()).saturating_sub(at) {
                0 => left.min(SCHEMAS_BYTES / 3),
                waiting => (left / waiting).min(FIRST_HIT_BYTES),
            };
            if entry.to_string().len() > room {
                entry["description"] = description(tool, room / 5).into();
                entry["inputSchema"] = Value::Null;
                let room = room.saturating_sub(entry.to_string().len());
                if at >= goals && room < LEAST_SCHEMA_BYTES {
                    break;
                }
                entry["inputSchema"] = fitted(&whole, room.max(LEAST_SCHEMA_BYTES));
            }
            used += entry.to_string().len();
            hits.is_shortened |= entry["inputSchema"] != whole;
            hits.tools.push(entry);
        }
        hits.more = lines(&best[hits.tools.len()..], ALL_BYTES.saturating_sub(used).max(LEAST_LINES_BYTES));
        hits.is_shortened |= !hits.more.is_empty();
        hits
    }
}

/// A shortened description keeps the route that ends an imported tool's.
fn description(tool: &Tool, bytes: usize) -> String {
    let whole = &tool.current.description;
    match whole.rsplit_once(" (").filter(|_| tool.current.imported) {
        Some((text, route)) => format!("{} ({}", cut(text, bytes), cut(route, 200)),
        None => cut(whole, bytes),
    }
}

/// As many tools as fit in `room`, each with enough to call it.
fn lines(tools: &[Tool], mut room: usize) -> Vec<Value> {
    let line = |tool: &Tool| {
        let first_sentence = tool.current.description.split_inclusive(". ").find(|it| *it != "Deprecated. ");
        json!({
            "tool": tool.wire_name(),
            "description": cut(first_sentence.unwrap_or_default().trim_end(), 70),
            "input": signature(&tool.current.shown_schema(), 90),
        })
    };
    let fits = |line: &Value| room.checked_sub(line.to_string().len()).map(|left| room = left).is_some();
    tools.iter().map(line).take_while(fits).collect()
}

const ALL_BYTES: usize = 3500;
/// The hits with schemas take this much of it.
const SCHEMAS_BYTES: usize = 2300;
const BYTES_FOR_A_GOAL: usize = 350;
const FIRST_HIT_BYTES: usize = 1700;
const LEAST_SCHEMA_BYTES: usize = 250;
const LEAST_LINES_BYTES: usize = 600;
const NAMED_SCHEMA_BYTES: usize = 14_000;
