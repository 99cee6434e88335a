//! The OpenAPI document, and the API against it.

use std::process::Command;

use crate::support::*;

pub async fn document(server: &Server) -> Value {
    http().get(format!("{}/api/openapi.json", server.url)).send().await.unwrap().json().await.unwrap()
}

/// Each operation's method in upper case, its path, and its description.
pub fn operations(document: &Value) -> Vec<(String, String, &Value)> {
    let paths = document["paths"].as_object().unwrap().iter();
    let all = paths.flat_map(|(path, item)| item.as_object().unwrap().iter().map(move |(key, it)| (key, path, it)));
    all.filter(|(key, ..)| *key != "parameters").map(|(key, path, it)| (key.to_uppercase(), path.clone(), it)).collect()
}

#[tokio::test]
async fn the_document_is_whole() {
    let document = document(&Server::start().await).await;
    for reference in document.to_string().split(r##""$ref":"#"##).skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer} is missing");
    }
    let mut ids = std::collections::BTreeSet::new();
    for (method, path, operation) in operations(&document) {
        assert!(ids.insert(text(&operation["operationId"])) && operation["summary"].is_string(), "{method} {path}");
    }
}

#[tokio::test]
#[ignore = "needs schemathesis"]
async fn schemathesis_finds_no_server_error_and_no_undocumented_reply() {
    let vendor = Vendor::start().await;
    let server = Server::builder().env("GRAFT_TELEGRAM_API_URL", &vendor.url).start().await;
    let agent = server.agent("other").await;
    let connection = server.connection("acme", &vendor.url).await;
    server.tool(&connection, "create", &module("POST", "/orders"), &[&agent]).await;
    let ask = agent.connect().await.call("acme__create", json!({})).await.awaiting().id;
    let activity = server.list("/activity").await[0]["id"].take();
    let known = json!({
        "url": vendor.url, "agents": agent.id, "connections": connection.id, "tools": "acme__create", "asks": ask,
        "activity": activity,
    });

    let mut command = Command::new(peer("python/bin/schemathesis"));
    command.args(["run", &format!("{}/api/openapi.json", server.url), "--no-color", "--seed", "1"]);
    command.args(["--header", &format!("Authorization: Bearer {}", server.token), "--max-examples", "15"]);
    command.args(["--checks", "not_a_server_error,content_type_conformance,response_schema_conformance"]);
    // Revoking a token could end the one that the run uses.
    command.args(["--phases", "examples,coverage,fuzzing", "--exclude-operation-id", "revoke_token"]);
    command.current_dir(server.sibling().home()).env("NO_PROXY", "127.0.0.1").env("PYTHONDONTWRITEBYTECODE", "1");
    command.env("SCHEMATHESIS_HOOKS", script("api_hooks.py")).env("KNOWN", known.to_string());
    let output = tokio::process::Command::from(command).kill_on_drop(true).output().await.unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}{}", String::from_utf8_lossy(&output.stderr));
    println!("{report}");
    server.get("/me").await.ok();
}
