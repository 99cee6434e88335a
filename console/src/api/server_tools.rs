//! The tools of a connection's MCP server, and the owner's trust in their read-only marks.

use axum::Json;
use graft_actors::{Error, marks_digest};
use graft_domain::{Connection, ConnectionId, Digest, Effect, Label, SkippedTool, Tool, ToolId};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{JsonBody, Operator, PathParams, Reply, Routes};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_server_tools)).routes(routes!(trust_server_marks))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ServerTools {
    trust_hints: bool,
    tools: Vec<ServerTool>,
    skipped: Vec<SkippedTool>,
    /// Names the versions here that are marked read-only, for the `trust` route.
    digest: Digest,
    /// Why the server did not list its tools when it was last asked.
    problem: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ServerTool {
    id: ToolId,
    /// `<vendor>__<name>`.
    tool: String,
    /// The server's own name for it.
    server_name: String,
    version: u32,
    /// What a call on this connection counts as.
    label: Label,
    /// The server marks it read-only, so it runs unasked once you accept that.
    marked_read_only: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct MarksShown {
    /// The `digest` of the list that you read. With it, nothing is accepted if the list has changed since.
    digest: Option<String>,
}

/// List an MCP server's tools
///
/// It gives the stored tools, and does not wait for the server. The `test` route fetches them anew.
#[utoipa::path(get, path = "/connections/{id}/tools", tag = "connections", responses((status = 200, body = ServerTools)))]
async fn list_server_tools(me: Operator, PathParams(id): PathParams<ConnectionId>) -> Reply<ServerTools> {
    listed(&me, &me.connection(id).await?).await
}

/// Trust an MCP server's read-only marks
///
/// It sets `trustHints`, and accepts the marks of the tools that the server has added or changed since it was set.
#[utoipa::path(post, path = "/connections/{id}/trust", tag = "connections", request_body = MarksShown,
    responses((status = 200, body = ServerTools)))]
async fn trust_server_marks(
    me: Operator,
    PathParams(id): PathParams<ConnectionId>,
    JsonBody(shown): JsonBody<MarksShown>,
) -> Reply<ServerTools> {
    listed(&me, &me.app.graft.trust_marks(me.person(), id, true, shown.digest.as_deref()).await?).await
}

async fn listed(me: &Operator, connection: &Connection) -> Reply<ServerTools> {
    if connection.setup.mcp_url.is_none() {
        return Err(Error::NotFound("MCP server").into());
    }
    let server = me.app.graft.server_tools(connection).await?;
    let entry = |tool: &Tool| {
        let served = tool.current.served.as_ref()?;
        Some(ServerTool {
            id: tool.id,
            tool: tool.wire_name(),
            server_name: served.name.clone(),
            version: tool.current.number,
            label: tool.effect_on(&connection.setup).label(),
            marked_read_only: served.marked == Effect::Read,
        })
    };
    Ok(Json(ServerTools {
        trust_hints: connection.setup.trust_hints,
        tools: server.tools.iter().filter_map(entry).collect(),
        digest: marks_digest(&server.tools),
        skipped: server.skipped,
        problem: server.problem.map(|failure| failure.message),
    }))
}
