//! The effect rules that recipes give a connection.

use graft_domain::{EffectRule, Setup};

use super::catalog::Recipe;
use crate::hosts::split_origin;

/// The recipes' rules for a connection's requests to an origin, with paths from that origin's root.
///
/// A vendor's own host has that vendor's rules, whatever the connection names and whatever its base path is. Any other
/// primary host has those of the connection's `recipe`, moved to its base path.
pub(crate) fn recipe_rules(setup: &Setup, origin: &str) -> Vec<EffectRule> {
    let owners: Vec<_> = Recipe::owning(origin).collect();
    if !owners.is_empty() {
        return owners.into_iter().flat_map(|recipe| moved(recipe, recipe.base_path())).collect();
    }
    let (primary, base_path) = split_origin(&setup.primary_host);
    let named = (setup.recipe.is_some() && origin == primary).then(|| Recipe::followed_by(setup)).flatten();
    named.map(|recipe| moved(recipe, base_path).collect()).unwrap_or_default()
}

/// A recipe's rules, with `base_path` in place of the recipe's own.
fn moved<'a>(recipe: &'a Recipe, base_path: &'a str) -> impl Iterator<Item = EffectRule> + 'a {
    let own = recipe.base_path();
    // A server under a folder, such as `/git/api/v4`, has its other endpoints under that folder too.
    let folder = base_path.strip_suffix(own).unwrap_or_default();
    recipe.rules().filter_map(move |(effect, line)| {
        let (method, path) = line.split_once(' ')?;
        let path = match path.strip_prefix(own).filter(|rest| rest.starts_with('/')) {
            Some(rest) => format!("{base_path}{rest}"),
            None => format!("{folder}{path}"),
        };
        Some(EffectRule { method: method.to_owned(), path, effect })
    })
}
