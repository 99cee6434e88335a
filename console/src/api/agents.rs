//! Agents, their scope and their tokens.

use axum::Json;
use axum::response::NoContent;
use graft_actors::{AgentChange, checked_result_cap};
use graft_storage::{AgentId, Cards, Digest, Harness, Scope};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::views::Agent;
use super::wakes::{self, AgentWithWake, WakeEdit};
use super::{Created, EmptyReply, JsonBody, List, Operator, PathParams, Problem, Reply, Routes, created};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_agents, create_agent))
        .routes(routes!(get_agent, change_agent, delete_agent))
        .routes(routes!(rotate_agent_token))
        .routes(routes!(identify_agent))
        .routes(routes!(revoke_agent))
}

/// List agents, revoked ones too
#[utoipa::path(get, path = "/agents", tag = "agents", responses((status = 200, body = List<Agent>)))]
async fn list_agents(me: Operator) -> Reply<List<Agent>> {
    Ok(Json(me.read().agents(me.person()).await?.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewAgent {
    name: String,
    harness: Option<Harness>,
    /// `all` for Hermes and otherwise `off`, unless given.
    cards: Option<Cards>,
    /// `"all"`, the default; a list of connection ids; or `{"allBut": [ids]}`.
    #[schema(value_type = Option<Value>)]
    scope: Option<Scope>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct AgentWithToken {
    #[serde(flatten)]
    agent: Agent,
    /// Shown once.
    token: String,
    /// Where its harness connects.
    mcp_url: String,
}

/// Create an agent
///
/// It gives the `token`, once.
#[utoipa::path(post, path = "/agents", tag = "agents", request_body = NewAgent,
    responses((status = 201, body = AgentWithToken)))]
async fn create_agent(me: Operator, JsonBody(new): JsonBody<NewAgent>) -> Created<AgentWithToken> {
    let harness = new.harness.unwrap_or_default();
    let scope = new.scope.unwrap_or_default();
    let new = graft_actors::NewAgent { name: new.name, harness, cards: new.cards, scope };
    let (agent, token) = me.app.graft.create_agent(me.person(), new).await?;
    created(AgentWithToken { agent: agent.into(), token, mcp_url: me.app.graft.url("/mcp") })
}

/// Get an agent, with its wake
#[utoipa::path(get, path = "/agents/{id}", tag = "agents", responses((status = 200, body = AgentWithWake)))]
async fn get_agent(me: Operator, PathParams(id): PathParams<AgentId>) -> Reply<AgentWithWake> {
    wakes::with_wake(&me, me.agent(id).await?).await
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AgentEdit {
    name: Option<String>,
    cards: Option<Cards>,
    /// The most characters in one result, from 4,000 to 1,000,000. Null leaves it to the harness.
    #[serde(default, rename = "resultCap", deserialize_with = "wakes::present")]
    #[schema(value_type = Option<usize>)]
    result_cap: Option<Option<usize>>,
    /// `"all"`, a list of connection ids, or `{"allBut": [ids]}`.
    #[schema(value_type = Option<Value>)]
    scope: Option<Scope>,
    /// Where its harness is told that an ask has settled. Null turns that off.
    #[serde(default, deserialize_with = "wakes::present")]
    #[schema(value_type = Option<WakeEdit>)]
    wake: Option<Option<WakeEdit>>,
}

/// Change an agent's settings
#[utoipa::path(patch, path = "/agents/{id}", tag = "agents", request_body = AgentEdit,
    responses((status = 200, body = AgentWithWake)))]
async fn change_agent(
    me: Operator,
    PathParams(id): PathParams<AgentId>,
    JsonBody(edit): JsonBody<AgentEdit>,
) -> Reply<AgentWithWake> {
    let mut agent = me.agent(id).await?;
    // Only the wake, the cap, the scope and the name can be refused. The name is the first change and the others are
    // checked here, so a refused request changes nothing.
    let wake = match &edit.wake {
        Some(Some(wake)) => Some(wake.check(&me, id).await?),
        _ => None,
    };
    let cap = edit.result_cap.map(checked_result_cap).transpose()?;
    if let Some(scope) = &edit.scope {
        let owned = me.read().connections(me.person()).await?;
        if let Some(id) = scope.listed().find(|id| !owned.iter().any(|connection| connection.id == *id)) {
            return Err(Problem::invalid(format!("There is no connection {id}.")).with("field", "scope"));
        }
    }
    let changes = [
        edit.name.map(AgentChange::Rename),
        edit.scope.map(AgentChange::Scope),
        edit.cards.map(AgentChange::Cards),
        cap.map(AgentChange::ResultCap),
    ];
    for change in changes.into_iter().flatten() {
        agent = me.change_agent(id, change).await?;
    }
    match wake {
        Some(wake) => me.app.graft.set_wake(wake).await?,
        None if edit.wake.is_some() => me.app.graft.remove_wake(me.person(), id).await?,
        None => {}
    }
    me.app.wakes.look_again();
    wakes::with_wake(&me, agent).await
}

/// Replace an agent's token
///
/// The old one stops working at once.
#[utoipa::path(post, path = "/agents/{id}/token", tag = "agents", responses((status = 200, body = AgentWithToken)))]
async fn rotate_agent_token(me: Operator, PathParams(id): PathParams<AgentId>) -> Reply<AgentWithToken> {
    let agent = me.agent(id).await?;
    let token = me.app.graft.rotate_token(me.person(), id).await?;
    Ok(Json(AgentWithToken { agent: agent.into(), token, mcp_url: me.app.graft.url("/mcp") }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AgentToken {
    #[schema(value_type = String, format = Password)]
    token: SecretString,
}

#[derive(Serialize, ToSchema)]
struct IdentifiedAgent {
    /// Null if none of your agents has the token.
    agent: Option<Agent>,
}

/// Find a token's agent
///
/// It gives null unless the agent is yours.
#[utoipa::path(post, path = "/agents/identify", tag = "agents", request_body = AgentToken,
    responses((status = 200, body = IdentifiedAgent)))]
async fn identify_agent(me: Operator, JsonBody(given): JsonBody<AgentToken>) -> Reply<IdentifiedAgent> {
    let agent = me.read().agent_by_token(&Digest::of_token(given.token.expose_secret().trim())).await?;
    Ok(Json(IdentifiedAgent { agent: agent.filter(|agent| agent.person_id == me.person()).map(Agent::from) }))
}

/// Revoke an agent
///
/// It ends the token and closes the agent's asks, for good.
#[utoipa::path(post, path = "/agents/{id}/revoke", tag = "agents", responses((status = 200, body = Agent)))]
async fn revoke_agent(me: Operator, PathParams(id): PathParams<AgentId>) -> Reply<Agent> {
    Ok(Json(me.change_agent(id, AgentChange::Revoke).await?.into()))
}

/// Delete an agent
///
/// It is revoked, and leaves every list. Activity keeps its name.
#[utoipa::path(delete, path = "/agents/{id}", tag = "agents", responses((status = 204)))]
async fn delete_agent(me: Operator, PathParams(id): PathParams<AgentId>) -> EmptyReply {
    me.app.graft.delete_agent(me.person(), id).await?;
    Ok(NoContent)
}

/// Checks that each id of a `shareWith` names one of the caller's agents that is not revoked.
pub(super) async fn live_agents(me: &Operator, ids: Option<Vec<AgentId>>) -> Result<Vec<AgentId>, Problem> {
    let ids = ids.unwrap_or_default();
    for &id in &ids {
        if me.read().agent(me.person(), id).await?.is_none_or(|agent| agent.revoked_at.is_some()) {
            return Err(Problem::invalid(format!("There is no agent {id}.")).with("field", "shareWith"));
        }
    }
    Ok(ids)
}
