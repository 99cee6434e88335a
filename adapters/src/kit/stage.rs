//! A real Graft in a scratch folder, with two people and a vendor that counts writes. All of it is on loopback.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::Router;
use axum::routing::post;
use graft_actors::{Answer, Call, Caller, Choices, Graft, NewAgent, Parts, Publication, Published, Settings};
use graft_proxy::{HostRules, Proposal, Proxy, ProxyConfig};
use graft_storage::{Ask, Cards, Clock, ConnectionId, Database, Keyring, Person, PersonId, Secrets, Store, Timestamp};
use graft_toolbox::sandbox::{Sandbox, SandboxConfig};
use graft_toolbox::{Draft, SourceFile, Toolbox};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::front::{Front, Served};
use crate::{AllowedHosts, ChannelError};

/// What an adapter is tried on.
pub struct Stage {
    graft: Graft,
    owner: Account,
    stranger: Account,
    writes: Arc<AtomicUsize>,
    pub(super) front: Front,
    program: PathBuf,
    folder: TempDir,
    _vendor: Served,
}

/// An open ask, each of an agent of its own, and the call that waits on it.
#[derive(Clone, Debug)]
pub struct Raised {
    pub ask: Ask,
    /// The agent's token. Its cards are on.
    pub token: String,
    /// The MCP tool that raises this ask, and its arguments.
    pub tool: &'static str,
    pub arguments: Value,
}

/// Which ask to raise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cue {
    Run,
    StrangersRun,
    Credential,
}

#[derive(Clone, Copy)]
struct Account {
    person: PersonId,
    connection: ConnectionId,
}

impl Stage {
    /// It is another after a restart.
    pub fn graft(&self) -> &Graft {
        &self.graft
    }

    /// The person whose asks the adapter is for.
    pub fn person(&self) -> PersonId {
        self.owner.person
    }

    /// Where [`Self::serve`] serves. It stays the same.
    pub fn url(&self) -> &Url {
        &self.graft.settings().public_url
    }

    pub fn allowed_hosts(&self) -> Result<AllowedHosts, ChannelError> {
        Ok(AllowedHosts::new(self.url(), "")?)
    }

    /// Serves the adapter's routes until the next restart.
    pub async fn serve(&self, router: Router) -> Result<(), ChannelError> {
        self.front.put_behind(Some(Served::start(router).await?));
        Ok(())
    }

    pub(super) async fn set(program: &Path) -> Result<Self, ChannelError> {
        let (folder, front, writes) = (TempDir::new()?, Front::open().await?, Arc::<AtomicUsize>::default());
        let counted = Arc::clone(&writes);
        let count = async move || counted.fetch_add(1, Ordering::SeqCst).to_string();
        let vendor = Served::start(Router::new().route("/orders", post(count))).await?;
        let database = Database::Sqlite(folder.path().join("graft.db"));
        let store = Store::open(&database, &Keyring::File(folder.path().join("key"))).await?;
        let graft = start(store, &front, folder.path(), program, Clock::system()).await?;
        let host = format!("http://{}", vendor.address);
        let (owner, stranger) = (account(&graft, "owner", &host).await?, account(&graft, "stranger", &host).await?);
        Ok(Self { graft, owner, stranger, writes, front, program: program.to_owned(), folder, _vendor: vendor })
    }

    /// Stops Graft and starts it again with no adapter, with its clock at `at`.
    pub(super) async fn restart(&mut self, at: Timestamp) -> Result<(), ChannelError> {
        self.front.put_behind(None);
        self.graft.drain().await;
        let (store, clock) = (self.graft.store().clone(), Clock::starting_at(at));
        self.graft = start(store, &self.front, self.folder.path(), &self.program, clock).await?;
        Ok(())
    }

    pub(super) async fn raise(&self, cue: Cue) -> Result<Raised, ChannelError> {
        let Account { person, connection } = if cue == Cue::StrangersRun { self.stranger } else { self.owner };
        let new = NewAgent { name: "Kit".to_owned(), cards: Some(Cards::All), ..NewAgent::default() };
        let ((agent, token), mut feed) = (self.graft.create_agent(person, new).await?, self.graft.store().feed());
        let (graft, id) = (self.graft.clone(), agent.id);
        let caller = Caller::new(Arc::new(agent), CancellationToken::new(), Arc::new(()));
        let (tool, arguments) = match cue {
            Cue::Credential => ("request_credential", json!({"connectionId": connection})),
            Cue::Run | Cue::StrangersRun => ("acme__create-order", json!({"item": "tea"})),
        };
        let call = Call { tool: tool.to_owned(), input: arguments.clone(), connection: None, dry_run: false };
        let mut waiting = tokio::spawn(async move {
            match cue {
                Cue::Credential => graft.request_credential(&caller, connection, None).await.err(),
                Cue::Run | Cue::StrangersRun => graft.run(&caller, call).await.err(),
            }
        });
        loop {
            if let Some(ask) = self.graft.store().read().open_asks_of_agent(id, None).await?.pop() {
                return Ok(Raised { ask, token, tool, arguments });
            }
            tokio::select! {
                _ = feed.next() => {}
                ended = &mut waiting => return Err(format!("the kit's own call raised no ask: {ended:?}").into()),
            }
        }
    }

    /// The ask as it now stands.
    pub(super) async fn ask(&self, raised: &Raised) -> Result<Ask, ChannelError> {
        Ok(self.graft.store().read().any_ask(raised.ask.id).await?.ok_or("the ask is gone")?)
    }

    pub(super) async fn decline_in_console(&self, raised: &Raised) -> Result<(), ChannelError> {
        let (person, ask) = (raised.ask.person_id, raised.ask.id);
        let answer = Answer { person, ask, channel: ELSEWHERE.to_owned(), allow: false, note: None };
        Ok(self.graft.answer_as_owner(answer, Choices::default()).await.map(drop)?)
    }

    pub(super) fn writes(&self) -> usize {
        self.writes.load(Ordering::SeqCst)
    }
}

async fn start(
    store: Store,
    front: &Front,
    folder: &Path,
    program: &Path,
    clock: Clock,
) -> Result<Graft, ChannelError> {
    let public_url = Url::parse(&format!("http://{}", front.address))?;
    let rules = HostRules::new("127.0.0.1", front.address, &public_url)?;
    let parts = Parts {
        store,
        proxy: Proxy::new(ProxyConfig { rules, upstream: None, pipedream: None, clock: clock.into() })?,
        toolbox: Toolbox::new(folder.join("toolboxes"), program.to_owned())?,
        sandbox: Sandbox::new(SandboxConfig { program: program.to_owned(), memory_bytes: 64 << 20 }),
        clock,
        settings: Settings { public_url, approval_wait: TTL / 2, ask_ttl: TTL, run_timeout: TTL },
    };
    Ok(Graft::start(parts).await?)
}

/// A person with one connection and one tool that writes.
async fn account(graft: &Graft, name: &str, host: &str) -> Result<Account, ChannelError> {
    let (person, email) = (PersonId::generate(), format!("{name}@example.com"));
    let mut tx = graft.store().begin_for_all().await?;
    tx.insert_person(&Person { id: person, email, admin: false, disabled: false, created_at: graft.now() }, "").await?;
    tx.commit().await?;

    let proposal = Proposal::from_json(&json!({"vendor": "acme", "primaryHost": host, "scheme": "bearer"}))?;
    let secrets = Secrets::from([("token".to_owned(), "the-kits-own-key".into())]);
    let connection = graft.create_connection(person, &proposal, secrets).await?.id;
    let draft = Draft {
        vendor: "acme".to_owned(),
        name: "create-order".to_owned(),
        description: "Creates an order at the kit's stand-in vendor.".to_owned(),
        input_schema: json!({"type": "object"}),
        files: vec![SourceFile { path: "index.ts".to_owned(), content: MODULE.to_owned() }],
    };
    match graft.publish_as_owner(person, Publication { draft, connection, test_input: None }, &[]).await? {
        Published::Done { .. } => Ok(Account { person, connection }),
        Published::Refused(refusals) => Err(format!("the kit's own tool was refused: {refusals:?}").into()),
    }
}

pub(super) const ELSEWHERE: &str = "console";
/// The clock jumps this far to expire an ask, which stays within the five minutes that signatures are good for.
const TTL: Duration = Duration::from_secs(240);
const MODULE: &str =
    r#"export default async (input: Input, ctx: Context) => ctx.fetch("/orders", { method: "POST" });"#;
