//! Checks what an agent or a form proposes, and turns it into a connection's settings in their normal form.

mod mcp;
mod read;
mod recipe;
mod scheme;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use graft_domain::{EffectRule, Setup};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::{Position, Url};

use crate::effect::check_effects;
use crate::hosts::{authority, download_hosts, has_scheme, origin, parse_url, refuse_key_in_path, with_trust};
use crate::recipe::NO_DOCUMENT;
use crate::secrets::{is_unprintable, trim_invisible};
use crate::{HostRules, Invalid};

/// The arguments of `request_connection`, not yet checked. It deserialises as [`Proposal::from_json`] reads.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", try_from = "Value")]
pub struct Proposal {
    pub vendor: String,
    pub primary_host: String,
    pub scheme: String,
    pub display_name: Option<String>,
    pub hosts: Vec<String>,
    pub scheme_config: Map<String, Value>,
    pub docs_url: Option<String>,
    pub api_document: Option<String>,
    /// The recipe that fills in what is left out. Without it, `vendor` names one if the host or the scheme is missing.
    pub recipe: Option<String>,
    pub download_hosts: Vec<String>,
    /// Only an owner may set this and the two fields below, which `Proxy::check_proposal` enforces.
    pub effects: Vec<EffectRule>,
    pub private_hosts: Vec<String>,
    pub pinned_certificates: BTreeMap<String, String>,
    /// The URL of an MCP server. It stands for `primary_host`, and makes `scheme` optional.
    pub mcp_url: Option<String>,
    /// Only an owner may set this.
    pub trust_hints: bool,
    /// It is for a second account at a vendor that is connected already.
    pub new_account: bool,
}

impl Proposal {
    /// Reads any likely spelling of the arguments, and refuses those that hold a secret.
    pub fn from_json(value: &Value) -> Result<Self, Invalid> {
        let fields = read::object("proposal", value)?;
        read::refuse_secrets(&fields)?;
        let mut proposal = Self::default();
        for (name, value) in fields.iter().filter(|(_, value)| !read::is_blank(value)) {
            match read::folded(name).as_str() {
                "vendor" => proposal.vendor = read::text("vendor", value)?,
                "primaryhost" => proposal.primary_host = read::text("primaryHost", value)?,
                "scheme" => proposal.scheme = read::text("scheme", value)?,
                "displayname" => proposal.display_name = Some(read::text("displayName", value)?),
                "hosts" => proposal.hosts = read::list("hosts", value)?,
                "docsurl" => proposal.docs_url = Some(read::text("docsUrl", value)?),
                "apidocument" => proposal.api_document = Some(read::text("apiDocument", value)?),
                "recipe" => proposal.recipe = Some(read::text("recipe", value)?),
                "downloadhosts" => proposal.download_hosts = read::list("downloadHosts", value)?,
                "effects" => proposal.effects = read::shaped("effects", value, EFFECTS_SHAPE)?,
                "privatehosts" => proposal.private_hosts = read::list("privateHosts", value)?,
                "pinnedcertificates" => {
                    proposal.pinned_certificates = read::shaped("pinnedCertificates", value, PINS_SHAPE)?;
                }
                "mcpurl" => proposal.mcp_url = Some(read::text("mcpUrl", value)?),
                "trusthints" => proposal.trust_hints = read::flag("trustHints", value)?,
                "newaccount" => proposal.new_account = read::flag("newAccount", value)?,
                "schemeconfig" => {
                    let config = read::object("schemeConfig", value)?;
                    read::refuse_secrets(&config)?;
                    proposal.scheme_config.extend(config);
                }
                _ if scheme::config_name(name).is_some() => {
                    proposal.scheme_config.entry(name).or_insert_with(|| value.clone());
                }
                // Models often explain themselves beside the settings.
                "reason" | "description" | "purpose" | "goal" | "note" => {}
                _ => return Err(Invalid::input(name, format!("A connection has no field `{name:.40}`. {FIELDS}"))),
            }
        }
        Ok(proposal)
    }

    /// The proposal for which [`Self::check`] gives `setup`. A form starts from it.
    pub fn of(setup: &Setup) -> Self {
        let scheme = serde_json::to_value(&setup.scheme).unwrap_or_default();
        let mut scheme_config = scheme["schemeConfig"].as_object().cloned().unwrap_or_default();
        scheme_config.retain(|_, value| !read::is_blank(value));
        Self {
            vendor: setup.vendor.clone(),
            primary_host: setup.primary_host.clone(),
            scheme: setup.scheme.name().to_owned(),
            display_name: Some(setup.display_name.clone()),
            hosts: setup.hosts.clone(),
            scheme_config,
            docs_url: setup.docs_url.clone(),
            api_document: setup.api_document.clone(),
            recipe: setup.recipe.clone(),
            download_hosts: setup.download_hosts.clone(),
            effects: setup.effects.clone(),
            private_hosts: setup.private_hosts.clone(),
            pinned_certificates: setup.pinned_certificates.clone(),
            mcp_url: setup.mcp_url.clone(),
            trust_hints: setup.trust_hints,
            new_account: false,
        }
    }

    /// The settings in their normal form, if the rules allow every host. It resolves no name: `Proxy::check_proposal`
    /// does.
    pub fn check(&self, rules: &HostRules) -> Result<Setup, Invalid> {
        match &self.mcp_url {
            Some(typed) => self.check_mcp_server(typed, rules),
            None => self.without_mcp_settings(self.completed()?.check_as_given(rules)?),
        }
    }

    fn check_as_given(&self, rules: &HostRules) -> Result<Setup, Invalid> {
        let rules = &rules.allowing(&self.private_hosts)?;
        let vendor = vendor(&self.vendor)?;
        let primary = read::allowed_url("primaryHost", &self.primary_host, rules)?;
        refuse_key_in_path(&primary)?;
        let mut setup = Setup {
            vendor,
            display_name: self.checked_display_name()?,
            primary_host: primary_host(&primary)?,
            hosts: self.other_hosts(&primary, rules)?,
            scheme: scheme::check(&self.scheme, &self.scheme_config, rules)?,
            docs_url: self.docs_url.as_deref().and_then(docs_url),
            api_document: self.api_document.as_deref().map(|typed| api_document(typed, &primary, rules)).transpose()?,
            recipe: self.recipe.clone(),
            download_hosts: download_hosts(&self.download_hosts, rules)?,
            ..Setup::default()
        };
        setup.effects = check_effects(&self.effects, &setup)?;
        with_trust(setup, &self.private_hosts, &self.pinned_certificates)
    }

    fn checked_display_name(&self) -> Result<String, Invalid> {
        let given = self.display_name.as_deref().map(one_line).filter(|name| !name.is_empty());
        let name = given.unwrap_or_else(|| one_line(&self.vendor));
        if name.chars().count() > MAX_DISPLAY_NAME {
            return Err(Invalid::input("displayName", "`displayName` must have at most 80 characters."));
        }
        Ok(name)
    }

    fn other_hosts(&self, primary: &Url, rules: &HostRules) -> Result<Vec<String>, Invalid> {
        let mut origins = BTreeSet::new();
        for typed in self.hosts.iter().map(|typed| trim_invisible(typed)).filter(|typed| !typed.is_empty()) {
            let names_primary =
                !has_scheme(typed) && parse_url(typed).is_ok_and(|url| authority(&url) == authority(primary));
            if !names_primary {
                origins.insert(origin(&read::allowed_url("hosts", typed, rules)?));
            }
        }
        origins.remove(&origin(primary));
        if origins.len() > MAX_HOSTS {
            return Err(Invalid::input("hosts", "`hosts` must name at most 32 hosts."));
        }
        Ok(origins.into_iter().collect())
    }
}

impl TryFrom<Value> for Proposal {
    type Error = Invalid;

    fn try_from(value: Value) -> Result<Self, Invalid> {
        Self::from_json(&value)
    }
}

fn primary_host(url: &Url) -> Result<String, Invalid> {
    if url.query().is_some_and(|query| !query.is_empty()) {
        let message = "`primaryHost` must have no query. For a key in the query, use the scheme api_key_query.";
        return Err(Invalid::input("primaryHost", message));
    }
    Ok(format!("{}{}", origin(url), url.path().trim_end_matches('/')))
}

/// Lower-case letters and digits with single `-` or `_` between, as the start of a tool's name must be.
fn vendor(typed: &str) -> Result<String, Invalid> {
    let mut name = String::new();
    for c in trim_invisible(typed).chars() {
        if c.is_ascii_alphanumeric() {
            name.push(c.to_ascii_lowercase());
        } else if name.ends_with(|last: char| last.is_ascii_alphanumeric()) {
            name.push(if c == '_' { c } else { '-' });
        }
    }
    let name = name.trim_end_matches(['-', '_']);
    if name.is_empty() || name.len() > MAX_VENDOR {
        let message = "`vendor` must be a short name of up to 32 ASCII letters and digits, such as github.";
        return Err(Invalid::input("vendor", message));
    }
    Ok(name.to_owned())
}

fn one_line(text: &str) -> String {
    let words = text.split_whitespace().map(|word| word.replace(is_unprintable, ""));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The link to the docs is optional, so one that is not http(s) is left out and the proposal goes on.
fn docs_url(typed: &str) -> Option<String> {
    let url = parse_url(typed).ok().filter(|url| url.as_str().len() <= read::MAX_URL)?;
    (has_scheme(trim_invisible(typed)) || url.host_str()?.contains('.')).then(|| url.into())
}

/// A path stays a path, so that it follows the primary host when that is edited.
fn api_document(typed: &str, primary: &Url, rules: &HostRules) -> Result<String, Invalid> {
    let typed = trim_invisible(typed);
    if typed.eq_ignore_ascii_case(NO_DOCUMENT) {
        return Ok(NO_DOCUMENT.to_owned());
    }
    let is_path = typed.starts_with('/') && !typed.starts_with("//");
    if !is_path && !has_scheme(typed) && !typed.split_once('/').is_some_and(|(host, _)| host.contains(['.', ':'])) {
        let message = "`apiDocument` must be a URL, or a path from the host's root such as /openapi.json.";
        return Err(Invalid::input("apiDocument", message));
    }
    let start = if is_path { origin(primary) } else { String::new() };
    let mut url = read::allowed_url("apiDocument", &format!("{start}{typed}"), rules)?;
    if url.query_pairs().any(|(name, _)| read::is_secret_name(&name)) {
        let message = "`apiDocument` must not hold a key. A document on the connection's host is sent its credential.";
        return Err(Invalid::input("apiDocument", message));
    }
    url.set_fragment(None);
    Ok(if is_path { url[Position::BeforePath..].to_owned() } else { url.into() })
}

const FIELDS: &str = "It takes vendor, recipe, primaryHost, mcpUrl, scheme, schemeConfig, displayName, hosts, \
    downloadHosts, apiDocument and docsUrl.";
const EFFECTS_SHAPE: &str = "a list of {method, path, effect}, where effect is read, write, destructive or graphql";
const PINS_SHAPE: &str = "an object with a certificate's SHA-256 fingerprint under each host";
const MAX_VENDOR: usize = 32;
const MAX_DISPLAY_NAME: usize = 80;
/// The most hosts that a connection has beside its primary one.
pub const MAX_HOSTS: usize = 32;
