//! Adds the credential to a request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use graft_domain::{Credential, Failure, Reason, Scheme};
use http::{HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::ExposeSecret;
use url::{Url, form_urlencoded};

use crate::dial::Outgoing;
use crate::mask::{Mask, is_weak};

pub(crate) fn apply(scheme: &Scheme, credential: &Credential, request: &mut Outgoing) -> Result<(), Failure> {
    let secret = |name| credential.secret(name).ok_or_else(missing_credential);
    let (name, value) = match scheme {
        Scheme::None | Scheme::Pipedream { .. } => return Ok(()),
        Scheme::ApiKeyQuery { query_param } => {
            set_param(&mut request.url, query_param, secret("apiKey")?);
            return Ok(());
        }
        Scheme::ApiKeyHeader { header_name, prefix } => {
            (header_name.as_str(), format!("{}{}", prefix.as_deref().unwrap_or_default(), secret("apiKey")?))
        }
        Scheme::Bearer => ("authorization", format!("Bearer {}", secret("token")?)),
        Scheme::Basic => {
            let pair = format!("{}:{}", secret("username")?, secret("password")?);
            ("authorization", format!("Basic {}", STANDARD.encode(pair)))
        }
        Scheme::ClientCredentials(_) | Scheme::AuthorizationCode(_) => {
            let tokens = credential.tokens.as_ref().ok_or_else(missing_credential)?;
            ("authorization", format!("Bearer {}", tokens.access.expose_secret()))
        }
    };
    request.headers.insert(HeaderName::try_from(name).map_err(|_| missing_credential())?, sensitive(&value)?);
    Ok(())
}

/// The URL as the vendor sees it, with a mark where a scheme puts its key.
pub(crate) fn logged_url(scheme: &Scheme, url: &Url) -> Url {
    let mut url = url.clone();
    if let Scheme::ApiKeyQuery { query_param } = scheme {
        set_param(&mut url, query_param, "redacted");
    }
    url
}

/// A header value that debug output hides.
pub(crate) fn sensitive(value: &str) -> Result<HeaderValue, Failure> {
    let mut value = HeaderValue::try_from(value).map_err(|_| missing_credential())?;
    value.set_sensitive(true);
    Ok(value)
}

impl Mask {
    /// The mask for a connection's credential.
    pub fn of(scheme: &Scheme, credential: &Credential) -> Self {
        let labels = match scheme {
            Scheme::ApiKeyQuery { query_param } => vec![query_param.as_str()],
            Scheme::ApiKeyHeader { header_name, prefix } => {
                let sent_as = prefix.as_deref().map(|prefix| prefix.trim_end_matches([' ', '=', ':']));
                std::iter::once(header_name.as_str()).chain(sent_as.filter(|label| !label.is_empty())).collect()
            }
            _ => Vec::new(),
        };
        mask(credential, &labels, &[])
    }
}

/// Masks every secret part of the credential, and the strings in `more`. Ids and a user name stay readable, because
/// replies often hold them, unless the vendor uses the user name as the API key.
pub(crate) fn mask(credential: &Credential, labels: &[&str], more: &[&str]) -> Mask {
    let password = credential.secret("password").unwrap_or_default();
    let password_is_filler = password.len() < 4 || matches!(password, "api_token" | "x-oauth-basic");
    // A vendor that takes the key as the user name lets the password be any word.
    let username_is_key = credential.secret("username").is_some_and(|username| {
        let is_long = username.len() >= 20 && username.len() >= 2 * password.len();
        (password_is_filler || is_long) && !is_weak(username) && !username.contains('@')
    });
    let is_secret = |name: &str| match name {
        "clientId" | "accountId" => false,
        "username" => username_is_key,
        "password" => !(password_is_filler && username_is_key),
        _ => true,
    };
    let pair = credential.secret("username").map(|username| format!("{username}:{password}"));
    let secrets = credential.secrets.iter().filter(|(name, _)| is_secret(name)).map(|(_, secret)| secret);
    let tokens = credential.tokens.iter().flat_map(|tokens| std::iter::once(&tokens.access).chain(&tokens.refresh));
    let secrets = secrets.chain(tokens).map(ExposeSecret::expose_secret).chain(more.iter().copied());
    Mask::with_forms(secrets, labels, pair.as_deref())
}

/// Replaces one parameter, and leaves the others' bytes as they are.
fn set_param(url: &mut Url, name: &str, value: &str) {
    let is_other = |pair: &&str| form_urlencoded::parse(pair.as_bytes()).next().is_none_or(|(own, _)| own != name);
    let own = format!("{name}={}", utf8_percent_encode(value, COMPONENT));
    let others = url.query().filter(|query| !query.is_empty()).into_iter().flat_map(|query| query.split('&'));
    let query = others.filter(is_other).chain([own.as_str()]).collect::<Vec<_>>().join("&");
    url.set_query(Some(&query));
}

pub(crate) fn missing_credential() -> Failure {
    Failure::new(Reason::CredentialNeeded, "The connection has no credential to send. Call request_credential.")
}

const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::credential;

    #[test]
    fn a_user_name_is_masked_only_where_it_is_the_key() {
        for (username, password, is_masked) in [
            ("sk_1234", "", true),
            ("0123456789abcdef0123456789abcdef", "any-thing", true),
            ("admin", "", false),
            ("someone.with.a.long.name@example.com", "hush-hush", false),
            ("AC0123456789abcdef0123456789abcdef", "fedcba9876543210fedcba9876543210", false),
        ] {
            let masking = Mask::of(&Scheme::Basic, &credential(&[("username", username), ("password", password)]));
            assert_eq!(masking.text(username), if is_masked { "[redacted]" } else { username });
            assert!(password.is_empty() || masking.text(password) == "[redacted]");
        }
    }
}
