//! Reads what Telegram's users send the bot: the pairing code, and presses of buttons.

use graft_actors::Error;
use graft_domain::text::one_line;
use graft_domain::{Digest, Failure};
use serde_json::{Value, json};

use super::api::{Message, Press, Update, User};
use super::bot::Bot;
use super::buttons::Choice;
use super::outbox::Outbox;
use super::state::Chat;
use crate::desk::Ack;

/// Acts on one update. After a failure Telegram sends it again, so acting twice must be harmless.
pub(super) async fn receive(bot: &Bot, outbox: &mut Outbox, update: Update) -> Result<(), Error> {
    if let Some(message) = update.message {
        read_message(bot, outbox, message).await?;
    }
    if let Some(press) = update.callback_query {
        let parameters = json!({ "callback_query_id": press.id, "text": answer(bot, &press).await? });
        let api = bot.api.clone();
        // This only ends the button's spinner, so nothing waits for it.
        tokio::spawn(async move { api.call::<Value>("answerCallbackQuery", &parameters).await.ok() });
    }
    Ok(())
}

async fn read_message(bot: &Bot, outbox: &mut Outbox, message: Message) -> Result<(), Error> {
    let is_private = |user: &&User| message.chat.kind == "private" && message.chat.id == user.id;
    let Some(user) = message.from.as_ref().filter(is_private) else { return Ok(()) };
    let state = bot.state().await?;
    match &state.chat {
        Some(chat) if chat.user_id == user.id && chat.last_message_id < message.message_id => {
            bot.change_chat(|chat| {
                chat.last_message_id = message.message_id;
                chat.add_notice(ONLY_BUTTONS);
            })
            .await
        }
        Some(_) => Ok(()),
        None if state.awaits_code(bot.graft.now()) && holds_code(&message.text, &state.code) => {
            let chat = Chat {
                user_id: user.id,
                user_name: name_of(user),
                last_message_id: message.message_id,
                notices: vec![PAIRED.to_owned()],
                ..Chat::default()
            };
            bot.change(|state| state.chat = state.chat.take().or(Some(chat))).await
        }
        None => {
            outbox.reply(bot, user.id, NOT_PAIRED).await;
            Ok(())
        }
    }
}

/// Whether this is `/start CODE`. Digests are compared, so that the time taken tells nothing about the code.
fn holds_code(text: &str, code: &str) -> bool {
    let text = text.to_lowercase();
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        [command, given] if command.split('@').next() == Some("/start") => {
            Digest::of_token(given) == Digest::of_token(code)
        }
        _ => false,
    }
}

fn name_of(user: &User) -> String {
    let handle = user.username.as_ref().map_or_else(|| format!("user {}", user.id), |name| format!("@{name}"));
    format!("{} ({})", one_line(&user.first_name, 64), one_line(&handle, 40))
}

/// Records the answer that a press gives, if it gives one, and returns what to tell the person who pressed.
async fn answer(bot: &Bot, press: &Press) -> Result<&'static str, Error> {
    let Some(mut chat) = bot.state().await?.chat.filter(|chat| chat.user_id == press.from.id) else {
        return Ok("Only the owner can answer.");
    };
    let in_chat = press.message.as_ref().filter(|message| message.chat.id == chat.user_id);
    let Some(id) = in_chat.map(|message| message.message_id) else { return Ok(OUT_OF_DATE) };
    // A press on a message whose sending got no reply shows that it arrived.
    if chat.sending.as_ref().is_some_and(|it| it.after_id < id && Choice::of_press(&press.data, &it.asks).is_some()) {
        bot.change_chat(|chat| chat.confirm_sent(id)).await?;
        chat.confirm_sent(id);
    }
    let Some(posted) = chat.messages.iter().find(|posted| posted.id == id) else { return Ok(OUT_OF_DATE) };
    let Some((Choice { allow, once }, shown)) = Choice::of_press(&press.data, &posted.asks) else {
        return Ok(OUT_OF_DATE);
    };
    let now = bot.graft.now();
    if shown.len() > posted.shown || (shown.len() == posted.shown && posted.has_just_grown(now)) {
        return Ok("Calls joined this message just now, so nothing was recorded. Read them, and press again.");
    }
    let open: Vec<_> = bot.asks(shown).await?.iter().filter(|ask| ask.is_open(now)).map(|ask| ask.id).collect();
    Ok(match bot.desk.answer_all(&open, allow, once).await {
        Ack::Recorded if allow => "Approved.",
        Ack::Recorded => "Declined.",
        Ack::AlreadySettled | Ack::Expired | Ack::NotOffered | Ack::NotAnswerable => OUT_OF_DATE,
        Ack::Failed => return Err(Failure::internal("a press could not be recorded").into()),
    })
}

const PAIRED: &str = "Paired. Graft will ask you here, and only your presses count.";
const NOT_PAIRED: &str = "This chat is not paired. Send the pairing message that Graft's Channels page shows.";
const ONLY_BUTTONS: &str = "Graft reads only its buttons. To talk to your agent, use the agent's own chat.";
const OUT_OF_DATE: &str = "This is settled or out of date, so nothing was recorded.";
