//! Tells the descriptions of the recipes' ready tools from those that an owner wrote.

use graft_domain::{Author, Version};

use super::catalog::Recipe;

/// Says who wrote a version's description. A ready tool is published in the owner's name, so only its words tell.
pub fn author_of(version: &Version) -> Author {
    let mut ready = Recipe::all().iter().flat_map(|recipe| &recipe.tools);
    match version.author() {
        Author::Owner if ready.any(|tool| tool.description == version.description) => Author::Recipe,
        author => author,
    }
}
