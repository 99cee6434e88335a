//! Fills in a proposal from its recipe.

use serde_json::Value;
use url::Url;

use super::read::folded;
use super::{Proposal, scheme};
use crate::Invalid;
use crate::hosts::{origin, parse_url};
use crate::recipe::Recipe;
use crate::secrets::trim_invisible;

impl Proposal {
    /// All of a recipe's settings, for a form to start from. The host is empty if each customer has their own.
    pub fn of_recipe(recipe: &Recipe) -> Self {
        Self {
            vendor: recipe.name.clone(),
            primary_host: recipe.primary_host.clone().unwrap_or_default(),
            scheme: recipe.scheme.clone(),
            display_name: Some(recipe.title.clone()),
            hosts: recipe.hosts.clone(),
            scheme_config: recipe.scheme_config.clone(),
            docs_url: Some(recipe.docs_url.clone()),
            recipe: Some(recipe.name.clone()),
            download_hosts: recipe.download_hosts.clone(),
            ..Self::default()
        }
    }

    /// Names the recipe of a self-hosted vendor where the proposal spells out that recipe's scheme and base path, as a
    /// model often does. No host tells such a vendor apart, so the connection would otherwise lack its rules and tools.
    pub fn with_matching_recipe(self) -> Self {
        let matches = |recipe: &&Recipe| {
            recipe.primary_host.is_none()
                && folded(&self.scheme) == folded(&recipe.scheme)
                && parse_url(&self.primary_host).is_ok_and(|url| {
                    url.path().trim_end_matches('/').ends_with(recipe.base_path())
                        && other_owner(recipe, &url).is_none()
                })
        };
        let matching = Recipe::named(&self.vendor).filter(matches).map(|recipe| recipe.name.clone());
        Self { recipe: self.recipe.clone().or(matching), ..self }
    }

    /// The proposal with what its recipe adds. One that gives its host and its scheme keeps every value that it has,
    /// empty ones too, so that an edit can remove what a recipe once added.
    pub(super) fn completed(&self) -> Result<Self, Invalid> {
        let lacks_host = is_blank(&self.primary_host);
        let is_partial = lacks_host || is_blank(&self.scheme);
        let Some(recipe) = self.chosen_recipe(is_partial)? else { return Ok(self.clone()) };
        let mut whole = Self { recipe: Some(recipe.name.clone()), ..self.clone() };
        if self.recipe.is_none() || is_blank(&self.vendor) {
            whole.vendor.clone_from(&recipe.name);
        }
        if lacks_host {
            whole.primary_host = self.usual_host(recipe)?;
        }
        // A host that does not parse is reported by the check that follows.
        let Ok(mut url) = parse_url(&whole.primary_host) else { return Ok(whole) };
        if let Some(other) = other_owner(recipe, &url) {
            let message =
                format!("That host is {}'s, so the recipe for {} cannot be used on it.", other.title, recipe.title);
            return Err(Invalid::input("recipe", message));
        }
        if url.path() == "/" && recipe.has_base_path_at(&origin(&url)) {
            url.set_path(recipe.base_path());
            whole.primary_host = url.to_string();
        }
        if is_partial {
            whole.add_details(recipe);
        }
        if is_partial || self.scheme_config.is_empty() {
            whole.add_scheme(recipe, &url);
        }
        whole.follow_host(recipe, &url)?;
        Ok(whole)
    }

    /// Keeps the settings that depend on the host in step with it, since an owner who corrects the host on a form does
    /// not see them.
    fn follow_host(&mut self, recipe: &Recipe, url: &Url) -> Result<(), Invalid> {
        let origin = origin(url);
        let token_path = recipe.scheme_config.get("tokenUrl").and_then(Value::as_str).filter(|it| it.starts_with('/'));
        if let (Some(path), Some(Value::String(token_url))) = (token_path, self.scheme_config.get_mut("tokenUrl"))
            && token_url.trim_end().ends_with(path)
        {
            *token_url = format!("{origin}{path}");
        }
        // The key of a self-hosted server must not go to the vendor's own hosts.
        if !recipe.owns(&origin) {
            let is_among = |typed: &String, own: &[String]| {
                own.iter().any(|own| own.trim_start_matches("https://") == typed.trim_start_matches("https://"))
            };
            self.hosts.retain(|host| !is_among(host, &recipe.hosts));
            self.download_hosts.retain(|host| !is_among(host, &recipe.download_hosts));
        }
        let Some((name, in_host)) = recipe.setting_in_host(&origin) else { return Ok(()) };
        match self.scheme_config.get(name) {
            Some(typed) if typed.as_str().map(trim_invisible) == Some(in_host) => {}
            None => {}
            typed if typed == recipe.scheme_config.get(name) => {
                drop(self.scheme_config.insert(name.into(), in_host.into()))
            }
            Some(_) if recipe.primary_host.as_ref() == Some(&origin) => self.primary_host = self.usual_host(recipe)?,
            Some(_) => {
                let field = format!("schemeConfig.{name}");
                return Err(Invalid::input(&field, format!("`{field}` must be {in_host}, as in `primaryHost`.")));
            }
        }
        Ok(())
    }

    fn chosen_recipe(&self, is_partial: bool) -> Result<Option<&'static Recipe>, Invalid> {
        let names = || Recipe::all().iter().map(|recipe| recipe.name.as_str()).collect::<Vec<_>>().join(", ");
        if let Some(name) = &self.recipe {
            let unknown = || Invalid::input("recipe", format!("`recipe` must be one of {}.", names()));
            return Recipe::named(name).map(Some).ok_or_else(unknown);
        }
        let by_vendor = Recipe::named(&self.vendor).filter(|_| is_partial);
        if by_vendor.is_none() && is_blank(&self.primary_host) && is_blank(&self.scheme) && !is_blank(&self.vendor) {
            let message = format!(
                "Graft has no recipe for that vendor, so give its `primaryHost`, such as api.example.com, and its \
                 `scheme`. There are recipes for {}.",
                names()
            );
            return Err(Invalid::input("primaryHost", message));
        }
        Ok(by_vendor)
    }

    fn usual_host(&self, recipe: &Recipe) -> Result<String, Invalid> {
        recipe.host_for_settings(&self.scheme_config).or_else(|| recipe.primary_host.clone()).ok_or_else(|| {
            let example = recipe.host_example.as_deref().unwrap_or_default();
            let message = format!(
                "{} has a different address for each owner, so `primaryHost` is needed, such as {example}. The recipe \
                 has the rest. If you do not know the address, ask the owner.",
                recipe.title
            );
            Invalid::input("primaryHost", message)
        })
    }

    fn add_details(&mut self, recipe: &Recipe) {
        self.display_name.get_or_insert_with(|| recipe.title.clone());
        self.docs_url.get_or_insert_with(|| recipe.docs_url.clone());
        self.hosts.extend_from_slice(&recipe.hosts);
        self.download_hosts.extend_from_slice(&recipe.download_hosts);
    }

    fn add_scheme(&mut self, recipe: &Recipe, url: &Url) {
        if !is_blank(&self.scheme) && folded(&self.scheme) != folded(&recipe.scheme) {
            return;
        }
        self.scheme.clone_from(&recipe.scheme);
        let mut usual = recipe.scheme_config.clone();
        if let Some((name, value)) = recipe.setting_in_host(&origin(url)) {
            usual.insert(name.to_owned(), value.into());
        }
        let given = self.scheme_config.iter().filter(|(_, value)| !super::read::is_blank(value));
        for name in given.filter_map(|(name, _)| scheme::config_name(name)) {
            usual.remove(name);
        }
        self.scheme_config.extend(usual);
    }
}

/// The recipe of another vendor, if the host is that vendor's.
fn other_owner(recipe: &Recipe, url: &Url) -> Option<&'static Recipe> {
    let origin = origin(url);
    Recipe::owning(&origin).next().filter(|_| !recipe.owns(&origin))
}

fn is_blank(text: &str) -> bool {
    trim_invisible(text).is_empty()
}
