use reqwest::Method;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::secrets::Secrets;
use super::{Mcp, PASSWORD, eventually, http, text};

/// One person's client of the operator API. Paths are relative to `/api/v1`. No reply may hold a known secret.
#[derive(Clone)]
pub struct Operator {
    pub url: String,
    pub email: String,
    pub token: String,
    http: reqwest::Client,
    secrets: Secrets,
}

/// What the API answered. `json` is null for an empty body.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub json: Value,
}

/// An agent with its token.
#[derive(Clone)]
pub struct Agent {
    pub id: String,
    pub token: String,
    /// The server's `/mcp`.
    pub mcp_url: String,
    pub(super) secrets: Secrets,
}

#[derive(Clone, Debug)]
pub struct Connection {
    pub id: String,
    pub vendor: String,
    /// Its bearer token.
    pub key: String,
}

impl Operator {
    /// A client without a token, for a server that no [`Server`](super::Server) started.
    pub fn at(url: &str) -> Self {
        Self::nobody(url, Secrets::default())
    }

    pub(super) fn nobody(url: &str, secrets: Secrets) -> Self {
        Self { url: url.to_owned(), email: String::new(), token: String::new(), http: http(), secrets }
    }

    /// The same server with another bearer token, or with none if it is empty.
    pub fn with_token(&self, token: &str) -> Self {
        Self { email: String::new(), token: token.to_owned(), ..self.clone() }
    }

    /// The same server as another account.
    pub async fn sign_in(&self, email: &str, password: &str) -> Self {
        let made = self.with_token("").post("/tokens", json!({ "email": email, "password": password })).await.ok();
        Self { email: email.to_owned(), ..self.with_token(&text(&made["token"])) }
    }

    /// As the admin, invites a person, who joins with [`PASSWORD`].
    pub async fn invite(&self, email: &str) -> Self {
        let link = text(&self.post("/invites", json!({ "email": email })).await.ok()["url"]);
        self.with_token("").post("/people", json!({ "link": link, "password": PASSWORD })).await.ok();
        self.sign_in(email, PASSWORD).await
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, None).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send(Method::POST, path, Some(body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        self.send(Method::PUT, path, Some(body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        self.send(Method::PATCH, path, Some(body)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.send(Method::DELETE, path, None).await
    }

    pub async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Reply {
        let mut request = self.http.request(method, format!("{}/api/v1{path}", self.url));
        if !self.token.is_empty() {
            request = request.bearer_auth(&self.token);
        }
        if let Some(body) = body {
            self.secrets.add_from(&body);
            request = request.json(&body);
        }
        let response = request.send().await.unwrap();
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let body = response.text().await.unwrap();
        self.secrets.assert_absent(&format!("the reply to {path}"), body.as_bytes());
        let json = serde_json::from_str(&body).unwrap_or_else(|_| json!(Some(body).filter(|body| !body.is_empty())));
        self.secrets.add_from(&json);
        Reply { status, headers, json }
    }

    /// The first page of a list.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        self.get(path).await.ok()["items"].as_array().unwrap().clone()
    }

    /// Every page of a list, whose path has a query.
    pub async fn whole_list(&self, query: &str) -> Vec<Value> {
        let mut items = Vec::new();
        let mut cursor = String::new();
        loop {
            let page = self.get(&format!("{query}&limit=1000{cursor}")).await.ok();
            items.extend_from_slice(page["items"].as_array().unwrap());
            let Some(next) = page["next"].as_str() else { return items };
            cursor = format!("&cursor={next}");
        }
    }

    /// An agent named after its harness: `hermes` (cards on), `openclaw` or `other`.
    pub async fn agent(&self, harness: &str) -> Agent {
        self.agent_with(json!({ "name": harness, "harness": harness })).await
    }

    /// An agent from a body of `POST /agents`.
    pub async fn agent_with(&self, body: Value) -> Agent {
        let made = self.post("/agents", body).await.ok();
        let mcp_url = format!("{}/mcp", self.url);
        let secrets = self.secrets.clone();
        Agent { id: text(&made["id"]), token: text(&made["token"]), mcp_url, secrets }
    }

    /// A `bearer` connection with a random key.
    pub async fn connection(&self, vendor: &str, host: &str) -> Connection {
        let key = graft_storage::random_token("key_");
        self.connection_with(
            json!({ "vendor": vendor, "primaryHost": host, "scheme": "bearer", "secrets": { "token": key } }),
        )
        .await
    }

    /// A connection with client credentials, whose token endpoint is `/token` on its host.
    pub async fn oauth_connection(&self, vendor: &str, host: &str) -> Connection {
        let connection = json!({
            "vendor": vendor,
            "primaryHost": host,
            "scheme": "oauth2_client_credentials",
            "schemeConfig": { "tokenUrl": format!("{host}/token") },
            "secrets": { "clientId": "graft", "clientSecret": "the-clients-own-secret" },
        });
        self.connection_with(connection).await
    }

    /// A connection from a body of `POST /connections`.
    pub async fn connection_with(&self, body: Value) -> Connection {
        let key = body["secrets"]["token"].as_str().unwrap_or_default().to_owned();
        let made = self.post("/connections", body).await.ok();
        Connection { id: text(&made["id"]), vendor: text(&made["vendor"]), key }
    }

    /// Publishes `source` as the `index.ts` of a tool that takes any object, and promotes it for `agents`.
    pub async fn tool(&self, connection: &Connection, name: &str, source: &str, agents: &[&Agent]) -> Value {
        let body = json!({
            "vendor": connection.vendor,
            "name": name,
            "description": format!("The {name} tool."),
            "inputSchema": { "type": "object" },
            "files": [{ "path": "index.ts", "content": source }],
            "connectionId": connection.id,
            "promoteFor": agents.iter().map(|agent| &agent.id).collect::<Vec<_>>(),
        });
        self.post("/tools", body).await.ok()
    }

    /// Gives an agent the build approval on a connection.
    pub async fn approve_build(&self, agent: &Agent, connection: &Connection) {
        self.put(&format!("/agents/{}/build-approvals/{}", agent.id, connection.id), json!({})).await.ok();
    }

    /// The open asks, newest first.
    pub async fn open_asks(&self) -> Vec<Value> {
        self.list("/asks?state=open").await
    }

    /// Waits until an ask is open, and gives the newest one's id.
    pub async fn next_ask(&self) -> String {
        eventually("an open ask", async || self.open_asks().await.first().map(|ask| text(&ask["id"]))).await
    }

    /// Says yes or no to an open ask, and gives the ask.
    pub async fn answer(&self, ask: &str, allow: bool) -> Value {
        self.answer_with(ask, json!({ "allow": allow })).await.ok()
    }

    pub async fn answer_with(&self, ask: &str, body: Value) -> Reply {
        self.post(&format!("/asks/{ask}/answer"), body).await
    }
}

impl Reply {
    /// The body of a reply that has to be a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "the API answered {}: {}", self.status, self.json);
        self.json
    }

    /// The `detail` of a reply that has to be a problem with this status.
    #[track_caller]
    pub fn problem(&self, status: u16) -> String {
        assert_eq!((self.status, &self.json["status"]), (status, &json!(status)), "{}", self.json);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        text(&self.json["detail"])
    }
}

impl Agent {
    /// An MCP session that declares no capability, as OpenClaw's does.
    pub async fn connect(&self) -> Mcp {
        Mcp::connect(self, "2025-11-25", json!({})).await
    }

    /// An MCP session that declares forms, as Hermes's does.
    pub async fn connect_with_forms(&self) -> Mcp {
        Mcp::connect(self, "2025-11-25", json!({ "elicitation": { "form": {}, "url": {} } })).await
    }
}
