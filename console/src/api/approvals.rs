//! An agent's approvals, build approvals and working set.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::response::NoContent;
use graft_actors::AgentChange;
use graft_storage::{
    Agent, AgentId, Connection, ConnectionId, Digest, Timestamp, Tool, ToolId, YesLimits, next_default_call,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::views::{Approvals, NextCall, Promotion, ToolSummary};
use super::{API_CHANNEL, EmptyReply, JsonBody, List, Operator, PathParams, Reply, Routes};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_approvals))
        .routes(routes!(approve_ahead, withdraw))
        .routes(routes!(withdraw_yes))
        .routes(routes!(set_ask_every_time))
        .routes(routes!(give_build_approval, withdraw_build_approval))
        .routes(routes!(get_working_set))
        .routes(routes!(promote, demote))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ToolApprovals {
    tool: String,
    tool_id: ToolId,
    /// The current version's digest. Only a yes with this digest covers a call.
    digest: Digest,
    next_call: NextCall,
    #[serde(flatten)]
    approvals: Approvals,
}

impl ToolApprovals {
    /// `connections` are all of the owner's.
    fn new(
        agent: &Agent,
        tool: &Tool,
        connections: &[Connection],
        approvals: graft_storage::Approvals,
        now: Timestamp,
    ) -> Self {
        Self {
            tool: tool.wire_name(),
            tool_id: tool.id,
            digest: tool.current.digest.clone(),
            next_call: next_default_call(agent, &Arc::new(tool.clone()), connections, &approvals, now).into(),
            approvals: approvals.into(),
        }
    }
}

/// Applies a change to an agent, and replies with its approvals for `tool` as they then stand.
async fn change_approvals(me: &Operator, agent: AgentId, tool: &Tool, change: AgentChange) -> Reply<ToolApprovals> {
    let connections = me.read().connections(me.person()).await?;
    let agent = me.change_agent(agent, change).await?;
    let approvals = me.read().approvals(agent.id, tool.id).await?;
    Ok(Json(ToolApprovals::new(&agent, tool, &connections, approvals, me.app.graft.now())))
}

/// List your answers for each tool
///
/// Each has its `yeses`, its `no`, and what a `nextCall` that names no connection would do.
#[utoipa::path(get, path = "/agents/{id}/approvals", tag = "approvals",
    responses((status = 200, body = List<ToolApprovals>)))]
async fn list_approvals(me: Operator, PathParams(id): PathParams<AgentId>) -> Reply<List<ToolApprovals>> {
    let agent = me.agent(id).await?;
    let approvals = me.read().all_approvals(agent.id).await?;
    let tools = me.read().tools(me.person()).await?;
    let connections = me.read().connections(me.person()).await?;
    let with_tool = |(id, approvals)| {
        let tool = tools.iter().find(|tool| tool.id == id)?;
        Some(ToolApprovals::new(&agent, tool, &connections, approvals, me.app.graft.now()))
    };
    Ok(Json(approvals.into_iter().filter_map(with_tool).collect()))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct YesAhead {
    /// Unless given, the connection that a call goes to if it names none.
    connection_id: Option<ConnectionId>,
    /// The digest of the version that you read. If the tool has changed since, the yes is refused.
    digest: Option<Digest>,
    /// The yes covers this effect too, where a rule makes one of the tool's requests graver than its label.
    effect: Option<graft_storage::Effect>,
    /// False makes it a no, which refuses reads too.
    allow: Option<bool>,
    /// On a no, for the agent.
    note: Option<String>,
    /// A yes covers only calls whose fields, named by dotted paths, have these values.
    only: Option<BTreeMap<String, Value>>,
    /// The answer holds until then.
    until: Option<Timestamp>,
    /// A yes covers this many calls.
    uses: Option<u32>,
    /// It is refused, since no call is shown here. For one call, give `uses: 1`.
    once: Option<bool>,
}

/// Approve or decline ahead
///
/// A yes is for the tool's current version. A no is for the tool, even if it only reads.
#[utoipa::path(put, path = "/agents/{id}/approvals/{tool}", tag = "approvals", request_body = YesAhead,
    responses((status = 200, body = ToolApprovals)))]
async fn approve_ahead(
    me: Operator,
    PathParams((id, tool)): PathParams<(AgentId, String)>,
    JsonBody(yes): JsonBody<YesAhead>,
) -> Reply<ToolApprovals> {
    let tool = me.tool(&tool).await?;
    if yes.once == Some(true) {
        let message = "`once` answers the calls that an ask shows, and here none is shown. For a yes to one later call, give `uses: 1`.";
        return Err(graft_actors::Error::invalid("once", message).into());
    }
    let channel = API_CHANNEL.to_owned();
    let limits = YesLimits { only: yes.only.unwrap_or_default(), until: yes.until, uses: yes.uses };
    let change = if yes.allow.unwrap_or(true) {
        AgentChange::YesAhead {
            tool: tool.id,
            connection: yes.connection_id,
            digest: yes.digest,
            effect: yes.effect,
            limits,
            channel,
        }
    } else if !limits.only.is_empty() || limits.uses.is_some() || yes.connection_id.is_some() || yes.effect.is_some() {
        let message =
            "A no holds for every call of the tool, so it cannot have `only`, `uses`, `effect` or `connectionId`.";
        return Err(graft_actors::Error::invalid("allow", message).into());
    } else {
        AgentChange::NoAhead { tool: tool.id, note: yes.note, until: limits.until, channel }
    };
    change_approvals(&me, id, &tool, change).await
}

/// Withdraw every yes and no
///
/// The tool then asks again.
/// Its approved calls that have not been sent are cancelled.
#[utoipa::path(delete, path = "/agents/{id}/approvals/{tool}", tag = "approvals",
    responses((status = 200, body = ToolApprovals)))]
async fn withdraw(me: Operator, PathParams((id, tool)): PathParams<(AgentId, String)>) -> Reply<ToolApprovals> {
    let tool = me.tool(&tool).await?;
    change_approvals(&me, id, &tool, AgentChange::Withdraw(tool.id)).await
}

/// Withdraw one yes
///
/// The unsent calls that were approved with it are cancelled.
#[utoipa::path(delete, path = "/agents/{id}/approvals/{tool}/yeses/{yes}", tag = "approvals",
    responses((status = 200, body = ToolApprovals)))]
async fn withdraw_yes(
    me: Operator,
    PathParams((id, tool, yes)): PathParams<(AgentId, String, String)>,
) -> Reply<ToolApprovals> {
    let tool = me.tool(&tool).await?;
    change_approvals(&me, id, &tool, AgentChange::WithdrawYes { tool: tool.id, yes }).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Switch {
    on: bool,
}

/// Switch Ask every time
#[utoipa::path(put, path = "/agents/{id}/approvals/{tool}/ask-every-time", tag = "approvals", request_body = Switch,
    responses((status = 200, body = ToolApprovals)))]
async fn set_ask_every_time(
    me: Operator,
    PathParams((id, tool)): PathParams<(AgentId, String)>,
    JsonBody(switch): JsonBody<Switch>,
) -> Reply<ToolApprovals> {
    let tool = me.tool(&tool).await?;
    change_approvals(&me, id, &tool, AgentChange::AskEveryTime { tool: tool.id, on: switch.on }).await
}

/// Give a build approval
///
/// The agent may then acquire and publish tools against the connection.
#[utoipa::path(put, path = "/agents/{id}/build-approvals/{connectionId}", tag = "approvals", responses((status = 204)))]
async fn give_build_approval(
    me: Operator,
    PathParams((id, connection)): PathParams<(AgentId, ConnectionId)>,
) -> EmptyReply {
    me.change_agent(id, AgentChange::BuildApproval { connection, granted: true }).await.map(|_| NoContent)
}

/// Withdraw a build approval
#[utoipa::path(delete, path = "/agents/{id}/build-approvals/{connectionId}", tag = "approvals",
    responses((status = 204)))]
async fn withdraw_build_approval(
    me: Operator,
    PathParams((id, connection)): PathParams<(AgentId, ConnectionId)>,
) -> EmptyReply {
    me.change_agent(id, AgentChange::BuildApproval { connection, granted: false }).await.map(|_| NoContent)
}

#[derive(Serialize, ToSchema)]
struct PromotedTool {
    #[serde(flatten)]
    tool: ToolSummary,
    #[serde(flatten)]
    promotion: Promotion,
}

/// List an agent's working set
///
/// These are the tools in its tool list, the most recently used first.
#[utoipa::path(get, path = "/agents/{id}/working-set", tag = "agents",
    responses((status = 200, body = List<PromotedTool>)))]
async fn get_working_set(me: Operator, PathParams(id): PathParams<AgentId>) -> Reply<List<PromotedTool>> {
    let promotions = me.read().working_set(me.agent(id).await?.id).await?;
    let tools = me.read().promoted_tools(me.person(), id).await?;
    let with_tool = |promotion: graft_storage::Promotion| {
        Some(PromotedTool {
            tool: tools.iter().find(|tool| tool.id == promotion.tool_id)?.into(),
            promotion: promotion.into(),
        })
    };
    Ok(Json(promotions.into_iter().filter_map(with_tool).collect()))
}

/// Promote a tool
///
/// It joins the agent's tool list.
#[utoipa::path(put, path = "/agents/{id}/working-set/{tool}", tag = "agents", responses((status = 204)))]
async fn promote(me: Operator, PathParams((id, tool)): PathParams<(AgentId, String)>) -> EmptyReply {
    me.change_agent(id, AgentChange::Promote(me.tool(&tool).await?.id)).await.map(|_| NoContent)
}

/// Demote a tool
///
/// It leaves the agent's tool list.
#[utoipa::path(delete, path = "/agents/{id}/working-set/{tool}", tag = "agents", responses((status = 204)))]
async fn demote(me: Operator, PathParams((id, tool)): PathParams<(AgentId, String)>) -> EmptyReply {
    me.change_agent(id, AgentChange::Demote(me.tool(&tool).await?.id)).await.map(|_| NoContent)
}
