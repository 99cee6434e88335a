//! `graft webhook`.

use clap::{Args, Subcommand};
use secrecy::ExposeSecret as _;
use serde_json::{Value, json};

use super::client::Client;
use super::prompt;
use crate::error::Result;
use crate::output::{cell, facts};

#[derive(Subcommand)]
pub enum Command {
    /// List your webhooks
    #[command(alias = "ls")]
    List,
    /// Add a webhook
    ///
    /// Its URL may be a secret, so it is asked for, or read from stdin.
    #[command(alias = "create")]
    Add {
        /// Signed JSON as in Standard Webhooks, or a message for ntfy
        #[arg(long, ignore_case = true, value_parser = ["standard", "ntfy"], default_value = "standard")]
        format: String,
        #[command(flatten)]
        details: Details,
    },
    /// Change a webhook
    Edit {
        /// The webhook's name or id
        webhook: String,
        /// Ask for a new URL, or read it from stdin
        #[arg(long)]
        url: bool,
        /// Send no bearer token any more
        #[arg(long, conflicts_with = "token")]
        no_token: bool,
        #[command(flatten)]
        details: Details,
    },
    /// Send a test notice
    Test {
        /// The webhook's name or id
        webhook: String,
    },
    /// Remove a webhook
    #[command(aliases = ["rm", "delete"])]
    Remove {
        /// The webhook's name or id
        webhook: String,
    },
}

#[derive(Args)]
pub struct Details {
    /// What lists call it [default: the URL's host]
    #[arg(long)]
    name: Option<String>,
    /// Ask for a bearer token, or read it from stdin, after the URL
    #[arg(long)]
    token: bool,
    /// `all`, or the agents whose asks it is told of, between commas
    #[arg(long, value_delimiter = ',')]
    agents: Vec<String>,
}

pub async fn run(command: Command, client: &Client) -> Result {
    match command {
        Command::List => list(client).await?,
        Command::Add { format, details } => {
            let mut body = details.body(client, true).await?;
            body["format"] = format.to_lowercase().into();
            let made = client.post(&["webhooks"], body).await?;
            let note = if made["secret"].is_string() { "\n\nThe signing secret is shown only this once." } else { "" };
            client.show(&made, &(described(&made) + note));
        }
        Command::Edit { webhook, url, no_token, details } => {
            let id = client.webhook_id(&webhook).await?;
            let mut body = details.body(client, url).await?;
            if no_token {
                body["token"] = "".into();
            }
            let changed = client.patch(&["webhooks", &id], body).await?;
            client.show(&changed, &described(&changed));
        }
        Command::Test { webhook } => {
            let id = client.webhook_id(&webhook).await?;
            client.show_delivery(&client.post(&["webhooks", &id, "test"], json!({})).await?)?;
        }
        Command::Remove { webhook } => {
            let id = client.webhook_id(&webhook).await?;
            client.show(&client.delete(&["channels", &id]).await?, &format!("Removed {webhook}."));
        }
    }
    Ok(())
}

impl Details {
    async fn body(self, client: &Client, with_url: bool) -> Result<Value> {
        let mut body = json!({ "name": self.name });
        match &self.agents[..] {
            [] => {}
            [word] if word.eq_ignore_ascii_case("all") => body["agents"] = "all".into(),
            agents => {
                let mut ids = Vec::new();
                for agent in agents {
                    ids.push(client.agent_id(agent).await?);
                }
                body["agents"] = ids.into();
            }
        }
        let asked: Vec<_> = with_url.then_some("url").into_iter().chain(self.token.then_some("token")).collect();
        for (field, secret) in asked.iter().zip(prompt::secrets(&asked)?) {
            body[*field] = secret.expose_secret().into();
        }
        Ok(body)
    }
}

async fn list(client: &Client) -> Result {
    client.show_list(
        &client.webhooks().await?,
        &[
            ("NAME", &|webhook| cell(&webhook["name"])),
            ("FORMAT", &|webhook| cell(&webhook["format"])),
            ("ORIGIN", &|webhook| cell(&webhook["origin"])),
            ("LAST NOTICE", &|webhook| cell(&webhook["lastDelivery"]["message"])),
            ("ID", &|webhook| cell(&webhook["id"])),
        ],
        "No webhooks yet. Add one with `graft webhook add`.",
    );
    Ok(())
}

fn described(webhook: &Value) -> String {
    let rows =
        [("Name", "name"), ("Id", "id"), ("Format", "format"), ("Origin", "origin"), ("Signing secret", "secret")];
    facts(rows.map(|(label, field)| (label, cell(&webhook[field]))))
}
