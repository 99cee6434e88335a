//! The ways in which a credential is added to a request.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How the credential is added to a request, with the non-secret parameters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "scheme", content = "schemeConfig", rename_all = "snake_case")]
pub enum Scheme {
    None,
    Bearer,
    #[serde(rename_all = "camelCase")]
    ApiKeyHeader {
        header_name: String,
        prefix: Option<String>,
    },
    #[serde(rename_all = "camelCase")]
    ApiKeyQuery {
        query_param: String,
    },
    Basic,
    #[serde(rename = "oauth2_client_credentials")]
    ClientCredentials(TokenEndpoint),
    #[serde(rename = "oauth_authorization_code")]
    AuthorizationCode(CodeFlow),
    /// Relayed by Pipedream, which keeps the vendor's token. An agent cannot propose it.
    Pipedream {
        app: String,
    },
}

impl Scheme {
    /// Its name in the API.
    pub fn name(&self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Bearer => "bearer",
            Self::ApiKeyHeader { .. } => "api_key_header",
            Self::ApiKeyQuery { .. } => "api_key_query",
            Self::Basic => "basic",
            Self::ClientCredentials(_) => "oauth2_client_credentials",
            Self::AuthorizationCode(_) => "oauth_authorization_code",
            Self::Pipedream { .. } => "pipedream",
        }
    }

    /// The secrets that a person enters for it.
    pub fn secret_names(&self) -> &'static [&'static str] {
        match self {
            Self::None | Self::Pipedream { .. } => &[],
            Self::Bearer => &["token"],
            Self::ApiKeyHeader { .. } | Self::ApiKeyQuery { .. } => &["apiKey"],
            Self::Basic => &["username", "password"],
            Self::ClientCredentials(_) | Self::AuthorizationCode(_) => &["clientId", "clientSecret"],
        }
    }

    /// Whether its credential comes from the person's sign-in at the vendor.
    pub fn signs_in(&self) -> bool {
        matches!(self, Self::AuthorizationCode(_) | Self::Pipedream { .. })
    }

    /// Where its tokens come from, for the two OAuth schemes.
    pub fn token_endpoint(&self) -> Option<&TokenEndpoint> {
        match self {
            Self::ClientCredentials(endpoint) | Self::AuthorizationCode(CodeFlow { endpoint, .. }) => Some(endpoint),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenEndpoint {
    pub token_url: String,
    pub scopes: Vec<String>,
    /// Absent when the proposal did not say.
    pub client_auth: Option<ClientAuth>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CodeFlow {
    pub authorize_url: String,
    #[serde(flatten)]
    pub endpoint: TokenEndpoint,
    pub authorize_params: BTreeMap<String, String>,
}

/// How the client's secret reaches the token endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    Basic,
    Body,
}
