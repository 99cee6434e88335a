//! Webhooks and remote adapters.

use axum::Json;
use axum::response::NoContent;
use graft_storage::{ChannelId, ChannelKind, ChosenAgents, WebhookFormat};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::views::{Channel, Delivery};
use super::{Created, EmptyReply, JsonBody, List, Operator, PathParams, Reply, Routes, created};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_channels))
        .routes(routes!(remove_channel))
        .routes(routes!(create_webhook))
        .routes(routes!(edit_webhook))
        .routes(routes!(test_webhook))
        .routes(routes!(create_remote))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ListedChannel {
    #[serde(flatten)]
    channel: Channel,
    /// How a webhook's latest try ended.
    last_delivery: Option<Delivery>,
    /// Whether a remote adapter has a socket open on the node that answers. Null for a webhook.
    connected: Option<bool>,
}

/// List webhooks and remote adapters
#[utoipa::path(get, path = "/channels", tag = "channels", responses((status = 200, body = List<ListedChannel>)))]
async fn list_channels(me: Operator) -> Reply<List<ListedChannel>> {
    let mut listed = Vec::new();
    for channel in me.read().channels(me.person()).await? {
        let last_delivery = me.read().last_delivery(channel.id).await?.map(Delivery::from);
        let connected = (channel.kind == ChannelKind::Remote).then(|| me.app.remote.is_connected(channel.id));
        listed.push(ListedChannel { channel: channel.into(), last_delivery, connected });
    }
    Ok(Json(List::from_iter(listed)))
}

/// Remove a webhook or remote adapter
#[utoipa::path(delete, path = "/channels/{id}", tag = "channels", responses((status = 204)))]
async fn remove_channel(me: Operator, PathParams(id): PathParams<ChannelId>) -> EmptyReply {
    me.app.graft.remove_channel(me.person(), id).await?;
    Ok(NoContent)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewWebhook {
    /// It is never shown again, since its path may be a secret.
    #[schema(value_type = String)]
    url: SecretString,
    /// The URL's host if absent.
    name: Option<String>,
    /// `standard` if absent.
    format: Option<WebhookFormat>,
    /// Sent as a bearer, for a receiver that needs one.
    #[schema(value_type = Option<String>, format = Password)]
    token: Option<SecretString>,
    /// `"all"`, the default, or a list of agent ids.
    #[schema(value_type = Value, required = false)]
    agents: Option<ChosenAgents>,
}

#[derive(Serialize, ToSchema)]
struct IssuedWebhook {
    #[serde(flatten)]
    channel: Channel,
    /// What a `standard` webhook's requests are signed with. Shown once.
    secret: Option<String>,
}

/// Add a webhook
#[utoipa::path(post, path = "/webhooks", tag = "channels", request_body = NewWebhook,
    responses((status = 201, body = IssuedWebhook)))]
async fn create_webhook(me: Operator, JsonBody(new): JsonBody<NewWebhook>) -> Created<IssuedWebhook> {
    let new = graft_actors::NewWebhook {
        name: new.name.unwrap_or_default(),
        url: new.url,
        format: new.format.unwrap_or_default(),
        token: new.token,
        agents: new.agents.unwrap_or_default(),
    };
    let (channel, secret) = me.app.graft.create_webhook(me.person(), new).await?;
    created(IssuedWebhook { channel: channel.into(), secret: secret.map(|secret| secret.expose_secret().to_owned()) })
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct WebhookEdit {
    name: Option<String>,
    /// A URL on another host needs `token` too, if the webhook has one.
    #[schema(value_type = Option<String>)]
    url: Option<SecretString>,
    /// An empty string removes it.
    #[schema(value_type = Option<String>, format = Password)]
    token: Option<SecretString>,
    /// `"all"`, or a list of agent ids.
    #[schema(value_type = Value, required = false)]
    agents: Option<ChosenAgents>,
}

/// Change a webhook
///
/// Its format and its signing secret stay.
#[utoipa::path(patch, path = "/webhooks/{id}", tag = "channels", request_body = WebhookEdit,
    responses((status = 200, body = Channel)))]
async fn edit_webhook(
    me: Operator,
    PathParams(id): PathParams<ChannelId>,
    JsonBody(WebhookEdit { name, url, token, agents }): JsonBody<WebhookEdit>,
) -> Reply<Channel> {
    let edit = graft_actors::WebhookEdit { name, url, token, agents };
    Ok(Json(me.app.graft.edit_webhook(me.person(), id, edit).await?.into()))
}

/// Send a test notice
#[utoipa::path(post, path = "/webhooks/{id}/test", tag = "channels", responses((status = 200, body = Delivery)))]
async fn test_webhook(me: Operator, PathParams(id): PathParams<ChannelId>) -> Reply<Delivery> {
    Ok(Json(me.app.webhooks.test(me.person(), id).await?.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRemote {
    name: String,
    /// Whose asks it may see and answer: `"all"`, or a list of agent ids.
    #[schema(value_type = Value)]
    agents: ChosenAgents,
}

#[derive(Serialize, ToSchema)]
struct IssuedRemote {
    #[serde(flatten)]
    channel: Channel,
    /// For the WebSocket at `/api/v1/remote`, and nothing else. Shown once.
    token: String,
}

/// Make a remote adapter's token
///
/// The `token` is given once, for the WebSocket at `/api/v1/remote`.
#[utoipa::path(post, path = "/remotes", tag = "channels", request_body = NewRemote,
    responses((status = 201, body = IssuedRemote)))]
async fn create_remote(me: Operator, JsonBody(new): JsonBody<NewRemote>) -> Created<IssuedRemote> {
    let (channel, token) = me.app.graft.create_remote(me.person(), &new.name, new.agents).await?;
    created(IssuedRemote { channel: channel.into(), token })
}
