//! The recipes that are built into this release.

use axum::Json;
use graft_proxy::Recipe;
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::Operator;
use super::handler::{List, Reply, Routes};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_recipes))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Recipe)]
struct RecipeView {
    /// Give it as a connection's `vendor`, or as its `recipe`.
    name: String,
    title: String,
    summary: String,
    /// Where the owner gets the key.
    help: String,
    key_url: Option<String>,
    /// Null if each customer has their own. A connection then needs a `primaryHost` like `hostExample`.
    primary_host: Option<String>,
    host_example: Option<String>,
    scheme: String,
    scheme_config: Map<String, Value>,
    docs_url: String,
    /// The vendor's pages and documents that the recipe was checked against.
    checked_against: Vec<String>,
    /// An OpenAPI document to import from: a URL, or a path on the primary host.
    api_document: Option<String>,
    mcp_url: Option<String>,
    /// The tools that a new connection gets.
    tools: Vec<String>,
}

impl From<&Recipe> for RecipeView {
    fn from(recipe: &Recipe) -> Self {
        Self {
            name: recipe.name.clone(),
            title: recipe.title.clone(),
            summary: recipe.summary.clone(),
            help: recipe.help.clone(),
            key_url: recipe.key_url.clone(),
            primary_host: recipe.primary_host.clone(),
            host_example: recipe.host_example.clone(),
            scheme: recipe.scheme.clone(),
            scheme_config: recipe.scheme_config.clone(),
            docs_url: recipe.docs_url.clone(),
            checked_against: recipe.checked_against.clone(),
            api_document: recipe.api_document.clone(),
            mcp_url: recipe.mcp_url.clone(),
            tools: recipe.tools.iter().map(|tool| tool.name.clone()).collect(),
        }
    }
}

/// List the recipes
///
/// A recipe holds a vendor's settings, so that a connection needs only the vendor's name and the secrets.
#[utoipa::path(get, path = "/recipes", tag = "connections", responses((status = 200, body = List<RecipeView>)))]
async fn list_recipes(_: Operator) -> Reply<List<RecipeView>> {
    Ok(Json(Recipe::all().iter().map(RecipeView::from).collect()))
}
