//! The toolbox, and a tool's page with its source, history and changes.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use askama::Template;
use axum::Router;
use axum::response::Response;
use axum::routing::{get, post};
use graft_domain::{Author, keeps_failing};
use graft_proxy::author_of;
use graft_storage::{Activity, Connection, Health, Label, Tool, ToolId, Version, is_write};

use super::names::Names;
use super::ui::{self, Html};
use super::{At, Fields, PageError, Section, Viewer, done, source};
use crate::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/tools", get(list))
        .route("/tools/{id}", get(show))
        .route("/tools/{id}/pointer", post(move_pointer))
        .route("/tools/{id}/connection", post(move_tool))
        .route("/tools/{id}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "tools/list.html")]
struct ToolsPage<'a> {
    tools: Vec<Tool>,
    failure_counts: HashMap<ToolId, usize>,
    /// The tools that keep failing, and not because of their calls' input.
    broken: HashSet<ToolId>,
    query: &'a str,
    names: Names,
}

impl ToolsPage<'_> {
    fn failures(&self, tool: &Tool) -> usize {
        self.failure_counts.get(&tool.id).copied().unwrap_or(0)
    }

    fn is_broken(&self, tool: &Tool) -> bool {
        self.broken.contains(&tool.id)
    }
}

#[derive(Template)]
#[template(path = "tools/tool.html")]
struct ToolPage<'a> {
    tool: &'a Tool,
    version: &'a Version,
    versions: &'a [Version],
    author: &'static str,
    source: Html,
    changes: Option<(u32, Html)>,
    /// The reason that this version cannot run, if there is one.
    problem: Option<String>,
    /// The current version's failed runs since it last worked, newest first.
    failures: Vec<Activity>,
    names: Names,
}

impl ToolPage<'_> {
    /// What published the version, if neither the owner nor an agent did.
    fn source_of(&self, version: &Version) -> Option<&'static str> {
        match author_of(version) {
            Author::Server => Some("Its MCP server"),
            Author::Recipe => Some("Graft’s recipe"),
            Author::Model | Author::Owner | Author::Document => None,
        }
    }

    /// The other accounts that can become the tool's own.
    fn other_connections(&self) -> Vec<&Connection> {
        let fits = |connection: &&Connection| {
            self.tool.fits(&connection.setup)
                && connection.id != self.tool.connection_id
                && connection.health != Health::Revoked
        };
        self.names.connections.iter().filter(fits).collect()
    }
}

async fn list(viewer: Viewer, fields: Fields) -> Result<Response, PageError> {
    let query = fields.text("q");
    let words = query.to_lowercase();
    let mut tools = viewer.read().tools(viewer.id).await?;
    tools.retain(|tool| {
        let text = format!("{} {}", tool.wire_name(), tool.current.description).to_lowercase();
        words.split_whitespace().all(|word| text.contains(word))
    });
    let failure_counts = viewer.app.graft.failure_counts(viewer.id, &tools).await?;
    let mut broken = HashSet::new();
    for tool in tools.iter().filter(|tool| failure_counts.contains_key(&tool.id)) {
        if keeps_failing(&viewer.app.graft.latest_failures(tool).await?) {
            broken.insert(tool.id);
        }
    }
    tools.sort_by_key(|tool| Reverse((broken.contains(&tool.id), failure_counts.get(&tool.id).copied())));
    viewer
        .page(
            Section::Tools,
            "Tools",
            &ToolsPage { tools, failure_counts, broken, query, names: Names::of(&viewer).await? },
        )
        .await
}

async fn show(viewer: Viewer, At(id): At<ToolId>, query: Fields) -> Result<Response, PageError> {
    let tool = viewer.read().tool(viewer.id, id).await?.ok_or(PageError::NotFound)?;
    let versions = viewer.read().versions(&tool).await?;
    let numbered = |number| versions.iter().find(|version| version.number == number).ok_or(PageError::NotFound);
    let version = numbered(query.parsed("version")?.unwrap_or(tool.current.number))?;
    let changes = match query.parsed("since")? {
        Some(since) => {
            Some((since, source::changes(&viewer.app, &tool, [numbered(since)?, version], usize::MAX).await?))
        }
        None => None,
    };
    let loaded = viewer.app.graft.toolbox().load(&Tool { current: version.clone(), ..tool.clone() }).await;
    let page = ToolPage {
        tool: &tool,
        version,
        versions: &versions,
        author: author_of(version).mark(),
        source: source::whole(&viewer.app, &tool, version).await?,
        changes,
        problem: loaded.err().map(|failure| failure.message),
        failures: viewer.app.graft.latest_failures(&tool).await?,
        names: Names::of(&viewer).await?,
    };
    viewer.page(Section::Tools, &tool.wire_name(), &page).await
}

async fn move_pointer(viewer: Viewer, At(id): At<ToolId>, form: Fields) -> Result<Response, PageError> {
    let version: u32 = form.required("version")?;
    viewer.app.graft.move_pointer(viewer.id, id, version).await?;
    Ok(done(&format!("/tools/{id}"), &format!("Version {version} is now current.")))
}

async fn move_tool(viewer: Viewer, At(id): At<ToolId>, form: Fields) -> Result<Response, PageError> {
    viewer.app.graft.move_tool(viewer.id, id, form.required("connectionId")?).await?;
    Ok(done(&format!("/tools/{id}"), "Tool moved."))
}

async fn delete(viewer: Viewer, At(id): At<ToolId>) -> Result<Response, PageError> {
    viewer.app.graft.delete_tool(viewer.id, id).await?;
    Ok(done("/tools", "Tool deleted."))
}

/// The methods that the proxy lets a version send.
fn methods(version: &Version) -> String {
    if version.methods.label() == Label::ReadOnly {
        return "Only requests that read".to_owned();
    }
    if version.methods.any {
        return "Any method, since the check could not read them all".to_owned();
    }
    let writes = version.methods.named.iter().map(String::as_str).filter(|method| is_write(method));
    ["GET", "HEAD"].into_iter().chain(writes).collect::<Vec<_>>().join(", ")
}
