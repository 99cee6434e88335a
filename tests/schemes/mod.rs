//! The ways in which a credential is added, and where it may go. Every server here also fails its test if a secret shows
//! in a result, an API reply, its log or its data folder.

mod command_line;
mod key_files;
mod keys;
mod oauth;
mod private_hosts;
mod redirects;
pub mod s3;

use std::path::Path;
use std::process::Command;

use axum::http::StatusCode;
use axum::response::IntoResponse;

use crate::console::Session;
use crate::support::*;

/// A server with a vendor and an agent.
struct Bench {
    server: Server,
    vendor: Vendor,
    agent: Agent,
    mcp: Mcp,
}

impl Bench {
    async fn open() -> Self {
        Self::on(Server::builder()).await
    }

    async fn on(builder: ServerBuilder) -> Self {
        let server = builder.start().await;
        let agent = server.agent("other").await;
        let mcp = agent.connect().await;
        Self { server, vendor: Vendor::start().await, agent, mcp }
    }

    /// A new secret, which the server must never show.
    fn secret(&self) -> String {
        let secret = graft_storage::random_token("key_");
        self.server.secret(&secret);
        secret
    }

    /// A bearer connection to the vendor `acme`, with these fields changed.
    fn fields(&self, changes: Value) -> Value {
        let mut fields = json!({ "vendor": "acme", "primaryHost": self.vendor.url, "scheme": "bearer" });
        fields.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        fields
    }

    /// Makes a connection with the tools `get`, `post` and `put`, which send their input's `path` and `body`.
    async fn connect(&self, changes: Value) -> Connection {
        let connection = self.server.connection_with(self.fields(changes)).await;
        self.publish(&connection).await;
        connection
    }

    async fn publish(&self, connection: &Connection) {
        for method in ["GET", "POST", "PUT"] {
            let source = format!(
                "export default async function (input: Input, ctx: Context) {{
                   return ctx.fetch(input.path, {{ method: {method:?}, headers: input.headers, body: input.body }});
                 }}"
            );
            self.server.tool(connection, &method.to_lowercase(), &source, &[&self.agent]).await;
        }
    }

    async fn get(&self, path: &str) -> Outcome {
        self.mcp.call("acme__get", json!({ "path": path })).await
    }

    /// Calls a tool that has no yes yet, looks at its card, approves it and gives its result.
    async fn approved(&self, tool: &str, input: Value) -> Outcome {
        let ask = self.mcp.call(tool, input.clone()).await.awaiting();
        self.assert_pages_hold_no_secret(&[format!("/pending/{}", ask.id)]).await;
        self.server.answer(&ask.id, true).await;
        eventually("the call's result", async || {
            let outcome = self.mcp.call(tool, input.clone()).await;
            (!matches!(outcome.json["state"].as_str(), Some("queued" | "running"))).then_some(outcome)
        })
        .await
    }

    async fn health(&self, connection: &Connection) -> Value {
        self.server.get(&format!("/connections/{}", connection.id)).await.ok()["health"].clone()
    }

    /// Has the vendor answer every request with all that it was sent, as a careless one does.
    fn echo(&self) {
        self.vendor.on("*", "*", |request| {
            let body = String::from_utf8_lossy(&request.body).into_owned();
            format!("{}?{} {:?} {body}", request.path, request.query, request.headers)
        });
    }

    /// Opens all that shows a connection and its runs: the agent's search, the API and the pages.
    async fn assert_nothing_shows_a_secret(&self, connection: &Connection) {
        self.mcp.call("find_tool", json!({ "query": "acme" })).await.value();
        let rows = eventually("a run in the activity", async || {
            let rows = self.server.list("/activity").await;
            rows.iter().any(|row| row["requests"].as_array().is_some_and(|sent| !sent.is_empty())).then_some(rows)
        });
        let mut pages =
            vec!["/connections".to_owned(), format!("/connections/{}", connection.id), "/activity".to_owned()];
        for row in rows.await {
            let path = format!("/activity/{}", text(&row["id"]));
            self.server.get(&path).await.ok();
            pages.extend((row["kind"] == "run").then_some(path));
        }
        self.assert_pages_hold_no_secret(&pages).await;
    }

    async fn assert_pages_hold_no_secret(&self, paths: &[String]) {
        let session = Session::of(&self.server).await;
        for path in paths {
            let page = session.get(path).await;
            assert_eq!(page.status, 200, "{path}");
            self.server.assert_no_secret(&page.html);
        }
    }
}

fn redirect(location: &str) -> axum::response::Response {
    (StatusCode::FOUND, [("location", location)]).into_response()
}

/// The value of a field of a form.
fn field(form: &[u8], name: &str) -> Option<String> {
    url::form_urlencoded::parse(form).find(|(own, _)| own == name).map(|(_, value)| value.into_owned())
}

/// Runs `openssl` in a folder, and gives what it printed.
async fn openssl(folder: &Path, arguments: &str) -> String {
    let mut process = Process::spawn(Command::new("openssl").args(arguments.split_whitespace()).current_dir(folder));
    assert!(process.ended().await.success());
    process.log()
}
