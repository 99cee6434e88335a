//! The console's cookies: the sign-in, and a notice for the next page.

use std::time::Duration;

use axum::response::AppendHeaders;
use graft_actors::accounts::SIGN_IN_LIFETIME;
use http::HeaderMap;
use http::header::{COOKIE, HeaderName, ORIGIN, SET_COOKIE};
use secrecy::{ExposeSecret, SecretString};
use url::form_urlencoded;

use crate::App;

/// The `Set-Cookie` value that keeps a sign-in, or with none, removes it.
pub(super) fn sign_in(app: &App, request: &HeaderMap, secret: Option<&SecretString>) -> String {
    set(&sign_in_name(app), secret.map_or("", ExposeSecret::expose_secret), "/", SIGN_IN_LIFETIME)
        + secure(app, request)
}

pub(super) fn read_sign_in<'a>(app: &App, request: &'a HeaderMap) -> Option<&'a str> {
    read(request, &sign_in_name(app))
}

/// Moves the request's sign-in to a cookie that the browser sends only to `/login`, which puts it back. If the
/// browser is about to go to such a path of another program, the sign-in is dropped instead.
pub(super) fn set_sign_in_aside(
    app: &App,
    request: &HeaderMap,
    next_path: &str,
) -> Option<AppendHeaders<[(HeaderName, String); 2]>> {
    let secret = read_sign_in(app, request)?;
    let aside = aside(app, request, if next_path.starts_with(ASIDE_PATH) { "" } else { secret });
    Some(AppendHeaders([(SET_COOKIE, sign_in(app, request, None)), (SET_COOKIE, aside)]))
}

/// The `Set-Cookie` value that keeps a sign-in aside, or with an empty secret, removes it from there.
pub(super) fn aside(app: &App, request: &HeaderMap, secret: &str) -> String {
    set(&aside_name(app), secret, ASIDE_PATH, SIGN_IN_LIFETIME) + secure(app, request)
}

pub(super) fn read_aside<'a>(app: &App, request: &'a HeaderMap) -> Option<&'a str> {
    read(request, &aside_name(app))
}

/// The `Set-Cookie` value that carries a notice, or with an empty one, removes it.
pub(super) fn notice(text: &str) -> String {
    set(NOTICE, &form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>(), "/", Duration::from_secs(30))
}

pub(super) fn read_notice(request: &HeaderMap) -> Option<String> {
    form_urlencoded::parse(read(request, NOTICE)?.as_bytes()).next().map(|(text, _)| text.into_owned())
}

/// Each store has its own cookie name, because servers on different ports of one host share cookies
/// (<https://www.rfc-editor.org/rfc/rfc6265#section-8.5>).
fn sign_in_name(app: &App) -> String {
    format!("graft_{:.8}", app.graft.instance_name())
}

fn aside_name(app: &App) -> String {
    sign_in_name(app) + "_aside"
}

/// One server may be reached both through HTTPS and, on its own machine, without.
fn secure(app: &App, request: &HeaderMap) -> &'static str {
    let origin = request.get(ORIGIN).and_then(|origin| origin.to_str().ok());
    if origin.unwrap_or(&app.graft.url("")).starts_with("https:") { "; Secure" } else { "" }
}

fn set(name: &str, value: &str, path: &str, lasts: Duration) -> String {
    let seconds = if value.is_empty() { 0 } else { lasts.as_secs() };
    format!("{name}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax")
}

/// Reads bytes, since another program's cookie on the same host need not be ASCII.
fn read<'a>(request: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let pairs = request.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    pairs
        .filter_map(|pair| str::from_utf8(pair).ok())
        .find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

const NOTICE: &str = "graft_notice";
const ASIDE_PATH: &str = "/login";
