//! An ask in plain text, for the channels that have no page to show.
//!
//! Graft's own words come first. Whatever an agent or a model wrote comes last, marked, each on one line.

use graft_domain::text::{one_line, width};
use graft_domain::{Ask, Author, Label, Preview, Question, RunFacts, Setup};
use serde_json::Value;

/// Who asks for what, at what risk: one line of under 200 characters.
pub fn headline(ask: &Ask) -> String {
    let agent = one_line(&ask.agent_name, 40);
    let connection = one_line(&ask.connection.display_name, 60);
    match &ask.question {
        Question::Run(run) => format!("{agent} asks to run {} ({})", one_line(&run.tool, 53), risk(run)),
        Question::Acquire { .. } => {
            format!("{agent} asks to acquire a tool against \"{connection}\" (writes still ask)")
        }
        Question::Connect { .. } => format!("{agent} asks to connect \"{connection}\""),
        Question::Widen { .. } => format!("{agent} asks to widen \"{connection}\" to more hosts"),
        Question::Credential { .. } => format!("{agent} asks to re-enter the credential for \"{connection}\""),
        Question::Scope => format!("{agent} asks to use \"{connection}\""),
        Question::Replace(new) => {
            format!("{agent} asks to replace {}, on which another agent has your yes", one_line(&new.tool, 53))
        }
    }
}

/// All that a person needs in order to answer, in under 800 characters, with no markup.
pub fn card(ask: &Ask) -> String {
    let mut lines = vec![format!("{}.", headline(ask)), place(&ask.connection)];
    match &ask.question {
        Question::Run(run) => run_lines(run, &mut lines),
        Question::Acquire { goal } => {
            lines.push(ACQUIRE.to_owned());
            lines.push(quoted("Goal, in the agent's words", goal, room(&lines)));
        }
        _ => lines.push("It can be answered only in Graft's console.".to_owned()),
    }
    lines.join("\n")
}

fn run_lines(run: &RunFacts, lines: &mut Vec<String>) {
    lines.push(if run.ask_every_time { ONE_CALL } else { STANDING }.to_owned());
    lines.push(request_line(run));
    // At most one line explains why the call asks, so that there is room left for the input.
    if let Some(why) = &run.asks_because {
        // The reason may be cut, so what a yes risks stands before it.
        let may_repeat = run.preview.sent_before.len() > run.preview.replayed;
        let warning = if may_repeat { "It has sent writes, and a yes may send them AGAIN. " } else { "" };
        lines.push(one_line(&format!("{warning}{why}"), 160));
    } else if let Some(approved) = run.last_approved_version.filter(|&approved| approved != run.version) {
        lines.push(format!("This is version {}; you last allowed {approved}.", run.version));
    }
    if let [first, more @ ..] = &run.preview.files[..] {
        let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        let line = format!("File of {}{more}: {}", first.shown_size(), Value::from(first.shown_name()));
        lines.push(one_line(&line, (room(lines) / 3).min(90)));
    }
    let label = format!("Description, {}", run.author.mark());
    let for_description = (room(lines) / 2).min(width(&label) + 5 + run.description.len());
    lines.push(one_line(&format!("Input: {}", fields(&run.input)), room(lines) - for_description));
    lines.push(quoted(&label, &run.description, room(lines)));
}

pub(crate) fn risk(run: &RunFacts) -> &'static str {
    match (run.methods.label(), run.methods.any) {
        (Label::Destructive, true) => "DESTRUCTIVE: it can delete or overwrite data, and may send any method",
        (Label::Destructive, false) => "DESTRUCTIVE: it can delete or overwrite data",
        (Label::ReadOnly, _) => "read-only",
        (_, true) => "write: it may send any method, and a delete asks again",
        (_, false) => "write",
    }
}

pub(crate) fn place(connection: &Setup) -> String {
    let hosts: Vec<_> = connection.origins().map(|origin| origin.trim_start_matches("https://")).collect();
    let hosts = match hosts.join(", ") {
        all if all.len() <= 80 || hosts.len() == 1 => one_line(&all, 80),
        _ => format!("{} and {} more", one_line(hosts[0], 66), hosts.len() - 1),
    };
    format!("Connection \"{}\" at {hosts}.", one_line(&connection.display_name, 40))
}

/// Describes the most serious write that the call's dry run stopped.
fn request_line(run: &RunFacts) -> String {
    match run.preview.gravest_write() {
        _ if run.author == Author::Server => "Would call this tool of the MCP server once.".to_owned(),
        Some(write) if run.preview.write_count == 1 && run.preview.complete => {
            one_line(&format!("Would send: {} {}", write.method, write.url), 150)
        }
        Some(write) => {
            one_line(&format!("Would send {}: {} {}", write_count(&run.preview), write.method, write.url), 150)
        }
        None if run.preview.complete => "It would send no write.".to_owned(),
        None => "A dry run did not finish, so what it would send is not known.".to_owned(),
    }
}

/// Says how much a call would write, without quoting the call, so that it is safe to send through a third party.
pub fn writes_in_brief(ask: &Ask) -> Option<String> {
    let preview = &ask.run()?.preview;
    Some(match preview.gravest_write() {
        _ if ask.connection.mcp_url.is_some() => "It would call a tool of an MCP server once.".to_owned(),
        Some(write) => {
            let kind = if write.is_delete() && write.method != "DELETE" { "destructive " } else { "" };
            format!("It would send {}: a {kind}{}.", write_count(preview), one_line(&write.method, 20))
        }
        None if preview.complete => "It would send no write.".to_owned(),
        None => "What it would send is not known.".to_owned(),
    })
}

/// Returns the words that introduce the first write that a card names.
fn write_count(preview: &Preview) -> String {
    match (preview.write_count, preview.complete) {
        (1, true) => "1 write".to_owned(),
        (1, false) => "1 write and may send more".to_owned(),
        (count, true) => format!("{count} writes, among them"),
        (count, false) => format!("{count} writes and may send more, among them"),
    }
}

/// Lists the input's fields, short ones first, so that one long text cannot push an id or an amount off the card.
pub(crate) fn fields(input: &Value) -> String {
    let Some(fields) = input.as_object().filter(|fields| !fields.is_empty()) else { return "none".to_owned() };
    let plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    let shown = fields.iter().map(|(name, value)| {
        let name = if plain(name) { name.clone() } else { Value::from(name.as_str()).to_string() };
        format!("{}={}", one_line(&name, 30), one_line(&value.to_string(), if fields.len() == 1 { 240 } else { 80 }))
    });
    let mut shown: Vec<_> = shown.collect();
    shown.sort_by_key(|field| field.len() > 50);
    shown.join(", ")
}

fn quoted(label: &str, text: &str, room: usize) -> String {
    format!("{label}: \"{}\"", one_line(text, room.saturating_sub(width(label) + 4).max(2)))
}

/// Returns how many characters are left on the card for one more line.
pub(crate) fn room(lines: &[String]) -> usize {
    MOST.saturating_sub(lines.iter().map(|line| width(line) + 1).sum())
}

/// A card has at most this many characters, because WhatsApp cuts one at 800.
const MOST: usize = 799;
const STANDING: &str = "Allow (even Allow Once) and Deny both hold for later calls of this tool.";
const ONE_CALL: &str = "Allow and Deny are for this call only.";
const ACQUIRE: &str = "A model will read from this connection and publish tools into your toolbox. \
    Allow holds for this connection; Deny is for this request only.";

#[cfg(test)]
mod tests {
    use graft_storage::{Methods, PlannedWrite};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::testing::{run_ask, run_mut};

    #[test]
    fn a_card_puts_grafts_words_first_and_the_models_last() {
        assert_eq!(
            card(&run_ask()),
            "Helper asks to run acme__create-order (write).\n\
             Connection \"Acme\" at api.acme.example.\n\
             Allow (even Allow Once) and Deny both hold for later calls of this tool.\n\
             Would send: POST https://api.acme.example/orders\n\
             Input: item=\"tea\", count=2\n\
             Description, written by the agent's model: \"Creates an order.\""
        );
    }

    #[test]
    fn a_card_tells_of_one_call_new_code_any_method_and_the_delete_among_writes() {
        let mut ask = run_ask();
        let run = run_mut(&mut ask);
        run.ask_every_time = true;
        run.version = 3;
        run.last_approved_version = Some(1);
        run.methods.any = true;
        let delete = PlannedWrite { method: "DELETE".into(), ..run.preview.writes[0].clone() };
        run.preview = Preview::new(vec![run.preview.writes[0].clone(), delete], true, None);
        let card = card(&ask);
        for part in ["this call only", "version 3; you last allowed 1", "any method", "2 writes, among them: DELETE"] {
            assert!(card.contains(part), "{part} is missing from {card}");
        }
    }

    #[test]
    fn a_long_reason_does_not_hide_that_a_yes_may_repeat_a_write() {
        let mut ask = run_ask();
        let run = run_mut(&mut ask);
        run.asks_because = Some("It was stopped. ".repeat(20));
        run.preview.sent_before =
            vec![graft_domain::SentWrite { identity: run.digest.clone(), line: Default::default(), reply: None }];
        assert!(card(&ask).contains("a yes may send them AGAIN"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn no_text_breaks_the_cards_shape(text in "[a😀`\n\r\u{202e}\u{2028}\" ]{0,900}") {
            let mut ask = run_ask();
            ask.agent_name = text.clone();
            ask.connection.display_name = text.clone();
            ask.connection.hosts = vec![format!("https://{}.example", "h".repeat(60)); 3];
            ask.connection.primary_host = format!("https://{}.example", "p".repeat(text.len() % 200));
            let run = run_mut(&mut ask);
            run.tool = "t".repeat(52);
            run.version = u32::MAX;
            run.last_approved_version = Some(u32::MAX - 1);
            run.methods = Methods { any: true, ..Methods::of(["DELETE"]) };
            run.description = text.clone();
            run.preview.writes[0].url = text.clone();
            run.input = json!({ &text: &text, "id": 7 });
            let card = card(&ask);
            prop_assert!(width(&card) < 800, "{} long", width(&card));
            prop_assert!(width(card.lines().next().unwrap()) <= 200);
            prop_assert_eq!(card.lines().count(), 7);
            prop_assert!(card.contains("id=7") || width(&text) < 50, "{}", card);
            let hidden = ['`', '\r', '\u{202e}', '\u{2028}'];
            prop_assert!(!card.contains(hidden));
        }
    }
}
