//! The console's pages: server-rendered, with a little script that keeps them current.
//!
//! A handler takes a [`Viewer`], reads through it, and answers with [`Viewer::page`] around a template that holds
//! only the page's own content. A form ends in [`done`]. [`ui`] lists the markup that pages share.

mod account;
mod activity;
mod agents;
mod answer;
mod assets;
mod cards;
mod channels;
mod connections;
mod cookies;
mod error;
mod extract;
mod finish;
mod guard;
mod held;
mod import;
mod jobs;
mod layout;
mod limits;
mod loopback;
mod names;
mod paths;
mod pending;
mod people;
mod push;
mod requests;
mod sign_in;
mod source;
mod tools;
pub mod ui;
mod viewer;
mod webhook_edit;

use axum::response::Redirect;
use axum::routing::get;
use axum::{Router, middleware};
use http::{Method, StatusCode, Uri};

pub use self::error::PageError;
pub use self::extract::{At, Fields};
pub use self::layout::{Section, bare_page};
use self::viewer::CHANNEL;
pub use self::viewer::{Viewer, done};
use crate::App;

/// Every page, behind the guard.
pub fn router(app: &App) -> Router<App> {
    Router::new()
        .route("/", get(async || Redirect::to("/pending")))
        .route("/assets/{hash}/{name}", get(async |path| assets::serve(path).ok_or(PageError::NotFound)))
        .route("/live", get(push::connect))
        .merge(sign_in::routes())
        .merge(pending::routes())
        .merge(answer::routes())
        .merge(agents::routes())
        .merge(webhook_edit::routes())
        .merge(connections::routes())
        .merge(tools::routes())
        .merge(import::routes())
        .merge(jobs::routes())
        .merge(activity::routes())
        .merge(channels::routes())
        .merge(account::routes())
        .merge(people::routes())
        .method_not_allowed_fallback(wrong_method)
        .fallback(async || PageError::NotFound)
        .layer(middleware::from_fn_with_state(app.clone(), finish::finish))
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard))
}

/// A browser asks for a form's address when its reply is reloaded or restored, and is led to the form's page.
async fn wrong_method(method: Method, uri: Uri) -> Result<Redirect, PageError> {
    if method != Method::GET {
        return Err(PageError::Refused(StatusCode::METHOD_NOT_ALLOWED, "This address cannot be used that way.".into()));
    }
    Ok(Redirect::to(&paths::page_of_form(uri.path())))
}
