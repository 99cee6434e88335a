//! Words a message: one ask, or the calls of one group, with buttons while any is open and then the outcome.

use std::collections::HashMap;

use graft_domain::text::{one_line, width};
use graft_domain::{Ask, AskId, AskState, Label, Question, RunFacts, Timestamp, call_life};
use serde_json::Value;

use super::buttons::Choice;
use super::call_text::Excerpt;
use super::text::Text;
use crate::call_status::{Status, status};
use crate::wording::{headline, place, risk};

/// All that a message shows.
pub(super) struct Shown<'a> {
    /// There is at least one.
    pub(super) asks: &'a [Ask],
    /// This many more open calls of the group do not fit.
    pub(super) left_out: usize,
    /// The HTTP statuses with which the vendor answered each call's writes.
    pub(super) replies: &'a HashMap<AskId, String>,
    /// Whether an earlier call keeps the queued ones from starting.
    pub(super) is_held: bool,
    /// The page of the first ask. It needs the owner's sign-in, and is not a link that opens once.
    pub(super) url: &'a str,
    pub(super) now: Timestamp,
}

/// Counts the room that calls take in a message, with what their outcomes will add.
#[derive(Default)]
pub(super) struct Room {
    used: usize,
    headings: Vec<Heading>,
}

impl Room {
    /// Counts a call, and says whether all that were counted fit. The first always does.
    pub(super) fn take(&mut self, ask: &Ask) -> bool {
        let is_first = self.used == 0;
        let Some(run) = ask.run() else { return is_first };
        let heading = Heading::of(ask, run);
        if !self.headings.contains(&heading) {
            let mut text = Text::default();
            heading.write(&mut text);
            self.used += text.width() + NAME_WIDTH;
            self.headings.push(heading);
        }
        self.used += width(&Excerpt::of_call(run).text) + STATUS_WIDTH + "\n\n#100 ".len();
        is_first || self.used <= ROOM_FOR_CALLS
    }
}

/// What is said once for all the calls of one tool.
#[derive(PartialEq)]
struct Heading {
    is_destructive: bool,
    tool: String,
    risk: &'static str,
    place: String,
    /// Why the calls ask although the owner has answered before.
    why: Option<String>,
    author: &'static str,
    description: String,
}

impl Heading {
    fn of(ask: &Ask, run: &RunFacts) -> Self {
        let approved = run.last_approved_version.filter(|approved| *approved != run.version);
        let new_code =
            approved.map(|approved| format!("This is version {}; you last allowed {approved}.", run.version));
        Self {
            is_destructive: run.methods.label() == Label::Destructive,
            tool: one_line(&run.tool, 64),
            risk: risk(run),
            place: place(&ask.connection),
            why: run.asks_because.as_ref().map(|why| one_line(why, 400)).or(new_code),
            author: run.author.mark(),
            description: one_line(&run.description, 160),
        }
    }

    fn write(&self, text: &mut Text) {
        text.plain("\n\n").code(&self.tool).plain(" (").bold(self.risk).plain(")\n").code(&self.place);
        if let Some(why) = &self.why {
            text.plain("\n").code(why);
        }
        text.plain(&format!("\nDescription, {}: ", self.author)).code(&self.description).plain("\n");
    }
}

impl Shown<'_> {
    /// Returns the parameters for sending the message, or for editing it into this form.
    pub(super) fn content(&self) -> Value {
        let mut text = Text::default();
        let Some(first) = self.asks.first() else { return text.with_buttons(Vec::new()) };
        let hides_something = match first.run() {
            Some(_) => self.write_calls(first, &mut text),
            None => self.write_request(first, &mut text),
        };
        text.plain("\n\n");
        let mut buttons = Vec::new();
        if self.open().next().is_none() {
            self.write_outcome(&mut text);
            text.plain("\nDetails: ");
        } else if first.question.is_answerable_by_channel() {
            self.write_terms(first, hides_something, &mut text);
            text.plain("\nIn the console: ");
            buttons = self.buttons(first);
        } else {
            text.plain("Only Graft's console can answer this. Never send a key or a password in this chat.\n");
        }
        text.plain(self.url);
        text.with_buttons(buttons)
    }

    fn open(&self) -> impl Iterator<Item = &Ask> {
        self.asks.iter().filter(|ask| ask.is_open(self.now))
    }

    /// Writes an ask of any kind but `run`, and says whether something had to be left out.
    fn write_request(&self, ask: &Ask, text: &mut Text) -> bool {
        text.code(&headline(ask)).plain(&times(ask)).plain("\n").code(&place(&ask.connection));
        let Question::Acquire { goal } = &ask.question else { return false };
        let goal = Excerpt::of_entries(&[goal.trim().to_owned()]);
        text.plain("\n\nGoal, in the agent's words:\n").block(&goal.text);
        goal.hides_something
    }

    /// Writes the calls under their tools, and says whether an open one had to be cut.
    fn write_calls(&self, first: &Ask, text: &mut Text) -> bool {
        let mut sections: Vec<(Heading, Vec<String>)> = Vec::new();
        let mut hides_something = false;
        for (index, ask) in self.asks.iter().enumerate() {
            let Some(run) = ask.run() else { continue };
            let excerpt = Excerpt::of_call(run);
            hides_something |= excerpt.hides_something && ask.is_open(self.now);
            let call = match self.asks.len() {
                1 => excerpt.text,
                _ => format!("{}\n{}", format!("#{} {}", index + 1, self.label(ask)).trim_end(), excerpt.text),
            };
            let heading = Heading::of(ask, run);
            match sections.iter_mut().find(|(other, _)| *other == heading) {
                Some((_, calls)) => calls.push(call),
                None => sections.push((heading, vec![call])),
            }
        }
        sections.sort_by_key(|(heading, _)| !heading.is_destructive);
        let calls = count(self.asks.len(), "call");
        text.code(&one_line(&first.agent_name, NAME_WIDTH)).bold(&format!(" asks to make {calls}"));
        text.plain(&times(first)).plain("\n").plain(&self.write_count());
        for (heading, calls) in sections {
            heading.write(text);
            text.block(&calls.join("\n\n"));
        }
        hides_something
    }

    fn write_count(&self) -> String {
        // While any call is open, a yes reaches only the open ones.
        let is_settled = self.open().next().is_none();
        let reached = || self.asks.iter().filter(|ask| is_settled || ask.is_open(self.now));
        let previews = || reached().filter_map(Ask::run).map(|run| &run.preview);
        let writes = count(previews().map(|preview| preview.write_count).sum(), "write");
        let destructive = match previews().map(|preview| preview.deletes.len()).sum::<usize>() {
            0 => String::new(),
            deletes => format!(" ({deletes} destructive)"),
        };
        let more = if previews().all(|preview| preview.complete) { "" } else { ", and may send more" };
        format!("A yes sends {writes}{destructive}{more}.")
    }

    /// Says what the buttons do, and what they leave alone.
    fn write_terms(&self, first: &Ask, hides_something: bool, text: &mut Text) {
        if hides_something {
            text.bold("⚠️ Parts are not shown here, and a yes covers them too. The console shows all.").plain("\n");
        }
        if self.left_out > 0 {
            let more = count(self.left_out, "more call");
            text.bold(&format!("No room for {more}."));
            text.plain(" They come in the next message once these are answered. No yes here sends them.\n");
        }
        text.plain(match first.run() {
            None => {
                "A model will read from this connection and publish tools into your toolbox. Approve holds for this \
                 connection, and Decline is for this request only."
            }
            Some(_) if self.asks_every_time() => "Your answer holds for no later call.",
            Some(_) => "Approve and Decline also hold for the agent's later calls of each tool named here.",
        });
    }

    fn asks_every_time(&self) -> bool {
        self.open().filter_map(Ask::run).all(|run| run.ask_every_time)
    }

    fn buttons(&self, first: &Ask) -> Vec<Vec<Value>> {
        let ids: Vec<_> = self.asks.iter().map(|ask| ask.id).collect();
        let button = |label: &str, allow, once| Choice { allow, once }.button(label, &ids);
        let once = first.run().is_some() && self.asks_every_time();
        let mut rows = vec![vec![button("Decline", false, once), button("Approve", true, once)]];
        if first.run().is_some() && !once {
            let label = match self.open().count() {
                1 => "Approve only this".to_owned(),
                open => format!("Approve only these {open}"),
            };
            rows.push(vec![button(&label, true, true)]);
        }
        rows
    }

    /// Says how the asks ended, and what then became of their calls.
    fn write_outcome(&self, text: &mut Text) {
        let answers = tally(self.asks.iter().map(answer));
        let lines = answers.iter().take(MOST_ANSWERS).map(|(answer, calls)| match answers.len() {
            1 => answer.clone(),
            _ => format!("{answer} ({})", count(*calls, "call")),
        });
        text.bold(&lines.collect::<Vec<_>>().join("\n"));
        let sent = || self.asks.iter().filter_map(|ask| Some((ask, self.progress(ask)?)));
        let sign = match sent().map(|(_, status)| status.tone).collect::<Vec<_>>() {
            tones if tones.is_empty() => return,
            tones if tones.iter().any(|tone| matches!(*tone, "bad" | "warn")) => "⚠️",
            tones if tones.iter().all(|tone| *tone == "good") => "✅",
            _ => "▫️",
        };
        let statuses = match self.asks {
            [ask] => self.label(ask),
            _ => {
                let counted = tally(sent().map(|(_, status)| status.name));
                counted.iter().map(|(name, calls)| format!("{name}: {calls}")).collect::<Vec<_>>().join(", ")
            }
        };
        text.plain(&format!("\n{sign} {statuses}"));
    }

    /// The status of a call that has a yes.
    fn progress(&self, ask: &Ask) -> Option<Status> {
        let call = ask.call().filter(|call| ask.state == AskState::Approved || call_life::takes_effect(call))?;
        Some(status(call, self.is_held))
    }

    /// What stands beside a call's number. It is empty while the call is open.
    fn label(&self, ask: &Ask) -> String {
        let label = match (self.progress(ask), self.replies.get(&ask.id).filter(|replies| !replies.is_empty())) {
            (Some(status), Some(replies)) => format!("{} (HTTP {replies})", status.name),
            (Some(status), None) => status.name.to_owned(),
            (None, _) if ask.is_open(self.now) => String::new(),
            (None, _) if ask.state == AskState::Declined => "Declined".to_owned(),
            (None, _) => "Not sent".to_owned(),
        };
        one_line(&label, STATUS_WIDTH)
    }
}

/// Says how an ask that is no longer open ended, and what was recorded.
fn answer(ask: &Ask) -> String {
    let settlement = ask.settlement.as_ref();
    let place = match settlement.and_then(|settlement| settlement.channel.as_deref()) {
        Some("telegram") => "here",
        Some("console") => "in the console",
        _ => "elsewhere",
    };
    let reach = match ask.run() {
        None => "",
        Some(_) if ask.was_answered_once() => ", for no later call",
        Some(_) => ", for later calls too",
    };
    match ask.state {
        AskState::Approved => format!("Approved {place}{reach}."),
        AskState::Declined => format!("Declined {place}{reach}."),
        AskState::Open | AskState::Expired => "Expired. Nobody answered.".to_owned(),
        AskState::Closed => {
            let why = settlement.and_then(|settlement| settlement.note.as_deref()).unwrap_or_default();
            one_line(&format!("Closed. {why}"), 80)
        }
    }
}

fn times(ask: &Ask) -> String {
    let minute = |time: Timestamp| format!("{:.16}", time.to_string().replace('T', " "));
    format!("\nAsked {}, expires {} (UTC).", minute(ask.asked_at), minute(ask.expires_at))
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Counts equal items, in the order of their first appearance.
fn tally<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut tally: Vec<(T, usize)> = Vec::new();
    for item in items {
        match tally.iter_mut().find(|(other, _)| *other == item) {
            Some((_, count)) => *count += 1,
            None => tally.push((item, 1)),
        }
    }
    tally
}

/// A message has 4,096 characters. The rest is for the lines above and below the calls.
const ROOM_FOR_CALLS: usize = 2950;
const STATUS_WIDTH: usize = 28;
/// An agent or a connection can be renamed while its message stands, so room is kept for the longest name.
const NAME_WIDTH: usize = 40;
const MOST_ANSWERS: usize = 4;

#[cfg(test)]
mod tests {
    use graft_storage::{Methods, PlannedWrite, Preview, Settlement};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::testing::{run_ask, run_mut};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn whatever_fits_stays_within_telegrams_limits(
            words in "[a😀`\n\r\u{202e}\" ]{0,60}",
            times in 0..30usize,
            fields in 0..25usize,
            tools in 1..30usize,
        ) {
            let long = words.repeat(times);
            let mut room = Room::default();
            let asks = (0..200).map(|n| {
                let mut ask = run_ask();
                ask.agent_name = long.clone();
                ask.connection.display_name = long.clone();
                let run = run_mut(&mut ask);
                run.tool = format!("{}{words}", n % tools);
                run.methods = Methods { any: true, ..Methods::of(["DELETE"]) };
                run.description = long.clone();
                run.asks_because = Some(long.clone());
                run.input = (0..fields).map(|field| (format!("{field}{words}"), json!(long))).collect();
                let write = PlannedWrite { method: "DELETE".into(), url: words.clone(), ..PlannedWrite::default() };
                run.preview = Preview::new(vec![write; fields], false, None);
                ask
            });
            let mut asks: Vec<_> = asks.take_while(|ask| room.take(ask)).collect();
            let url = format!("https://{}/pending/{}", "h".repeat(253), asks[0].id);
            for is_settled in [false, true] {
                for (n, ask) in asks.iter_mut().enumerate().filter(|_| is_settled) {
                    ask.state = if n % 2 == 0 { AskState::Closed } else { AskState::Approved };
                    let note = Some(format!("{n}{}", "x".repeat(200)));
                    let at = ask.asked_at;
                    ask.settlement = Some(Settlement { at, channel: None, note, one_call: true, call_waiting: false });
                }
                let replies = asks.iter().map(|ask| (ask.id, "200, ".repeat(20))).collect();
                let now = asks[0].asked_at;
                let content =
                    Shown { asks: &asks, left_out: 999, replies: &replies, is_held: true, url: &url, now }.content();
                let text = content["text"].as_str().unwrap();
                prop_assert!(width(text) <= 4096, "{} wide", width(text));
                prop_assert!(content["entities"].as_array().unwrap().len() <= 100);
                let hidden = ['\r', '\u{202e}'];
                prop_assert!(!text.contains(hidden));
                prop_assert_eq!(text.contains("Parts are not shown"), !is_settled && text.contains("not shown)"));
            }
        }
    }
}
