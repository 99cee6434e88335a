//! The ways in which a credential is added to a request, and the one table that describes them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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
    /// Returns this scheme's row in the table of schemes.
    pub fn kind(&self) -> &'static SchemeKind {
        match self {
            Self::None => &NONE,
            Self::Bearer => &BEARER,
            Self::ApiKeyHeader { .. } => &API_KEY_HEADER,
            Self::ApiKeyQuery { .. } => &API_KEY_QUERY,
            Self::Basic => &BASIC,
            Self::ClientCredentials(_) => &CLIENT_CREDENTIALS,
            Self::AuthorizationCode(_) => &AUTHORIZATION_CODE,
            Self::Pipedream { .. } => &PIPEDREAM,
        }
    }

    /// Returns the name that the API gives this scheme.
    pub fn name(&self) -> &'static str {
        self.kind().name
    }

    /// Returns the names of the secrets that a person enters for this scheme.
    pub fn secret_names(&self) -> &'static [&'static str] {
        self.kind().secrets
    }

    /// Whether its credential comes from the person's sign-in at the vendor.
    pub fn signs_in(&self) -> bool {
        matches!(self, Self::AuthorizationCode(_) | Self::Pipedream { .. })
    }

    /// Returns the token endpoint, which only the two OAuth schemes have.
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

/// What the API, the forms and the command line know of a scheme, apart from one connection's parameters.
#[derive(Debug, PartialEq, Eq)]
pub struct SchemeKind {
    /// The API calls the scheme by this name.
    pub name: &'static str,
    /// A form shows the scheme under this label.
    pub label: &'static str,
    /// A form lists the scheme at this position. The most common schemes come first.
    form_position: u8,
    /// A proposal may also call the scheme by these names.
    pub aliases: &'static [&'static str],
    /// The scheme takes these entries of [`CONFIG_FIELDS`].
    pub config: &'static [&'static str],
    /// The scheme takes these entries of [`SECRET_FIELDS`], which are asked for in this order.
    pub secrets: &'static [&'static str],
}

impl SchemeKind {
    /// Finds the scheme in [`SCHEMES`] that has exactly this name in the API.
    pub fn named(name: &str) -> Option<&'static Self> {
        SCHEMES.into_iter().find(|kind| kind.name == name)
    }

    /// Returns [`SCHEMES`] in the order in which a form lists them.
    pub fn in_form_order() -> impl Iterator<Item = &'static Self> {
        let mut kinds = SCHEMES;
        kinds.sort_by_key(|kind| kind.form_position);
        kinds.into_iter()
    }
}

/// A field of `schemeConfig`.
#[derive(Debug, PartialEq, Eq)]
pub struct ConfigField {
    /// The API calls the field by this name.
    pub name: &'static str,
    /// A form shows the field under this label.
    pub label: &'static str,
    /// A proposal may also call the field by these names.
    pub aliases: &'static [&'static str],
}

impl ConfigField {
    /// Returns the schemes that take this field, in the order in which a form lists them.
    pub fn schemes(&self) -> impl Iterator<Item = &'static SchemeKind> {
        SchemeKind::in_form_order().filter(|kind| kind.config.contains(&self.name))
    }
}

/// A field of `secrets`.
#[derive(Debug, PartialEq, Eq)]
pub struct SecretField {
    /// The API calls the secret by this name.
    pub name: &'static str,
    /// A form shows the secret under this label.
    pub label: &'static str,
    /// Whether a form hides the secret while it is typed.
    pub is_hidden: bool,
}

impl SecretField {
    /// Returns the schemes that take this secret, in the order in which a form lists them.
    pub fn schemes(&self) -> impl Iterator<Item = &'static SchemeKind> {
        SchemeKind::in_form_order().filter(|kind| kind.secrets.contains(&self.name))
    }
}

/// The schemes that a person or an agent can choose, in the order in which help and errors list them.
pub const SCHEMES: [&SchemeKind; 7] =
    [&NONE, &BEARER, &API_KEY_HEADER, &API_KEY_QUERY, &BASIC, &CLIENT_CREDENTIALS, &AUTHORIZATION_CODE];

const NONE: SchemeKind = SchemeKind {
    name: "none",
    label: "No credential",
    form_position: 6,
    aliases: &["keyless", "no_auth"],
    config: &[],
    secrets: &[],
};
const BEARER: SchemeKind = SchemeKind {
    name: "bearer",
    label: "Bearer token",
    form_position: 0,
    aliases: &["bearer_token"],
    config: &[],
    secrets: &["token"],
};
const API_KEY_HEADER: SchemeKind = SchemeKind {
    name: "api_key_header",
    label: "API key in a header",
    form_position: 1,
    aliases: &[],
    config: &["headerName", "prefix"],
    secrets: &["apiKey"],
};
const API_KEY_QUERY: SchemeKind = SchemeKind {
    name: "api_key_query",
    label: "API key in the query",
    form_position: 2,
    aliases: &[],
    config: &["queryParam"],
    secrets: &["apiKey"],
};
const BASIC: SchemeKind = SchemeKind {
    name: "basic",
    label: "User name and password",
    form_position: 3,
    aliases: &["basic_auth"],
    config: &[],
    secrets: &["username", "password"],
};
const CLIENT_CREDENTIALS: SchemeKind = SchemeKind {
    name: "oauth2_client_credentials",
    label: "OAuth client credentials",
    form_position: 5,
    aliases: &["oauth_client_credentials", "client_credentials"],
    config: &["tokenUrl", "scopes", "clientAuth"],
    secrets: &["clientId", "clientSecret"],
};
const AUTHORIZATION_CODE: SchemeKind = SchemeKind {
    name: "oauth_authorization_code",
    label: "OAuth sign-in",
    form_position: 4,
    aliases: &["oauth2_authorization_code", "authorization_code"],
    config: &["authorizeUrl", "tokenUrl", "scopes", "clientAuth", "authorizeParams"],
    secrets: &["clientId", "clientSecret"],
};
/// Only a sign-in at Pipedream gives a connection this scheme, so it is not among [`SCHEMES`].
const PIPEDREAM: SchemeKind = SchemeKind {
    name: "pipedream",
    label: "Pipedream",
    form_position: u8::MAX,
    aliases: &[],
    config: &[],
    secrets: &[],
};

/// Every field of `schemeConfig` that some scheme takes.
pub const CONFIG_FIELDS: &[ConfigField] = &[
    ConfigField { name: "headerName", label: "Header name", aliases: &["header"] },
    ConfigField { name: "prefix", label: "Prefix", aliases: &[] },
    ConfigField { name: "queryParam", label: "Query parameter", aliases: &["paramName", "param"] },
    ConfigField {
        name: "authorizeUrl",
        label: "Authorize URL",
        aliases: &["authorizationUrl", "authorizationEndpoint", "authUrl"],
    },
    ConfigField { name: "tokenUrl", label: "Token URL", aliases: &["tokenEndpoint"] },
    ConfigField { name: "scopes", label: "Scopes", aliases: &["scope"] },
    ConfigField { name: "clientAuth", label: "How the client secret is sent", aliases: &[] },
    ConfigField { name: "authorizeParams", label: "Sign-in parameters", aliases: &[] },
];

/// Every secret that some scheme takes, in the order in which a form shows them.
pub const SECRET_FIELDS: &[SecretField] = &[
    SecretField { name: "token", label: "Token", is_hidden: true },
    SecretField { name: "apiKey", label: "API key", is_hidden: true },
    SecretField { name: "username", label: "User name", is_hidden: false },
    SecretField { name: "password", label: "Password", is_hidden: true },
    SecretField { name: "clientId", label: "Client id", is_hidden: false },
    SecretField { name: "clientSecret", label: "Client secret", is_hidden: true },
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_schemes_name_exactly_the_fields_that_are_described() {
        let config: BTreeSet<_> = SCHEMES.iter().flat_map(|kind| kind.config).collect();
        assert_eq!(config, CONFIG_FIELDS.iter().map(|field| &field.name).collect());
        let secrets: BTreeSet<_> = SCHEMES.iter().flat_map(|kind| kind.secrets).collect();
        assert_eq!(secrets, SECRET_FIELDS.iter().map(|field| &field.name).collect());
    }
}
