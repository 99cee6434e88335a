//! Which API document describes a connection.

use graft_domain::Setup;

use super::catalog::Recipe;
use crate::hosts::split_origin;

/// The value of `apiDocument` that says that there is none, whatever the recipe has.
pub(crate) const NO_DOCUMENT: &str = "none";

/// The URL of the connection's API document: its own, or else its recipe's.
pub fn api_document(setup: &Setup) -> Option<String> {
    let origin = split_origin(&setup.primary_host).0;
    match setup.api_document.as_deref() {
        // An MCP server lists its own tools.
        _ if setup.mcp_url.is_some() => None,
        Some(NO_DOCUMENT) => None,
        Some(path) if path.starts_with('/') => Some(format!("{origin}{path}")),
        Some(url) => Some(url.to_owned()),
        None => {
            let recipe = Recipe::followed_by(setup)?;
            let document = recipe.api_document.as_deref()?;
            if document.starts_with('/') {
                // A server may be installed under a path of its host.
                let root = setup.primary_host.strip_suffix(recipe.base_path()).unwrap_or(origin);
                return Some(format!("{root}{document}"));
            }
            // A published document describes the vendor's own service. A copy elsewhere may be of any version.
            recipe.owns(origin).then(|| document.to_owned())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connections_own_document_comes_before_its_recipes() {
        let of = |recipe: &str, host: &str, own: Option<&str>| {
            api_document(&Setup {
                recipe: Some(recipe.to_owned()),
                primary_host: host.to_owned(),
                api_document: own.map(str::to_owned),
                ..Setup::default()
            })
        };
        let gitea = |own| of("gitea", "https://example.com/git/api/v1", own);
        assert_eq!(gitea(None).unwrap(), "https://example.com/git/swagger.v1.json");
        assert_eq!(gitea(Some("/api.yaml")).unwrap(), "https://example.com/api.yaml");
        assert_eq!(gitea(Some("none")), None);
        assert!(of("github", "https://api.github.com", None).is_some());
        assert_eq!(of("github", "https://example.com/api/v3", None), None);
    }
}
