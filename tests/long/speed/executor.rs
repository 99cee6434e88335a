//! The nearest peer: an MCP call runs code in QuickJS, which makes one keyed GET.

use std::path::Path;
use std::process::Command;

use super::measure::Subject;
use super::wire::{KeyedVendor, params};
use crate::support::*;

pub async fn set_up(home: &Path, vendor: &KeyedVendor) -> Subject {
    let mut executor = empty(home);
    let _running = executor.launch();
    let list =
        json!({ "operationId": "list", "tags": ["items"], "responses": { "200": { "description": "The items." } } });
    let document = json!({
        "openapi": "3.0.3", "info": { "title": "Stub", "version": "1" }, "servers": [{ "url": vendor.url }],
        "paths": { "/items": { "get": list } },
    });
    connect(&executor, "stub", &document, KeyedVendor::KEY).await;
    executor
}

/// An Executor that has no connection, and has not been started.
pub fn empty(home: &Path) -> Subject {
    let port = free_port().to_string();
    let architecture = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let mut command =
        Command::new(peer(&format!("npm/executor/node_modules/executor-linux-{architecture}/bin/executor")));
    command.args(["daemon", "run", "--foreground", "--hostname", "127.0.0.1", "--port", &port]).current_dir(home);
    command.env_clear().env("DO_NOT_TRACK", "1").env("EXECUTOR_DISABLE_INTEGRATIONS_FETCH", "1");
    command.envs(["HOME", "EXECUTOR_DATA_DIR", "XDG_DATA_HOME"].map(|name| (name, home)));
    let read = params("execute", json!({ "code": "return await tools.stub.org.main.items.list({})" }));
    Subject { command, url: format!("http://127.0.0.1:{port}"), token: "unused".into(), read }
}

/// Takes the owner's two steps: adding an OpenAPI 3 document, and a connection with its bearer token.
pub async fn connect(executor: &Subject, slug: &str, document: &Value, key: &str) {
    let header = json!({ "Authorization": ["Bearer ", { "type": "variable", "name": "token" }] });
    let spec = json!({
        "spec": { "kind": "blob", "value": document.to_string() }, "slug": slug,
        "authenticationTemplate": [{ "slug": "key", "type": "apiKey", "headers": header }],
    });
    let connection = json!({ "owner": "org", "name": "main", "integration": slug, "template": "key", "value": key });
    for (path, body) in [("openapi/specs", spec), ("connections", connection)] {
        let reply = http().post(format!("{}/api/{path}", executor.url)).json(&body).send().await.unwrap();
        assert!(reply.status().is_success(), "{}", reply.text().await.unwrap());
    }
}
