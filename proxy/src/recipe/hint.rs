//! Tells an agent that searches for a vendor how to connect to it.

use graft_domain::{Connection, Health};

use super::catalog::{Recipe, folded};

/// A note on the recipes that a search names, among those for which the agent has no connection.
pub fn recipe_hint(query: &str, connections: &[Connection]) -> Option<String> {
    let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<_> = words.take(MAX_WORDS).map(folded).collect();
    let phrases: Vec<_> = words.windows(2).map(<[String]>::concat).chain(words.iter().cloned()).collect();
    let is_connected = |recipe: &Recipe| {
        connections.iter().filter(|connection| connection.health != Health::Revoked).any(|connection| {
            let setup = &connection.setup;
            Recipe::of(setup).or_else(|| Recipe::named(&setup.vendor)).is_some_and(|own| own.name == recipe.name)
        })
    };
    let named = Recipe::all().iter().filter(|recipe| recipe.names().any(|name| phrases.contains(&folded(name))));
    let hints: Vec<_> = named.filter(|recipe| !is_connected(recipe)).take(MAX_HINTS).map(hint).collect();
    (!hints.is_empty()).then(|| hints.join(" "))
}

fn hint(recipe: &Recipe) -> String {
    let Recipe { name, title, .. } = recipe;
    let host = recipe.host_example.as_ref().map(|example| format!(" and your owner's primaryHost, such as {example}"));
    let host = host.unwrap_or_default();
    format!(r#"Graft has a recipe for {title}: call request_connection with {{"vendor":"{name}"}}{host}."#)
}

const MAX_WORDS: usize = 100;
const MAX_HINTS: usize = 3;
