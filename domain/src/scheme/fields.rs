//! The fields of `schemeConfig` and `secrets`, as the API names them and a form shows them.

use serde_json::Value;

use super::kinds::SchemeKind;

/// A field of `schemeConfig`.
#[derive(Debug, PartialEq, Eq)]
pub struct ConfigField {
    /// The API calls the field by this name.
    pub name: &'static str,
    /// A form shows the field under this label.
    pub label: &'static str,
    /// A few words that a form shows beside the label. They may be empty.
    pub hint: &'static str,
    pub input: ConfigInput,
    /// Whether few vendors need the field, so that a form folds it away.
    pub is_advanced: bool,
    /// A proposal may also call the field by these names.
    pub aliases: &'static [&'static str],
}

/// The kind of input that a form gives a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConfigInput {
    Line,
    Lines,
    /// One of these values, each with its label. The empty value is the default.
    Choice(&'static [(&'static str, &'static str)]),
}

impl ConfigField {
    /// Returns the schemes that take this field, in the order in which a form lists them.
    pub fn schemes(&self) -> impl Iterator<Item = &'static SchemeKind> {
        SchemeKind::in_form_order().filter(|kind| kind.config.contains(&self.name))
    }

    /// Returns a stored value as an input holds it. A proposal reads this text back as the same value.
    pub fn text(value: &Value) -> String {
        let escaped =
            |text: &str| text.replace('%', "%25").replace('&', "%26").replace('+', "%2B").replace('\n', "%0A");
        let param = |(name, value): (&String, &Value)| {
            format!("{}={}", escaped(name).replace('=', "%3D"), escaped(&Self::text(value)))
        };
        let item = |item: &Value| match item {
            Value::Object(key) => {
                let words = ["in", "name", "prefix"].into_iter().filter_map(|part| key.get(part)?.as_str());
                words.collect::<Vec<_>>().join(" ")
            }
            _ => Self::text(item),
        };
        match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            Value::Bool(_) | Value::Number(_) => value.to_string(),
            Value::Array(items) => items.iter().map(item).collect::<Vec<_>>().join("\n"),
            Value::Object(params) => params.iter().map(param).collect::<Vec<_>>().join("\n"),
        }
    }

    const fn line(name: &'static str, label: &'static str, hint: &'static str) -> Self {
        Self { name, label, hint, input: ConfigInput::Line, is_advanced: false, aliases: &[] }
    }

    const fn lines(name: &'static str, label: &'static str, hint: &'static str) -> Self {
        Self { input: ConfigInput::Lines, ..Self::line(name, label, hint) }
    }

    const fn choice(name: &'static str, label: &'static str, values: &'static [(&'static str, &'static str)]) -> Self {
        Self { input: ConfigInput::Choice(values), ..Self::line(name, label, "") }
    }

    const fn advanced(self) -> Self {
        Self { is_advanced: true, ..self }
    }

    const fn or_named(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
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
    pub is_optional: bool,
    /// Whether the secret is the text of a file, in several lines.
    pub is_file: bool,
}

impl SecretField {
    /// Finds the entry of [`SECRET_FIELDS`] that has this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        SECRET_FIELDS.iter().find(|field| field.name == name)
    }

    /// Returns the schemes that take this secret, in the order in which a form lists them.
    pub fn schemes(&self) -> impl Iterator<Item = &'static SchemeKind> {
        SchemeKind::in_form_order().filter(|kind| kind.secrets.contains(&self.name))
    }

    const fn hidden(name: &'static str, label: &'static str) -> Self {
        Self { name, label, is_hidden: true, is_optional: false, is_file: false }
    }

    const fn shown(name: &'static str, label: &'static str) -> Self {
        Self { is_hidden: false, ..Self::hidden(name, label) }
    }
}

/// Every field of `schemeConfig` that some scheme takes, in the order in which a form shows them.
pub const CONFIG_FIELDS: &[ConfigField] = &[
    ConfigField::line("queryParam", "Query parameter", "such as api_key").or_named(&["paramName", "param"]),
    ConfigField::line("pathPrefix", "Path before the key", "such as /bot"),
    ConfigField::lines("keys", "Keys", "header, query or body, then the name; one on each line"),
    ConfigField::line("region", "Region", "such as eu-west-1"),
    ConfigField::line("service", "Service", "such as s3"),
    ConfigField::line("authorizeUrl", "Authorize URL", "").or_named(&[
        "authorizationUrl",
        "authorizationEndpoint",
        "authUrl",
    ]),
    ConfigField::line("tokenUrl", "Token URL", "").or_named(&["tokenEndpoint", "tokenUri"]),
    ConfigField::lines("scopes", "Scopes", "one on each line").or_named(&["scope"]),
    ConfigField::line("subject", "User to act as", "for Google's domain-wide delegation").or_named(&["sub"]),
    ConfigField::line("appId", "App ID", "for a GitHub App"),
    ConfigField::line("installationId", "Installation ID", "for a GitHub App"),
    ConfigField::line("headerName", "Header name", "").or_named(&["header"]),
    ConfigField::line("prefix", "Prefix", "if any"),
    ConfigField::choice(
        "clientAuth",
        "How the client secret is sent",
        &[("", "Whichever way works"), ("basic", "In a Basic header"), ("body", "In the body")],
    )
    .advanced(),
    ConfigField::lines("authorizeParams", "Sign-in parameters", "name=value on each line").advanced(),
    ConfigField::line("scopeSeparator", "Between scopes", "if not a space").advanced(),
    ConfigField::lines("tokenParams", "Token request parameters", "name=value on each line").advanced(),
    ConfigField::choice("tokenFormat", "Token request format", &[("", "Form"), ("json", "JSON")]).advanced(),
    ConfigField::line("grantType", "Grant type", "if not the standard one").advanced(),
    ConfigField::choice("pkce", "PKCE", &[("", "On"), ("false", "Off")]).advanced(),
    ConfigField::line("issuer", "Issuer", "the iss that a sign-in must come back with").advanced(),
    ConfigField::line("registrationUrl", "Registration URL", "where Graft registers a client of its own").advanced(),
];

/// Every secret that some scheme takes, in the order in which a form shows them.
pub const SECRET_FIELDS: &[SecretField] = &[
    SecretField::hidden("token", "Token"),
    SecretField::hidden("apiKey", "API key"),
    SecretField::shown("username", "User name"),
    SecretField::hidden("password", "Password"),
    SecretField::shown("clientId", "Client id"),
    SecretField { is_optional: true, ..SecretField::hidden("clientSecret", "Client secret") },
    SecretField::shown("accessKeyId", "Access key id"),
    SecretField::hidden("secretAccessKey", "Secret access key"),
    SecretField { is_optional: true, ..SecretField::hidden("sessionToken", "Session token") },
    SecretField { is_file: true, ..SecretField::hidden("keyFile", "Key file") },
];
