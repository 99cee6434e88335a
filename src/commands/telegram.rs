//! `graft telegram`.

use clap::Subcommand;
use secrecy::ExposeSecret as _;
use serde_json::{Value, json};

use super::{Client, prompt};
use crate::error::Result;
use crate::output::{cell, time};

#[derive(Subcommand)]
pub enum Command {
    /// Add a bot from @BotFather
    ///
    /// Its token is asked for, or read from stdin.
    Add,
    /// Show its pairing and any problem
    Show,
    /// Pair another chat
    ///
    /// It forgets the paired chat, and makes a new code.
    Pair,
    /// Forget the bot
    Remove,
}

pub async fn run(command: Command, client: &Client) -> Result {
    let bot = match command {
        Command::Add => {
            let token = prompt::password("The bot's token")?;
            client.post(&["telegram"], json!({ "token": token.expose_secret() })).await?
        }
        Command::Show => client.get(&["telegram"]).await?,
        Command::Pair => client.post(&["telegram", "pairing"], json!({})).await?,
        Command::Remove => {
            client.show(&client.delete(&["telegram"]).await?, "Removed the bot.");
            return Ok(());
        }
    };
    client.show(&bot, &describe(&bot));
    Ok(())
}

fn describe(bot: &Value) -> String {
    let name = cell(&bot["username"]);
    let state = match bot["state"].as_str() {
        Some("paired") => format!("@{name} is paired with {}.", cell(&bot["pairedWith"])),
        Some("pairing") => format!(
            "Open {} and press Start, or send @{name} this before {}:\n\n    /start {}",
            cell(&bot["pairingUrl"]),
            time(&bot["pairingExpiresAt"]),
            cell(&bot["pairingCode"])
        ),
        _ => format!("@{name} is not paired, and its code has expired. `graft telegram pair` makes another."),
    };
    bot["problem"].as_str().into_iter().fold(state, |state, problem| format!("{state}\nProblem: {problem}"))
}
