//! The frames on a worker's pipes: two lengths, a JSON head, and a body of raw bytes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use graft_domain::{ConnectionId, FileId, Reason};
use serde::{Deserialize, Serialize};

use super::contract::{FileAction, FilePart, InputFiles};

/// From the parent to a worker.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ToWorker {
    /// Comes first, and once. The body is a list of [`Source`].
    Load {
        memory_bytes: usize,
    },
    /// The body is the input.
    Call {
        connection: ConnectionId,
        proxy_key: String,
        seconds: u32,
        may_write: bool,
        files: InputFiles,
    },
    /// The body is that of the vendor's response.
    Reply {
        id: u32,
        status: u16,
        headers: Vec<(String, String)>,
        url: String,
        redirected: bool,
        file: Option<(FileId, u64)>,
    },
    FetchRefused {
        id: u32,
        reason: Reason,
        message: String,
    },
}

/// A module as a worker needs it.
#[derive(Serialize, Deserialize)]
pub struct Source<'a> {
    pub path: Cow<'a, str>,
    pub js: Cow<'a, str>,
    pub imports: Cow<'a, BTreeMap<String, String>>,
}

/// From a worker to the parent, which checks all of it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FromWorker {
    /// Answers `Load`, before any module has been looked at.
    Confined {
        layers: Vec<String>,
    },
    /// The body is the request's.
    Request(Request),
    /// In place of a request that does not fit in a frame. The body is its head, if that fits.
    Oversized {
        id: u32,
        write: bool,
    },
    /// It is numbered and answered like a fetch.
    File {
        id: u32,
        action: FileAction,
    },
    End(End),
}

/// A fetch, as the module wrote it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub id: u32,
    pub method: String,
    pub target: Target,
    pub headers: Vec<(String, String)>,
    #[serde(default)]
    pub files: Vec<FilePart>,
    pub manual_redirect: bool,
    /// How many answers the module had received when it made this request. A retry can only follow a failure.
    pub answers_seen: usize,
    /// See [`Fetch::abandoned`](super::Fetch::abandoned).
    pub abandoned: Vec<u32>,
    /// See [`Fetch::fresh_ids`](super::Fetch::fresh_ids).
    #[serde(default)]
    pub fresh_ids: Vec<String>,
}

/// Where a fetch is to go.
#[derive(Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Target {
    /// From `ctx.fetch`.
    Relative { host: Option<String>, path: String },
    /// From the global `fetch`.
    Url(String),
}

/// How a call ended.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum End {
    /// The body is the result.
    Returned {
        /// The module read a reply as text, and some of its bytes became U+FFFD.
        replaced_bytes: bool,
        /// A module that may write returned without the reply to a read.
        dropped_reads: bool,
        /// Such a module returned before a `setTimeout` had fired.
        dropped_timeout: bool,
        /// The result holds a value, such as a `Map`, of which JSON keeps nothing.
        lost_value: bool,
    },
    /// `refusal` is the id of the refused fetch that the error came from.
    Threw {
        message: String,
        stack: String,
        refusal: Option<u32>,
        logs: String,
    },
    /// The tool returned a `Response` that is not 2xx.
    BadStatus {
        status: u16,
        body: String,
    },
    NeverSettles {},
    TooLarge {},
}

/// The start of a frame: all of it but the body.
pub fn frame_start(head: &[u8], body_length: usize) -> Vec<u8> {
    let length = |length: usize| u32::try_from(length).unwrap_or(u32::MAX).to_le_bytes();
    [&length(head.len()), &length(body_length), head].concat()
}

/// The lengths of a frame's head and body.
pub fn lengths([a, b, c, d, e, f, g, h]: [u8; PREFIX_BYTES]) -> (usize, usize) {
    (u32::from_le_bytes([a, b, c, d]) as usize, u32::from_le_bytes([e, f, g, h]) as usize)
}

/// A head as JSON.
pub fn encode(head: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(head).expect("frames hold only strings, numbers and lists")
}

pub const PREFIX_BYTES: usize = 8;
/// The cap on a head from a worker: in effect, on a request's URL and headers.
pub const MAX_HEAD_BYTES: usize = 256 << 10;
/// The cap on a request's body, a reply's body and a result.
pub const MAX_BODY_BYTES: usize = 10 << 20;
/// Fetches that a worker may have unanswered. It queues the rest.
pub const MAX_IN_FLIGHT: usize = 16;
/// The exit code of a worker whose heap reached the cap.
pub const OUT_OF_MEMORY: i32 = 3;
/// Starts the name of a tool's module in the engine, and so in stack traces.
pub const TOOL_PREFIX: &str = "tool:";
