//! The address under which a client knows this server.

use graft_proxy::is_loopback;
use url::Url;

use super::error::OAuthError;
use super::parameters::Parameters;
use super::redirect::is_plain;
use crate::handles::door::AgentDoor;
use crate::handles::owner::OwnerHandle;

/// The origin of the authorization server and of `/mcp`.
#[derive(Clone, Debug)]
pub struct Issuer(Url);

impl Issuer {
    /// This is the public URL. But a client refuses metadata that names another host than the one it was given, so a
    /// server on loopback also goes by `localhost` or `[::1]` if the request's `Host` does.
    fn new(public_url: &Url, host: Option<&str>) -> Self {
        let asked = host.and_then(|host| Url::parse(&format!("{}://{host}", public_url.scheme())).ok());
        Self(asked.filter(|asked| is_same_server(public_url, asked)).unwrap_or_else(|| public_url.clone()))
    }

    /// The URL of a path that starts with `/`, or with an empty one, the issuer's identifier.
    pub fn url(&self, path: &str) -> String {
        self.0.origin().ascii_serialization() + path
    }

    /// Checks that each [resource](https://www.rfc-editor.org/rfc/rfc8707#section-2) is `/mcp` or its origin. Clients
    /// of MCP 2025-03-26 name none.
    pub(super) fn check_resources(&self, parameters: &Parameters) -> Result<(), OAuthError> {
        let is_mcp = |url: Url| {
            is_same_server(&self.0, &url)
                && is_plain(&url)
                && url.query().is_none()
                && matches!(url.path(), "/" | "/mcp" | "/mcp/")
        };
        match parameters.all("resource").all(|resource| Url::parse(resource).is_ok_and(is_mcp)) {
            true => Ok(()),
            false => Err(OAuthError::InvalidTarget(self.url("/mcp"))),
        }
    }
}

fn is_same_server(own: &Url, other: &Url) -> bool {
    own.scheme() == other.scheme()
        && own.port() == other.port()
        && (own.host() == other.host() || (is_loopback(own) && is_loopback(other)))
}

impl AgentDoor {
    /// The issuer for a request with this `Host`.
    pub fn issuer(&self, host: Option<&str>) -> Issuer {
        Issuer::new(&self.system.settings.public_url, host)
    }
}

impl OwnerHandle {
    /// The issuer for a request with this `Host`.
    pub fn issuer(&self, host: Option<&str>) -> Issuer {
        Issuer::new(&self.system.settings.public_url, host)
    }
}
