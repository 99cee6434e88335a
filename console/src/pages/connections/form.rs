//! The form of a connection's settings and secrets, for the add page, the edit page and the cards.
//!
//! The inputs of every scheme are there, and the stylesheet shows those of the chosen one.

use askama::Template;
use graft_domain::{CONFIG_FIELDS, ConfigField, ConfigInput, SchemeKind};
use graft_proxy::{Proposal, Recipe};
use graft_storage::{Connection, Person, Scheme, Setup};
use serde_json::Map;

use super::hosts::{HostList, TrustChoices};
use super::secrets::{SecretInputs, scheme_names};
use super::typed::{self, replace_names_with_labels};
use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{Fields, PageError};

#[derive(Template)]
#[template(path = "connections/form.html")]
pub(super) struct SetupForm<'a> {
    /// This is appended to its element ids, so that several forms can share a page.
    id: &'a str,
    values: &'a Fields,
    recipe: Option<&'static Recipe>,
    is_edit: bool,
    is_server: bool,
    hosts: Html,
    trust: Html,
    secrets: Html,
}

impl<'a> SetupForm<'a> {
    /// The form with these values. `stored` is the connection that it edits.
    pub async fn html(
        app: &App,
        owner: &Person,
        id: &'a str,
        values: &'a Fields,
        stored: Option<&Connection>,
    ) -> Result<Html, PageError> {
        let setup = hosts_as_typed(app, owner, values);
        let trust = match &setup {
            Ok(setup) if owner.admin => TrustChoices::html(app, owner, id, setup, values).await?,
            _ => Html::default(),
        };
        let scheme = scheme_as_typed(app, values);
        Ok(Html::of(&Self {
            id,
            values,
            recipe: values.optional("recipe").and_then(Recipe::named),
            is_edit: stored.is_some(),
            is_server: typed::is_server(values),
            hosts: HostList::html(setup.as_ref().map_err(String::as_str))?,
            trust,
            secrets: Html::of(&SecretInputs::of_form(app, id, scheme.as_ref(), stored))?,
        })?)
    }

    /// Whether the settings that a recipe has filled in are folded away. A signature's region is the owner's to choose,
    /// and a document that is not the recipe's is theirs to check.
    fn is_folded(&self) -> bool {
        let is_plain = ["schemeConfig.region", "apiDocument"].iter().all(|name| self.values.optional(name).is_none());
        self.recipe.is_some() && !self.is_edit && is_plain
    }

    /// The schemes to choose from. An MCP server's own sign-in comes first, and is offered for no other connection.
    fn schemes(&self) -> Vec<&'static SchemeKind> {
        let own = Scheme::McpOauth.kind();
        let others = SchemeKind::in_form_order().filter(|kind| *kind != own);
        self.is_server.then_some(own).into_iter().chain(others).collect()
    }

    /// The fields of `schemeConfig` that most vendors need, or else the rest, each with the schemes that take it.
    fn config_fields(&self, advanced: bool) -> Vec<(&'static ConfigField, String)> {
        let fields = CONFIG_FIELDS.iter().filter(move |field| field.is_advanced == advanced);
        fields.map(|field| (field, scheme_names(field.schemes()))).collect()
    }

    fn config(&self, field: &ConfigField) -> &str {
        self.values.raw(&format!("schemeConfig.{}", field.name))
    }

    fn has_advanced_values(&self) -> bool {
        self.config_fields(true).iter().any(|(field, _)| !self.config(field).is_empty())
    }
}

/// The form's scheme, whatever its other fields hold, so that the inputs for its keys stay while a host is being typed.
fn scheme_as_typed(app: &App, form: &Fields) -> Option<Scheme> {
    let Proposal { scheme, scheme_config, .. } = typed::proposal(form).ok()?;
    let alone = Proposal {
        vendor: "any".into(),
        primary_host: "any.example".into(),
        scheme,
        scheme_config,
        ..Proposal::default()
    };
    alone.check(app.graft.host_rules()).ok().map(|setup| setup.scheme)
}

/// The form's settings, read by the code that will read them when it is sent, but without its ticks. Fields that no host
/// depends on get placeholders, so that the hosts show before those are filled in.
fn hosts_as_typed(app: &App, owner: &Person, form: &Fields) -> Result<Setup, String> {
    if form.optional(if typed::is_server(form) { "mcpUrl" } else { "primaryHost" }).is_none() {
        return Err("No host yet.".to_owned());
    }
    let rules = if owner.admin { &app.graft.host_rules().proposing() } else { app.graft.host_rules() };
    let checked = typed::proposal(form).and_then(|typed| {
        let typed = Proposal {
            vendor: "any".to_owned(),
            display_name: None,
            api_document: None,
            private_hosts: Vec::new(),
            pinned_certificates: Default::default(),
            ..typed
        };
        typed.check(rules).or_else(|invalid| match invalid.field.starts_with("schemeConfig") {
            true if !typed.scheme_config.contains_key("tokenUrl") => {
                Proposal { scheme: "bearer".to_owned(), scheme_config: Map::new(), ..typed }.check(rules)
            }
            _ => Err(invalid),
        })
    });
    checked.map_err(|invalid| replace_names_with_labels(&invalid.message))
}
