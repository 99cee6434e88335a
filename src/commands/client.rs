//! A client of the operator API.

use std::time::Duration;

use reqwest::Method;
use secrecy::{ExposeSecret as _, SecretString};
use serde_json::{Value, json};
use url::{Host, Url};

use crate::error::{About, Result};
use crate::output::{Column, cell, remark, say, say_json, table, with_progress};

/// Calls one server with one token, and prints its replies. A path is given as its segments below `/api/v1`.
pub struct Client {
    url: Url,
    token: Option<SecretString>,
    json: bool,
    http: reqwest::Client,
}

impl Client {
    pub fn new(url: Url, token: Option<SecretString>, json: bool) -> Result<Self> {
        Ok(Self { http: http_client(&url)?, url, token, json })
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value> {
        self.request(Method::GET, self.at(path), None).await
    }

    pub async fn post(&self, path: &[&str], body: Value) -> Result<Value> {
        self.request(Method::POST, self.at(path), Some(body)).await
    }

    pub async fn put(&self, path: &[&str], body: Value) -> Result<Value> {
        self.request(Method::PUT, self.at(path), Some(body)).await
    }

    pub async fn patch(&self, path: &[&str], body: Value) -> Result<Value> {
        self.request(Method::PATCH, self.at(path), Some(body)).await
    }

    pub async fn delete(&self, path: &[&str]) -> Result<Value> {
        self.request(Method::DELETE, self.at(path), None).await
    }

    /// A whole list.
    pub async fn list(&self, path: &[&str]) -> Result<Vec<Value>> {
        Ok(items(self.get(path).await?))
    }

    /// Up to `most` items of a paged list. An empty filter is none.
    pub async fn pages(&self, path: &[&str], filters: &[(&str, &str)], most: usize) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        let mut cursor = Some(String::new());
        while let Some(at) = cursor.filter(|_| all.len() < most) {
            let mut url = self.at(path);
            let limit = (most - all.len()).min(1000).to_string();
            url.query_pairs_mut().extend_pairs(filters).append_pair("cursor", &at).append_pair("limit", &limit);
            let page = self.request(Method::GET, url, None).await?;
            cursor = page["next"].as_str().map(str::to_owned);
            all.extend(items(page));
        }
        Ok(all)
    }

    /// The id of the agent with this id or name.
    pub async fn agent_id(&self, wanted: &str) -> Result<String> {
        find("agent", &self.list(&["agents"]).await?, wanted, &["name"], |agent| agent["revokedAt"].is_null())
    }

    /// The id of the connection with this id, name or vendor.
    pub async fn connection_id(&self, wanted: &str) -> Result<String> {
        let all = self.list(&["connections"]).await?;
        find("connection", &all, wanted, &["displayName", "vendor"], |connection| connection["health"] != "revoked")
    }

    /// The id of the webhook with this id or name.
    pub async fn webhook_id(&self, wanted: &str) -> Result<String> {
        find("webhook", &self.webhooks().await?, wanted, &["name"], |_| true)
    }

    pub async fn webhooks(&self) -> Result<Vec<Value>> {
        Ok(self.list(&["channels"]).await?.into_iter().filter(|channel| channel["kind"] == "webhook").collect())
    }

    /// Prints how a test notice went. One that was not delivered is an error.
    pub fn show_delivery(&self, delivery: &Value) -> Result {
        if delivery["delivered"] == true {
            self.show(delivery, "The test was delivered.");
            return Ok(());
        }
        if self.json {
            say_json(delivery);
        }
        Err(format!("the test was not delivered: {}", cell(&delivery["message"])).into())
    }

    /// Prints the reply as JSON if that was asked for, and otherwise `words`.
    pub fn show(&self, reply: &Value, words: &str) {
        if self.json { say_json(reply) } else { say(words) }
    }

    /// Prints a list as JSON or as a table. `if_empty` says what to do next.
    pub fn show_list(&self, items: &[Value], columns: &[Column], if_empty: &str) {
        match items {
            [] if !self.json => remark(if_empty),
            _ => self.show(&json!(items), &table(items, columns)),
        }
    }

    /// The address of a route.
    pub fn at(&self, path: &[&str]) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.clear().extend(["api", "v1"]).extend(path);
        }
        url
    }

    async fn request(&self, method: Method, url: Url, body: Option<Value>) -> Result<Value> {
        let mut request = self.http.request(method, url);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose_secret());
        }
        if let Some(body) = body {
            request = request.json(&body);
        }
        let exchange = async {
            let response = request.send().await?;
            Ok((response.status(), response.bytes().await?))
        };
        let (status, body) =
            with_progress("Waiting for Graft", exchange).await.map_err(|error| self.unreachable(&error))?;
        let reply = if status == 204 { Ok(json!({})) } else { serde_json::from_slice::<Value>(&body) };
        match reply {
            Ok(reply) if status.is_success() => Ok(reply),
            Ok(problem) if problem["detail"].is_string() => Err(self.refusal(&problem).into()),
            _ => Err(format!("{} answered {status}, and not as Graft does: check the address", self.url).into()),
        }
    }

    fn refusal(&self, problem: &Value) -> String {
        if self.json {
            say_json(problem);
        }
        if problem["status"] == 401 && self.token.is_some() {
            return format!("{} does not know this token: run `graft login`", self.url);
        }
        [cell(&problem["detail"])].into_iter().chain(diagnostics(&problem["refusals"])).collect::<Vec<_>>().join("\n")
    }

    fn unreachable(&self, error: &reqwest::Error) -> String {
        let cause = root_cause(error);
        match error.is_connect() {
            true => format!("cannot reach {} ({cause}): is `graft serve` running there?", self.url),
            false => {
                format!("no reply came from {} ({cause}), so the request may or may not have taken effect", self.url)
            }
        }
    }
}

/// A client for one server. It follows no redirect, which would carry a password or a secret elsewhere.
pub fn http_client(url: &Url) -> Result<reqwest::Client> {
    let mut http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    if is_loopback(url) {
        http = http.no_proxy();
    }
    if url.scheme() == "http" {
        http = http.tls_certs_only([]);
    }
    http.connect_timeout(Duration::from_secs(15)).build().about("cannot make an HTTP client")
}

/// The system's own words for why a request failed.
pub(super) fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// The check's findings, a line each, as compilers print them.
pub(super) fn diagnostics(list: &Value) -> impl Iterator<Item = String> {
    list.as_array().into_iter().flatten().map(|found| {
        let [file, line, column, rule, message, hint] =
            ["file", "line", "column", "rule", "message", "hint"].map(|name| cell(&found[name]));
        format!("{file}:{line}:{column} {rule}: {message} {hint}")
    })
}

fn items(mut page: Value) -> Vec<Value> {
    serde_json::from_value(page["items"].take()).unwrap_or_default()
}

/// Finds a record's id by its id or name. A revoked record matches only if no live one does.
fn find(what: &str, all: &[Value], wanted: &str, fields: &[&str], is_live: fn(&Value) -> bool) -> Result<String> {
    let folded = wanted.trim().to_lowercase();
    let fits =
        |record: &&Value| fields.iter().chain(&["id"]).any(|field| cell(&record[field]).to_lowercase() == folded);
    let mut found: Vec<_> = all.iter().filter(fits).collect();
    if found.iter().any(|record| is_live(record)) {
        found.retain(|record| is_live(record));
    }
    match &found.iter().map(|record| cell(&record["id"])).collect::<Vec<_>>()[..] {
        [id] => Ok(id.clone()),
        [] => Err(format!("there is no {what} {wanted:?}: `graft {what} list` shows them").into()),
        ids => Err(format!("{wanted:?} fits more than one {what}: use an id, one of {}", ids.join(", ")).into()),
    }
}
