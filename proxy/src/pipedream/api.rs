//! Calls to Pipedream's own API, as Graft's project.

use std::time::Duration;

use graft_domain::{Failure, Reason};
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use super::project::Project;
use crate::dial::{Incoming, Outgoing};
use crate::mask::Mask;
use crate::request_log::SendError;
use crate::{Proxy, auth};

/// A client for Pipedream's API. It can be made only if Pipedream is set up.
#[derive(Clone, Copy)]
pub(super) struct Api<'a> {
    proxy: &'a Proxy,
    project: &'a Project,
}

impl<'a> Api<'a> {
    pub fn of(proxy: &'a Proxy) -> Result<Self, Failure> {
        let unset = || Failure::new(Reason::VendorError, "This needs Pipedream, and GRAFT_PIPEDREAM_* is not set.");
        Ok(Self { proxy, project: proxy.0.pipedream.as_ref().ok_or_else(unset)? })
    }

    /// The API's URL for `/v1/<segments>?<query>`.
    pub fn url(self, segments: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.project.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(segments);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    pub fn project_url(self, segments: &[&str], query: &[(&str, &str)]) -> Url {
        self.url(&[&["connect", self.project.config.project_id.trim()], segments].concat(), query)
    }

    /// The reply's JSON, or `None` for a 404.
    pub async fn call(self, method: Method, url: Url, body: Option<Value>) -> Result<Option<Value>, Failure> {
        let request = with_json(Outgoing::new(method, url), body);
        let mut answer = self.send(request.clone(), false).await?;
        if answer.0.status == StatusCode::UNAUTHORIZED {
            answer = self.send(request, false).await?;
        }
        let (incoming, mask) = answer;
        if incoming.status == StatusCode::NOT_FOUND { Ok(None) } else { json_of(&incoming, &mask).map(Some) }
    }

    /// Sends once with the project's token. The mask covers that token.
    pub async fn send(self, mut request: Outgoing, is_write: bool) -> Result<(Incoming, Mask), SendError> {
        let config = &self.project.config;
        let (token, mask) = self.token().await?;
        request.headers.insert(AUTHORIZATION, auth::sensitive(&format!("Bearer {}", token.expose_secret()))?);
        request.headers.insert("x-pd-environment", config.environment.parse().map_err(Failure::internal)?);
        let incoming = self.proxy.0.dialer.exchange_configured(request).await;
        let incoming = incoming.map_err(|error| error.into_send_error(is_write))?;
        if incoming.status == StatusCode::UNAUTHORIZED {
            *self.project.token.lock().await = None;
        }
        Ok((incoming, mask))
    }

    async fn token(self) -> Result<(SecretString, Mask), Failure> {
        let mut cached = self.project.token.lock().await;
        let now = (self.proxy.0.clock)();
        if let Some((token, mask, _)) = cached.as_ref().filter(|(.., until)| now < *until) {
            return Ok((token.clone(), mask.clone()));
        }
        let id = &self.project.config.client_id;
        let secret = self.project.config.client_secret.expose_secret();
        let body = json!({ "grant_type": "client_credentials", "client_id": id, "client_secret": secret });
        let request = with_json(Outgoing::new(Method::POST, self.url(&["oauth", "token"], &[])), Some(body));
        let incoming = self.proxy.0.dialer.exchange_configured(request).await;
        let granted = json_of(&incoming.map_err(|error| error.into_failure(false))?, &Mask::new([secret]))?;
        let token =
            SecretString::from(granted["access_token"].as_str().ok_or_else(|| incomplete_reply("an access token"))?);
        let lifetime = Duration::from_secs(granted["expires_in"].as_u64().unwrap_or(3600));
        let mask = Mask::new([token.expose_secret(), secret]);
        *cached = Some((token.clone(), mask.clone(), now + (lifetime - lifetime / 10)));
        Ok((token, mask))
    }
}

pub(super) fn incomplete_reply(what: &str) -> Failure {
    Failure::new(Reason::VendorError, format!("Pipedream answered without {what}. Check GRAFT_PIPEDREAM_*."))
}

fn with_json(mut request: Outgoing, body: Option<Value>) -> Outgoing {
    if let Some(body) = body {
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        request.body = body.to_string().into();
    }
    request
}

fn json_of(incoming: &Incoming, mask: &Mask) -> Result<Value, Failure> {
    let value: Value = serde_json::from_slice(&incoming.body).unwrap_or_default();
    if incoming.status.is_success() {
        return Ok(value);
    }
    let said = mask.text(value["error"].as_str().unwrap_or("no reason given"));
    Err(Failure::new(Reason::VendorError, format!("Pipedream answered {}: {said:.200}", incoming.status.as_u16())))
}
