//! A stand-in for the [Bot API](https://core.telegram.org/bots/api) that keeps to Telegram's documented limits.
//!
//! It refuses what Telegram refuses, in the words of Telegram's own server. A request that breaks a limit is also
//! noted as a fault, which fails the test when the bot is dropped.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use graft_domain::text::width;
use tokio::time::{Instant, sleep};

use crate::support::*;

pub const OWNER: i64 = 7_000_000_001;
pub const STRANGER: i64 = 7_000_000_002;

/// The server. It refuses every token but those of its [`Self::bot`]s.
pub struct BotApi(Vendor);

/// One bot, and the users who talk to it.
pub struct Bot {
    pub token: String,
    state: Arc<Mutex<State>>,
}

/// A message as a user's app shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub id: i64,
    pub chat: i64,
    pub text: String,
    pub entities: Value,
    /// Each button's label and data.
    pub buttons: Vec<(String, String)>,
    pub has_previews: bool,
    is_the_bots: bool,
}

/// What goes wrong with the next `sendMessage`.
pub enum Mishap {
    TooManyRequests {
        seconds: u64,
    },
    /// The message arrives, and a gateway answers 502.
    ReplyLost,
    /// The message arrives, and no reply ever comes.
    Hang,
}

#[derive(Default)]
struct State {
    id: i64,
    messages: Vec<Message>,
    last_message_id: i64,
    /// A bot can write only to users who have written to it.
    chats: HashSet<i64>,
    updates: Vec<Value>,
    last_update_id: i64,
    /// The number of the newest waiting poll. An older one ends with a 409.
    newest_poll: usize,
    conflicts: usize,
    webhook: String,
    /// What the user was told after each press, once the bot has answered it.
    presses: HashMap<String, Option<String>>,
    next_write: HashMap<i64, Instant>,
    mishaps: VecDeque<Mishap>,
    is_down: bool,
    is_blocked: bool,
    writes_while_down: usize,
    faults: Vec<String>,
}

struct Refusal(u16, String);

impl BotApi {
    pub async fn start() -> Self {
        let server = Vendor::start().await;
        server.on("*", "*", |_| Refusal(401, "Unauthorized".to_owned()));
        Self(server)
    }

    pub fn url(&self) -> &str {
        &self.0.url
    }

    pub fn request_count(&self) -> usize {
        self.0.requests().len()
    }

    /// Makes a bot, as BotFather would.
    pub fn bot(&self, id: i64) -> Bot {
        let token = format!("{id}:{:.35}", graft_storage::random_token("AA-_"));
        let state = Arc::new(Mutex::new(State { id, ..State::default() }));
        let served = Arc::clone(&state);
        self.0.on_async("*", &format!("/bot{token}/*"), move |request| serve(Arc::clone(&served), request));
        Bot { token, state }
    }
}

impl Bot {
    /// A user writes in their private chat with the bot.
    pub fn hears(&self, user: i64, text: &str) {
        self.hears_in(user, user, text);
    }

    /// A user writes in a chat. A group has a negative id.
    pub fn hears_in(&self, chat: i64, user: i64, text: &str) {
        let mut state = self.state();
        state.chats.insert(chat);
        let message = Message {
            id: state.new_message_id(),
            chat,
            text: text.to_owned(),
            entities: json!([]),
            buttons: Vec::new(),
            has_previews: false,
            is_the_bots: false,
        };
        state.push("message", message.json(person(user)));
        state.messages.push(message);
    }

    /// Presses a button of a message as it was when it was read, and waits for what the bot tells the user.
    pub async fn press(&self, user: i64, message: &Message, label: &str) -> String {
        let press = self.send_press(user, message, message.button(label));
        self.answer_to(&press).await
    }

    /// Sends a press with any data, as a user's app can, and gives its id.
    pub fn send_press(&self, user: i64, message: &Message, data: &str) -> String {
        let mut state = self.state();
        let id = format!("press-{}", state.presses.len());
        let message = message.json(state.me());
        let press = json!({ "id": id, "from": person(user), "chat_instance": "1", "message": message, "data": data });
        state.push("callback_query", press);
        state.presses.insert(id.clone(), None);
        id
    }

    pub async fn answer_to(&self, press: &str) -> String {
        eventually("the press to be answered", async || self.state().presses[press].clone()).await
    }

    /// The bot's messages in a chat, oldest first.
    pub fn sent_to(&self, chat: i64) -> Vec<Message> {
        self.state().messages.iter().filter(|message| message.is_the_bots && message.chat == chat).cloned().collect()
    }

    /// Those of its messages to the owner that show asks.
    pub fn asks(&self) -> Vec<Message> {
        self.sent_to(OWNER).into_iter().filter(|message| message.text.contains("/pending/")).collect()
    }

    /// Waits for a message to the owner that holds all of these words.
    pub async fn shows(&self, words: &[&str]) -> Message {
        let find = || self.sent_to(OWNER).into_iter().rfind(|it| words.iter().all(|word| it.text.contains(word)));
        let found = tokio::time::timeout(PATIENCE / 4 * 3, eventually("a message", async || find())).await;
        found.unwrap_or_else(|_| panic!("no message holds {words:?}: {:#?}", self.sent_to(OWNER)))
    }

    /// The owner deletes a message.
    pub fn delete(&self, message: &Message) {
        self.state().messages.retain(|other| other.id != message.id);
    }

    pub fn next_send_meets(&self, mishap: Mishap) {
        self.state().mishaps.push_back(mishap);
    }

    /// While it is down, a gateway answers 502 and quotes the URL, with the token in it.
    pub fn set_down(&self, is_down: bool) {
        self.state().is_down = is_down;
    }

    pub fn set_blocked(&self, is_blocked: bool) {
        self.state().is_blocked = is_blocked;
    }

    pub fn set_webhook(&self, url: &str) {
        self.state().webhook = url.to_owned();
    }

    pub fn writes_while_down(&self) -> usize {
        self.state().writes_while_down
    }

    pub fn has_been_polled(&self) -> bool {
        self.state().newest_poll > 0
    }

    /// How many polls another poll has cut off.
    pub fn conflicts(&self) -> usize {
        self.state().conflicts
    }

    /// Takes the broken limits, for a test that breaks them on purpose.
    pub fn take_faults(&self) -> Vec<String> {
        std::mem::take(&mut self.state().faults)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for Bot {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.take_faults(), [""; 0], "requests broke Telegram's limits");
        }
    }
}

impl Message {
    #[track_caller]
    pub fn button(&self, label: &str) -> &str {
        let found = self.buttons.iter().find(|(own, _)| own == label);
        &found.unwrap_or_else(|| panic!("no button {label:?} on {self:#?}")).1
    }

    pub fn labels(&self) -> Vec<&str> {
        self.buttons.iter().map(|(label, _)| label.as_str()).collect()
    }

    /// The text outside `code` and `pre`, where Telegram makes links, mentions and commands of what looks like one.
    pub fn live_text(&self) -> String {
        let mut units: Vec<_> = self.text.encode_utf16().collect();
        for entity in self.entities.as_array().unwrap().iter().filter(|it| it["type"] == "code" || it["type"] == "pre")
        {
            let [offset, length] = ["offset", "length"].map(|name| entity[name].as_u64().unwrap() as usize);
            units[offset..offset + length].fill(u16::from(b' '));
        }
        String::from_utf16(&units).unwrap()
    }

    fn json(&self, from: Value) -> Value {
        let chat = json!({ "id": self.chat, "type": if self.chat < 0 { "group" } else { "private" } });
        json!({ "message_id": self.id, "date": 1_800_000_000, "chat": chat, "from": from, "text": self.text })
    }
}

impl State {
    fn me(&self) -> Value {
        json!({ "id": self.id, "is_bot": true, "first_name": "Graft", "username": format!("graft{}_bot", self.id) })
    }

    fn new_message_id(&mut self) -> i64 {
        self.last_message_id += 1;
        self.last_message_id
    }

    fn push(&mut self, kind: &str, content: Value) {
        self.last_update_id += 1;
        self.updates.push(json!({ "update_id": self.last_update_id, kind: content }));
    }

    fn fault(&mut self, status: u16, words: &str) -> Refusal {
        self.faults.push(words.to_owned());
        Refusal(status, words.to_owned())
    }

    fn call(&mut self, method: &str, parameters: &Value) -> Result<Value, Refusal> {
        match method {
            "getme" => Ok(self.me()),
            "getwebhookinfo" => Ok(json!({
                "url": self.webhook, "has_custom_certificate": false, "pending_update_count": self.updates.len(),
            })),
            "deletewebhook" => {
                self.webhook.clear();
                Ok(json!(true))
            }
            "sendmessage" => {
                let message = self.checked_message(parameters)?;
                let message = Message { id: self.new_message_id(), ..message };
                self.messages.push(message.clone());
                Ok(message.json(self.me()))
            }
            "editmessagetext" => self.edit(parameters),
            "answercallbackquery" => self.answer_press(parameters),
            _ => Err(self.fault(404, "Not Found")),
        }
    }

    fn edit(&mut self, parameters: &Value) -> Result<Value, Refusal> {
        let new = self.checked_message(parameters)?;
        let me = self.me();
        let refusal = match self.messages.iter_mut().find(|old| old.id == new.id && old.chat == new.chat) {
            None => "message to edit not found",
            Some(old) if !old.is_the_bots => "message can't be edited",
            Some(old) if *old == new => {
                "message is not modified: specified new message content and reply markup are exactly the same as a \
                 current content and reply markup of the message"
            }
            Some(old) => {
                *old = new;
                return Ok(old.json(me));
            }
        };
        Err(Refusal(400, format!("Bad Request: {refusal}")))
    }

    fn answer_press(&mut self, parameters: &Value) -> Result<Value, Refusal> {
        let text = parameters["text"].as_str().unwrap_or_default();
        if width(text) > 200 {
            return Err(self.fault(400, "Bad Request: MESSAGE_TOO_LONG"));
        }
        let unknown = "Bad Request: query is too old and response timeout expired or query ID is invalid";
        let press = parameters["callback_query_id"].as_str().and_then(|id| self.presses.get_mut(id));
        *press.filter(|answer| answer.is_none()).ok_or(Refusal(400, unknown.to_owned()))? = Some(text.to_owned());
        Ok(json!(true))
    }

    /// Checks the chat, its rate of one message a second, and the content.
    fn checked_message(&mut self, parameters: &Value) -> Result<Message, Refusal> {
        let Some(chat) = parameters["chat_id"].as_i64().filter(|chat| self.chats.contains(chat)) else {
            return Err(self.fault(400, "Bad Request: chat not found"));
        };
        if self.is_blocked {
            return Err(Refusal(403, "Forbidden: bot was blocked by the user".to_owned()));
        }
        let wait = self.next_write.get(&chat).map(|due| due.saturating_duration_since(Instant::now()));
        if let Some(wait) = wait.filter(|wait| !wait.is_zero()) {
            return Err(self.fault(429, &format!("Too Many Requests: retry after {}", wait.as_secs() + 1)));
        }
        let text = parameters["text"].as_str().unwrap_or_default();
        let entities = parameters["entities"].as_array().cloned().unwrap_or_default();
        let rows = parameters["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
        let of = |button: &Value, name: &str| button[name].as_str().unwrap_or_default().to_owned();
        let buttons = rows.flat_map(|row| row.as_array().unwrap()).map(|it| (of(it, "text"), of(it, "callback_data")));
        let buttons: Vec<_> = buttons.collect();
        let lies_in_text = |entity: &Value| {
            let place = entity["offset"].as_u64().zip(entity["length"].as_u64());
            place.is_some_and(|(offset, length)| length > 0 && offset + length <= width(text) as u64)
        };
        let checks = [
            (!text.trim().is_empty(), "message text is empty"),
            (width(text) <= 4096, "message is too long"),
            (parameters["parse_mode"].is_null(), "unsupported parse_mode"),
            (entities.len() <= 100, "ENTITIES_TOO_LONG"),
            (entities.iter().all(lies_in_text), "can't parse MessageEntity"),
            (buttons.iter().all(|(_, data)| (1..=64).contains(&data.len())), "BUTTON_DATA_INVALID"),
            (buttons.len() <= 100, "reply markup is too long"),
        ];
        if let Some((_, words)) = checks.iter().find(|(holds, _)| !holds) {
            return Err(self.fault(400, &format!("Bad Request: {words}")));
        }
        self.next_write.insert(chat, Instant::now() + Duration::from_secs(1));
        Ok(Message {
            id: parameters["message_id"].as_i64().unwrap_or_default(),
            chat,
            text: text.to_owned(),
            entities: entities.into(),
            buttons,
            has_previews: parameters["link_preview_options"]["is_disabled"] != true,
            is_the_bots: true,
        })
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, description) = self;
        let mut body = json!({ "ok": false, "error_code": status, "description": description });
        if let Some((_, seconds)) = description.split_once("retry after ") {
            body["parameters"] = json!({ "retry_after": seconds.parse::<u64>().unwrap() });
        }
        (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
    }
}

async fn serve(state: Arc<Mutex<State>>, request: Recorded) -> Result<Json<Value>, Refusal> {
    let method = request.path.rsplit('/').next().unwrap().to_lowercase();
    let parameters = parameters_of(&request);
    let bad_gateway = Refusal(502, format!("Bad Gateway for {}", request.path));
    let (result, mishap) = if method == "getupdates" {
        (poll(&state, &parameters).await?.ok_or(bad_gateway)?, None)
    } else {
        let mut state = state.lock().unwrap();
        if state.is_down {
            state.writes_while_down += 1;
            return Err(bad_gateway);
        }
        let mishap = if method == "sendmessage" { state.mishaps.pop_front() } else { None };
        if let Some(Mishap::TooManyRequests { seconds }) = mishap {
            state.next_write.insert(OWNER, Instant::now() + Duration::from_secs(seconds));
            return Err(Refusal(429, format!("Too Many Requests: retry after {seconds}")));
        }
        (state.call(&method, &parameters)?, mishap)
    };
    match mishap {
        Some(Mishap::Hang) => std::future::pending().await,
        Some(_) => Err(Refusal(502, "Bad Gateway".to_owned())),
        None => Ok(Json(json!({ "ok": true, "result": result }))),
    }
}

/// Waits for updates. It gives `None` if the server is down.
async fn poll(state: &Mutex<State>, parameters: &Value) -> Result<Option<Value>, Refusal> {
    let end = Instant::now() + Duration::from_secs(parameters["timeout"].as_u64().unwrap_or(0).min(50));
    let limit = parameters["limit"].as_u64().unwrap_or(100).clamp(1, 100) as usize;
    let mut number = None;
    loop {
        {
            let mut state = state.lock().unwrap();
            if state.is_down {
                return Ok(None);
            } else if !state.webhook.is_empty() {
                return Err(Refusal(409, "Conflict: can't use getUpdates method while webhook is active".to_owned()));
            } else if number.is_some_and(|number| number != state.newest_poll) {
                state.conflicts += 1;
                return Err(Refusal(409, "Conflict: terminated by other getUpdates request".to_owned()));
            }
            state.updates.retain(|update| update["update_id"].as_i64() >= parameters["offset"].as_i64());
            if !state.updates.is_empty() || end <= Instant::now() {
                return Ok(Some(state.updates.iter().take(limit).cloned().collect()));
            }
            if number.is_none() {
                state.newest_poll += 1;
                number = Some(state.newest_poll);
            }
        }
        sleep(Duration::from_millis(20)).await;
    }
}

/// Parameters come as JSON, or as a form or a query whose numbers and objects are JSON text.
fn parameters_of(request: &Recorded) -> Value {
    if request.header("content-type").is_some_and(|kind| kind.contains("json")) {
        return request.json();
    }
    let pairs = url::form_urlencoded::parse(&request.body).chain(url::form_urlencoded::parse(request.query.as_bytes()));
    let typed = pairs.map(|(name, value)| {
        let parsed = serde_json::from_str(&value).ok().filter(|_| name != "text");
        (name.into_owned(), parsed.unwrap_or_else(|| json!(value)))
    });
    Value::Object(typed.collect())
}

fn person(id: i64) -> Value {
    let name = if id == OWNER { "<b>Owner</b>" } else { "Stranger" };
    json!({ "id": id, "is_bot": false, "first_name": name })
}
