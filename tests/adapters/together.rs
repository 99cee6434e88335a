//! Several channels at once.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use graft_actors::OwnerHandle;
use graft_adapters::kit::Stage;
use graft_adapters::{Ack, Adapter, ChannelError, Desk, Offer, register};
use graft_storage::{Ask, AskId};

use super::built_in::AtTheFolderWith;
use super::folder::Folder;
use super::folder_kit::AtTheFolder;
use super::*;

#[tokio::test]
async fn an_ask_on_every_channel_that_is_answered_on_two_has_one_outcome_and_each_is_told() {
    let shop = Shop::on(Server::builder().waiting()).await;
    let receiver = Vendor::start().await;
    shop.server.post("/webhooks", json!({ "url": receiver.url })).await.ok();
    let (mut remote, _) = connect(&shop.server, &remote_token(&shop.server, json!("all")).await).await;
    let hermes = shop.agent.connect_with_forms().await;
    let openclaw = shop.agent.connect().await;
    let mut with_card = hermes.start("acme__create", json!({}));
    let params = json!({ "name": "acme__create", "arguments": {}, "_meta": { "progressToken": 1 } });
    let mut with_link = openclaw.start_request("tools/call", params);

    let card = with_card.card().await;
    let ToAdapter::Offer(offer) = frame(&mut remote).await else { panic!("no offer") };
    assert!(text(&with_link.next().await.unwrap()["params"]["message"]).ends_with(&offer.url));
    assert_eq!(notices(&receiver, "ask.opened", 1).await[0].json()["data"]["url"], offer.url);
    crate::mcp::think().await;
    tokio::join!(hermes.press(&card, "accept"), async { remote.answer(offer.id, false, None).await.unwrap() });

    let frames = [frame(&mut remote).await, frame(&mut remote).await];
    let ask = shop.ask(&offer.id.to_string()).await;
    let allowed = ask["state"] == "approved";
    assert_eq!(ask["settlement"]["channel"], if allowed { "hermes" } else { "remote" });
    let result = if allowed { Ack::AlreadySettled } else { Ack::Recorded };
    assert!(frames.contains(&ToAdapter::Ack { id: offer.id, result }), "{frames:?}");
    assert!(frames.iter().any(|frame| json!(frame)["state"] == ask["state"]), "{frames:?}");
    assert_eq!(notices(&receiver, "ask.settled", 1).await[0].json()["data"]["state"], ask["state"]);
    for outcome in [with_card.outcome().await, with_link.outcome().await] {
        drop(if allowed { outcome.value() } else { outcome.declined() });
    }
    assert_eq!(shop.vendor.writes().len(), usize::from(allowed));
}

/// It never returns, or it panics, in everything.
struct Broken<const PANICS: bool>;

impl<const PANICS: bool> Broken<PANICS> {
    async fn fail(&self) -> Result<(), ChannelError> {
        if PANICS {
            fall();
        }
        std::future::pending().await
    }
}

impl<const PANICS: bool> Adapter for Broken<PANICS> {
    const NAME: &'static str = if PANICS { "panics" } else { "hangs" };

    fn applies(&self, _: &Ask) -> bool {
        true
    }

    async fn offer(&self, _: Offer) -> Result<(), ChannelError> {
        self.fail().await
    }

    async fn settled(&self, _: Arc<Ask>) -> Result<(), ChannelError> {
        self.fail().await
    }

    async fn listen(&self, _: Desk) -> Result<(), ChannelError> {
        self.fail().await
    }
}

/// A panic that prints nothing.
fn fall() -> ! {
    std::panic::resume_unwind(Box::new("a broken adapter"))
}

#[tokio::test]
async fn adapters_that_hang_or_panic_hold_up_no_other() {
    let scratch = tempfile::tempdir().unwrap();
    let crowd = |stage: &Stage, folder: Folder| {
        register(stage.graft(), Broken::<false>);
        register(stage.graft(), Broken::<true>);
        register(stage.graft(), folder);
    };
    // Shorter than a hung call is given, so nothing can have waited for one.
    let patience = std::time::Duration::from_secs(25);
    let kit = Kit { patience, ..Kit::new(env!("CARGO_BIN_EXE_graft"), Profile::Answers) };
    let report = kit.run(AtTheFolderWith(AtTheFolder(scratch.path().into()), crowd)).await.unwrap();
    assert!(report.passed(), "{report}");
}

/// The folder, but it panics once inside its actor and once in a task.
struct Shaky(Folder, [AtomicUsize; 2]);

impl Shaky {
    fn stumble(&self, place: usize) {
        if self.1[place].fetch_add(1, Ordering::SeqCst) == 0 {
            fall();
        }
    }
}

impl Adapter for Shaky {
    const NAME: &'static str = "shaky";

    fn applies(&self, ask: &Ask) -> bool {
        self.stumble(0);
        self.0.applies(ask)
    }

    async fn offer(&self, offer: Offer) -> Result<(), ChannelError> {
        self.stumble(1);
        self.0.offer(offer).await
    }

    async fn settled(&self, ask: Arc<Ask>) -> Result<(), ChannelError> {
        self.0.settled(ask).await
    }
}

#[tokio::test]
async fn an_adapter_that_panics_loses_no_ask() {
    let scratch = tempfile::tempdir().unwrap();
    let first_start = AtomicUsize::new(0);
    let shaky = |stage: &Stage, folder| {
        let starts = first_start.fetch_add(1, Ordering::SeqCst);
        register(stage.graft(), Shaky(folder, [starts.into(), starts.into()]));
    };
    assert_passes(Profile::Notifies, AtTheFolderWith(AtTheFolder(scratch.path().into()), shaky)).await;
}

/// The folder, but each ask changes while it is being offered.
struct Overtaken {
    folder: Folder,
    graft: OwnerHandle,
    offering: Mutex<HashSet<AskId>>,
    /// For each change, whether it came in the middle of its ask's offer.
    overlaps: Arc<Mutex<Vec<bool>>>,
}

impl Adapter for Overtaken {
    const NAME: &'static str = "overtaken";

    fn applies(&self, ask: &Ask) -> bool {
        self.folder.applies(ask)
    }

    async fn offer(&self, offer: Offer) -> Result<(), ChannelError> {
        self.offering.lock().unwrap().insert(offer.ask.id);
        self.graft.note_attempt(offer.ask.person_id, offer.ask.id, "The sign-in was closed.").await.ok();
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        self.offering.lock().unwrap().remove(&offer.ask.id);
        self.folder.offer(offer).await
    }

    async fn changed(&self, ask: Arc<Ask>) -> Result<(), ChannelError> {
        let overlaps = self.offering.lock().unwrap().contains(&ask.id);
        self.overlaps.lock().unwrap().push(overlaps);
        Ok(())
    }

    async fn settled(&self, ask: Arc<Ask>) -> Result<(), ChannelError> {
        self.folder.settled(ask).await
    }
}

#[tokio::test]
async fn a_change_waits_for_the_offer_of_its_ask() {
    let scratch = tempfile::tempdir().unwrap();
    let overlaps = Arc::new(Mutex::new(Vec::<bool>::new()));
    let overtaken = |stage: &Stage, folder: Folder| {
        let graft = stage.graft().owner_handle();
        let overlaps = Arc::clone(&overlaps);
        register(stage.graft(), Overtaken { folder, graft, offering: Mutex::default(), overlaps });
    };
    assert_passes(Profile::Notifies, AtTheFolderWith(AtTheFolder(scratch.path().into()), overtaken)).await;
    let overlaps = overlaps.lock().unwrap();
    assert!(!overlaps.is_empty() && !overlaps.contains(&true), "{overlaps:?}");
}
