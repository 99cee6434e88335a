//! All of the activity that fits a filter, as a download. It is streamed, so its size does not matter.

use std::io;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt, stream};
use graft_storage::{Activity, ActivityFilter};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};

use super::filter;
use super::rows::{ask_of, input_text, request_line};
use crate::pages::names::Names;
use crate::pages::{Fields, PageError, Viewer};

pub(super) async fn json_lines(viewer: Viewer, fields: Fields) -> Result<Response, PageError> {
    let names = Names::of(&viewer).await?;
    let body = stream_rows(viewer, filter::read(&fields)?, String::new(), move |rows| {
        let mut lines = Vec::new();
        for row in rows {
            let mut line = serde_json::to_value(row)?;
            line["agentName"] = row.agent_id.map(|id| names.agent(id)).into();
            line["connectionName"] = row.connection_id.map(|id| names.connection(id)).into();
            serde_json::to_writer(&mut lines, &line)?;
            lines.push(b'\n');
        }
        Ok(lines)
    });
    Ok(download("application/jsonl; charset=utf-8", "jsonl", body))
}

pub(super) async fn csv(viewer: Viewer, fields: Fields) -> Result<Response, PageError> {
    let names = Names::of(&viewer).await?;
    // Without the byte order mark, Excel reads UTF-8 as the system's code page.
    let head = format!("\u{feff}{}\r\n", COLUMNS.join(","));
    let body = stream_rows(viewer, filter::read(&fields)?, head, move |rows| {
        let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
        for row in rows {
            writer.write_record(cells(row, &names).map(|cell| escape_formulas(&cell)))?;
        }
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    });
    Ok(download("text/csv; charset=utf-8", "csv", body))
}

/// An error midway breaks the connection, so a cut-off download cannot pass for a whole one.
fn stream_rows(
    viewer: Viewer,
    filter: ActivityFilter,
    head: String,
    write: impl Fn(&[Activity]) -> io::Result<Vec<u8>> + Send + 'static,
) -> Body {
    let pages = stream::try_unfold((viewer, Some(filter)), |(viewer, filter)| async move {
        let Some(filter) = filter else { return io::Result::Ok(None) };
        let page = viewer.app.graft.activity(viewer.id, &filter, 500).await.map_err(io::Error::other)?;
        let rest = page.next.map(|next| ActivityFilter { before: Some(next), ..filter });
        Ok(Some((page.items, (viewer, rest))))
    });
    let written = pages.map(move |rows| write(&rows?));
    let whole = stream::iter([Ok(head.into_bytes())]).chain(written);
    Body::from_stream(whole.inspect_err(|error| tracing::error!(%error, "an export failed")))
}

fn download(content_type: &str, extension: &str, body: Body) -> Response {
    let disposition = format!("attachment; filename=\"graft-activity.{extension}\"");
    ([(CONTENT_TYPE, content_type), (CONTENT_DISPOSITION, &disposition)], body).into_response()
}

fn cells(row: &Activity, names: &Names) -> [String; COLUMNS.len()] {
    fn cell(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    [
        row.at.to_string(),
        row.kind.to_string(),
        row.outcome.clone(),
        cell(row.agent_id.map(|id| names.agent(id))),
        cell(row.connection_id.map(|id| names.connection(id))),
        cell(row.tool.as_ref()),
        cell(row.version),
        row.dry_run.to_string(),
        row.requests.iter().map(|request| request_line(row, request)).collect::<Vec<_>>().join("\n"),
        cell(row.duration_ms),
        cell(row.channel.as_ref()),
        cell(row.approval.as_ref().map(|given| given.at)),
        cell(row.approval.as_ref().map(|given| &given.channel)),
        cell(ask_of(row)),
        cell(row.agent_id),
        cell(row.connection_id),
        row.id.to_string(),
        cell(input_text(row)),
        row.input_truncated.to_string(),
        row.requests.iter().filter_map(|request| request.body.as_deref()).collect::<Vec<_>>().join("\n"),
        cell(row.client.as_ref()),
    ]
}

/// Puts an apostrophe before what a spreadsheet would take for a formula. In many locales it also splits at `;`.
fn escape_formulas(cell: &str) -> String {
    let mut safe = String::with_capacity(cell.len());
    for part in graft_domain::text::visible(cell).split_inclusive([';', '\t', '\r', '\n']) {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
            safe.push('\'');
        }
        safe.push_str(part);
    }
    safe
}

#[rustfmt::skip]
const COLUMNS: [&str; 21] = [
    "at", "kind", "outcome", "agent", "connection", "tool", "version", "dry_run", "requests", "duration_ms", "channel",
    "approved_at", "approved_channel", "ask_id", "agent_id", "connection_id", "id", "input", "input_truncated",
    "bodies", "client",
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_becomes_text_and_other_cells_are_untouched() {
        assert_eq!(escape_formulas("=1+1"), "'=1+1");
        assert_eq!(escape_formulas(" @SUM(A1)"), "' @SUM(A1)");
        assert_eq!(escape_formulas("a;-2\t+3\n\"=4"), "a;'-2\t'+3\n'\"=4");
        assert_eq!(escape_formulas("GET host/a-b;c=1 200"), "GET host/a-b;c=1 200");
    }
}
