//! The hosts that a read's redirect may lead to, without the credential.

use std::collections::BTreeSet;

use graft_domain::Setup;
use url::Url;

use super::rules::HostRules;
use super::spelling::{origin, parse_url};
use crate::Invalid;
use crate::secrets::trim_invisible;

/// Returns the hosts as sorted origins, in which `*` stands for any part of a name.
pub(crate) fn download_hosts(typed: &[String], rules: &HostRules) -> Result<Vec<String>, Invalid> {
    let typed = typed.iter().map(|typed| trim_invisible(typed)).filter(|typed| !typed.is_empty());
    let origins: BTreeSet<_> = typed.map(|typed| download_host(typed, rules)).collect::<Result<_, _>>()?;
    if origins.len() > MAX_DOWNLOAD_HOSTS {
        return Err(Invalid::input(FIELD, "`downloadHosts` must name at most 32 hosts."));
    }
    Ok(origins.into_iter().collect())
}

/// Whether the URL is on one of the connection's download hosts.
pub(crate) fn is_download(setup: &Setup, url: &Url) -> bool {
    let wanted = origin(url);
    let has_user = !url.username().is_empty() || url.password().is_some();
    !has_user && setup.download_hosts.iter().any(|pattern| matches(pattern, &wanted))
}

fn download_host(typed: &str, rules: &HostRules) -> Result<String, Invalid> {
    let invalid = |fault: &str| Invalid::input(FIELD, format!("`downloadHosts` {fault}."));
    let url = parse_url(&typed.replace('*', STAND_IN)).map_err(invalid)?;
    if !matches!(url.path().replace(STAND_IN, "").as_str(), "/" | "") || url.query().is_some() {
        return Err(invalid("takes hosts alone, without a path"));
    }
    let name = url.host_str().unwrap_or_default();
    let in_punycode = name.split('.').any(|label| label.starts_with("xn--") && label.contains(STAND_IN));
    if in_punycode || name.rsplit('.').take(2).any(|label| label.contains(STAND_IN)) {
        return Err(invalid("must end each wildcard with the vendor's domain, as in *.example.com"));
    }
    let pattern = |text: String| text.replace(STAND_IN, "*");
    // The admin allows private hosts one by one, so a wildcard is always held to the rules for public hosts.
    let rules = if name.contains(STAND_IN) { &rules.for_setup(&Setup::default()) } else { rules };
    match rules.check_url(&url) {
        Ok(_) => Ok(pattern(origin(&url))),
        Err(blocked) => Err(Invalid::host(FIELD, &pattern(blocked.to_string()))),
    }
}

/// The scheme, the last two labels and the port are never part of a wildcard, so they must be equal.
fn matches(pattern: &str, origin: &str) -> bool {
    let Some((first, wild)) = pattern.split_once('*') else { return pattern == origin };
    let (middle, last) = wild.rsplit_once('*').unwrap_or(("", wild));
    let between = origin.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.is_some_and(|between| {
        middle.split('*').try_fold(between, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    })
}

const FIELD: &str = "downloadHosts";
/// It takes the place of `*` while the rest is parsed as a URL.
const STAND_IN: &str = "0wild0";
const MAX_DOWNLOAD_HOSTS: usize = 32;
