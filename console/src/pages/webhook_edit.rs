//! Changing a webhook.

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use graft_actors::WebhookEdit;
use graft_storage::{Agent, Channel, ChannelId, ChannelKind, ChosenAgents};
use secrecy::SecretString;

use super::channels::chosen_agents;
use super::{At, Fields, PageError, Section, Viewer, done, ui};
use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/channels/{id}/edit", get(show).post(save))
}

#[derive(Template)]
#[template(path = "webhook_edit.html")]
struct EditPage {
    webhook: Channel,
    origin: String,
    /// Each agent, and whether it is ticked.
    agents: Vec<(Agent, bool)>,
    is_for_all: bool,
    problem: Option<String>,
}

async fn show(viewer: Viewer, At(id): At<ChannelId>) -> Result<Response, PageError> {
    page(&viewer, id, None).await
}

async fn save(viewer: Viewer, At(id): At<ChannelId>, form: Fields) -> Result<Response, PageError> {
    let edit = WebhookEdit {
        name: Some(form.text("name").to_owned()),
        url: form.optional("url").map(SecretString::from),
        token: form.optional("token").or(form.checked("no-token").then_some("")).map(SecretString::from),
        agents: Some(chosen_agents(&form)?),
    };
    match viewer.app.graft.edit_webhook(viewer.id, id, edit).await {
        Ok(_) => Ok(done("/channels", "Webhook saved.")),
        Err(error) => {
            let (status, problem) = PageError::from(error).into_problem()?;
            Ok((status, page(&viewer, id, Some(problem)).await?).into_response())
        }
    }
}

async fn page(viewer: &Viewer, id: ChannelId, problem: Option<String>) -> Result<Response, PageError> {
    let webhook = viewer.read().channels(viewer.id).await?.into_iter().find(|channel| channel.id == id);
    let webhook = webhook.ok_or(PageError::NotFound)?;
    let ChannelKind::Webhook { origin, .. } = webhook.kind.clone() else { return Err(PageError::NotFound) };
    let is_for_all = webhook.agents == ChosenAgents::All;
    let live = viewer.read().agents(viewer.id).await?.into_iter().filter(|agent| agent.revoked_at.is_none());
    let ticked = |agent: Agent| {
        let is_ticked = !is_for_all && webhook.covers(viewer.id, agent.id);
        (agent, is_ticked)
    };
    let agents = live.map(ticked).collect();
    viewer.page(Section::Channels, "Edit webhook", &EditPage { webhook, origin, agents, is_for_all, problem }).await
}
