//! A recipe, and finding the one for a name or a connection.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use graft_domain::{RuleEffect, Setup};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::files;
use super::signs::Sign;
use crate::hosts::split_origin;

/// One vendor's file. `docs/development.md` describes the format.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Recipe {
    /// The file's name, such as `google-calendar`.
    #[serde(skip)]
    pub name: String,
    pub title: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    pub summary: String,
    /// Where the owner gets the key.
    pub help: String,
    pub key_url: Option<String>,
    pub docs_url: String,
    pub checked_against: Vec<String>,
    /// A vendor whose customers each have their own host has `host_example` in its place.
    pub primary_host: Option<String>,
    pub host_example: Option<String>,
    /// The name in `primary_host`, kept apart because every request is compared with every recipe's.
    #[serde(skip)]
    usual_host: Option<String>,
    /// The vendor's software also runs on its customers' servers, under the same base path.
    #[serde(default)]
    self_hosted: bool,
    /// The vendor's other host names. A label `*` or `{setting}` stands for any one label.
    #[serde(default)]
    own_hosts: Vec<String>,
    #[serde(default)]
    pub hosts: Vec<String>,
    #[serde(default)]
    pub download_hosts: Vec<String>,
    pub scheme: String,
    #[serde(default)]
    pub scheme_config: Map<String, Value>,
    pub test: TestRequest,
    /// The replies, beside a 401, that say that the credential no longer works.
    #[serde(default)]
    pub(super) dead_key: Vec<Sign>,
    /// The 2xx replies that are failures.
    #[serde(default)]
    pub(super) errors: Vec<Sign>,
    #[serde(default)]
    effects: Effects,
    /// A URL, or a path from the root of the primary host.
    pub api_document: Option<String>,
    pub mcp_url: Option<String>,
    #[serde(default)]
    pub tools: Vec<StarterTool>,
}

impl Recipe {
    /// Every recipe, in the order of their titles.
    pub fn all() -> &'static [Self] {
        &RECIPES
    }

    /// Finds a recipe by its name, its title or an alias, in any case and with any separators.
    pub fn named(typed: &str) -> Option<&'static Self> {
        let typed = folded(typed);
        Self::all().iter().find(|recipe| recipe.names().any(|name| folded(name) == typed))
    }

    /// The recipe for a connection's vendor, also where the connection has a base path of its own.
    pub fn of(setup: &Setup) -> Option<&'static Self> {
        Self::followed_by(setup).or_else(|| {
            let owners: Vec<_> = Self::owning(split_origin(&setup.primary_host).0).collect();
            let by_vendor = owners.iter().find(|recipe| recipe.name == setup.vendor);
            by_vendor.or(owners.first().filter(|_| owners.len() == 1)).copied()
        })
    }

    /// The recipe whose test request and tools work on a connection: the one that it names, or the one whose host and
    /// base path it has.
    pub fn followed_by(setup: &Setup) -> Option<&'static Self> {
        if setup.mcp_url.is_some() {
            return None;
        }
        if let Some(name) = &setup.recipe {
            return Self::all().iter().find(|recipe| recipe.name == *name);
        }
        let (origin, base_path) = split_origin(&setup.primary_host);
        let is_shared = Self::owning(origin).count() > 1;
        Self::owning(origin)
            .find(|recipe| recipe.base_path() == base_path && (!is_shared || recipe.name == setup.vendor))
    }

    /// The recipes of the vendor whose host this is. Google's share one.
    pub(crate) fn owning(origin: &str) -> impl Iterator<Item = &'static Self> {
        let host = host_name(origin);
        Self::all().iter().filter(move |recipe| recipe.owns_host(host))
    }

    pub(crate) fn owns(&self, origin: &str) -> bool {
        self.owns_host(host_name(origin))
    }

    fn owns_host(&self, host: &str) -> bool {
        self.usual_host.as_deref() == Some(host) || self.own_hosts.iter().any(|pattern| fits(pattern, host))
    }

    /// Whether the vendor runs hosts of its own, as opposed to software that only its users run.
    pub(super) fn has_own_hosts(&self) -> bool {
        self.primary_host.is_some() || !self.own_hosts.is_empty()
    }

    /// The path that the vendor's API has on any host, such as `/api/v1`. It may be empty.
    pub(crate) fn base_path(&self) -> &str {
        self.primary_host.as_deref().or(self.host_example.as_deref()).map_or("", |url| split_origin(url).1)
    }

    /// Whether the API is known to be under [`Self::base_path`] at this origin.
    pub(crate) fn has_base_path_at(&self, origin: &str) -> bool {
        self.self_hosted || self.primary_host.is_none() || self.owns(origin)
    }

    /// The setting of the scheme that a host's name holds, such as S3's region.
    pub(crate) fn setting_in_host<'a>(&'a self, origin: &'a str) -> Option<(&'a str, &'a str)> {
        let host = host_name(origin);
        let pattern = self.own_hosts.iter().find(|pattern| fits(pattern, host))?;
        let mut labels = pattern.split('.').zip(host.split('.'));
        labels.find_map(|(label, value)| Some((label.strip_prefix('{')?.strip_suffix('}')?, value)))
    }

    /// The vendor's host for these settings of the scheme, if its name depends on one of them.
    pub(crate) fn host_for_settings(&self, config: &Map<String, Value>) -> Option<String> {
        config.iter().find_map(|(name, value)| {
            let placeholder = format!("{{{name}}}");
            let pattern = self.own_hosts.iter().find(|pattern| pattern.contains(&placeholder))?;
            let label = value.as_str()?.trim();
            let is_label = label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            is_label.then(|| format!("https://{}", pattern.replace(&placeholder, label)))
        })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        [&self.name, &self.title].into_iter().chain(&self.aliases).map(String::as_str)
    }

    /// Each rule's effect and its `METHOD /path`, with the path from the host's root.
    pub(super) fn rules(&self) -> impl Iterator<Item = (RuleEffect, &str)> {
        let Effects { read, graphql, write, destructive } = &self.effects;
        let groups = [
            (RuleEffect::Destructive, destructive),
            (RuleEffect::Graphql, graphql),
            (RuleEffect::Read, read),
            (RuleEffect::Write, write),
        ];
        groups.into_iter().flat_map(|(effect, lines)| lines.iter().map(move |line| (effect, line.as_str())))
    }
}

/// A read that succeeds only with a working credential.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TestRequest {
    /// Absent for a GET.
    pub method: Option<String>,
    /// Under the base path.
    pub path: String,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub body: String,
    /// Statuses beside 2xx that only a working credential gets.
    #[serde(default)]
    pub(super) accepted_statuses: Vec<u16>,
    /// These statuses and signs mean a bad credential here, though on other requests they can mean something else.
    #[serde(default)]
    pub(super) refused_statuses: Vec<u16>,
    #[serde(default)]
    pub(super) refused_when: Vec<Sign>,
}

/// A hand-written tool that comes with a recipe.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StarterTool {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    /// The files in `tools` that its module imports, directly or not.
    #[serde(default)]
    imports: Vec<String>,
}

impl StarterTool {
    /// The paths and contents of its module's files.
    pub fn files(&self, recipe: &Recipe) -> Vec<(&str, &'static str)> {
        let entry = files::tool_source(&format!("{}__{}.js", recipe.name, self.name)).map(|text| ("index.ts", text));
        let imported = self.imports.iter().filter_map(|name| Some((name.as_str(), files::tool_source(name)?)));
        entry.into_iter().chain(imported).collect()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Effects {
    read: Vec<String>,
    graphql: Vec<String>,
    write: Vec<String>,
    destructive: Vec<String>,
}

static RECIPES: LazyLock<Vec<Recipe>> = LazyLock::new(|| {
    let files = files::parse_all::<Recipe>(None).into_iter();
    let complete = |(name, recipe): (String, Recipe)| {
        let usual_host = recipe.primary_host.as_deref().map(|url| host_name(split_origin(url).0).to_owned());
        Recipe { name, usual_host, ..recipe }
    };
    let mut recipes: Vec<_> = files.map(complete).collect();
    recipes.sort_by_key(|recipe| recipe.title.to_lowercase());
    recipes
});

/// An origin without its scheme and port.
pub(super) fn host_name(origin: &str) -> &str {
    let authority = origin.split_once("://").map_or(origin, |(_, authority)| authority);
    authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(authority, |(host, _)| host)
}

fn fits(pattern: &str, host: &str) -> bool {
    let mut labels = host.rsplit('.');
    let label_fits =
        |wanted: &str| labels.next().is_some_and(|label| wanted.starts_with(['*', '{']) || label == wanted);
    pattern.rsplit('.').all(label_fits) && labels.next().is_none()
}

/// A name without its case and separators.
pub(super) fn folded(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).collect()
}
