//! The operator API.
//!
//! A route is a handler under `#[utoipa::path]`, which gives both its address and its entry in the OpenAPI document.
//! It takes an `Operator`, reads the request with the types in `extract`, replies with one of the `views`, and fails
//! with a `Problem`. `document` adds the path's parameters, the token and the problem replies to every entry.

mod account;
mod activity;
mod agents;
mod api_documents;
mod approvals;
mod ask_card;
mod asks;
mod certificates;
mod channels;
mod client_grants;
mod connections;
mod consents;
mod document;
mod extract;
mod handler;
mod health;
mod identity;
mod imports;
mod jobs;
mod people;
mod problem;
mod recipes;
mod server_tools;
mod telegram;
mod tools;
mod views;
mod wakes;

use std::sync::LazyLock;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use http::{HeaderValue, StatusCode, header};

use self::extract::{JsonBody, Operator, PathParams, Query};
use self::handler::{API_CHANNEL, Created, EmptyReply, List, Reply, Routes, created, page_size};
use self::problem::Problem;
use crate::App;

/// Everything under `/api/v1`, with `/api/openapi.json` and `/api/health`.
pub(crate) fn router(app: &App) -> Router<App> {
    Router::from(versioned_routes())
        .route("/api/openapi.json", get(async || ([(header::CONTENT_TYPE, "application/json")], DOCUMENT.as_str())))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "This route does not take that method.")
        })
        .route("/api/v1/{*unknown}", any(async || Problem::not_found("route")))
        .layer(DefaultBodyLimit::max(extract::MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(app.clone(), check_host_and_set_headers))
        // The health route skips the check of `Host`, because a load balancer may probe it under any name.
        .route("/api/health", get(health::health))
}

fn versioned_routes() -> Routes {
    let routes = [
        account::routes(),
        activity::routes(),
        agents::routes(),
        api_documents::routes(),
        approvals::routes(),
        asks::routes(),
        certificates::routes(),
        channels::routes(),
        client_grants::routes(),
        connections::routes(),
        consents::routes(),
        server_tools::routes(),
        identity::routes(),
        imports::routes(),
        jobs::routes(),
        people::routes(),
        recipes::routes(),
        telegram::routes(),
        tools::routes(),
        wakes::routes(),
    ];
    let v1 = routes.into_iter().fold(Routes::new(), Routes::merge);
    Routes::new().nest("/api/v1", v1)
}

/// Made when it is first asked for, since its parts take megabytes and most servers are never asked.
static DOCUMENT: LazyLock<String> =
    LazyLock::new(|| document::complete(&versioned_routes().into_openapi()).to_string());

/// Refuses a `Host` that is not allowed, and tells clients not to cache or sniff any reply.
async fn check_host_and_set_headers(State(app): State<App>, request: Request, next: Next) -> Response {
    let mut response = match app.allowed_hosts.check(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(cause) => Problem::new(StatusCode::FORBIDDEN, cause).into_response(),
    };
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
