//! Every run, ask and answer.

use std::collections::HashMap;

use axum::Json;
use graft_storage::{ActivityFilter, ActivityId, ActivityKind, AgentId, ConnectionId, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::views::{Activity, RunOutcome};
use super::{List, Operator, PathParams, Problem, Query, Reply, Routes, page_size};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_activity)).routes(routes!(get_activity))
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

/// List activity, newest first
///
/// A row has its `agentName` and `connectionName`, deleted ones too. A run's has its `input` and its `requests`. An
/// OAuth client's start or end is an `answer` with its name in `client`.
#[utoipa::path(get, path = "/activity", tag = "activity", params(Filter),
    responses((status = 200, body = List<NamedActivity>)))]
async fn list_activity(me: Operator, Query(query): Query<Filter>) -> Reply<List<NamedActivity>> {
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
    let page = me.app.graft.activity(me.person(), &filter, page_size(query.limit)?).await?;
    let names = Names::of(&me).await?;
    let items = page.items.into_iter().map(|row| names.added_to(row)).collect();
    Ok(Json(List { items, next: page.next.map(|id| id.to_string()) }))
}

/// A row of activity, with the names of its agent and its connection, even if those are deleted.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct NamedActivity {
    #[serde(flatten)]
    row: Activity,
    agent_name: Option<String>,
    connection_name: Option<String>,
}

struct Names {
    agents: HashMap<AgentId, String>,
    connections: HashMap<ConnectionId, String>,
}

impl Names {
    async fn of(me: &Operator) -> Result<Self, Problem> {
        let person = me.person();
        let agents = [me.read().agents(person).await?, me.read().deleted_agents(person).await?];
        let connections = [me.read().connections(person).await?, me.read().deleted_connections(person).await?];
        Ok(Self {
            agents: agents.into_iter().flatten().map(|agent| (agent.id, agent.name)).collect(),
            connections: connections.into_iter().flatten().map(|it| (it.id, it.setup.display_name)).collect(),
        })
    }

    fn added_to(&self, row: graft_storage::Activity) -> NamedActivity {
        NamedActivity {
            agent_name: row.agent_id.and_then(|id| self.agents.get(&id).cloned()),
            connection_name: row.connection_id.and_then(|id| self.connections.get(&id).cloned()),
            row: row.into(),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct ActivityWithOutcome {
    #[serde(flatten)]
    row: NamedActivity,
    #[serde(flatten)]
    outcome: RunOutcome,
}

/// Get one row
///
/// It has its run's `result` or `failure`, if that was kept.
#[utoipa::path(get, path = "/activity/{id}", tag = "activity", responses((status = 200, body = ActivityWithOutcome)))]
async fn get_activity(me: Operator, PathParams(id): PathParams<ActivityId>) -> Reply<ActivityWithOutcome> {
    let row = me.read().activity_row(me.person(), id).await?;
    let mut row = row.ok_or_else(|| Problem::not_found("row of activity"))?;
    // The row and the outcome share one object, in which `failure` must stand only once.
    let outcome = me.read().run_result(me.person(), id).await?.or(row.failure.take().map(Err));
    Ok(Json(ActivityWithOutcome { row: Names::of(&me).await?.added_to(row), outcome: outcome.into() }))
}
