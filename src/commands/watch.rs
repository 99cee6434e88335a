//! `graft ask watch`: a remote adapter for the terminal.

use std::collections::BTreeMap;
use std::io::IsTerminal as _;
use std::time::Duration;

use clap::Args;
use encoding_rs::UTF_8;
use graft_adapters::Ack;
use graft_adapters::remote::{self, ClientError, Offered, ToAdapter};
use graft_storage::AskId;
use serde_json::json;
use tokio::io::{AsyncBufReadExt as _, BufReader, Split, Stdin};
use tokio::signal::unix::{SignalKind, signal};
use url::Url;

use super::{Client, login};
use crate::error::{About, Result};
use crate::output::{cell, remark, say};

#[derive(Args)]
pub struct Watch {
    /// Only this agent's asks, by name or id; may be repeated
    #[arg(long)]
    agent: Vec<String>,
}

/// With `GRAFT_REMOTE_TOKEN` it needs no login. Otherwise it makes a token, and removes it at the end.
pub async fn run(watch: Watch) -> Result {
    let given = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    match (given("GRAFT_REMOTE_URL"), given("GRAFT_REMOTE_TOKEN")) {
        (None, None) => with_own_token(&login::client(false)?, &watch.agent).await,
        (Some(_), Some(_)) if !watch.agent.is_empty() => {
            Err("GRAFT_REMOTE_TOKEN has its own agents: leave out --agent, or unset it".into())
        }
        (Some(url), Some(token)) => until_stopped(&Url::parse(url.trim()).about("GRAFT_REMOTE_URL")?, &token).await,
        _ => Err("set both GRAFT_REMOTE_URL and GRAFT_REMOTE_TOKEN, or neither".into()),
    }
}

async fn with_own_token(client: &Client, agents: &[String]) -> Result {
    let mut ids = Vec::new();
    for agent in agents {
        ids.push(client.agent_id(agent).await?);
    }
    let agents = if ids.is_empty() { json!("all") } else { json!(ids) };
    let made = client.post(&["remotes"], json!({ "name": "graft ask watch", "agents": agents })).await?;
    let watched = until_stopped(&client.at(&["remote"]), &cell(&made["token"])).await;
    let removed = client.delete(&["channels", &cell(&made["id"])]).await;
    watched.and(removed.map(drop).about("its token is still listed on the Channels page"))
}

async fn until_stopped(url: &Url, token: &str) -> Result {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    tokio::select! {
        watched = stay_connected(url, token) => watched,
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = hangup.recv() => Ok(()),
    }
}

async fn stay_connected(url: &Url, token: &str) -> Result {
    let mut graft = remote::Client::connect(url, token).await?;
    let mut terminal = Terminal::new();
    remark("Watching for asks. Ctrl-C stops.");
    loop {
        match terminal.serve(&mut graft).await {
            Err(lost @ ClientError::Lost(_)) => remark(&format!("Reconnecting: {lost}.")),
            ended => return Ok(ended?),
        }
        graft = loop {
            tokio::time::sleep(Duration::from_millis(500)).await;
            match remote::Client::connect(url, token).await {
                Err(ClientError::Lost(_)) => {}
                connected => break connected?,
            }
        };
        remark("Connected again.");
    }
}

struct Terminal {
    /// This is `None` after piped input has ended.
    input: Option<Split<BufReader<Stdin>>>,
    /// A number is never used twice, so an answer typed late cannot land on a newer ask.
    numbered: Vec<AskId>,
    open: Vec<AskId>,
    /// Answers without an ack yet. They are sent again on the next connection.
    unacknowledged: BTreeMap<AskId, Answer>,
}

/// What the person typed about one ask.
#[derive(Clone)]
struct Answer {
    allow: bool,
    once: bool,
    note: Option<String>,
}

impl Answer {
    async fn send(self, id: AskId, graft: &mut remote::Client) -> std::result::Result<(), ClientError> {
        match self.once {
            true => graft.answer_once(id, self.allow, self.note).await,
            false => graft.answer(id, self.allow, self.note).await,
        }
    }
}

impl Terminal {
    fn new() -> Self {
        let input = Some(BufReader::new(tokio::io::stdin()).split(b'\n'));
        Self { input, numbered: Vec::new(), open: Vec::new(), unacknowledged: BTreeMap::new() }
    }

    /// Shows asks and sends answers. It returns `Ok` only when the person presses Ctrl-D.
    async fn serve(&mut self, graft: &mut remote::Client) -> std::result::Result<(), ClientError> {
        for (id, answer) in self.unacknowledged.clone() {
            answer.send(id, graft).await?;
        }
        loop {
            tokio::select! {
                frame = graft.next() => self.show(frame?),
                line = next_line(&mut self.input) => match line.map(|line| self.read_answer(&line)) {
                    Some(Some((id, answer))) => {
                        self.unacknowledged.insert(id, answer.clone());
                        answer.send(id, graft).await?;
                    }
                    Some(None) => remark(HOW_TO_ANSWER),
                    None if std::io::stdin().is_terminal() => return Ok(()),
                    None => self.input = None,
                },
            }
        }
    }

    fn show(&mut self, frame: ToAdapter) {
        match frame {
            ToAdapter::Offer(offer) if !self.open.contains(&offer.id) => self.show_offer(&offer),
            ToAdapter::Settled { id, state, channel } => {
                self.show_settled(
                    id,
                    &channel.map_or_else(|| state.to_string(), |channel| format!("{state} through {channel}")),
                );
            }
            ToAdapter::Synced { open } => {
                for id in self.open.clone().into_iter().filter(|id| !open.contains(id)) {
                    self.show_settled(id, "while the connection was down");
                }
            }
            ToAdapter::Ack { id, result } => {
                self.unacknowledged.remove(&id);
                refusal(result).into_iter().for_each(|why| remark(&format!("Your answer was not recorded: {why}.")));
            }
            ToAdapter::Error { message } => remark(&message),
            ToAdapter::Offer(_) | ToAdapter::Hello { .. } | ToAdapter::Unknown => {}
        }
    }

    fn show_offer(&mut self, offer: &Offered) {
        self.open.push(offer.id);
        self.numbered.push(offer.id);
        let number = self.numbered.len();
        let mut how = match offer.answerable {
            true => format!("Type `y {number}` to approve or `n {number} [note]` to decline, or open {}", offer.url),
            false => format!("Answer it at {}", offer.url),
        };
        if offer.facts.run.as_ref().is_some_and(|run| !run.ask_every_time) {
            how += &format!("\n  For this call and no later one, type `once y {number}` or `once n {number} [note]`.");
        }
        say(&format!("\noffer {} (number {number})\n  {}\n  {how}", offer.id, offer.text.replace('\n', "\n  ")));
    }

    fn show_settled(&mut self, id: AskId, how: &str) {
        self.open.retain(|open| *open != id);
        if let Some(index) = self.numbered.iter().rposition(|numbered| *numbered == id) {
            say(&format!("settled {id} (number {}): {how}", index + 1));
        }
    }

    /// Parses an answer, such as `y 3`, `once n 3 too costly` or `allow ID`.
    fn read_answer(&self, line: &str) -> Option<(AskId, Answer)> {
        let (first, after_first) = line.trim().split_once(char::is_whitespace)?;
        let once = first.eq_ignore_ascii_case("once");
        let (word, rest) = if once { after_first } else { line }.trim().split_once(char::is_whitespace)?;
        let (ask, note) = rest.trim().split_once(char::is_whitespace).unwrap_or((rest.trim(), ""));
        let allow = match word.to_lowercase().as_str() {
            // A yes takes no note, so that `y 1 2` is not mistaken for an answer to two asks.
            "y" | "yes" | "allow" | "approve" if note.is_empty() => true,
            "n" | "no" | "deny" | "decline" => false,
            _ => return None,
        };
        let numbered = || self.numbered.get(ask.parse::<usize>().ok()?.checked_sub(1)?).copied();
        let note = Some(note.to_owned()).filter(|note| !note.is_empty());
        Some((ask.parse().ok().or_else(numbered)?, Answer { allow, once, note }))
    }
}

async fn next_line(input: &mut Option<Split<BufReader<Stdin>>>) -> Option<String> {
    match input {
        Some(input) => {
            input.next_segment().await.ok().flatten().map(|line| UTF_8.decode_with_bom_removal(&line).0.into_owned())
        }
        None => std::future::pending().await,
    }
}

fn refusal(ack: Ack) -> Option<&'static str> {
    match ack {
        Ack::Recorded => None,
        Ack::AlreadySettled => Some("the ask was settled already"),
        Ack::Expired => Some("the ask has expired"),
        Ack::NotOffered => Some("there is no such ask here"),
        Ack::NotAnswerable => Some("this kind of ask takes that answer only on its page, and never with `once`"),
        Ack::Failed => Some("Graft could not store it; try again"),
    }
}

const HOW_TO_ANSWER: &str = "Type `y NUMBER` to approve, or `n NUMBER` and perhaps a note to decline. \
    With `once` in front, the answer holds for no later call.";
