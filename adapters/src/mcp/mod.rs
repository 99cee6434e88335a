//! The MCP endpoint.
//!
//! rmcp runs stateless and speaks the protocol. Around it, this layer owns what must hold across restarts and nodes:
//! sessions, cards and their replies, cancels, and streams. rmcp's own sessions number their requests from 0 on each
//! node and after each restart, which would let the reply to one card approve another.

mod arguments;
mod call_stream;
mod cap;
mod card_replies;
mod cards;
mod client;
mod envelope;
mod exchange;
mod fields;
mod file_links;
mod handler;
mod intake;
mod json_parts;
mod list_changes;
mod listen;
mod paging;
mod pictures;
mod refusal;
mod results;
mod script_report;
mod sessions;
mod signals;
mod sse;
mod tools;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use graft_actors::AgentDoor;
use http::header::ORIGIN;
use http::{Method, StatusCode};
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

pub use self::call_stream::CallStream;
use crate::cors;
use crate::hosts::AllowedHosts;
use crate::mcp::client::{Client, Endpoint};
use crate::mcp::exchange::Rmcp;
use crate::mcp::handler::Handler;
use crate::mcp::list_changes::ListChanges;
use crate::mcp::refusal::HttpRefusal;
use crate::mcp::sessions::Sessions;
use crate::mcp::signals::Signals;

/// Builds the router for `/mcp`. It must be called inside the Tokio runtime.
pub fn router(door: AgentDoor, allowed_hosts: AllowedHosts) -> Router {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        // rmcp's own checks are not needed: Graft has checked the host and the size, with errors that name the cause.
        .disable_allowed_hosts()
        .with_max_request_body_bytes(2 * envelope::MOST_BYTES);
    let pages = middleware::from_fn_with_state(allowed_hosts.clone(), open_to_allowed_pages);
    let file_links = file_links::router(door.clone(), allowed_hosts.clone());
    let signals = Signals::new(door.clone());
    let sessions = Sessions::new(door.clone(), signals.clone());
    let endpoint = Endpoint { sessions, signals, lists: ListChanges::start(door.clone()), door, allowed_hosts };
    let rmcp = Arc::new(StreamableHttpService::new(|| Ok(Handler), Arc::default(), config));
    Router::new()
        .route("/mcp", any(serve))
        .route("/mcp/", any(serve))
        .route_layer(pages)
        .with_state((Arc::new(endpoint), rmcp))
        .merge(file_links)
}

/// Lets a client in a web page read its replies, if the page's origin is allowed. [`serve`] refuses any other.
async fn open_to_allowed_pages(State(allowed_hosts): State<AllowedHosts>, request: Request, next: Next) -> Response {
    match request.headers().contains_key(ORIGIN) && allowed_hosts.check(request.headers()).is_ok() {
        true => cors::allow(request, next).await,
        false => next.run(request).await,
    }
}

async fn serve(
    State((endpoint, rmcp)): State<(Arc<Endpoint>, Rmcp)>,
    request: Request,
) -> Result<Response, HttpRefusal> {
    let (parts, body) = request.into_parts();
    let client = Client::admit(endpoint, &parts.headers).await?;
    match parts.method {
        Method::POST => exchange::post(rmcp, client, parts, body).await,
        Method::GET => listen::get(client.in_session(&parts.headers).await?, &parts.headers).await,
        Method::DELETE => end_session(client.in_session(&parts.headers).await?).await,
        _ => Err(HttpRefusal::Method),
    }
}

async fn end_session(client: Client) -> Result<Response, HttpRefusal> {
    let session = client.session.as_ref().ok_or(HttpRefusal::Method)?;
    client.endpoint.sessions.end(session).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}
