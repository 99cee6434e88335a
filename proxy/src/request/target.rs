//! Turns a module's host and path into a URL on one of the connection's hosts.

use graft_domain::{Failure, Reason, Setup};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use url::Url;

use crate::hosts::{authority, has_scheme, origin, parse_url};

pub(super) fn resolve(setup: &Setup, host: Option<&str>, path: &str) -> Result<Url, Failure> {
    let base = match host {
        Some(host) => named_origin(setup, host)?,
        None => &setup.primary_host,
    };
    if has_scheme(path.trim_start()) || path.starts_with("//") {
        let message = "A request takes a path, not a URL. Pass the path alone, and name another host in `init.host`.";
        return Err(not_allowed(setup, message));
    }
    let path = path.split('#').next().unwrap_or_default();
    // If `..` were resolved, a tool's input could turn `/orders/${id}` into a request for another resource.
    if path.split('?').next().unwrap_or_default().split('/').any(is_dot_segment) {
        return Err(Failure::new(Reason::InputInvalid, "A path cannot have a `.` or `..` segment."));
    }
    let slash = if path.is_empty() || path.starts_with(['/', '?']) { "" } else { "/" };
    let target = format!("{base}{slash}{}", utf8_percent_encode(path, REWRITTEN));
    if target.len() > MAX_URL_BYTES {
        return Err(Failure::new(Reason::TooLarge, "A request's path and query are limited to 32 KiB."));
    }
    let url = Url::parse(&target).ok().filter(|url| reaches(setup, url));
    url.ok_or_else(|| not_allowed(setup, "That path does not stay on the connection's host."))
}

/// Whether the URL is on one of the connection's hosts.
pub(crate) fn reaches(setup: &Setup, url: &Url) -> bool {
    let wanted = origin(url);
    matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none()
        && setup.origins().any(|own| own == wanted)
}

fn named_origin<'a>(setup: &'a Setup, typed: &str) -> Result<&'a str, Failure> {
    let url = parse_url(typed).map_err(|fault| not_allowed(setup, &format!("The request's host {fault}.")))?;
    let wanted = origin(&url);
    let host = authority(&url);
    let by_authority = |own: &&str| !has_scheme(typed.trim()) && own.split_once("://").is_some_and(|own| own.1 == host);
    let found = setup.origins().find(|own| *own == wanted).or_else(|| setup.origins().find(by_authority));
    found.ok_or_else(|| {
        not_allowed(setup, &format!("The connection does not reach {wanted}.")).with("host", host.as_str())
    })
}

fn not_allowed(setup: &Setup, message: &str) -> Failure {
    Failure::new(Reason::HostNotAllowed, message).with("hosts", setup.origins().collect::<Vec<_>>())
}

fn is_dot_segment(segment: &str) -> bool {
    segment.len() <= "%2e%2e".len() && matches!(&*percent_decode_str(segment).decode_utf8_lossy(), "." | "..")
}

/// The characters that the URL parser would drop, or read as a slash, if it were left raw.
const REWRITTEN: &AsciiSet = &CONTROLS.add(b' ').add(b'\\');
const MAX_URL_BYTES: usize = 32 << 10;
