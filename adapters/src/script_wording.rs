//! The calls of one script in plain text, as one card. They may be of several tools and connections.

use graft_domain::text::{one_line, width};
use graft_domain::{Ask, Label, RunFacts, by_tool};

use crate::wording::{fields, place, risk, room};

/// Who asks for how many calls, at what risk: one line of under 200 characters.
pub(crate) fn script_headline(calls: &[Ask]) -> String {
    let agent = one_line(calls.first().map_or("", |ask| &ask.agent_name), 40);
    let gravest = runs(calls).max_by_key(|run| (run.methods.effect(), run.methods.any));
    let risk = gravest.map(risk).unwrap_or_default();
    format!("{agent} asks to run {} from a script ({risk})", counted(calls.len(), "call"))
}

/// Says how much the calls would write, without quoting them.
pub(crate) fn script_writes(calls: &[Ask]) -> String {
    let writes = counted(runs(calls).map(|run| run.preview.write_count).sum(), "write");
    let deletes = match runs(calls).map(|run| run.preview.deletes.len()).sum::<usize>() {
        0 => String::new(),
        count => format!(", {count} of them destructive"),
    };
    let more = if runs(calls).all(|run| run.preview.complete) { "" } else { ", and may send more" };
    format!("Would send {writes}{deletes}{more}.")
}

/// Whether a card has room to name every tool and account, as it must, since its answer holds for each.
pub(crate) fn fits_script_card(calls: &[Ask], url: &str) -> bool {
    let (head, tools, foot) = plain_lines(calls, url);
    room(&[head, tools, foot].concat()) > 0
}

/// All that a person needs in order to answer, in under 800 characters if [`fits_script_card`].
pub(crate) fn script_card(calls: &[Ask], url: &str) -> String {
    let (head, mut tools, foot) = plain_lines(calls, url);
    let share = room(&[&head[..], &tools, &foot].concat()) / tools.len().max(1);
    for (line, part) in tools.iter_mut().zip(by_tool(calls)) {
        let Some(run) = part.iter().filter_map(|ask| ask.run()).min_by_key(|run| run.preview.deletes.is_empty()) else {
            continue;
        };
        let write = run.preview.gravest_write().map(|write| format!("{} with ", one_line(&write.method, 20)));
        let example = format!(", such as {}{}", write.unwrap_or_default(), fields(&run.input));
        if share >= width(&example).min(SHORTEST_EXAMPLE) {
            line.push_str(&one_line(&example, share));
        }
    }
    [head, tools, foot].concat().join("\n")
}

/// The lines before the tools, a line for each tool, and the lines after them.
fn plain_lines(calls: &[Ask], url: &str) -> (Vec<String>, Vec<String>, Vec<String>) {
    let parts = by_tool(calls);
    let mut head = vec![format!("{}.", script_headline(calls))];
    for place in parts.iter().map(|part| place(&part[0].connection)) {
        if !head.contains(&place) {
            head.push(place);
        }
    }
    let has_one_account = calls.windows(2).all(|pair| pair[0].connection_id == pair[1].connection_id);
    let covers = match runs(calls).filter(|run| run.ask_every_time).count() {
        0 => "Allow (even Allow Once) and Deny both hold for later calls of each tool below.",
        all if all == calls.len() => "Allow and Deny are for these calls only.",
        _ => {
            "Allow (even Allow Once) and Deny both hold for later calls of each tool below, unless it asks every time."
        }
    };
    head.push(covers.to_owned());
    if runs(calls).any(|run| run.asks_because.is_some()) {
        head.push("Some have a reason for asking, which the link gives.".to_owned());
    }
    head.push(script_writes(calls));
    let tool_line = |part: &Vec<&Ask>| {
        let is_destructive = part.iter().filter_map(|ask| ask.run()).any(|it| it.methods.label() == Label::Destructive);
        let tool = one_line(part[0].run().map_or("", |run| &run.tool), 53);
        let mark = if is_destructive { " (DESTRUCTIVE)" } else { "" };
        let account = one_line(&part[0].connection.display_name, 40);
        let account = if has_one_account { String::new() } else { format!(" on \"{account}\"") };
        format!("{} × {tool}{mark}{account}", part.len())
    };
    (head, parts.iter().map(tool_line).collect(), vec![format!("See each call, or answer only some: {url}")])
}

fn runs(calls: &[Ask]) -> impl Iterator<Item = &RunFacts> {
    calls.iter().filter_map(Ask::run)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

const SHORTEST_EXAMPLE: usize = 30;
