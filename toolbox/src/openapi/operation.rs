//! One operation of a document, with the name and the description that its tool gets.

use std::sync::Arc;

use graft_domain::{Digest, Effect, Label, wire_name};
use serde::Serialize;
use utoipa::ToSchema;

use super::tree::Node;
use crate::search::split_words;
use crate::text;

const MAX_WIRE_NAME: usize = 52;

/// The methods that GraphQL's operations are listed under. Both are sent by POST.
pub const QUERY: &str = "QUERY";
pub const MUTATION: &str = "MUTATION";

/// One method on one path, or one field of a GraphQL schema.
pub struct Operation {
    /// Its id where that is unique, else `METHOD /path`.
    pub(super) key: String,
    /// Its tool's name before it is cut to length.
    pub(super) name: String,
    pub(super) method: &'static str,
    pub(super) path: Arc<str>,
    pub(super) node: Node,
    pub(super) path_item: Node,
}

/// An operation as a search lists it.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Listing {
    /// What picks it for an import.
    pub operation: String,
    /// For GraphQL it is `QUERY` or `MUTATION`, and the path is the field's name.
    pub method: &'static str,
    pub path: String,
    /// The document's words.
    pub summary: String,
    pub label: Label,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deprecated: bool,
}

impl Operation {
    pub(super) fn new(method: &'static str, path: &Arc<str>, node: &Node, path_item: &Node) -> Self {
        let id = node.get("operationId").text().filter(|id| id.len() <= 300).map(|id| text::line(id, 300));
        let (key, name) = match id.map(|id| (snake_case(&id), id)) {
            Some((name, id)) if !name.is_empty() => (id, name),
            _ => (format!("{method} {path}"), snake_case(&format!("{method} {}", path.replace('{', " by ")))),
        };
        Self { key, name, method, path: path.clone(), node: node.clone(), path_item: path_item.clone() }
    }

    /// A Discovery id starts with its service, which the tool's vendor already says.
    pub(super) fn drop_service_from_name(&mut self) {
        let rest = self.key.split_once('.').map(|(_, rest)| snake_case(rest));
        if let Some(rest) = rest.filter(|rest| !rest.is_empty() && self.key != self.route()) {
            self.name = rest;
        }
    }

    /// The key that selects it for an import: its id, or `METHOD /path`.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// In upper case.
    pub fn method(&self) -> &'static str {
        self.method
    }

    /// The operation as a search lists it, labelled by its method and its words.
    pub fn listing(&self) -> Listing {
        Listing {
            operation: self.key.clone(),
            method: self.method,
            path: self.path.to_string(),
            summary: self.summary(),
            label: self.stated_effect().unwrap_or_else(|| Effect::of_method(self.method)).label(),
            deprecated: self.is_deprecated(),
        }
    }

    pub(super) fn route(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    pub(super) fn is_deprecated(&self) -> bool {
        self.node.get("deprecated").is_true()
    }

    fn prose(&self, key: &str, limit: usize) -> String {
        text::line(self.node.get(key).text().unwrap_or_default(), limit)
    }

    pub(super) fn summary(&self) -> String {
        Some(self.prose("summary", 160))
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| self.prose("description", 160))
    }

    pub(super) fn description(&self) -> String {
        let summary = self.prose("summary", 160);
        let detail = self.prose("description", 300);
        let summary = if detail.starts_with(summary.trim_end_matches('.')) { String::new() } else { summary };
        let deprecated = if self.is_deprecated() { "Deprecated" } else { "" };
        let sentences = [deprecated, &summary, &detail].into_iter().filter(|text| !text.is_empty());
        let sentences =
            sentences.map(|text| format!("{text}{} ", if text.ends_with(['.', '…', '!', '?']) { "" } else { "." }));
        format!("{}({})", sentences.collect::<String>(), text::line(&self.route(), 200))
    }

    /// The name is the same for every import of this operation, so that importing again makes a new version of one
    /// tool.
    pub fn tool_name(&self, vendor: &str) -> String {
        let room = MAX_WIRE_NAME.saturating_sub(wire_name(vendor, "").len());
        if self.name.len() <= room {
            return self.name.clone();
        }
        let fingerprint = self.fingerprint();
        let start = &self.name[..room.saturating_sub(fingerprint.len())];
        let start = start.rsplit_once('_').map_or(&start[..start.len().saturating_sub(1)], |(words, _)| words);
        format!("{start}_{fingerprint}").trim_start_matches('_').to_owned()
    }

    pub(super) fn fingerprint(&self) -> String {
        Digest::of_parts([self.route()]).as_str().chars().take(6).collect()
    }
}

fn snake_case(text: &str) -> String {
    split_words(&text.replace(|c: char| !c.is_ascii(), " ")).join("_")
}
