//! Adding, pairing and removing a person's bot.

use graft_actors::Error;
use graft_domain::{PersonId, Timestamp};
use graft_storage::StoreError;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::adapter::Telegram;
use super::api::{Api, ApiError, User};
use super::state::{CHANNEL, State};

/// A bot as its owner sees it.
#[derive(Clone, Debug)]
pub struct BotStatus {
    /// The bot's name in Telegram, without the `@`.
    pub username: String,
    pub pairing: Pairing,
    /// Why the bot does not work just now.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pairing {
    /// The first private chat that sends `/start` with the code is the owner's. Opening `url` sends that.
    Waiting {
        code: String,
        url: String,
        expires_at: Timestamp,
    },
    Expired,
    Paired {
        user: String,
    },
}

impl Telegram {
    /// Checks a token with Telegram, and stores its bot in place of any that the person had.
    pub async fn add_bot(&self, person: PersonId, pasted: &SecretString) -> Result<BotStatus, Error> {
        let token = token_in(pasted.expose_secret()).ok_or_else(|| Error::invalid("token", NOT_A_TOKEN))?;
        let me = self.identify(token).await.map_err(|error| match error {
            ApiError::InUse => Error::Conflict(error.to_string()),
            _ => Error::invalid("token", error.to_string()),
        })?;
        for other in self.graft.read().people_with_adapter_state(CHANNEL).await? {
            if other != person && self.state(other).await?.is_some_and(|state| state.bot_id == me.id) {
                return Err(Error::Conflict("Another account of this Graft has that bot. Make your own.".to_owned()));
            }
        }
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
        let username = me.username.unwrap_or_default().chars().filter(is_plain).collect();
        let now = self.graft.now();
        let new = State::new(token.to_owned(), me.id, username, now);
        self.graft.change_state(CHANNEL, person, |state| Ok(status(state.insert(new), now))).await
    }

    /// Forgets the paired chat, and makes a new code.
    pub async fn pair_anew(&self, person: PersonId) -> Result<BotStatus, Error> {
        let now = self.graft.now();
        let renew = |state: &mut Option<State>| {
            let old = state.take().ok_or(NO_BOT)?;
            Ok(status(state.insert(State::new(old.token, old.bot_id, old.username, now)), now))
        };
        self.graft.change_state(CHANNEL, person, renew).await
    }

    /// Forgets the bot and its token.
    pub async fn remove_bot(&self, person: PersonId) -> Result<(), Error> {
        self.graft.change_state(CHANNEL, person, |state: &mut Option<State>| state.take().map(drop).ok_or(NO_BOT)).await
    }

    /// Returns the person's bot, if they have one.
    pub async fn status(&self, person: PersonId) -> Result<Option<BotStatus>, StoreError> {
        Ok(self.state(person).await?.map(|state| status(&state, self.graft.now())))
    }

    async fn state(&self, person: PersonId) -> Result<Option<State>, StoreError> {
        self.graft.read().adapter_state(CHANNEL, person).await
    }

    async fn identify(&self, token: &str) -> Result<User, ApiError> {
        let api = Api::new(&self.config, token.into())?;
        let me = api.call("getMe", &json!({})).await?;
        // A webhook belongs to another program, so it is left alone, and the bot cannot be polled.
        let webhook: Value = api.call("getWebhookInfo", &json!({})).await?;
        if webhook["url"].as_str().is_some_and(|url| !url.is_empty()) { Err(ApiError::InUse) } else { Ok(me) }
    }
}

fn status(state: &State, now: Timestamp) -> BotStatus {
    let pairing = match &state.chat {
        Some(chat) => Pairing::Paired { user: chat.user_name.clone() },
        None if state.awaits_code(now) => Pairing::Waiting {
            code: state.code.clone(),
            url: format!("https://t.me/{}?start={}", state.username, state.code),
            expires_at: state.code_expires_at,
        },
        None => Pairing::Expired,
    };
    let problem = state.poll_problem.clone().or_else(|| state.write_problem.clone());
    BotStatus { username: state.username.clone(), pairing, problem }
}

/// Finds the token in what was pasted, which may be BotFather's whole message or a URL of the API.
fn token_in(pasted: &str) -> Option<&str> {
    let words = pasted.split(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, ':' | '_' | '-')));
    words.filter_map(|word| word.rsplit_once(':').map(|parts| (word, parts))).find_map(|(word, (before, secret))| {
        let start = before.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        (start < before.len() && (20..=80).contains(&secret.len())).then(|| &word[start..])
    })
}

const NO_BOT: Error = Error::NotFound("Telegram bot");
const NOT_A_TOKEN: &str =
    "That is not a bot's token. @BotFather gives one as digits, a colon and about 35 more characters.";
