//! The form of a connection's settings and secrets, for the add page, the edit page and the cards.
//!
//! Its inputs have the API's names, so a refusal's `field` finds its input. The inputs of every scheme are there, and
//! the stylesheet shows those of the chosen one.

use askama::Template;
use graft_domain::{CONFIG_FIELDS, ConfigField, SECRET_FIELDS, SchemeKind, SecretField};
use graft_proxy::{HostRole, Proposal, ShownHost, is_google, shown_hosts};
use graft_storage::{Connection, Health, Scheme, Secrets, Setup};
use serde_json::{Map, Value, json};

use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{Fields, PageError};

#[derive(Template)]
#[template(path = "connections/form.html")]
pub(super) struct SetupForm {
    /// This is appended to its element ids, so that several forms can share a page.
    id: String,
    proposal: Proposal,
    is_edit: bool,
    hosts: Html,
    secrets: Html,
}

impl SetupForm {
    /// Empty, or filled from `setup`. Secrets are never filled.
    pub fn new(app: &App, id: &str, setup: Option<&Setup>) -> Result<Self, PageError> {
        Self::with(setup, SecretFields::new(app, id, None))
    }

    /// For a connection that exists: its vendor is fixed, and blank secrets stay as they are.
    pub fn editing(app: &App, setup: &Setup) -> Result<Self, PageError> {
        let secrets = SecretFields {
            hint: Some("Leave these empty to keep the credential."),
            ..SecretFields::new(app, "edit", None)
        };
        Ok(Self { is_edit: true, ..Self::with(Some(setup), secrets)? })
    }

    fn with(setup: Option<&Setup>, secrets: SecretFields) -> Result<Self, PageError> {
        let blank = || Proposal { scheme: "bearer".to_owned(), ..Proposal::default() };
        Ok(Self {
            proposal: setup.map_or_else(blank, Proposal::of),
            is_edit: false,
            hosts: HostList::html(setup.ok_or(NO_HOST_YET))?,
            secrets: Html::of(&secrets)?,
            id: secrets.id,
        })
    }

    /// A parameter of the scheme as its input holds it.
    fn config(&self, name: &str) -> String {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match self.proposal.scheme_config.get(name) {
            Some(Value::Array(items)) => items.iter().map(text).collect::<Vec<_>>().join("\n"),
            Some(Value::Object(params)) => {
                let escaped = |text: String| {
                    text.replace('%', "%25").replace('&', "%26").replace('+', "%2B").replace('\n', "%0A")
                };
                let line = |(name, value): (&String, &Value)| {
                    format!("{}={}", escaped(name.clone()).replace('=', "%3D"), escaped(text(value)))
                };
                params.iter().map(line).collect::<Vec<_>>().join("\n")
            }
            Some(value) => text(value),
            None => String::new(),
        }
    }
}

#[derive(Template)]
#[template(path = "connections/secrets.html")]
struct SecretFields {
    id: String,
    /// The one scheme to show inputs for, where the form has no choice of scheme.
    only: Option<&'static str>,
    client_id: String,
    /// Whether the inputs are optional, and hidden in a closed `details` element.
    is_folded: bool,
    hint: Option<&'static str>,
    redirect_uri: String,
}

impl SecretFields {
    fn new(app: &App, id: &str, only: Option<&Scheme>) -> Self {
        let redirect_uri = app.graft.redirect_uri();
        Self {
            id: id.to_owned(),
            only: only.map(Scheme::name),
            client_id: String::new(),
            is_folded: false,
            hint: None,
            redirect_uri,
        }
    }

    fn shows(&self, scheme: &str) -> bool {
        self.only.is_none_or(|only| only == scheme)
    }

    /// The secrets to show inputs for, each with the schemes that take it as the value of a `data-for` attribute.
    fn inputs(&self) -> impl Iterator<Item = (&'static SecretField, String)> {
        let shown = SECRET_FIELDS.iter().filter(|field| field.schemes().any(|kind| self.shows(kind.name)));
        shown.map(|field| (field, scheme_names(field.schemes())))
    }
}

#[derive(Template)]
#[template(path = "connections/hosts.html")]
pub(super) struct HostList<'a> {
    hosts: Vec<ShownHost>,
    heading: &'static str,
    is_google: bool,
    /// Why there is no list.
    missing: Option<&'a str>,
}

impl<'a> HostList<'a> {
    pub fn html(setup: Result<&Setup, &'a str>) -> Result<Html, PageError> {
        let scheme = setup.ok().map(|setup| &setup.scheme);
        let heading = match scheme {
            Some(Scheme::None) => "Tools will reach, with no credential",
            Some(Scheme::Pipedream { .. }) => "Tools will reach, through Pipedream",
            _ => "The credential goes only to",
        };
        let is_google = matches!(scheme, Some(Scheme::AuthorizationCode(flow)) if is_google(flow));
        Ok(Html::of(&Self {
            hosts: setup.map(shown_hosts).unwrap_or_default(),
            heading,
            is_google,
            missing: setup.err(),
        })?)
    }
}

/// The list of hosts for a form as it stands, read by the same code that will read it when it is sent.
pub(super) fn preview(app: &App, form: &Fields) -> Result<Html, PageError> {
    if form.optional("primaryHost").is_none() {
        return HostList::html(Err(NO_HOST_YET));
    }
    let checked = proposal(form).and_then(|typed| {
        // Fields that no host depends on get placeholders, so that the list shows before they are filled in.
        let typed = match typed.scheme.starts_with("api_key") {
            true => Proposal { scheme: "bearer".to_owned(), scheme_config: Map::new(), ..typed },
            false => typed,
        };
        Proposal { vendor: "any".to_owned(), display_name: None, ..typed }.check(app.graft.host_rules())
    });
    let checked = checked.map_err(|invalid| replace_names_with_labels(&invalid.message));
    HostList::html(checked.as_ref().map_err(String::as_str))
}

/// Replaces the API's field names in an error message with the labels that the form shows.
pub(super) fn replace_names_with_labels(message: &str) -> String {
    let mut words = message.replace("`schemeConfig.", "`");
    let config = CONFIG_FIELDS.iter().map(|field| (field.name, field.label));
    let secrets = SECRET_FIELDS.iter().map(|field| (field.name, field.label));
    for (name, label) in SETTINGS.into_iter().chain(config).chain(secrets) {
        words = words.replace(&format!("`{name}`"), &format!("“{label}”"));
    }
    words
}

pub(super) fn proposal(form: &Fields) -> Result<Proposal, graft_proxy::Invalid> {
    let config = CONFIG_FIELDS
        .iter()
        .filter(|field| field.schemes().any(|kind| kind.name == form.text("scheme")))
        .map(|field| (field.name.to_owned(), json!(form.raw(&format!("schemeConfig.{}", field.name)))));
    let mut fields: Map<_, _> =
        SETTINGS.map(|(name, _)| (name.to_owned(), json!(form.raw(name)))).into_iter().collect();
    fields.insert("schemeConfig".to_owned(), Map::from_iter(config).into());
    Proposal::from_json(&fields.into())
}

/// The secrets that were typed. Where the form has a choice of scheme, those of the others are dropped.
pub(super) fn secrets(form: &Fields) -> Secrets {
    let is_chosen = |field: &&SecretField| {
        form.optional("scheme").is_none_or(|chosen| field.schemes().any(|kind| kind.name == chosen))
    };
    let typed =
        |field: &SecretField| Some((field.name.to_owned(), form.optional(&format!("secrets.{}", field.name))?.into()));
    SECRET_FIELDS.iter().filter(is_chosen).filter_map(typed).collect()
}

/// The inputs that replace a connection's credential. A sign-in needs them only after a revoke.
pub(super) fn secret_fields(app: &App, id: &str, connection: &Connection) -> Result<Html, PageError> {
    let mut fields = SecretFields::new(app, id, Some(&connection.setup.scheme));
    fields.client_id = connection.oauth_client_id.clone().unwrap_or_default();
    fields.is_folded =
        matches!(connection.setup.scheme, Scheme::AuthorizationCode(_)) && connection.health != Health::Revoked;
    Ok(Html::of(&fields)?)
}

pub(super) fn credential_button(scheme: &Scheme) -> &'static str {
    match scheme {
        Scheme::None => "Restore",
        scheme if scheme.signs_in() => "Reconnect",
        _ => "Save credential",
    }
}

/// The label of a field of `schemeConfig`.
fn config_label(name: &str) -> &'static str {
    CONFIG_FIELDS.iter().find(|field| field.name == name).map_or("", |field| field.label)
}

/// The schemes that take a field of `schemeConfig`, as the value of a `data-for` attribute.
fn config_schemes(name: &str) -> String {
    scheme_names(CONFIG_FIELDS.iter().filter(|field| field.name == name).flat_map(ConfigField::schemes))
}

fn scheme_names(kinds: impl Iterator<Item = &'static SchemeKind>) -> String {
    kinds.map(|kind| kind.name).collect::<Vec<_>>().join(" ")
}

const NO_HOST_YET: &str = "No host yet.";

/// The names and labels of the inputs that every scheme has.
const SETTINGS: [(&str, &str); 6] = [
    ("vendor", "Vendor"),
    ("displayName", "Name"),
    ("primaryHost", "Primary host"),
    ("hosts", "Other hosts"),
    ("scheme", "Scheme"),
    ("docsUrl", "Docs"),
];
