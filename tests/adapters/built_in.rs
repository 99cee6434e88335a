//! The kit on Graft's own channels, and on one with faults. `remote` meets it through the programs that speak it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::StatusCode;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use graft_actors::NewWebhook;
use graft_adapters::channels::console::Push;
use graft_adapters::kit::{Raised, Seen, Stage};
use graft_adapters::{Adapter, ChannelError, Console, Desk, Hermes, Offer, OpenClaw, Webhooks, register};
use graft_storage::{Ask, AskId, AskState, ChosenAgents, PersonId, WebhookFormat};
use tokio::task::JoinSet;

use super::folder::Folder;
use super::folder_kit::AtTheFolder;
use super::*;
use crate::mcp::{Events, call, think};

type Done = Result<(), ChannelError>;

/// A chat in a harness: it shows a call's card or progress, and then its result.
#[derive(Default)]
struct Chat {
    shows_cards: bool,
    url: String,
    token: String,
    asks: Arc<Mutex<HashMap<AskId, Shown>>>,
    calls: JoinSet<()>,
}

#[derive(Clone, Default)]
struct Shown {
    seen: Seen,
    token: String,
    card: Value,
}

impl Chat {
    fn post(&self, token: &str, message: &Value) -> reqwest::RequestBuilder {
        http().post(&self.url).bearer_auth(token).header("accept", "application/json, text/event-stream").json(message)
    }
}

impl FarEnd for Chat {
    async fn attach(&mut self, stage: &Stage) -> Done {
        register(stage.graft(), Hermes { card_wait: Duration::from_secs(90) });
        register(stage.graft(), OpenClaw);
        self.url = format!("{}mcp", stage.url());
        stage.serve(graft_adapters::mcp::router(stage.graft().agent_door(), stage.allowed_hosts()?)).await
    }

    async fn call(&mut self, _: &Stage, raised: &Raised) -> Done {
        let capabilities = if self.shows_cards { json!({ "elicitation": {} }) } else { json!({}) };
        let client = json!({ "name": "chat", "version": "1" });
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client });
        let start = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params });
        let session = self.post(&raised.token, &start).send().await?.headers()["mcp-session-id"].clone();
        let mut message = call(1, raised.tool, raised.arguments.clone());
        message["params"]["_meta"] = json!({ "progressToken": 1 });
        let sent = self.post(&raised.token, &message).header("mcp-session-id", session).send();
        let asks = Arc::clone(&self.asks);
        let ask = raised.ask.id;
        let token = raised.token.clone();
        self.token.clone_from(&token);
        self.calls.spawn(async move {
            let show = |seen, card| drop(asks.lock().unwrap().insert(ask, Shown { seen, token: token.clone(), card }));
            let response = sent.await.unwrap();
            if response.headers()["content-type"] == "application/json" {
                return show(Seen::Settled, Value::Null);
            }
            let mut events = Events::of(response);
            let (_, first) = events.next().await.unwrap();
            let lapsed = first["params"]["progress"] == 1 && !first.to_string().contains(&ask.to_string());
            show(if lapsed { Seen::Settled } else { Seen::Open }, first["id"].clone());
            if events.next().await.is_some() {
                show(Seen::Settled, first["id"].clone());
            }
        });
        Ok(())
    }

    async fn sees(&mut self, ask: AskId) -> Seen {
        self.asks.lock().unwrap().get(&ask).map_or(Seen::Nothing, |shown| shown.seen)
    }

    async fn press(&mut self, ask: AskId, allow: bool) -> Done {
        think().await;
        let shown = self.asks.lock().unwrap().get(&ask).cloned().filter(|shown| !shown.card.is_null());
        let (token, id) = shown.map_or((self.token.clone(), json!(ask)), |shown| (shown.token, shown.card));
        let reply =
            json!({ "jsonrpc": "2.0", "id": id, "result": { "action": if allow { "accept" } else { "decline" } } });
        Ok(self.post(&token, &reply).send().await?.error_for_status().map(drop)?)
    }
}

#[tokio::test]
async fn hermes_passes_the_kit() {
    assert_passes(Profile::Answers, Chat { shows_cards: true, ..Chat::default() }).await;
}

#[tokio::test]
async fn openclaw_passes_the_kit() {
    assert_passes(Profile::Notifies, Chat::default()).await;
}

/// An open page: it reads the asks when it connects or has missed something, and otherwise follows the pushes.
#[derive(Default)]
struct Page {
    source: Option<(Console, graft_actors::OwnerHandle, PersonId)>,
    pushes: Option<BoxStream<'static, Push>>,
    asks: HashMap<AskId, AskState>,
}

impl Page {
    async fn load(&mut self) {
        let (console, store, person) = self.source.as_ref().unwrap();
        self.pushes = Some(console.subscribe(*person));
        let asks = store.read().asks(*person, Default::default(), 100).await.unwrap().items;
        self.asks = asks.iter().map(|ask| (ask.id, ask.state)).collect();
    }
}

impl FarEnd for Page {
    async fn attach(&mut self, stage: &Stage) -> Done {
        let console = Console::default();
        register(stage.graft(), console.clone());
        self.source = Some((console, stage.graft().owner_handle(), stage.person()));
        self.set_down(false).await
    }

    async fn sees(&mut self, ask: AskId) -> Seen {
        while let Some(Some(push)) = self.pushes.as_mut().and_then(|pushes| pushes.next().now_or_never()) {
            match push {
                Push::Ask(ask) => drop(self.asks.insert(ask.id, ask.state)),
                Push::Missed | Push::Job(_) => self.load().await,
                Push::Call(_) | Push::Approvals(_) | Push::Connection(_) => {}
            }
        }
        self.asks
            .get(&ask)
            .map_or(Seen::Nothing, |state| if *state == AskState::Open { Seen::Open } else { Seen::Settled })
    }

    async fn set_down(&mut self, down: bool) -> Done {
        self.pushes = None;
        if !down {
            self.load().await;
        }
        Ok(())
    }
}

#[tokio::test]
async fn the_console_passes_the_kit() {
    assert_passes(Profile::Notifies, Page::default()).await;
}

struct Receiver {
    server: Vendor,
    asks: Arc<Mutex<HashMap<String, Seen>>>,
    is_set_up: bool,
}

impl FarEnd for Receiver {
    async fn attach(&mut self, stage: &Stage) -> Done {
        if !std::mem::replace(&mut self.is_set_up, true) {
            let url = self.server.url.clone().into();
            let format = WebhookFormat::Standard;
            let new = NewWebhook { name: String::new(), url, format, token: None, agents: ChosenAgents::All };
            stage.graft().owner_handle().create_webhook(stage.person(), new).await?;
        }
        register(stage.graft(), Webhooks::new(stage.graft().channel_handle()));
        self.set_down(false).await
    }

    async fn sees(&mut self, ask: AskId) -> Seen {
        self.asks.lock().unwrap().get(&ask.to_string()).copied().unwrap_or_default()
    }

    async fn set_down(&mut self, down: bool) -> Done {
        let asks = Arc::clone(&self.asks);
        self.server.on("POST", "/", move |request| {
            if down {
                return StatusCode::SERVICE_UNAVAILABLE;
            }
            let seen = if request.json()["type"] == "ask.opened" { Seen::Open } else { Seen::Settled };
            asks.lock().unwrap().insert(text(&request.json()["data"]["id"]), seen);
            StatusCode::OK
        });
        Ok(())
    }
}

#[tokio::test]
async fn the_webhook_passes_the_kit() {
    assert_passes(
        Profile::Notifies,
        Receiver { server: Vendor::start().await, asks: Arc::default(), is_set_up: false },
    )
    .await;
}

/// The folder, but for everyone's asks.
struct Careless(Folder);

impl Adapter for Careless {
    const NAME: &'static str = "careless";

    fn applies(&self, _: &Ask) -> bool {
        true
    }

    async fn offer(&self, offer: Offer) -> Done {
        self.0.offer(offer).await
    }

    async fn settled(&self, ask: Arc<Ask>) -> Done {
        self.0.settled(ask).await
    }

    async fn listen(&self, desk: Desk) -> Done {
        self.0.listen(desk).await
    }
}

/// The person at the folder, with other channels in place of it or beside it.
pub(super) struct AtTheFolderWith<F>(pub AtTheFolder, pub F);

impl<F: Fn(&Stage, Folder)> FarEnd for AtTheFolderWith<F> {
    async fn attach(&mut self, stage: &Stage) -> Done {
        std::fs::create_dir_all(&self.0.0)?;
        self.1(stage, Folder { path: self.0.0.clone(), owner: stage.person() });
        Ok(())
    }

    async fn sees(&mut self, ask: AskId) -> Seen {
        self.0.sees(ask).await
    }

    async fn press(&mut self, ask: AskId, allow: bool) -> Done {
        self.0.press(ask, allow).await
    }
}

#[tokio::test]
async fn the_kit_fails_an_adapter_that_takes_everyones_asks() {
    let scratch = tempfile::tempdir().unwrap();
    let careless = |stage: &Stage, folder| register(stage.graft(), Careless(folder));
    let kit = Kit::new(env!("CARGO_BIN_EXE_graft"), Profile::Answers);
    let report = kit.run(AtTheFolderWith(AtTheFolder(scratch.path().into()), careless)).await.unwrap();
    let failed: Vec<_> =
        report.0.iter().filter(|finding| finding.fault.is_some()).map(|finding| finding.name).collect();
    assert_eq!(failed, ["another person's ask is neither shown nor answered"]);
}
