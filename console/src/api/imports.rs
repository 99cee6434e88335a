//! Tools from the description of an API.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Request};
use graft_actors::{BuildApproval, DocumentSource};
use graft_storage::{AgentId, ConnectionId};
use graft_toolbox::openapi::{Listing, MAX_DOCUMENT_BYTES};
use http::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{MAX_BODY_BYTES, without_bom};
use super::views::{Skipped, ToolSummary, each};
use super::{JsonBody, Operator, Problem, Reply, Routes, page_size};
use crate::App;

pub(super) fn routes() -> Routes {
    // The limit has a quarter to spare, because escaping the document as a JSON string makes it longer.
    let limit = DefaultBodyLimit::max(MAX_DOCUMENT_BYTES / 4 * 5);
    Routes::new().routes(routes!(search_document)).routes(routes!(import_operations)).layer(limit)
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DocumentSearch {
    connection_id: ConnectionId,
    /// Of the document, or of a GraphQL endpoint. Only the connection's own hosts are sent its credential.
    url: Option<String>,
    /// The document's text, in place of `url`.
    document: Option<String>,
    /// Without it, every operation matches.
    query: Option<String>,
    #[schema(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct FoundOperations {
    /// The best first.
    operations: Vec<Listing>,
    /// How many match in all.
    total: usize,
    /// The document's POSTs whose words say that they only read, and that still ask. An import's `reads` confirms them.
    suggested_reads: Vec<Listing>,
    /// Names a file that the document refers to, and that could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

/// Search an API's operations
///
/// The API is described by OpenAPI, Google Discovery or GraphQL. A `warning` names a file that could not be read, and
/// `suggestedReads` are its POSTs that seem only to read.
#[utoipa::path(post, path = "/imports/search", tag = "tools", request_body = DocumentSearch,
    responses((status = 200, body = FoundOperations)))]
async fn search_document(
    me: Operator,
    BodyWithDocument(search): BodyWithDocument<DocumentSearch>,
) -> Reply<FoundOperations> {
    let approval = build_approval(&me, search.connection_id).await?;
    let source = document_source(search.url, search.document)?;
    let query = search.query.unwrap_or_default();
    let limit = page_size(search.limit)?;
    let found = approval.search_openapi(source, query, limit).await?;
    Ok(Json(FoundOperations {
        operations: found.operations,
        total: found.total,
        suggested_reads: found.suggested_reads,
        warning: found.warning,
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewImport {
    connection_id: ConnectionId,
    /// Of the document, or of a GraphQL endpoint. Only the connection's own hosts are sent its credential.
    url: Option<String>,
    /// The document's text, in place of `url`.
    document: Option<String>,
    /// Operation ids, `METHOD /path`, or GraphQL fields.
    #[schema(max_items = 50)]
    operations: Vec<String>,
    /// Those of the search's `suggestedReads` that you confirm. They get a rule on the connection, imported or not.
    reads: Option<Vec<String>>,
    /// The agents whose tool lists get the tools.
    promote_for: Option<Vec<AgentId>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ImportedTools {
    tools: Vec<ToolSummary>,
    skipped: Vec<Skipped>,
    /// The tools that did not fit the working set of one of the agents. They can still be found and run.
    not_promoted: Vec<String>,
}

/// Publish an API's operations as tools
///
/// The API is described by OpenAPI, Google Discovery or GraphQL.
/// An operation that cannot become a tool is listed in `skipped` with the reason, and the rest go on.
#[utoipa::path(post, path = "/imports", tag = "tools", request_body = NewImport,
    responses((status = 200, body = ImportedTools)))]
async fn import_operations(me: Operator, BodyWithDocument(new): BodyWithDocument<NewImport>) -> Reply<ImportedTools> {
    let mut approval = build_approval(&me, new.connection_id).await?;
    let source = document_source(new.url, new.document)?;
    let agents = new.promote_for.unwrap_or_default();
    if let Some(reads) = new.reads.filter(|reads| !reads.is_empty()) {
        approval.confirm_reads(source.clone(), reads).await?;
        approval = build_approval(&me, new.connection_id).await?;
    }
    let imported = approval.import_openapi(source, new.operations, &agents).await?;
    Ok(Json(ImportedTools {
        tools: imported.tools.iter().map(Into::into).collect(),
        skipped: each(imported.skipped),
        not_promoted: imported.not_promoted,
    }))
}

/// A [`JsonBody`] whose `document` may be large. The other fields stay small, because parsed JSON takes many
/// times the memory of its text.
struct BodyWithDocument<T>(T);

impl<T: DeserializeOwned> FromRequest<App> for BodyWithDocument<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Document {
            document: String,
        }
        let too_large =
            || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "The limit is a `document` of 64 MiB, and 4 MiB more.");
        let (head, body) = request.into_parts();
        let bytes = Bytes::from_request(Request::from_parts(head.clone(), body), app).await.map_err(|_| too_large())?;
        if bytes.len() > MAX_BODY_BYTES {
            let json = without_bom(&bytes);
            let Document { document } = serde_json::from_slice(json).map_err(|_| too_large())?;
            // Commas outside `document` bound how many JSON values the rest of the body can hold.
            let commas = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == b',').count();
            if commas(json).saturating_sub(commas(document.as_bytes())) > 1_000 {
                return Err(too_large());
            }
        }
        JsonBody::from_request(Request::from_parts(head, bytes.into()), app).await.map(|JsonBody(value)| Self(value))
    }
}

async fn build_approval(me: &Operator, connection: ConnectionId) -> Result<BuildApproval, Problem> {
    Ok(me.app.graft.build_approval(me.person(), connection).await?)
}

fn document_source(url: Option<String>, document: Option<String>) -> Result<DocumentSource, Problem> {
    match (url.filter(|url| !url.trim().is_empty()), document.filter(|text| !text.is_empty())) {
        (Some(url), None) => Ok(DocumentSource::Url(url)),
        (None, Some(text)) => Ok(DocumentSource::Text(text)),
        _ => Err(Problem::invalid("Give either `url` or `document`.").with("field", "url")),
    }
}
