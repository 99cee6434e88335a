//! Makes a script into modules that the sandbox runs like any tool's. Each of its calls leaves as one fetch.

use std::sync::Arc;
use std::time::Duration;

use graft_domain::{AgentId, ConnectionId, Digest};

use super::contract::{Code, CodeModule, InputFiles, Run};
use crate::text::without_bom;

impl Run {
    /// The run of a script, which is the body of an async function. It has no connection and no host.
    pub fn of_script(body: &str, agent: AgentId, timeout: Duration) -> Self {
        let module =
            |path: &str, js: String| CodeModule { path: path.to_owned(), js, imports: [].into(), lines: vec![] };
        let mut runner = module("node_modules/runner", include_str!("script.js").to_owned());
        runner.imports.insert("script".to_owned(), "code".to_owned());
        // The body starts on the first line, so that an error's line is the script's own.
        let script = module("code", format!("export default async function (call) {{ {{ {}\n}} }}", unfenced(body)));
        Self {
            code: Arc::new(Code { modules: vec![runner, script] }),
            digest: Digest::of_parts(["script", body]),
            agent: Some(agent),
            connection: ConnectionId::generate(),
            origins: Vec::new(),
            primary_host: String::new(),
            proxy_key: String::new(),
            input: serde_json::Value::Null,
            files: InputFiles::default(),
            may_write: true,
            // No later run can use its worker, so it must not take the place of one that is warm.
            is_dry_run: true,
            timeout,
        }
    }
}

/// Drops the Markdown fence that models put around code. The lines keep their numbers.
fn unfenced(body: &str) -> &str {
    let body = without_bom(body);
    let inside = body.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.map_or(body, |inside| inside.trim_start_matches(|c: char| c.is_ascii_alphabetic()))
}
