//! What the owner is told of a recipe before trusting it.

use graft_domain::{RuleEffect, Scheme, Setup};

use super::catalog::{Recipe, host_name};
use super::rules::recipe_rules;
use super::sign_in::sign_in_note;
use crate::hosts::split_origin;

/// The warnings that a card or a page shows with a connection's settings, as plain sentences.
///
/// An agent can name any recipe with any host. So these say where the proposal leaves the vendor's own hosts, and what
/// the recipe would let pass there.
pub fn recipe_notes(setup: &Setup) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(recipe) = Recipe::followed_by(setup) {
        notes.extend(foreign_hosts(recipe, setup));
        notes.extend(loosened(recipe, setup));
    }
    if let Scheme::AuthorizationCode(flow) = &setup.scheme {
        notes.extend(sign_in_note(&flow.authorize_url).map(str::to_owned));
    }
    notes
}

fn foreign_hosts(recipe: &Recipe, setup: &Setup) -> Option<String> {
    let primary = split_origin(&setup.primary_host).0;
    let token_url = setup.scheme.token_endpoint().map(|endpoint| endpoint.token_url.as_str());
    let usual_token_url = recipe.scheme_config.get("tokenUrl").and_then(|url| url.as_str());
    let token_origin = token_url.filter(|_| token_url != usual_token_url).map(|url| split_origin(url).0);
    // A vendor without hosts of its own is expected on any primary host.
    let is_expected = |origin: &str| recipe.owns(origin) || (origin == primary && !recipe.has_own_hosts());
    let mut foreign: Vec<_> =
        setup.origins().chain(token_origin).filter(|origin| !is_expected(origin)).map(host_name).collect();
    foreign.sort_unstable();
    foreign.dedup();
    (!foreign.is_empty()).then(|| {
        let hosts = foreign.join(", ");
        format!(
            "The credential goes to {hosts}, which the {} recipe does not name. Go on only if you trust it.",
            recipe.title
        )
    })
}

fn loosened(recipe: &Recipe, setup: &Setup) -> Option<String> {
    let origin = split_origin(&setup.primary_host).0;
    if recipe.owns(origin) {
        return None;
    }
    let reads: Vec<_> = recipe_rules(setup, origin)
        .into_iter()
        .filter_map(|rule| {
            let method = if rule.method == "*" { "POST" } else { rule.method.as_str() };
            match rule.effect {
                RuleEffect::Read => Some(format!("{method} {}", rule.path)),
                RuleEffect::Graphql => Some(format!("GraphQL queries to {}", rule.path)),
                RuleEffect::Write | RuleEffect::Destructive => None,
            }
        })
        .collect();
    (!reads.is_empty()).then(|| {
        let host = host_name(origin);
        let title = &recipe.title;
        format!(
            "The {title} recipe takes {host} for a {title} server, and lets these pass there without asking you: {}.",
            reads.join(", ")
        )
    })
}
