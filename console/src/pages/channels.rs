//! Where asks reach a person outside the console: Telegram, webhooks and remote adapters.

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use graft_actors::Error;
use graft_actors::NewWebhook;
use graft_adapters::remote::socket_url;
use graft_adapters::telegram::{BotStatus, Pairing};
use graft_storage::{Agent, Channel, ChannelId, ChannelKind, ChosenAgents, Delivery, WebhookFormat};
use http::StatusCode;
use secrecy::{ExposeSecret, SecretString};

use super::ui::{self, Html};
use super::{At, Fields, PageError, Section, Viewer, done, loopback};
use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/channels", get(async |viewer: Viewer| show(&viewer, ChannelFormResult::None).await))
        .route("/channels/telegram", post(add_bot))
        .route("/channels/telegram/pairing", post(pair_bot_anew))
        .route("/channels/telegram/remove", post(remove_bot))
        .route("/channels/webhooks", post(add_webhook))
        .route("/channels/remotes", post(add_remote))
        .route("/channels/{id}/test", post(test))
        .route("/channels/{id}/remove", post(remove))
}

#[derive(Template)]
#[template(path = "channels.html")]
struct ChannelsPage<'a> {
    bot: Option<BotStatus>,
    webhooks: Vec<ChannelRow>,
    remotes: Vec<ChannelRow>,
    agents: Vec<Agent>,
    outcome: ChannelFormResult<'a>,
    socket_url: String,
    loopback: Html,
}

struct ChannelRow {
    channel: Channel,
    /// The names of the agents that it serves, or words saying that it serves all of them.
    agents: String,
    /// Whether it is only for agents that have been revoked or deleted.
    is_idle: bool,
    last: Option<Delivery>,
}

/// The result of the form that was just sent.
enum ChannelFormResult<'a> {
    None,
    Refused { which: &'static str, form: &'a Fields, problem: String },
    Secret(SecretString),
    Token(String),
}

impl ChannelsPage<'_> {
    fn problem(&self, of: &str) -> Option<&str> {
        match &self.outcome {
            ChannelFormResult::Refused { which, problem, .. } if *which == of => Some(problem),
            _ => None,
        }
    }

    /// The values of a field of the form that was refused, so that nothing need be typed again.
    fn typed<'a>(&'a self, of: &str, field: &'a str) -> Vec<&'a str> {
        match &self.outcome {
            ChannelFormResult::Refused { which, form, .. } if *which == of => form.all(field).collect(),
            _ => Vec::new(),
        }
    }

    fn chose(&self, of: &str, field: &str, value: impl ToString) -> bool {
        self.typed(of, field).contains(&value.to_string().as_str())
    }
}

async fn show(viewer: &Viewer, outcome: ChannelFormResult<'_>) -> Result<Response, PageError> {
    let mut agents = viewer.read().agents(viewer.id).await?;
    let mut rows = Vec::new();
    for channel in viewer.read().channels(viewer.id).await? {
        let covered = agents.iter().filter(|agent| channel.covers(viewer.id, agent.id));
        let is_idle = channel.agents != ChosenAgents::All && covered.clone().all(|agent| agent.revoked_at.is_some());
        let name =
            |agent: &Agent| format!("{}{}", agent.name, if agent.revoked_at.is_some() { " (revoked)" } else { "" });
        let agents = match channel.agents {
            ChosenAgents::All => "All agents".to_owned(),
            ChosenAgents::Only(_) => covered.map(name).collect::<Vec<_>>().join(", "),
        };
        rows.push(ChannelRow { last: viewer.read().last_delivery(channel.id).await?, channel, agents, is_idle });
    }
    agents.retain(|agent| agent.revoked_at.is_none());
    let (remotes, webhooks) = rows.into_iter().partition(|row| row.channel.kind == ChannelKind::Remote);
    let socket_url = socket_url(&viewer.app.graft.settings().public_url);
    let bot = viewer.app.telegram.status(viewer.id).await?;
    let page =
        ChannelsPage { bot, webhooks, remotes, agents, outcome, socket_url, loopback: loopback::warning(&viewer.app)? };
    viewer.page(Section::Channels, "Channels", &page).await
}

async fn add_bot(viewer: Viewer, form: Fields) -> Result<Response, PageError> {
    match viewer.app.telegram.add_bot(viewer.id, &form.text("botToken").into()).await {
        Ok(_) => Ok(done("/channels", "Bot added. Now pair it with your chat.")),
        Err(error) => refuse(&viewer, "telegram", &form, error).await,
    }
}

async fn pair_bot_anew(viewer: Viewer) -> Result<Response, PageError> {
    viewer.app.telegram.pair_anew(viewer.id).await?;
    Ok(done("/channels", "Here is a new code."))
}

async fn remove_bot(viewer: Viewer) -> Result<Response, PageError> {
    viewer.app.telegram.remove_bot(viewer.id).await?;
    Ok(done("/channels", "Removed."))
}

async fn add_webhook(viewer: Viewer, form: Fields) -> Result<Response, PageError> {
    let format = form.choice("format")?.unwrap_or_default();
    let new = NewWebhook {
        name: form.text("name").to_owned(),
        url: form.text("url").into(),
        format,
        token: form.optional("token").map(SecretString::from),
        agents: chosen_agents(&form)?,
    };
    match viewer.app.graft.create_webhook(viewer.id, new).await {
        Ok((_, Some(secret))) => {
            Ok((StatusCode::CREATED, show(&viewer, ChannelFormResult::Secret(secret)).await?).into_response())
        }
        Ok((_, None)) => Ok(done("/channels", "Webhook added.")),
        Err(error) => refuse(&viewer, "webhook", &form, error).await,
    }
}

async fn add_remote(viewer: Viewer, form: Fields) -> Result<Response, PageError> {
    match viewer.app.graft.create_remote(viewer.id, form.text("name"), chosen_agents(&form)?).await {
        Ok((_, token)) => {
            Ok((StatusCode::CREATED, show(&viewer, ChannelFormResult::Token(token)).await?).into_response())
        }
        Err(error) => refuse(&viewer, "remote", &form, error).await,
    }
}

async fn test(viewer: Viewer, At(id): At<ChannelId>) -> Result<Response, PageError> {
    let delivery = viewer.app.webhooks.test(viewer.id, id).await?;
    Ok(done("/channels", if delivery.delivered { "The test notice was delivered." } else { "The test notice failed." }))
}

async fn remove(viewer: Viewer, At(id): At<ChannelId>) -> Result<Response, PageError> {
    viewer.app.graft.remove_channel(viewer.id, id).await?;
    Ok(done("/channels", "Removed."))
}

async fn refuse(viewer: &Viewer, which: &'static str, form: &Fields, error: Error) -> Result<Response, PageError> {
    let (status, problem) = PageError::from(error).into_problem()?;
    Ok((status, show(viewer, ChannelFormResult::Refused { which, form, problem }).await?).into_response())
}

pub(super) fn chosen_agents(form: &Fields) -> Result<ChosenAgents, PageError> {
    if form.text("agents") == "all" {
        return Ok(ChosenAgents::All);
    }
    form.all("agent").map(str::parse).collect::<Result<_, _>>().map(ChosenAgents::Only).map_err(PageError::invalid)
}
