//! The toolbox: publishing, versions and source.

use axum::Json;
use axum::response::NoContent;
use graft_actors::{Publication, Published};
use graft_storage::{AgentId, Annotations, ConnectionId, Label, Tool};
use graft_toolbox::{Diagnostic, Draft, SourceFile, files_from};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::views::{PlannedWrite, ToolSummary, Version, each};
use super::{Created, EmptyReply, JsonBody, List, Operator, PathParams, Problem, Reply, Routes, created};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_tools, publish_tool))
        .routes(routes!(check_tool))
        .routes(routes!(get_tool, change_tool, delete_tool))
        .routes(routes!(list_versions))
        .routes(routes!(get_version))
}

/// List your toolbox
#[utoipa::path(get, path = "/tools", tag = "tools", responses((status = 200, body = List<ToolSummary>)))]
async fn list_tools(me: Operator) -> Reply<List<ToolSummary>> {
    Ok(Json(me.read().tools(me.person()).await?.iter().map(Into::into).collect()))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewTool {
    vendor: String,
    name: String,
    description: String,
    input_schema: Value,
    #[schema(value_type = Vec<SourceFile>)]
    files: Value,
    connection_id: ConnectionId,
    /// With it, only a module that passes a dry run with this input is published.
    test_input: Option<Value>,
    /// Labels it read-only whatever its methods. A run then stops before any request that is no read, and asks.
    read_only: Option<bool>,
    /// The agents whose tool lists get it.
    promote_for: Option<Vec<AgentId>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct PublishedTool {
    ok: bool,
    #[serde(flatten)]
    tool: ToolSummary,
    advice: Vec<Diagnostic>,
    /// What the dry run with `testInput` would have sent.
    test_writes: Option<Vec<PlannedWrite>>,
}

/// Publish a tool's next version
///
/// A module that the check refuses gives 422 with `refusals`.
#[utoipa::path(post, path = "/tools", tag = "tools", request_body = NewTool,
    responses((status = 201, body = PublishedTool)))]
async fn publish_tool(me: Operator, JsonBody(new): JsonBody<NewTool>) -> Created<PublishedTool> {
    let NewTool { vendor, name, description, input_schema, .. } = new;
    let draft = Draft { vendor, name, description, input_schema, files: source_files(&new.files)? };
    let publication = Publication {
        draft,
        connection: new.connection_id,
        test_input: new.test_input,
        read_only: new.read_only.unwrap_or(false),
    };
    match me.app.graft.publish_as_owner(me.person(), publication, &new.promote_for.unwrap_or_default()).await? {
        Published::Done { tool, advice, test } => created(PublishedTool {
            ok: true,
            tool: (&*tool).into(),
            advice,
            test_writes: test.map(|run| each(run.writes)),
        }),
        Published::Refused(refusals) => {
            Err(Problem::invalid("The check refused this tool.").with("ok", false).with("refusals", refusals))
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Module {
    #[schema(value_type = Vec<SourceFile>)]
    files: Value,
    input_schema: Option<Value>,
}

#[derive(Serialize, ToSchema)]
struct CheckReport {
    ok: bool,
    refusals: Vec<Diagnostic>,
    advice: Vec<Diagnostic>,
    label: Label,
    annotations: Annotations,
}

/// Check a module without publishing
#[utoipa::path(post, path = "/checks", tag = "tools", request_body = Module,
    responses((status = 200, body = CheckReport)))]
async fn check_tool(me: Operator, JsonBody(module): JsonBody<Module>) -> Reply<CheckReport> {
    let report = me.app.graft.toolbox().check(source_files(&module.files)?, module.input_schema.as_ref()).await?;
    let ok = report.refusals.is_empty();
    let label = report.methods.label();
    Ok(Json(CheckReport {
        ok,
        refusals: report.refusals,
        advice: report.advice,
        label,
        annotations: label.annotations(),
    }))
}

/// Get a tool's current version
#[utoipa::path(get, path = "/tools/{tool}", tag = "tools", responses((status = 200, body = ToolSummary)))]
async fn get_tool(me: Operator, PathParams(tool): PathParams<String>) -> Reply<ToolSummary> {
    Ok(Json((&me.tool(&tool).await?).into()))
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ToolEdit {
    /// The version that becomes the current one.
    version: Option<u32>,
    /// The new default connection, at the same vendor. Each yes stays with the connection that it was given for.
    connection_id: Option<ConnectionId>,
}

/// Change its current version or connection
#[utoipa::path(patch, path = "/tools/{tool}", tag = "tools", request_body = ToolEdit,
    responses((status = 200, body = ToolSummary)))]
async fn change_tool(
    me: Operator,
    PathParams(tool): PathParams<String>,
    JsonBody(edit): JsonBody<ToolEdit>,
) -> Reply<ToolSummary> {
    let mut tool = me.tool(&tool).await?;
    // The version is checked before the move, so that a refused request changes nothing.
    if let Some(version) = edit.version {
        me.read().version(&tool, version).await?.ok_or_else(|| Problem::not_found("version"))?;
    }
    if let Some(connection) = edit.connection_id {
        tool = me.app.graft.move_tool(me.person(), tool.id, connection).await?;
    }
    if let Some(version) = edit.version {
        tool = me.app.graft.move_pointer(me.person(), tool.id, version).await?;
    }
    Ok(Json((&tool).into()))
}

/// Delete a tool
///
/// Its asks close, and its approved calls that have not been sent are cancelled. Its versions stay on disk.
#[utoipa::path(delete, path = "/tools/{tool}", tag = "tools", responses((status = 204)))]
async fn delete_tool(me: Operator, PathParams(tool): PathParams<String>) -> EmptyReply {
    me.app.graft.delete_tool(me.person(), me.tool(&tool).await?.id).await?;
    Ok(NoContent)
}

#[derive(Serialize, ToSchema)]
struct VersionSummary {
    #[serde(flatten)]
    version: Version,
    label: Label,
    current: bool,
}

impl VersionSummary {
    fn new(tool: &Tool, version: graft_storage::Version) -> Self {
        Self { label: version.methods.label(), current: version.number == tool.current.number, version: version.into() }
    }
}

/// List its versions, newest first
#[utoipa::path(get, path = "/tools/{tool}/versions", tag = "tools",
    responses((status = 200, body = List<VersionSummary>)))]
async fn list_versions(me: Operator, PathParams(tool): PathParams<String>) -> Reply<List<VersionSummary>> {
    let tool = me.tool(&tool).await?;
    Ok(Json(me.read().versions(&tool).await?.into_iter().map(|version| VersionSummary::new(&tool, version)).collect()))
}

#[derive(Serialize, ToSchema)]
struct VersionSource {
    #[serde(flatten)]
    version: VersionSummary,
    files: Vec<SourceFile>,
}

/// Get a version with its source
#[utoipa::path(get, path = "/tools/{tool}/versions/{version}", tag = "tools",
    responses((status = 200, body = VersionSource)))]
async fn get_version(me: Operator, PathParams((tool, number)): PathParams<(String, u32)>) -> Reply<VersionSource> {
    let tool = me.tool(&tool).await?;
    let version = me.read().version(&tool, number).await?.ok_or_else(|| Problem::not_found("version"))?;
    let files = me.app.graft.toolbox().source(&tool, number).await?;
    Ok(Json(VersionSource { version: VersionSummary::new(&tool, version), files }))
}

fn source_files(value: &Value) -> Result<Vec<SourceFile>, Problem> {
    files_from(value).map_err(|cause| Problem::invalid(cause).with("field", "files"))
}
