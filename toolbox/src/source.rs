//! A module's source files, and the names of the files that Graft adds to them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::{shorten, without_bom};

/// One file of a module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct SourceFile {
    /// Relative to the version's directory.
    pub path: String,
    pub content: String,
}

impl SourceFile {
    /// The content without a byte order mark.
    pub fn text(&self) -> &str {
        without_bom(&self.content)
    }
}

/// Reads `files` as models write it: a list of `{path, content}`, a map of path to content, or either as JSON text.
pub fn files_from(value: &Value) -> Result<Vec<SourceFile>, String> {
    match value {
        Value::Array(items) => items.iter().map(listed).collect(),
        Value::Object(fields) if fields.contains_key("path") => Ok(vec![listed(value)?]),
        Value::Object(fields) => fields.iter().map(|(path, content)| file(path, content)).collect(),
        Value::String(text) => match serde_json::from_str(without_bom(text)) {
            Ok(inner @ (Value::Array(_) | Value::Object(_))) => files_from(&inner),
            _ => Err(SHAPE.to_owned()),
        },
        _ => Err(SHAPE.to_owned()),
    }
}

fn listed(item: &Value) -> Result<SourceFile, String> {
    file(item["path"].as_str().ok_or(SHAPE)?, &item["content"])
}

fn file(path: &str, content: &Value) -> Result<SourceFile, String> {
    let content = match content {
        Value::String(text) => text.clone(),
        Value::Object(_) | Value::Array(_) if path.ends_with(".json") => format!("{content:#}\n"),
        _ => return Err(format!("The content of {:?} must be a string.", shorten(path, MAX_PATH))),
    };
    Ok(SourceFile { path: path.to_owned(), content })
}

/// Normalizes each path, drops a copy of the generated types, and puts the entry first.
pub(crate) fn normalize_files(mut files: Vec<SourceFile>) -> Vec<SourceFile> {
    for file in &mut files {
        file.path = file.path.trim().replace('\\', "/").trim_start_matches("./").to_owned();
    }
    files.retain(|file| file.path != TYPES_FILE);
    files.sort_by(|a, b| (a.path != ENTRY, &a.path).cmp(&(b.path != ENTRY, &b.path)));
    files
}

pub(crate) const ENTRY: &str = "index.ts";
pub(crate) const TYPES_FILE: &str = "graft.d.ts";
pub(crate) const CONFIG_FILE: &str = "tsconfig.json";
pub(crate) const CODE_FILE: &str = "graft.code.json";
pub(crate) const LOCK_FILE: &str = "package-lock.json";
pub(crate) const MAX_PATH: usize = 200;

const SHAPE: &str = r#"`files` must be a list such as [{"path": "index.ts", "content": "..."}]."#;
