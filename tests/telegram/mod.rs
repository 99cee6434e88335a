//! The Telegram channel, against a loopback Bot API.

mod answers;
pub mod bot_api;
mod faults;
mod kit;
mod library;
mod messages;
mod pairing;

use self::bot_api::{Bot, BotApi, Message, Mishap, OWNER, STRANGER};
use crate::support::*;

/// A server whose admin has paired a bot, and an agent with `acme__create` and `acme__delete`.
struct Phone {
    server: Server,
    api: BotApi,
    bot: Bot,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    mcp: Mcp,
}

impl Phone {
    async fn paired() -> Self {
        Self::on(Server::builder()).await
    }

    async fn on(settings: ServerBuilder) -> Self {
        let (api, server) = start(settings).await;
        let bot = api.bot(1001);
        pair(&server, &bot).await;
        let vendor = Vendor::start().await;
        let agent = server.agent("openclaw").await;
        let connection = server.connection("acme", &vendor.url).await;
        for (name, method) in [("create", "POST"), ("delete", "DELETE")] {
            server.tool(&connection, name, &module(method, "/orders"), &[&agent]).await;
        }
        let mcp = agent.connect().await;
        Self { server, api, bot, vendor, agent, connection, mcp }
    }

    /// Calls `acme__create`, and gives the id of its ask.
    async fn ask(&self, item: &str) -> String {
        self.mcp.call(CREATE, json!({ "item": item })).await.awaiting().id
    }

    async fn state_of(&self, ask: &str) -> String {
        text(&self.server.get(&format!("/asks/{ask}")).await.ok()["state"])
    }

    /// The items that the vendor has been sent, in order.
    fn items(&self) -> Vec<String> {
        self.vendor.writes().iter().map(|write| text(&write.json()["item"])).collect()
    }
}

/// A server that knows no Bot API but the stand-in.
async fn start(settings: ServerBuilder) -> (BotApi, Server) {
    let api = BotApi::start().await;
    let server = settings.env("GRAFT_TELEGRAM_API_URL", api.url()).env("GRAFT_LOG", "debug").start().await;
    (api, server)
}

pub async fn pair(person: &Operator, bot: &Bot) {
    let added = person.post("/telegram", json!({ "token": bot.token })).await.ok();
    bot.hears(OWNER, &format!("/start {}", text(&added["pairingCode"])));
    status_with(person, "state", "paired").await;
}

/// Waits until a field of the bot's status holds these words.
async fn status_with(person: &Operator, field: &str, words: &str) -> Value {
    eventually(&format!("{words:?} in the bot's {field}"), async || {
        let status = person.get("/telegram").await.ok();
        status[field].as_str().is_some_and(|text| text.contains(words)).then_some(status)
    })
    .await
}

const CREATE: &str = "acme__create";
const OUT_OF_DATE: &str = "This is settled or out of date, so nothing was recorded.";
