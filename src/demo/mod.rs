//! `graft demo`: a throw-away server, a sample shop, and a scripted agent whose asks take the real path.

mod agent;
mod shop;

use clap::Args;
use graft_storage::random_token;
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use self::agent::Agent;
use self::shop::Shop;
use crate::commands::Client;
use crate::error::{About, Result};
use crate::output::{cell, remark, say};
use crate::serve::Server;
use crate::settings::{self, Source, limits, log, network, store};

#[derive(Args)]
pub struct Demo {
    /// The loopback port [default: a free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
}

pub async fn main(Demo { port }: Demo) -> Result {
    // Closing the terminal must delete the folder too.
    let mut hangup = signal(SignalKind::hangup())?;
    let folder = tempfile::Builder::new().prefix("graft-demo-").tempdir().about("cannot make a temporary folder")?;
    let shop = Shop::start().await?;
    let password = random_token("")[..12].to_owned();
    let source = Source::only([
        (network::LISTEN, port.to_string()),
        (network::PRIVATE_HOSTS, shop.address.to_string()),
        (store::DATA_DIR, folder.path().join("data").display().to_string()),
        (store::ADMIN_EMAIL, EMAIL.to_owned()),
        (store::ADMIN_PASSWORD, password.clone()),
        // The wait is short, so that the link shows at once. The agent then calls again.
        (limits::APPROVAL_WAIT, "2".to_owned()),
        (log::LEVEL, "warn".to_owned()),
    ]);
    settings::log::start(&source)?;
    let server = Server::start(&source).await?;
    let graft = server.app.graft.clone();
    say(&format!(
        "A throw-away Graft, with a sample shop and a sample agent. Ctrl-C ends it and deletes its data.\n\n    \
         Open      {}\n    Email     {EMAIL}\n    Password  {password}\n",
        graft.url("/pending"),
    ));
    tokio::spawn(async move {
        let played = async { furnish(&graft.settings().public_url, &password, &shop).await?.play(&shop).await }.await;
        match played {
            Err(error) if !graft.closing().is_cancelled() => remark(&format!("The sample agent stopped: {error}")),
            _ => {}
        }
    });
    tokio::select! {
        ended = server.run() => ended,
        _ = hangup.recv() => Ok(()),
    }
}

/// Does through the operator API what an owner would: an agent, a connection and three tools.
async fn furnish(url: &url::Url, password: &str, shop: &Shop) -> Result<Agent> {
    let sign_in = json!({ "email": EMAIL, "password": password, "name": "Demo set-up" });
    let token = cell(&Client::new(url.clone(), None, false)?.post(&["tokens"], sign_in).await?["token"]);
    let owner = Client::new(url.clone(), Some(token.into()), false)?;
    let agent = owner.post(&["agents"], json!({ "name": "Sample agent" })).await?;
    let connection = json!({
        "vendor": "shop", "displayName": "Sample shop", "primaryHost": shop.url(), "scheme": "bearer",
        "secrets": { "token": shop.key },
    });
    let connection = owner.post(&["connections"], connection).await?;
    for mut tool in tools() {
        tool["vendor"] = json!("shop");
        tool["connectionId"] = connection["id"].clone();
        tool["promoteFor"] = json!([agent["id"]]);
        owner.post(&["tools"], tool).await?;
    }
    Agent::new(url, cell(&agent["token"]))
}

fn tools() -> [Value; 3] {
    let tool = |name: &str, description: &str, source: &str, properties: Value| {
        let required: Vec<_> = properties.as_object().into_iter().flat_map(|all| all.keys()).collect();
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        json!({ "name": name, "description": description, "inputSchema": schema, "files": { "index.ts": source } })
    };
    let order = json!({ "item": { "type": "string" }, "quantity": { "type": "integer", "minimum": 1 } });
    [
        tool("list-orders", "Lists the open orders.", include_str!("list-orders.ts"), json!({})),
        tool("create-order", "Places an order for one item.", include_str!("create-order.ts"), order),
        tool(
            "cancel-order",
            "Cancels an order.",
            include_str!("cancel-order.ts"),
            json!({ "id": { "type": "integer" } }),
        ),
    ]
}

const EMAIL: &str = "demo@example.com";
