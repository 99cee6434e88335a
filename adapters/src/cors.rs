//! Lets a client that runs in a web page read a reply (<https://fetch.spec.whatwg.org/#http-cors-protocol>).
//!
//! Credentials are never allowed, so such a page gets nothing from the console's cookie.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, NoContent, Response};
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE,
};
use http::{HeaderValue, Method};

/// Answers a preflight, or opens the route's own reply to the page. The caller has judged the request's `Origin`.
pub(crate) async fn allow(request: Request, next: Next) -> Response {
    let mut response = if request.method() == Method::OPTIONS {
        let allowed = [
            (ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"),
            // The wildcard does not cover `Authorization`.
            (ACCESS_CONTROL_ALLOW_HEADERS, "authorization, *"),
            (ACCESS_CONTROL_MAX_AGE, "3600"),
        ];
        (allowed, NoContent).into_response()
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
    headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(EXPOSED));
    response
}

const EXPOSED: &str = "mcp-session-id, retry-after, www-authenticate";
