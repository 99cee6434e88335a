//! A Pipedream that holds its callers to the documented Connect API. Its proxy dials nothing: it records what it would
//! have sent, and answers with that.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{any, delete, get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use url::Url;

pub const PROJECT: &str = "proj_test";
pub const CLIENT_ID: &str = "pd-client";
pub const CLIENT_SECRET: &str = "pd-secret-4be07c51";
pub const ACCESS_TOKEN: &str = "pd-access-91d2aa60";

pub struct StandIn {
    /// `127.0.0.1:port`. It is also the one allowed domain of the app `acme`, so that no test names an outside host.
    pub host: String,
    records: Shared,
    task: JoinHandle<()>,
}

#[derive(Default)]
pub struct Records {
    host: String,
    /// The body that asked for each unspent Connect token.
    tokens: HashMap<String, Value>,
    pub accounts: Vec<Value>,
    pub relayed: Vec<Value>,
    serial: u32,
}

type Shared = Arc<Mutex<Records>>;
type Params = Query<HashMap<String, String>>;
type Outcome<T = Json<Value>> = Result<T, (StatusCode, Json<Value>)>;

impl StandIn {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let records = Arc::new(Mutex::new(Records { host: host.clone(), ..Records::default() }));
        let project = format!("/v1/connect/{PROJECT}");
        let router = Router::new()
            .route("/v1/connect/apps/{slug}", get(app))
            .route(&format!("{project}/tokens"), post(connect_token))
            .route(&format!("{project}/accounts"), get(accounts))
            .route(&format!("{project}/accounts/{{id}}"), delete(delete_account))
            .route(&format!("{project}/proxy/{{url}}"), any(relay))
            .layer(from_fn(authorize))
            .route("/v1/oauth/token", post(access_token))
            .route("/_static/connect.html", get(sign_in_page))
            .route("/_static/finish", get(finish_sign_in))
            .with_state(records.clone());
        Self { host, records, task: tokio::spawn(async { axum::serve(listener, router).await.unwrap() }) }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.host)
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn require(holds: bool, status: u16, error: &str) -> Outcome<()> {
    if holds { Ok(()) } else { Err((StatusCode::from_u16(status).unwrap(), Json(json!({ "error": error })))) }
}

async fn authorize(headers: HeaderMap, request: Request, next: Next) -> Outcome<Response> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
    require(header("authorization") == format!("Bearer {ACCESS_TOKEN}"), 401, "unauthorized")?;
    let needs_environment = request.uri().path().contains(PROJECT);
    require(!needs_environment || header("x-pd-environment") == "development", 400, "wrong environment")?;
    Ok(next.run(request).await)
}

async fn access_token(Json(body): Json<Value>) -> Outcome {
    require(body["grant_type"] == "client_credentials", 400, "unsupported_grant_type")?;
    require(body["client_id"] == CLIENT_ID && body["client_secret"] == CLIENT_SECRET, 401, "invalid_client")?;
    Ok(Json(json!({ "access_token": ACCESS_TOKEN, "token_type": "Bearer", "expires_in": 3600 })))
}

fn app_record(slug: &str) -> Outcome<Value> {
    require(["acme", "gmail", "shop", "bare"].contains(&slug), 404, "no such app")?;
    Ok(
        json!({ "name_slug": slug, "name": slug, "img_src": "", "categories": [], "featured_weight": 0, "scope_profiles": [] }),
    )
}

/// Pipedream's SDK does not promise the `connect` field on this route, so only some of the apps have it.
async fn app(State(records): State<Shared>, Path(slug): Path<String>) -> Outcome {
    let mut app = app_record(&slug)?;
    let host = records.lock().unwrap().host.clone();
    let base = if slug == "shop" { "https://{{custom_fields.shop}}".to_owned() } else { format!("https://{host}") };
    if !matches!(slug.as_str(), "gmail" | "bare") {
        app["connect"] = json!({ "proxy_enabled": true, "allowed_domains": [host], "base_proxy_target_url": base });
    }
    Ok(Json(json!({ "data": app })))
}

async fn connect_token(State(records): State<Shared>, Json(body): Json<Value>) -> Outcome {
    let known =
        "external_user_id success_redirect_uri error_redirect_uri webhook_uri allowed_origins expires_in scope app_id";
    require(
        body.as_object().unwrap().keys().all(|name| known.split(' ').any(|own| own == name)),
        400,
        "unknown field",
    )?;
    require(body["external_user_id"].is_string(), 400, "external_user_id is required")?;
    require(body["expires_in"].as_u64().unwrap_or(0) <= 14400, 400, "expires_in is too long")?;
    let mut records = records.lock().unwrap();
    records.serial += 1;
    let token = format!("ctok_{:032x}", records.serial);
    records.tokens.insert(token.clone(), body);
    let link = format!("http://{}/_static/connect.html?token={token}&connectLink=true", records.host);
    Ok(Json(json!({ "token": token, "expires_at": "2099-01-01T00:00:00Z", "connect_link_url": link })))
}

async fn sign_in_page(Query(query): Params) -> Outcome<Html<String>> {
    require(query.contains_key("token") && query.contains_key("app"), 400, "token and app are required")?;
    let finish = format!("/_static/finish?token={}&app={}", query["token"], query["app"]);
    Ok(Html(format!(
        r#"<a id="allow" href="{finish}&outcome=allow">Allow</a> <a id="deny" href="{finish}&outcome=deny">Deny</a>"#
    )))
}

/// It adds nothing to the URL that it returns to, since the documentation promises nothing there.
async fn finish_sign_in(State(records): State<Shared>, Query(query): Params) -> Outcome<Redirect> {
    let mut records = records.lock().unwrap();
    let asked = records.tokens.remove(&query["token"]).unwrap_or_default();
    require(!asked.is_null(), 400, "the token is spent")?;
    if query["outcome"] == "allow" {
        records.serial += 1;
        let at = format!("2026-01-01T00:00:{:02}Z", records.serial);
        let account = json!({
            "id": format!("apn_{:07}", records.serial), "external_id": asked["external_user_id"], "healthy": true,
            "dead": false, "app": app_record(&query["app"])?, "created_at": at, "updated_at": at,
        });
        records.accounts.push(account);
    }
    let back = if query["outcome"] == "deny" { "error_redirect_uri" } else { "success_redirect_uri" };
    Ok(Redirect::to(asked[back].as_str().unwrap_or("/")))
}

/// One account to a page, so that a caller who does not page misses the second.
async fn accounts(State(records): State<Shared>, Query(query): Params) -> Json<Value> {
    let is = |name: &str, value: &Value| query.get(name).is_none_or(|wanted| value == wanted);
    let is_listed = |account: &&Value| {
        is("external_user_id", &account["external_id"])
            && is("app", &account["app"]["name_slug"])
            && query.get("after").is_none_or(|after| account["id"].as_str().unwrap() > after.as_str())
    };
    let page: Vec<_> = records.lock().unwrap().accounts.iter().filter(is_listed).take(1).cloned().collect();
    Json(
        json!({ "page_info": { "count": page.len(), "end_cursor": page.last().map(|last| &last["id"]) }, "data": page }),
    )
}

async fn delete_account(State(records): State<Shared>, Path(id): Path<String>) -> Outcome<StatusCode> {
    let accounts = &mut records.lock().unwrap().accounts;
    require(accounts.iter().any(|account| account["id"] == id), 404, "no such account")?;
    accounts.retain(|account| account["id"] != id);
    Ok(StatusCode::NO_CONTENT)
}

async fn relay(
    State(records): State<Shared>,
    Path(encoded): Path<String>,
    Query(query): Params,
    method: Method,
    headers: HeaderMap,
    body: String,
) -> Outcome<Response> {
    let mut records = records.lock().unwrap();
    require(["GET", "POST", "PUT", "PATCH", "DELETE"].contains(&method.as_str()), 405, "method not allowed")?;
    let is_named = |account: &Value| {
        query.get("account_id").is_some_and(|id| account["id"] == *id)
            && query.get("external_user_id").is_some_and(|user| account["external_id"] == *user)
    };
    require(records.accounts.iter().any(is_named), 404, "no such account")?;
    // The documentation has URL-safe base64; the SDK sends the standard kind.
    let decoded = URL_SAFE_NO_PAD.decode(&encoded).or_else(|_| STANDARD.decode(&encoded)).unwrap_or_default();
    let url = String::from_utf8_lossy(&decoded).into_owned();
    require(
        Url::parse(&url).is_ok() && url.starts_with(&format!("https://{}/", records.host)),
        400,
        "domain not allowed",
    )?;
    let forwarded: BTreeMap<_, _> = headers
        .iter()
        .filter_map(|(name, value)| Some((name.as_str().strip_prefix("x-pd-proxy-")?, value.to_str().ok()?)))
        .collect();
    require(!forwarded.keys().any(|name| is_restricted(name)), 400, "restricted header")?;
    let sent = json!({ "method": method.as_str(), "url": url, "headers": forwarded, "body": body });
    records.relayed.push(sent.clone());
    require(!url.ends_with("/slow"), 504, "timeout")?;
    Ok(Json(sent).into_response())
}

fn is_restricted(name: &str) -> bool {
    let names = "accept-encoding access-control-request-headers access-control-request-method connection content-length \
                 cookie date dnt expect host keep-alive origin permissions-policy referer te trailer transfer-encoding \
                 upgrade via";
    names.split_whitespace().any(|own| own == name) || name.starts_with("proxy-") || name.starts_with("sec-")
}
