//! Takes the steps of a history against the actors, and enters what comes of them in each agent's ledger.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use futures_util::future::{OptionFuture, join_all};
use graft_actors::{AgentChange, AgentHandle, Choices, ConnectionChange, Error, NewAgent, Ran, ReplyHandle, Stop};
use graft_storage::{AgentId, Ask, AskId, AskState, CallState, Digest, Reason, Timestamp, ToolId, YesLimits};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::ledger::{ApprovedCall, Ledger, PAUSE, Path, Write};
use super::steps::{AGENTS, Action, Client, Limits, Mood, Reply, Step};
use crate::actors::{DAY, Rig, create};

pub(super) struct History {
    rig: Rig,
    tool: ToolId,
    /// The current version of the tool posts to `/code/<code>`.
    code: u8,
    codes: HashMap<Digest, u8>,
    agents: Vec<Party>,
    vendor: Arc<Mutex<VendorState>>,
    /// How many of the vendor's writes have been checked.
    checked: usize,
}

/// One agent's side of the history.
struct Party {
    id: AgentId,
    token: String,
    last_input: Value,
    /// Every ask that it has opened, oldest first.
    asks: Vec<AskId>,
    ledger: Ledger,
}

#[derive(Default)]
struct VendorState {
    log: Vec<Write>,
    next_mood: Mood,
    /// The client that hangs up when the next write arrives.
    hangs_up: Option<CancellationToken>,
}

/// A client that waits for an answer, and says on which ask.
struct Waits {
    on: mpsc::UnboundedSender<AskId>,
    cancels: bool,
}

impl ReplyHandle for Waits {
    fn patience(&self, ask: &Ask) -> Option<Duration> {
        self.on.send(ask.id).ok();
        Some(DAY)
    }

    fn was_cancelled_by_client(&self) -> bool {
        self.cancels
    }
}

impl History {
    pub(super) async fn start() -> Self {
        let rig = Rig::start(Duration::ZERO).await;
        let tool = rig.publish_source(source(0)).await;
        let mut agents = Vec::new();
        for number in 0..AGENTS {
            let new = NewAgent { name: format!("agent {number}"), ..NewAgent::default() };
            let (agent, token) = rig.owner.create_agent(rig.agent.person_id, new).await.unwrap();
            let last_input = input(number, 0, 0);
            agents.push(Party { id: agent.id, token, last_input, asks: Vec::new(), ledger: Ledger::default() });
        }
        let vendor = Arc::<Mutex<VendorState>>::default();
        let state = Arc::clone(&vendor);
        rig.vendor.on("POST", "/code/*", move |request| {
            let code = request.path["/code/".len()..].parse().unwrap();
            let Write { serial, mood, .. } = state.lock().unwrap().log(code, request.json());
            let status = match mood {
                Mood::Accepts => StatusCode::OK,
                Mood::AsksForPause => StatusCode::TOO_MANY_REQUESTS,
                // This ends the connection's task, without a panic's message.
                Mood::DropsConnection => std::panic::resume_unwind(Box::new(())),
            };
            (status, [("retry-after", PAUSE.as_secs())], Json(json!({ "serial": serial })))
        });
        Self { rig, tool: tool.id, code: 0, codes: [(tool.current.digest, 0)].into(), agents, vendor, checked: 0 }
    }

    pub(super) async fn take(&mut self, Step { agent, action }: Step) {
        let now = self.now();
        let tool = self.tool;
        match action {
            Action::Call { repo, n, client } => self.call(agent, input(agent, repo, n), client).await,
            Action::Repeat => self.call_at_once(agent, vec![self.agents[agent].last_input.clone()]).await,
            Action::Burst { repo, count } => {
                self.call_at_once(agent, (0..count).map(|n| input(agent, repo, n)).collect()).await;
            }
            Action::Collect { ask } => {
                let Some(&ask) = self.agents[agent].asks.iter().nth_back(ask) else { return };
                self.collect(agent, ask).await.ok();
            }
            Action::ListPending => self.list_pending(agent).await,
            Action::CancelPending { ask } => self.cancel_pending(agent, ask).await,
            Action::Answer { ask, reply, then_restart } => {
                let Some(ask) = self.open_asks(agent).await.iter().nth_back(ask).map(|ask| ask.id) else { return };
                self.answer(agent, ask, reply).await;
                if then_restart {
                    self.restart().await;
                }
            }
            Action::YesAhead(limits) if !self.ledger(agent).asks_every_time => {
                let yes = AgentChange::YesAhead {
                    tool,
                    connection: None,
                    digest: None,
                    effect: None,
                    limits: yes_limits(&limits, now),
                    channel: "test".into(),
                };
                self.change(agent, yes).await;
                self.agents[agent].ledger.say_yes(self.code, &limits, now);
            }
            Action::YesAhead(_) => {}
            Action::NoAhead { minutes } => {
                let until = Limits { minutes: Some(minutes), ..Limits::default() }.until(now);
                self.change(agent, AgentChange::NoAhead { tool, note: None, until, channel: "test".into() }).await;
                self.ledger(agent).forget_yeses();
                self.ledger(agent).say_no(until);
            }
            Action::Withdraw => {
                self.change(agent, AgentChange::Withdraw(tool)).await;
                self.ledger(agent).withdraw();
            }
            Action::AskEveryTime(on) => {
                self.change(agent, AgentChange::AskEveryTime { tool, on }).await;
                self.ledger(agent).set_ask_every_time(on);
            }
            Action::GoOn => self.go_on(agent).await,
            Action::Republish(code) => self.republish(agent, code).await,
            Action::RevokeAndRestore => {
                for change in [ConnectionChange::Revoke, ConnectionChange::Secrets([].into())] {
                    let person = self.rig.agent.person_id;
                    self.rig.owner.change_connection(person, self.rig.connection, change).await.unwrap();
                }
                self.agents.iter_mut().for_each(|party| party.ledger.forget_yeses());
            }
            Action::Minutes(minutes) => self.pass(agent, Duration::from_secs(u64::from(minutes) * 60)).await,
            Action::Restart => self.restart().await,
        }
        self.check_writes().await;
    }

    /// Lets every held call go, and has each agent collect each approved call. Gives the paths that were taken.
    pub(super) async fn finish(mut self) -> Vec<Path> {
        self.vendor.lock().unwrap().next_mood = Mood::Accepts;
        self.pass(0, PAUSE).await;
        for agent in 0..AGENTS {
            self.check_writes().await;
            self.go_on(agent).await;
            self.check_writes().await;
            let unsent: Vec<_> = self.ledger(agent).due().collect();
            assert!(unsent.is_empty(), "approved calls were never sent: {unsent:?}");
            for place in 0..self.ledger(agent).approved.len() {
                let ask = self.ledger(agent).approved[place].ask;
                let outcome = self.collect(agent, ask).await;
                let call = &self.ledger(agent).approved[place];
                let is_true = match (&call.write, &outcome) {
                    (Some(write), Ok(ran)) => serial_of(&ran.json) == write.serial,
                    (Some(write), Err(Stop::Failed(failure))) => {
                        write.mood == Mood::DropsConnection && failure.reason == Reason::OutcomeUnknown
                    }
                    (None, Err(Stop::Failed(failure))) => {
                        matches!(failure.reason, Reason::ApprovalWithdrawn | Reason::Cancelled)
                    }
                    _ => false,
                };
                assert!(is_true, "{call:?} ended as {outcome:?}");
            }
        }
        self.rig.graft.drain().await;
        assert_eq!(self.rig.vendor.requests().len(), self.checked, "a request was not checked");
        self.agents.into_iter().flat_map(|party| party.ledger.paths).collect()
    }

    async fn call(&mut self, agent: usize, input: Value, client: Client) {
        self.agents[agent].last_input = input.clone();
        if matches!(client, Client::Leaves) {
            return self.call_at_once(agent, vec![input]).await;
        }
        let open = self.open_asks(agent).await;
        let (on, mut waits_on) = mpsc::unbounded_channel();
        let gone = CancellationToken::new();
        let waits = Waits { on, cancels: matches!(client, Client::Cancels) };
        let caller = self.handle(agent).await.for_call(gone.clone(), Arc::new(waits));
        self.vendor.lock().unwrap().hangs_up = matches!(client, Client::HangsUp).then(|| gone.clone());
        let call = create(input.clone());
        let mut call = tokio::spawn(async move { caller.run(call).await });

        let outcome = tokio::select! {
            biased;
            Some(ask) = waits_on.recv() => {
                self.note_ask(agent, ask, &input);
                let path = match client {
                    Client::WaitsFor(reply) => {
                        self.answer(agent, ask, reply).await;
                        Path::AnswerWhileWaiting
                    }
                    Client::Cancels => Path::CancelledWhileWaiting,
                    _ => Path::HungUpWhileWaiting,
                };
                self.ledger(agent).paths.push(path);
                if path != Path::AnswerWhileWaiting {
                    gone.cancel();
                }
                let outcome = call.await.unwrap();
                assert_eq!(self.ask(ask).await.state == AskState::Open, path == Path::HungUpWhileWaiting);
                outcome
            }
            outcome = &mut call => {
                self.ledger(agent).paths.extend(gone.is_cancelled().then_some(Path::HungUpAtWrite));
                self.note_sent_again(agent, open).await;
                outcome.unwrap()
            }
        };
        self.vendor.lock().unwrap().hangs_up = None;
        self.check_writes().await;
        if !gone.is_cancelled() {
            self.hear(agent, &input, &outcome);
        }
    }

    async fn call_at_once(&mut self, agent: usize, inputs: Vec<Value>) {
        let open = self.open_asks(agent).await;
        let handle = self.handle(agent).await;
        let outcomes = join_all(inputs.iter().map(|input| handle.run(create(input.clone())))).await;
        self.note_sent_again(agent, open).await;
        let earlier_writes = self.checked;
        self.check_writes().await;
        for (input, outcome) in inputs.iter().zip(outcomes) {
            match &outcome {
                Err(Stop::Awaiting { ask, .. }) => {
                    assert_eq!(&ask.run().unwrap().input, input, "a call joined the ask of another");
                    self.note_ask(agent, ask.id, input);
                }
                Ok(ran) if serial_of(&ran.json) < earlier_writes => {
                    assert!(ran.note.as_ref().is_some_and(|note| note.contains("earlier call")), "{ran:?}");
                    let is_it = |call: &ApprovedCall| {
                        call.write.as_ref().is_some_and(|write| write.serial == serial_of(&ran.json))
                    };
                    let ledger = self.ledger(agent);
                    let asked = ledger.approved.iter().any(is_it);
                    ledger.paths.push(if asked { Path::RepeatGotApprovedResult } else { Path::RepeatGotLostReply });
                }
                _ => {}
            }
            self.hear(agent, input, &outcome);
        }
    }

    fn note_ask(&mut self, agent: usize, ask: AskId, input: &Value) {
        let now = self.now();
        let party = &mut self.agents[agent];
        party.ledger.check_ask(self.code, input, now);
        if !party.asks.contains(&ask) {
            party.asks.push(ask);
        }
    }

    /// Of the asks that were open before a call, one that it closed was sent again under a standing yes.
    async fn note_sent_again(&mut self, agent: usize, were_open: Vec<Ask>) {
        let now = self.now();
        for ask in were_open {
            if self.ask(ask.id).await.state != AskState::Open {
                let call = self.approved_call(&ask, false);
                self.ledger(agent).spend_yes(call.code, &call.input, now);
                self.ledger(agent).approved.push(call);
            }
        }
    }

    async fn collect(&mut self, agent: usize, ask: AskId) -> Result<Ran, Stop> {
        let outcome = self.handle(agent).await.collect(ask).await;
        self.check_writes().await;
        self.hear_of(agent, ask, &outcome);
        self.ledger(agent).paths.extend(outcome.is_ok().then_some(Path::CollectedById));
        outcome
    }

    async fn list_pending(&mut self, agent: usize) {
        let handle = self.handle(agent).await;
        for ask in handle.pending_call_ids().await.unwrap() {
            let Some(outcome) = handle.pending_call(ask).await.unwrap().outcome else { continue };
            handle.mark_collected(&[ask]).await.unwrap();
            self.hear_of(agent, ask, &outcome);
            self.ledger(agent).paths.extend(outcome.is_ok().then_some(Path::CollectedFromList));
        }
    }

    async fn cancel_pending(&mut self, agent: usize, newest: usize) {
        let Some(&ask) = self.agents[agent].asks.iter().nth_back(newest) else { return };
        let was_open = self.ask(ask).await.state == AskState::Open;
        let cancelled = self.handle(agent).await.cancel_pending(ask).await;
        assert_ne!(self.ask(ask).await.state, AskState::Open);
        let ledger = self.ledger(agent);
        ledger.paths.extend(was_open.then_some(Path::CancelledOpenCall));
        let Some(call) = ledger.approved.iter_mut().find(|call| call.ask == ask) else {
            return drop(cancelled.unwrap());
        };
        assert_eq!(cancelled.is_ok(), call.write.is_none(), "only a call that was not sent can be cancelled: {call:?}");
        if cancelled.is_ok() && !std::mem::replace(&mut call.withdrawn, true) {
            ledger.paths.push(Path::CancelledApprovedCall);
        }
    }

    /// Answers a card with its ticked calls, as Pending shows them.
    async fn answer(&mut self, agent: usize, ask: AskId, reply: Reply) {
        let now = self.now();
        let (first, others): (Vec<_>, Vec<_>) = self.open_asks(agent).await.into_iter().partition(|it| it.id == ask);
        let ticked = others.into_iter().zip(0..8).filter(|(_, bit)| reply.ticks & (1 << bit) != 0);
        let mut shown: Vec<_> = first.into_iter().chain(ticked.map(|(ask, _)| ask)).collect();
        let only_once = self.ledger(agent).asks_every_time || shown[0].run().unwrap().ask_every_time;
        let limits = reply.limits.filter(|_| !only_once).map(|limits| match reply.allow {
            true => limits,
            false => Limits { minutes: limits.minutes, ..Limits::default() },
        });
        let choices = Choices {
            once: limits.is_none(),
            limits: limits.as_ref().map(|limits| yes_limits(limits, now)).unwrap_or_default(),
            also: shown[1..].iter().map(|ask| ask.id).collect(),
            ..Choices::default()
        };
        self.vendor.lock().unwrap().next_mood = reply.vendor;
        let rig = &self.rig;
        let (own, rival) = tokio::join!(
            rig.owner.answer_as_owner(rig.answer(ask, reply.allow), choices),
            OptionFuture::from(reply.rival.map(|allow| rig.channel.answer(rig.answer(ask, allow)))),
        );
        let (allow, limits) = match (own, rival, reply.rival) {
            (Ok(_), None | Some(Err(Error::Settled(_))), _) => (reply.allow, limits),
            (Err(Error::Settled(_)), Some(Ok(_)), Some(allow)) => {
                shown.truncate(1);
                (allow, (!only_once).then(Limits::default))
            }
            answers => panic!("exactly one answer must win: {answers:?}"),
        };

        let calls: Vec<_> = shown.iter().map(|ask| self.approved_call(ask, true)).collect();
        let ledger = self.ledger(agent);
        ledger.paths.extend((calls.len() > 1).then_some(Path::GroupedAnswer));
        ledger.paths.extend(reply.rival.map(|_| Path::RacedAnswer));
        match (allow, &limits) {
            (true, Some(limits)) => ledger.say_yes(calls[0].code, limits, now),
            (false, Some(limits)) => ledger.say_no(limits.until(now)),
            (false, None) => ledger.declined_once.extend(calls.iter().map(|call| call.input.clone())),
            (true, None) => {}
        }
        if allow {
            ledger.approved.extend(calls);
        }
    }

    async fn go_on(&mut self, agent: usize) {
        let Some(&ask) = self.agents[agent].asks.last() else { return };
        let went_on = self.rig.owner.go_on(self.rig.agent.person_id, ask).await;
        let ledger = self.ledger(agent);
        if std::mem::take(&mut ledger.awaits_go_on) {
            went_on.unwrap();
            ledger.paths.push(Path::WentOn);
        }
    }

    async fn republish(&mut self, agent: usize, code: u8) {
        let open = self.open_asks(agent).await;
        let tool = self.rig.publish_source(source(code)).await;
        self.codes.insert(tool.current.digest, code);
        if std::mem::replace(&mut self.code, code) != code && !open.is_empty() {
            assert_eq!(self.open_asks(agent).await, [], "a card shows code that is no longer the tool's");
            self.ledger(agent).paths.push(Path::ClosedByRepublish);
        }
    }

    async fn pass(&mut self, agent: usize, span: Duration) {
        let open = self.open_asks(agent).await;
        self.rig.advance(span).await;
        let now = self.now();
        for ask in open.into_iter().filter(|ask| ask.expires_at <= now) {
            assert!(matches!(self.rig.channel.answer(self.rig.answer(ask.id, true)).await, Err(Error::Expired)));
            self.ledger(agent).paths.push(Path::Expired);
        }
    }

    async fn restart(&mut self) {
        self.rig.restart().await;
        self.check_writes().await;
        for Party { ledger, .. } in &mut self.agents {
            let any_due = ledger.due().next().is_some();
            ledger.paths.extend(any_due.then_some(Path::HeldOverRestart));
        }
    }

    /// Waits until no approved call can move, and checks each write that has arrived since the last time.
    async fn check_writes(&mut self) {
        for party in &self.agents {
            self.rig.queue_at_rest(party.id).await;
        }
        let now = self.now();
        let writes = self.vendor.lock().unwrap().log[self.checked..].to_vec();
        self.checked += writes.len();
        for write in writes {
            let agent = usize::try_from(write.input["agent"].as_u64().unwrap()).unwrap();
            let ledger = &self.agents[agent].ledger;
            // The record only tells identical calls apart. The ledger says whether the call could be sent.
            let mut sender = None;
            for (place, call) in ledger.approved.iter().enumerate() {
                if call.write.is_none() && call.input == write.input {
                    sender = sender.or((self.ask(call.ask).await.call().unwrap().writes_sent > 0).then_some(place));
                }
            }
            match sender {
                Some(place) => self.ledger(agent).check_approved_write(place, write, now),
                None => self.ledger(agent).check_covered_write(write, now),
            }
        }
        for party in &mut self.agents {
            let any_due = party.ledger.due().next().is_some();
            party.ledger.awaits_go_on &= any_due;
        }
    }

    fn hear_of(&mut self, agent: usize, ask: AskId, outcome: &Result<Ran, Stop>) {
        let ledger = self.ledger(agent);
        let Some(write) = ledger.approved.iter().find(|call| call.ask == ask).and_then(|call| call.write.clone())
        else {
            return assert!(outcome.is_err(), "a call that was not sent has a result: {outcome:?}");
        };
        match outcome {
            Ok(ran) => assert_eq!(serial_of(&ran.json), write.serial, "a call has the result of another"),
            Err(Stop::Failed(failure)) if failure.reason == Reason::OutcomeUnknown => {
                assert_eq!(write.mood, Mood::DropsConnection);
            }
            Err(stop) => panic!("{write:?} was sent, but ended as {stop:?}"),
        }
        ledger.hear(&write);
    }

    /// Checks what a call was told against the vendor's log.
    fn hear(&mut self, agent: usize, input: &Value, outcome: &Result<Ran, Stop>) {
        let now = self.now();
        let log = self.vendor.lock().unwrap().log.clone();
        let last_write_of = |input: &Value| log.iter().rfind(|write| write.input == *input).unwrap();
        let ledger = self.ledger(agent);
        match outcome {
            Ok(ran) => {
                assert_eq!(serial_of(&ran.json), last_write_of(input).serial, "{input} got the result of another call");
                ledger.hear(last_write_of(input));
            }
            Err(Stop::Failed(failure)) if failure.reason == Reason::OutcomeUnknown => {
                assert_eq!(last_write_of(input).mood, Mood::DropsConnection);
                ledger.hear(last_write_of(input));
            }
            Err(Stop::Failed(failure)) if failure.reason == Reason::AlreadyRan => {
                let ask = failure.help["pendingActionId"].as_str().unwrap().parse::<AskId>().unwrap();
                let call = ledger.approved.iter().find(|call| call.ask == ask).unwrap();
                assert_eq!(failure.help["input"], call.input);
                if let Some(write) = call.write.clone().filter(|_| failure.help.contains_key("result")) {
                    ledger.hear(&write);
                }
                ledger.paths.push(Path::ToldAlreadyRan);
            }
            Err(Stop::Declined { .. }) => ledger.paths.push(Path::Declined),
            Err(Stop::Awaiting { .. }) => assert!(!ledger.says_no(now)),
            Err(Stop::Unfinished { ask, state, .. }) => {
                assert_eq!(*state, CallState::Queued);
                assert!(ledger.approved.iter().any(|call| call.ask == *ask && call.input == *input));
            }
            Err(Stop::Failed(failure)) => panic!("nothing explains {failure:?}"),
        }
    }

    fn approved_call(&self, ask: &Ask, on_card: bool) -> ApprovedCall {
        let card = ask.run().unwrap();
        let code = self.codes[&card.digest];
        ApprovedCall { ask: ask.id, code, input: card.input.clone(), on_card, withdrawn: false, write: None }
    }

    /// Oldest first.
    async fn open_asks(&self, agent: usize) -> Vec<Ask> {
        let mut open = self.rig.store.read().open_asks_of_agent(self.agents[agent].id, None).await.unwrap();
        open.retain(|ask| ask.is_open(self.now()));
        open.sort_by_key(|ask| ask.id);
        open
    }

    async fn ask(&self, id: AskId) -> Ask {
        self.rig.store.read().ask(self.rig.agent.person_id, id).await.unwrap().unwrap()
    }

    async fn handle(&self, agent: usize) -> AgentHandle {
        self.rig.graft.agent_door().authenticate(&self.agents[agent].token).await.unwrap().unwrap()
    }

    async fn change(&self, agent: usize, change: AgentChange) {
        self.rig.owner.change_agent(self.rig.agent.person_id, self.agents[agent].id, change).await.unwrap();
    }

    fn ledger(&mut self, agent: usize) -> &mut Ledger {
        &mut self.agents[agent].ledger
    }

    fn now(&self) -> Timestamp {
        self.rig.clock.now()
    }
}

impl VendorState {
    fn log(&mut self, code: u8, input: Value) -> Write {
        if let Some(client) = self.hangs_up.take() {
            client.cancel();
        }
        let write = Write { serial: self.log.len(), code, input, mood: std::mem::take(&mut self.next_mood) };
        self.log.push(write.clone());
        write
    }
}

/// It returns the vendor's reply whatever its status, so that each result names its write.
fn source(code: u8) -> String {
    let call = format!("ctx.fetch('/code/{code}', {{ method: 'POST', body: JSON.stringify(input) }})");
    format!("export default async (input: Input, ctx: Context) => (await {call}).json();")
}

fn input(agent: usize, repo: u8, n: u8) -> Value {
    json!({ "agent": agent, "repo": repo, "n": n })
}

fn serial_of(result: &str) -> usize {
    serde_json::from_str::<HashMap<String, usize>>(result).unwrap()["serial"]
}

fn yes_limits(limits: &Limits, now: Timestamp) -> YesLimits {
    let only = limits.repo.map(|repo| ("repo".to_owned(), json!(repo)));
    YesLimits { only: only.into_iter().collect(), until: limits.until(now), uses: limits.uses }
}
