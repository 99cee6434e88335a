//! Version 1 of the frames. Each is one JSON object in a text message. A reader ignores what it does not know.

use graft_domain::{AgentId, Ask, AskId, AskState, Author, Label, Preview, Question, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::desk::Ack;
use crate::offer::Offer;

/// The version that this release speaks.
pub const VERSION: u32 = 1;

/// What an adapter sends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToGraft {
    /// The first frame, with the newest version that the adapter speaks.
    Hello { version: u32 },
    Answer {
        id: AskId,
        allow: bool,
        /// For the agent, on a no.
        note: Option<String>,
        /// The answer is for the call shown, and holds for no later one.
        once: Option<bool>,
    },
}

/// What Graft sends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToAdapter {
    /// The version that both will speak.
    Hello {
        version: u32,
    },
    Offer(Box<Offered>),
    /// The whole set of open asks, each offered before this frame. Any other that the adapter shows has settled.
    Synced {
        open: Vec<AskId>,
    },
    Ack {
        id: AskId,
        result: Ack,
    },
    Settled {
        id: AskId,
        state: AskState,
        /// Where it was answered; absent when it expired or was closed.
        channel: Option<String>,
    },
    /// A frame could not be used. If Graft closes the connection next, connecting again will not help.
    Error {
        message: String,
    },
    /// A frame of a later release.
    #[serde(other)]
    Unknown,
}

/// An open ask.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Offered {
    pub id: AskId,
    pub facts: Facts,
    /// Plain text that is safe to show as it is.
    pub text: String,
    /// The ask's page in the console.
    pub url: String,
    pub expires_at: Timestamp,
    /// If false, only that page can answer it.
    pub answerable: bool,
}

impl From<&Offer> for Offered {
    fn from(offer: &Offer) -> Self {
        Self {
            id: offer.ask.id,
            facts: Facts::from(&*offer.ask),
            text: offer.text(),
            url: offer.url.clone(),
            expires_at: offer.ask.expires_at,
            answerable: offer.answerable(),
        }
    }
}

/// What is asked, for an adapter that words it itself. `goal`, `description`, `input` and `writes` are others' text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    pub kind: String,
    pub agent_id: AgentId,
    pub agent: String,
    pub vendor: String,
    pub connection: String,
    pub hosts: Vec<String>,
    /// Of an `acquire` ask.
    pub goal: Option<String>,
    /// Of a `run` ask.
    pub run: Option<Run>,
}

/// The facts of a `run` ask.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub tool: String,
    pub version: u32,
    pub label: Label,
    /// The check could not read every method, so the tool may send any.
    pub any_method: bool,
    /// Whether an answer is for this call alone.
    pub ask_every_time: bool,
    pub description: String,
    /// Who wrote the description.
    pub author: Author,
    /// Why it asks although the owner has answered before.
    pub asks_because: Option<String>,
    /// Absent when it is over 64 KiB.
    pub input: Option<Value>,
    /// The method and URL of up to 20 writes of a dry run, with the deletes first.
    pub writes: Vec<String>,
    /// How many writes the dry run made in all.
    pub write_count: usize,
    /// If false, the dry run did not reach its end, and the call may send more.
    pub preview_complete: bool,
}

impl From<&Ask> for Facts {
    /// A frame stays far under 1 MiB, past which common WebSocket clients hang up.
    fn from(ask: &Ask) -> Self {
        let run = ask.run().map(|run| Run {
            tool: run.tool.clone(),
            version: run.version,
            label: run.methods.label(),
            any_method: run.methods.any,
            ask_every_time: run.ask_every_time,
            description: cut(&run.description),
            input: (run.input.to_string().len() <= MOST_INPUT).then(|| run.input.clone()),
            author: run.author,
            asks_because: run.asks_because.as_deref().map(cut),
            writes: write_lines(&run.preview),
            write_count: run.preview.write_count,
            preview_complete: run.preview.complete,
        });
        Self {
            kind: ask.question.kind().to_owned(),
            agent_id: ask.agent_id,
            agent: ask.agent_name.clone(),
            vendor: ask.connection.vendor.clone(),
            connection: ask.connection.display_name.clone(),
            hosts: ask.connection.origins().map(str::to_owned).collect(),
            goal: if let Question::Acquire { goal } = &ask.question { Some(cut(goal)) } else { None },
            run,
        }
    }
}

fn write_lines(preview: &Preview) -> Vec<String> {
    let mut writes: Vec<_> = preview.writes.iter().collect();
    writes.sort_by_key(|write| !write.is_delete());
    writes.iter().take(MOST_WRITES).map(|write| cut(&format!("{} {}", write.method, write.url))).collect()
}

fn cut(text: &str) -> String {
    text[..text.floor_char_boundary(MOST_TEXT)].to_owned()
}

const MOST_WRITES: usize = 20;
const MOST_TEXT: usize = 4 << 10;
const MOST_INPUT: usize = 64 << 10;

/// The route of the WebSocket.
pub(super) const PATH: &str = "/api/v1/remote";
/// The name under which answers from remote adapters are recorded.
pub(super) const CHANNEL: &str = "remote";
