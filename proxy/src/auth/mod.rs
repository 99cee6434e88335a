//! Adds the credential to a request.

mod aws;
mod body;
mod key_file;
mod path;
mod query;
pub(crate) mod redirect;
#[cfg(test)]
mod tests;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use graft_domain::{CodeFlow, Credential, Failure, KeyPlace, Reason, Scheme, Setup, Timestamp};
use http::{HeaderName, HeaderValue};
use secrecy::ExposeSecret;
use url::Url;

pub(crate) use self::key_file::KeyFile;
use self::query::set_param;
use crate::dial::Outgoing;
use crate::mask::{Mask, is_weak};

pub(crate) fn apply(
    setup: &Setup,
    credential: &Credential,
    request: &mut Outgoing,
    now: Timestamp,
) -> Result<(), Failure> {
    let secret = |name: &str| credential.secret(name).ok_or_else(missing_credential);
    let token =
        || credential.tokens.as_ref().map(|tokens| tokens.access.expose_secret()).ok_or_else(missing_credential);
    match &setup.scheme {
        Scheme::None | Scheme::McpOauth | Scheme::Pipedream { .. } => {}
        Scheme::Bearer => set_header(request, "authorization", "Bearer ", secret("token")?)?,
        Scheme::ApiKeyHeader { header_name, prefix } => {
            set_header(request, header_name, prefix.as_deref().unwrap_or_default(), secret("apiKey")?)?;
        }
        Scheme::ApiKeyQuery { query_param } => set_param(&mut request.url, query_param, secret("apiKey")?),
        Scheme::ApiKeyPath { path_prefix } => path::insert_key(setup, path_prefix, secret("apiKey")?, &mut request.url),
        Scheme::ApiKeys { keys } => {
            for key in keys {
                let value = secret(&key.name)?;
                match key.place {
                    KeyPlace::Header => {
                        set_header(request, &key.name, key.prefix.as_deref().unwrap_or_default(), value)?
                    }
                    KeyPlace::Query => set_param(&mut request.url, &key.name, value),
                    KeyPlace::Body => body::insert_key(request, &key.name, value)?,
                }
            }
        }
        Scheme::Basic => {
            let pair = format!("{}:{}", secret("username")?, secret("password")?);
            set_header(request, "authorization", "Basic ", &STANDARD.encode(pair))?;
        }
        Scheme::AwsSigv4 { region, service } => {
            secret("secretAccessKey")?;
            for (name, value) in aws::sign(request, region, service, credential, now)? {
                set_header(request, name, "", &value)?;
            }
        }
        Scheme::JwtBearer(_) => set_header(request, "authorization", "Bearer ", token()?)?,
        Scheme::ClientCredentials(endpoint) | Scheme::AuthorizationCode(CodeFlow { endpoint, .. }) => {
            let (name, prefix) = endpoint.header();
            set_header(request, name, prefix, token()?)?;
        }
    }
    Ok(())
}

/// The URL as the activity shows it, with a mark where a scheme puts a key in the query. A key in the path is left out
/// with its prefix, so that the path is the one that tools and effect rules use.
pub(crate) fn logged_url(scheme: &Scheme, url: &Url) -> Url {
    let mut url = url.clone();
    match scheme {
        Scheme::ApiKeyQuery { query_param } => set_param(&mut url, query_param, "redacted"),
        Scheme::ApiKeys { keys } => {
            let in_query = keys.iter().filter(|key| key.place == KeyPlace::Query);
            in_query.for_each(|key| set_param(&mut url, &key.name, "redacted"));
        }
        _ => {}
    }
    url
}

fn set_header(request: &mut Outgoing, name: &str, prefix: &str, secret: &str) -> Result<(), Failure> {
    let name = HeaderName::try_from(name).map_err(|_| missing_credential())?;
    request.headers.insert(name, sensitive(&format!("{prefix}{secret}"))?);
    Ok(())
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
        match scheme {
            Scheme::ApiKeyQuery { query_param } => mask(credential, &[query_param], &[]),
            Scheme::ApiKeyHeader { header_name, prefix } => {
                mask(credential, &labels(header_name, prefix.as_deref()), &[])
            }
            Scheme::ApiKeyPath { .. } => {
                // The part after a bot's number is the whole secret, since replies give the number.
                let key = credential.secret("apiKey").unwrap_or_default();
                let last_part = key.rsplit([':', '/']).next().filter(|part| !is_weak(part));
                mask(credential, &[], last_part.as_slice())
            }
            // Every one of these keys is a secret, even under a name such as `username`.
            Scheme::ApiKeys { keys } => {
                let labels: Vec<_> = keys.iter().flat_map(|key| labels(&key.name, key.prefix.as_deref())).collect();
                Self::with_forms(credential.secrets.values().map(ExposeSecret::expose_secret), &labels, None)
            }
            _ => mask(credential, &[], &[]),
        }
    }
}

/// The names that a key is sent under.
fn labels<'a>(name: &'a str, prefix: Option<&'a str>) -> Vec<&'a str> {
    let sent_as = prefix.map(|prefix| prefix.trim_end_matches([' ', '=', ':']));
    std::iter::once(name).chain(sent_as.filter(|label| !label.is_empty())).collect()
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
        "clientId" | "accountId" | "accessKeyId" | "keyFile" => false,
        "username" => username_is_key,
        "password" => !(password_is_filler && username_is_key),
        _ => true,
    };
    let pair = credential.secret("username").map(|username| format!("{username}:{password}"));
    let secrets = credential.secrets.iter().filter(|(name, _)| is_secret(name)).map(|(_, secret)| secret);
    let tokens = credential.tokens.iter().flat_map(|tokens| std::iter::once(&tokens.access).chain(&tokens.refresh));
    let secrets = secrets.chain(tokens).map(ExposeSecret::expose_secret).chain(more.iter().copied());
    // A key file also holds what replies rightly show, such as the account's address, so only its key is masked.
    let key_lines = credential.secret("keyFile").map(key_file::key_lines).unwrap_or_default();
    Mask::with_forms(secrets.chain(key_lines.iter().map(String::as_str)), labels, pair.as_deref())
}

pub(crate) fn missing_credential() -> Failure {
    Failure::new(Reason::CredentialNeeded, "The connection has no credential to send. Call request_credential.")
}
