//! Where a connection's credential goes, with the admin's choices on private hosts and certificates.

use askama::Template;
use graft_proxy::{HostRole, Recipe, ShownHost, recipe_notes, shown_hosts};
use graft_storage::{Person, Scheme, Setup};

use super::typed;
use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{Fields, PageError};

#[derive(Template)]
#[template(path = "connections/hosts.html")]
pub(super) struct HostList<'a> {
    hosts: Vec<ShownHost>,
    download_hosts: &'a [String],
    heading: &'static str,
    notes: Vec<String>,
    /// Why there is no list.
    missing: Option<&'a str>,
}

impl<'a> HostList<'a> {
    pub fn html(setup: Result<&'a Setup, &'a str>) -> Result<Html, PageError> {
        let heading = match setup.map(|setup| &setup.scheme) {
            Ok(Scheme::None) => "Tools will reach, with no credential",
            Ok(Scheme::Pipedream { .. }) => "Tools will reach, through Pipedream",
            _ => "The credential goes only to",
        };
        Ok(Html::of(&Self {
            hosts: setup.map(shown_hosts).unwrap_or_default(),
            download_hosts: setup.map_or(&[][..], |setup| &setup.download_hosts),
            heading,
            notes: setup.map(recipe_notes).unwrap_or_default(),
            missing: setup.err(),
        })?)
    }
}

#[derive(Template)]
#[template(path = "connections/trust.html")]
pub(super) struct TrustChoices<'a> {
    id: &'a str,
    /// Each private origin, and whether it is ticked.
    private: Vec<(String, bool)>,
    /// Whether the box that asks for the certificates is ticked. It is absent where nothing can be pinned.
    self_signed: Option<bool>,
    pins: Vec<Pin>,
    /// Why a host has no certificate to tick.
    remarks: Vec<String>,
}

struct Pin {
    origin: String,
    fingerprint: String,
    is_ticked: bool,
}

impl<'a> TrustChoices<'a> {
    /// `setup` is the form's settings without its ticks. No host is dialled until the admin asks for its certificate.
    pub async fn html(app: &App, admin: &Person, id: &'a str, setup: &Setup, form: &Fields) -> Result<Html, PageError> {
        let is_ticked = |origin: &str| form.all("privateHosts").any(|ticked| ticked == origin);
        let private = app.graft.hosts_to_allow(setup).await.into_iter();
        let private = private.map(|origin| (origin.clone(), is_ticked(&origin))).collect();
        let secure: Vec<_> = setup.origins().filter(|origin| origin.starts_with("https://")).collect();
        let is_own = |origin: &str| {
            secure.contains(&origin) || setup.scheme.token_url().is_some_and(|url| url.starts_with(origin))
        };
        let pins = typed::pins(form).filter(|(origin, _)| is_own(origin)).map(|(origin, fingerprint)| Pin {
            origin: origin.to_owned(),
            fingerprint: fingerprint.to_owned(),
            is_ticked: true,
        });
        let is_vendors_own =
            Recipe::followed_by(setup).is_some_and(|recipe| recipe.primary_host.as_ref() == Some(&setup.primary_host));
        let self_signed = (!secure.is_empty() && !is_vendors_own).then(|| form.checked("selfSigned"));
        let mut choices = Self { id, private, self_signed, pins: pins.collect(), remarks: Vec::new() };
        for origin in secure.into_iter().filter(|_| self_signed == Some(true)) {
            match app.graft.certificate_of(admin.id, origin).await {
                Ok(shown)
                    if choices.pins.iter().any(|pin| pin.origin == origin && pin.fingerprint == shown.fingerprint) => {}
                Ok(shown) if shown.is_trusted => choices.remarks.push(format!("{origin} is trusted without a pin.")),
                Ok(shown) => {
                    choices.pins.push(Pin { origin: shown.origin, fingerprint: shown.fingerprint, is_ticked: false })
                }
                Err(error) => choices.remarks.push(error.to_string()),
            }
        }
        Ok(Html::of(&choices)?)
    }
}

/// A fingerprint as `openssl` and browsers show it.
fn with_colons(fingerprint: &str) -> String {
    let digits: Vec<_> = fingerprint.to_ascii_uppercase().chars().collect();
    digits.chunks(2).map(String::from_iter).collect::<Vec<_>>().join(":")
}
