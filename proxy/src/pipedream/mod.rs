//! Pipedream Connect: it signs the person in at the vendor, keeps the vendor's token, and relays calls.

mod api;
mod project;

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use graft_domain::{Credential, Failure, PersonId, Reason, Scheme, Setup};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, Method, StatusCode};
use serde_json::{Value, json};
use url::Url;

use self::api::{Api, incomplete_reply};
pub use self::project::PipedreamConfig;
pub(crate) use self::project::Project;
use crate::dial::{Incoming, OUTCOME_UNKNOWN_ADVICE, Outgoing};
use crate::mask::Mask;
use crate::request_log::{RequestEnd, SendError};
use crate::{Proxy, auth};

/// What a sign-in at Pipedream is for, and where it leads back to.
pub struct PipedreamLink<'a> {
    pub person: PersonId,
    pub app: &'a str,
    pub on_success: &'a Url,
    pub on_error: &'a Url,
    pub lifetime: Duration,
}

impl Proxy {
    /// The app that covers this vendor and all its hosts. `None` also when Pipedream is not set up or does not answer,
    /// so that the person gets the ordinary form.
    pub async fn pipedream_app(&self, setup: &Setup) -> Option<String> {
        let api = Api::of(self).ok().filter(|_| setup.scheme != Scheme::None && setup.mcp_url.is_none())?;
        let hosts: Vec<_> = setup.origins().map(|origin| origin.strip_prefix("https://")).collect::<Option<_>>()?;
        let app = if hosts.contains(&GMAIL_HOSTS[0]) { "gmail".to_owned() } else { setup.vendor.replace('-', "_") };
        let found = tokio::time::timeout(LOOKUP_TIMEOUT, allowed_domains(api, &app)).await.ok()?;
        let domains =
            found.inspect_err(|failure| tracing::warn!(%failure, "could not look up a Pipedream app")).ok()?;
        hosts.iter().all(|host| domains.iter().any(|domain| covers(domain, host))).then_some(app)
    }

    /// A one-use link to Pipedream's sign-in page for the app.
    pub async fn pipedream_link(&self, link: PipedreamLink<'_>) -> Result<Url, Failure> {
        let api = Api::of(self)?;
        let body = json!({
            "external_user_id": link.person,
            "success_redirect_uri": link.on_success,
            "error_redirect_uri": link.on_error,
            "expires_in": link.lifetime.as_secs(),
        });
        let token = api.call(Method::POST, api.project_url(&["tokens"], &[]), Some(body)).await?.unwrap_or_default();
        let url = token["connect_link_url"].as_str().and_then(|url| Url::parse(url).ok());
        let mut url =
            url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| incomplete_reply("a link"))?;
        url.query_pairs_mut().append_pair("app", link.app);
        Ok(url)
    }

    /// The person's working accounts for the app, oldest first, each as its id and a mark that changes when it does.
    pub async fn pipedream_accounts(&self, person: PersonId, app: &str) -> Result<Vec<(String, String)>, Failure> {
        let api = Api::of(self)?;
        let person = person.to_string();
        let mut accounts = Vec::<Value>::new();
        let mut after = None::<String>;
        for _ in 0..MAX_PAGES {
            let mut query = vec![("external_user_id", person.as_str()), ("app", app), ("limit", "100")];
            query.extend(after.as_deref().map(|cursor| ("after", cursor)));
            let page = api.call(Method::GET, api.project_url(&["accounts"], &query), None).await?.unwrap_or_default();
            let listed = page["data"].as_array().ok_or_else(|| incomplete_reply("a list of accounts"))?;
            accounts.extend(listed.iter().cloned());
            let next = page["page_info"]["end_cursor"].as_str().map(str::to_owned);
            if listed.is_empty() || next.is_none() || next == after {
                break;
            }
            after = next;
        }
        let is_theirs = |account: &Value| account["external_id"].as_str().is_none_or(|owner| owner == person);
        accounts.retain(|account| is_theirs(account) && account["dead"] != true && account["healthy"] != false);
        accounts.sort_by_key(|account| account["created_at"].as_str().map(str::to_owned));
        let entry = |account: &Value| Some((account["id"].as_str()?.to_owned(), account["updated_at"].to_string()));
        Ok(accounts.iter().filter_map(entry).collect())
    }

    /// Deletes the Pipedream account behind a credential that is revoked or replaced. Other schemes need nothing.
    pub async fn release(&self, _person: PersonId, setup: &Setup, credential: &Credential) -> Result<(), Failure> {
        let (Scheme::Pipedream { .. }, Some(account)) = (&setup.scheme, credential.secret("accountId")) else {
            return Ok(());
        };
        let api = Api::of(self)?;
        api.call(Method::DELETE, api.project_url(&["accounts", account], &[]), None).await.map(drop)
    }

    /// Sends a checked request through Pipedream's proxy, once.
    pub(crate) async fn relay(
        &self,
        person: PersonId,
        request: Outgoing,
        is_write: bool,
        credential: &Credential,
    ) -> Result<(Incoming, Mask), SendError> {
        let api = Api::of(self)?;
        let method = request.method.clone();
        if !matches!(method, Method::GET | Method::POST | Method::PUT | Method::PATCH | Method::DELETE) {
            return Err(Failure::new(Reason::MethodNotAllowed, format!("Pipedream does not relay {method}.")).into());
        }
        let account = credential.secret("accountId").ok_or_else(auth::missing_credential)?;
        let target = URL_SAFE_NO_PAD.encode(request.url.as_str());
        let person = person.to_string();
        let url = api.project_url(&["proxy", &target], &[("external_user_id", &person), ("account_id", account)]);
        let (incoming, mask) =
            api.send(Outgoing { url, headers: prefixed(&request.headers), ..request }, is_write).await?;
        if is_write && incoming.status == StatusCode::GATEWAY_TIMEOUT {
            let message = format!("Pipedream stopped waiting for the vendor.{OUTCOME_UNKNOWN_ADVICE}");
            return Err(SendError { failure: Failure::new(Reason::OutcomeUnknown, message), end: RequestEnd::NoReply });
        }
        Ok((incoming, mask))
    }
}

/// The hosts that Pipedream relays to for an app. The list is empty if there is no such app, or if its requests cannot
/// be relayed by their full URL.
async fn allowed_domains(api: Api<'_>, app: &str) -> Result<Vec<String>, Failure> {
    let Some(mut found) = api.call(Method::GET, api.url(&["connect", "apps", app], &[]), None).await? else {
        return Ok(Vec::new());
    };
    let mut connect = found["data"]["connect"].take();
    if connect.is_null() && app == "gmail" {
        return Ok(GMAIL_HOSTS.map(str::to_owned).into());
    }
    let per_account_host = connect["base_proxy_target_url"].as_str().is_some_and(|base| base.contains("{{"));
    if connect["proxy_enabled"] == false || per_account_host {
        return Ok(Vec::new());
    }
    Ok(serde_json::from_value(connect["allowed_domains"].take()).unwrap_or_default())
}

fn covers(domain: &str, host: &str) -> bool {
    match domain.strip_prefix('*') {
        Some(suffix) => suffix.starts_with('.') && host.ends_with(suffix),
        None => domain.eq_ignore_ascii_case(host),
    }
}

/// Pipedream forwards only prefixed headers, and answers 400 to those that a browser may not set.
fn prefixed(headers: &HeaderMap) -> HeaderMap {
    let is_refused = |name: &str| {
        matches!(name, "date" | "dnt" | "origin" | "permissions-policy" | "referer")
            || name.starts_with("sec-")
            || name.starts_with("access-control-request-")
    };
    let kept = headers.iter().filter(|(name, _)| !is_refused(name.as_str()));
    let renamed = kept
        .filter_map(|(name, value)| Some((HeaderName::try_from(format!("x-pd-proxy-{name}")).ok()?, value.clone())));
    renamed.chain(headers.get(CONTENT_TYPE).map(|kind| (CONTENT_TYPE, kind.clone()))).collect()
}

const GMAIL_HOSTS: [&str; 2] = ["gmail.googleapis.com", "www.googleapis.com"];
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_PAGES: usize = 20;
