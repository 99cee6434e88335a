//! The table of schemes.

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
    /// The scheme takes these entries of `CONFIG_FIELDS`.
    pub config: &'static [&'static str],
    /// The scheme takes these entries of `SECRET_FIELDS`, which are asked for in this order. The secrets of `api_keys`
    /// are named by each connection.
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

/// The schemes that a person or an agent can choose, in the order in which help and errors list them.
pub const SCHEMES: [&SchemeKind; 12] = [
    &NONE,
    &BEARER,
    &API_KEY_HEADER,
    &API_KEY_QUERY,
    &API_KEY_PATH,
    &API_KEYS,
    &BASIC,
    &AWS_SIGV4,
    &JWT_BEARER,
    &CLIENT_CREDENTIALS,
    &AUTHORIZATION_CODE,
    &MCP_OAUTH,
];

pub(super) const NONE: SchemeKind = SchemeKind {
    name: "none",
    label: "No credential",
    form_position: 10,
    aliases: &["keyless", "no_auth"],
    config: &[],
    secrets: &[],
};
pub(super) const BEARER: SchemeKind = SchemeKind {
    name: "bearer",
    label: "Bearer token",
    form_position: 0,
    aliases: &["bearer_token"],
    config: &[],
    secrets: &["token"],
};
pub(super) const API_KEY_HEADER: SchemeKind = SchemeKind {
    name: "api_key_header",
    label: "API key in a header",
    form_position: 1,
    aliases: &[],
    config: &["headerName", "prefix"],
    secrets: &["apiKey"],
};
pub(super) const API_KEY_QUERY: SchemeKind = SchemeKind {
    name: "api_key_query",
    label: "API key in the query",
    form_position: 2,
    aliases: &[],
    config: &["queryParam"],
    secrets: &["apiKey"],
};
pub(super) const API_KEY_PATH: SchemeKind = SchemeKind {
    name: "api_key_path",
    label: "API key in the path",
    form_position: 6,
    aliases: &[],
    config: &["pathPrefix"],
    secrets: &["apiKey"],
};
pub(super) const API_KEYS: SchemeKind = SchemeKind {
    name: "api_keys",
    label: "Several API keys",
    form_position: 7,
    aliases: &[],
    config: &["keys"],
    secrets: &[],
};
pub(super) const BASIC: SchemeKind = SchemeKind {
    name: "basic",
    label: "User name and password",
    form_position: 3,
    aliases: &["basic_auth"],
    config: &[],
    secrets: &["username", "password"],
};
pub(super) const AWS_SIGV4: SchemeKind = SchemeKind {
    name: "aws_sigv4",
    label: "AWS signature",
    form_position: 8,
    aliases: &["sigv4", "aws"],
    config: &["region", "service"],
    secrets: &["accessKeyId", "secretAccessKey", "sessionToken"],
};
pub(super) const JWT_BEARER: SchemeKind = SchemeKind {
    name: "jwt_bearer",
    label: "Key file of a Google service account or GitHub App",
    form_position: 9,
    aliases: &["service_account", "github_app"],
    config: &["tokenUrl", "scopes", "subject", "appId", "installationId"],
    secrets: &["keyFile"],
};
pub(super) const CLIENT_CREDENTIALS: SchemeKind = SchemeKind {
    name: "oauth2_client_credentials",
    label: "OAuth client credentials",
    form_position: 5,
    aliases: &["oauth_client_credentials", "client_credentials"],
    config: &[
        "tokenUrl",
        "scopes",
        "clientAuth",
        "scopeSeparator",
        "tokenParams",
        "tokenFormat",
        "grantType",
        "headerName",
        "prefix",
    ],
    secrets: &["clientId", "clientSecret"],
};
pub(super) const AUTHORIZATION_CODE: SchemeKind = SchemeKind {
    name: "oauth_authorization_code",
    label: "OAuth sign-in",
    form_position: 4,
    aliases: &["oauth2_authorization_code", "authorization_code"],
    config: &[
        "authorizeUrl",
        "tokenUrl",
        "scopes",
        "clientAuth",
        "authorizeParams",
        "scopeSeparator",
        "tokenParams",
        "tokenFormat",
        "grantType",
        "headerName",
        "prefix",
        "pkce",
        "issuer",
        "registrationUrl",
    ],
    secrets: &["clientId", "clientSecret"],
};
pub(super) const MCP_OAUTH: SchemeKind = SchemeKind {
    name: "mcp_oauth",
    label: "The server's own sign-in",
    form_position: 11,
    aliases: &["mcp"],
    config: &[],
    secrets: &["clientId", "clientSecret"],
};
/// Only a sign-in at Pipedream gives a connection this scheme, so it is not among [`SCHEMES`].
pub(super) const PIPEDREAM: SchemeKind = SchemeKind {
    name: "pipedream",
    label: "Pipedream",
    form_position: u8::MAX,
    aliases: &[],
    config: &[],
    secrets: &[],
};
