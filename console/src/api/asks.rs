//! Asks and their answers.

use std::collections::BTreeMap;

use axum::Json;
use graft_actors::{Answer, Choices, Error};
use graft_proxy::Proposal;
use graft_storage::{AgentId, AskFilter, AskId, AskState, ConnectionId, Secrets, Timestamp, YesLimits};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::agents::live_agents;
use super::ask_card::{AskCard, CardReader};
use super::connections::{ProposalFields, edited_proposal, non_null_secrets};
use super::{API_CHANNEL, JsonBody, List, Operator, PathParams, Problem, Query, Reply, Routes, page_size};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_asks))
        .routes(routes!(get_ask))
        .routes(routes!(answer_ask))
        .routes(routes!(go_on))
        .routes(routes!(cancel_calls))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    state: Option<AskState>,
    agent_id: Option<AgentId>,
    connection_id: Option<ConnectionId>,
    /// A tool's id or `<vendor>__<name>`.
    tool: Option<String>,
    /// The `next` of the page before.
    cursor: Option<AskId>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

/// List asks, newest first
#[utoipa::path(get, path = "/asks", tag = "asks", params(Filter), responses((status = 200, body = List<AskCard>)))]
async fn list_asks(me: Operator, Query(query): Query<Filter>) -> Reply<List<AskCard>> {
    let Filter { state, agent_id: agent, connection_id: connection, tool, cursor: before, limit } = query;
    let tool = match tool {
        Some(name) => Some(me.tool(&name).await?.id),
        None => None,
    };
    let filter = AskFilter { state, agent, connection, tool, before, ..AskFilter::default() };
    let page = me.read().asks(me.person(), filter, page_size(limit)?).await?;
    let mut reader = CardReader::new(&me);
    let mut items = Vec::new();
    for ask in page.items {
        items.push(reader.card(ask, None).await?);
    }
    Ok(Json(List { items, next: page.next.map(|id| id.to_string()) }))
}

/// Get an ask and its outcome
///
/// It has the card's facts, and its call's `result` or `failure`.
#[utoipa::path(get, path = "/asks/{id}", tag = "asks", responses((status = 200, body = AskCard)))]
async fn get_ask(me: Operator, PathParams(id): PathParams<AskId>) -> Reply<AskCard> {
    let ask = me.read().ask(me.person(), id).await?.ok_or_else(|| Problem::not_found("ask"))?;
    let result = match ask.call().filter(|call| call.state.has_ended()).and_then(|call| call.run.as_ref()) {
        Some(run) => me.read().run_result(me.person(), run.activity_id).await?,
        None => None,
    };
    Ok(Json(CardReader::new(&me).card(ask, result).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewAnswer {
    allow: bool,
    /// For a `run` ask. Left out, the switch stays as it is.
    ask_every_time: Option<bool>,
    /// Further open calls of the same agent and tool. They get the same answer, all of them or none.
    also: Option<Vec<AskId>>,
    /// The answer is only for these calls, and holds for no later one.
    once: Option<bool>,
    /// With a yes: the calls only read. Each write's `readRule` is added to the connection, the tool is labelled
    /// read-only, and no standing yes is recorded.
    only_reads: Option<bool>,
    /// A yes covers only later calls whose fields, named by dotted paths, have these values.
    only: Option<BTreeMap<String, Value>>,
    /// The answer covers later calls until then.
    until: Option<Timestamp>,
    /// A yes covers this many later calls.
    uses: Option<u32>,
    /// On a decline, for the agent.
    note: Option<String>,
    /// For a `connect`, `widen` or `scope` ask: also gives the build approval.
    approve_build: Option<bool>,
    /// For a `connect` ask: the fields to change in the agent's proposal.
    #[schema(value_type = Option<ProposalFields>)]
    proposal: Option<Map<String, Value>>,
    /// For a `connect` ask: the other agents that get the connection too. A new one goes to no other.
    share_with: Option<Vec<AgentId>>,
    /// For a `connect` ask: gives the agent this one of its `likeConnections`, instead of a new one.
    connection_id: Option<ConnectionId>,
    /// For a `connect` or `credential` ask. One that is left out keeps its stored value.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    #[serde(default, deserialize_with = "non_null_secrets")]
    secrets: Option<Secrets>,
}

/// Answer an ask
///
/// The first answer wins: a settled ask gives 409, an expired one 410. A yes to a `run` ask sends its call, whether
/// or not the agent still waits.
#[utoipa::path(post, path = "/asks/{id}/answer", tag = "asks", request_body = NewAnswer,
    responses((status = 200, body = AskCard)))]
async fn answer_ask(
    me: Operator,
    PathParams(id): PathParams<AskId>,
    JsonBody(new): JsonBody<NewAnswer>,
) -> Reply<AskCard> {
    let proposal: Option<Proposal> = match new.proposal {
        Some(fields) => Some(edited_proposal(&me.app.graft.answerable(me.person(), id).await?.connection, fields)?),
        None => None,
    };
    let answer =
        Answer { person: me.person(), ask: id, channel: API_CHANNEL.to_owned(), allow: new.allow, note: new.note };
    let choices = Choices {
        ask_every_time: new.ask_every_time,
        also: new.also.unwrap_or_default(),
        once: new.once.unwrap_or(false),
        only_reads: new.only_reads.unwrap_or(false),
        limits: YesLimits { only: new.only.unwrap_or_default(), until: new.until, uses: new.uses },
        approve_build: new.approve_build.unwrap_or(false),
        proposal,
        share_with: live_agents(&me, new.share_with).await?,
        use_connection: new.connection_id,
        secrets: new.secrets.unwrap_or_default(),
        ..Choices::default()
    };
    let ask = me.app.graft.answer_as_owner(answer, choices).await?;
    Ok(Json(CardReader::new(&me).card(ask, None).await?))
}

/// Release calls held behind an unknown outcome
///
/// The ask is the call whose outcome is unknown, or any that waits behind it. The unknown call is not sent again.
#[utoipa::path(post, path = "/asks/{id}/go-on", tag = "asks", responses((status = 200, body = AskCard)))]
async fn go_on(me: Operator, PathParams(id): PathParams<AskId>) -> Reply<AskCard> {
    let ask = me.app.graft.go_on(me.person(), id).await?;
    Ok(Json(CardReader::new(&me).card(ask, None).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CallsToCancel {
    /// Further approved calls.
    also: Option<Vec<AskId>>,
}

#[derive(Serialize, ToSchema)]
struct CancelledCalls {
    /// How many of the calls could still send something, and now will not.
    cancelled: usize,
}

/// Cancel approved, unsent calls
///
/// A call that is running sends no further write. A standing yes stays. If no call could be cancelled, it gives 409.
#[utoipa::path(post, path = "/asks/{id}/cancel", tag = "asks", request_body = CallsToCancel,
    responses((status = 200, body = CancelledCalls)))]
async fn cancel_calls(
    me: Operator,
    PathParams(id): PathParams<AskId>,
    JsonBody(calls): JsonBody<CallsToCancel>,
) -> Reply<CancelledCalls> {
    let asks: Vec<_> = [id].into_iter().chain(calls.also.unwrap_or_default()).collect();
    match me.app.graft.cancel_calls(me.person(), &asks).await? {
        0 => {
            let message =
                "Nothing was cancelled: only an approved call that has not ended can be. Decline an open ask.";
            Err(Error::Conflict(message.to_owned()).into())
        }
        cancelled => Ok(Json(CancelledCalls { cancelled })),
    }
}
