//! What holds for every page: it is asked for by a name of this server, changed only from its own origin, never
//! framed, and runs no script but the console's files.

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{self, HeaderName};
use http::{HeaderMap, HeaderValue, StatusCode};
use url::Url;

use super::PageError;
use crate::App;

pub(super) async fn guard(State(app): State<App>, request: Request, next: Next) -> Response {
    let mut response = match check(&app, &request) {
        Ok(()) => next.run(request).await,
        Err(cause) => PageError::Refused(StatusCode::FORBIDDEN, cause).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn check(app: &App, request: &Request) -> Result<(), String> {
    let headers = request.headers();
    app.allowed_hosts.check(headers)?;
    let only_reads = request.method().is_safe() && !headers.contains_key(header::UPGRADE);
    if only_reads || is_same_origin(headers, &app.graft.url("")) {
        return Ok(());
    }
    Err("This request came from another site's page, so it was refused and nothing was changed. If that page is this \
         console behind a proxy, set GRAFT_PUBLIC_URL to its address."
        .to_owned())
}

/// A browser sends at least one of the two headers with every form and WebSocket. A request with neither comes
/// from a program, which another site cannot trick into sending the cookie.
fn is_same_origin(headers: &HeaderMap, public_url: &str) -> bool {
    let value = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("unreadable"));
    match (value("sec-fetch-site"), value("origin")) {
        (Some(site), _) if !matches!(site, "same-origin" | "none") => false,
        (Some("same-origin"), _) | (_, None) => true,
        (_, Some(origin)) => Url::parse(origin).is_ok_and(|origin| {
            let own = value("host").map(|host| format!("{}://{host}", origin.scheme()));
            let is_origin = |url: &str| Url::parse(url).is_ok_and(|url| url.origin() == origin.origin());
            own.as_deref().is_some_and(is_origin) || is_origin(public_url)
        }),
    }
}

/// There is no `form-action`, since it would also stop the redirect from a form to a vendor's consent page.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; frame-ancestors 'none'";

const HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(host: &str, origin: Option<&str>, site: Option<&str>) -> bool {
        let headers = [("host", Some(host)), ("origin", origin), ("sec-fetch-site", site)];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name.parse().ok()?, value?.parse().ok()?)));
        is_same_origin(&headers.collect(), "https://graft.example")
    }

    #[test]
    fn the_consoles_own_pages_pass_directly_and_behind_a_proxy() {
        assert!(passes("127.0.0.1:3000", Some("http://127.0.0.1:3000"), None));
        assert!(passes("box.lan:443", Some("https://box.lan"), None));
        assert!(passes("127.0.0.1:3000", Some("https://graft.example"), None));
        assert!(passes("127.0.0.1:3000", Some("https://box.lan"), Some("same-origin")));
        assert!(passes("127.0.0.1:3000", None, None));
    }

    #[test]
    fn another_port_scheme_or_site_is_refused() {
        for origin in ["http://127.0.0.1:3001", "http://graft.example", "https://other.example", "null", ""] {
            assert!(!passes("127.0.0.1:3000", Some(origin), None), "{origin}");
        }
        assert!(!passes("127.0.0.1:3000", None, Some("same-site")));
        assert!(!passes("127.0.0.1:3000", Some("http://127.0.0.1:3000"), Some("cross-site")));
    }
}
