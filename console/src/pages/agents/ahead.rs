//! Answers for a tool before any of its calls asks: a yes, narrow or not, and a no.

use std::collections::BTreeMap;

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use graft_actors::{AgentChange, Error};
use graft_storage::{Agent, AgentId, Connection, Health, Label, Tool, ToolId, YesLimits};
use serde_json::Value;

use super::record::find;
use crate::App;
use crate::pages::limits::{self, LimitFields};
use crate::pages::ui::{self, Html};
use crate::pages::{At, CHANNEL, Fields, PageError, Section, Viewer, done};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/agents/{id}/tools/{tool}", get(show))
        .route("/agents/{id}/tools/{tool}/approve", post(approve))
        .route("/agents/{id}/tools/{tool}/decline", post(decline))
}

#[derive(Template)]
#[template(path = "agents/ahead.html")]
struct AheadPage<'a> {
    agent: Agent,
    tool: &'a Tool,
    /// The connections that a yes can be for, and whether each is the chosen one.
    connections: Vec<(Connection, bool)>,
    /// The fields that the tool's schema names.
    known_fields: Vec<&'a String>,
    /// Each row's field and value, as typed.
    only: Vec<(&'a str, &'a str)>,
    yes_limits: Html,
    no_limits: Html,
    note: &'a str,
    problem: Option<String>,
}

/// What was typed into each of the page's forms.
#[derive(Default)]
struct Typed {
    yes: Fields,
    no: Fields,
}

async fn show(viewer: Viewer, At((id, tool)): At<(AgentId, ToolId)>) -> Result<Response, PageError> {
    page(&viewer, id, &find_tool(&viewer, tool).await?, &Typed::default(), None).await
}

async fn page(
    viewer: &Viewer,
    id: AgentId,
    tool: &Tool,
    typed: &Typed,
    problem: Option<String>,
) -> Result<Response, PageError> {
    let agent = find(viewer, id).await?;
    let chosen = typed.yes.parsed("connection")?.unwrap_or(tool.connection_id);
    let mut connections = viewer.read().connections(viewer.id).await?;
    connections
        .retain(|it| agent.scope.covers(it.id) && it.health != Health::Revoked && it.setup.vendor == tool.vendor);
    let mut only: Vec<_> = typed.yes.all("field").zip(typed.yes.all("value")).collect();
    only.resize(only.len().max(ONLY_ROWS), ("", ""));
    let page = AheadPage {
        agent,
        tool,
        connections: connections.into_iter().map(|it| (it.clone(), it.id == chosen)).collect(),
        known_fields: tool.current.input_schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.keys())
            .collect(),
        only,
        yes_limits: Html::of(&LimitFields { id: "yes".to_owned(), typed: &typed.yes, has_uses: true })?,
        no_limits: Html::of(&LimitFields { id: "no".to_owned(), typed: &typed.no, has_uses: false })?,
        note: typed.no.text("note"),
        problem,
    };
    viewer.page(Section::Agents, "Answer ahead", &page).await
}

async fn approve(viewer: Viewer, At((id, tool)): At<(AgentId, ToolId)>, form: Fields) -> Result<Response, PageError> {
    let tool = find_tool(&viewer, tool).await?;
    let digest = form.choice("digest")?.ok_or_else(|| PageError::invalid("A yes needs the version that it is for."))?;
    let connection = form.parsed("connection")?;
    let yes = read_limits(&viewer, &tool, &form).map(|limits| AgentChange::YesAhead {
        tool: tool.id,
        connection,
        digest: Some(digest),
        effect: None,
        limits,
        channel: CHANNEL.to_owned(),
    });
    record(&viewer, id, &tool, yes, Typed { yes: form, ..Typed::default() }, "Approved ahead.").await
}

async fn decline(viewer: Viewer, At((id, tool)): At<(AgentId, ToolId)>, form: Fields) -> Result<Response, PageError> {
    let tool = find_tool(&viewer, tool).await?;
    let no = limits::read_until(&form, viewer.now()).map(|until| AgentChange::NoAhead {
        tool: tool.id,
        note: form.optional("note").map(str::to_owned),
        until,
        channel: CHANNEL.to_owned(),
    });
    record(&viewer, id, &tool, no, Typed { no: form, ..Typed::default() }, "Declined ahead. Its calls are refused.")
        .await
}

/// Records the answer, or shows the page again with the cause.
async fn record(
    viewer: &Viewer,
    id: AgentId,
    tool: &Tool,
    answer: Result<AgentChange, Error>,
    typed: Typed,
    notice: &str,
) -> Result<Response, PageError> {
    match async { viewer.app.graft.change_agent(viewer.id, id, answer?).await }.await {
        Ok(_) => Ok(done(&format!("/agents/{id}#approvals"), notice)),
        Err(error) => {
            let (status, problem) = PageError::from(error).into_problem()?;
            Ok((status, page(viewer, id, tool, &typed, Some(problem)).await?).into_response())
        }
    }
}

fn read_limits(viewer: &Viewer, tool: &Tool, form: &Fields) -> Result<YesLimits, Error> {
    let refuse = |cause: &str| Err(Error::invalid("only", cause));
    if form.all("field").count() != form.all("value").count() {
        return refuse("Each field needs one value.");
    }
    let mut only = BTreeMap::new();
    for (path, text) in form.all("field").zip(form.all("value")).filter(|row| *row != ("", "")) {
        if path.is_empty() || text.is_empty() {
            return refuse("Give each field both its name and its value. For an empty text, type \"\".");
        }
        if only.insert(path.to_owned(), typed_value(&tool.current.input_schema, path, text)).is_some() {
            return refuse("A field can have one value in a yes. For another value, give a second yes.");
        }
    }
    Ok(YesLimits { only, until: limits::read_until(form, viewer.now())?, uses: limits::read_uses(form)? })
}

/// What was typed, as JSON if it is that. For a field that the schema calls a string, `12` is the text "12".
fn typed_value(schema: &Value, path: &str, text: &str) -> Value {
    let field = path.split('.').fold(schema, |schema, step| schema.get("items").unwrap_or(&schema["properties"][step]));
    let parsed = serde_json::from_str::<Value>(text).ok();
    parsed.filter(|value| value.is_string() || field["type"] != "string").unwrap_or_else(|| text.into())
}

async fn find_tool(viewer: &Viewer, id: ToolId) -> Result<Tool, PageError> {
    viewer.read().tool(viewer.id, id).await?.ok_or(PageError::NotFound)
}

const ONLY_ROWS: usize = 3;

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_typed_value_has_the_type_that_the_schema_gives_its_field() {
        let codes = json!({ "type": "array", "items": { "type": "string" } });
        let schema =
            json!({ "properties": { "zip": { "type": "string" }, "to": { "properties": { "codes": codes } } } });
        assert_eq!(typed_value(&schema, "zip", "12"), json!("12"));
        assert_eq!(typed_value(&schema, "zip", "\"\""), json!(""));
        assert_eq!(typed_value(&schema, "to.codes.0", "true"), json!("true"));
        assert_eq!(typed_value(&schema, "other", "12"), json!(12));
        assert_eq!(typed_value(&schema, "other", "app"), json!("app"));
    }
}
