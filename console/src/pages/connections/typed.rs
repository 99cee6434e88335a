//! Converts between a connection's settings and the fields of their form.
//!
//! The inputs have the API's names, so a refusal's `field` finds its input.

use graft_actors::Error;
use graft_domain::{CONFIG_FIELDS, ConfigField, SECRET_FIELDS, SchemeKind, SecretField};
use graft_proxy::{Invalid, Proposal};
use graft_storage::Secrets;
use serde_json::{Map, json};

use crate::pages::Fields;

/// The fields of a form that starts from this proposal.
pub(super) fn fields_of(proposal: &Proposal) -> Fields {
    let settings = [
        ("vendor", proposal.vendor.clone()),
        ("displayName", proposal.display_name.clone().unwrap_or_default()),
        ("primaryHost", proposal.primary_host.clone()),
        ("mcpUrl", proposal.mcp_url.clone().unwrap_or_default()),
        ("hosts", proposal.hosts.join("\n")),
        ("downloadHosts", proposal.download_hosts.join("\n")),
        ("scheme", proposal.scheme.clone()),
        ("docsUrl", proposal.docs_url.clone().unwrap_or_default()),
        ("apiDocument", proposal.api_document.clone().unwrap_or_default()),
        ("recipe", proposal.recipe.clone().unwrap_or_default()),
    ];
    let kind = proposal.mcp_url.is_some().then(|| (IS_SERVER, "true".to_owned()));
    let private = proposal.private_hosts.iter().map(|origin| ("privateHosts", origin.clone()));
    let pins = proposal.pinned_certificates.iter().map(|(origin, pin)| (PINS, format!("{origin} {pin}")));
    let config =
        proposal.scheme_config.iter().map(|(name, value)| (format!("schemeConfig.{name}"), ConfigField::text(value)));
    let plain = settings.into_iter().chain(kind).chain(private).chain(pins);
    plain.map(|(name, value)| (name.to_owned(), value)).chain(config).collect()
}

/// Reads the form. It has inputs for every scheme, and only those of the chosen one count.
pub(super) fn proposal(form: &Fields) -> Result<Proposal, Invalid> {
    let names = SchemeKind::named(form.text("scheme")).map_or(&[][..], |kind| kind.config);
    let config = names.iter().map(|name| ((*name).to_owned(), json!(form.raw(&format!("schemeConfig.{name}")))));
    let mut fields: Map<_, _> =
        SETTINGS.map(|(name, _)| (name.to_owned(), json!(form.raw(name)))).into_iter().collect();
    fields.insert("schemeConfig".to_owned(), Map::from_iter(config).into());
    Ok(Proposal {
        mcp_url: is_server(form).then(|| form.raw("mcpUrl").to_owned()),
        private_hosts: form.all("privateHosts").map(str::to_owned).collect(),
        pinned_certificates: pins(form).map(|(origin, pin)| (origin.to_owned(), pin.to_owned())).collect(),
        ..Proposal::from_json(&fields.into())?
    })
}

/// Whether the form is for an MCP server.
pub(super) fn is_server(form: &Fields) -> bool {
    form.optional(IS_SERVER).or(form.optional("mcpUrl")).is_some()
}

/// Reads a form that is being saved. It refuses one that announces a self-signed certificate and pins none.
pub(super) fn submitted_proposal(form: &Fields) -> Result<Proposal, Error> {
    if form.checked("selfSigned") && pins(form).next().is_none() {
        return Err(Error::invalid("selfSigned", "Tick the certificate to pin, or untick this box."));
    }
    Ok(proposal(form)?)
}

/// Each ticked certificate, as its origin and its fingerprint.
pub(super) fn pins(form: &Fields) -> impl Iterator<Item = (&str, &str)> {
    form.all(PINS).filter_map(|pin| pin.split_once(' '))
}

/// The secrets that were typed. Where the form has a choice of scheme, those of the others are dropped.
pub(super) fn secrets(form: &Fields) -> Secrets {
    let chosen = form.optional("scheme").and_then(SchemeKind::named);
    let typed = form.pairs().filter(|(_, value)| !value.trim().is_empty()).filter_map(|(input, value)| {
        let name = input.strip_prefix("secrets.")?;
        let name = match name.strip_prefix(NAMED_KEY) {
            Some(key) => Some(key).filter(|_| chosen.is_none_or(|kind| kind.name == "api_keys")),
            None => Some(name).filter(|name| chosen.is_none_or(|kind| kind.secrets.contains(name))),
        };
        Some((name?.to_owned(), value.trim().into()))
    });
    typed.collect()
}

/// The refusal with the form's labels in place of the API's names.
pub(super) fn with_form_labels(error: Error) -> Error {
    match error {
        Error::Invalid { field, .. } if field == "privateHosts" => {
            Error::invalid(&field, "A host is on a private network. If you know that server, tick Allow beside it.")
        }
        Error::Invalid { field, message } => {
            let named_key = field.strip_prefix("secrets.").filter(|name| SecretField::named(name).is_none());
            let field = named_key.map_or_else(|| field.clone(), |name| format!("secrets.{NAMED_KEY}{name}"));
            Error::Invalid { field, message: replace_names_with_labels(&message) }
        }
        other => other,
    }
}

pub(super) fn replace_names_with_labels(message: &str) -> String {
    let mut words = message.replace("`schemeConfig.", "`");
    let config = CONFIG_FIELDS.iter().map(|field| (field.name, field.label));
    let secrets = SECRET_FIELDS.iter().map(|field| (field.name, field.label));
    for (name, label) in SETTINGS.into_iter().chain(config).chain(secrets) {
        words = words.replace(&format!("`{name}`"), &format!("“{label}”"));
    }
    let quoted = |(at, part): (usize, &str)| if at % 2 == 1 { format!("“{part}”") } else { part.to_owned() };
    words.split('`').enumerate().map(quoted).collect()
}

/// This follows `secrets.` in the input for a key of `api_keys`, whose name may also be another scheme's secret's.
pub(super) const NAMED_KEY: &str = "key.";
/// This hidden input marks the form of an MCP server, whose URL may still be empty.
const IS_SERVER: &str = "isMcpServer";
const PINS: &str = "pinnedCertificates";

/// The names and labels of the inputs that every scheme has.
const SETTINGS: [(&str, &str); 10] = [
    ("vendor", "Vendor"),
    ("displayName", "Name"),
    ("primaryHost", "Primary host"),
    ("mcpUrl", "MCP server’s URL"),
    ("hosts", "Other hosts"),
    ("downloadHosts", "Download hosts"),
    ("scheme", "Scheme"),
    ("docsUrl", "Docs"),
    ("apiDocument", "API document"),
    ("recipe", "Recipe"),
];
