//! A connection's `apiDocument`: its operations are found and run with no import step.

mod answer;
mod first_use;
mod gitea;
mod indexing;

use axum::Json;
use axum::http::StatusCode;

use crate::support::*;

/// An agent, and a connection `shop` whose document only its credential can read.
struct Shop {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    connection: Connection,
    mcp: Mcp,
}

impl Shop {
    async fn open() -> Self {
        Self::on(Server::builder()).await
    }

    async fn on(settings: ServerBuilder) -> Self {
        let server = settings.start().await;
        let vendor = Vendor::start().await;
        let agent = server.agent("other").await;
        let connection = connect(&server, &vendor, "Home").await;
        let shop = Self { mcp: agent.connect().await, server, vendor, agent, connection };
        shop.serve(paths());
        shop
    }

    fn serve(&self, paths: Value) {
        let document = json!({ "openapi": "3.0.3", "paths": paths });
        self.vendor.on("GET", DOCUMENT, move |request| match request.header("authorization") {
            Some(_) => (StatusCode::OK, Json(document.clone())),
            None => (StatusCode::UNAUTHORIZED, Json(json!({}))),
        });
    }

    /// How often the document was asked for with a credential. A URL that gives none is also sent a GraphQL query.
    fn readings(&self) -> usize {
        let is_reading = |it: &&Recorded| it.path == DOCUMENT && it.query.is_empty();
        self.vendor.requests().iter().filter(is_reading).filter(|it| it.header("authorization").is_some()).count()
    }

    async fn status(&self) -> Value {
        self.server.get(&format!("/connections/{}/document", self.connection.id)).await.ok()
    }

    async fn refresh(&self) -> Value {
        self.server.post(&format!("/connections/{}/document/refresh", self.connection.id), json!({})).await.ok()
    }

    async fn run(&self, name: &str, input: Value) -> Outcome {
        self.mcp.call("run_tool", json!({ "vendor": "shop", "name": name, "input": input })).await
    }
}

async fn connect(server: &Server, vendor: &Vendor, name: &str) -> Connection {
    let fields = json!({
        "vendor": "shop", "displayName": name, "primaryHost": vendor.url, "scheme": "bearer", "apiDocument": DOCUMENT,
        "secrets": { "token": graft_storage::random_token("key_") },
    });
    server.connection_with(fields).await
}

async fn find(mcp: &Mcp, query: &str) -> Outcome {
    mcp.call("find_tool", json!({ "query": query })).await
}

async fn best(mcp: &Mcp, query: &str) -> Value {
    find(mcp, query).await.value()["tools"][0].clone()
}

fn paths() -> Value {
    let operation = |id: &str, summary: &str| json!({ "operationId": id, "summary": summary });
    json!({
        "/widgets": { "get": operation("listWidgets", "List widgets"), "post": operation("createWidget", "Create a widget") },
        "/widgets/{id}/purge": { "get": operation("purgeWidget", "Delete a widget for good") },
        "/echo": { "trace": operation("echo", "Echo a request") },
    })
}

const DOCUMENT: &str = "/openapi.json";
