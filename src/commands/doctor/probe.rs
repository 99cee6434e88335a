//! One request to an address at which anything may be listening, so its time and the reply's size are limited.

use std::time::Duration;

use reqwest::header::{ACCEPT, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, StatusCode};
use serde_json::Value;
use url::Url;

use crate::commands::client::{http_client, root_cause};
use crate::error::Result;

pub(super) struct Reply {
    pub status: StatusCode,
    /// Null unless the body is JSON.
    pub json: Value,
    /// Whether it asks for a token in the way that Graft's `/mcp` does.
    pub has_graft_challenge: bool,
}

/// The error says why no reply came.
pub(super) async fn get(origin: &Url, path: &str, token: Option<&str>) -> Result<Reply> {
    send(http_client(origin)?.get(origin.join(path)?), token).await
}

pub(super) async fn post(url: &Url, body: &Value, token: Option<&str>) -> Result<Reply> {
    let request = http_client(url)?.post(url.clone()).header(ACCEPT, "application/json, text/event-stream");
    send(request.json(body), token).await
}

/// A URL's scheme, host and port. The rest may hold a secret.
pub(super) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

async fn send(mut request: RequestBuilder, token: Option<&str>) -> Result<Reply> {
    if let Some(token) = token {
        request = request.bearer_auth(token);
    }
    let cause = |error: reqwest::Error| root_cause(&error.without_url());
    let mut response = request.timeout(PATIENCE).send().await.map_err(cause)?;
    let challenge = response.headers().get(WWW_AUTHENTICATE);
    let has_graft_challenge = challenge.is_some_and(|it| it.as_bytes().starts_with(br#"Bearer realm="graft""#));
    let mut body = Vec::new();
    while body.len() < MOST_BYTES
        && let Some(chunk) = response.chunk().await.map_err(cause)?
    {
        body.extend_from_slice(&chunk);
    }
    let json = serde_json::from_slice(&body).unwrap_or_default();
    Ok(Reply { status: response.status(), json, has_graft_challenge })
}

/// The health route can itself take 10 s to find that the database is gone.
const PATIENCE: Duration = Duration::from_secs(20);
const MOST_BYTES: usize = 8 << 20;
