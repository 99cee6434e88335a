//! The ways in which a credential is added to a request, and the one table that describes them.

mod fields;
mod kinds;
mod tokens;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::fields::{CONFIG_FIELDS, ConfigField, ConfigInput, SECRET_FIELDS, SecretField};
pub use self::kinds::{SCHEMES, SchemeKind};
pub use self::tokens::{ClientAuth, CodeFlow, JwtGrant, NO_PREFIX, TokenEndpoint, TokenFormat};

/// How the credential is added to a request, with the non-secret parameters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "scheme", content = "schemeConfig", rename_all = "snake_case")]
pub enum Scheme {
    #[default]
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
    /// The prefix and the key go between the base path and a tool's path.
    #[serde(rename_all = "camelCase")]
    ApiKeyPath {
        path_prefix: String,
    },
    ApiKeys {
        keys: Vec<NamedKey>,
    },
    Basic,
    AwsSigv4 {
        region: String,
        service: String,
    },
    JwtBearer(JwtGrant),
    #[serde(rename = "oauth2_client_credentials")]
    ClientCredentials(TokenEndpoint),
    #[serde(rename = "oauth_authorization_code")]
    AuthorizationCode(CodeFlow),
    /// The MCP server is asked how it signs in. Only a proposal has this scheme: a connection gets the one that is found.
    McpOauth,
    /// Relayed by Pipedream, which keeps the vendor's token. An agent cannot propose it.
    Pipedream {
        app: String,
    },
}

impl Scheme {
    /// Returns this scheme's row in the table of schemes.
    pub fn kind(&self) -> &'static SchemeKind {
        match self {
            Self::None => &kinds::NONE,
            Self::Bearer => &kinds::BEARER,
            Self::ApiKeyHeader { .. } => &kinds::API_KEY_HEADER,
            Self::ApiKeyQuery { .. } => &kinds::API_KEY_QUERY,
            Self::ApiKeyPath { .. } => &kinds::API_KEY_PATH,
            Self::ApiKeys { .. } => &kinds::API_KEYS,
            Self::Basic => &kinds::BASIC,
            Self::AwsSigv4 { .. } => &kinds::AWS_SIGV4,
            Self::JwtBearer(_) => &kinds::JWT_BEARER,
            Self::ClientCredentials(_) => &kinds::CLIENT_CREDENTIALS,
            Self::AuthorizationCode(_) => &kinds::AUTHORIZATION_CODE,
            Self::McpOauth => &kinds::MCP_OAUTH,
            Self::Pipedream { .. } => &kinds::PIPEDREAM,
        }
    }

    /// Returns the name that the API gives this scheme.
    pub fn name(&self) -> &'static str {
        self.kind().name
    }

    /// Returns the names of the secrets that a person enters for this scheme.
    pub fn secret_names(&self) -> Vec<String> {
        match self {
            Self::ApiKeys { keys } => keys.iter().map(|key| key.name.clone()).collect(),
            _ => self.kind().secrets.iter().map(|name| (*name).to_owned()).collect(),
        }
    }

    /// Returns the description of one of this scheme's secrets. The keys of `api_keys` have none, whatever their names.
    pub fn secret_field(&self, name: &str) -> Option<&'static SecretField> {
        SecretField::named(name).filter(|_| self.kind().secrets.contains(&name))
    }

    /// Whether its credential comes from the person's sign-in at the vendor.
    pub fn signs_in(&self) -> bool {
        matches!(self, Self::AuthorizationCode(_) | Self::Pipedream { .. })
    }

    /// Returns the URL at which Graft registers an OAuth client of its own, so that the owner needs none.
    pub fn registration_url(&self) -> Option<&str> {
        match self {
            Self::AuthorizationCode(flow) => flow.registration_url.as_deref(),
            _ => None,
        }
    }

    /// Whether its secrets alone get it a token, with no sign-in.
    pub fn fetches_tokens(&self) -> bool {
        matches!(self, Self::ClientCredentials(_) | Self::JwtBearer(_))
    }

    /// Returns the token endpoint, which only the two OAuth schemes have.
    pub fn token_endpoint(&self) -> Option<&TokenEndpoint> {
        match self {
            Self::ClientCredentials(endpoint) | Self::AuthorizationCode(CodeFlow { endpoint, .. }) => Some(endpoint),
            _ => None,
        }
    }

    /// Returns the URL that gives tokens, where the scheme names one.
    pub fn token_url(&self) -> Option<&str> {
        match self {
            Self::JwtBearer(JwtGrant::ServiceAccount { token_url, .. }) => Some(token_url),
            _ => self.token_endpoint().map(|endpoint| endpoint.token_url.as_str()),
        }
    }

    /// Whether the scheme itself fills this header, query parameter or body field, so that a tool cannot.
    pub fn sets(&self, place: KeyPlace, name: &str) -> bool {
        let is = |own_place, own: &str| {
            own_place == place && if place == KeyPlace::Header { own.eq_ignore_ascii_case(name) } else { own == name }
        };
        let is_header = |own: &str| is(KeyPlace::Header, own);
        match self {
            Self::None | Self::McpOauth | Self::ApiKeyPath { .. } => false,
            Self::Bearer | Self::Basic | Self::JwtBearer(_) | Self::Pipedream { .. } => is_header("authorization"),
            Self::ApiKeyHeader { header_name, .. } => is_header(header_name),
            Self::ApiKeyQuery { query_param } => is(KeyPlace::Query, query_param),
            Self::ApiKeys { keys } => keys.iter().any(|key| is(key.place, &key.name)),
            Self::AwsSigv4 { .. } => AWS_HEADERS.into_iter().any(is_header),
            Self::ClientCredentials(endpoint) | Self::AuthorizationCode(CodeFlow { endpoint, .. }) => {
                is_header(endpoint.header().0)
            }
        }
    }
}

/// One key of the scheme `api_keys`. Its secret has the same name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NamedKey {
    #[serde(rename = "in")]
    pub place: KeyPlace,
    pub name: String,
    /// The text before the key in a header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
}

/// The part of a request that holds a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeyPlace {
    Header,
    Query,
    Body,
}

const AWS_HEADERS: [&str; 4] = ["authorization", "x-amz-date", "x-amz-content-sha256", "x-amz-security-token"];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;

    #[test]
    fn the_schemes_name_exactly_the_fields_that_are_described() {
        let config: BTreeSet<_> = SCHEMES.iter().flat_map(|kind| kind.config).collect();
        assert_eq!(config, CONFIG_FIELDS.iter().map(|field| &field.name).collect());
        let secrets: BTreeSet<_> = SCHEMES.iter().flat_map(|kind| kind.secrets).collect();
        assert_eq!(secrets, SECRET_FIELDS.iter().map(|field| &field.name).collect());
    }

    #[test]
    fn a_sign_in_that_the_first_release_stored_keeps_pkce_and_its_stored_form() {
        let stored = json!({ "scheme": "oauth_authorization_code", "schemeConfig": {
            "authorizeUrl": "https://a.example/a", "tokenUrl": "https://a.example/t", "scopes": [], "clientAuth": null,
            "authorizeParams": {},
        }});
        let scheme: Scheme = serde_json::from_value(stored.clone()).unwrap();
        assert!(matches!(&scheme, Scheme::AuthorizationCode(flow) if flow.pkce));
        assert_eq!(json!(scheme), stored);
    }
}
