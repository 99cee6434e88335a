//! Who a client is. No client has a row: its id either holds its registration, or is the address of its document.
//!
//! Anyone may register, so a stored registration would need a limit, and whoever reached that limit would lock all
//! others out. An id is not signed, since a forger would gain nothing that registering does not give. Each use checks
//! it as a registration is checked, and a grant is bound to the whole id.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use graft_domain::text::one_line;
use graft_domain::{Digest, Timestamp, random_bytes, random_token};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::error::OAuthError;
use super::redirect::{RedirectUri, is_plain};
use crate::system::System;

/// A client, as it describes itself.
#[derive(Clone, Debug)]
pub struct Client {
    /// One short line, which nobody has verified.
    pub name: String,
    /// The address of its metadata document, if that is its id.
    pub document: Option<Url>,
    pub(super) id: Digest,
    redirect_uris: Vec<RedirectUri>,
}

/// A client that has shown its secret, if it has one.
pub struct AuthenticatedClient(pub(super) Digest);

/// What Graft reads of a client's [metadata](https://www.rfc-editor.org/rfc/rfc7591#section-2).
#[derive(Deserialize)]
struct Metadata {
    client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Option<Vec<String>>,
    token_endpoint_auth_method: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

/// What the id of a registered client holds. The keys are short, because the id travels in URLs.
#[derive(Deserialize, Serialize)]
struct Registration {
    #[serde(rename = "n")]
    name: String,
    #[serde(rename = "r")]
    redirect_uris: Vec<String>,
    #[serde(rename = "s", skip_serializing_if = "Option::is_none")]
    secret: Option<Digest>,
    /// This gives two equal registrations different ids.
    #[serde(rename = "u")]
    nonce: String,
}

/// Answers a [registration request](https://www.rfc-editor.org/rfc/rfc7591#section-3.1).
pub fn register(body: &[u8], now: Timestamp) -> Result<Value, OAuthError> {
    let metadata = Metadata::parse(body)?;
    let redirect_uris = usable_redirect_uris(&metadata.redirect_uris.unwrap_or_default())?;
    let method = metadata.token_endpoint_auth_method;
    let secret_method = method.filter(|method| matches!(method.as_str(), "client_secret_basic" | "client_secret_post"));
    let secret = secret_method.as_ref().map(|_| random_token(SECRET_PREFIX));
    let registration = Registration {
        name: shown_name(&metadata.client_name.unwrap_or_default()),
        redirect_uris: redirect_uris.iter().map(|uri| uri.as_str().to_owned()).collect(),
        secret: secret.as_deref().map(Digest::of_token),
        nonce: URL_SAFE_NO_PAD.encode(random_bytes::<9>()),
    };
    let id = format!("{ID_PREFIX}{}", URL_SAFE_NO_PAD.encode(json!(registration).to_string()));
    if id.len() > MOST_ID_BYTES {
        return Err(OAuthError::InvalidRedirectUri("The redirect_uris are too long: keep them under 1,000 bytes."));
    }
    let mut reply = json!({
        "client_id": id,
        "client_id_issued_at": now.millis() / 1000,
        "client_name": registration.name,
        "redirect_uris": registration.redirect_uris,
        "token_endpoint_auth_method": secret_method.as_deref().unwrap_or("none"),
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
    });
    if let Some(secret) = secret {
        reply["client_secret"] = secret.into();
        reply["client_secret_expires_at"] = 0.into();
    }
    Ok(reply)
}

impl Client {
    /// Reads a registered client from its id, or fetches the document that the id names.
    pub(super) async fn find(system: &System, id: &str) -> Result<Self, OAuthError> {
        let (name, redirect_uris, document) = match ClientId::parse(id)? {
            ClientId::Registered(registration) => (registration.name, registration.redirect_uris, None),
            ClientId::Document(url) => {
                let metadata = Metadata::fetch(system, &url).await?;
                (metadata.client_name.unwrap_or_default(), metadata.redirect_uris.unwrap_or_default(), Some(url))
            }
        };
        let redirect_uris = usable_redirect_uris(&redirect_uris)?;
        Ok(Self { name: shown_name(&name), document, id: Digest::of_parts([id]), redirect_uris })
    }

    /// The address that a request asks for, if it is the client's own. A client with only one need not name it.
    pub(super) fn redirect_uri(&self, asked: Option<&str>) -> Result<RedirectUri, OAuthError> {
        let found = match (asked, self.redirect_uris.as_slice()) {
            (None, [only]) => Some(only.clone()),
            (asked, own) => asked.and_then(RedirectUri::parse).filter(|asked| own.iter().any(|uri| uri.admits(asked))),
        };
        found.ok_or(OAuthError::InvalidRedirectUri(
            "The redirect_uri is not among the https:// and localhost addresses that this client registered.",
        ))
    }
}

impl AuthenticatedClient {
    /// Checks the client's secret, if its registration has one.
    pub fn new(id: &str, secret: Option<&str>) -> Result<Self, OAuthError> {
        match ClientId::parse(id)? {
            ClientId::Registered(Registration { secret: own @ Some(_), .. }) if own != secret.map(Digest::of_token) => {
                Err(OAuthError::InvalidClient("The client_secret is missing or wrong.".to_owned()))
            }
            _ => Ok(Self(Digest::of_parts([id]))),
        }
    }
}

enum ClientId {
    Registered(Registration),
    Document(Url),
}

impl ClientId {
    fn parse(id: &str) -> Result<Self, OAuthError> {
        let read = Some(id).filter(|id| id.len() <= MOST_ID_BYTES).and_then(|id| match id.strip_prefix(ID_PREFIX) {
            Some(encoded) => serde_json::from_slice(&URL_SAFE_NO_PAD.decode(encoded).ok()?).ok().map(Self::Registered),
            None => {
                // Only a URL in its normal form is taken, which rules out dot segments.
                let url = Url::parse(id).ok().filter(|url| url.as_str() == id)?;
                (url.scheme() == "https" && url.path() != "/" && is_plain(&url)).then_some(Self::Document(url))
            }
        });
        let unknown = "The client_id is neither a registered one nor the https:// address of a metadata document.";
        read.ok_or_else(|| OAuthError::InvalidClient(unknown.to_owned()))
    }
}

impl Metadata {
    fn parse(body: &[u8]) -> Result<Self, OAuthError> {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        // The parser's own message is left out, because it may quote a document that only Graft can reach.
        serde_json::from_slice(body).map_err(|error| {
            OAuthError::InvalidClientMetadata(format!(
                "The client's metadata must be a JSON object, with text in client_name and a list of texts in \
                 redirect_uris. See line {}, column {}.",
                error.line(),
                error.column()
            ))
        })
    }

    /// Gets a [client id metadata document](https://datatracker.ietf.org/doc/html/draft-ietf-oauth-client-id-metadata-document-00).
    async fn fetch(system: &System, url: &Url) -> Result<Self, OAuthError> {
        let refuse =
            |cause: &str| OAuthError::InvalidClient(format!("The client's metadata document cannot be used. {cause}"));
        let fetched = system.proxy.fetch_client_document(url.clone(), MOST_METADATA_BYTES).await;
        let metadata = Self::parse(&fetched.map_err(|failure| refuse(&failure.message))?)?;
        if metadata.client_id.as_deref() != Some(url.as_str()) {
            return Err(refuse("Its client_id is not its own address."));
        }
        if metadata.client_name.is_none() {
            return Err(refuse("It has no client_name."));
        }
        // A client that always proves itself with a key would otherwise be let in without that proof.
        let can_be_public = metadata.token_endpoint_auth_method.as_deref().is_none_or(|method| method == "none")
            || metadata.token_endpoint_auth_methods_supported.iter().flatten().any(|method| method == "none");
        if !can_be_public {
            return Err(refuse("Graft takes only the token_endpoint_auth_method none from a document."));
        }
        Ok(metadata)
    }
}

/// Others are dropped and not refused, since an editor may list a scheme of its own beside its loopback address.
fn usable_redirect_uris(listed: &[String]) -> Result<Vec<RedirectUri>, OAuthError> {
    let usable: Vec<_> = listed.iter().filter_map(|uri| RedirectUri::parse(uri)).collect();
    Some(usable).filter(|usable| !usable.is_empty()).ok_or(OAuthError::InvalidRedirectUri(
        "The redirect_uris need an https:// address, or an http:// one on localhost, with no fragment or user name.",
    ))
}

fn shown_name(name: &str) -> String {
    Some(one_line(name, NAME_CHARS)).filter(|name| !name.is_empty()).unwrap_or_else(|| "Unnamed client".to_owned())
}

/// The size limit of a registration request and of a metadata document.
pub const MOST_METADATA_BYTES: usize = 16 << 10;
const MOST_ID_BYTES: usize = 2048;
/// A name this long can be its agent's too.
const NAME_CHARS: usize = 60;
const ID_PREFIX: &str = "graft_client_";
const SECRET_PREFIX: &str = "graft_secret_";
