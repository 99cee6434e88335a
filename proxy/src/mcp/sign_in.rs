//! Finds out how an MCP server signs people in, and registers a client with its authorization server
//! ([MCP](https://modelcontextprotocol.io/specification/2025-11-25/basic/authorization)).
//!
//! Every URL here is a stranger's, so each request goes out under the host rules, and none has a credential.

use graft_domain::text::one_line;
use graft_domain::{ClientAuth, Failure, Reason, Scheme, Secrets, Setup};
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderValue, Method};
use serde_json::{Map, Value, json};
use url::Url;

use super::request::{Plain, Session};
use crate::Proxy;
use crate::dial::{Incoming, Outgoing};
use crate::event_stream::Awaited;
use crate::request::headers;

impl Proxy {
    /// Returns the `schemeConfig` of the server's OAuth sign-in, not yet checked, or `None` if it has no sign-in.
    pub async fn discover_sign_in(&self, setup: &Setup) -> Result<Option<Map<String, Value>>, Failure> {
        let server: Url = setup.mcp_url.as_deref().unwrap_or_default().parse().map_err(Failure::internal)?;
        let refusal = self.initialize_without_credential(setup, &server).await?;
        let challenges = refusal.headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let challenge = challenges.collect::<Vec<_>>().join(", ");
        let named = parameter(&challenge, "resource_metadata").and_then(|url| server.join(url).ok());
        let usual = [server.path(), ""].map(|path| well_known(&server, "oauth-protected-resource", path));
        let places = named.into_iter().chain(usual).collect();
        let is_protected = matches!(refusal.status.as_u16(), 401 | 403);
        let (resource, issuer, scopes) = match self.metadata(setup, places, "authorization_servers").await? {
            Some(found) if is_for(&found["resource"], &server) => (
                found["resource"].clone(),
                url_in(&found["authorization_servers"][0])?,
                words(&found["scopes_supported"]),
            ),
            _ if !is_protected => return Ok(None),
            Some(_) => return Err(unusable("names another server than itself as the resource that a token is for")),
            // Under the revision 2025-03-26 a server is its own authorization server.
            None => (json!(server.as_str()), server.join("/").map_err(Failure::internal)?, Vec::new()),
        };
        let scopes =
            parameter(&challenge, "scope").map_or(scopes, |named| named.split(' ').map(str::to_owned).collect());
        let places = vec![
            well_known(&issuer, "oauth-authorization-server", issuer.path()),
            well_known(&issuer, "openid-configuration", issuer.path()),
            at_path(&issuer, &format!("{}/.well-known/openid-configuration", issuer.path().trim_end_matches('/'))),
        ];
        let metadata = self.metadata(setup, places, "authorization_endpoint").await?;
        let metadata = metadata.ok_or_else(|| Failure::new(Reason::VendorError, NO_SIGN_IN))?;
        scheme_config(&metadata, &issuer, &resource, scopes).map(Some)
    }

    /// Registers a client for one sign-in, and gives its id and any secret
    /// ([RFC 7591](https://www.rfc-editor.org/rfc/rfc7591#section-3.1)).
    pub async fn register_client(&self, setup: &Setup, redirect_uri: &Url) -> Result<Secrets, Failure> {
        let (Scheme::AuthorizationCode(flow), Some(url)) = (&setup.scheme, setup.scheme.registration_url()) else {
            return Err(Failure::internal("this scheme registers no client"));
        };
        let is_local = matches!(redirect_uri.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let mut client = json!({
            "client_name": "Graft",
            "application_type": if is_local { "native" } else { "web" },
            "redirect_uris": [redirect_uri.as_str()],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": match flow.endpoint.client_auth {
                None => "none",
                Some(ClientAuth::Basic) => "client_secret_basic",
                Some(ClientAuth::Body) => "client_secret_post",
            },
        });
        if let Some(scope) = flow.endpoint.join_scopes(&flow.endpoint.scopes) {
            client["scope"] = scope.into();
        }
        let url = url.parse().map_err(Failure::internal)?;
        let mut request = Outgoing { body: client.to_string().into(), ..Outgoing::new(Method::POST, url) };
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let reply = self.0.dialer.exchange_for(setup, request).await.map_err(|error| error.into_failure(false))?;
        let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if !reply.status.is_success() || !answer["client_id"].is_string() {
            let said = answer["error_description"].as_str().or(answer["error"].as_str()).unwrap_or("nothing more");
            let message = format!(
                "The authorization server did not register Graft as a client. It answered {}, and said: “{}”",
                reply.status.as_u16(),
                one_line(said, 300)
            );
            return Err(Failure::new(Reason::VendorError, message));
        }
        let secret = |(name, field): (&str, &str)| Some((name.to_owned(), answer[field].as_str()?.into()));
        Ok([("clientId", "client_id"), ("clientSecret", "client_secret")].into_iter().filter_map(secret).collect())
    }

    async fn initialize_without_credential(&self, setup: &Setup, server: &Url) -> Result<Incoming, Failure> {
        let (awaited, _) = Awaited::new();
        let message = Session::unopened(setup)?.plain(&Plain::Initialize, awaited.id)?;
        let mut request = Outgoing::new(message.method, server.clone());
        request.headers = headers::forwarded(&message.headers, &Scheme::None, "")?;
        request.body = message.body;
        request.awaited = Some(awaited);
        let send =
            async |request| self.0.dialer.exchange_for(setup, request).await.map_err(|it| it.into_failure(false));
        let mut reply = send(request.clone()).await?;
        if let Some(next) = reply.redirect(server).filter(|next| next.host() == server.host()) {
            reply = send(Outgoing { url: at_path(server, next.path()), ..request }).await?;
        }
        match reply.status.as_u16() {
            status @ (404 | 405 | 429 | 500..) => {
                let message =
                    format!("That URL answered {status}, so no MCP server on Streamable HTTP works there now.");
                Err(Failure::new(Reason::VendorError, message))
            }
            _ => Ok(reply),
        }
    }

    /// The first JSON document at these places that has this field.
    async fn metadata(&self, setup: &Setup, mut places: Vec<Url>, field: &str) -> Result<Option<Value>, Failure> {
        places.dedup();
        for place in places {
            let reply = self.fetch_page(setup, place.as_str(), MAX_METADATA_BYTES).await;
            let found = match reply {
                Ok(reply) if reply.status == 200 => serde_json::from_slice::<Value>(&reply.body).ok(),
                // A site may answer every path with a long page.
                Err(failure) if failure.reason != Reason::TooLarge => return Err(failure),
                _ => None,
            };
            if let Some(found) = found.filter(|found| found.get(field).is_some()) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

/// Reads an authorization server's metadata ([RFC 8414](https://www.rfc-editor.org/rfc/rfc8414#section-3.3)).
fn scheme_config(
    metadata: &Value,
    issuer: &Url,
    resource: &Value,
    mut scopes: Vec<String>,
) -> Result<Map<String, Value>, Failure> {
    if url_in(&metadata["issuer"])?.as_str().trim_end_matches('/') != issuer.as_str().trim_end_matches('/') {
        return Err(unusable("has an authorization server that gives itself another name than the server does"));
    }
    let offers = |list: &str, word: &str| words(&metadata[list]).iter().any(|own| own == word);
    if !offers("code_challenge_methods_supported", "S256") {
        return Err(unusable("has an authorization server that does not offer PKCE"));
    }
    let mut authorize_params = json!({"resource": resource});
    // OpenID Connect gives a refresh token only for this scope, and only with this prompt. With no scope at all, the
    // server's default ones are asked for, which a lone `offline_access` would replace.
    if !scopes.is_empty() && offers("scopes_supported", "offline_access") {
        scopes.push("offline_access".to_owned());
        authorize_params["prompt"] = "consent".into();
    }
    let takes = |method| offers("token_endpoint_auth_methods_supported", method);
    let client_auth = match (takes("none"), takes("client_secret_post")) {
        (true, _) => None,
        (false, true) => Some("body"),
        (false, false) => Some("basic"),
    };
    let config = [
        ("authorizeUrl", metadata["authorization_endpoint"].clone()),
        ("tokenUrl", metadata["token_endpoint"].clone()),
        ("registrationUrl", metadata["registration_endpoint"].clone()),
        ("issuer", metadata["issuer"].clone()),
        ("scopes", json!(scopes)),
        ("clientAuth", json!(client_auth)),
        ("authorizeParams", authorize_params),
        ("tokenParams", json!({"resource": resource})),
    ];
    Ok(config.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}

/// Whether a resource is the server, or a place above it on its host. A server that could name any other would be
/// handed that one's token ([RFC 9728](https://www.rfc-editor.org/rfc/rfc9728#section-7.3)).
fn is_for(resource: &Value, server: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    url_in(resource).is_ok_and(|named| named.origin() == server.origin() && folder(server).starts_with(&folder(&named)))
}

/// The value of one parameter of a `WWW-Authenticate` header.
fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let start = format!("{name}=");
    let is_own_word =
        |at: &usize| challenge[..*at].ends_with([' ', ',']) && challenge[..*at].matches('"').count().is_multiple_of(2);
    let value = &challenge[challenge.match_indices(&start).map(|(at, _)| at).find(is_own_word)? + start.len()..];
    let value = match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => value.split([',', ' ']).next(),
    };
    value.filter(|value| !value.is_empty())
}

fn well_known(url: &Url, name: &str, path: &str) -> Url {
    at_path(url, &format!("/.well-known/{name}{}", path.trim_end_matches('/')))
}

fn at_path(url: &Url, path: &str) -> Url {
    let mut url = url.clone();
    url.set_path(path);
    url.set_query(None);
    url
}

fn url_in(value: &Value) -> Result<Url, Failure> {
    value.as_str().and_then(|url| url.parse().ok()).ok_or_else(|| unusable("names no valid authorization server"))
}

fn words(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn unusable(fault: &str) -> Failure {
    Failure::new(Reason::VendorError, format!("Graft does not sign in to this MCP server, since it {fault}."))
}

const MAX_METADATA_BYTES: usize = 256 << 10;
const NO_SIGN_IN: &str = "This MCP server wants a credential, but describes no OAuth sign-in. Choose the scheme that its \
    docs name, such as bearer.";
