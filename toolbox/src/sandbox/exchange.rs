//! Exchanges one call's frames with a worker, and turns a bad ending into a failure.

use std::collections::{BTreeSet, VecDeque};

use bytes::Bytes;
use futures_util::future::{BoxFuture, ready};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use graft_domain::{Failure, Reason};
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use super::process::{ReceiveError, Worker};
use super::wire::{self, End, FromWorker, MAX_BODY_BYTES, MAX_IN_FLIGHT, OUT_OF_MEMORY, ToWorker};
use super::{Fetch, Fetched, Outlet, Run, route, trace};
use crate::text::shorten;

pub struct Exchange<'a> {
    run: &'a Run,
    outlet: &'a dyn Outlet,
    memory_bytes: usize,
    in_flight: FuturesUnordered<BoxFuture<'a, FetchOutcome>>,
    writes_in_flight: usize,
    /// The latest refused fetches. A worker names one only by its id, so it cannot invent a failure's reason.
    refusals: VecDeque<(u32, Failure)>,
    last_was_refused: bool,
    /// The statuses that the vendor really gave.
    statuses: BTreeSet<u16>,
    ended_cleanly: bool,
}

struct FetchOutcome {
    id: u32,
    is_write: bool,
    result: Result<Fetched, Failure>,
}

impl<'a> Exchange<'a> {
    pub fn new(run: &'a Run, outlet: &'a dyn Outlet, memory_bytes: usize) -> Self {
        Self {
            run,
            outlet,
            memory_bytes,
            in_flight: FuturesUnordered::new(),
            writes_in_flight: 0,
            refusals: VecDeque::new(),
            last_was_refused: false,
            statuses: BTreeSet::new(),
            ended_cleanly: false,
        }
    }

    /// Serves the worker's fetches until the call ends.
    pub async fn call(&mut self, worker: &mut Worker) -> Result<String, Failure> {
        let Run { connection, proxy_key, input, timeout, .. } = self.run;
        let seconds = u32::try_from(timeout.as_secs()).unwrap_or(u32::MAX);
        let call = ToWorker::Call { connection: *connection, proxy_key: proxy_key.clone(), seconds };
        worker.send(&call, wire::encode(input).into());
        loop {
            let frame = tokio::select! {
                biased;
                Some(answer) = self.in_flight.next() => {
                    self.deliver(answer, worker);
                    continue;
                }
                frame = worker.receive() => frame,
            };
            let has_room = self.in_flight.len() + worker.unsent() < MAX_IN_FLIGHT;
            match frame {
                Ok((FromWorker::Confined { .. }, _)) if !worker.confined => worker.confined = true,
                Ok((FromWorker::Request(request), body)) if has_room => {
                    self.start(request.id, route::fetch(request, body, self.run));
                }
                Ok((FromWorker::Oversized { id }, _)) if has_room => {
                    let message = "A request is too large: the body may have 10 MiB, the URL and headers 256 KiB.";
                    self.start(id, Err(Failure::new(Reason::TooLarge, message)));
                }
                Ok((FromWorker::End(end), body)) => return self.end(end, &body),
                Ok(_) | Err(ReceiveError::Malformed) if worker.confined => return Err(protocol_violation()),
                Ok(_) | Err(ReceiveError::Malformed) => {
                    return Err(Failure::internal("the worker program is not this graft"));
                }
                Err(ReceiveError::Closed) => return Err(self.died(worker).await),
            }
        }
    }

    /// The worker is waiting for another call.
    pub fn ended_cleanly(&self) -> bool {
        self.ended_cleanly
    }

    pub fn timed_out(&self) -> Failure {
        let mut message = format!("The tool was stopped at its time limit of {} s.", self.run.timeout.as_secs_f64());
        if !self.in_flight.is_empty() {
            message.push_str(" It was waiting for the vendor.");
        } else if let Some((_, refusal)) = self.refusals.back().filter(|_| self.last_was_refused) {
            // An SDK that retries with long pauses would otherwise hide the cause.
            message.push_str(&format!(" Its last request had failed: {refusal}"));
        }
        Failure::new(Reason::Timeout, message)
    }

    /// Lets the writes that the tool did not wait for come to an end: to cut one off would leave its outcome unknown.
    pub async fn finish_writes(mut self, deadline: Instant) -> Result<(), Failure> {
        while self.writes_in_flight > 0 {
            let Ok(Some(answer)) = timeout_at(deadline, self.in_flight.next()).await else {
                let message = "The tool's time ran out while a write was on its way, so the vendor may or may not \
                               have acted on it. Look before you repeat it.";
                return Err(Failure::new(Reason::OutcomeUnknown, message));
            };
            self.writes_in_flight -= usize::from(answer.is_write);
        }
        Ok(())
    }

    fn start(&mut self, id: u32, fetch: Result<Fetch, Failure>) {
        let is_write = fetch.as_ref().is_ok_and(|fetch| !matches!(fetch.method.as_str(), "GET" | "HEAD"));
        self.writes_in_flight += usize::from(is_write);
        let result = match fetch {
            Ok(fetch) => self.outlet.fetch(fetch),
            Err(refusal) => ready(Err(refusal)).boxed(),
        };
        self.in_flight.push(result.map(move |result| FetchOutcome { id, is_write, result }).boxed());
    }

    fn deliver(&mut self, FetchOutcome { id, is_write, result }: FetchOutcome, worker: &mut Worker) {
        self.writes_in_flight -= usize::from(is_write);
        let result = result.and_then(|fetched| match fetched.body.len() {
            ..=MAX_BODY_BYTES => Ok(fetched),
            _ => Err(Failure::new(Reason::TooLarge, "The vendor's reply is larger than 10 MiB.")),
        });
        self.last_was_refused = result.is_err();
        match result {
            Ok(Fetched { status, headers, body, url }) => {
                self.statuses.insert(status);
                worker.send(&ToWorker::Reply { id, status, headers, url }, body);
            }
            Err(failure) => {
                let refusal = ToWorker::FetchRefused { id, reason: failure.reason, message: failure.message.clone() };
                worker.send(&refusal, Bytes::new());
                if self.refusals.len() == REFUSALS_KEPT {
                    self.refusals.pop_front();
                }
                self.refusals.push_back((id, failure));
            }
        }
    }

    fn end(&mut self, end: End, body: &[u8]) -> Result<String, Failure> {
        let outcome = match end {
            End::Returned {} => {
                match serde_json::from_slice::<&RawValue>(body).map_err(|_| protocol_violation())?.get() {
                    json if depth(json) <= MAX_DEPTH => Ok(json.to_owned()),
                    _ => {
                        let message = format!("The tool's result is nested more than {MAX_DEPTH} levels deep.");
                        Err(Failure::new(Reason::TooLarge, message))
                    }
                }
            }
            End::Threw { message, stack, refusal, logs } => {
                let refusal = self.refusals.iter().find(|(id, _)| Some(*id) == refusal);
                Err(refusal.map_or_else(|| self.threw(&message, &stack, &logs), |(_, failure)| failure.clone()))
            }
            End::BadStatus { status, body } => Err(self.bad_status(status, &body)),
            End::NeverSettles {} => Err(Failure::new(
                Reason::ToolThrew,
                "The tool waits for a promise that can never settle: no request or timer is pending.",
            )),
            End::TooLarge {} => Err(Failure::new(Reason::TooLarge, "The tool's result is larger than 10 MiB.")),
        };
        self.ended_cleanly = true;
        outcome
    }

    fn threw(&self, message: &str, stack: &str, logs: &str) -> Failure {
        let message = shorten(message, QUOTED_CHARS);
        let failure = match trace::source_line(stack, &self.run.code) {
            Some((file, line)) => {
                Failure::new(Reason::ToolThrew, format!("The tool threw at {file}:{line}: {message}"))
                    .with("file", file)
                    .with("line", line)
            }
            None => Failure::new(Reason::ToolThrew, format!("The tool threw: {message}")),
        };
        if logs.is_empty() { failure } else { failure.with("logs", shorten(logs, QUOTED_CHARS)) }
    }

    fn bad_status(&self, status: u16, body: &str) -> Failure {
        let failure = if self.statuses.contains(&status) && !(200..300).contains(&status) {
            Failure::new(Reason::VendorError, format!("The vendor answered with status {status}."))
        } else {
            Failure::new(Reason::ToolThrew, format!("The tool returned a Response of its own with status {status}."))
        };
        failure.with("status", status).with("body", shorten(body, QUOTED_CHARS))
    }

    async fn died(&mut self, worker: &mut Worker) -> Failure {
        match worker.exit_status().await {
            Ok(status) if status.code() == Some(OUT_OF_MEMORY) => Failure::new(
                Reason::OutOfMemory,
                format!("The tool was stopped at its memory limit of {} MiB.", self.memory_bytes >> 20),
            ),
            Ok(status) if worker.confined => {
                tracing::warn!(%status, digest = %self.run.digest, "a worker died during a call");
                Failure::new(Reason::ToolThrew, format!("The tool's process ended without a result ({status})."))
            }
            ended => Failure::internal(format!("a worker ended as it started: {ended:?}")),
        }
    }
}

fn protocol_violation() -> Failure {
    Failure::new(Reason::ToolThrew, "The tool was stopped: its process sent something that the sandbox does not allow.")
}

/// How deeply valid JSON is nested.
fn depth(json: &str) -> usize {
    let mut bytes = json.bytes();
    let mut open = 0usize;
    let mut deepest = 0;
    while let Some(byte) = bytes.next() {
        match byte {
            b'[' | b'{' => open += 1,
            b']' | b'}' => open = open.saturating_sub(1),
            b'"' => {
                while bytes.find(|byte| matches!(byte, b'"' | b'\\')) == Some(b'\\') {
                    bytes.next();
                }
            }
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}

/// JSON parsers commonly stop at 128 levels, and the MCP message wraps a result in a few more.
const MAX_DEPTH: usize = 100;
const REFUSALS_KEPT: usize = 256;
/// How much of a module's or a vendor's text a failure quotes.
const QUOTED_CHARS: usize = 2000;
