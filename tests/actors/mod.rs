//! The actors in this process, on a clock that the test moves. The database, workers and vendor are real.

mod any_order;
mod stopped_calls;
mod supervision;
mod timers;

use std::sync::Arc;
use std::time::Duration;

use graft_actors::{
    AgentChange, AgentHandle, Answer, Call, ChannelHandle, Choices, Graft, NewAgent, Notice, OfferedAsk, OwnerHandle,
    Parts, Publication, Published, Ran, Receiver, ReplyHandle, Settings, Stop,
};
use graft_proxy::{HostRules, Proposal, Proxy, ProxyConfig};
use graft_storage::{
    Agent, AgentId, Ask, AskId, CallQueue, Clock, ConnectionId, Database, Failure, Hold, Keyring, Person, PersonId,
    Reason, Store, Timestamp, Tool, YesLimits,
};
use graft_toolbox::sandbox::{Sandbox, SandboxConfig};
use graft_toolbox::{Draft, SourceFile, Toolbox};
use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::support::{PATIENCE, Value, Vendor, json, module};

const WAIT: Duration = Duration::from_secs(25);
const DAY: Duration = Duration::from_secs(24 * 3600);

struct Rig {
    graft: Graft,
    owner: OwnerHandle,
    channel: ChannelHandle,
    handle: AgentHandle,
    store: Store,
    clock: Clock,
    vendor: Vendor,
    agent: Agent,
    token: String,
    connection: ConnectionId,
    notices: mpsc::UnboundedReceiver<Notice>,
    home: TempDir,
    _still: std::sync::mpsc::Sender<()>,
}

impl Rig {
    async fn start(approval_wait: Duration) -> Self {
        // A paused clock jumps ahead whenever the runtime is idle, as it is while SQLite or a worker is busy,
        // unless a blocking task is running.
        let (still, held) = std::sync::mpsc::channel();
        tokio::task::spawn_blocking(move || held.recv());

        let home = TempDir::new().unwrap();
        let vendor = Vendor::start().await;
        let clock = Clock::starting_at(Timestamp::from_millis(1_800_000_000_000));
        let store = open(&home).await;
        let graft = start(&home, &store, clock, approval_wait).await;
        let owner = graft.owner_handle();

        let id = PersonId::generate();
        let person =
            Person { id, email: "owner@example.com".into(), admin: true, disabled: false, created_at: clock.now() };
        let mut tx = store.begin(id).await.unwrap();
        tx.insert_person(&person, "").await.unwrap();
        tx.commit().await.unwrap();
        let (agent, token) =
            owner.create_agent(id, NewAgent { name: "agent".into(), ..NewAgent::default() }).await.unwrap();
        let proposal = Proposal::from_json(&json!({ "vendor": "acme", "primaryHost": vendor.url, "scheme": "none" }));
        let connection = owner.create_connection(id, &proposal.unwrap(), [].into()).await.unwrap().id;
        let handle = graft.agent_door().authenticate(&token).await.unwrap().unwrap();
        let channel = graft.channel_handle();
        Self {
            notices: listen(&graft),
            graft,
            owner,
            channel,
            handle,
            store,
            clock,
            vendor,
            agent,
            token,
            connection,
            home,
            _still: still,
        }
    }

    /// Ends every actor and starts anew from the rows.
    async fn restart(&mut self) {
        self.graft.drain().await;
        self.store = open(&self.home).await;
        self.graft = start(&self.home, &self.store, self.clock, self.owner.settings().approval_wait).await;
        self.owner = self.graft.owner_handle();
        self.channel = self.graft.channel_handle();
        self.handle = self.graft.agent_door().authenticate(&self.token).await.unwrap().unwrap();
        self.notices = listen(&self.graft);
    }

    /// Publishes `acme__create`, which posts its input to `path`.
    async fn publish(&self, path: &str) -> Tool {
        self.publish_source(module("POST", path)).await
    }

    async fn publish_source(&self, content: String) -> Tool {
        let draft = Draft {
            vendor: "acme".into(),
            name: "create".into(),
            description: "Creates an order".into(),
            input_schema: json!({ "type": "object" }),
            files: vec![SourceFile { path: "index.ts".into(), content }],
        };
        let publication = Publication { draft, connection: self.connection, test_input: None, read_only: false };
        match self.owner.publish_as_owner(self.agent.person_id, publication, &[self.agent.id]).await.unwrap() {
            Published::Done { tool, .. } => *tool,
            Published::Refused(refusals) => panic!("{refusals:?}"),
        }
    }

    fn caller(&self, handle: impl ReplyHandle) -> AgentHandle {
        self.handle.for_call(CancellationToken::new(), Arc::new(handle))
    }

    /// Starts a call of `acme__create` with `{n}`.
    fn call(&self, n: u8) -> JoinHandle<Result<Ran, Stop>> {
        self.call_as(self.caller(()), n)
    }

    fn call_as(&self, caller: AgentHandle, n: u8) -> JoinHandle<Result<Ran, Stop>> {
        tokio::spawn(async move { caller.run(create(json!({ "n": n }))).await })
    }

    /// Makes these calls, and says yes to them alone with one answer.
    async fn approve_once(&self, calls: &[u8]) -> Vec<AskId> {
        let mut asks = Vec::new();
        for &n in calls {
            asks.push(awaiting(self.call(n).await.unwrap()).0.id);
        }
        let choices = Choices { once: true, also: asks.clone(), ..Choices::default() };
        self.owner.answer_as_owner(self.answer(asks[0], true), choices).await.unwrap();
        asks
    }

    async fn say_yes_ahead(&self, tool: &Tool, limits: YesLimits) {
        let yes = AgentChange::YesAhead {
            tool: tool.id,
            connection: None,
            digest: None,
            effect: None,
            limits,
            channel: "test".into(),
        };
        self.owner.change_agent(self.agent.person_id, self.agent.id, yes).await.unwrap();
    }

    fn answer(&self, ask: AskId, allow: bool) -> Answer {
        Answer { person: self.agent.person_id, ask, channel: "test".into(), allow, note: None }
    }

    /// The ask of the next call that begins to wait.
    async fn waiting(&mut self) -> Arc<Ask> {
        loop {
            if let Notice::Offer(OfferedAsk { ask, call: Some(_) }) = self.notices.recv().await.unwrap() {
                return ask;
            }
        }
    }

    async fn settled(&mut self) -> Arc<Ask> {
        loop {
            if let Notice::Settled(settled) = self.notices.recv().await.unwrap() {
                return settled.ask;
            }
        }
    }

    /// Waits until each of the agent's approved calls has ended or is held back.
    async fn queue_at_rest(&self, agent: AgentId) {
        let queue = CallQueue(self.agent.person_id, agent, self.connection);
        // The test's clock may stand still, so this counts real time.
        let start = std::time::Instant::now();
        loop {
            let has_queued = !self.store.read().queued_calls(queue, 1).await.unwrap().is_empty();
            let blocking = self.store.read().blocking_calls(queue, self.clock.now()).await.unwrap();
            let holds: Vec<_> = blocking.iter().map(|ask| ask.call().unwrap().hold).collect();
            let can_move = match has_queued {
                true => holds.is_empty(),
                false => holds.contains(&Some(Hold::OutcomeUnknown)),
            };
            if !can_move && !holds.contains(&None) {
                return;
            }
            assert!(start.elapsed() < PATIENCE, "the queue does not come to rest: {blocking:?}");
            real_pause(2).await;
        }
    }

    /// Moves the clock, with a real moment on both sides for the work that is under way.
    async fn advance(&self, span: Duration) {
        real_pause(20).await;
        self.store.flush_activity().await;
        tokio::time::advance(span).await;
        real_pause(20).await;
    }
}

async fn real_pause(millis: u64) {
    tokio::task::spawn_blocking(move || std::thread::park_timeout(Duration::from_millis(millis))).await.unwrap();
}

/// A call of `acme__create`.
fn create(input: Value) -> Call {
    Call { tool: "acme__create".into(), input, connection: None, dry_run: false }
}

async fn start(home: &TempDir, store: &Store, clock: Clock, approval_wait: Duration) -> Graft {
    let program = env!("CARGO_BIN_EXE_graft");
    let public_url = "https://graft.example".parse().unwrap();
    let rules = HostRules::new("127.0.0.1", "127.0.0.1:1".parse().unwrap(), &public_url).unwrap();
    let parts = Parts {
        store: store.clone(),
        proxy: Proxy::new(ProxyConfig { rules, upstream: None, pipedream: None, clock: clock.into() }).unwrap(),
        toolbox: Toolbox::new(home.path().join("toolboxes"), program.into()).unwrap(),
        sandbox: Sandbox::new(SandboxConfig { program: program.into(), memory_bytes: 64 << 20 }),
        clock,
        settings: Settings {
            public_url,
            approval_wait,
            ask_ttl: DAY,
            run_timeout: Duration::from_secs(30),
            file_quota_bytes: 0,
        },
    };
    Graft::start(parts).await.unwrap()
}

async fn open(home: &TempDir) -> Store {
    Store::open_beside(&Database::Sqlite(home.path().join("graft.db")), &Keyring::File(home.path().join("key")))
        .await
        .unwrap()
}

/// Adds an adapter that passes its notices on to the test.
fn listen(graft: &Graft) -> mpsc::UnboundedReceiver<Notice> {
    let (sender, notices) = mpsc::unbounded_channel();
    graft.add_adapter("test", move || -> Box<dyn Receiver> {
        let sender = sender.clone();
        Box::new(Adapter(move |notice| drop(sender.send(notice))))
    });
    notices
}

struct Adapter<F>(F);

impl<F: FnMut(Notice) + Send + 'static> Receiver for Adapter<F> {
    fn receive(&mut self, notice: Notice) {
        self.0(notice);
    }
}

#[track_caller]
fn awaiting(outcome: Result<Ran, Stop>) -> (Arc<Ask>, String) {
    match outcome {
        Err(Stop::Awaiting { ask, url, .. }) => (ask, url),
        other => panic!("expected a link, got {other:?}"),
    }
}

#[track_caller]
fn failed(outcome: Result<Ran, Stop>, reason: Reason) -> Failure {
    match outcome {
        Err(Stop::Failed(failure)) if failure.reason == reason => failure,
        other => panic!("expected {reason}, got {other:?}"),
    }
}
