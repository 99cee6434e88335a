//! The OAuth clients that may act as an agent.

use axum::Json;
use axum::response::NoContent;
use graft_storage::{AgentId, GrantId, Timestamp};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{EmptyReply, List, Operator, PathParams, Reply, Routes};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_grants)).routes(routes!(revoke_grant))
}

/// Your consent that one OAuth client acts as an agent.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ClientGrant {
    id: GrantId,
    /// The name that the client gave itself.
    client_name: String,
    /// The address of its metadata document, if it has one.
    client_url: Option<String>,
    /// Where its code was sent.
    redirect_uri: String,
    created_at: Timestamp,
    /// When it last got tokens. Null until it has exchanged its code.
    refreshed_at: Option<Timestamp>,
    /// When it ends, unless the client refreshes before that.
    expires_at: Timestamp,
}

impl From<graft_domain::ClientGrant> for ClientGrant {
    fn from(grant: graft_domain::ClientGrant) -> Self {
        Self {
            id: grant.id,
            client_name: grant.client_name,
            client_url: grant.client_url,
            redirect_uri: grant.redirect_uri,
            created_at: grant.created_at,
            refreshed_at: grant.tokens.map(|tokens| tokens.issued_at),
            expires_at: grant.expires_at,
        }
    }
}

/// List an agent's OAuth clients
#[utoipa::path(get, path = "/agents/{id}/grants", tag = "agents", responses((status = 200, body = List<ClientGrant>)))]
async fn list_grants(me: Operator, PathParams(id): PathParams<AgentId>) -> Reply<List<ClientGrant>> {
    let agent = me.agent(id).await?;
    Ok(Json(me.read().client_grants(agent.id, me.app.graft.now()).await?.into()))
}

/// Revoke an OAuth client
///
/// Its tokens, calls and streams end at once, and the agent's approved calls that have not been sent are cancelled.
#[utoipa::path(delete, path = "/agents/{id}/grants/{grant}", tag = "agents", responses((status = 204)))]
async fn revoke_grant(me: Operator, PathParams((id, grant)): PathParams<(AgentId, GrantId)>) -> EmptyReply {
    me.app.graft.revoke_client_grant(me.person(), id, grant).await?;
    Ok(NoContent)
}
