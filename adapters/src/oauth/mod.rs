//! The endpoints at which an MCP client gets its OAuth tokens. The console has the consent page.

mod metadata;
mod refusal;

use std::time::Duration;

use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use graft_actors::AgentDoor;
use graft_actors::authorization::{self, AuthenticatedClient, Issuer, MOST_METADATA_BYTES, OAuthError, Parameters};
use http::header::{CACHE_CONTROL, ORIGIN};
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

pub use self::metadata::AUTHORIZE_PATH;
pub(crate) use self::metadata::challenge;
use self::metadata::{REGISTER_PATH, RESOURCE_PATH, REVOKE_PATH, TOKEN_PATH};
use self::refusal::OAuthRefusal;
use crate::cors;
use crate::headers::header;
use crate::hosts::AllowedHosts;

/// Builds the router. An access token that it gives out lasts for `token_lifetime`.
pub fn router(door: AgentDoor, allowed_hosts: AllowedHosts, token_lifetime: Duration) -> Router {
    let resource = get(async |State(server): State<Server>, headers: HeaderMap| {
        Json(metadata::resource(&server.issuer(&headers)))
    });
    let server =
        get(async |State(server): State<Server>, headers: HeaderMap| Json(metadata::server(&server.issuer(&headers))));
    Router::new()
        .route(RESOURCE_PATH, resource.clone())
        .route("/.well-known/oauth-protected-resource", resource)
        .route("/.well-known/oauth-authorization-server", server)
        .route(REGISTER_PATH, post(register))
        .route(TOKEN_PATH, post(token))
        .route(REVOKE_PATH, post(revoke))
        .route_layer(DefaultBodyLimit::max(MOST_METADATA_BYTES))
        .route_layer(middleware::from_fn_with_state(allowed_hosts, guard))
        .with_state(Server { door, token_lifetime })
}

#[derive(Clone)]
struct Server {
    door: AgentDoor,
    token_lifetime: Duration,
}

impl Server {
    fn issuer(&self, headers: &HeaderMap) -> Issuer {
        self.door.issuer(header(headers, "host"))
    }
}

type Body = Result<Bytes, BytesRejection>;

/// Checks `Host` alone. Any page may call these routes, because they read no cookie.
async fn guard(State(allowed_hosts): State<AllowedHosts>, mut request: Request, next: Next) -> Response {
    request.headers_mut().remove(ORIGIN);
    match allowed_hosts.check(request.headers()) {
        Ok(()) => ([(CACHE_CONTROL, "no-store")], cors::allow(request, next).await).into_response(),
        Err(cause) => OAuthRefusal::foreign_host(cause).into_response(),
    }
}

async fn register(State(server): State<Server>, body: Body) -> Result<(StatusCode, Json<Value>), OAuthRefusal> {
    Ok((StatusCode::CREATED, Json(authorization::register(&body?, server.door.now())?)))
}

async fn token(State(server): State<Server>, headers: HeaderMap, body: Body) -> Result<Json<Value>, OAuthRefusal> {
    let form = Parameters::parse(&body?);
    let client = authenticate(&headers, &form)?;
    let tokens = server.door.issue_tokens(&server.issuer(&headers), &client, &form, server.token_lifetime).await?;
    Ok(Json(json!({
        "access_token": tokens.access,
        "token_type": "Bearer",
        "expires_in": server.token_lifetime.as_secs(),
        "refresh_token": tokens.refresh,
    })))
}

async fn revoke(State(server): State<Server>, headers: HeaderMap, body: Body) -> Result<Json<Value>, OAuthRefusal> {
    let form = Parameters::parse(&body?);
    server.door.revoke_token(&authenticate(&headers, &form)?, form.required("token")?.trim()).await?;
    Ok(Json(json!({})))
}

/// Reads the client's id and secret from [HTTP Basic](https://www.rfc-editor.org/rfc/rfc6749#section-2.3.1), or else
/// from the form.
fn authenticate(headers: &HeaderMap, form: &Parameters) -> Result<AuthenticatedClient, OAuthError> {
    let basic = basic_credentials(headers);
    let source = basic.as_ref().unwrap_or(form);
    AuthenticatedClient::new(source.required("client_id")?, source.optional("client_secret")?)
}

fn basic_credentials(headers: &HeaderMap) -> Option<Parameters> {
    let (scheme, encoded) = header(headers, "authorization")?.split_once(' ')?;
    let pair = STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    // Both parts should be form-encoded. Some clients leave an id that is a URL as it is, with its colon.
    let (id, secret) = str::from_utf8(&pair).ok()?.rsplit_once(':')?;
    Some(Parameters::parse(format!("client_id={id}&client_secret={secret}").as_bytes()))
}
