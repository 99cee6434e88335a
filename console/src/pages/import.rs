//! Importing tools from the description of an API: one form that first searches, then imports what is ticked.

use askama::Template;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Request};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use graft_actors::{DocumentSource, Imported, MAX_IMPORTED, Matches};
use graft_storage::{AgentId, Health};
use graft_toolbox::openapi::MAX_DOCUMENT_BYTES;
use http::StatusCode;

use super::names::Names;
use super::{Fields, PageError, Section, Viewer, ui};
use crate::App;

pub(super) fn routes() -> Router<App> {
    // A form's encoding makes JSON about half as large again.
    Router::new().route("/tools/import", get(show).post(submit).layer(DefaultBodyLimit::max(2 * MAX_DOCUMENT_BYTES)))
}

#[derive(Template)]
#[template(path = "tools/import.html")]
struct ImportPage<'a> {
    form: &'a Fields,
    outcome: ImportFormResult,
    names: Names,
}

enum ImportFormResult {
    Nothing,
    Problem(String),
    Found {
        matches: Matches,
        /// What came of the reads that the owner has just confirmed.
        confirmed: Option<String>,
    },
    Imported(Imported),
}

impl ImportPage<'_> {
    fn is_ticked(&self, name: &str, value: &str) -> bool {
        self.form.all(name).any(|ticked| ticked == value)
    }

    /// A suggestion is ticked until the owner takes the tick away.
    fn is_read_ticked(&self, operation: &str) -> bool {
        !self.is_ticked("suggested", operation) || self.is_ticked("read", operation)
    }

    /// The ticked operations that the page's own list does not have.
    fn ticked_earlier(&self) -> Vec<&str> {
        let listed = match &self.outcome {
            ImportFormResult::Imported(_) => return Vec::new(),
            ImportFormResult::Found { matches, .. } => matches.operations.as_slice(),
            ImportFormResult::Nothing | ImportFormResult::Problem(_) => &[],
        };
        self.form.all("operation").filter(|key| listed.iter().all(|listing| listing.operation != *key)).collect()
    }

    fn can_import(&self) -> bool {
        matches!(&self.outcome, ImportFormResult::Found { matches, .. } if matches.total > 0)
            || !self.ticked_earlier().is_empty()
    }
}

async fn show(viewer: Viewer, query: Fields) -> Result<Response, PageError> {
    page(&viewer, &query, ImportFormResult::Nothing).await
}

async fn submit(viewer: Viewer, request: Request) -> Result<Response, PageError> {
    let form = large_form(request).await?;
    let (status, outcome) = match act(&viewer, &form).await {
        Ok(outcome) => (StatusCode::OK, outcome),
        Err(error) => error.into_problem().map(|(status, words)| (status, ImportFormResult::Problem(words)))?,
    };
    Ok((status, page(&viewer, &form, outcome).await?).into_response())
}

/// A form that may hold a whole document, but not millions of fields.
async fn large_form(request: Request) -> Result<Fields, PageError> {
    let too_large = || PageError::Refused(StatusCode::PAYLOAD_TOO_LARGE, "A document may have 64 MiB at most.".into());
    let (head, body) = request.into_parts();
    let bytes = Bytes::from_request(Request::from_parts(head.clone(), body), &()).await.map_err(|_| too_large())?;
    if bytes.iter().filter(|&&byte| byte == b'&').count() > 2_000 {
        return Err(too_large());
    }
    Fields::from_request(Request::from_parts(head, bytes.into()), &()).await
}

async fn act(viewer: &Viewer, form: &Fields) -> Result<ImportFormResult, PageError> {
    let graft = &viewer.app.graft;
    let connection = form.required("connection")?;
    let mut approval = graft.build_approval(viewer.id, connection).await?;
    let source = match (form.raw("document"), form.optional("url")) {
        ("", Some(url)) => DocumentSource::Url(url.to_owned()),
        ("", None) => return Err(PageError::invalid("Enter the document’s URL, or choose a file that is not empty.")),
        (text, _) => DocumentSource::Text(text.to_owned()),
    };
    let operations: Vec<String> = form.all("operation").map(str::to_owned).collect();
    let mut confirmed = None;
    if form.text("do") == "reads" {
        let reads = form.all("read").map(str::to_owned).collect();
        confirmed = Some(match approval.confirm_reads(source.clone(), reads).await?.len() {
            0 => "None was ticked, so nothing has changed.".to_owned(),
            count => format!(
                "Confirmed {} as reading only. The connection’s page lists the rules.",
                ui::count(count, "operation")
            ),
        });
        approval = graft.build_approval(viewer.id, connection).await?;
    }
    if form.text("do") != "import" || operations.is_empty() {
        let matches = approval.search_openapi(source, form.text("q").into(), MAX_IMPORTED).await?;
        return Ok(ImportFormResult::Found { matches, confirmed });
    }
    let agents: Vec<AgentId> =
        form.all("agent").map(str::parse).collect::<Result<_, _>>().map_err(PageError::invalid)?;
    Ok(ImportFormResult::Imported(approval.import_openapi(source, operations, &agents).await?))
}

async fn page(viewer: &Viewer, form: &Fields, outcome: ImportFormResult) -> Result<Response, PageError> {
    let mut names = Names::of(viewer).await?;
    names.agents.retain(|agent| agent.revoked_at.is_none());
    names.connections.retain(|connection| connection.health != Health::Revoked && connection.setup.mcp_url.is_none());
    viewer.page(Section::Tools, "Import from an API", &ImportPage { form, outcome, names }).await
}
