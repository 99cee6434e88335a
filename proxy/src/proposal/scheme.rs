//! A proposal's `scheme` and `schemeConfig`.

use std::collections::BTreeMap;

use graft_domain::{CONFIG_FIELDS, ClientAuth, CodeFlow, SCHEMES, Scheme, TokenEndpoint};
use http::HeaderName;
use serde_json::{Map, Value};

use super::read::{self, folded};
use crate::request::is_transport_header;
use crate::secrets::trim_invisible;
use crate::{HostRules, Invalid};

pub(super) fn check(name: &str, config: &Map<String, Value>, rules: &HostRules) -> Result<Scheme, Invalid> {
    let config = Config::new(config, rules)?;
    let kind = SCHEMES.into_iter().find(|kind| is_spelling_of(name, kind.name, kind.aliases));
    match kind.map(|kind| kind.name) {
        Some("none") => Ok(Scheme::None),
        Some("bearer") => Ok(Scheme::Bearer),
        Some("basic") => Ok(Scheme::Basic),
        Some("api_key_header") => {
            Ok(Scheme::ApiKeyHeader { header_name: config.header_name()?, prefix: config.prefix()? })
        }
        Some("api_key_query") => Ok(Scheme::ApiKeyQuery { query_param: config.query_param()? }),
        Some("oauth2_client_credentials") => Ok(Scheme::ClientCredentials(config.token_endpoint()?)),
        Some("oauth_authorization_code") => Ok(Scheme::AuthorizationCode(CodeFlow {
            authorize_url: config.url("authorizeUrl")?,
            endpoint: config.token_endpoint()?,
            authorize_params: config.authorize_params()?,
        })),
        _ => {
            let [others @ .., last] = SCHEMES.map(|kind| kind.name);
            Err(Invalid::input("scheme", format!("`scheme` must be one of {} and {last}.", others.join(", "))))
        }
    }
}

/// The API's name for a parameter of some scheme, however it was spelled.
pub(super) fn config_name(typed: &str) -> Option<&'static str> {
    CONFIG_FIELDS.iter().find(|field| is_spelling_of(typed, field.name, field.aliases)).map(|field| field.name)
}

fn is_spelling_of(typed: &str, name: &str, aliases: &[&str]) -> bool {
    let typed = folded(typed);
    folded(name) == typed || aliases.iter().any(|alias| folded(alias) == typed)
}

/// Parameters by their API names. Those of another scheme are ignored, since a form sends them all.
struct Config<'a> {
    values: BTreeMap<&'static str, &'a Value>,
    rules: &'a HostRules,
}

impl<'a> Config<'a> {
    fn new(config: &'a Map<String, Value>, rules: &'a HostRules) -> Result<Self, Invalid> {
        read::refuse_secrets(config)?;
        let known = |(name, value): (&String, &'a Value)| {
            let message = format!(
                "`schemeConfig` has no `{name:.40}`. By scheme it takes headerName and prefix; queryParam; or \
                 authorizeUrl, tokenUrl, scopes, clientAuth and authorizeParams. The person enters the rest."
            );
            config_name(name).map(|name| (name, value)).ok_or_else(|| Invalid::input("schemeConfig", message))
        };
        let values = config.iter().filter(|(_, value)| !read::is_blank(value)).map(known).collect::<Result<_, _>>()?;
        Ok(Self { values, rules })
    }

    fn optional(&self, name: &str) -> Result<Option<String>, Invalid> {
        self.values.get(name).map(|value| read::text(&field(name), value)).transpose()
    }

    fn required(&self, name: &str) -> Result<String, Invalid> {
        let text = self.optional(name)?.ok_or_else(|| invalid(name, "is required for this scheme"))?;
        Ok(trim_invisible(&text).to_owned())
    }

    fn header_name(&self) -> Result<String, Invalid> {
        let typed = self.required("headerName")?;
        let typed = typed.trim_end_matches(':');
        match HeaderName::try_from(typed) {
            Ok(name) if !is_transport_header(name.as_str()) && typed.len() <= MAX_NAME => Ok(typed.to_owned()),
            _ => {
                Err(invalid("headerName", "must be the name alone of the header that takes the key, such as X-Api-Key"))
            }
        }
    }

    /// The text before the key. A word such as `Token` gets a space after it, and a prefix such as `key=` does not.
    fn prefix(&self) -> Result<Option<String>, Invalid> {
        let Some(typed) = self.optional("prefix")? else { return Ok(None) };
        let prefix = trim_invisible(&typed);
        let is_word = prefix.ends_with(|c: char| c.is_ascii_alphanumeric());
        let is_plain = prefix.chars().all(|c| c.is_ascii_alphanumeric() || " =:_-.".contains(c));
        if !is_plain || prefix.len() > MAX_PREFIX || (is_word && prefix.contains(' ')) {
            return Err(invalid(
                "prefix",
                "must be only what comes before the key, such as Token, with no placeholder",
            ));
        }
        Ok(Some(if is_word || typed.ends_with(' ') { format!("{prefix} ") } else { prefix.to_owned() }))
    }

    fn query_param(&self) -> Result<String, Invalid> {
        let typed = self.required("queryParam")?;
        let name = typed.trim_start_matches(['?', '&']).trim_end_matches('=');
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.$[]".contains(c));
        if name.is_empty() || name.len() > MAX_NAME || !is_plain {
            return Err(invalid("queryParam", "must be the parameter's name alone, such as api_key"));
        }
        Ok(name.to_owned())
    }

    fn token_endpoint(&self) -> Result<TokenEndpoint, Invalid> {
        Ok(TokenEndpoint { token_url: self.url("tokenUrl")?, scopes: self.scopes()?, client_auth: self.client_auth()? })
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
        scopes.sort();
        scopes.dedup();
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

    fn authorize_params(&self) -> Result<BTreeMap<String, String>, Invalid> {
        const NAME: &str = "authorizeParams";
        let given = match self.values.get(NAME) {
            None => Map::new(),
            Some(Value::String(text)) if !text.trim_start().starts_with('{') => {
                let query = text.replace(['\r', '\n'], "&");
                url::form_urlencoded::parse(query.as_bytes()).map(|(name, value)| (name.into(), value.into())).collect()
            }
            Some(value) => read::object(&field(NAME), value)?,
        };
        let mut params = BTreeMap::new();
        for (name, value) in given.iter().filter(|(_, value)| !read::is_blank(value)) {
            let name = trim_invisible(name);
            let value = read::text(&field(NAME), value)?;
            refuse_flow_param(NAME, name)?;
            if !(1..=MAX_NAME).contains(&name.len()) || value.len() > MAX_VALUE || params.len() == MAX_PARAMS {
                return Err(invalid(NAME, "must be at most 20 short, named parameters"));
            }
            params.insert(name.to_owned(), trim_invisible(&value).to_owned());
        }
        Ok(params)
    }
}

/// Refuses a parameter that the OAuth flow sets itself. `request` and `request_uri` are among them, because they would
/// replace all the others ([RFC 9101](https://www.rfc-editor.org/rfc/rfc9101)).
fn refuse_flow_param(name: &str, param: &str) -> Result<(), Invalid> {
    const FLOW: &str = "responsetype responsemode clientid redirecturi state scope code codechallenge \
                        codechallengemethod codeverifier granttype request requesturi";
    if FLOW.split_whitespace().any(|own| own == folded(param)) || read::is_secret_name(param) {
        let fault = format!("cannot set `{param:.40}`, which belongs to the flow itself. Scopes go in `scopes`");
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

const MAX_NAME: usize = 64;
const MAX_PREFIX: usize = 24;
const MAX_VALUE: usize = 1024;
const MAX_SCOPES: usize = 100;
const MAX_PARAMS: usize = 20;
