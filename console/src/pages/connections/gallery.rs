//! The first page of adding a connection: a searchable gallery of the recipes.

use askama::Template;
use axum::response::Response;
use graft_proxy::Recipe;

use crate::pages::{PageError, Section, Viewer};

#[derive(Template)]
#[template(path = "connections/gallery.html")]
struct GalleryPage<'a> {
    query: &'a str,
    recipes: Vec<&'static Recipe>,
}

/// Shows the recipes that have every word of the query.
pub(super) async fn page(viewer: Viewer, query: &str) -> Result<Response, PageError> {
    let words = query.to_lowercase();
    let has_words = |recipe: &&Recipe| {
        let text = format!("{} {} {} {}", recipe.name, recipe.title, recipe.aliases.join(" "), recipe.summary);
        let text = text.to_lowercase();
        words.split_whitespace().all(|word| text.contains(word))
    };
    let recipes = Recipe::all().iter().filter(has_words).collect();
    viewer.page(Section::Connections, "Add a connection", &GalleryPage { query, recipes }).await
}
