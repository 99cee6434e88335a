//! The form of a connection's settings and secrets, for the add page, the edit page and the cards.
//!
//! Its inputs have the API's names, so a refusal's `field` finds its input. The inputs of every scheme are there, and
//! the stylesheet shows those of the chosen one.

use askama::Template;
use graft_proxy::{HostRole, Proposal, ShownHost, is_google, shown_hosts};
use graft_storage::{Scheme, Secrets, Setup};
use serde_json::{Map, Value, json};

use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{Fields, PageError};

#[derive(Template)]
#[template(path = "connections/form.html")]
pub(super) struct SetupForm {
    /// Makes its ids unique on a page.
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
pub(super) struct SecretFields {
    id: String,
    /// The one scheme to show inputs for, where the form has no choice of scheme.
    only: Option<&'static str>,
    pub client_id: String,
    /// The inputs are optional, and wait behind a fold.
    pub is_folded: bool,
    hint: Option<&'static str>,
    redirect_uri: String,
}

impl SecretFields {
    pub fn new(app: &App, id: &str, only: Option<&Scheme>) -> Self {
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

    fn shows(&self, schemes: &str) -> bool {
        self.only.is_none_or(|only| schemes.split(' ').any(|scheme| scheme == only))
    }
}

struct SecretInput {
    name: &'static str,
    label: &'static str,
    is_hidden: bool,
    schemes: &'static str,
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
        // What is still to be typed must not hold the list back, if no host depends on it.
        let scheme = if typed.scheme.starts_with("api_key") { "bearer".to_owned() } else { typed.scheme.clone() };
        Proposal { vendor: "any".to_owned(), display_name: None, scheme, ..typed }.check(app.graft.host_rules())
    });
    let checked = checked.map_err(|invalid| in_form_words(&invalid.message));
    HostList::html(checked.as_ref().map_err(String::as_str))
}

/// A refusal names fields as the API does, for a model's sake. A person knows them by their labels.
pub(super) fn in_form_words(message: &str) -> String {
    let mut words = message.replace("`schemeConfig.", "`");
    for (name, label) in SETTINGS.into_iter().chain(CONFIG).chain(SECRET_INPUTS.map(|input| (input.name, input.label)))
    {
        words = words.replace(&format!("`{name}`"), &format!("“{label}”"));
    }
    words
}

pub(super) fn proposal(form: &Fields) -> Result<Proposal, graft_proxy::Invalid> {
    let config = CONFIG.map(|(name, _)| (name.to_owned(), json!(form.raw(&format!("schemeConfig.{name}")))));
    let mut fields: Map<_, _> =
        SETTINGS.map(|(name, _)| (name.to_owned(), json!(form.raw(name)))).into_iter().collect();
    fields.insert("schemeConfig".to_owned(), Map::from_iter(config).into());
    Proposal::from_json(&fields.into())
}

/// The secrets that were typed. Where the form has a choice of scheme, those of the others are dropped.
pub(super) fn secrets(form: &Fields) -> Secrets {
    let is_chosen = |input: &&SecretInput| {
        form.optional("scheme").is_none_or(|chosen| input.schemes.split(' ').any(|own| own == chosen))
    };
    let typed =
        |input: &SecretInput| Some((input.name.to_owned(), form.optional(&format!("secrets.{}", input.name))?.into()));
    SECRET_INPUTS.iter().filter(is_chosen).filter_map(typed).collect()
}

/// A scheme as the form names it.
pub(super) fn scheme_label(scheme: &Scheme) -> &'static str {
    SCHEMES.iter().find(|(name, _)| *name == scheme.name()).map_or("Pipedream", |(_, label)| label)
}

const NO_HOST_YET: &str = "No host yet.";

/// The inputs' names and labels.
const SETTINGS: [(&str, &str); 6] = [
    ("vendor", "Vendor"),
    ("displayName", "Name"),
    ("primaryHost", "Primary host"),
    ("hosts", "Other hosts"),
    ("scheme", "Scheme"),
    ("docsUrl", "Docs"),
];
const CONFIG: [(&str, &str); 8] = [
    ("headerName", "Header name"),
    ("prefix", "Prefix"),
    ("queryParam", "Query parameter"),
    ("authorizeUrl", "Authorize URL"),
    ("tokenUrl", "Token URL"),
    ("scopes", "Scopes"),
    ("clientAuth", "How the client secret is sent"),
    ("authorizeParams", "Sign-in parameters"),
];

const SCHEMES: [(&str, &str); 7] = [
    ("bearer", "Bearer token"),
    ("api_key_header", "API key in a header"),
    ("api_key_query", "API key in the query"),
    ("basic", "User name and password"),
    ("oauth_authorization_code", "OAuth sign-in"),
    ("oauth2_client_credentials", "OAuth client credentials"),
    ("none", "No credential"),
];

const OAUTH: &str = "oauth_authorization_code oauth2_client_credentials";

const SECRET_INPUTS: [SecretInput; 6] = [
    SecretInput { name: "token", label: "Token", is_hidden: true, schemes: "bearer" },
    SecretInput { name: "apiKey", label: "API key", is_hidden: true, schemes: "api_key_header api_key_query" },
    SecretInput { name: "username", label: "User name", is_hidden: false, schemes: "basic" },
    SecretInput { name: "password", label: "Password", is_hidden: true, schemes: "basic" },
    SecretInput { name: "clientId", label: "Client id", is_hidden: false, schemes: OAUTH },
    SecretInput { name: "clientSecret", label: "Client secret", is_hidden: true, schemes: OAUTH },
];
