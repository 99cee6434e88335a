//! The console's pages and the operator API.

mod address;
pub mod api;
mod app;
pub mod pages;
mod status;

use axum::Router;

pub use crate::address::{ClientAddress, TrustedProxies};
pub use crate::app::App;

/// Every route but `/mcp`. Serve it with `ConnectInfo<SocketAddr>`.
pub fn router(app: App) -> Router {
    Router::new()
        // One line for each set of routes.
        .merge(api::router(&app))
        .merge(pages::router(&app))
        .with_state(app)
}
