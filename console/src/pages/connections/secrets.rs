//! The inputs for a connection's secrets. No stored secret is ever filled in.

use askama::Template;
use graft_domain::{SECRET_FIELDS, SchemeKind, SecretField};
use graft_storage::{Connection, Health, Scheme};

use super::typed::NAMED_KEY;
use crate::App;
use crate::pages::PageError;
use crate::pages::ui::{self, Html};

#[derive(Template)]
#[template(path = "connections/secrets.html")]
pub(super) struct SecretInputs {
    id: String,
    /// The one scheme to show inputs for, where the form has no choice of scheme.
    only: Option<&'static str>,
    /// The names of the keys, if the scheme is `api_keys`.
    key_names: Vec<String>,
    client_id: String,
    /// Whether the inputs are optional, and hidden in a closed `details` element.
    is_folded: bool,
    /// Whether an input that is left empty keeps a stored secret.
    has_stored: bool,
    /// Whether a revoke has wiped an OAuth client's secret.
    lost_client_secret: bool,
    redirect_uri: String,
}

impl SecretInputs {
    /// The inputs of every scheme. `typed` is the scheme as the form now has it, and `stored` the edited connection.
    pub fn of_form(app: &App, id: &str, typed: Option<&Scheme>, stored: Option<&Connection>) -> Self {
        Self {
            id: id.to_owned(),
            only: None,
            key_names: match typed {
                Some(scheme @ Scheme::ApiKeys { .. }) => scheme.secret_names(),
                _ => Vec::new(),
            },
            client_id: stored.and_then(|connection| connection.oauth_client_id.clone()).unwrap_or_default(),
            is_folded: false,
            has_stored: stored.is_some_and(|connection| connection.health != Health::Revoked),
            lost_client_secret: stored.is_some_and(|it| it.health == Health::Revoked && it.oauth_client_id.is_some()),
            redirect_uri: app.graft.redirect_uri(),
        }
    }

    /// The inputs that replace a connection's credential. A sign-in needs them only after a revoke.
    pub fn of_connection(app: &App, id: &str, connection: &Connection) -> Result<Html, PageError> {
        let scheme = &connection.setup.scheme;
        let all = Self::of_form(app, id, Some(scheme), Some(connection));
        let registers = scheme.registration_url().is_some();
        Ok(Html::of(&Self {
            only: Some(scheme.name()),
            is_folded: matches!(scheme, Scheme::AuthorizationCode(_)) && (all.has_stored || registers),
            lost_client_secret: all.lost_client_secret && !registers,
            has_stored: all.has_stored && scheme.secret_names().len() > 1,
            ..all
        })?)
    }

    fn shows(&self, scheme: &str) -> bool {
        self.only.is_none_or(|only| only == scheme)
    }

    /// The secrets to show inputs for, each with the schemes that take it.
    fn inputs(&self) -> impl Iterator<Item = (&'static SecretField, String)> {
        let shown = SECRET_FIELDS.iter().filter(|field| field.schemes().any(|kind| self.shows(kind.name)));
        shown.map(|field| (field, scheme_names(field.schemes())))
    }
}

pub(super) fn credential_button(scheme: &Scheme) -> &'static str {
    match scheme {
        Scheme::None => "Restore",
        scheme if scheme.signs_in() => "Reconnect",
        _ => "Save credential",
    }
}

/// The value of a `data-for` attribute, by which the stylesheet shows an input only for these schemes.
pub(super) fn scheme_names(kinds: impl Iterator<Item = &'static SchemeKind>) -> String {
    kinds.map(|kind| kind.name).collect::<Vec<_>>().join(" ")
}
