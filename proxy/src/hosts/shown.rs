//! The hosts of a connection as a person must see them.

use graft_domain::{Scheme, Setup};
use serde::Serialize;
use url::Url;

use super::spelling::authority;

/// One line of a card's list of hosts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ShownHost {
    /// `host[:port]` in ASCII, so in punycode where the name is not. Plain HTTP shows as a leading `http://`.
    pub host: String,
    /// The name in its own script, where that differs.
    pub unicode: Option<String>,
    pub role: HostRole,
}

/// Why a host is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HostRole {
    /// Tools reach it, with the credential.
    Vendor,
    /// It receives the client secret, or what a key file has signed.
    TokenEndpoint,
    /// The person signs in there.
    SignIn,
}

/// Every host that the credential goes to, the primary one first, and then the sign-in host.
pub fn shown_hosts(setup: &Setup) -> Vec<ShownHost> {
    let token = setup.scheme.token_url().map(|url| (url, HostRole::TokenEndpoint));
    let sign_in = match &setup.scheme {
        Scheme::AuthorizationCode(flow) => Some((flow.authorize_url.as_str(), HostRole::SignIn)),
        _ => None,
    };
    let vendors = setup.origins().map(|origin| (origin, HostRole::Vendor));
    vendors.chain(token).chain(sign_in).map(|(address, role)| shown(address, role)).collect()
}

fn shown(address: &str, role: HostRole) -> ShownHost {
    let Ok(url) = Url::parse(address) else {
        return ShownHost { host: address.to_owned(), unicode: None, role };
    };
    let plain = if url.scheme() == "http" { "http://" } else { "" };
    let unicode = url.domain().filter(|name| name.contains("xn--")).map(url::quirks::domain_to_unicode);
    ShownHost { host: format!("{plain}{}", authority(&url)), unicode, role }
}
