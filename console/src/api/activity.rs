//! Every run, ask and answer.

use axum::Json;
use graft_storage::{ActivityFilter, ActivityId, ActivityKind, AgentId, ConnectionId, Timestamp};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::views::Activity;
use super::{List, Operator, Query, Reply, Routes, page_size};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_activity))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    kind: Option<ActivityKind>,
    agent_id: Option<AgentId>,
    connection_id: Option<ConnectionId>,
    /// `<vendor>__<name>`.
    tool: Option<String>,
    /// Such as `ok`, `write_refused`, `declined`, or a failure's reason.
    outcome: Option<String>,
    /// Rows of this moment or later.
    since: Option<Timestamp>,
    /// Rows before this moment.
    until: Option<Timestamp>,
    /// The `next` of the page before.
    cursor: Option<ActivityId>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

/// List your activity, newest first
#[utoipa::path(get, path = "/activity", tag = "activity", params(Filter),
    responses((status = 200, body = List<Activity>)))]
async fn list_activity(me: Operator, Query(query): Query<Filter>) -> Reply<List<Activity>> {
    let tool = match query.tool {
        Some(name) => Some(me.read().tool_named(me.person(), &name).await?.map_or(name, |tool| tool.wire_name())),
        None => None,
    };
    let filter = ActivityFilter {
        kind: query.kind,
        agent: query.agent_id,
        connection: query.connection_id,
        tool,
        outcome: query.outcome,
        since: query.since,
        until: query.until,
        before: query.cursor,
    };
    Ok(Json(me.app.graft.activity(me.person(), &filter, page_size(query.limit)?).await?.into()))
}
