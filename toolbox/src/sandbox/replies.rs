//! Remembers what the agent must learn of a run's replies, whatever the module makes of them.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use graft_domain::{Failure, is_write};
use serde_json::{Map, Value, json};

use super::wire::Request;
use super::{Fetched, headers};
use crate::shape;
use crate::text::shorten;

/// A request that is waiting for its reply.
pub struct Sent {
    pub id: u32,
    pub is_write: bool,
    method: String,
    /// The same for a write and its retry.
    fingerprint: u64,
    answers_seen: usize,
}

impl Sent {
    pub fn of(request: &Request, body: &[u8]) -> Self {
        let Request { id, answers_seen, .. } = *request;
        let method = request.method.to_ascii_uppercase();
        let mut hasher = DefaultHasher::new();
        (&method, &request.target, body, &request.files).hash(&mut hasher);
        Self { id, is_write: is_write(&method), method, fingerprint: hasher.finish(), answers_seen }
    }

    /// A request that was too large to be passed on, or one about a file.
    pub fn unrouted(id: u32, is_write: bool) -> Self {
        Self { id, is_write, method: String::new(), fingerprint: 0, answers_seen: 0 }
    }

    fn retries(&self, earlier: &FailedWrite) -> bool {
        self.fingerprint == earlier.fingerprint && self.answers_seen >= earlier.answer_number
    }
}

/// A write that got no reply, and no retry that did.
struct FailedWrite {
    fingerprint: u64,
    answer_number: usize,
    failure: Failure,
}

#[derive(Default)]
pub struct Replies {
    /// The last reply from each route, by the route's name.
    latest: BTreeMap<String, Latest>,
    /// The writes that got no reply, oldest first.
    failed_writes: Vec<FailedWrite>,
    last: Option<LastReply>,
    answers: usize,
}

struct LastReply {
    route: String,
    status: u16,
    bytes: usize,
    /// A copy of the body's start. The body itself holds room in the memory budget, which the next reply may need.
    start: Vec<u8>,
}

struct Latest {
    id: u32,
    headers: Map<String, Value>,
}

impl Replies {
    pub fn add(&mut self, sent: &Sent, result: &Result<Fetched, Failure>) {
        self.answers += 1;
        match result {
            Ok(reply) => self.add_reply(sent, reply),
            Err(failure) => {
                let is_new = sent.is_write && !self.failed_writes.iter().any(|earlier| sent.retries(earlier));
                if is_new && self.failed_writes.len() < MAX_KEPT {
                    let failure = failure.clone();
                    self.failed_writes.push(FailedWrite {
                        fingerprint: sent.fingerprint,
                        answer_number: self.answers,
                        failure,
                    });
                }
            }
        }
    }

    fn add_reply(&mut self, sent: &Sent, reply: &Fetched) {
        // The reply's URL is used rather than the module's path, because the proxy has masked it.
        let path = reply.url.split(['?', '#']).next().unwrap_or_default();
        let route = shorten(&format!("{} {path}", sent.method), MAX_ROUTE);
        let start = reply.body[..reply.body.len().min(SHAPED_BYTES)].to_vec();
        self.last = Some(LastReply { route: route.clone(), status: reply.status, bytes: reply.body.len(), start });
        if sent.is_write {
            self.failed_writes.retain(|earlier| !sent.retries(earlier));
        }
        // A next page may be under another path. Once the module has fetched it, the link to it is old news.
        let link = format!("<{}>; rel=\"next\"", reply.url);
        let leads_here =
            |old: &Latest| old.headers.get("link").and_then(Value::as_str).is_some_and(|it| it.contains(&link));
        self.latest.retain(|_, old| !leads_here(old));
        if self.latest.get(&route).map_or(self.latest.len() < MAX_KEPT, |old| old.id < sent.id) {
            self.latest.insert(route, Latest { id: sent.id, headers: headers::needed(reply) });
        }
    }

    /// The failure of a run that returned a result although one of its writes had failed.
    pub fn failed_write(&self) -> Option<Failure> {
        let mut failure = self.failed_writes.first()?.failure.clone();
        let count = self.failed_writes.len();
        failure.message = format!("The tool returned, but {count} of its writes failed. {}", failure.message);
        Some(failure)
    }

    /// The request, the status and the shape of the last reply, which is what a tool that throws has most often misread.
    pub fn last(&self) -> Option<Value> {
        let LastReply { route, status, bytes, start } = self.last.as_ref()?;
        let shape = match shape::of_json(start, SHAPE_CHARS) {
            Some(shape) if start.len() < *bytes => format!("{shape}, in the first {SHAPED_BYTES} of {bytes} bytes"),
            Some(shape) => shape,
            None => format!("{bytes} bytes that are not JSON"),
        };
        Some(json!({"request": route, "status": status, "shape": shape}))
    }

    /// Sentences that give the headers which the agent needs.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let mut routes: Vec<_> = self.latest.iter().filter(|(_, latest)| !latest.headers.is_empty()).collect();
        routes.sort_by_key(|(_, latest)| latest.id);
        for (route, latest) in routes.iter().take(MAX_NOTED) {
            notes.push(format!("{HEADERS_OF} {route}: {}.", Value::from(latest.headers.clone())));
        }
        if routes.len() > MAX_NOTED {
            notes.push(format!("{} more replies had such headers.", routes.len() - MAX_NOTED));
        }
        notes
    }
}

/// Splits a run's note into the headers that it gives and its other sentences. Of several replies' headers, the last
/// reply's are returned.
pub fn split_note(mut note: &str) -> (Map<String, Value>, String) {
    let mut headers = Map::new();
    let mut others = String::new();
    while let Some((before, sentence)) = note.split_once(HEADERS_OF)
        && let Some(json) = sentence.find(": {").map(|colon| &sentence[colon + 2..])
        && let mut values = serde_json::Deserializer::from_str(json).into_iter()
        && let Some(Ok(read)) = values.next()
    {
        headers = read;
        others.push_str(before);
        note = json[values.byte_offset()..].trim_start_matches(['.', ' ']);
    }
    (headers, (others + note).trim().to_owned())
}

const HEADERS_OF: &str = "Headers of the last reply to";
/// More than a run's limit on requests, so this only bounds a module that loops on refusals.
const MAX_KEPT: usize = 1000;
const MAX_NOTED: usize = 5;
const SHAPED_BYTES: usize = 128 << 10;
const SHAPE_CHARS: usize = 1200;
const MAX_ROUTE: usize = 200;
