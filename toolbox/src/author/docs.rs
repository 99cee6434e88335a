//! Reduces a docs page or an OpenAPI document to the part that bears on a goal.

use bytes::Bytes;
use graft_domain::Setup;
use mime::Mime;
use serde_json::json;
use url::Url;

use super::html;
use crate::openapi::{Document, DocumentError};
use crate::search::{Query, terms};

/// The most of one page that the model reads: about 5,000 tokens.
const MAX_BYTES: usize = 16_000;
const MAX_PAGE_BYTES: usize = 4 << 20;
const SECTION_BYTES: usize = 2_000;
const MAX_OPERATIONS: usize = 4;

/// A docs page, fetched without a credential.
pub struct Page {
    /// Where it was found, after any redirect.
    pub url: Url,
    pub content_type: Option<String>,
    pub body: Bytes,
}

/// What the model reads of a page. It is blocking work.
pub(super) fn reduce(page: &Page, goal: &str, connection: &Setup) -> String {
    let content_type = page.content_type.as_deref().unwrap_or_default().to_ascii_lowercase();
    let is_html = match Document::parse(&page.body) {
        Ok(document) => return operations(&document, goal, connection),
        Err(error) => error == DocumentError::WebPage || content_type.contains("html"),
    };
    let media_type = content_type.parse::<Mime>().ok();
    let charset = media_type.as_ref().and_then(|media_type| media_type.get_param(mime::CHARSET));
    let encoding = charset.and_then(|label| encoding_rs::Encoding::for_label(label.as_str().as_bytes()));
    let (text, ..) = encoding.unwrap_or(encoding_rs::UTF_8).decode(&page.body[..page.body.len().min(MAX_PAGE_BYTES)]);
    if text.contains('\0') || text.starts_with("%PDF") {
        return "This page is not text.".into();
    }
    let text = if is_html { html::to_markdown(&text, &page.url).into() } else { text };
    if text.trim().is_empty() { "This page has no text without its scripts.".into() } else { excerpt(&text, goal) }
}

/// The best operations, each as the tool that an import would make: that says exactly how to call it from here.
/// They have the form of a reply, because a small model answers in the form that it read last.
fn operations(document: &Document, goal: &str, connection: &Setup) -> String {
    let mut docs = String::new();
    for operation in document.search(goal).into_iter().take(MAX_OPERATIONS) {
        let section = match document.draft(operation, connection) {
            Ok(draft) => {
                let source: String = draft.files.into_iter().map(|file| file.content).collect();
                let header =
                    json!({ "name": draft.name, "description": draft.description, "inputSchema": draft.input_schema });
                format!("```json\n{header}\n```\n```ts\n{source}```\n\n")
            }
            Err(reason) => format!("## {}\n{reason}\n\n", operation.key()),
        };
        if docs.is_empty() || docs.len() + section.len() <= MAX_BYTES {
            docs += &section[..section.floor_char_boundary(MAX_BYTES)];
        }
    }
    if docs.is_empty() { "No operation in this OpenAPI document matches the goal.".into() } else { docs }
}

/// All of a short text. Of a long one, the sections richest in the goal's words, in their order.
fn excerpt(text: &str, goal: &str) -> String {
    if text.len() <= MAX_BYTES {
        return text.trim().into();
    }
    let query = Query::new(terms(goal));
    let sections = sections(text);
    let strengths = |section: &&str| {
        let heading = section.lines().next().filter(|line| line.starts_with('#')).unwrap_or_default();
        let fields = [(terms(heading), 3.0), (terms(section), 1.0)];
        query.strengths(|term| fields.iter().find(|(words, _)| words.contains(term)).map_or(0.0, |field| field.1))
    };
    let mut carried = 0.0;
    let mut ranked: Vec<(f64, usize)> = Vec::new();
    for (at, score) in query.scores(&sections.iter().map(strengths).collect::<Vec<_>>()).into_iter().enumerate() {
        // An endpoint's parameters and examples follow its heading, and may share no word with the goal.
        carried = f64::max(score, carried * 0.8);
        ranked.push((carried, at));
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut size = 0;
    let fitting = ranked.into_iter().map(|(_, at)| at).take_while(|&at| {
        size += sections[at].len() + 8;
        size <= MAX_BYTES
    });
    let mut chosen: Vec<usize> = fitting.collect();
    chosen.sort_unstable();
    let runs = chosen.chunk_by(|a, b| a + 1 == *b).map(|run| run.iter().map(|&at| sections[at]).collect::<String>());
    runs.collect::<Vec<_>>().join("\n[…]\n")
}

/// Cuts before each heading, and where a section grows long.
fn sections(mut text: &str) -> Vec<&str> {
    let mut sections = Vec::new();
    while !text.is_empty() {
        let most = &text[..text.floor_char_boundary(SECTION_BYTES)];
        let line_end = || most.rfind('\n').filter(|_| most.len() < text.len());
        let (section, rest) = text.split_at(most.find("\n#").or_else(line_end).map_or(most.len(), |at| at + 1));
        sections.push(section);
        text = rest;
    }
    sections
}
