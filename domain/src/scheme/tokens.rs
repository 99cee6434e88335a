//! The parameters of the schemes that trade their secrets for a token.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenEndpoint {
    pub token_url: String,
    pub scopes: Vec<String>,
    /// Absent when the proposal did not say.
    pub client_auth: Option<ClientAuth>,
    /// What goes between scopes, if not a space.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope_separator: Option<String>,
    /// More parameters for every token request.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub token_params: BTreeMap<String, String>,
    /// How a token request is encoded, if not as a form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_format: Option<TokenFormat>,
    /// The vendor's own name for the scheme's grant. A refresh keeps the standard name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant_type: Option<String>,
    /// The header that takes the access token, if not `Authorization`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub header_name: Option<String>,
    /// The text before the access token, or `none`. Left out, it is `Bearer` in `Authorization` and nothing elsewhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
}

impl TokenEndpoint {
    /// Returns the header that takes the access token, and the text before the token.
    pub fn header(&self) -> (&str, &str) {
        let name = self.header_name.as_deref().unwrap_or("Authorization");
        let prefix = match self.prefix.as_deref() {
            None if name.eq_ignore_ascii_case("authorization") => "Bearer ",
            None | Some(NO_PREFIX) => "",
            Some(prefix) => prefix,
        };
        (name, prefix)
    }

    /// Returns the value of a `scope` parameter, or `None` for no scopes.
    pub fn join_scopes(&self, scopes: &[String]) -> Option<String> {
        (!scopes.is_empty()).then(|| scopes.join(self.scope_separator.as_deref().unwrap_or(" ")))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CodeFlow {
    pub authorize_url: String,
    #[serde(flatten)]
    pub endpoint: TokenEndpoint,
    pub authorize_params: BTreeMap<String, String>,
    /// This is false for a vendor that refuses PKCE.
    #[serde(default = "on", skip_serializing_if = "is_on")]
    pub pkce: bool,
    /// The `iss` that the vendor sends back with the browser.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
    /// Each sign-in first registers a client here, unless the owner enters one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registration_url: Option<String>,
}

/// How the client's secret reaches the token endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    Basic,
    Body,
}

/// How the body of a token request is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TokenFormat {
    Form,
    Json,
}

/// Whom a key file signs for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum JwtGrant {
    /// A Google service account.
    #[serde(rename_all = "camelCase")]
    ServiceAccount {
        token_url: String,
        scopes: Vec<String>,
        /// The user whom the account acts as, by domain-wide delegation.
        subject: Option<String>,
    },
    /// One installation of a GitHub App. Its tokens come from the primary host.
    #[serde(rename_all = "camelCase")]
    GithubApp { app_id: String, installation_id: String },
}

fn on() -> bool {
    true
}

fn is_on(flag: &bool) -> bool {
    *flag
}

/// The `prefix` that sends an access token with nothing before it. An empty one would mean the default.
pub const NO_PREFIX: &str = "none";
