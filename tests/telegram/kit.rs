//! The adapter kit, with the owner in a Telegram chat.

use graft_adapters::kit::{FarEnd, Kit, Profile, Seen, Stage};
use graft_adapters::telegram::{ApiConfig, Pairing};
use graft_adapters::{ChannelError, Telegram, register};
use graft_storage::AskId;

use super::*;

struct InTheChat {
    api: BotApi,
    bot: Bot,
    /// Each message as it was while it had buttons, for a press that comes late.
    seen_open: Vec<Message>,
}

impl FarEnd for InTheChat {
    async fn attach(&mut self, stage: &Stage) -> Result<(), ChannelError> {
        let config = ApiConfig { url: Some(self.api.url().parse()?), upstream_proxy: None };
        let telegram = Telegram::new(stage.graft().channel_handle(), config);
        register(stage.graft(), telegram.clone());
        if telegram.status(stage.person()).await?.is_none() {
            let added = telegram.add_bot(stage.person(), &self.bot.token.as_str().into()).await?;
            let Pairing::Waiting { code, .. } = added.pairing else { return Err("a new bot has no code".into()) };
            self.bot.hears(OWNER, &format!("/start {code}"));
        }
        Ok(())
    }

    async fn sees(&mut self, ask: AskId) -> Seen {
        let mut messages = self.bot.asks();
        messages.retain(|message| message.text.ends_with(&ask.to_string()));
        assert!(messages.len() <= 1, "an ask has several messages: {messages:#?}");
        match messages.pop() {
            None => Seen::Nothing,
            Some(message) if message.text.contains("\nDetails: ") => Seen::Settled,
            Some(message) => {
                self.seen_open.push(message);
                Seen::Open
            }
        }
    }

    /// For an ask that never had buttons, it sends the data that they would have had.
    async fn press(&mut self, ask: AskId, allow: bool) -> Result<(), ChannelError> {
        self.sees(ask).await;
        let own = self.seen_open.iter().rfind(|message| message.text.ends_with(&ask.to_string()));
        let message = own.or(self.seen_open.last()).ok_or("no message has been seen")?;
        let label = if allow { "Approve" } else { "Decline" };
        let data = match own.filter(|message| !message.buttons.is_empty()) {
            Some(message) => message.button(label).to_owned(),
            None => {
                let digest = graft_storage::Digest::of_parts([ask.to_string()]);
                format!("{}:standing:{:.32}", if allow { "yes" } else { "no" }, digest.as_str())
            }
        };
        self.bot.answer_to(&self.bot.send_press(OWNER, message, &data)).await;
        Ok(())
    }

    async fn set_down(&mut self, down: bool) -> Result<(), ChannelError> {
        self.bot.set_down(down);
        Ok(())
    }
}

#[tokio::test]
async fn telegram_passes_the_kit() {
    let api = BotApi::start().await;
    let far_end = InTheChat { bot: api.bot(1001), api, seen_open: Vec::new() };
    let report = Kit::new(env!("CARGO_BIN_EXE_graft"), Profile::Answers).run(far_end).await.unwrap();
    assert!(report.passed(), "{report}");
}
