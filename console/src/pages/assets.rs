//! The stylesheet, scripts and icon, built into the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use graft_storage::Digest;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};

macro_rules! assets {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../assets/", $name)))),*] };
}

/// Every page loads each script here, as a module.
const ASSETS: &[(&str, &str)] = assets![
    "console.css",
    "icon.svg",
    "console.js",
    "times.js",
    "forms.js",
    "drafts.js",
    "live.js",
    "calls.js",
    "connections.js",
    "import.js"
];

/// The hash is part of every asset's URL, so a browser can cache an asset forever.
static ASSETS_HASH: LazyLock<String> =
    LazyLock::new(|| Digest::of_parts(ASSETS.iter().map(|(_, content)| content)).as_str()[..12].to_owned());

pub(super) fn url(name: &str) -> String {
    format!("/assets/{}/{name}", *ASSETS_HASH)
}

pub(super) fn scripts() -> impl Iterator<Item = String> {
    ASSETS.iter().filter(|(name, _)| name.ends_with(".js")).map(|(name, _)| url(name))
}

/// Returns the named asset, if there is one.
pub(super) fn serve(Path((hash, name)): Path<(String, String)>) -> Option<Response> {
    let (_, content) = ASSETS.iter().find(|(known, _)| *known == name)?;
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };
    // A page from another release may ask this node for an asset, and must not cache the reply.
    let cache = if hash == *ASSETS_HASH { "public, max-age=31536000, immutable" } else { "no-store" };
    Some(([(CONTENT_TYPE, content_type), (CACHE_CONTROL, cache)], *content).into_response())
}
