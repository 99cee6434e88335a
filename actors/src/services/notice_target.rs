//! Checks the URL and the token that an owner gives for Graft's notices. No error repeats either, because even a URL's
//! path may be a secret.

use graft_proxy::{Proposal, Proposer};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::error::Error;
use crate::system::System;

/// Reads a URL as it was pasted. `example` is shown to a person who gave something else.
pub(super) fn parse_url(typed: &SecretString, example: &str) -> Result<Url, Error> {
    let typed = trimmed(typed.expose_secret());
    let scheme = if ["localhost:", "127.0.0.1:"].iter().any(|host| typed.starts_with(host)) { "http" } else { "https" };
    let url = Url::parse(&if typed.contains("://") { typed.to_owned() } else { format!("{scheme}://{typed}") });
    let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MOST_URL);
    let url = url.ok_or_else(|| Error::invalid("url", format!("Enter an http(s) URL, such as {example}.")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::invalid("url", "The URL must not hold a user name or a password."));
    }
    Ok(url)
}

/// Checks that the URL's host passes the same rules as a vendor's. It returns the private origins that this allows.
pub(super) async fn check_host(system: &System, url: &Url, may_be_private: bool) -> Result<Vec<String>, Error> {
    let vendor = "webhook".to_owned();
    let scheme = "none".to_owned();
    let host = Proposal { vendor, scheme, primary_host: url.origin().ascii_serialization(), ..Proposal::default() };
    let checked = system.proxy.check_proposal(&host, Proposer::Agent { owner_is_admin: may_be_private }).await;
    let setup = checked.map_err(|refusal| Error::invalid("url", refusal.message))?;
    Ok(if may_be_private { system.proxy.hosts_to_allow(&setup).await } else { Vec::new() })
}

/// Returns a pasted token as a header can carry it, or `None` if it is blank.
pub(super) fn checked_token(field: &str, typed: &SecretString) -> Result<Option<SecretString>, Error> {
    let token = trimmed(typed.expose_secret());
    if token.len() > MOST_TOKEN {
        return Err(Error::invalid(field, format!("The {field} is longer than {MOST_TOKEN} characters.")));
    }
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::invalid(field, format!("The {field} holds a space or a character that cannot be sent.")));
    }
    Ok((!token.is_empty()).then(|| token.into()))
}

/// Trims the spaces and invisible characters that often come with pasted text.
fn trimmed(pasted: &str) -> &str {
    pasted.trim_matches(|c: char| c.is_whitespace() || graft_domain::text::is_invisible(c))
}

const MOST_URL: usize = 2048;
const MOST_TOKEN: usize = 8192;
