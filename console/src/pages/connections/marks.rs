//! An MCP server's tools that would run unasked, and the owner's say on that.

use askama::Template;
use axum::Router;
use axum::response::Response;
use axum::routing::post;
use graft_actors::{ServerTools, marks_digest};
use graft_domain::text::one_line;
use graft_domain::{Connection, ConnectionId, Effect, Tool};

use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{At, Fields, PageError, Viewer, done};

pub(super) fn routes() -> Router<App> {
    Router::new().route("/connections/{id}/trust", post(trust))
}

#[derive(Template)]
#[template(path = "connections/marks.html")]
struct Marks<'a> {
    connection: &'a Connection,
    server: &'a ServerTools,
    /// The tools that are marked read-only and run unasked.
    unasked: Vec<&'a Tool>,
    /// The tools that are marked read-only and still ask.
    asking: Vec<&'a Tool>,
}

/// The section for the connection's page and for the card that made the connection.
pub(super) async fn section(app: &App, connection: &Connection) -> Result<Html, PageError> {
    let server = &app.graft.server_tools(connection).await?;
    let is_marked = |tool: &&Tool| tool.current.served.as_ref().is_some_and(|served| served.marked == Effect::Read);
    let marked = server.tools.iter().filter(is_marked).filter(|tool| !server.left_to_others.contains(&tool.id));
    let (unasked, asking) = marked.partition(|tool| tool.effect_on(&connection.setup) == Effect::Read);
    Ok(Html::of(&Marks { connection, server, unasked, asking })?)
}

async fn trust(viewer: Viewer, At(id): At<ConnectionId>, form: Fields) -> Result<Response, PageError> {
    let is_on = form.text("trustHints") == "true";
    viewer.app.graft.trust_marks(viewer.id, id, is_on, Some(form.text("shown"))).await?;
    let notice = if is_on { "The marked tools now run unasked." } else { "Every tool of this server now asks." };
    Ok(done(&format!("/connections/{id}#marks"), notice))
}

fn digest_of(server: &ServerTools) -> String {
    marks_digest(&server.tools).to_string()
}

fn summary(tool: &Tool) -> String {
    one_line(&tool.current.description, 140)
}

/// The earlier version of the tool whose marks the owner accepted.
fn last_accepted(tool: &Tool) -> Option<u32> {
    tool.current.served.as_ref()?.last_accepted
}
