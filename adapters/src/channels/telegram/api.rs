//! The client of the [Bot API](https://core.telegram.org/bots/api).
//!
//! The token is in the URL of each request, so every error leaves this file without its URL and without the token.

use std::time::Duration;

use graft_domain::text::one_line;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

/// How the Bot API is reached.
#[derive(Clone, Debug, Default)]
pub struct ApiConfig {
    /// Absent for Telegram's own server.
    pub url: Option<Url>,
    pub upstream_proxy: Option<Url>,
}

/// One bot's client. Clones share its connections.
#[derive(Clone)]
pub(super) struct Api {
    http: reqwest::Client,
    root: String,
    token: SecretString,
}

/// Why a request failed, in words for the owner.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum ApiError {
    /// The request did not leave.
    #[error("Telegram cannot be reached ({0}).")]
    Unreachable(String),
    /// The request may or may not have been carried out.
    #[error("Telegram gave no usable reply ({0}).")]
    NoReply(String),
    #[error("Telegram asked Graft to pause for {} s.", .0.as_secs())]
    RateLimited(Duration),
    #[error("Telegram does not accept this token. Get the bot's current one from @BotFather.")]
    BadToken,
    #[error(
        "Something else is polling this bot or has set its webhook, such as your agent, so presses may not reach \
         Graft. Make a bot for Graft alone with @BotFather."
    )]
    InUse,
    #[error("Telegram does not let the bot write to you ({0}). Open its chat and unblock it.")]
    Forbidden(String),
    /// An edit would have changed nothing.
    #[error("The message is already as it should be.")]
    NotModified,
    #[error("Telegram refused a request ({0}).")]
    Refused(String),
}

#[derive(Deserialize)]
pub(super) struct Update {
    pub(super) message: Option<Message>,
    pub(super) callback_query: Option<Press>,
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) message_id: i64,
    pub(super) chat: ChatInfo,
    pub(super) from: Option<User>,
    #[serde(default)]
    pub(super) text: String,
}

#[derive(Deserialize)]
pub(super) struct ChatInfo {
    pub(super) id: i64,
    #[serde(rename = "type")]
    pub(super) kind: String,
}

#[derive(Deserialize)]
pub(super) struct User {
    pub(super) id: i64,
    #[serde(default)]
    pub(super) first_name: String,
    pub(super) username: Option<String>,
}

/// A press of a button, which the Bot API calls a callback query.
#[derive(Deserialize)]
pub(super) struct Press {
    pub(super) id: String,
    pub(super) from: User,
    pub(super) message: Option<Message>,
    #[serde(default)]
    pub(super) data: String,
}

impl Api {
    pub(super) fn new(config: &ApiConfig, token: SecretString) -> Result<Self, ApiError> {
        let unusable = |error: reqwest::Error| ApiError::Unreachable(error.without_url().to_string());
        let root = config.url.as_ref().map_or(TELEGRAMS_OWN, Url::as_str).trim_end_matches('/').to_owned();
        // A redirect would carry the token to another host.
        let mut http = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        if let Some(url) = &config.upstream_proxy {
            let direct = reqwest::NoProxy::from_string("localhost,127.0.0.0/8,::1");
            http = http.proxy(reqwest::Proxy::all(url.as_str()).map_err(unusable)?.no_proxy(direct));
        }
        Ok(Self { http: http.connect_timeout(PATIENCE / 2).build().map_err(unusable)?, root, token })
    }

    /// Calls a method. A long poll may take as much longer as its `timeout` parameter says.
    pub(super) async fn call<T: DeserializeOwned>(&self, method: &str, parameters: &Value) -> Result<T, ApiError> {
        let url = format!("{}/bot{}/{method}", self.root, self.token.expose_secret());
        let timeout = PATIENCE + Duration::from_secs(parameters["timeout"].as_u64().unwrap_or(0));
        let sent = self.http.post(url).json(parameters).timeout(timeout).send().await;
        let response = sent.map_err(|error| self.transport_error(error))?;
        let status = response.status().as_u16();
        let body = response.bytes().await.map_err(|error| self.transport_error(error))?;
        let mut reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        if status == 200 && reply["ok"] == true {
            let result = serde_json::from_value(reply["result"].take());
            return result.map_err(|_| ApiError::NoReply("it is not in the Bot API's form".to_owned()));
        }
        let said = reply["description"].as_str().map_or_else(|| format!("status {status}"), |it| self.safe(it));
        Err(match status {
            400 if said.contains("message is not modified") => ApiError::NotModified,
            400 => ApiError::Refused(said),
            401 | 404 if reply["ok"] == false => ApiError::BadToken,
            403 if reply["ok"] == false => ApiError::Forbidden(said),
            409 => ApiError::InUse,
            429 => {
                let seconds = reply["parameters"]["retry_after"].as_u64().unwrap_or(5);
                ApiError::RateLimited(Duration::from_secs(seconds.clamp(1, 24 * 3600)))
            }
            300..500 => ApiError::Unreachable(format!("{said}; check GRAFT_TELEGRAM_API_URL")),
            _ => ApiError::NoReply(said),
        })
    }

    fn transport_error(&self, error: reqwest::Error) -> ApiError {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let cause = self.safe(&causes.last().map(ToString::to_string).unwrap_or_default());
        if error.is_connect() { ApiError::Unreachable(cause) } else { ApiError::NoReply(cause) }
    }

    /// Makes a server's words safe to store and show. They may quote the URL, with the token's colon encoded.
    fn safe(&self, words: &str) -> String {
        let secret = self.token.expose_secret().rsplit(':').next().unwrap_or_default();
        one_line(&words.replace(secret, "[redacted]"), 200)
    }
}

const TELEGRAMS_OWN: &str = "https://api.telegram.org";
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
