//! A proposal's `scheme` and `schemeConfig`.

use std::collections::{BTreeMap, HashSet};

use graft_domain::{
    CONFIG_FIELDS, ClientAuth, CodeFlow, JwtGrant, KeyPlace, NO_PREFIX, NamedKey, SCHEMES, Scheme, SchemeKind,
    TokenEndpoint, TokenFormat,
};
use http::HeaderName;
use serde_json::{Map, Value};

use super::read::{self, folded};
use crate::hosts::holds_key;
use crate::request::is_transport_header;
use crate::secrets::trim_invisible;
use crate::{HostRules, Invalid};

pub(super) fn check(name: &str, config: &Map<String, Value>, rules: &HostRules) -> Result<Scheme, Invalid> {
    read::refuse_secrets(config)?;
    let kind = SCHEMES.into_iter().find(|kind| is_spelling_of(name, kind.name, kind.aliases));
    let kind = kind.ok_or_else(unknown_scheme)?;
    let config = Config::new(kind, config, rules)?;
    Ok(match kind.name {
        "none" => Scheme::None,
        "bearer" => Scheme::Bearer,
        "basic" => Scheme::Basic,
        "mcp_oauth" => Scheme::McpOauth,
        "api_key_header" => Scheme::ApiKeyHeader {
            header_name: header_name("headerName", &config.required("headerName")?)?,
            prefix: config.prefix()?.filter(|prefix| prefix != NO_PREFIX),
        },
        "api_key_query" => {
            Scheme::ApiKeyQuery { query_param: param_name("queryParam", &config.required("queryParam")?)? }
        }
        "api_key_path" => Scheme::ApiKeyPath { path_prefix: config.path_prefix()? },
        "api_keys" => Scheme::ApiKeys { keys: config.keys()? },
        "aws_sigv4" => Scheme::AwsSigv4 {
            region: config.word("region", "eu-west-1")?.to_ascii_lowercase(),
            service: config.word("service", "s3")?.to_ascii_lowercase(),
        },
        "jwt_bearer" => Scheme::JwtBearer(config.jwt_grant()?),
        "oauth2_client_credentials" => Scheme::ClientCredentials(config.token_endpoint()?),
        "oauth_authorization_code" => Scheme::AuthorizationCode(CodeFlow {
            authorize_url: config.url("authorizeUrl")?,
            endpoint: config.token_endpoint()?,
            authorize_params: config.params("authorizeParams")?,
            pkce: config.values.get("pkce").map_or(Ok(true), |value| read::flag(&field("pkce"), value))?,
            issuer: config.issuer()?,
            registration_url: config
                .values
                .get("registrationUrl")
                .map(|_| config.url("registrationUrl"))
                .transpose()?,
        }),
        _ => return Err(unknown_scheme()),
    })
}

fn unknown_scheme() -> Invalid {
    let [others @ .., last] = SCHEMES.map(|kind| kind.name);
    Invalid::input("scheme", format!("`scheme` must be one of {} and {last}.", others.join(", ")))
}

/// The API's name for a parameter of some scheme, however it was spelled.
pub(super) fn config_name(typed: &str) -> Option<&'static str> {
    CONFIG_FIELDS.iter().find(|field| is_spelling_of(typed, field.name, field.aliases)).map(|field| field.name)
}

fn is_spelling_of(typed: &str, name: &str, aliases: &[&str]) -> bool {
    let typed = folded(typed);
    folded(name) == typed || aliases.iter().any(|alias| folded(alias) == typed)
}

/// The parameters of one scheme, by their API names.
struct Config<'a> {
    values: BTreeMap<&'static str, &'a Value>,
    rules: &'a HostRules,
}

impl<'a> Config<'a> {
    /// Refuses a parameter that the scheme would not use.
    fn new(kind: &SchemeKind, config: &'a Map<String, Value>, rules: &'a HostRules) -> Result<Self, Invalid> {
        let mut values = BTreeMap::new();
        for (typed, value) in config.iter().filter(|(_, value)| !read::is_blank(value)) {
            match config_name(typed) {
                Some(name) if kind.config.contains(&name) => {
                    if values.insert(name, value).is_some_and(|other| other != value) {
                        return Err(invalid(name, "is given twice, under two of its names"));
                    }
                }
                Some(name) if restates(kind, name, value) => {}
                _ => {
                    let takes = if kind.config.is_empty() { "none".to_owned() } else { kind.config.join(", ") };
                    let message = format!(
                        "`schemeConfig` has no `{typed:.40}` for the scheme {}, which takes {takes}. The person \
                         enters the secrets.",
                        kind.name
                    );
                    return Err(Invalid::input("schemeConfig", message));
                }
            }
        }
        Ok(Self { values, rules })
    }

    fn optional(&self, name: &str) -> Result<Option<String>, Invalid> {
        self.values.get(name).map(|value| read::text(&field(name), value)).transpose()
    }

    fn required(&self, name: &str) -> Result<String, Invalid> {
        let text = self.optional(name)?.ok_or_else(|| invalid(name, "is required for this scheme"))?;
        Ok(trim_invisible(&text).to_owned())
    }

    /// A required name or id that is safe in a path, a header and a signature.
    fn word(&self, name: &str, example: &str) -> Result<String, Invalid> {
        let word = self.required(name)?;
        let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if !is_plain || word.len() > MAX_NAME || !word.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            return Err(invalid(name, &format!("must be one word, such as {example}")));
        }
        Ok(word)
    }

    /// An optional value in ASCII, without spaces.
    fn plain_text(&self, name: &str) -> Result<Option<String>, Invalid> {
        let text = self.optional(name)?.map(|text| trim_invisible(&text).to_owned());
        if text.as_ref().is_some_and(|text| text.len() > MAX_VALUE || !text.bytes().all(|b| b.is_ascii_graphic())) {
            return Err(invalid(name, "must be short, in ASCII and without spaces"));
        }
        Ok(text)
    }

    fn prefix(&self) -> Result<Option<String>, Invalid> {
        self.optional("prefix")?.map(|typed| prefix("prefix", &typed)).transpose()
    }

    fn path_prefix(&self) -> Result<String, Invalid> {
        let typed = self.required("pathPrefix")?;
        let path = format!("/{}", typed.trim_start_matches('/'));
        let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.~=:".contains(c));
        let has_dots = path.split('/').any(|segment| matches!(segment, "." | ".."));
        if !is_plain || has_dots || path.len() > MAX_NAME || holds_key(&path) {
            let fault = "must be only what comes before the key in the path, such as /bot, with no key or placeholder";
            return Err(invalid("pathPrefix", fault));
        }
        Ok(path)
    }

    /// Reads a list of objects, its JSON text, or lines such as `header X-Api-Key`.
    fn keys(&self) -> Result<Vec<NamedKey>, Invalid> {
        let lines = |text: &str| text.split(['\n', ',']).map(Value::from).collect();
        let items: Vec<Value> = match self.values.get("keys") {
            None => return Err(invalid("keys", "is required for this scheme")),
            Some(Value::Array(items)) => items.clone(),
            Some(Value::String(text)) => serde_json::from_str(text).unwrap_or_else(|_| lines(text)),
            Some(one) => vec![Value::clone(one)],
        };
        let mut keys = Vec::<NamedKey>::new();
        for item in items.iter().filter(|item| !read::is_blank(item)) {
            let key = named_key(item)?;
            if keys.len() == MAX_KEYS || keys.iter().any(|other| other.name.eq_ignore_ascii_case(&key.name)) {
                return Err(invalid("keys", "must be at most 8 keys, each with a name of its own"));
            }
            keys.push(key);
        }
        if keys.is_empty() { Err(invalid("keys", "is required for this scheme")) } else { Ok(keys) }
    }

    fn jwt_grant(&self) -> Result<JwtGrant, Invalid> {
        let has = |name: &&str| self.values.contains_key(name);
        if ["appId", "installationId"].iter().any(has) {
            if let Some(other) = ["tokenUrl", "scopes", "subject"].into_iter().find(has) {
                return Err(invalid(other, "is for a Google service account, and a GitHub App does not use it"));
            }
            return Ok(JwtGrant::GithubApp {
                app_id: self.word("appId", "123456")?,
                installation_id: self.word("installationId", "7654321")?,
            });
        }
        let scopes = self.scopes()?;
        if scopes.is_empty() {
            let fault = "is required for a Google service account. A GitHub App takes `appId` and `installationId`";
            return Err(invalid("scopes", fault));
        }
        let token_url = if has(&"tokenUrl") { self.url("tokenUrl")? } else { GOOGLE_TOKEN_URL.to_owned() };
        Ok(JwtGrant::ServiceAccount { token_url, scopes, subject: self.plain_text("subject")? })
    }

    fn token_endpoint(&self) -> Result<TokenEndpoint, Invalid> {
        Ok(TokenEndpoint {
            token_url: self.url("tokenUrl")?,
            scopes: self.scopes()?,
            client_auth: self.client_auth()?,
            scope_separator: self.scope_separator()?,
            token_params: self.params("tokenParams")?,
            token_format: self.token_format()?,
            grant_type: self.plain_text("grantType")?,
            header_name: self.optional("headerName")?.map(|typed| header_name("headerName", &typed)).transpose()?,
            prefix: self.prefix()?,
        })
    }

    fn scope_separator(&self) -> Result<Option<String>, Invalid> {
        match self.plain_text("scopeSeparator")?.map(|typed| typed.to_ascii_lowercase()).as_deref() {
            None | Some("space" | "%20") => Ok(None),
            Some("comma") => Ok(Some(",".to_owned())),
            Some(mark @ ("," | ";" | "+" | "|")) => Ok(Some(mark.to_owned())),
            Some(_) => Err(invalid("scopeSeparator", "must be a space or one of , ; + and |")),
        }
    }

    fn token_format(&self) -> Result<Option<TokenFormat>, Invalid> {
        match self.optional("tokenFormat")?.as_deref().map(folded).as_deref() {
            None | Some("form" | "applicationxwwwformurlencoded") => Ok(None),
            Some("json" | "applicationjson") => Ok(Some(TokenFormat::Json)),
            Some(_) => Err(invalid("tokenFormat", "must be form or json")),
        }
    }

    /// The issuer keeps its spelling, since `iss` is compared with it as text.
    fn issuer(&self) -> Result<Option<String>, Invalid> {
        match self.plain_text("issuer")? {
            Some(issuer) if !issuer.starts_with("https://") && !issuer.starts_with("http://") => {
                Err(invalid("issuer", "must be the issuer's whole URL, such as https://accounts.google.com"))
            }
            issuer => Ok(issuer),
        }
    }

    fn url(&self, name: &str) -> Result<String, Invalid> {
        let mut url = read::allowed_url(&field(name), &self.required(name)?, self.rules)?;
        url.set_fragment(None);
        url.query_pairs().try_for_each(|(param, _)| refuse_flow_param(name, &param))?;
        Ok(url.into())
    }

    fn scopes(&self) -> Result<Vec<String>, Invalid> {
        let Some(value) = self.values.get("scopes") else { return Ok(Vec::new()) };
        let mut scopes = read::list(&field("scopes"), value)?;
        let mut seen = HashSet::new();
        scopes.retain(|scope| seen.insert(scope.clone()));
        let is_scope = |scope: &String| scope.len() <= MAX_VALUE && scope.bytes().all(|b| b.is_ascii_graphic());
        if scopes.len() > MAX_SCOPES || !scopes.iter().all(is_scope) {
            return Err(invalid("scopes", "must be at most 100 scope names, in ASCII"));
        }
        Ok(scopes)
    }

    fn client_auth(&self) -> Result<Option<ClientAuth>, Invalid> {
        match self.optional("clientAuth")?.as_deref().map(folded).as_deref() {
            None | Some("auto") => Ok(None),
            Some("basic" | "header" | "clientsecretbasic") => Ok(Some(ClientAuth::Basic)),
            Some("body" | "post" | "form" | "clientsecretpost") => Ok(Some(ClientAuth::Body)),
            Some(_) => Err(invalid("clientAuth", "must be basic or body. Left out, Graft tries both")),
        }
    }

    /// Reads an object, its JSON text, or lines such as `audience=api`.
    fn params(&self, list: &str) -> Result<BTreeMap<String, String>, Invalid> {
        let given = match self.values.get(list) {
            None => Map::new(),
            Some(Value::String(text)) if !text.trim_start().starts_with('{') => {
                let query = text.replace(['\r', '\n'], "&");
                url::form_urlencoded::parse(query.as_bytes()).map(|(name, value)| (name.into(), value.into())).collect()
            }
            Some(value) => read::object(&field(list), value)?,
        };
        let mut params = BTreeMap::new();
        for (name, value) in given.iter().filter(|(_, value)| !read::is_blank(value)) {
            let name = trim_invisible(name);
            let value = read::text(&field(list), value)?;
            refuse_flow_param(list, name)?;
            if !(1..=MAX_NAME).contains(&name.len()) || value.len() > MAX_VALUE || params.len() == MAX_PARAMS {
                return Err(invalid(list, "must be at most 20 short, named parameters"));
            }
            params.insert(name.to_owned(), trim_invisible(&value).to_owned());
        }
        Ok(params)
    }
}

/// Whether a parameter only says what a scheme without parameters does anyway, as models often do.
fn restates(kind: &SchemeKind, name: &str, value: &Value) -> bool {
    let value = value.as_str().map(folded).unwrap_or_default();
    let is_usual = (name == "headerName" && value == "authorization") || (name == "prefix" && value == kind.name);
    is_usual && matches!(kind.name, "bearer" | "basic")
}

fn named_key(item: &Value) -> Result<NamedKey, Invalid> {
    let malformed = || {
        let fault = "must give each key as `in` (header, query or body) and `name`, and a header's `prefix` if it has \
                     one. The person enters the values";
        invalid("keys", fault)
    };
    let [place, name, typed_prefix] = match item {
        Value::String(line) => {
            let (place, rest) = trim_invisible(line).split_once([' ', '\t', ':']).ok_or_else(malformed)?;
            let (name, rest) = rest.trim_start().split_once(' ').unwrap_or((rest, ""));
            [place, name, rest]
        }
        Value::Object(key) if key.iter().all(|(part, value)| KEY_PARTS.contains(&&**part) || read::is_blank(value)) => {
            KEY_PARTS.map(|part| key.get(part).and_then(Value::as_str).unwrap_or_default())
        }
        _ => return Err(malformed()),
    };
    let has_prefix = !trim_invisible(typed_prefix).is_empty();
    let (place, name) = match folded(place).as_str() {
        "header" | "headers" => (KeyPlace::Header, header_name("keys", name)?),
        "query" if !has_prefix => (KeyPlace::Query, param_name("keys", name)?),
        "body" if !has_prefix => (KeyPlace::Body, param_name("keys", name)?),
        _ => return Err(malformed()),
    };
    let prefix = has_prefix.then(|| prefix("keys", typed_prefix)).transpose()?;
    Ok(NamedKey { place, name, prefix: prefix.filter(|prefix| prefix != NO_PREFIX) })
}

fn header_name(field: &str, typed: &str) -> Result<String, Invalid> {
    let typed = trim_invisible(typed).trim_end_matches(':');
    match HeaderName::try_from(typed) {
        Ok(name) if !is_transport_header(name.as_str()) && typed.len() <= MAX_NAME => Ok(typed.to_owned()),
        _ => Err(invalid(field, "must give the name alone of the header that takes the key, such as X-Api-Key")),
    }
}

/// The text before the key. A word such as `Token` gets a space after it, and a prefix such as `key=` does not.
fn prefix(field: &str, typed: &str) -> Result<String, Invalid> {
    let prefix = trim_invisible(typed);
    if prefix.eq_ignore_ascii_case(NO_PREFIX) {
        return Ok(NO_PREFIX.to_owned());
    }
    let is_word = prefix.ends_with(|c: char| c.is_ascii_alphanumeric());
    let is_plain = prefix.chars().all(|c| c.is_ascii_alphanumeric() || " =:_-.".contains(c));
    if !is_plain || prefix.len() > MAX_PREFIX || (is_word && prefix.contains(' ')) {
        return Err(invalid(field, "must give only what comes before the key, such as Token, with no placeholder"));
    }
    Ok(if is_word || typed.ends_with(' ') { format!("{prefix} ") } else { prefix.to_owned() })
}

fn param_name(field: &str, typed: &str) -> Result<String, Invalid> {
    let name = trim_invisible(typed).trim_start_matches(['?', '&']).trim_end_matches('=');
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.$[]".contains(c));
    if name.is_empty() || name.len() > MAX_NAME || !is_plain {
        return Err(invalid(field, "must give the parameter's name alone, such as api_key"));
    }
    Ok(name.to_owned())
}

/// Refuses a parameter that the OAuth flow sets itself. `request` and `request_uri` are among them, because they would
/// replace all the others ([RFC 9101](https://www.rfc-editor.org/rfc/rfc9101)).
fn refuse_flow_param(name: &str, param: &str) -> Result<(), Invalid> {
    const FLOW: &str = "responsetype responsemode clientid redirecturi state scope code codechallenge \
                        codechallengemethod codeverifier granttype request requesturi";
    if FLOW.split_whitespace().any(|own| own == folded(param)) || read::is_secret_name(param) {
        let fault =
            format!("cannot set `{param:.40}`, which is a secret or belongs to the flow itself. Scopes go in `scopes`");
        return Err(invalid(name, &fault));
    }
    Ok(())
}

fn field(name: &str) -> String {
    format!("schemeConfig.{name}")
}

fn invalid(name: &str, fault: &str) -> Invalid {
    Invalid::input(&field(name), format!("`{}` {fault}.", field(name)))
}

const GOOGLE_TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const KEY_PARTS: [&str; 3] = ["in", "name", "prefix"];
const MAX_KEYS: usize = 8;
const MAX_NAME: usize = 64;
const MAX_PREFIX: usize = 24;
const MAX_VALUE: usize = 1024;
const MAX_SCOPES: usize = 100;
const MAX_PARAMS: usize = 20;

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use graft_domain::ConfigField;
    use serde_json::json;

    use super::*;
    use crate::testing::rules;

    fn read(scheme: &str, config: &Value) -> Result<Scheme, Invalid> {
        check(scheme, config.as_object().unwrap(), &rules(""))
    }

    /// A value that is not the default for every field, in one proposal for each way to use a scheme.
    fn full_configs(kind: &SchemeKind) -> Vec<Value> {
        let all = json!({
            "headerName": "X-Key", "prefix": "Token", "queryParam": "k", "pathPrefix": "/bot", "region": "eu-west-1",
            "keys": [{ "in": "header", "name": "A", "prefix": "Key id=" }, { "in": "body", "name": "b" }], "service": "s3",
            "authorizeUrl": "acme.com/a", "tokenUrl": "acme.com/t", "scopes": ["a", "b"], "clientAuth": "body",
            "authorizeParams": { "a": "1+1=2&" }, "scopeSeparator": ",", "tokenParams": { "audience": "x y" },
            "tokenFormat": "json", "grantType": "account_credentials", "pkce": false, "issuer": "https://acme.com",
            "subject": "ada@acme.com", "appId": 12, "installationId": "34", "registrationUrl": "acme.com/r",
        });
        let only = |names: &[&str]| names.iter().map(|name| (*name, all[name].clone())).collect();
        if kind.name == "jwt_bearer" { kind.config.chunks(3).map(only).collect() } else { vec![only(kind.config)] }
    }

    #[test]
    fn every_field_of_every_scheme_is_stored_and_survives_a_form() {
        for kind in SCHEMES {
            for (name, config) in [kind.name]
                .iter()
                .chain(kind.aliases)
                .flat_map(|name| full_configs(kind).into_iter().map(move |config| (name, config)))
            {
                let scheme = read(name, &config).unwrap();
                assert_eq!(scheme.kind(), kind);
                assert_eq!(serde_json::from_value::<Scheme>(json!(scheme)).unwrap(), scheme);
                let stored = json!(scheme)["schemeConfig"].as_object().cloned().unwrap_or_default();
                assert_eq!(stored.keys().collect::<BTreeSet<_>>(), config.as_object().unwrap().keys().collect());
                let typed = stored.iter().map(|(name, value)| (name.as_str(), ConfigField::text(value))).collect();
                assert_eq!(read(name, &typed), Ok(scheme));
            }
        }
    }

    #[test]
    fn a_field_of_another_scheme_is_refused() {
        for kind in SCHEMES {
            for field in CONFIG_FIELDS.iter().filter(|field| !kind.config.contains(&field.name)) {
                let mut config = full_configs(kind).remove(0);
                config[field.name] = "x".into();
                assert!(read(kind.name, &config).unwrap_err().message.contains(field.name), "{} {config}", kind.name);
            }
        }
        assert_eq!(read("bearer", &json!({ "headerName": "Authorization", "prefix": "Bearer " })), Ok(Scheme::Bearer));
    }

    #[test]
    fn a_wrong_parameter_is_named_and_a_secret_in_it_is_not_repeated() {
        let oauth = |name: &str, value: Value| json!({ "tokenUrl": "acme.com/t", name: value });
        for (scheme, config, name) in [
            ("api_key_path", json!({ "pathPrefix": "/bot{token}" }), "pathPrefix"),
            ("api_key_path", json!({ "pathPrefix": "/bot123456:hush-hush-hush-hush-hush" }), "pathPrefix"),
            ("api_key_path", json!({ "pathPrefix": "/../" }), "pathPrefix"),
            ("api_keys", json!({ "keys": "[]" }), "keys"),
            ("api_keys", json!({ "keys": [{ "in": "cookie", "name": "a" }] }), "keys"),
            ("api_keys", json!({ "keys": [{ "in": "header", "name": "a", "value": "hush" }] }), "keys"),
            ("api_keys", json!({ "keys": "header Host" }), "keys"),
            ("api_keys", json!({ "keys": "header Key\nquery key" }), "keys"),
            ("aws_sigv4", json!({ "service": "s3" }), "region"),
            ("aws_sigv4", json!({ "region": "eu/west", "service": "s3" }), "region"),
            ("jwt_bearer", json!({}), "scopes"),
            ("jwt_bearer", json!({ "appId": "1" }), "installationId"),
            ("jwt_bearer", json!({ "appId": "1", "installationId": ".." }), "installationId"),
            ("jwt_bearer", json!({ "appId": "1", "installationId": "2", "scopes": "repo" }), "scopes"),
            ("client_credentials", oauth("tokenParams", json!({ "client_secret": "hush" })), "tokenParams"),
            ("client_credentials", oauth("tokenFormat", json!("xml")), "tokenFormat"),
            ("client_credentials", oauth("scopeSeparator", json!("and")), "scopeSeparator"),
        ] {
            let invalid = read(scheme, &config).unwrap_err();
            assert_eq!(invalid.field, field(name), "{config}");
            assert!(!invalid.message.contains("hush"));
        }
    }
}
