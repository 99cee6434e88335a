//! A seeded sample of GitHub's operations, sent to Prism, which holds each request to the document.

use std::process::Command;

use graft_storage::Digest;

use super::openapi::github_document;
use crate::acquire::run_approved;
use crate::support::*;

const SEED: &str = "1";
const SAMPLE: usize = 200;

#[tokio::test]
#[ignore = "needs Prism and @octokit/openapi"]
async fn a_sample_of_githubs_operations_passes_prisms_validation() {
    let document: Value = serde_json::from_slice(&github_document()).unwrap();
    let sample = sample(&document);
    let folder = tempfile::tempdir().unwrap();
    let (_prism, prism_url) = start_prism(&requests_only(&document, &sample), folder.path()).await;
    let (path, method) = sample.iter().find(|(path, _)| path.contains("_id}")).unwrap();
    let wrong =
        http().request(method.to_uppercase().parse().unwrap(), format!("{prism_url}{path}")).send().await.unwrap();
    assert_eq!(wrong.status(), 422, "Prism must refuse text for a number");

    let server = Server::start().await;
    let mcp = server.agent("other").await.connect().await;
    let connection = server.connection("github", &prism_url).await;
    let whole = document.to_string();
    let mut failures = Vec::new();
    for batch in sample.chunks(50) {
        let routes: Vec<_> = batch.iter().map(|(path, method)| format!("{method} {path}")).collect();
        let import = json!({ "connectionId": connection.id, "document": whole, "operations": routes });
        let imported = server.post("/imports", import).await.ok();
        assert_eq!(imported["skipped"], json!([]));
        for ((path, method), tool) in batch.iter().zip(imported["tools"].as_array().unwrap()) {
            let mut input = input(&document, &document["paths"][path][method], &tool["inputSchema"]);
            // These must match a pattern, which neither a made-up value nor the document's own example does.
            if path == "/user/keys" && method == "post" {
                input["key"] = json!("ssh-ed25519 AAAA");
            } else if path.ends_with("{subject_digest}/metadata/deployment-records") {
                input["subject_digest"] = json!(format!("sha256:{}", "a".repeat(64)));
            }
            let outcome = run_approved(&server, &mcp, &text(&tool["tool"]), input.clone()).await;
            if outcome.is_error || outcome.json != json!({ "valid": true }) {
                failures.push(format!("{method} {path} with {input}: {}", outcome.json));
            }
        }
    }
    println!("{} of {SAMPLE} pass", SAMPLE - failures.len());
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Paths and methods, without the one operation that lives on another host.
fn sample(document: &Value) -> Vec<(String, String)> {
    let mut all = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        let operations = item.as_object().unwrap().iter();
        let operations = operations.filter(|(_, it)| it["operationId"].is_string() && it["servers"].is_null());
        all.extend(operations.map(|(method, _)| (path.clone(), method.clone())));
    }
    all.sort_by_cached_key(|(path, method)| Digest::of_parts([SEED, path, method]).to_string());
    all.truncate(SAMPLE);
    all
}

/// The sample's operations with their requests as they are and one fixed reply, which Prism loads in seconds.
fn requests_only(document: &Value, sample: &[(String, String)]) -> Value {
    let mut small = json!({ "openapi": document["openapi"], "info": document["info"], "paths": {}, "components": {} });
    let reply = json!({ "description": "Valid", "content": { "application/json": { "example": { "valid": true } } } });
    for (path, method) in sample {
        small["paths"][path][method] = document["paths"][path][method].clone();
        small["paths"][path][method]["responses"] = json!({ "200": reply });
    }
    let mut unread = vec![small["paths"].to_string()];
    while let Some(json) = unread.pop() {
        for reference in json.split(r##""$ref":"#/components/"##).skip(1) {
            let (kind, name) = reference.split_once('"').unwrap().0.split_once('/').unwrap();
            if small["components"][kind][name].is_null() {
                small["components"][kind][name] = document["components"][kind][name].clone();
                unread.push(document["components"][kind][name].to_string());
            }
        }
    }
    small
}

pub(super) async fn start_prism(document: &Value, folder: &std::path::Path) -> (Process, String) {
    let file = folder.join("document.json");
    let port = free_port().to_string();
    std::fs::write(&file, document.to_string()).unwrap();
    let mut command = Command::new("node");
    command.arg(peer("npm/openapi/node_modules/@stoplight/prism-cli/dist/index.js")).arg("mock").arg(file);
    let mut prism = Process::spawn(command.args(["--host", "127.0.0.1", "--port", &port, "--multiprocess=false"]));
    prism.line_after("Prism is listening").await.expect("Prism did not start");
    (prism, format!("http://127.0.0.1:{port}"))
}

/// Every parameter, made up from the tool's schema, and the document's own first example of the body.
fn input(document: &Value, operation: &Value, schema: &Value) -> Value {
    let follow = |node: &Value| node["$ref"].as_str().map_or(node, |to| document.pointer(&to[1..]).unwrap()).clone();
    let fields = schema["properties"].as_object().unwrap();
    let mut input = made_up(schema);
    for parameter in operation["parameters"].as_array().into_iter().flatten().map(follow) {
        let name = text(&parameter["name"]).replace('-', "_").replace("[]", "");
        let placed = format!("{name}_in_{}", text(&parameter["in"]));
        let field = if fields.contains_key(&placed) { placed } else { name };
        input[&field] = made_up(&fields[&field]);
    }
    let examples = &follow(&operation["requestBody"])["content"]["application/json"]["examples"];
    match examples.as_object().and_then(|all| all.values().next()).map(|example| follow(example)["value"].take()) {
        Some(Value::Object(body)) if body.keys().any(|name| fields.contains_key(name)) => {
            input.as_object_mut().unwrap().extend(body.into_iter().filter(|(name, _)| fields.contains_key(name)));
        }
        Some(body) if fields.contains_key("body") && !body.is_null() => input["body"] = body,
        _ => {}
    }
    input
}

/// The least value that a schema takes.
pub(super) fn made_up(schema: &Value) -> Value {
    let kind = schema["type"].as_str().or(schema["type"][0].as_str());
    match (kind, schema["format"].as_str()) {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        (None, _) if schema["anyOf"].is_array() => made_up(&schema["anyOf"][0]),
        (Some("object"), _) => {
            let required = schema["required"].as_array().into_iter().flatten().map(text);
            required.map(|name| (name.clone(), made_up(&schema["properties"][name]))).collect()
        }
        (Some("array"), _) => json!([made_up(&schema["items"])]),
        (Some("integer" | "number"), _) => json!(schema["minimum"].as_i64().unwrap_or(1).max(1)),
        (Some("boolean"), _) => json!(true),
        (_, Some("date-time")) => json!("2024-01-02T03:04:05+02:00"),
        (_, Some("date")) => json!("2024-01-02"),
        (_, Some("uri")) => json!("https://example.com/a"),
        (_, Some("uuid")) => json!("123e4567-e89b-42d3-a456-426614174000"),
        _ => json!("abc1".repeat(schema["minLength"].as_u64().unwrap_or(1).div_ceil(4).max(1) as usize)),
    }
}
