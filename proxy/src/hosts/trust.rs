//! The private hosts and the pinned certificates that the admin has accepted for one connection.

use std::collections::{BTreeMap, BTreeSet};

use graft_domain::{Scheme, Setup};
use url::Url;

use super::spelling::{origin, parse_url};
use crate::Invalid;
use crate::secrets::trim_invisible;

/// Adds the private hosts and the pins to a setup, in their normal form. Each must be for one of its hosts.
pub(crate) fn with_trust(
    mut setup: Setup,
    private_hosts: &[String],
    pins: &BTreeMap<String, String>,
) -> Result<Setup, Invalid> {
    let own: Vec<_> = addresses(&setup).into_iter().map(|(_, url)| url).collect();
    let mut allowed = BTreeSet::new();
    for typed in private_hosts.iter().filter(|typed| !trim_invisible(typed).is_empty()) {
        allowed.extend(own_origins("privateHosts", typed, &own)?);
    }
    setup.private_hosts = allowed.into_iter().collect();
    setup.pinned_certificates.clear();
    for (typed, fingerprint) in pins {
        let secure = own_origins(PINS, typed, &own)?.into_iter().find(|origin| origin.starts_with("https://"));
        let secure = secure.ok_or_else(|| Invalid::input(PINS, "`pinnedCertificates` is only for https:// hosts."))?;
        setup.pinned_certificates.insert(secure, normal_fingerprint(fingerprint)?);
    }
    Ok(setup)
}

/// Every address that a setup names, with the field that names it. Wildcards are left out.
pub(crate) fn addresses(setup: &Setup) -> Vec<(&'static str, Url)> {
    let mut named = vec![("primaryHost", setup.primary_host.as_str())];
    named.extend(setup.hosts.iter().map(|host| ("hosts", host.as_str())));
    named.extend(setup.download_hosts.iter().map(|host| ("downloadHosts", host.as_str())));
    named.extend(setup.scheme.token_url().map(|url| ("schemeConfig.tokenUrl", url)));
    named.extend(setup.scheme.registration_url().map(|url| ("schemeConfig.registrationUrl", url)));
    if let Scheme::AuthorizationCode(flow) = &setup.scheme {
        named.push((SIGN_IN_FIELD, &flow.authorize_url));
    }
    let parsed = named.into_iter().filter_map(|(field, address)| Some((field, Url::parse(address).ok()?)));
    parsed.filter(|(_, url)| !url.authority().contains('*')).collect()
}

/// Whether a host, as it was typed, means this URL's origin. One without a scheme means either scheme.
pub(super) fn names_origin(typed: &str, url: &Url) -> bool {
    let typed = trim_invisible(typed);
    let full = if typed.contains("://") { typed.to_owned() } else { format!("{}://{typed}", url.scheme()) };
    parse_url(&full).is_ok_and(|named| named.origin() == url.origin())
}

fn own_origins(field: &str, typed: &str, own: &[Url]) -> Result<Vec<String>, Invalid> {
    let url = parse_url(typed).map_err(|fault| Invalid::input(field, format!("`{field}` {fault}.")))?;
    let found: Vec<_> = own.iter().filter(|own| names_origin(typed, own)).map(origin).collect();
    if found.is_empty() {
        let message = format!("`{field}` names {}, which is not a host of this connection. Remove it.", origin(&url));
        return Err(Invalid::input(field, message));
    }
    Ok(found)
}

/// Reads a SHA-256 fingerprint as a browser or `openssl x509 -fingerprint -sha256` shows it.
fn normal_fingerprint(typed: &str) -> Result<String, Invalid> {
    let typed = trim_invisible(typed).to_ascii_lowercase();
    let digits = typed.rsplit('=').next().unwrap_or_default().trim_start_matches("sha256:");
    let digits: String = digits.chars().filter(|c| *c != ':' && !c.is_whitespace()).collect();
    if digits.len() != 64 || !digits.bytes().all(|b| b.is_ascii_hexdigit()) {
        return Err(Invalid::input(
            PINS,
            "`pinnedCertificates` takes a certificate's SHA-256 fingerprint, in 64 hex digits.",
        ));
    }
    Ok(digits)
}

/// The person's browser opens this URL, and Graft never dials it.
pub(crate) const SIGN_IN_FIELD: &str = "schemeConfig.authorizeUrl";
const PINS: &str = "pinnedCertificates";
