//! What the sandbox is handed, and what it asks of its caller.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt as _;
use futures_util::future::{BoxFuture, ready};
use graft_domain::{AgentId, ConnectionId, Digest, Failure, FileFacts, FileId, Reason, RequestLine};
use serde::{Deserialize, Serialize};

/// How workers are started.
#[derive(Clone, Debug)]
pub struct SandboxConfig {
    /// The `graft` binary.
    pub program: PathBuf,
    /// The cap on one call's JavaScript heap.
    pub memory_bytes: usize,
}

/// A version's ES modules. The entry is first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    pub modules: Vec<CodeModule>,
}

/// One ES module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeModule {
    /// Its name among the modules, such as `index.ts`.
    pub path: String,
    pub js: String,
    /// From a specifier to another module's path. Nothing else can be imported.
    pub imports: BTreeMap<String, String>,
    /// For each line of `js`, the source file and its 1-based line. May be empty.
    pub lines: Vec<Option<(String, u32)>>,
}

/// One call of a tool.
#[derive(Clone)]
pub struct Run {
    pub code: Arc<Code>,
    /// The digest must identify `code`, because an idle worker is found by it and keeps the code that it first loaded.
    pub digest: Digest,
    pub agent: Option<AgentId>,
    pub connection: ConnectionId,
    /// The connection's origins, the primary one first.
    pub origins: Vec<String>,
    /// The primary origin with its base path.
    pub primary_host: String,
    pub proxy_key: String,
    pub input: serde_json::Value,
    pub files: InputFiles,
    /// Whether the version may send a write. If so, work that the module did not await gets time to reach its writes.
    pub may_write: bool,
    /// Few workers are kept after a dry run, since what follows it waits for a person or a model.
    pub is_dry_run: bool,
    pub timeout: Duration,
}

/// The stored files that a call's input names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InputFiles {
    pub facts: Vec<FileFacts>,
    /// The path to each object of the input that gets its file as a `Blob` in `text`.
    pub blob_places: Vec<Vec<String>>,
}

/// A stretch of a stored file within a body. The module chose all of it, so the outlet must check it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FilePart {
    /// How many of the body's own bytes come before it.
    pub at: usize,
    pub file: FileId,
    pub start: u64,
    pub length: u64,
}

/// What a module wants done with a file.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum FileAction {
    /// It is answered with the bytes.
    Read(FilePart),
    /// Stores a body for the agent. It is answered with the JSON that stands for the file, or `null` if none is kept.
    Keep {
        files: Vec<FilePart>,
        name: String,
        content_type: String,
        /// The result will hold the bytes too, so it is of use without the file.
        is_inline: bool,
    },
}

/// How long past a run's time limit the reply to a write that has left is awaited.
pub fn write_grace(timeout: Duration) -> Duration {
    (timeout * 5).min(Duration::from_secs(25))
}

/// A request that a module makes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fetch {
    /// Its number among the run's fetches.
    pub id: u32,
    /// The method is in upper case.
    pub method: String,
    /// `None` is the primary host with its base path. Otherwise `host[:port]` or an origin, from its root.
    /// The module chose it, so the outlet must check that the connection has that host.
    pub host: Option<String>,
    /// Starts with `/`, and includes the query.
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
    /// What goes between the body's bytes, in order.
    pub files: Vec<FilePart>,
    /// A redirect is to be returned, not followed.
    pub manual_redirect: bool,
    /// The earlier fetches that the module may have given up on: each was aborted, or a timeout fired while it was
    /// unanswered, or `json()` failed on its reply.
    pub abandoned: Vec<u32>,
    /// The latest values that the module got from `crypto.randomUUID`.
    pub fresh_ids: Vec<String>,
}

/// The reply to a [`Fetch`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fetched {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
    /// The id and the size of the file that holds the body, if `body` does not.
    pub file: Option<(FileId, u64)>,
    pub url: String,
    /// Whether a redirect was followed to get it.
    pub redirected: bool,
}

/// Sends a run's requests. The code in the sandbox has no other access to the network.
pub trait Outlet: Send + Sync {
    /// A failure rejects the module's fetch. If that error ends the run, the run fails with the same failure.
    fn fetch(&self, fetch: Fetch) -> BoxFuture<'_, Result<Fetched, Failure>>;

    /// A failure counts as a fetch's does. The default has no files, and keeps none.
    fn file(&self, action: FileAction, _body: Bytes) -> BoxFuture<'_, Result<Bytes, Failure>> {
        let answer = match action {
            FileAction::Read(_) => Err(Failure::new(Reason::NotFound, "This run has no files.")),
            FileAction::Keep { .. } => Ok(Bytes::from_static(b"null")),
        };
        ready(answer).boxed()
    }

    /// Whether the fetch with this id is a write, once the outlet has judged it. Until then its method decides.
    fn is_write(&self, _id: u32) -> Option<bool> {
        None
    }

    /// Is told of a request that the sandbox refused, with as much of its method, host and path as is known.
    fn refused(&self, _request: RequestLine, _why: &Failure) {}

    /// Takes sentences that the agent should read beside the run's result or failure.
    fn note(&self, note: String);

    /// Hides the secrets in a module's text. The sandbox asks before it cuts one, since half a secret is not recognised.
    fn mask(&self, _text: &mut String) {}

    fn limits(&self) -> &dyn Limits {
        &()
    }
}

/// Makes a run wait for its share of what all runs use.
pub trait Limits: Send + Sync {
    /// Waits until one more request may be under way.
    fn request_turn(&self) -> BoxFuture<'_, Room>;

    /// Waits until a request's large body may be read from the worker.
    fn room_for_request(&self, bytes: usize) -> BoxFuture<'_, Room>;

    /// Waits until a large result may be read from the worker. The caller of the run gives that room back.
    fn room_for_result(&self, bytes: usize) -> BoxFuture<'_, ()>;

    /// How much later the run's deadline is, because of such waits.
    fn time_queued(&self) -> Duration;

    /// How much later the run's deadline is, because files were moving.
    fn time_transferring(&self) -> Duration {
        Duration::ZERO
    }

    /// Runs the check of a result of this length where it delays no other run.
    fn check_result(&self, bytes: usize, check: ResultCheck) -> BoxFuture<'_, Result<String, Failure>>;
}

/// Turns what a worker sent into the result's JSON.
pub type ResultCheck = Box<dyn FnOnce() -> Result<String, Failure> + Send>;

/// What a run has waited for. Dropping it gives that back.
pub type Room = Box<dyn Send + Sync>;

/// For a run that shares nothing.
impl Limits for () {
    fn request_turn(&self) -> BoxFuture<'_, Room> {
        ready(Box::new(()) as Room).boxed()
    }

    fn room_for_request(&self, _: usize) -> BoxFuture<'_, Room> {
        self.request_turn()
    }

    fn room_for_result(&self, _: usize) -> BoxFuture<'_, ()> {
        ready(()).boxed()
    }

    fn time_queued(&self) -> Duration {
        Duration::ZERO
    }

    fn check_result(&self, _: usize, check: ResultCheck) -> BoxFuture<'_, Result<String, Failure>> {
        ready(check()).boxed()
    }
}
