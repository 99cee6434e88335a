//! A person's Telegram bot.

use axum::Json;
use axum::response::NoContent;
use graft_adapters::telegram::{BotStatus, Pairing};
use graft_storage::Timestamp;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Created, EmptyReply, JsonBody, Operator, Problem, Reply, Routes, created};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(get_telegram, add_telegram, remove_telegram)).routes(routes!(pair_telegram))
}

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TelegramBot {
    /// The bot's name in Telegram, without the `@`.
    username: String,
    /// `pairing`, `expired` or `paired`.
    #[schema(value_type = String)]
    state: &'static str,
    /// The first private chat that sends the bot `/start` and this code can answer your asks.
    pairing_code: Option<String>,
    /// A link that opens the chat and sends the code.
    pairing_url: Option<String>,
    pairing_expires_at: Option<Timestamp>,
    /// The Telegram user whose presses count.
    paired_with: Option<String>,
    /// Why the bot does not work just now.
    problem: Option<String>,
}

impl From<BotStatus> for TelegramBot {
    fn from(BotStatus { username, pairing, problem }: BotStatus) -> Self {
        let bot = Self { username, problem, ..Self::default() };
        match pairing {
            Pairing::Waiting { code, url, expires_at } => Self {
                state: "pairing",
                pairing_code: Some(code),
                pairing_url: Some(url),
                pairing_expires_at: Some(expires_at),
                ..bot
            },
            Pairing::Expired => Self { state: "expired", ..bot },
            Pairing::Paired { user } => Self { state: "paired", paired_with: Some(user), ..bot },
        }
    }
}

/// Show your Telegram bot
#[utoipa::path(get, path = "/telegram", tag = "channels", responses((status = 200, body = TelegramBot)))]
async fn get_telegram(me: Operator) -> Reply<TelegramBot> {
    let bot = me.app.telegram.status(me.person()).await?;
    Ok(Json(bot.ok_or_else(|| Problem::not_found("Telegram bot"))?.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewTelegramBot {
    /// The token that BotFather gave. It is never shown again.
    #[schema(value_type = String, format = Password)]
    token: SecretString,
}

/// Add or replace your bot
#[utoipa::path(post, path = "/telegram", tag = "channels", request_body = NewTelegramBot,
    responses((status = 201, body = TelegramBot)))]
async fn add_telegram(me: Operator, JsonBody(new): JsonBody<NewTelegramBot>) -> Created<TelegramBot> {
    created(me.app.telegram.add_bot(me.person(), &new.token).await?.into())
}

/// Pair another chat
///
/// It forgets the paired chat, and gives a new code.
#[utoipa::path(post, path = "/telegram/pairing", tag = "channels", responses((status = 200, body = TelegramBot)))]
async fn pair_telegram(me: Operator) -> Reply<TelegramBot> {
    Ok(Json(me.app.telegram.pair_anew(me.person()).await?.into()))
}

/// Remove your Telegram bot
#[utoipa::path(delete, path = "/telegram", tag = "channels", responses((status = 204)))]
async fn remove_telegram(me: Operator) -> EmptyReply {
    me.app.telegram.remove_bot(me.person()).await?;
    Ok(NoContent)
}
