//! Codex. Its own command can store neither a header nor a time limit, so the file is edited.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::facts::{Facts, Harness, path_from};
use crate::commands::setup::formats::Format;
use crate::error::Result;

pub(in crate::commands::setup) struct Codex;

impl Harness for Codex {
    fn facts(&self) -> &'static Facts {
        &Facts {
            title: "Codex",
            kind: "other",
            format: Format::Toml,
            entry: &["mcp_servers", "graft"],
            headers: "http_headers",
            program: "codex",
            probe: &["mcp", "get", "graft"],
            probe_prints: "streamable_http",
            next_step: "Restart Codex.",
        }
    }

    fn file(&self) -> Result<PathBuf> {
        Ok(path_from("CODEX_HOME", ".codex")?.join("config.toml"))
    }

    /// A call may wait for an answer and then run, which together can take longer than Codex's own limit.
    fn own_settings(&self, present: &Value) -> Value {
        json!({ "tool_timeout_sec": present["tool_timeout_sec"].is_null().then_some(120) })
    }
}
