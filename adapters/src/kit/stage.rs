//! A real Graft in a scratch folder, with two people and a vendor that counts writes. All of it is on loopback.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::Router;
use axum::routing::post;
use graft_actors::{Answer, Call, Choices, Graft, NewAgent, OwnerHandle, Parts, Publication, Published, Settings};
use graft_domain::{Ask, Cards, ConnectionId, Person, PersonId, Secrets, Timestamp};
use graft_proxy::{HostRules, Proposal, Proxy, ProxyConfig};
use graft_storage::{Clock, Database, Keyring, Store};
use graft_toolbox::sandbox::{Sandbox, SandboxConfig};
use graft_toolbox::{Draft, SourceFile, Toolbox};
use serde_json::{Value, json};
use tempfile::TempDir;
use url::Url;

use super::front::{Front, Served};
use crate::adapter::ChannelError;
use crate::hosts::AllowedHosts;

/// The Graft, people and vendor that an adapter is tested against.
pub struct Stage {
    graft: Graft,
    store: Store,
    url: Url,
    owner: Account,
    stranger: Account,
    writes: Arc<AtomicUsize>,
    pub(super) front: Front,
    program: PathBuf,
    folder: TempDir,
    _vendor: Served,
}

/// An open ask and the call that waits on it. Each has an agent of its own.
#[derive(Clone, Debug)]
pub struct Raised {
    pub ask: Ask,
    /// This is the token of the ask's agent, which has cards turned on.
    pub token: String,
    /// The MCP tool that raises this ask, and its arguments.
    pub tool: &'static str,
    pub arguments: Value,
}

/// Which ask to raise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AskToRaise {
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
    /// Returns the running Graft. A restart replaces it.
    pub fn graft(&self) -> &Graft {
        &self.graft
    }

    /// The person whose asks the adapter is for.
    pub fn person(&self) -> PersonId {
        self.owner.person
    }

    /// Returns the URL of the routes given to [`Self::serve`]. It stays the same after a restart.
    pub fn url(&self) -> &Url {
        &self.url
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
        let folder = TempDir::new()?;
        let front = Front::open().await?;
        let writes = Arc::<AtomicUsize>::default();
        let counted = Arc::clone(&writes);
        let count = async move || counted.fetch_add(1, Ordering::SeqCst).to_string();
        let vendor = Served::start(Router::new().route("/orders", post(count))).await?;
        let database = Database::Sqlite(folder.path().join("graft.db"));
        let store = Store::open(&database, &Keyring::File(folder.path().join("key"))).await?;
        let graft = start(store.clone(), &front, folder.path(), program, Clock::system()).await?;
        let host = format!("http://{}", vendor.address);
        let owner = account(&graft.owner_handle(), &store, "owner", &host).await?;
        let stranger = account(&graft.owner_handle(), &store, "stranger", &host).await?;
        Ok(Self {
            graft,
            store,
            url: front.url()?,
            owner,
            stranger,
            writes,
            front,
            program: program.to_owned(),
            folder,
            _vendor: vendor,
        })
    }

    /// Stops Graft and starts it again with no adapter, with its clock at `at`.
    pub(super) async fn restart(&mut self, at: Timestamp) -> Result<(), ChannelError> {
        self.front.put_behind(None);
        self.graft.drain().await;
        let store = self.store.clone();
        let clock = Clock::starting_at(at);
        self.graft = start(store, &self.front, self.folder.path(), &self.program, clock).await?;
        Ok(())
    }

    pub(super) async fn raise(&self, which: AskToRaise) -> Result<Raised, ChannelError> {
        let Account { person, connection } = if which == AskToRaise::StrangersRun { self.stranger } else { self.owner };
        let new = NewAgent { name: "Kit".to_owned(), cards: Some(Cards::All), ..NewAgent::default() };
        let (agent, token) = self.graft.owner_handle().create_agent(person, new).await?;
        let mut feed = self.store.feed();
        let caller = self.graft.agent_door().authenticate(&token).await?.ok_or("the kit's own token was refused")?;
        let (tool, arguments) = match which {
            AskToRaise::Credential => ("request_credential", json!({"connectionId": connection})),
            AskToRaise::Run | AskToRaise::StrangersRun => ("acme__create-order", json!({"item": "tea"})),
        };
        let call = Call { tool: tool.to_owned(), input: arguments.clone(), connection: None, dry_run: false };
        let mut waiting = tokio::spawn(async move {
            match which {
                AskToRaise::Credential => caller.request_credential(connection, None).await.err(),
                AskToRaise::Run | AskToRaise::StrangersRun => caller.run(call).await.err(),
            }
        });
        loop {
            if let Some(ask) = self.store.read().open_asks_of_agent(agent.id, None).await?.pop() {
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
        Ok(self.store.read().any_ask(raised.ask.id).await?.ok_or("the ask is gone")?)
    }

    pub(super) async fn decline_in_console(&self, raised: &Raised) -> Result<(), ChannelError> {
        let person = raised.ask.person_id;
        let ask = raised.ask.id;
        let answer = Answer { person, ask, channel: ELSEWHERE.to_owned(), allow: false, note: None };
        Ok(self.graft.owner_handle().answer_as_owner(answer, Choices::default()).await.map(drop)?)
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
    let public_url = front.url()?;
    let rules = HostRules::new("127.0.0.1", front.address, &public_url)?;
    let parts = Parts {
        store,
        proxy: Proxy::new(ProxyConfig { rules, upstream: None, pipedream: None, clock: clock.into() })?,
        toolbox: Toolbox::new(folder.join("toolboxes"), program.to_owned())?,
        sandbox: Sandbox::new(SandboxConfig { program: program.to_owned(), memory_bytes: 64 << 20 }),
        clock,
        settings: Settings { public_url, approval_wait: TTL / 2, ask_ttl: TTL, run_timeout: TTL, file_quota_bytes: 0 },
    };
    Ok(Graft::start(parts).await?)
}

/// Makes a person with one connection and one tool that writes.
async fn account(graft: &OwnerHandle, store: &Store, name: &str, host: &str) -> Result<Account, ChannelError> {
    let person = PersonId::generate();
    let email = format!("{name}@example.com");
    let mut tx = store.begin_for_all().await?;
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
    match graft
        .publish_as_owner(person, Publication { draft, connection, test_input: None, read_only: false }, &[])
        .await?
    {
        Published::Done { .. } => Ok(Account { person, connection }),
        Published::Refused(refusals) => Err(format!("the kit's own tool was refused: {refusals:?}").into()),
    }
}

pub(super) const ELSEWHERE: &str = "console";
/// The clock jumps this far to expire an ask, which stays within the five minutes that signatures are good for.
const TTL: Duration = Duration::from_secs(240);
const MODULE: &str =
    r#"export default async (input: Input, ctx: Context) => ctx.fetch("/orders", { method: "POST" });"#;
