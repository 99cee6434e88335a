//! Asks and their answers.

use std::collections::BTreeMap;

use axum::Json;
use graft_actors::{Answer, Choices};
use graft_proxy::Proposal;
use graft_storage::{
    AgentId, Annotations, AskFilter, AskId, AskState, ConnectionId, Label, Secrets, Timestamp, YesLimits,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::connections::{ProposalFields, edited_proposal, non_null_secrets};
use super::views::Ask;
use super::{API_CHANNEL, JsonBody, List, Operator, PathParams, Problem, Query, Reply, Routes, page_size};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_asks)).routes(routes!(get_ask)).routes(routes!(answer_ask))
}

/// An ask with the facts of its card.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct AskCard {
    #[serde(flatten)]
    ask: Ask,
    /// For a `run` ask.
    label: Option<Label>,
    annotations: Option<Annotations>,
    /// The secrets that the connection's scheme takes.
    secret_names: Vec<&'static str>,
    /// Its page in the console.
    url: String,
}

impl AskCard {
    fn new(me: &Operator, ask: graft_storage::Ask) -> Self {
        let label = ask.run().map(|run| run.methods.label());
        let url = me.app.graft.url(&format!("/pending/{}", ask.id));
        let secret_names = ask.connection.scheme.secret_names().to_vec();
        Self { ask: ask.into(), label, annotations: label.map(Label::annotations), secret_names, url }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    state: Option<AskState>,
    agent_id: Option<AgentId>,
    connection_id: Option<ConnectionId>,
    /// The `next` of the page before.
    cursor: Option<AskId>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

/// List your asks, newest first
#[utoipa::path(get, path = "/asks", tag = "asks", params(Filter), responses((status = 200, body = List<AskCard>)))]
async fn list_asks(me: Operator, Query(query): Query<Filter>) -> Reply<List<AskCard>> {
    let Filter { state, agent_id: agent, connection_id: connection, cursor: before, limit } = query;
    let filter = AskFilter { state, agent, connection, before, ..AskFilter::default() };
    let page = me.read().asks(me.person(), filter, page_size(limit)?).await?;
    let items = page.items.into_iter().map(|ask| AskCard::new(&me, ask)).collect();
    Ok(Json(List { items, next: page.next.map(|id| id.to_string()) }))
}

/// Get an ask
#[utoipa::path(get, path = "/asks/{id}", tag = "asks", responses((status = 200, body = AskCard)))]
async fn get_ask(me: Operator, PathParams(id): PathParams<AskId>) -> Reply<AskCard> {
    let ask = me.read().ask(me.person(), id).await?.ok_or_else(|| Problem::not_found("ask"))?;
    Ok(Json(AskCard::new(&me, ask)))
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
    /// For a `connect` or `credential` ask.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    #[serde(default, deserialize_with = "non_null_secrets")]
    secrets: Option<Secrets>,
}

/// Answer an ask
///
/// The first answer wins: a settled ask gives 409, an expired one 410.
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
        limits: YesLimits { only: new.only.unwrap_or_default(), until: new.until, uses: new.uses },
        approve_build: new.approve_build.unwrap_or(false),
        proposal,
        secrets: new.secrets.unwrap_or_default(),
        ..Choices::default()
    };
    Ok(Json(AskCard::new(&me, me.app.graft.answer_as_owner(answer, choices).await?)))
}
