//! Puts together what the method, the rules and the body say of a request.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use graft_domain::{Effect, RuleEffect, Setup};
use url::Url;

use super::batch::{self, Inner};
use super::fields::Subject;
use super::graphql::Operations;
use super::rules::{Ruled, Rules};
use crate::hosts::{has_scheme, origin, split_origin};

/// The request's effect. `overrides` are the methods that it asks to be treated as. It has at least the effect `least`,
/// unless one of the connection's own rules names it.
pub(crate) fn judge(setup: &Setup, request: &Subject, overrides: &BTreeSet<String>, least: Effect) -> Effect {
    let operations = LazyCell::new(|| Operations::of(request));
    let by_document = LazyCell::new(|| operations.effect());
    let mut effect = Effect::Read;
    for method in [request.method].into_iter().chain(overrides.iter().map(String::as_str)) {
        let ruled = rule_on(setup, method, request.url);
        effect = effect.max(ruled.effect(method, || *by_document));
        if !ruled.is_named_by_connection {
            effect = effect.max(least);
        }
        // Only a rule makes a query a read, but a mutation needs none to count as what it is.
        if ruled.is_left_to_method && request.url.path().to_ascii_lowercase().contains("graphql") {
            effect = effect.max(operations.parsed_effect().unwrap_or(Effect::Read));
        }
    }
    // Such a body may hold an override that was not found, so no rule loosens it.
    if request.hides_body() {
        effect = effect.max(Effect::of_method(request.method));
    }
    let inner = batch::requests_in(request);
    if inner.len() > MOST_BATCHED {
        return Effect::Destructive;
    }
    inner.iter().map(|inner| batched_effect(setup, request.url, inner)).fold(effect, Effect::max)
}

/// What the rules say of the requests on a route, or `None` if they leave it to the method. `path` is under the base
/// path or a full URL, as in a rule, and may have `{name}` for a parameter.
pub fn ruled_effect(setup: &Setup, method: &str, path: &str) -> Option<RuleEffect> {
    let url = if has_scheme(path) { path.to_owned() } else { format!("{}{path}", setup.primary_host) };
    let (origin, path) = split_origin(&url);
    let ruled = Rules::at(setup, origin, method).rule_on(path);
    match ruled.effect(method, || Effect::Read) {
        _ if ruled.said.is_empty() => None,
        Effect::Read if ruled.said.contains(&RuleEffect::Graphql) => Some(RuleEffect::Graphql),
        effect => Some(effect.into()),
    }
}

/// Works like [`ruled_effect`], and lets the method decide where no rule does.
pub fn route_effect(setup: &Setup, method: &str, path: &str) -> RuleEffect {
    ruled_effect(setup, method, path).unwrap_or_else(|| Effect::of_method(method).into())
}

fn rule_on(setup: &Setup, method: &str, url: &Url) -> Ruled {
    Rules::at(setup, &origin(url), method).rule_on(url.path())
}

/// Vendors read a batched path from their root, from the batch's own place, or from the base path.
fn batched_effect(setup: &Setup, batch: &Url, Inner { method, target }: &Inner) -> Effect {
    let relative = target.trim_start_matches('/');
    let urls = [batch.join(target), batch.join(relative), Url::parse(&format!("{}/{relative}", setup.primary_host))];
    let said = urls.iter().flatten().map(|url| rule_on(setup, method, url)).filter(|ruled| !ruled.said.is_empty());
    said.map(|ruled| ruled.effect(method, || Effect::Destructive)).fold(Effect::of_method(method), Effect::max)
}

impl Ruled {
    fn effect(&self, method: &str, by_document: impl Fn() -> Effect) -> Effect {
        let least = if self.is_left_to_method { Effect::of_method(method) } else { Effect::Read };
        self.said.iter().map(|said| said.fixed().unwrap_or_else(&by_document)).fold(least, Effect::max)
    }
}

/// A longer batch is not looked through. The vendors' own limits are no higher.
const MOST_BATCHED: usize = 1000;
