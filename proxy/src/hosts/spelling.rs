//! Parses the many ways to type a host into one normal URL.

use url::{Host, Url};

use crate::secrets::trim_invisible;

/// Reads a host or URL as a person or a model types it. The error completes the sentence "`field` ...", and never
/// repeats the text, which may hold a secret.
pub(crate) fn parse_url(text: &str) -> Result<Url, &'static str> {
    let text = trim_invisible(text);
    if text.is_empty() {
        return Err("is empty. Give a host such as api.example.com");
    }
    if text.chars().any(|c| c.is_control() || c == '\\') {
        return Err(NOT_A_HOST);
    }
    let typed_scheme = has_scheme(text);
    let full = if typed_scheme { text.to_owned() } else { format!("https://{}", text.trim_start_matches("//")) };
    let mut url = Url::parse(&full).map_err(|_| NOT_A_HOST)?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err("must be an https:// address");
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a user name or a password. Only a person supplies secrets, on Graft's form");
    }
    if let Some(name) = url.domain() {
        let name = checked_name(name)?.to_owned();
        url.set_host(Some(&name)).map_err(|_| NOT_A_HOST)?;
    }
    if url.port() == Some(0) {
        return Err(NOT_A_HOST);
    }
    // A server on this machine seldom has a certificate, and nothing crosses a network on the way to it.
    if !typed_scheme && url.port().is_some() && is_loopback(&url) {
        url.set_scheme("http").map_err(|()| NOT_A_HOST)?;
    }
    Ok(url)
}

/// Splits a URL, which may have wildcards, before its path.
pub(crate) fn split_origin(url: &str) -> (&str, &str) {
    let after_scheme = url.find("://").map_or(0, |at| at + 3);
    url.split_at(url[after_scheme..].find('/').map_or(url.len(), |at| after_scheme + at))
}

/// Whether the text starts with `scheme://`.
pub(crate) fn has_scheme(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| {
        !scheme.is_empty() && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    })
}

/// `scheme://host[:port]`.
pub(crate) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// `host[:port]`, without the scheme's default port.
pub(crate) fn authority(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// Whether the URL names the machine of whoever opens it.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn checked_name(name: &str) -> Result<&str, &'static str> {
    let name = name.strip_suffix('.').unwrap_or(name);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len()) && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_')
    };
    if name.contains('*') {
        Err("must not hold a wildcard. Name each host exactly")
    } else if name.contains(['{', '$']) {
        Err("holds a placeholder. Put the real name in its place, and ask the person if you do not know it")
    } else if name.len() > 253 || !name.split('.').all(is_label) {
        Err(NOT_A_HOST)
    } else {
        Ok(name)
    }
}

const NOT_A_HOST: &str = "is not a host or a URL. Write it as api.example.com or https://api.example.com/v1";
