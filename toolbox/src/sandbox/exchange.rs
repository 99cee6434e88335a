//! Exchanges one call's frames with a worker, and turns a bad ending into a failure.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{BoxFuture, OptionFuture, ready};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt, TryFutureExt};
use graft_domain::{Failure, Reason};
use serde_json::value::RawValue;
use tokio::time::sleep;

use super::process::{ReceiveError, Worker};
use super::replies::{Replies, Sent};
use super::wire::{End, FromWorker, MAX_BODY_BYTES, MAX_IN_FLIGHT, OUT_OF_MEMORY, ToWorker};
use super::{Fetch, Fetched, Outlet, Room, Run, quote, route, trace};
use crate::json_text::depth;

pub struct Exchange<'a> {
    run: &'a Run,
    outlet: &'a dyn Outlet,
    memory_bytes: usize,
    in_flight: FuturesUnordered<BoxFuture<'a, FetchOutcome>>,
    /// The id of each fetch in flight, and whether its method makes it a write.
    unanswered: BTreeMap<u32, bool>,
    /// The room for the large request that the worker is sending.
    request_room: Option<Room>,
    /// The latest refused fetches. A worker names one only by its id, so it cannot invent a failure's reason.
    refusals: VecDeque<(u32, Failure)>,
    last_was_refused: bool,
    /// The statuses that the vendor really gave.
    statuses: BTreeSet<u16>,
    replies: Replies,
    ended_cleanly: bool,
}

struct FetchOutcome {
    sent: Sent,
    result: Result<Fetched, Failure>,
}

impl<'a> Exchange<'a> {
    pub fn new(run: &'a Run, outlet: &'a dyn Outlet, memory_bytes: usize) -> Self {
        Self {
            run,
            outlet,
            memory_bytes,
            in_flight: FuturesUnordered::new(),
            unanswered: BTreeMap::new(),
            request_room: None,
            refusals: VecDeque::new(),
            last_was_refused: false,
            statuses: BTreeSet::new(),
            replies: Replies::default(),
            ended_cleanly: false,
        }
    }

    /// Serves the worker's fetches until the call ends.
    pub async fn call(&mut self, worker: &mut Worker, input: Bytes) -> Result<String, Failure> {
        let Run { connection, proxy_key, timeout, .. } = self.run;
        let seconds = u32::try_from(timeout.as_secs()).unwrap_or(u32::MAX);
        let call = ToWorker::Call {
            connection: *connection,
            proxy_key: proxy_key.clone(),
            seconds,
            may_write: self.run.may_write,
            files: self.run.files.clone(),
        };
        worker.send(&call, input);
        let limits = self.outlet.limits();
        let mut awaited_room: Option<BoxFuture<'a, Option<Room>>> = None;
        let mut became_long = pin!(sleep(LONG_CALL).fuse());
        loop {
            let frame = tokio::select! {
                biased;
                Some(answer) = self.in_flight.next() => {
                    self.deliver(answer, worker);
                    continue;
                }
                Some(room) = OptionFuture::from(awaited_room.as_mut()) => {
                    awaited_room = None;
                    self.request_room = room;
                    worker.admit_frame();
                    continue;
                }
                () = &mut became_long => {
                    worker.give_way();
                    continue;
                }
                frame = worker.receive() => frame,
            };
            let has_room = self.in_flight.len() + worker.unsent() < MAX_IN_FLIGHT;
            match frame {
                Ok((FromWorker::Confined { .. }, _)) if !worker.confined => worker.confined = true,
                Ok((FromWorker::Request(request), body)) if has_room => {
                    let sent = Sent::of(&request, &body);
                    let line = route::line(&request, &body);
                    self.start(
                        sent,
                        route::fetch(request, body, self.run).inspect_err(|why| self.outlet.refused(line, why)),
                    );
                }
                Ok((FromWorker::Oversized { id, write }, head)) if has_room => {
                    let message = "A request is too large: the body may have 10 MiB, the URL and headers 256 KiB.";
                    let refusal = Failure::new(Reason::TooLarge, message);
                    self.outlet.refused(route::oversized_line(&head), &refusal);
                    self.start(Sent::unrouted(id, write), Err(refusal));
                }
                Ok((FromWorker::File { id, action }, body)) if has_room => {
                    let answer = self.outlet.file(action, body);
                    let answer = answer.map_ok(|body| Fetched { status: 200, body, ..Fetched::default() });
                    self.await_answer(Sent::unrouted(id, false), answer.boxed());
                }
                Ok((FromWorker::End(end), body)) => return self.end(end, body).await,
                Err(ReceiveError::NeedsRoom { bytes, is_result: true }) => {
                    awaited_room = Some(limits.room_for_result(bytes).map(|()| None).boxed());
                }
                Err(ReceiveError::NeedsRoom { bytes, is_result: false }) => {
                    awaited_room = Some(limits.room_for_request(bytes).map(Some).boxed());
                }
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
        if self.outlet.limits().time_queued() >= self.run.timeout / 2 {
            message.push_str(" It had waited long for memory, because too many large calls are in flight.");
        } else if !self.in_flight.is_empty() {
            message.push_str(" It was waiting for the vendor.");
        } else if let Some((_, refusal)) = self.refusals.back().filter(|_| self.last_was_refused) {
            // An SDK that retries with long pauses would otherwise hide the cause.
            message.push_str(&format!(" Its last request had failed: {refusal}"));
        }
        Failure::new(Reason::Timeout, message)
    }

    /// Lets the writes that the tool did not wait for come to an end: to cut one off would leave its outcome unknown.
    pub async fn finish_writes(&mut self, time_is_up: impl Future<Output = ()>) -> Result<(), Failure> {
        let mut time_is_up = pin!(time_is_up);
        while self.unanswered.iter().any(|(id, by_method)| self.is_write(*id, *by_method)) {
            let answer = tokio::select! {
                biased;
                answer = self.in_flight.next() => answer,
                () = &mut time_is_up => None,
            };
            let Some(mut answer) = answer else {
                let message = "The tool's time ran out while a write was on its way, so the vendor may or may not \
                               have acted on it. Look before you repeat it.";
                return Err(Failure::new(Reason::OutcomeUnknown, message));
            };
            self.answered(&mut answer.sent);
            self.replies.add(&answer.sent, &answer.result);
        }
        Ok(())
    }

    /// Gives the outlet the note on the vendor's replies, and fails a result that would hide a failed write.
    pub fn conclude(self, outcome: Result<String, Failure>) -> Result<String, Failure> {
        self.replies.notes().into_iter().for_each(|note| self.outlet.note(note));
        outcome.and_then(|json| self.replies.failed_write().map_or(Ok(json), Err))
    }

    fn start(&mut self, mut sent: Sent, fetch: Result<Fetch, Failure>) {
        // Whatever their method, only reads leave a read-only run.
        sent.is_write &= self.run.may_write;
        let outlet = self.outlet;
        let result: BoxFuture<'a, _> = match fetch {
            Ok(fetch) => Box::pin(async move {
                let _turn = outlet.limits().request_turn().await;
                outlet.fetch(fetch).await
            }),
            Err(refusal) => ready(Err(refusal)).boxed(),
        };
        self.await_answer(sent, result);
    }

    fn await_answer(&mut self, sent: Sent, result: BoxFuture<'a, Result<Fetched, Failure>>) {
        self.unanswered.insert(sent.id, sent.is_write);
        let room = self.request_room.take();
        self.in_flight.push(Box::pin(async move {
            let _room = room;
            FetchOutcome { sent, result: result.await }
        }));
    }

    fn is_write(&self, id: u32, by_method: bool) -> bool {
        self.outlet.is_write(id).unwrap_or(by_method)
    }

    fn answered(&mut self, sent: &mut Sent) {
        self.unanswered.remove(&sent.id);
        sent.is_write = self.is_write(sent.id, sent.is_write);
    }

    fn deliver(&mut self, FetchOutcome { mut sent, result }: FetchOutcome, worker: &mut Worker) {
        let id = sent.id;
        self.answered(&mut sent);
        let result = result.and_then(|fetched| match fetched.body.len() {
            ..=MAX_BODY_BYTES => Ok(fetched),
            _ => Err(Failure::new(Reason::TooLarge, "The vendor's reply is larger than 10 MiB.")),
        });
        self.last_was_refused = result.is_err();
        self.replies.add(&sent, &result);
        match result {
            Ok(Fetched { status, headers, body, file, url, redirected }) => {
                self.statuses.insert(status);
                worker.send(&ToWorker::Reply { id, status, headers, url, redirected, file }, body);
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

    async fn end(&mut self, end: End, body: Bytes) -> Result<String, Failure> {
        let outcome = match end {
            End::Returned { replaced_bytes, dropped_reads, dropped_timeout, lost_value } => {
                let awaits_read = self.unanswered.iter().any(|(id, by_method)| !self.is_write(*id, *by_method));
                for (applies, note) in [
                    (replaced_bytes, REPLACED_BYTES),
                    (dropped_reads && awaits_read, DROPPED_READS),
                    (dropped_timeout, DROPPED_TIMEOUT),
                    (lost_value, LOST_VALUE),
                ] {
                    if applies {
                        self.outlet.note(note.to_owned());
                    }
                }
                let json = self.outlet.limits().check_result(body.len(), Box::new(|| result_json(body))).await;
                // A worker that has broken the protocol is not used again.
                if json.as_ref().is_err_and(|failure| failure.reason != Reason::TooLarge) {
                    return json;
                }
                json
            }
            End::Threw { message, stack, refusal, logs } => {
                let refusal = self.refusals.iter().find(|(id, _)| Some(*id) == refusal);
                Err(refusal.map_or_else(|| self.threw(message, &stack, logs), |(_, failure)| failure.clone()))
            }
            End::BadStatus { status, body } => Err(self.bad_status(status, body)),
            End::NeverSettles {} => Err(Failure::new(
                Reason::ToolThrew,
                "The tool waits for a promise that can never settle: no request or timer is pending.",
            )),
            End::TooLarge {} => Err(Failure::new(Reason::TooLarge, "The tool's result is larger than 10 MiB.")),
        };
        self.ended_cleanly = true;
        outcome
    }

    fn threw(&self, message: String, stack: &str, logs: String) -> Failure {
        let message = quote::start(message, self.outlet);
        let mut failure = match trace::source_line(stack, &self.run.code) {
            Some((file, line)) => {
                Failure::new(Reason::ToolThrew, format!("The tool threw at {file}:{line}: {message}"))
                    .with("file", file)
                    .with("line", line)
            }
            None => Failure::new(Reason::ToolThrew, format!("The tool threw: {message}")),
        };
        failure.help.extend(self.replies.last().map(|reply| ("lastReply".to_owned(), reply)));
        if logs.is_empty() { failure } else { failure.with("logs", quote::end(logs, self.outlet)) }
    }

    fn bad_status(&self, status: u16, body: String) -> Failure {
        let failure = if self.statuses.contains(&status) && !(200..300).contains(&status) {
            Failure::new(Reason::VendorError, format!("The vendor answered with status {status}."))
        } else {
            Failure::new(Reason::ToolThrew, format!("The tool returned a Response of its own with status {status}."))
        };
        failure.with("status", status).with("body", quote::start(body, self.outlet))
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

fn result_json(body: Bytes) -> Result<String, Failure> {
    let json = serde_json::from_slice::<&RawValue>(&body).map_err(|_| protocol_violation())?.get();
    if depth(json) > MAX_DEPTH {
        let message = format!("The tool's result is nested more than {MAX_DEPTH} levels deep.");
        return Err(Failure::new(Reason::TooLarge, message));
    }
    Ok(json.to_owned())
}

fn protocol_violation() -> Failure {
    Failure::new(Reason::ToolThrew, "The tool was stopped: its process sent something that the sandbox does not allow.")
}

const REPLACED_BYTES: &str = "The tool read a reply as text, but some of its bytes are not valid in its charset and \
    became U+FFFD. A tool gets the exact bytes from `res.bytes()`, or by returning the Response.";
const DROPPED_READS: &str = "The tool returned without waiting for one of its reads, so any write that was to follow \
    that read was not sent.";
const DROPPED_TIMEOUT: &str = "The tool returned while one of its timeouts was pending, so any write that was to follow \
    that timeout was not sent.";
const LOST_VALUE: &str = "The result has {} where the tool returned a value that JSON cannot hold, such as a Response, \
    a Map or a promise that it did not await. The tool must turn that into plain data.";
/// JSON parsers commonly stop at 128 levels, and the MCP message wraps a result in a few more.
const MAX_DEPTH: usize = 100;
const REFUSALS_KEPT: usize = 256;
const LONG_CALL: Duration = Duration::from_secs(3);
