//! Turns what a module asked for into a [`Fetch`], or refuses it.

use bytes::Bytes;
use graft_domain::{Failure, Reason, RequestLine};
use http::{HeaderName, HeaderValue, Method};
use url::{Position, Url};

use super::wire::{FromWorker, Request, Target};
use super::{Fetch, Run};

pub fn fetch(request: Request, body: Bytes, run: &Run) -> Result<Fetch, Failure> {
    let Request { id, method, target, headers, files, manual_redirect, abandoned, fresh_ids, .. } = request;
    let is_header =
        |(name, value): &(String, String)| HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value).is_ok();
    if Method::from_bytes(method.as_bytes()).is_err() || !headers.iter().all(is_header) {
        return Err(Failure::new(Reason::ToolThrew, "A request has a method or a header that HTTP does not allow."));
    }
    let (host, path) = match target {
        Target::Relative { host, path } => (host, relative(&path).ok_or_else(|| not_relative(&run.primary_host))?),
        Target::Url(url) => absolute(&url, &run.origins)?,
    };
    Ok(Fetch {
        id,
        method: method.to_ascii_uppercase(),
        host,
        path,
        headers,
        body,
        files,
        manual_redirect,
        abandoned,
        fresh_ids,
    })
}

/// A request as the module wrote it, for the activity if it is refused.
pub fn line(request: &Request, body: &[u8]) -> RequestLine {
    let (host, path) = match &request.target {
        Target::Relative { host, path } => (host.clone().unwrap_or_default(), path.clone()),
        Target::Url(written) => match Url::parse(written) {
            Ok(url) => (url[Position::BeforeHost..Position::AfterPort].into(), url[Position::BeforePath..].into()),
            Err(_) => (String::new(), written.clone()),
        },
    };
    RequestLine {
        method: request.method.to_ascii_uppercase(),
        host,
        path,
        body_bytes: body.len(),
        ..RequestLine::default()
    }
}

/// The same for a request that was too large. Its head is known unless the head itself was too large.
pub fn oversized_line(head: &[u8]) -> RequestLine {
    match serde_json::from_slice(head) {
        Ok(FromWorker::Request(request)) => line(&request, &[]),
        _ => RequestLine::default(),
    }
}

/// The path from its `/`, unless a URL parser would find a scheme or a host in it.
fn relative(path: &str) -> Option<String> {
    let path = path.trim_matches(|c| c <= ' ').replace(['\t', '\r', '\n'], "");
    let path = path.split('#').next().unwrap_or_default();
    let is_slash = |byte: &u8| matches!(byte, b'/' | b'\\');
    let has_host = path.as_bytes().first_chunk::<2>().is_some_and(|start| start.iter().all(is_slash));
    let has_scheme = path.split(['/', '?']).next().is_some_and(|first| first.contains(':'));
    if has_host || has_scheme || path.starts_with('\\') {
        return None;
    }
    Some(if path.starts_with('/') { path.to_owned() } else { format!("/{path}") })
}

fn not_relative(primary_host: &str) -> Failure {
    let message = format!(
        "ctx.fetch takes a path such as \"/items\", with no scheme or host. It is resolved against {primary_host}; \
         `init.host` picks another of the connection's hosts."
    );
    Failure::new(Reason::HostNotAllowed, message)
}

fn absolute(url: &str, origins: &[String]) -> Result<(Option<String>, String), Failure> {
    let refuse = |what: &str| {
        let what: String = what.chars().take(200).collect();
        let message = format!("{what} is not one of this connection's hosts: {}.", origins.join(", "));
        Failure::new(Reason::HostNotAllowed, message)
    };
    let url = Url::parse(url).map_err(|_| refuse("The URL"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(refuse(&format!("A {}: URL", url.scheme())));
    }
    let origin = url.origin().ascii_serialization();
    let host = match url.domain().and_then(|domain| domain.strip_suffix(PLACEHOLDER_SUFFIX)) {
        Some("primary") => None,
        Some(named) => Some(named_host(named).ok_or_else(|| refuse(&origin))?),
        None if origins.contains(&origin) => Some(origin),
        None => return Err(refuse(&origin)),
    };
    Ok((host, url[Position::BeforePath..Position::AfterQuery].to_owned()))
}

fn named_host(label: &str) -> Option<String> {
    String::from_utf8(hex::decode(label.strip_prefix("host-")?).ok()?).ok()
}

/// `ctx.proxyBase()` is `https://primary` and this; `ctx.proxyBase(host)` is `https://host-`, the host in hex,
/// and this. No name under `.invalid` can ever resolve (RFC 6761).
const PLACEHOLDER_SUFFIX: &str = ".graft.invalid";

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_path_is_kept_as_written() {
        for (written, path) in [
            ("/a/b?c=https://d.example", "/a/b?c=https://d.example"),
            ("a/b:run", "/a/b:run"),
            ("?at=1:2", "/?at=1:2"),
            (" /a#part\n", "/a"),
            ("", "/"),
        ] {
            assert_eq!(relative(written).as_deref(), Some(path));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_accepted_path_leaves_its_origin(written in r"(https?:|[/\\@.:#? \t\n\x00]|a\.example){0,6}") {
            let base = Url::parse("https://vendor.example").unwrap();
            if let Some(path) = relative(&written) {
                prop_assert_eq!(base.join(&written).unwrap().origin(), base.origin());
                prop_assert_eq!(base.join(&path).unwrap().origin(), base.origin());
            }
        }
    }
}
