//! Stored files: from a vendor to an agent, and on to another vendor.

mod cards;
mod keeping;
mod links;
pub mod real;
mod results;
mod sending;

use std::path::PathBuf;

use axum::body::{Body, Bytes};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use crate::support::*;

/// An agent with `acme__get`, which returns the reply to `/file`, and the imported `acme__put` and `acme__attach`.
pub struct Fixture {
    pub server: Server,
    pub vendor: Vendor,
    pub agent: Agent,
    pub connection: Connection,
    pub mcp: Mcp,
}

impl Fixture {
    pub async fn start(settings: ServerBuilder) -> Self {
        let server = settings.start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent("other").await;
        let connection = server.connection("acme", &vendor.url).await;
        server.tool(&connection, "get", &module("GET", "/file"), &[&agent]).await;
        import_uploads(&server, &connection, &agent).await;
        Self { mcp: agent.connect().await, server, vendor, agent, connection }
    }

    pub fn serve(&self, content_type: &'static str, bytes: &[u8]) {
        let bytes = Bytes::copy_from_slice(bytes);
        self.vendor.on("GET", "/file", move |_| ([("content-type", content_type)], bytes.clone()));
    }

    pub async fn get(&self) -> Outcome {
        self.mcp.call("acme__get", json!({})).await
    }

    /// Has the agent fetch these bytes, and gives their `fileId`.
    async fn fetched(&self, content_type: &'static str, bytes: &[u8]) -> Value {
        self.serve(content_type, bytes);
        self.get().await.value()["fileId"].clone()
    }

    async fn allow(&self, tool: &str) {
        self.server.put(&format!("/agents/{}/approvals/{tool}", self.agent.id), json!({})).await.ok();
    }

    /// Publishes `acme__tool` with this as the body of its function.
    pub async fn publish(&self, body: &str) {
        let source = format!("export default async function (input: Input, ctx: Context) {{\n{body}\n}}");
        self.server.tool(&self.connection, "tool", &source, &[&self.agent]).await;
    }

    /// Publishes it, approves it if it writes, and calls it.
    async fn run(&self, body: &str, input: Value) -> Outcome {
        self.publish(body).await;
        if body.contains("method") {
            self.allow("acme__tool").await;
        }
        self.mcp.call("acme__tool", input).await
    }

    /// The files on the server's disk.
    pub fn on_disk(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.server.data_dir().join("toolboxes/.files")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

/// Imports `put`, whose body is a file, and `attach`, whose body is a form with files.
async fn import_uploads(server: &Server, connection: &Connection, agent: &Agent) {
    let binary = json!({ "type": "string", "format": "binary" });
    let form = json!({ "type": "object", "properties": {
        "note": { "type": "string" },
        "files": { "type": "array", "items": binary },
    }});
    let operation = |name: &str, media_type: &str, schema: &Value| json!({ "operationId": name, "requestBody": { "content": { media_type: { "schema": schema } } }, "responses": {} });
    let document = json!({ "openapi": "3.0.3", "info": { "title": "Acme", "version": "1" }, "paths": {
        "/store/archive": { "put": operation("put", "application/octet-stream", &binary) },
        "/attachments": { "post": operation("attach", "multipart/form-data", &form) },
    }});
    import(server, connection, agent, &document.to_string(), &["put", "attach"]).await;
}

/// Gives the tools' names.
async fn import(
    server: &Server,
    connection: &Connection,
    agent: &Agent,
    document: &str,
    names: &[&str],
) -> Vec<String> {
    let import =
        json!({ "connectionId": connection.id, "document": document, "operations": names, "promoteFor": [agent.id] });
    let imported = server.post("/imports", import).await.ok();
    let tools: Vec<_> = imported["tools"].as_array().unwrap().iter().map(|tool| text(&tool["tool"])).collect();
    assert_eq!(tools.len(), names.len(), "{imported}");
    tools
}

/// Bytes that are no text, and whose pattern is out of step with every chunk's size.
pub fn noise(length: usize) -> Vec<u8> {
    let mut state = 1u64;
    let next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 56) as u8
    };
    let pattern: Vec<_> = [0].into_iter().chain(std::iter::repeat_with(next).take(65_520)).collect();
    let mut bytes = pattern.repeat(length / pattern.len() + 1);
    bytes.truncate(length);
    bytes
}

/// A real PNG of about 50 kB.
pub fn picture() -> Vec<u8> {
    std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/picture.png")).unwrap()
}

async fn url_of(mcp: &Mcp, id: &Value) -> String {
    text(&mcp.call("file_url", json!({ "fileId": id })).await.value()["url"])
}

async fn download(mcp: &Mcp, id: &Value) -> Bytes {
    http().get(url_of(mcp, id).await).send().await.unwrap().error_for_status().unwrap().bytes().await.unwrap()
}

/// The type and the bytes of each image block in a response.
fn images(response: &Value) -> Vec<(String, Vec<u8>)> {
    let blocks = response["result"]["content"].as_array().unwrap().iter().filter(|block| block["type"] == "image");
    blocks.map(|block| (text(&block["mimeType"]), BASE64_STANDARD.decode(text(&block["data"])).unwrap())).collect()
}

/// A body of unknown length, with a pause before each piece.
pub fn in_pieces(bytes: &[u8], piece: usize, pause: std::time::Duration) -> Body {
    use futures_util::StreamExt as _;
    let pieces: Vec<_> = bytes.chunks(piece).map(Bytes::copy_from_slice).collect();
    Body::from_stream(futures_util::stream::iter(pieces).then(move |piece| async move {
        tokio::time::sleep(pause).await;
        std::io::Result::Ok(piece)
    }))
}

#[track_caller]
pub fn assert_says(failure: &Value, phrase: &str) {
    assert!(text(&failure["message"]).contains(phrase), "{phrase} is not in {failure}");
}
