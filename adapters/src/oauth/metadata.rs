//! How a client finds the authorization server, from nothing but the address of `/mcp`.

use graft_actors::authorization::Issuer;
use serde_json::{Value, json};

/// The `WWW-Authenticate` of a refused request ([RFC 9728](https://www.rfc-editor.org/rfc/rfc9728#section-5.1)).
pub(crate) fn challenge(issuer: &Issuer, had_token: bool) -> String {
    let error = if had_token { r#", error="invalid_token""# } else { "" };
    format!(r#"Bearer realm="graft", resource_metadata="{}", scope="{SCOPE}"{error}"#, issuer.url(RESOURCE_PATH))
}

/// The [protected resource's metadata](https://www.rfc-editor.org/rfc/rfc9728#section-2).
pub(super) fn resource(issuer: &Issuer) -> Value {
    json!({
        "resource": issuer.url("/mcp"),
        "resource_name": "Graft",
        "authorization_servers": [issuer.url("")],
        "scopes_supported": [SCOPE],
        "bearer_methods_supported": ["header"],
    })
}

/// The [authorization server's metadata](https://www.rfc-editor.org/rfc/rfc8414#section-2).
pub(super) fn server(issuer: &Issuer) -> Value {
    let methods = ["none", "client_secret_post", "client_secret_basic"];
    json!({
        "issuer": issuer.url(""),
        "authorization_endpoint": issuer.url(AUTHORIZE_PATH),
        "token_endpoint": issuer.url(TOKEN_PATH),
        "registration_endpoint": issuer.url(REGISTER_PATH),
        "revocation_endpoint": issuer.url(REVOKE_PATH),
        // Every client gets a refresh token, but some use one only where `offline_access` is listed.
        "scopes_supported": [SCOPE, "offline_access"],
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": methods,
        "revocation_endpoint_auth_methods_supported": methods,
        "client_id_metadata_document_supported": true,
        "authorization_response_iss_parameter_supported": true,
    })
}

/// The address of the consent page, which the console serves.
pub const AUTHORIZE_PATH: &str = "/oauth/authorize";
pub(super) const RESOURCE_PATH: &str = "/.well-known/oauth-protected-resource/mcp";
pub(super) const TOKEN_PATH: &str = "/oauth/token";
pub(super) const REGISTER_PATH: &str = "/oauth/register";
pub(super) const REVOKE_PATH: &str = "/oauth/revoke";
const SCOPE: &str = "mcp";
